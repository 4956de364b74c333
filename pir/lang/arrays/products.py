"""Products of matrices and tensors, each a product under a sum, and linear algebra."""

import math
from collections import Counter
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple
from numpy.lib.stride_tricks import sliding_window_view

from pir.lang.arrays.elementwise import into
from pir.lang.arrays.primitives import array, fixed, fold, match, permute, refuse, tabulate
from pir.lang.arrays.reductions import axes_of
from pir.lang.arrays.registry import Array, Fixed, short, stands_for
from pir.lang.library import static
from pir.lang.marks import func


@func
def _contract(operands: list[Any], labels: list[list[Any]], kept: list[Any], dtype: Any) -> Any:
    """Sums the operands' product over the axes whose labels are not kept. Equal labels meet."""
    order = list(dict.fromkeys([*kept, *[label for own in labels for label in own]]))
    aligned = [
        permute(a, [own.index(label) for label in order if label in own])[
            (*[slice(None) if label in own else None for label in order], ...)
        ]
        for a, own in zip(operands, labels, strict=True)
    ]
    return fold("add", aligned, range(len(kept), len(order)), dtype, False)


@stands_for(np.matmul)
def _matmul(x1: Array, x2: Array, out: Any = None) -> Any:
    if not (x1.ndim and x2.ndim):
        refuse("`@` does not apply to numbers; use `*`")
    rows, columns = ["row"] * (x1.ndim > 1), ["column"] * (x2.ndim > 1)
    match(x1, x1.ndim - 1, x2, x2.ndim - 1 - len(columns))
    for back in static(range(3, min(x1.ndim, x2.ndim) + 1)):
        match(x1, x1.ndim - back, x2, x2.ndim - back, True)
    left, right, batch = (list(range(2 - n, 0)) for n in (x1.ndim, x2.ndim, max(x1.ndim, x2.ndim)))
    labels = [[*left, *rows, "inner"], [*right, "inner", *columns]]
    return into(out, _contract([x1, x2], labels, [*batch, *rows, *columns], np.result_type(x1, x2)))


@stands_for(np.tensordot)
def _tensordot(a: Array, b: Array, axes: Fixed = 2) -> Any:
    given = (range(-axes, 0), range(axes)) if isinstance(axes, int | np.integer) else axes
    pairs = zip(
        normalize_axis_tuple(given[1], b.ndim), normalize_axis_tuple(given[0], a.ndim), strict=True
    )
    meets = dict(pairs)
    for theirs, own in meets.items():
        match(a, own, b, theirs)
    labels = [list(range(a.ndim)), [meets.get(k, a.ndim + k) for k in range(b.ndim)]]
    kept = [label for own in labels for label in own if label not in meets.values()]
    return _contract([a, b], labels, kept, np.result_type(a, b))


@stands_for(np.dot, "dot")
def _dot(a: Array, b: Array, out: Any = None) -> Any:
    return into(out, np.tensordot(a, b, (-1, max(b.ndim - 2, 0)) if a.ndim and b.ndim else 0))


short(lambda a, b: np.tensordot(a, b, (-1, -1) if np.ndim(a) and np.ndim(b) else 0), np.inner)
short(lambda a, b: np.dot(np.reshape(a, -1), np.reshape(b, -1)), np.vdot)
short(
    lambda a, b, out=None: np.multiply.outer(np.reshape(a, -1), np.reshape(b, -1), out=out),
    np.outer,
)


def _labels(subscripts: Any, ranks: list[int]) -> tuple[list[list[Any]], list[Any]]:
    """Those of each operand's axes, and of the result's. An ellipsis gives numbers below zero."""
    if not isinstance(subscripts, str):
        refuse("`einsum` takes its subscripts as a string, such as 'ij,jk->ik'")
    np.einsum(subscripts, *(np.zeros((1,) * rank) for rank in ranks))  # for its messages
    inputs, arrow, output = subscripts.replace(" ", "").partition("->")

    def spelt(text: str, rank: int) -> list[Any]:
        before, _, after = text.partition("...")
        return [*before, *range(len(before) + len(after) - rank, 0), *after]

    labels = [spelt(*pair) for pair in zip(inputs.split(","), ranks, strict=True)]
    counts = Counter(label for own in labels for label in own)
    if not arrow:
        output = "..." + "".join(
            sorted(k for k, n in counts.items() if n == 1 and str(k).isalpha())
        )
    hidden = sum(isinstance(label, int) for label in counts)
    return labels, spelt(output, len(output.replace("...", "")) + hidden)


@stands_for(np.einsum)
def _einsum(subscripts: Any, *given: Any, out: Any = None, optimize: Any = False) -> Any:
    operands = [array(a) for a in given]
    labels, kept = _labels(fixed(subscripts), [a.ndim for a in operands])
    dtype, labels, first_seen = np.result_type(*operands), list(labels), dict[Any, Any]()
    for n, own in enumerate(labels):
        for axis, label in enumerate(own):
            seen = first_seen.setdefault(label, (n, axis))
            match(operands[seen[0]], seen[1], operands[n], axis, seen[0] != n)
    for n, own in enumerate(labels):
        for label in [label for k, label in enumerate(own) if label in own[:k]]:
            axes = [k for k, other in enumerate(labels[n]) if other == label][:2]
            operands[n] = np.diagonal(operands[n], 0, *axes)
            labels[n] = [*[x for k, x in enumerate(labels[n]) if k not in axes], label]
    for _ in operands[2:]:  # two at a time, from the left
        wanted = [*kept, *[label for own in labels[2:] for label in own]]
        shared = [label for label in dict.fromkeys(labels[0] + labels[1]) if label in wanted]
        operands[:2], labels[:2] = [_contract(operands[:2], labels[:2], shared, dtype)], [shared]
    if len(operands) == 1 and len(kept) == len(labels[0]):  # NumPy gives a view
        return into(out, permute(operands[0], [labels[0].index(label) for label in kept]))
    return into(out, _contract(operands, labels, kept, dtype))


@stands_for(np.convolve)
def _convolve(a: Array, v: Array, mode: str = "full") -> Any:
    signal, taps = (a, v) if fixed(len(a)) >= fixed(len(v)) else (v, a)
    size = len(taps)
    widths = {"full": (size - 1,), "same": (size // 2, (size - 1) // 2), "valid": (0,)}[mode]
    return sliding_window_view(np.pad(signal, widths), size) @ taps[::-1]


@stands_for(np.cross)
def _cross(a: Array, b: Array) -> Any:
    if fixed((a.shape[-1], b.shape[-1])) != (3, 3):
        refuse("`cross` takes vectors of length 3, along the last axis")
    return np.roll(a, -1, -1) * np.roll(b, 1, -1) - np.roll(a, 1, -1) * np.roll(b, -1, -1)


@stands_for(np.linalg.norm)
def _norm(x: Array, ord: Fixed = None, axis: Fixed = None, keepdims: Fixed = False) -> Any:
    axes, values = axes_of(x, axis), np.asarray(x, float)
    if ord in (None, "fro") or (ord == 2 and len(axes) == 1):
        return np.sqrt(np.sum(np.square(values), axes, keepdims=keepdims))
    extreme = np.max if not isinstance(ord, str) and ord > 0 else np.min
    if len(axes) == 2 and ord in (1, -1, math.inf, -math.inf):
        sums = np.sum(abs(values), axes[0 if ord in (1, -1) else 1], keepdims=True)
        return extreme(sums, axes, keepdims=keepdims)
    if len(axes) != 1 or isinstance(ord, str):
        refuse(f"`np.linalg.norm` of order {ord} is not supported on {len(axes)} axes")
    if ord in (math.inf, -math.inf):
        return extreme(abs(values), axes, keepdims=keepdims)
    if ord in (0, 1):
        return np.sum(abs(values) if ord else values != 0, axes, float, keepdims=keepdims)
    return np.sum(abs(values) ** ord, axes, keepdims=keepdims) ** (1 / ord)


@stands_for(np.linalg.cholesky)
def _cholesky(a: Array, *, upper: Fixed = False) -> Any:
    shape, source = fixed(a.shape), a.mT if upper else a
    if len(shape) < 2 or shape[-1] != shape[-2]:
        refuse(f"`np.linalg.cholesky` takes square matrices, not the shape {shape}")
    lower = tabulate(shape, float, lambda *_: 0)
    for j in range(shape[-1]):
        known = np.einsum("...ik,...k->...i", lower[..., j:, :j], lower[..., j, :j])
        column = source[..., j:, j] - known
        assert np.all(column[..., 0] > 0), "the matrix is not positive definite"
        lower[..., j:, j] = column / np.sqrt(column[..., 0, None])
    return lower.mT if upper else lower
