"""The functions on numbers that rewritten code calls: short cuts for `operators.in_general`."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cache, partial, reduce
from typing import Any

from pir.lang import numbers
from pir.lang.direct.casts import CASTS, F32_ONE, f32, to_f32, u32
from pir.lang.direct.operators import binary, in_general
from pir.lang.notes import Notes
from pir.lang.numbers import GREATEST, LEAST
from pir.lang.operators import FOLDING
from tungsten.number_types import BOOLEAN, F32, I32, U32, NumberType
from tungsten.runtime.real_functions import REAL_FUNCTIONS

Function = Callable[..., Any]
Types = tuple[NumberType | None, ...]

ROUNDINGS = (math.floor, math.ceil, math.trunc, round)
# For these, `math` calls the C library, as the compiled simulator does.
_IN_MATH = ("sqrt", "exp", "log", "sin", "cos", "tan", "tanh", "atan")
_binary = cache(binary)
# The compile-time numbers that may as well be run-time ones of a type, if an i32 is as large.
_LITERALS: dict[NumberType | None, tuple[type, ...]] = {
    I32: (int,),
    F32: (int, float),
    BOOLEAN: (bool,),
}


def as_function(name: str, notes: Notes, site: int) -> Function:
    """The operator that stands for the function that is called at a site."""
    general, types = partial(in_general, name, None, notes, site), notes.operands.get(site)
    if types is None:
        return _at_compile_time(name, general)
    if len(types) == 1:
        return _of_one(name, general)
    if len(types) == 2:
        return _of_two(name, notes, site)
    return _folded(name, types, general) if name in FOLDING else general


def _at_compile_time(name: str, general: Function) -> Function:
    if not isinstance(name, NumberType):
        return general
    convert = CASTS[name] if name in (F32, U32) else partial(numbers.typed, dtype=name)
    return lambda x: convert(x) if type(x) in (int, float) else general(x)


def _of_one(name: str, general: Function) -> Function:
    if isinstance(name, NumberType):
        return CASTS[name]
    if name == "int":
        return _as_int
    if name == "type_of":
        return lambda x: F32 if type(x) is f32 else I32 if type(x) is int else general(x)
    if name == "abs":
        return lambda x: abs(x) if type(x) is f32 or (type(x) is int and x > LEAST) else general(x)
    if name not in REAL_FUNCTIONS or name in FOLDING:
        return general
    in_numpy = REAL_FUNCTIONS[name]
    quickest = getattr(math, name) if name in _IN_MATH else in_numpy

    def real(x: Any) -> Any:
        if type(x) is not f32:
            return real(to_f32(x)) if type(x) is int else general(x)
        try:
            return F32_ONE * float(quickest(float(x)))
        except (ValueError, OverflowError):
            return F32_ONE * float(in_numpy(float(x)))

    return real


def _as_int(number: Any) -> Any:
    if type(number) is f32 and (real := float(number)) > -2e9 and real < 2e9:
        return int(real)
    return number if type(number) is u32 else CASTS[I32](number)


def _of_two(name: str, notes: Notes, site: int) -> Function:
    pair = _binary(name)
    if name not in ("min", "max"):
        return lambda left, right: pair(left, right, notes, site)
    is_min = name == "min"

    def extreme(left: Any, right: Any) -> Any:
        kind = type(left)
        if kind is type(right) and (kind is f32 or kind is int):
            result = right if (right < left if is_min else right > left) else left
            if kind is f32 or LEAST <= result <= GREATEST:
                return result
        return pair(left, right, notes, site)

    return extreme


def _folded(name: str, types: Types, general: Function) -> Function:
    """Goes from the left, if every step is a run-time operation in one type."""
    dtype = types[0] or types[1]
    if name == "hypot" or dtype not in _LITERALS or not {*types} <= {dtype, None}:
        return general
    pair, step = _binary(name), Notes(operands={0: (dtype, dtype)})
    literals, on_f32s = _LITERALS[dtype], dtype is F32 and numbers.ON_FLOATS[name]

    def on_others(left: Any, right: Any) -> Any:
        return pair(left, right, step, 0)

    compile_time = [position for position, given in enumerate(types) if given is None]

    def folded(*operands: Any) -> Any:
        values = list(operands)
        for position in compile_time:
            if type(x := values[position]) not in literals or not LEAST <= x <= GREATEST:
                return general(*operands)
            values[position] = F32_ONE * float(x) if on_f32s else x
        return reduce(on_f32s or on_others, values)

    return folded


def rounding(function: Function, composed: Function) -> Function:
    """One of `ROUNDINGS` on a run-time number. `composed` gives its meaning."""

    def rounded(*args: Any, **keywords: Any) -> Any:
        is_f32 = len(args) == 1 and not keywords and type(args[0]) is f32
        if is_f32 and LEAST <= (real := float(args[0])) <= GREATEST:
            return function(real)
        return composed(*args, **keywords)

    return rounded
