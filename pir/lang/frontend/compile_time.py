"""Runs ordinary Python at compile time, and keeps it from touching what exists only at run time."""

from __future__ import annotations

import ast
import pickle
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice
from types import NoneType
from typing import Any

import numpy as np

from pir.errors import CompileError
from pir.lang import library, numbers
from pir.lang.frontend import memories
from pir.lang.frontend.arrays.operands import created
from pir.lang.frontend.effects import call_for_all_iterations
from pir.lang.frontend.python_calls import in_python, name_of
from pir.lang.frontend.shapes import fix_arguments
from pir.lang.frontend.stager import Closure, Stager
from pir.lang.frontend.values import (
    Either,
    LoopRange,
    RunTime,
    Scalar,
    View,
    describe,
    find,
    is_array,
    run_time_part,
)
from pir.lang.limits import MAX_IMPLICIT_UNROLL, MAX_UNROLL
from pir.lang.notes import CallResult, snapshot
from tungsten.number_types import NumberType

# These only arrange what they are given, so they may be given run-time values.
_ARRANGERS = (
    *(list, tuple, dict, zip, enumerate, reversed, iter, next, len, slice, partial),
    *(library.task, library.static),
)
_BLANK = (np.empty, np.empty_like, np.ndarray)
_SHAPED_BY_DATA = (
    *("np.nonzero", "np.flatnonzero", "np.argwhere", "np.unique"),
    *("np.compress", "np.extract", "np.trim_zeros"),
)
_PLAIN_DATA = (*numbers.NUMBERS, NoneType, str, bytes, tuple, list, dict, set, np.ndarray)
_CHANGING_METHODS = {
    *("append", "extend", "insert", "pop", "remove", "clear", "sort", "reverse"),
    *("add", "discard", "update", "setdefault", "popitem", "fill", "put", "resize"),
}


def items_of(s: Stager, iterable: Any, limit: int = MAX_UNROLL) -> list[Any]:
    """The items of a compile-time iterable."""
    if isinstance(iterable, library.Static):
        iterable = iterable.items
    if isinstance(iterable, LoopRange):
        bounds = iterable.start, iterable.stop, iterable.step
        iterable = iterable if run_time_part(bounds) is not None else range(*bounds)
    if is_array(iterable):
        rows = memories.as_view(s, iterable)
        walk = memories.walk_of(
            s, rows.part(rows.starts, rows.dims) if isinstance(rows, View) else rows
        )
        if walk is None or isinstance(walk.count, Scalar) or walk.count > MAX_IMPLICIT_UNROLL:
            raise CompileError(
                f"only an array of up to {MAX_IMPLICIT_UNROLL} rows can be unpacked or iterated "
                "over here; write `for i in range(len(a))`, or an expression on the whole array"
            )
        return [walk.item(position) for position in range(walk.count)]
    if isinstance(iterable, RunTime):
        raise CompileError(
            f"{describe(iterable)} cannot be unrolled at compile time; write `for i in range(n)`, "
            "or make `n` a keyword-only parameter"
        )
    if isinstance(iterable, Iterator):
        s.check_change(iterable)
    items: list[Any] = in_python(lambda: list(islice(iterable, limit + 1)))
    if len(items) > limit:
        raise CompileError(
            f"this would unroll more than {limit:,} items; use a loop over `range`"
            + ("" if limit == MAX_UNROLL else ", or ask for it with pir.static")
        )
    return items


def listed(s: Stager, iterator: Iterator[Any]) -> list[Any]:
    s.check_change(iterator)
    items: list[Any] = in_python(list, iterator)
    return items


def call(
    s: Stager,
    function: Any,
    args: Sequence[Any],
    keywords: dict[str, Any],
    node: ast.Call,
    once: bool = True,
) -> Any:
    """Makes a call now.

    If it gives plain data and touches none of the kernel's own objects, it is made just once:
    later rounds and the direct call reuse its result.
    """
    receiver = getattr(function, "__self__", None)
    given = [receiver, *args, *keywords.values()]
    arranges = (
        any(function is arranger for arranger in _ARRANGERS)
        or type(receiver) in (list, tuple, dict)
        or (isinstance(function, type) and issubclass(function, tuple))
    )
    if not arranges and (found := run_time_part(given)) is not None:
        if name_of(function).startswith("np."):  # such as `np.eye(n)`
            fix_arguments(s, given)
        raise _needs_compile_time_values(function, found)
    if function in (list, tuple) and len(args) == 1 and is_array(args[0]):
        return s.made(function(items_of(s, args[0])))
    result = _result(s, function, args, keywords, node if once else None, arranges)
    return s.made(created(s, result, id(node), given, any(function is each for each in _BLANK)))


def _result(
    s: Stager,
    function: Any,
    args: Sequence[Any],
    keywords: dict[str, Any],
    node: ast.Call | None,
    arranges: bool,
) -> Any:
    given = [getattr(function, "__self__", None), *args, *keywords.values()]
    tied = (arranges and function is not next) or _touches_own(s, given)
    if tied or node is None:
        return _call_guarded(s, function, args, keywords, given)
    inputs = [function, *keywords, *given]
    earlier = s.notes.earlier_results.get(id(node))
    if earlier and len(earlier.inputs) == len(inputs) and all(map(_same, earlier.inputs, inputs)):
        result = snapshot(earlier.value)
    else:
        result = _call_guarded(s, function, args, keywords, given)
    if isinstance(result, _PLAIN_DATA):
        s.notes.results[id(node)] = CallResult(inputs, snapshot(result))
    return result


def _touches_own(s: Stager, given: list[Any]) -> bool:
    return find(given, lambda x: s.is_own(x) or isinstance(x, RunTime | Closure)) is not None


def _same(first: Any, second: Any) -> bool:
    comparable = numbers.is_number(first) or isinstance(first, NumberType) or callable(first)
    return first is second or (comparable and type(first) is type(second) and first == second)


def _needs_compile_time_values(function: Any, found: Any) -> CompileError:
    name = name_of(function)
    if name in _SHAPED_BY_DATA:
        return CompileError(
            f"the shape of `{name}` depends on data; work on the whole array under a mask, as in "
            "`np.where(mask, a, 0)` or `a[mask].sum()`"
        )
    if isinstance(found, View | Either):
        return CompileError(
            f"`{name}` is not supported on {describe(found)}, since it runs at compile time; write "
            "a loop over the elements, or use the functions that the manual's page on arrays lists"
        )
    advice = "write it with operators and the functions on numbers of math and NumPy"
    return CompileError(
        f"`{name}` runs at compile time, so it cannot take {describe(found)}; "
        + ("write an f-string" if name in ("str", "repr", "format") else advice)
    )


def _call_guarded(
    s: Stager, function: Any, args: Sequence[Any], keywords: dict[str, Any], given: list[Any]
) -> Any:
    """Refuses a call that changes a container that the code at hand may not change."""
    changes = getattr(function, "__name__", "") in _CHANGING_METHODS
    if changes and isinstance(given[0], list | dict | set | np.ndarray):
        s.check_change(given[0])
    guarded = [value for value in given if s.is_own(value) and not s.may_change(value)]
    for value in guarded:
        if isinstance(value, Iterator):
            s.check_change(value)
    before = [_fingerprint(value) for value in guarded]
    defers = function is library.task or function is partial
    if not defers and any(region.kind == "loop" for region in s.regions):
        once = partial(function, *args, **keywords)
        result = in_python(call_for_all_iterations, once, s.may_change)
    else:
        result = in_python(function, *args, **keywords)
    for value, fingerprint in zip(guarded, before, strict=True):
        if _fingerprint(value) != fingerprint:
            s.check_change(value)
    return result


def _fingerprint(value: Any) -> Any:
    """Something that differs once `value` has changed, as far as that can be seen."""
    if isinstance(value, list | dict):
        return [id(item) for item in (value.values() if isinstance(value, dict) else value)]
    with suppress(Exception):
        return pickle.dumps(value)
    return None
