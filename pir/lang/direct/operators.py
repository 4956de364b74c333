"""The operators of rewritten code: `numbers.operate`, with short cuts for the usual operands."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from pir.graph.program.build import signed
from pir.lang import numbers
from pir.lang.functions import UNARY_FUNCTIONS, call_numeric
from pir.lang.source import OPERATORS

_UNARY = ("neg", "pos", "invert")
_BINARY = [name for name in OPERATORS.values() if name not in _UNARY]


def _binary(name: str, on_objects: Callable[..., Any]) -> Callable[[Any, Any], Any]:
    on_integers, on_floats = numbers.ON_INTEGERS.get(name), numbers.ON_FLOATS.get(name)
    compares, f32, known = name in numbers.COMPARISONS, np.float32, numbers.NUMBERS

    def operator(left: Any, right: Any) -> Any:
        kind = type(left)
        if kind is int and type(right) is int and on_integers:
            if left < 0x80000000 and right < 0x80000000:
                result = on_integers(left, right)
                return result if -0x80000000 <= result < 0x80000000 else signed(result)
        elif on_floats and (kind is f32 or type(right) is f32):
            if kind is not f32 and isinstance(left, known):
                left, kind = f32(left), f32
            if type(right) is not f32 and isinstance(right, known):
                right = f32(right)
            if kind is type(right):
                return bool(on_floats(left, right)) if compares else on_floats(left, right)
        if isinstance(left, known) and isinstance(right, known):
            return numbers.operate(name, left, right)
        return on_objects(left, right)

    return operator


def _unary(name: str) -> Callable[[Any], Any]:
    on_objects = numbers.python_operator(name)

    def operator(operand: Any) -> Any:
        if type(operand) is np.float32 or not numbers.is_number(operand):
            return on_objects(operand)
        return numbers.operate(name, operand)

    return operator


BY_NAME: dict[str, Callable[..., Any]] = {
    **{name: _unary(name) for name in _UNARY},
    **{name: _binary(name, numbers.python_operator(name)) for name in _BINARY},
    **{
        f"i{name}": _binary(name, numbers.python_operator(name, in_place=True))
        for name in _BINARY
        if name not in numbers.COMPARISONS
    },
}


def numeric_function(function: Any) -> Callable[..., Any]:
    """A function of `functions`, by the chip's rules."""

    def general(*args: Any, **keywords: Any) -> Any:
        if keywords:
            return function(*args, **keywords)
        return call_numeric(numbers, function, args, lambda given: function(*given))

    if function in (min, max):
        pair = _binary(function.__name__, function)
        return lambda *args, **named: (
            pair(*args) if len(args) == 2 and not named else general(*args, **named)
        )
    on_floats = numbers.ON_FLOATS.get(UNARY_FUNCTIONS.get(function, ""))
    if on_floats:
        return lambda x, *rest, **named: (
            on_floats(x) if type(x) is np.float32 and not rest else general(x, *rest, **named)
        )
    return general


def _comparison(name: str) -> Callable[[Chained, Any], Any]:
    return lambda left, right: BY_NAME[name](left.value, right.value)


class Chained:
    """An operand of `a < b < c`. Python does the chaining, and the chip's rules the comparing."""

    __lt__, __le__, __gt__, __ge__, __eq__, __ne__ = map(_comparison, numbers.COMPARISONS)

    def __init__(self, value: Any) -> None:
        self.value = value


def contains(item: Any, collection: Any) -> bool:
    if numbers.is_number(item) and isinstance(collection, tuple | list | set | frozenset):
        return any(BY_NAME["eq"](item, other) for other in filter(numbers.is_number, collection))
    return item in collection
