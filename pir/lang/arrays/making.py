"""Making arrays, and asking what they are. One made of compile-time values does not come here."""

from typing import Any

import numpy as np

from pir.lang.arrays.dtypes import narrowed
from pir.lang.arrays.elementwise import converted
from pir.lang.arrays.primitives import array, assign, dense, empty, fixed, refuse, stretch, tabulate
from pir.lang.arrays.registry import Array, Fixed, short, stands_for
from pir.lang.marks import func


@stands_for(np.empty, np.ndarray)
def _empty(shape: Any, dtype: Any = None) -> Any:
    return empty(shape, dtype)


@stands_for(np.full)
def _full(shape: Any, fill_value: Any, dtype: Any = None) -> Any:
    kind = np.result_type(fill_value) if dtype is None else dtype
    return assign(empty(shape, kind, True), fill_value)


short(lambda shape, dtype=float: np.full(shape, 0.0, dtype), np.zeros)
short(lambda shape, dtype=float: np.full(shape, 1.0, dtype), np.ones)


@func
def _like(a: Any, dtype: Any, shape: Any, filled: bool) -> Any:
    return empty(a.shape if shape is None else shape, a.dtype if dtype is None else dtype, filled)


@stands_for(np.empty_like)
def _empty_like(prototype: Array, dtype: Any = None, *, shape: Any = None) -> Any:
    return _like(prototype, dtype, shape, False)


@stands_for(np.full_like)
def _full_like(a: Array, fill_value: Any, dtype: Any = None, *, shape: Any = None) -> Any:
    return assign(_like(a, dtype, shape, True), fill_value)


short(lambda a, dtype=None, *, shape=None: np.full_like(a, 0, dtype, shape=shape), np.zeros_like)
short(lambda a, dtype=None, *, shape=None: np.full_like(a, 1, dtype, shape=shape), np.ones_like)


@stands_for(np.asarray, np.asanyarray)
def _as_array(a: Array, dtype: Any = None) -> Any:
    return a if dtype is None or a.dtype == narrowed(dtype).numpy else converted(a, dtype)


@stands_for(np.array)
def _array(object: Array, dtype: Any = None, *, copy: Fixed = True, ndmin: Fixed = 0) -> Any:
    made = (
        converted(object, object.dtype if dtype is None else dtype)
        if copy
        else np.asarray(object, dtype)
    )
    return made if ndmin <= object.ndim else array(made)[(None,) * (ndmin - object.ndim)]


@stands_for(np.copy, "copy")
def _copy(a: Array) -> Any:
    return converted(a, a.dtype)


@stands_for(np.ascontiguousarray)
def _contiguous(a: Array, dtype: Any = None) -> Any:
    return dense(np.array(a, dtype, copy=None, ndmin=1))


@stands_for(np.arange)
def _arange(start: Any, stop: Any = None, step: Fixed = 1, dtype: Any = None) -> Any:
    first, end = (0, start) if stop is None else (start, stop)
    if np.result_type(first, end, step).kind == "f":
        return np.arange(fixed(first), fixed(end), step, dtype=dtype)
    length = max(-((first - end) // step) if step != 1 else end - first, 0)
    return tabulate(length, int if dtype is None else dtype, lambda i: first + i * step)


@stands_for(np.linspace)
def _linspace(
    start: Any, stop: Any, num: Fixed = 50, endpoint: Fixed = True, *, dtype: Any = None
) -> Any:
    first, last = float(start), float(stop)
    step, end = (last - first) / max(num - endpoint, 1), num - 1 if endpoint and num > 1 else num
    points = tabulate(num, float, lambda i: last if i == end else i * step + first)
    rounds = dtype is not None and np.dtype(dtype).kind in "iu"
    return np.asarray(np.floor(points) if rounds else points, dtype)


@stands_for(np.meshgrid)
def _grid(*xi: Any, indexing: str = "xy") -> Any:
    axes = list(range(len(xi)))
    if indexing == "xy":
        axes[:2] = axes[:2][::-1]
    lines = [np.ravel(x) for x in xi]
    shape = [len(lines[axis]) for axis in axes]
    spots = [[-1 if k == axis else 1 for k in range(len(xi))] for axis in axes]
    return tuple(
        np.copy(stretch(np.reshape(*pair), shape)) for pair in zip(lines, spots, strict=True)
    )


# Writing in place


@stands_for("fill")
def _fill(a: Any, value: Any) -> None:
    assign(a, value)


@stands_for(np.copyto)
def _copy_to(dst: Any, src: Any) -> None:
    assign(dst, src, False)


@stands_for(np.fill_diagonal)
def _fill_diagonal(a: Any, val: Any) -> None:
    if np.ndim(a) != 2:
        refuse("`fill_diagonal` takes a matrix here")
    places = tabulate(min(a.shape), int, lambda i: i)
    a[places, places] = val


# Questions

short(lambda a: array(a).shape, np.shape)
short(lambda a: array(a).ndim, np.ndim)
short(lambda a, axis=None: array(a).size if axis is None else array(a).shape[fixed(axis)], np.size)
short(lambda a: np.reshape(a, ()), "item")
