"""Python text for the usual case of each call of the runtime, which spares rewritten code the call.

The hints choose the case. Guards test what they leave open, and the code makes the call if one
fails. A run-time f32 is always NumPy's, but an i32 may still be the NumPy scalar that it began as.
"""

from __future__ import annotations

from math import inf
from typing import NamedTuple

from pir.graph.program.build import MASK
from pir.lang.direct.hints import Seen
from pir.lang.direct.operators import EXACT_IN_F32
from pir.lang.numbers import COMPARISONS, GREATEST, LEAST
from tungsten.number_types import BOOLEAN, F32, I32, U32, NumberType

RUNTIME = "_pir"  # the closure variable that holds the runtime

_SYMBOLS = {
    **{"add": "+", "sub": "-", "mul": "*", "truediv": "/", "floordiv": "//", "mod": "%"},
    **{"and": "&", "or": "|", "xor": "^", "lshift": "<<", "rshift": ">>"},
    **{"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="},
}
_OVERFLOWING = ("add", "sub", "mul", "lshift")
_RIGHT_LIMITS = {"lshift": (0, 31), "rshift": (0, 31), "floordiv": (1, inf), "mod": (1, inf)}
_CLASSES = {F32: "f32", U32: "u32", I32: "int", BOOLEAN: "bool"}
_ONE_DIGIT = (1 << 30) - 1  # CPython compares integers up to this sooner
_NEVER = "False"  # the guard of a case that cannot arise


class Operand(NamedTuple):
    value: str | int | float  # the name of a variable, or a literal
    is_int: bool  # it is surely an `int` that an i32 holds
    seen: Seen = frozenset([None])

    def __str__(self) -> str:
        return self.value if isinstance(self.value, str) else f"({self.value!r})"


class Case(NamedTuple):
    guards: list[str]  # without any, the result must read each operand once, in order
    result: str
    gives_int: bool = False  # as `Operand.is_int`, whether or not the guards pass


def element(owner: Operand, index: Operand) -> Case | None:
    """Of `runtime.load`."""
    guards = [_is(owner, "Array"), *_integer(index, 0, inf), f"{index} < {owner}.length"]
    defined = f"({owner}.defined is None or {owner}.defined[{index}])"
    return None if _NEVER in guards else Case([*guards, defined], f"{owner}.elements[{index}]")


def callee(lookup: str, spare: str, function: Operand) -> Case | None:
    """Of `runtime.callee`."""
    guards = [f"({spare} := {lookup})", f"{spare}[0] is {function}"]
    return Case(guards, f"{spare}[1]") if isinstance(function.value, str) else None


def unconverted(dtype: NumberType, x: Operand) -> Case | None:
    """Of `runtime.widen`, where it leaves a run-time number of this type alone."""
    guards = _integer(x, LEAST, GREATEST) if dtype is I32 else [_is(x, _CLASSES[dtype])]
    return None if _NEVER in guards else Case(guards, str(x))


class Operation(NamedTuple):
    name: str
    seen: tuple[Seen, ...]
    exact: str | None  # the test of whether it is a compile-time operation, if it may be one
    spare: str  # a variable that is free

    def usual_case(self, *operands: Operand) -> Case | None:
        left, *rest = (x._replace(seen=seen) for x, seen in zip(operands, self.seen, strict=True))
        if self.name == "neg" and left.seen == {F32} and not self.exact:
            return Case([], f"-{left}")
        if self.name == "pow" and str(rest[0]) == "(2)":
            square = self._replace(name="mul")._binary(left, left)
            return square and square._replace(guards=[*dict.fromkeys(square.guards)] or ["True"])
        return self._binary(left, *rest) if self.name in _SYMBOLS else None

    def _binary(self, left: Operand, right: Operand) -> Case | None:
        name, seen = self.name, left.seen | right.seen
        if F32 in seen:  # NumPy takes a float sooner than an integer
            left, right = map(_as_float, (left, right))
        plain = f"{left} {_SYMBOLS[name]} {right}"
        of_numpy = f"(True if {plain} else False)" if name in COMPARISONS else plain
        if name == "add" and left.seen == {I32} and right.seen == {BOOLEAN}:
            return Case([_is(left, "int"), _is(right, "bool")], self._wrapped(plain))
        if BOOLEAN in seen or (name == "truediv" and F32 not in seen):
            return None
        if F32 in seen:
            case = Case(self._on_f32(left) + self._on_f32(right), of_numpy)
        elif U32 in seen:
            case = Case(self._on_u32s(left, right), of_numpy)
        else:
            result = self._wrapped(plain) if I32 in seen and name in _OVERFLOWING else plain
            are_i32s = all(x.seen == {I32} or not isinstance(x.value, str) for x in (left, right))
            case = Case(self._on_integers(left, right), result, are_i32s and not self.exact)
        return None if _NEVER in case.guards else case

    def _on_integers(self, left: Operand, right: Operand) -> list[str]:
        by_value = self.name in COMPARISONS or left.seen == right.seen == {None}
        low, high = (-inf, inf) if by_value else (LEAST, GREATEST)
        least, greatest = _RIGHT_LIMITS.get(self.name, (low, high))
        return _integer(left, low, high) + _integer(right, least, min(greatest, high))

    def _wrapped(self, plain: str) -> str:
        result = self.spare
        is_small = f"({result} := {plain}) <= {_ONE_DIGIT} and {result} >= {-_ONE_DIGIT}"
        stays = f"{is_small} or {self.exact}" if self.exact else is_small
        return f"({result} if {stays} else ({result} + {-LEAST} & {MASK}) - {-LEAST})"

    def _on_u32s(self, left: Operand, right: Operand) -> list[str]:
        """NumPy wraps as the chip does, and takes an `int` that a u32 holds as one."""
        is_left, is_right = (U32 in x.seen and I32 not in x.seen for x in (left, right))
        is_limited = self.name in _RIGHT_LIMITS
        if not is_left and (is_limited or not is_right):
            return [_NEVER]
        low, high = _RIGHT_LIMITS.get(self.name, (0, MASK))
        high = min(high, MASK)
        guards = [_is(left, "u32")] if is_left else _integer(left, 0, MASK)
        if not is_right:
            return guards + _integer(right, low, high)
        return [*guards, _is(right, "u32"), *[f"{low} <= {right} <= {high}"] * is_limited]

    def _on_f32(self, x: Operand) -> list[str]:
        """NumPy rounds a Python number that meets an f32, as the chip does."""
        if self.name not in ("add", "sub", "mul", "truediv", *COMPARISONS):
            return [_NEVER]
        if F32 in x.seen:
            return [] if x.seen == {F32} and not self.exact else [_is(x, "f32")]
        small = _integer(x, -EXACT_IN_F32, EXACT_IN_F32)
        if I32 in x.seen or type(x.value) is int:
            return small
        is_float = _is(x, "float"), _is(x, "f32"), " and ".join(small)
        return [f"({' or '.join(is_float)})"] if isinstance(x.value, str) else []


def _as_float(x: Operand) -> Operand:
    is_small = isinstance(x.value, int) and abs(x.value) <= EXACT_IN_F32
    return x._replace(value=float(x.value)) if is_small else x


def _is(x: Operand, python_class: str) -> str:
    return f"{x}.__class__ is {RUNTIME}.{python_class}" if isinstance(x.value, str) else _NEVER


def _integer(x: Operand, low: float, high: float) -> list[str]:
    """Guards for an `int` within limits. A run-time one is surely within those of an i32."""
    if not isinstance(x.value, str):
        return [] if type(x.value) is int and low <= x.value <= high else [_NEVER]
    least, greatest = (LEAST, GREATEST) if x.is_int or x.seen == {I32} else (-inf, inf)
    above, below = [f"{x} >= {low}"] * (low > least), [f"{x} <= {high}"] * (high < greatest)
    return [_is(x, "int")] * (not x.is_int) + above + below
