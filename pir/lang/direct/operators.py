"""The operators of rewritten code: `in_general`, with short cuts for the usual operands.

A run-time i32 is a plain `int` here, as an exact integer is. The notes tell the two apart.
A short cut gives None for operands that it does not cover.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from pir.graph.program.build import MASK, signed
from pir.lang import numbers
from pir.lang.direct.casts import F32_ONE, U32_ZERO, f32, to_f32, u32
from pir.lang.notes import Notes
from pir.lang.numbers import COMPARISONS, GREATEST, LEAST
from pir.lang.operators import WRAPPING, operate
from pir.lang.source import OPERATORS
from tungsten.number_types import I32, U32

EXACT_IN_F32 = 1 << 24
_UNARY = ("neg", "pos", "invert")
_BINARY = [name for name in OPERATORS.values() if name not in _UNARY]
_EXACT = {int, float, np.float64}
_REALS = {f32, float, np.float64}
_INTEGERS = {int, bool, u32, np.int32, np.int64}
_NUMBERS = _REALS | _INTEGERS
_COMPILE_TIME = None, None

Binary = Callable[[Any, Any, Notes, Hashable], Any]


def in_general(
    name: str, on_objects: Callable[..., Any] | None, notes: Notes, site: Hashable, *operands: Any
) -> Any:
    """What an operator means. Without `on_objects`, the operands must be numbers."""
    if on_objects and not all(map(numbers.is_number, operands)):
        return on_objects(*operands)
    types = notes.operands.get(site)
    if types is None:
        return operate(numbers, name, *operands)
    pairs = zip(operands, types, strict=True)
    result = operate(numbers, name, *[numbers.typed(x, type) if type else x for x, type in pairs])
    return result.item() if type(result) in (np.int32, np.bool_) else result


def _exactly(name: str) -> Callable[[Any, Any], Any]:
    function = numbers.python_operator(name) if name in _BINARY else None

    def short_cut(left: Any, right: Any) -> Any:
        if function is None:
            return None
        try:
            result = function(
                left if type(left) is int else float(left),
                right if type(right) is int else float(right),
            )
        except (ArithmeticError, ValueError):
            return None
        kind = type(result)
        return np.float64(result) if kind is float else None if kind is complex else result

    return short_cut


def _on_f32s(name: str) -> Callable[[Any, Any], Any] | None:
    function = numbers.ON_FLOATS.get(name)
    if function and name in ("floordiv", "mod"):
        divide = numbers.python_operator(name)
        return lambda a, b: F32_ONE * divide(float(a), float(b)) if b else function(a, b)
    if function and name == "pow":  # a square is exact in double precision
        return lambda a, b: a * a if b == 2 else function(a, b)
    return function


def _on_words(name: str) -> Callable[[Any, Any, tuple[Any, ...]], Any]:
    """For integers of mixed kinds, given the types that the front end reads them as."""
    function = None if name in ("pow", "min") else numbers.ON_INTEGERS.get(name)
    wraps, compares, is_logic = name in WRAPPING, name in COMPARISONS, name in ("and", "or", "xor")

    def short_cut(left: Any, right: Any, types: tuple[Any, ...]) -> Any:
        a, b = int(left), int(right)
        if name == "mod" and b == 1 << 32:
            return U32_ZERO + (a & MASK)
        if not (function and LEAST <= a <= MASK and LEAST <= b <= MASK):
            return None
        if is_logic and type(left) is type(right) is bool:
            return function(left, right)
        first, second = types
        is_unsigned = first is U32 or (first is None and (type(left) is u32 or a > GREATEST))
        if wraps:
            if (
                is_unsigned
                or second is U32
                or (not second and (type(right) is u32 or b > GREATEST))
            ):
                return U32_ZERO + (function(a, b) & MASK)
            return signed(function(a, b))
        if a < 0 or b < 0:
            return None
        if compares:
            return function(a, b)
        return U32_ZERO + function(a, b) if is_unsigned and type(left) is u32 else None

    return short_cut


def binary(name: str, on_objects: Callable[..., Any] | None = None) -> Binary:
    on_integers, on_f32s = numbers.ON_INTEGERS.get(name), _on_f32s(name)
    exactly, on_words = _exactly(name), _on_words(name)
    compares, divides = name in COMPARISONS, name == "truediv"
    least_right = 0 if name == "pow" else LEAST

    def operator(left: Any, right: Any, notes: Notes, site: Hashable) -> Any:
        kind, other = type(left), type(right)
        if kind is f32 and other is f32 and on_f32s:
            return bool(on_f32s(left, right)) if compares else on_f32s(left, right)
        types, result = notes.operands.get(site), None
        if types is None and kind in _EXACT and other in _EXACT:
            result = exactly(left, right)
        elif kind in _INTEGERS and other in _INTEGERS:
            if on_integers and kind is other is int:  # noqa: SIM102
                if LEAST <= left <= GREATEST and least_right <= right <= GREATEST:
                    result = on_integers(left, right)
                    return result if LEAST <= result <= GREATEST else signed(result)
            if types or u32 in (kind, other):
                if not divides:
                    result = on_words(left, right, types or _COMPILE_TIME)
                elif (left >= 0 and right >= 0) or (types and U32 not in types and kind is other):
                    result = to_f32(int(left)) / to_f32(int(right))
        elif on_f32s and kind in _NUMBERS and other in _NUMBERS:
            if not compares:
                if types or kind is f32 or other is f32:
                    result = on_f32s(to_f32(left), to_f32(right))
            elif kind is f32 or other is f32:
                beside = right if kind is f32 else left
                if type(beside) in _REALS or abs(int(beside)) <= EXACT_IN_F32:
                    result = bool(on_f32s(to_f32(left), to_f32(right)))
            elif {kind, other} == {int, float}:
                result = on_f32s(left, right)
        return in_general(name, on_objects, notes, site, left, right) if result is None else result

    return operator


def _unary(name: str) -> Callable[[Any, Notes, Hashable], Any]:
    function = numbers.python_operator(name)

    def operator(operand: Any, notes: Notes, site: Hashable) -> Any:
        kind = type(operand)
        if kind is f32 or (kind is int and LEAST < operand <= GREATEST):
            return function(operand)
        if kind is u32 and notes.operands.get(site) != (I32,):
            return function(operand)
        if kind is float:
            return np.float64(function(operand))
        return in_general(name, function, notes, site, operand)

    return operator


BY_NAME: dict[str, Callable[..., Any]] = {
    **{name: _unary(name) for name in _UNARY},
    **{name: binary(name, numbers.python_operator(name)) for name in _BINARY},
    **{
        f"i{name}": binary(name, numbers.python_operator(name, in_place=True))
        for name in _BINARY
        if name not in COMPARISONS
    },
}


def _comparison(name: str) -> Callable[[Chained, Any], Any]:
    return lambda left, right: BY_NAME[name](left.value, right.value, left.notes, left.site)


class Chained:
    """An operand of `a < b < c`. Python does the chaining, and the chip's rules the comparing."""

    __lt__, __le__, __gt__, __ge__, __eq__, __ne__ = map(_comparison, COMPARISONS)

    def __init__(self, value: Any, notes: Notes, site: Hashable) -> None:
        self.value, self.notes, self.site = value, notes, site


def contains(item: Any, collection: Any, notes: Notes, site: int) -> bool:
    if numbers.is_number(item) and isinstance(collection, tuple | list | set | frozenset):
        equal = BY_NAME["eq"]
        for place, other in enumerate(filter(numbers.is_number, collection)):
            if equal(item, other, notes, (site, place)):
                return True
        return False
    return item in collection
