"""Convolution and pooling.

They work with the channels last, where these give lanes and whole bursts, and return a view in
ONNX's order. Weights that are constants are laid out to match, at compile time.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pir.lang.arrays.primitives import empty, refuse
from pir.lang.marks import func
from pir.onnx.operators.registry import operator

_PLACES, _TAPS = "ijlmopq", "uvwxyzt"  # the subscripts of the axes in space


class Slide(NamedTuple):
    """How a window moves along one axis."""

    size: int  # of the input
    places: int
    taps: int
    stride: int = 1
    dilation: int = 1
    before: int = 0
    after: int = 0  # the padding that was asked for; the last window may reach further, or less far
    spacing: int = 1  # of the input's elements

    @property
    def span(self) -> int:
        return (self.taps - 1) * self.dilation + 1

    @property
    def reach(self) -> int:
        """The length that the windows cover."""
        return (self.places - 1) * self.stride + self.span

    @property
    def inside(self) -> tuple[slice, slice]:
        """The part of the input that is covered, and where that lies."""
        first = max(0, -(self.before // self.spacing))
        stop = min(self.size, -((self.before - self.reach) // self.spacing))
        start, end = (self.before + n * self.spacing for n in (first, max(first, stop)))
        return slice(first, max(first, stop)), slice(start, min(end, self.reach), self.spacing)

    @property
    def is_padded(self) -> bool:
        return self.inside[1] != slice(0, self.reach, 1)

    def trimmed(self) -> "Slide":
        """Without the last taps, if even the first window has them past the input."""
        return self._replace(taps=min(self.taps, -(-(self.before + self.size) // self.dilation)))

    def reads(self) -> Any:
        """The place in the input of each tap of each window."""
        starts = np.arange(self.places) * self.stride - self.before
        return starts[:, None] + np.arange(self.taps) * self.dilation


def _slides(
    shape: Any,
    result: Any,
    kernel_shape: Any,
    auto_pad: str = "NOTSET",
    pads: Any = None,
    strides: Any = None,
    dilations: Any = None,
    ceil_mode: int = 0,  # which shows in the shape of the result
) -> list[Slide]:
    rank, slides = len(kernel_shape), []
    for axis, taps in enumerate(kernel_shape):
        steps = (each[axis] if each else 1 for each in (strides, dilations))
        slide = Slide(shape[2 + axis], result.shape[2 + axis], taps, *steps)
        before, after = (pads[axis], pads[rank + axis]) if pads else (0, 0)
        if auto_pad.startswith("SAME"):
            total = max(0, slide.reach - slide.size)
            before = (total + (auto_pad == "SAME_LOWER")) // 2
            after = total - before
        slides.append(slide._replace(before=before, after=after))
    return slides


def _transposed_slides(
    shape: Any,
    result: Any,
    kernel_shape: Any,
    output_padding: Any = None,
    output_shape: Any = None,
    **how: Any,
) -> list[Slide]:
    """Those of the plain convolution that does the same, over an input with gaps in it."""
    slides, policy = [], how.get("auto_pad", "NOTSET")
    for axis, slide in enumerate(_slides(shape, result, kernel_shape, **how)):
        cropped = slide.before
        if output_shape or policy.startswith("SAME"):
            whole = (slide.size - 1) * slide.stride + slide.span
            total = max(0, whole + (output_padding[axis] if output_padding else 0) - slide.places)
            cropped = total // 2 if policy == "SAME_UPPER" else total - total // 2
        slides.append(
            slide._replace(stride=1, spacing=slide.stride, before=slide.span - 1 - cropped)
        )
    return slides


@func
def _windows(x: Any, slides: Any, fill: Any, groups: int = 1) -> Any:
    """A view with the axes: batch, places, group, channel, taps."""
    whole, space = slice(None), tuple(range(1, len(slides) + 1))
    covered = np.moveaxis(x, 1, -1)[(whole, *[each.inside[0] for each in slides])]
    if any(each.is_padded for each in slides):
        padded = empty((len(x), *[each.reach for each in slides], x.shape[1]), x.dtype, True)
        padded[...] = fill
        padded[(whole, *[each.inside[1] for each in slides])] = covered
        covered = padded
    grouped = np.reshape(covered, (*covered.shape[:-1], groups, -1))
    windows = sliding_window_view(grouped, [each.span for each in slides], space)
    places = [slice(None, None, each.stride) for each in slides]
    return windows[(whole, *places, whole, whole, *[slice(None, None, s.dilation) for s in slides])]


@func
def _convolved(x: Any, filters: Any, bias: Any, slides: Any) -> Any:
    """`filters` has the axes: group, filter, channel, taps."""
    places, taps, rank = _PLACES[: len(slides)], _TAPS[: len(slides)], len(slides)
    weights = np.ascontiguousarray(np.transpose(filters, (*range(3, 3 + rank), 2, 0, 1)))
    windows = np.moveaxis(_windows(x, slides, 0, len(filters)), rank + 2, -1)
    sums = np.einsum(f"n{places}g{taps}c,{taps}cgf->n{places}gf", windows, weights)
    result = np.reshape(sums, (*sums.shape[:-2], -1))
    return np.moveaxis(result if bias is None else result + bias, -1, 1)


@operator("Conv", channels_last=True)
def _conv(x: Any, w: Any, bias: Any = None, *, results: Any, group: int = 1, **how: Any) -> Any:
    slides = _slides(x.shape, results[0], **{**how, "kernel_shape": w.shape[2:]})
    return _convolved(x, np.reshape(w, (group, -1, *w.shape[1:])), bias, slides)


@operator("ConvTranspose", channels_last=True)
def _conv_transpose(
    x: Any, w: Any, bias: Any = None, *, results: Any, group: int = 1, **how: Any
) -> Any:
    slides = _transposed_slides(x.shape, results[0], **{**how, "kernel_shape": w.shape[2:]})
    is_same = how.get("auto_pad", "").startswith("SAME") and "output_shape" not in how
    if is_same and any(each.places > each.size * each.spacing for each in slides):
        refuse("ONNX and ONNX Runtime disagree on the shape of its result; give it `pads`")
    filters = np.swapaxes(np.reshape(w, (group, -1, *w.shape[1:])), 1, 2)
    return _convolved(x, np.flip(filters, tuple(range(3, filters.ndim))), bias, slides)


@func
def _pools(x: Any, slides: Any, fill: Any) -> Any:
    return _windows(x, [each.trimmed() for each in slides], fill)


@func
def _pooled(reduce: Any, windows: Any) -> Any:
    rank = (windows.ndim - 3) // 2
    return reduce(windows, tuple(range(-rank, 0)))[..., 0, :]


def _lowest(dtype: Any) -> Any:
    return -math.inf if dtype.kind == "f" else np.iinfo(dtype).min


def _numbers(shape: Any, by_columns: int) -> Any:
    """Each element's place in the input, as MaxPool counts."""
    numbers = np.arange(math.prod(shape))
    if not by_columns:
        return numbers.reshape(shape)
    return numbers.reshape(*shape[:2], *shape[:1:-1]).transpose(0, 1, *range(len(shape) - 1, 1, -1))


@operator("MaxPool", channels_last=True)
def _max_pool(x: Any, *, results: Any, storage_order: int = 0, **how: Any) -> Any:
    slides = _slides(x.shape, results[0], **how)
    windows = _pools(x, slides, _lowest(x.dtype))
    found = [_pooled(np.max, windows)]
    if results[1:] and results[1]:
        is_best = windows == found[0][(..., None, slice(None), *[None] * len(slides))]
        numbers = _pools(_numbers(x.shape, storage_order), slides, x.size)
        found.append(_pooled(np.min, np.where(is_best, numbers, x.size)))
    return [np.moveaxis(each, -1, 1) for each in found]


def _counts(slides: list[Slide], with_pads: int) -> Any:
    """The elements of each window that count, with an axis for the channels."""
    counts = np.ones((), np.float32)
    for slide in slides:
        low, high = (-slide.before, slide.after) if with_pads else (0, 0)
        counted = (slide.reads() >= low) & (slide.reads() < slide.size + high)
        counts = np.multiply.outer(counts, counted.sum(1, np.float32))
    return counts[..., None]


@operator("AveragePool", channels_last=True)
def _average_pool(x: Any, *, results: Any, count_include_pad: int = 0, **how: Any) -> Any:
    slides = _slides(x.shape, results[0], **how)
    overhangs = any(each.reach > each.before + each.size + each.after for each in slides)
    if count_include_pad and overhangs and "pads" not in how:
        refuse("ONNX and ONNX Runtime disagree on what its last windows count; give it `pads`")
    sums = _pooled(np.sum, _pools(x, slides, 0))
    return np.moveaxis(sums / _counts(slides, count_include_pad), -1, 1)


@operator("LpPool", channels_last=True)
def _norm_pool(x: Any, *, results: Any, p: int = 2, **how: Any) -> Any:
    windows = _pools(np.absolute(x) ** p, _slides(x.shape, results[0], **how), 0)
    return np.moveaxis(_pooled(np.sum, windows) ** (1 / p), -1, 1)


operator("GlobalAveragePool")(lambda x: np.mean(x, tuple(range(2, x.ndim)), keepdims=True))
operator("GlobalMaxPool")(lambda x: np.max(x, tuple(range(2, x.ndim)), keepdims=True))
