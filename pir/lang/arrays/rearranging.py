"""Views, and the copies that only move elements about."""

from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple
from numpy.lib.stride_tricks import sliding_window_view

from pir.lang.arrays.elementwise import converted, into
from pir.lang.arrays.primitives import (
    array,
    dense,
    diagonal,
    element,
    empty,
    fixed,
    match,
    permute,
    refuse,
    reshape,
    slide,
    stretch,
    tabulate,
)
from pir.lang.arrays.registry import Array, Fixed, short, stands_for
from pir.lang.library import static
from pir.lang.marks import func


@func
def listed(value: Any) -> list[Any]:
    """A shape or some axes, which may be given as one number."""
    return list(value) if isinstance(value, tuple | list | range | np.ndarray) else [value]


@func
def along(axis: int, part: Any) -> Any:
    """The subscript that applies `part` to one axis."""
    return (*[slice(None)] * axis, part)


@func
def _replaced(items: Any, position: int, item: Any) -> Any:
    return (*items[:position], item, *items[position + 1 :])


# Views


@stands_for(np.transpose, np.permute_dims)
def _transpose(a: Array, axes: Fixed = None) -> Any:
    order = range(a.ndim)[::-1] if axes is None else normalize_axis_tuple(axes, a.ndim)
    if len(order) != a.ndim:
        refuse(f"{len(order)} axes cannot transpose an array that has {a.ndim}")
    return permute(a, order)


short(lambda a, *axes: np.transpose(a, axes[0] if len(axes) == 1 else axes or None), "transpose")
short(lambda x: np.swapaxes(x, -1, -2), np.matrix_transpose)


@stands_for(np.swapaxes, "swapaxes")
def _swap_axes(a: Array, axis1: Fixed, axis2: Fixed) -> Any:
    first, second = normalize_axis_tuple((axis1, axis2), a.ndim, allow_duplicate=True)
    return permute(a, [{first: second, second: first}.get(k, k) for k in range(a.ndim)])


@stands_for(np.moveaxis)
def _move_axis(a: Array, source: Fixed, destination: Fixed) -> Any:
    moved, places = (normalize_axis_tuple(axes, a.ndim) for axes in (source, destination))
    order = [axis for axis in range(a.ndim) if axis not in moved]
    for place, axis in sorted(zip(places, moved, strict=True)):
        order.insert(place, axis)
    return permute(a, order)


@stands_for(np.reshape)
def _reshape(a: Array, shape: Any, order: Any = "C") -> Any:
    if order not in ("C", "F"):
        refuse(f"the order {order!r} depends on how an array lies in memory; give 'C' or 'F'")
    return reshape(a, listed(shape)) if order == "C" else reshape(a.T, listed(shape)[::-1]).T


@stands_for("reshape")
def _reshape_method(a: Any, *shape: Any, order: Any = "C") -> Any:
    return np.reshape(a, shape[0] if len(shape) == 1 else shape, order)


@stands_for(np.ravel, "ravel")
def _ravel(a: Array, order: Any = "C") -> Any:
    return dense(np.reshape(a, -1, order))


short(lambda a, order="C": np.copy(np.reshape(a, -1, order)), "flatten")


@stands_for(np.expand_dims)
def _expand_dims(a: Array, axis: Fixed) -> Any:
    rank = a.ndim + len(listed(axis))
    new = normalize_axis_tuple(axis, rank)
    return a[tuple(None if k in new else slice(None) for k in range(rank))]


@stands_for(np.squeeze, "squeeze")
def _squeeze(a: Array, axis: Fixed = None) -> Any:
    axes = range(a.ndim) if axis is None else normalize_axis_tuple(axis, a.ndim)
    gone = [k for k in axes if fixed(a.shape[k]) == 1]
    if axis is not None and len(gone) != len(axes):
        refuse("only an axis of length 1 can be squeezed out")
    return a[tuple(0 if k in gone else slice(None) for k in range(a.ndim))]


short(lambda a: np.array(a, copy=None, ndmin=1), np.atleast_1d)
short(lambda a: np.array(a, copy=None, ndmin=2), np.atleast_2d)


@stands_for(np.broadcast_to)
def _broadcast_to(array: Array, shape: Any) -> Any:
    return stretch(array, listed(shape))


@stands_for(np.flip)
def _flip(m: Array, axis: Fixed = None) -> Any:
    axes = range(m.ndim) if axis is None else normalize_axis_tuple(axis, m.ndim)
    return m[tuple(slice(None, None, -1 if k in axes else None) for k in range(m.ndim))]


short(lambda m: np.flip(m, 0), np.flipud)
short(lambda m: np.flip(m, 1), np.fliplr)


@stands_for(np.rot90)
def _rotate(m: Array, k: Fixed = 1, axes: Fixed = (0, 1)) -> Any:
    flipped = np.flip(m, [(), axes[1], axes, axes[0]][k % 4])
    return np.swapaxes(flipped, *axes) if k % 2 else flipped


@stands_for(sliding_window_view)
def _windows(x: Array, window_shape: Fixed, axis: Fixed = None) -> Any:
    axes = range(x.ndim) if axis is None else normalize_axis_tuple(axis, x.ndim, None, True)
    for each_axis, size in zip(axes, listed(window_shape), strict=True):
        x = slide(x, each_axis, size)
    return x


@stands_for(np.diagonal, "diagonal")
def _diagonal(a: Array, offset: Fixed = 0, axis1: Fixed = 0, axis2: Fixed = 1) -> Any:
    last = np.moveaxis(a, (axis1, axis2), (-2, -1))
    return diagonal(last[..., max(-offset, 0) :, max(offset, 0) :])


# Splitting


@stands_for(np.array_split)
def _split_unevenly(ary: Array, indices_or_sections: Fixed, axis: Fixed = 0) -> Any:
    axis, cuts = normalize_axis_index(axis, ary.ndim), indices_or_sections
    if np.ndim(cuts) == 0:
        size, longer = divmod(fixed(ary.shape[axis]), cuts)
        cuts = [k * size + min(k, longer) for k in range(1, cuts)]
    spans = zip([None, *cuts], [*cuts, None], strict=True)
    return [ary[along(axis, slice(*span))] for span in spans]


@stands_for(np.split)
def _split(ary: Array, indices_or_sections: Fixed, axis: Fixed = 0) -> Any:
    length = fixed(ary.shape[normalize_axis_index(axis, ary.ndim)])
    if np.ndim(indices_or_sections) == 0 and length % indices_or_sections:
        refuse(f"{length} elements do not split into {indices_or_sections} equal parts")
    return np.array_split(ary, indices_or_sections, axis)


short(lambda ary, cuts: np.split(ary, cuts, min(ary.ndim - 1, 1)), np.hsplit)
short(lambda ary, cuts: np.split(ary, cuts, 0), np.vsplit)


# Joining


@stands_for(np.concatenate)
def _concatenate(arrays: Any, axis: Fixed = 0, out: Any = None, *, dtype: Any = None) -> Any:
    parts = [array(np.reshape(part, -1) if axis is None else part) for part in arrays]
    first = parts[0]
    axis = normalize_axis_index(axis or 0, first.ndim)
    for part in parts[1:]:
        if part.ndim != first.ndim:
            refuse(
                f"arrays of shapes {fixed(first.shape)} and {fixed(part.shape)} cannot be joined"
            )
        for other in [k for k in range(first.ndim) if k != axis]:
            match(first, other, part, other)
    shape = _replaced(first.shape, axis, sum([part.shape[axis] for part in parts]))
    joined, start = empty(shape, np.result_type(*parts) if dtype is None else dtype, True), 0
    for part in static(parts):
        joined[along(axis, slice(start, start + part.shape[axis]))] = part
        start += part.shape[axis]
    return into(out, joined)


@stands_for(np.stack)
def _stack(arrays: Any, axis: Fixed = 0, out: Any = None, *, dtype: Any = None) -> Any:
    return np.concatenate([np.expand_dims(a, axis) for a in arrays], axis, out, dtype=dtype)


@stands_for(np.hstack)
def _side_by_side(tup: Any) -> Any:
    parts = [np.atleast_1d(part) for part in tup]
    return np.concatenate(parts, min(parts[0].ndim - 1, 1))


short(lambda tup: np.concatenate([np.atleast_2d(a) for a in tup]), np.vstack)
short(
    lambda tup: np.hstack([np.atleast_2d(a).T if np.ndim(a) < 2 else a for a in tup]),
    np.column_stack,
)
short(
    lambda tup: np.concatenate(
        [np.atleast_2d(a)[..., None] if np.ndim(a) < 3 else a for a in tup], 2
    ),
    np.dstack,
)
short(lambda arr, values, axis=None: np.concatenate([arr, values], axis), np.append)


# Copies in another order


@stands_for(np.roll)
def _roll(a: Array, shift: Any, axis: Fixed = None) -> Any:
    source = np.reshape(a, -1) if axis is None else a
    axes, shifts = listed(axis or 0), listed(shift)
    pairs = zip(
        axes * (1 if axes[1:] else len(shifts)),
        shifts * (1 if shifts[1:] else len(axes)),
        strict=True,
    )
    shape, moves = source.shape, dict[int, Any]()
    for each_axis, amount in pairs:
        k = normalize_axis_index(each_axis, source.ndim)
        moves[k] = moves.get(k, 0) + amount

    def moved(*index: Any) -> Any:
        places = [(i - moves[k]) % shape[k] if k in moves else i for k, i in enumerate(index)]
        return element(source, places)

    rolled = tabulate(shape, a.dtype, moved)
    return np.reshape(rolled, a.shape) if axis is None else rolled


@stands_for(np.tile)
def _tile(A: Array, reps: Fixed) -> Any:
    source = np.array(A, copy=None, ndmin=len(listed(reps)))
    times, shape = [1] * (source.ndim - len(listed(reps))) + listed(reps), fixed(source.shape)
    spread = stretch(
        source[(None, slice(None)) * source.ndim],
        [n for pair in zip(times, shape, strict=True) for n in pair],
    )
    return np.reshape(np.copy(spread), [t * n for t, n in zip(times, shape, strict=True)])


@stands_for(np.repeat, "repeat")
def _repeat(a: Array, repeats: Fixed, axis: Fixed = None) -> Any:
    source = np.reshape(a, -1) if axis is None else a
    axis, shape = normalize_axis_index(axis or 0, source.ndim), fixed(source.shape)
    if np.ndim(repeats):
        return source[along(axis, np.repeat(np.arange(shape[axis]), repeats))]
    spread = stretch(
        np.expand_dims(source, axis + 1), (*shape[: axis + 1], repeats, *shape[axis + 1 :])
    )
    return np.reshape(np.copy(spread), _replaced(shape, axis, shape[axis] * repeats))


@stands_for(np.take, "take")
def _take(a: Array, indices: Any, axis: Fixed = None) -> Any:
    source = np.reshape(a, -1) if axis is None else a
    taken = source[along(normalize_axis_index(axis or 0, source.ndim), indices)]
    return taken if np.ndim(indices) else np.copy(taken)


@stands_for(np.take_along_axis)
def _take_along_axis(arr: Array, indices: Any, axis: Fixed = -1) -> Any:
    places = np.indices(fixed(arr.shape), sparse=True)
    return arr[_replaced(places, normalize_axis_index(axis, arr.ndim), indices)]


# The index in the array of one that is `i` from its start, for an axis of length `n`.
_PADS = {
    "edge": func(lambda i, n: min(max(i, 0), n - 1)),
    "wrap": func(lambda i, n: i % n),
    "reflect": func(lambda i, n: min(i % max(2 * n - 2, 1), -i % max(2 * n - 2, 1))),
    "symmetric": func(lambda i, n: min(i % (2 * n), (-1 - i) % (2 * n))),
}


@stands_for(np.pad)
def _pad(
    array: Array, pad_width: Fixed, mode: str = "constant", *, constant_values: Any = 0
) -> Any:
    widths, shape = np.broadcast_to(pad_width, (array.ndim, 2)).tolist(), array.shape
    if (mode != "constant" and mode not in _PADS) or np.min(pad_width) < 0:
        refuse(f"`pad` takes widths from 0 up, and the modes constant, {', '.join(_PADS)}")
    padded = [k for k in range(array.ndim) if any(widths[k])]
    is_one = np.ndim(constant_values) == 0
    fills = [] if is_one else np.broadcast_to(fixed(constant_values), (array.ndim, 2)).tolist()

    def item(*index: Any) -> Any:
        places = [i - before for i, (before, _) in zip(index, widths, strict=True)]
        if mode != "constant":
            return element(
                array,
                [_PADS[mode](i, shape[k]) if k in padded else i for k, i in enumerate(places)],
            )
        fill = constant_values if is_one else 0
        for k in padded if fills else []:
            fill = fills[k][0] if places[k] < 0 else fills[k][1] if places[k] >= shape[k] else fill
        inside = all((places[k] >= 0) & (places[k] < shape[k]) for k in padded)
        return element(array, places) if inside else converted(fill, array.dtype)

    return tabulate(
        [n + sum(pair) for n, pair in zip(shape, widths, strict=True)], array.dtype, item
    )


@stands_for(np.diff)
def _differences(
    a: Array, n: Fixed = 1, axis: Fixed = -1, prepend: Any = None, append: Any = None
) -> Any:
    axis = normalize_axis_index(axis, a.ndim)
    if n and not (prepend is None and append is None):
        edge = _replaced(a.shape, axis, 1)
        parts = [part for part in (prepend, a, append) if part is not None]
        a = np.concatenate([x if np.ndim(x) else stretch(x, edge) for x in parts], axis)
    for _ in static(range(n)):
        later, earlier = a[along(axis, slice(1, None))], a[along(axis, slice(-1))]
        a = later != earlier if a.dtype.kind == "b" else later - earlier
    return a


@func
def _above_diagonal(m: Any) -> Any:
    """How many places each element of the last two axes lies above the diagonal."""
    return tabulate((m.shape * 2)[-2:], int, lambda row, column: column - row)


short(lambda m, k=0: np.where(_above_diagonal(array(m)) >= k, m, False), np.triu)
short(lambda m, k=0: np.where(_above_diagonal(array(m)) <= k, m, False), np.tril)


@stands_for(np.diag)
def _diag(v: Array, k: Fixed = 0) -> Any:
    if v.ndim == 2:
        return np.diagonal(v, k)
    size = len(v) + abs(k)
    return tabulate(
        (size, size), v.dtype, lambda i, j: element(v, [min(i, j)]) if j - i == k else False
    )
