"""The operators of rewritten code: `operators.operate`, with short cuts for the usual operands.

A run-time i32 is a plain `int` here, as an exact integer is. The notes tell the two apart.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable
from functools import partial
from typing import Any

import numpy as np

from pir.graph.program.build import signed
from pir.lang import numbers
from pir.lang.notes import Notes
from pir.lang.numbers import COMPARISONS, GREATEST, LEAST, NUMBERS
from pir.lang.operators import FOLDING, operate
from pir.lang.source import OPERATORS
from tungsten.number_types import F32

_UNARY = ("neg", "pos", "invert")
_BINARY = [name for name in OPERATORS.values() if name not in _UNARY]
_EXACT_IN_F32 = 1 << 24

Binary = Callable[[Any, Any, Notes, Hashable], Any]


def _in_general(name: str, notes: Notes, site: Hashable, *operands: Any) -> Any:
    types = notes.operands.get(site)
    if types is None:
        return operate(numbers, name, *operands)
    pairs = zip(operands, types, strict=True)
    result = operate(numbers, name, *[numbers.typed(x, type) if type else x for x, type in pairs])
    return result.item() if type(result) in (np.int32, np.bool_) else result


def _binary(name: str, on_objects: Callable[..., Any]) -> Binary:
    on_integers = None if name == "pow" else numbers.ON_INTEGERS.get(name)
    on_floats, compares, f32 = numbers.ON_FLOATS.get(name), name in COMPARISONS, np.float32

    def operator(left: Any, right: Any, notes: Notes, site: Hashable) -> Any:
        kind, other = type(left), type(right)
        if kind is int and other is int:
            if on_integers and LEAST <= left <= GREATEST and LEAST <= right <= GREATEST:  # noqa: SIM102
                if site in notes.operands:
                    result = on_integers(left, right)
                    return result if LEAST <= result <= GREATEST else signed(result)
        elif on_floats and (kind is f32 or other is f32):
            if kind is float or (kind is int and abs(left) <= _EXACT_IN_F32):
                left, kind = f32(left), f32
            elif other is float or (other is int and abs(right) <= _EXACT_IN_F32):
                right, other = f32(right), f32
            if kind is other:
                return bool(on_floats(left, right)) if compares else on_floats(left, right)
        if isinstance(left, NUMBERS) and isinstance(right, NUMBERS):
            return _in_general(name, notes, site, left, right)
        return on_objects(left, right)

    return operator


def _unary(name: str) -> Callable[[Any, Notes, Hashable], Any]:
    on_objects = numbers.python_operator(name)

    def operator(operand: Any, notes: Notes, site: Hashable) -> Any:
        if type(operand) is np.float32 or not numbers.is_number(operand):
            return on_objects(operand)
        return _in_general(name, notes, site, operand)

    return operator


BY_NAME: dict[str, Callable[..., Any]] = {
    **{name: _unary(name) for name in _UNARY},
    **{name: _binary(name, numbers.python_operator(name)) for name in _BINARY},
    **{
        f"i{name}": _binary(name, numbers.python_operator(name, in_place=True))
        for name in _BINARY
        if name not in COMPARISONS
    },
}


def as_function(name: str, notes: Notes, site: int) -> Callable[..., Any]:
    """The operator that stands for the function that is called at a site."""
    types, on_floats = notes.operands.get(site, ()), numbers.ON_FLOATS.get(name)
    if len(types) == 2:
        pair = _binary(name, partial(operate, numbers, name))
        return lambda left, right: pair(left, right, notes, site)
    if types == (F32,) and on_floats and name not in FOLDING:
        return on_floats
    return lambda *operands: _in_general(name, notes, site, *operands)


def _comparison(name: str) -> Callable[[Chained, Any], Any]:
    return lambda left, right: BY_NAME[name](left.value, right.value, left.notes, left.site)


class Chained:
    """An operand of `a < b < c`. Python does the chaining, and the chip's rules the comparing."""

    __lt__, __le__, __gt__, __ge__, __eq__, __ne__ = map(_comparison, COMPARISONS)

    def __init__(self, value: Any, notes: Notes, site: Hashable) -> None:
        self.value, self.notes, self.site = value, notes, site


def contains(item: Any, collection: Any, notes: Notes, site: int) -> bool:
    if numbers.is_number(item) and isinstance(collection, tuple | list | set | frozenset):
        others = enumerate(filter(numbers.is_number, collection))
        return any(BY_NAME["eq"](item, other, notes, (site, place)) for place, other in others)
    return item in collection
