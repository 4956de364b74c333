"""Runs an operator or a call on whole arrays in NumPy, with the chip's types and checks."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from pir.errors import RunError
from pir.graph.program.nodes import Memory
from pir.lang import library, numbers
from pir.lang.arrays.registry import unbound
from pir.lang.direct import numpy_rules
from pir.lang.direct.arrays import Array, NDArray, check_open_axes
from pir.lang.direct.state import CallState
from pir.lang.notes import ArrayCall
from tungsten.number_types import NumberType

_ONLY_ASK = (np.empty_like, np.zeros_like, np.ones_like, np.full_like, np.shape, np.size)
_BLANK = (np.empty, np.empty_like, np.ndarray)
_FILLS = (np.ndarray.fill, np.copyto)
_INDEX_BY_SECOND = (np.take, np.ndarray.take, np.take_along_axis)
_BROADCAST = (np.where, np.clip, np.ndarray.clip, np.isclose)

Given = dict[Any, Any]  # arguments, by position or keyword


def call(state: CallState, note: ArrayCall, function: Any, /, *args: Any, **keywords: Any) -> Any:
    function, first = unbound(function)
    listed = [list(arg) if isinstance(arg, Iterator) else arg for arg in args]
    given: Given = {**dict(enumerate([*first, *listed])), **keywords}
    try:
        for key, dtype in note.integers.items():
            given[key] = dtype.numpy.type(given[key])
        if function in _FILLS or function in (np.fill_diagonal, np.ufunc.at):
            return _write(function, *given.values())
        if note.out is None:
            return _results(state, note, function, given)
        target, given[note.out] = given[note.out], None
        target = target[0] if isinstance(target, tuple) else target
        where = given.pop("where", True) if isinstance(function, np.ufunc) else True
        result = _compute(state, note, function, given)
        _read(list(given.values()))
        if where is not True:
            _read([where, target])
            result = np.where(_data(where), numbers.cast_array(result, target.element), target.data)
        target.scatter(..., result, _open_in_any(note) if _is_elementwise(function) else ())
        return target if target.data.ndim else target.load(())
    except (ValueError, IndexError, ArithmeticError, np.linalg.LinAlgError) as error:
        raise RunError(str(error)) from None


def adopt(state: CallState, note: ArrayCall, made: Any) -> Any:
    """Run-time arrays in place of those that compile-time code has made."""
    memories = iter(note.gives)
    items = made if type(made) in (list, tuple) else [made]
    arrays = [_adopted(state, x, next(memories)) if isinstance(x, np.ndarray) else x for x in items]
    return type(made)(arrays) if items is made else arrays[0]


def _adopted(state: CallState, array: NDArray, memory: Any) -> Any:
    return _new(state, array.copy("K"), memory, is_blank=not memory.filled)


def _results(state: CallState, note: ArrayCall, function: Any, given: Given) -> Any:
    result = _compute(state, note, function, given)
    items = result if isinstance(result, tuple | list) else [result]
    operands = {key: x for key, x in given.items() if isinstance(x, Array)}
    for key, base in operands.items() if not isinstance(function, np.ufunc) else ():
        if result is base.data:
            return base if result.ndim else base.load(())
        if items and all(_is_view(item, base.data) for item in items):
            plain = {k: _data(x) for k, x in given.items()}
            alike = partial(_view_alike, function, plain, key)
            views = [base.through(partial(alike, n), item) for n, item in enumerate(items)]
            return type(result)(views) if items is result else views[0]
    _read([x for key, x in given.items() if key or function not in _ONLY_ASK])
    made = [_new(state, *pair, function in _BLANK) for pair in zip(items, note.gives, strict=True)]
    return type(result)(made) if items is result else made[0]


def _view_alike(function: Any, given: Given, key: Any, number: int, other: NDArray) -> Any:
    """The view that a call gives of an argument, for another array of the same shape."""
    found = _apply(function, given | {key: other})
    return found[number] if isinstance(found, tuple | list) else found


def _is_view(item: Any, data: NDArray) -> bool:
    owner = data if data.base is None else data.base
    return (
        isinstance(item, np.ndarray)
        and item.ndim > 0
        and (item.base is owner or np.may_share_memory(item, data))
    )


def _new(state: CallState, result: Any, memory: Memory | NumberType, is_blank: bool) -> Any:
    dtype = memory.dtype if isinstance(memory, Memory) else memory
    data = np.zeros_like(result, dtype.numpy) if is_blank else np.asarray(result)
    data = data if data.dtype == dtype.numpy else numbers.cast_array(data, dtype)
    if not data.ndim:
        return numbers.cast(data[()], dtype)
    assert isinstance(memory, Memory)
    return state.array(memory, data, np.zeros_like(data, bool) if is_blank else None)


def _is_elementwise(function: Any) -> bool:
    return function in _BROADCAST or (isinstance(function, np.ufunc) and not function.signature)


def _open_in_any(note: ArrayCall) -> set[int]:
    return set().union(*(axes for key, axes in note.open_axes.items() if key != note.out))


def _compute(state: CallState, note: ArrayCall, function: Any, given: Given) -> Any:
    plain = {key: _data(value) for key, value in given.items()}
    if _is_elementwise(function):
        shapes = {key: np.shape(plain[key]) for key in plain if key not in ("dtype", note.out)}
        common = np.broadcast_shapes(*shapes.values()) if any(note.open_axes.values()) else ()
        for key, axes in note.open_axes.items():
            check_open_axes(shapes.get(key, common), common, axes)
    if function in _INDEX_BY_SECOND:
        _check_indices(given.get(1, given.get("indices")))
    return _apply(numpy_rules.narrow_version(function, state.rounding), plain)


def _apply(function: Callable[..., Any], given: Given) -> Any:
    args = [value for key, value in given.items() if isinstance(key, int)]
    return function(*args, **{key: x for key, x in given.items() if isinstance(key, str)})


def _write(function: Any, *args: Any) -> None:
    if function in _FILLS:
        args[0].scatter(..., args[1])
    elif function is np.fill_diagonal:
        places = np.arange(min(args[0].shape))
        args[0].scatter((places, places), args[1])
    else:
        ufunc, target, indices, values = args
        _check_indices(indices, at_any_time=True)
        _read([indices, values])
        target.gather(_data(indices))
        target.scatter(_data(indices), target.data[_data(indices)])
        ufunc.at(target.data, _data(indices), numpy_rules.in_32_bits(_data(values)))


def _check_indices(indices: Any, at_any_time: bool = False) -> None:
    for part in indices if isinstance(indices, tuple) else [indices]:
        if (at_any_time or isinstance(part, Array)) and (
            lowest := np.min(_data(part), initial=0)
        ) < 0:
            raise RunError(f"index {lowest} is out of range")


def _data(value: Any) -> Any:
    if type(value) in (list, tuple):
        return type(value)(map(_data, value))
    if isinstance(value, library.ScalarType):
        return value.dtype
    return (
        value.data
        if isinstance(value, Array)
        else value.array
        if isinstance(value, library.Table)
        else value
    )


def _read(value: Any) -> None:
    if isinstance(value, Array):
        value.check_read()
    elif type(value) in (list, tuple):
        for item in value:
            _read(item)
