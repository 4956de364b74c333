"""Stages a function on numbers over every element of arrays that broadcast."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from pir.errors import CompileError
from pir.lang import numbers
from pir.lang.arrays.dtypes import loop_of, narrowed
from pir.lang.frontend.arrays.copies import copy
from pir.lang.frontend.arrays.nests import Point, element, only_if, selected, tabulate
from pir.lang.frontend.arrays.operands import as_operand, numpy_type
from pir.lang.frontend.python_calls import in_python
from pir.lang.frontend.shapes import broadcast
from pir.lang.frontend.stager import Stager
from pir.lang.frontend.values import Scalar, View
from tungsten.number_types import F32, I32, NumberType

Apply = Callable[[Any, Sequence[Any]], Any]  # stages a function on numbers

_COMPARISONS = (np.less, np.less_equal, np.greater, np.greater_equal, np.equal, np.not_equal)


def each(
    s: Stager,
    item: Callable[..., Any],
    dtype: NumberType,
    given: Sequence[Any],
    may_fail: bool = False,
) -> Any:
    operands = [as_operand(s, operand) for operand in given]
    dims = broadcast(s, *(operand.dims for operand in operands if isinstance(operand, View)))

    def at(point: Point) -> Any:
        wanted = selected(s, dims, point) if may_fail else True
        return only_if(s, wanted, lambda: item(*(element(s, x, point) for x in operands)), dtype)

    return tabulate(s, dims, dtype, at)


def call_ufunc(
    s: Stager,
    apply: Apply,
    function: Any,
    like: np.ufunc,
    args: Sequence[Any],
    keywords: dict[str, Any],
) -> Any:
    """`like` is the ufunc whose types the function has."""
    name, options = function.__name__, dict(keywords)
    out = options.pop("out", tuple(args[like.nin :]))
    outs = [*(out if isinstance(out, tuple) else [out]), *[None] * like.nout][: like.nout]
    asked, where = options.pop("dtype", None), options.pop("where", True)
    if options or not like.nin <= len(args) <= like.nargs:
        problem = f"no `{min(options)}`" if options else f"{like.nin} operands, not {len(args)}"
        raise CompileError(f"`{name}` takes {problem} in a kernel")
    operands = [as_operand(s, operand) for operand in args[: like.nin]]
    loop = _resolve(like, operands, asked)
    for operand, dtype in zip(operands, loop, strict=False):
        if like not in _COMPARISONS:
            _check_fits(s, operand, narrowed(dtype))
    function, operands = _simplified(function, operands, loop[-1])
    types = [
        _conversion(like, x, dtype, operands, asked)
        for x, dtype in zip(operands, loop, strict=False)
    ]

    def item(number: int, *elements: Any) -> Any:
        converted = [s.typed(x, to) if to else x for x, to in zip(elements, types, strict=True)]
        result = apply(function, converted)
        return result[number] if like.nout > 1 else result

    may_fail = function is np.power and loop[-1].kind != "f"
    results = [
        each(s, partial(item, number), narrowed(dtype), operands, may_fail)
        for number, dtype in enumerate(loop[like.nin :])
    ]
    for number, (target, dtype) in enumerate(zip(outs, loop[like.nin :], strict=True)):
        if target is not None:
            check_cast(dtype, target)
            result = results[number]
            if where is not True:
                choose = partial(_choose, apply, narrowed(numpy_type(target)), s)
                result = each(s, choose, narrowed(numpy_type(target)), [where, result, target])
            copy(s, target, result)
            results[number] = target
        elif where is not True:
            raise CompileError(f"`{name}` with `where` needs an `out` for the other elements")
    return tuple(results) if like.nout > 1 else results[0]


def _choose(apply: Apply, dtype: NumberType, s: Stager, condition: Any, new: Any, old: Any) -> Any:
    return apply(np.where, [condition, s.typed(new, dtype), old])


def check_cast(dtype: np.dtype[Any], target: Any) -> None:
    wanted = numpy_type(target)
    if isinstance(wanted, np.dtype) and not np.can_cast(dtype, wanted, "same_kind"):
        raise CompileError(
            f"a result of type {dtype} cannot be written in place to an array of {wanted}; "
            "assign it, as in `a[...] = a / 2`, or make a new array"
        )


def _resolve(ufunc: np.ufunc, operands: Sequence[Any], asked: Any) -> tuple[np.dtype[Any], ...]:
    """NumPy's types for the operands and the results."""
    kinds = [numpy_type(operand) for operand in operands]
    types = [
        np.dtype(bool) if isinstance(k, bool) else k if isinstance(k, np.dtype) else type(k)
        for k in kinds
    ]
    loop: tuple[np.dtype[Any], ...] = in_python(loop_of, ufunc, types, asked)
    return loop


def _check_fits(s: Stager, operand: Any, dtype: NumberType) -> None:
    """An integer of Python's takes the type of the array that it meets, if that can hold it."""
    if not dtype.limits or type(numpy_type(operand)) is not int:
        return
    low, high = dtype.limits
    if not isinstance(operand, Scalar):
        if not low <= operand <= high:
            raise CompileError(
                f"{operand} does not fit an array of {dtype}; convert it with `.astype`"
            )
    elif dtype is not I32:
        fits = s.operate("and", s.operate("ge", operand, low), s.operate("le", operand, high))
        s.require(fits, f"{{0}} does not fit an array of {dtype}", operand.word)


def _simplified(function: Any, operands: list[Any], result: np.dtype[Any]) -> tuple[Any, list[Any]]:
    """The powers that NumPy, too, works out in other ways."""
    exponent = operands[-1]
    if function is not np.power or not numbers.is_number(exponent):
        return function, operands
    if exponent < 0 and result.kind != "f":
        raise CompileError("an array of integers has no negative power; write it as a float")
    simpler = {2: np.square, 0.5: np.sqrt}.get(exponent)
    return (simpler, operands[:1]) if simpler else (function, operands)


def _conversion(
    ufunc: np.ufunc, operand: Any, dtype: np.dtype[Any], operands: Sequence[Any], asked: Any
) -> NumberType | None:
    """Integers stay as they are, since the chip's operators go by value."""
    if dtype.kind != "f":
        return None if asked is None or numbers.is_exact(operand) else narrowed(dtype)
    is_of_integers = any(isinstance(x, View) and x.memory.dtype is not F32 for x in operands)
    return None if ufunc in _COMPARISONS and is_of_integers else F32
