"""The functions on numbers that a kernel may call, for the front end and the direct call alike."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import reduce
from typing import Any, Protocol

import numpy as np

from pir.lang import library
from tungsten.number_types import BOOLEAN, F32, I32, NumberType


class Arithmetic(Protocol):
    """The `numbers` module, or the front end's counterpart for run-time values."""

    def is_number(self, value: Any, /) -> bool: ...
    def operate(self, name: str, /, *operands: Any) -> Any: ...
    def cast(self, number: Any, dtype: NumberType, /) -> Any: ...


CONVERSIONS: dict[Hashable, NumberType] = {
    int: I32,
    float: F32,
    bool: BOOLEAN,
    np.float64: F32,
    **{type.numpy.type: type for type in NumberType},
    **{scalar: scalar.type for scalar in library.SCALAR_TYPES},
}
UNARY_FUNCTIONS: dict[Hashable, str] = {
    abs: "abs",
    np.abs: "abs",
    library.sigmoid: "sigmoid",
    **{
        getattr(module, name): name
        for module in (library, math, np)
        for name in ("exp", "log", "sqrt", "tanh", "sin", "cos", "floor")
    },
}
_BINARY: dict[Hashable, str] = {pow: "pow", np.power: "pow", np.minimum: "min", np.maximum: "max"}
_ON_FLOATS: dict[Hashable, str] = {math.fabs: "abs", np.fabs: "abs", math.pow: "pow"}
_EXTREMES: dict[Hashable, str] = {min: "min", max: "max", np.min: "min", np.max: "max"}
_OVER_SEQUENCES = (min, max, sum, any, all)
_ROUNDINGS = (math.ceil, np.ceil, math.trunc, round, np.rint)
_ALL = {
    *_ROUNDINGS,
    *CONVERSIONS,
    *UNARY_FUNCTIONS,
    *_BINARY,
    *_ON_FLOATS,
    *_EXTREMES,
    *_OVER_SEQUENCES,
    divmod,
}


def is_numeric_function(function: Any) -> bool:
    return isinstance(function, Hashable) and function in _ALL


def call_numeric(
    arithmetic: Arithmetic,
    function: Any,
    args: Sequence[Any],
    otherwise: Callable[[Sequence[Any]], Any],
) -> Any:
    """Calls a numeric function by the chip's rules, or `otherwise` if it is not given numbers."""
    operate, cast = arithmetic.operate, arithmetic.cast
    if function in _OVER_SEQUENCES and args and isinstance(args[0], Iterator):
        args = [list(args[0]), *args[1:]]
    if args and all(map(arithmetic.is_number, args)):
        if len(args) == 1 and function in CONVERSIONS:
            return cast(args[0], CONVERSIONS[function])
        if len(args) == 1 and function in UNARY_FUNCTIONS:
            return operate(UNARY_FUNCTIONS[function], *args)
        if len(args) == 1 and function in _ROUNDINGS:
            return _rounded(arithmetic, function, args[0])
        if len(args) == 2 and function in _BINARY:
            return operate(_BINARY[function], *args)
        if len(args) == 2 and function is divmod:
            return operate("floordiv", *args), operate("mod", *args)
        if function in _ON_FLOATS and len(args) == 1 + (function is math.pow):
            return operate(_ON_FLOATS[function], *(cast(x, F32) for x in args))
        if len(args) > 1 and function in (min, max):
            return _fold(arithmetic, _EXTREMES[function], args)
    elif args and isinstance(args[0], list | tuple):
        items = [*args[1:], *args[0]]
        if items and all(map(arithmetic.is_number, items)):
            if function is sum and len(args) <= 2:
                return _fold(arithmetic, "add", items if args[1:] else [0, *items])
            if function in _EXTREMES and len(args) == 1:
                return _fold(arithmetic, _EXTREMES[function], items)
            if function in (any, all) and len(args) == 1:
                truths = [cast(item, BOOLEAN) for item in items]
                folded = _fold(arithmetic, "or" if function is any else "and", truths)
                return cast(folded, BOOLEAN)
    return otherwise(args)


def _rounded(arithmetic: Arithmetic, function: Any, number: Any) -> Any:
    operate, cast = arithmetic.operate, arithmetic.cast
    if isinstance(number, float):  # a compile-time double, which an f32 might round the other way
        return function(number) if math.isfinite(number) else cast(number, I32)
    if function in (math.ceil, np.ceil):
        whole = operate("neg", operate("floor", operate("neg", cast(number, F32))))
    elif function is math.trunc:
        whole = number
    else:
        below = operate("floor", number)
        fraction, is_odd = operate("sub", number, below), operate("ne", operate("mod", below, 2), 0)
        tie = operate("and", operate("eq", fraction, 0.5), is_odd)
        whole = operate("add", below, operate("or", operate("gt", fraction, 0.5), tie))
    if function in (np.ceil, np.rint):
        return whole
    # An integer is already whole, and may have more bits than an f32.
    return operate("add", cast(number, I32), cast(operate("sub", whole, cast(number, I32)), I32))


def _fold(arithmetic: Arithmetic, name: str, items: Sequence[Any]) -> Any:
    return reduce(lambda left, right: arithmetic.operate(name, left, right), items)
