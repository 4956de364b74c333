"""The operators that reshape, slice, join and gather."""

import math
from typing import Any

import numpy as np
from onnx import helper
from onnx.reference import ReferenceEvaluator

from pir.lang.arrays.primitives import array, is_known, refuse
from pir.lang.arrays.rearranging import along
from pir.lang.arrays.registry import Fixed
from pir.lang.library import static
from pir.lang.marks import func
from pir.onnx.operators.registry import operator


@operator("Reshape", "Flatten", "Squeeze", "Unsqueeze")
def _reshape(data: Any, how: Fixed = None, *, results: Any, **_: Any) -> Any:
    return np.reshape(data, results[0].shape)


@operator("Expand")
def _expand(data: Any, shape: Fixed, *, results: Any) -> Any:
    return np.broadcast_to(data, results[0].shape)


@operator("Tile")
def _tile(data: Any, repeats: Fixed) -> Any:
    return np.tile(data, repeats)


operator("Transpose")(lambda data, perm=None: np.transpose(data, perm))


@operator("Concat")
def _concat(*parts: Any, axis: int, turn: Any) -> Any:
    return np.concatenate([x for x in parts if x.size], turn[axis])


@operator("Split")
def _split(
    data: Any, split: Fixed = None, *, results: Any, turn: Any, axis: int = 0, **_: Any
) -> Any:
    ends = np.cumsum([each.shape[axis] for each in results[:-1]]).tolist()
    return np.split(data, ends, turn[axis])


def _cuts(shape: Any, starts: Any, ends: Any, axes: Any, steps: Any) -> tuple[slice, ...]:
    """With bounds that fit the chip's integers."""
    cuts = [slice(None)] * len(shape)
    for axis, *bounds in zip(axes, starts, ends, steps or [1] * len(axes), strict=True):
        bounds[0] = max(bounds[0], -shape[axis])  # going down too, it starts no lower
        kept = range(shape[axis])[slice(*bounds)]
        step = kept.step if len(kept) > 1 else 1
        cuts[axis] = slice(kept[0], None if kept[-1] + step < 0 else kept[-1] + step, step)
    return tuple(cuts)


@operator("Slice")
def _slice(
    data: Any, starts: Fixed, ends: Fixed, axes: Fixed = None, steps: Fixed = None, *, turn: Any
) -> Any:
    return data[
        _cuts(data.shape, starts, ends, [turn[x] for x in axes or range(len(starts))], steps)
    ]


@operator("Pad")
def _pad(
    data: Any,
    pads: Fixed,
    value: Any = None,
    axes: Fixed = None,
    *,
    turn: Any,
    mode: str = "constant",
) -> Any:
    widths, half = [(0, 0)] * data.ndim, len(pads) // 2
    for number, axis in enumerate(axes or range(half)):
        widths[turn[axis]] = pads[number], pads[half + number]
    cuts = tuple(slice(max(-a, 0), min(b, 0) or None) for a, b in widths)
    added = [(max(a, 0), max(b, 0)) for a, b in widths]
    if mode != "constant":
        return np.pad(data[cuts], added, mode)  # type: ignore[call-overload]
    return np.pad(data, added, constant_values=0 if value is None else np.reshape(value, ()))[cuts]


@func
def _from_start(indices: Any, size: int) -> Any:
    return np.where(indices < 0, indices + size, indices)


@operator("Gather")
def _gather(data: Any, indices: Any, axis: int = 0) -> Any:
    if is_known(indices) and not np.ndim(indices):
        return data[along(axis % data.ndim, int(indices))]
    return np.take(array(data), _from_start(indices, data.shape[axis]), axis)


@func
def _elements(data: Any, indices: Any, axis: int) -> Any:
    """The subscript that takes the indices along one axis, and keeps to its place on the others."""
    places = list(np.indices(indices.shape, sparse=True))
    places[axis] = _from_start(indices, data.shape[axis])
    return tuple(places)


@func
def _tuples(data: Any, indices: Any, batch_dims: int = 0) -> Any:
    """The subscript whose parts lie along the last axis of the indices."""
    batches = np.indices(indices.shape[:-1], sparse=True)[:batch_dims]
    sizes = data.shape[batch_dims : batch_dims + indices.shape[-1]]
    return (*batches, *[_from_start(indices[..., k], size) for k, size in enumerate(sizes)])


operator("GatherElements")(
    lambda data, indices, axis=0: array(data)[_elements(data, indices, axis)]
)


@operator("GatherND")
def _gather_nd(data: Any, indices: Any, batch_dims: int = 0) -> Any:
    return array(data)[_tuples(data, indices, batch_dims)]


_SCATTERS = {"add": np.add, "mul": np.multiply, "max": np.maximum, "min": np.minimum}


@func
def _scattered(data: Any, places: Any, updates: Any, reduction: str) -> Any:
    result = np.copy(array(data))
    if reduction == "none":
        result[places] = updates
    elif reduction not in _SCATTERS:
        refuse(f"the reduction {reduction} is not supported")
    else:
        _SCATTERS[reduction].at(result, places, updates)
    return result


@operator("ScatterElements")
def _scatter(data: Any, indices: Any, updates: Any, axis: int = 0, reduction: str = "none") -> Any:
    return _scattered(data, _elements(data, indices, axis), updates, reduction)


@operator("ScatterND")
def _scatter_nd(data: Any, indices: Any, updates: Any, reduction: str = "none") -> Any:
    return _scattered(data, _tuples(data, indices), updates, reduction)


@operator("OneHot")
def _one_hot(indices: Any, depth: Fixed, values: Any, axis: int = -1) -> Any:
    count, places = int(np.ravel(depth)[0]), np.expand_dims(np.asarray(indices, np.int32), -1)
    is_hot = _from_start(places, count) == np.arange(count)
    return np.moveaxis(np.where(is_hot, values[1], values[0]), -1, axis)


@operator("Trilu")
def _triangle(data: Any, k: Any = None, upper: int = 1) -> Any:
    diagonal: Any = 0 if k is None else np.reshape(k, ())
    return (np.triu if upper else np.tril)(data, diagonal)


@operator("DepthToSpace")
def _depth_to_space(x: Any, *, results: Any, blocksize: int, mode: str = "DCR") -> Any:
    (n, _, height, width), b = x.shape, blocksize
    if mode == "DCR":
        blocks = x.reshape(n, b, b, -1, height, width).transpose(0, 3, 4, 1, 5, 2)
    else:
        blocks = x.reshape(n, -1, b, b, height, width).transpose(0, 1, 4, 2, 5, 3)
    return blocks.reshape(results[0].shape)


@operator("SpaceToDepth")
def _space_to_depth(x: Any, *, results: Any, blocksize: int, mode: str = "DCR") -> Any:
    (n, channels, height, width), b = x.shape, blocksize
    blocks = x.reshape(n, channels, height // b, b, width // b, b)
    order = (0, 3, 5, 1, 2, 4) if mode == "DCR" else (0, 1, 3, 5, 2, 4)
    return blocks.transpose(order).reshape(results[0].shape)


def _taps(size: int, wanted: int, scale: Any, attributes: Any) -> list[tuple[Any, Any]]:
    """The places and weights that resize one axis. ONNX's own code gives them, from an identity."""
    node = helper.make_node(
        "Resize", ["x", "", *(["s"] if scale else ["", "s"])], ["y"], **attributes
    )
    amount = np.array([scale], np.float32) if scale else np.array([wanted])
    resize: Any = ReferenceEvaluator(node)
    matrix = np.stack([resize.run(None, {"x": row, "s": amount})[0] for row in np.eye(size)], 1)
    places = np.argsort(-abs(matrix), 1)[:, : np.count_nonzero(matrix, 1).max()]
    weights = np.take_along_axis(matrix, places, 1).astype(np.float32)
    return list(zip(np.where(weights, places, places[:, :1]).T, weights.T, strict=True))


@operator("Resize")
def _resize(
    x: Any,
    roi: Fixed = None,
    scales: Fixed = None,
    sizes: Fixed = None,
    *,
    results: Any,
    turn: Any,
    axes: Any = None,
    keep_aspect_ratio_policy: str = "stretch",
    **attributes: Any,
) -> Any:
    if attributes.get("coordinate_transformation_mode") == "tf_crop_and_resize":
        refuse("the mode tf_crop_and_resize is not supported")
    if keep_aspect_ratio_policy != "stretch" and sizes:
        refuse(f"the policy {keep_aspect_ratio_policy} is not supported")
    for number, given in static(enumerate(axes or range(x.ndim))):
        axis = turn[given]
        size, wanted, scale = x.shape[axis], results[0].shape[given], scales and scales[number]
        if size != wanted or not math.isclose(scale or 1, 1):
            taps, tail = _taps(size, wanted, scale, attributes), (1,) * (x.ndim - 1 - axis)
            if len(taps) == 1:
                x = np.take(x, taps[0][0], axis)
            else:
                x = sum([np.take(x, at, axis) * share.reshape(-1, *tail) for at, share in taps])
    return x
