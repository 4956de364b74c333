"""Sums, products, extremes and their places, and running totals."""

from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from pir.lang.arrays.dtypes import summed
from pir.lang.arrays.elementwise import converted, into
from pir.lang.arrays.primitives import (
    array,
    count,
    each,
    element,
    empty,
    fixed,
    fold,
    refuse,
    tabulate,
)
from pir.lang.arrays.registry import Array, Fixed, short, stands_for
from pir.lang.library import static
from pir.lang.marks import func
from pir.lang.numbers import GREATEST


@func
def axes_of(a: Any, axis: Any) -> Any:
    return tuple(range(a.ndim)) if axis is None else normalize_axis_tuple(axis, a.ndim)


def _total(operator: str, ufunc: np.ufunc, *functions: Any) -> None:
    @stands_for(*functions)
    def total(
        a: Array,
        axis: Fixed = None,
        dtype: Any = None,
        out: Any = None,
        keepdims: Fixed = False,
        initial: Any = None,
        where: Any = None,
    ) -> Any:
        kind, terms = summed(a.dtype, dtype), a
        if where is not None:
            terms = np.where(where, a, bool(ufunc.identity))
        result = fold(operator, [terms], axes_of(a, axis), kind, keepdims)
        return into(
            out, result if initial is None else each(ufunc, kind, result, converted(initial, kind))
        )


def _extreme(operator: str, ufunc: np.ufunc, *functions: Any) -> None:
    @stands_for(*functions)
    def extreme(
        a: Array, axis: Fixed = None, out: Any = None, keepdims: Fixed = False, initial: Any = None
    ) -> Any:
        axes = axes_of(a, axis)
        if initial is None:
            assert count(a, axes) > 0, "an empty array has no least or greatest element"
        result = fold(operator, [a], axes, a.dtype, keepdims)
        return into(
            out,
            result
            if initial is None
            else each(ufunc, a.dtype, result, converted(initial, a.dtype)),
        )


def _logical(operator: str, *functions: Any) -> None:
    @stands_for(*functions)
    def logical(a: Array, axis: Fixed = None, out: Any = None, keepdims: Fixed = False) -> Any:
        return into(out, fold(operator, [a], axes_of(a, axis), bool, keepdims))


def _place(extreme: Any, *functions: Any) -> None:
    @stands_for(*functions)
    def place(a: Array, axis: Fixed = None, out: Any = None, *, keepdims: Fixed = False) -> Any:
        shape, axes = a.shape, axes_of(a, axis)

        def number(*index: Any) -> Any:
            flat = 0
            for k in axes:
                flat = flat * shape[k] + index[k]
            return flat

        is_best = a == extreme(a, axis, keepdims=True)
        is_first = is_best | (a != a) if a.dtype.kind == "f" else is_best  # NaN beats all
        places = np.where(is_first, tabulate(shape, int, number), GREATEST)
        return into(out, fold("minimum", [places], axes, int, keepdims))


def _running(ufunc: np.ufunc, widens: bool, *functions: Any) -> None:
    @stands_for(*functions)
    def running(a: Array, axis: Fixed = None, dtype: Any = None, out: Any = None) -> Any:
        kind = summed(a.dtype, dtype) if widens else a.dtype
        return into(
            out, _accumulated(ufunc, np.reshape(a, -1) if axis is None else a, axis or 0, kind)
        )


@func
def _accumulated(ufunc: Any, a: Any, axis: Any, dtype: Any) -> Any:
    result = empty(a.shape, dtype, True)
    rows, totals = (np.moveaxis(x, normalize_axis_index(axis, a.ndim), 0) for x in (a, result))
    if a.ndim > 1:
        totals[:1] = rows[:1]
        for i in range(1, len(rows)):
            totals[i] = ufunc(totals[i - 1], converted(rows[i], dtype))
        return result
    total = converted(0, dtype)
    for i in range(len(rows)):
        item = converted(element(rows, [i]), dtype)
        totals[i] = total = item if i == 0 else converted(ufunc(total, item), dtype)
    return result


_total("add", np.add, np.sum, "sum")
_total("mul", np.multiply, np.prod, "prod")
_extreme("minimum", np.minimum, np.min, np.amin, "min")
_extreme("maximum", np.maximum, np.max, np.amax, "max")
_logical("or", np.any, "any")
_logical("and", np.all, "all")
_place(np.min, np.argmin, "argmin")
_place(np.max, np.argmax, "argmax")
_running(np.add, True, np.cumsum, "cumsum")
_running(np.multiply, True, np.cumprod, "cumprod")

short(
    lambda a, axis=None, *, keepdims=False: (
        np.max(a, axis, keepdims=keepdims) - np.min(a, axis, keepdims=keepdims)
    ),
    np.ptp,
)
short(
    lambda a, axis=None, *, keepdims=False: np.sum(converted(a, bool), axis, keepdims=keepdims),
    np.count_nonzero,
)
short(
    lambda a, *args, **options: np.sum(np.where(np.isnan(a), False, a), *args, **options), np.nansum
)
short(lambda a, *args, **options: np.sum(np.diagonal(a, *args, **options), -1), np.trace, "trace")


# The methods of ufuncs

_REDUCERS: dict[Any, Any] = {np.add: np.sum, np.multiply: np.prod, np.logical_or: np.any}
_REDUCERS |= {np.minimum: np.min, np.maximum: np.max, np.logical_and: np.all}
_BITWISE = {np.bitwise_and: "and", np.bitwise_or: "or", np.bitwise_xor: "xor"}


@stands_for(np.ufunc.reduce)
def _reduce(
    ufunc: Any, array: Array, axis: Fixed = 0, *, keepdims: Fixed = False, **options: Any
) -> Any:
    if ufunc in _BITWISE and not options:
        return fold(_BITWISE[ufunc], [array], axes_of(array, axis), array.dtype, keepdims)
    if ufunc not in _REDUCERS:
        refuse(f"`np.{ufunc.__name__}.reduce` is not supported; write a loop over the elements")
    return _REDUCERS[ufunc](array, axis, keepdims=keepdims, **options)


@stands_for(np.ufunc.accumulate)
def _accumulate(ufunc: Any, array: Array, axis: Fixed = 0, dtype: Any = None) -> Any:
    kind = ufunc.accumulate(np.ones(1, array.dtype), dtype=dtype).dtype
    return _accumulated(ufunc, array, axis, kind)


@stands_for(np.ufunc.outer)
def _outer(ufunc: Any, a: Array, b: Array, **options: Any) -> Any:
    return ufunc(a[(..., *[None] * b.ndim)], b, **options)


@stands_for(np.ufunc.at)
def _at(ufunc: Any, a: Any, indices: Any, b: Any) -> None:
    given = [array(part) for part in (indices if isinstance(indices, tuple) else [indices])]
    shape = np.broadcast_shapes(*[fixed(part.shape) for part in given])
    places = [np.copy(np.reshape(np.broadcast_to(part, shape), -1)) for part in given]
    rest = a.shape[len(given) :]
    values = (
        np.reshape(np.copy(np.broadcast_to(b, (*shape, *rest))), (-1, *rest)) if np.ndim(b) else b
    )
    for i in range(len(places[0])):
        index = tuple(place[i] for place in places)
        a[index] = ufunc(a[index], values[i] if np.ndim(b) else b)


# Python's own, which go along the first axis


@stands_for(sum)
def _python_sum(items: Any, start: Any = 0) -> Any:
    if isinstance(items, list | tuple):
        for item in static(items):
            start = start + item
        return start
    rows = array(items)
    is_narrow = rows.dtype.kind == "b" or (rows.ndim == 1 and rows.itemsize < 4)
    return start + fold("add", [rows], [0], int if is_narrow else rows.dtype, False)


@func
def _elements(items: Any, name: str) -> Any:
    if items.ndim != 1:
        refuse(f"`{name}` takes one axis, since an array has no single truth; use np.{name}")
    return items


def _python_extreme(builtin: Any) -> None:
    @stands_for(builtin)
    def extreme(items: Array, *others: Any) -> Any:
        name = builtin.__name__
        if others:
            refuse(f"`{name}` cannot compare whole arrays; use np.{name}imum")
        assert count(_elements(items, name), [0]) > 0, (
            "an empty array has no least or greatest element"
        )
        best = fold(name, [items], [0], items.dtype, False)
        # Nothing beats a NaN that comes first, and a later one beats nothing.
        return builtin(items[0], best) if items.dtype.kind == "f" else best


_python_extreme(min)
_python_extreme(max)
short(lambda items: np.any(_elements(array(items), "any")), any)
short(lambda items: np.all(_elements(array(items), "all")), all)
