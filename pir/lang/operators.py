"""What each operator means for each mix of operands, in the operations of the chip.

The front end and the direct call share these rules, each with a `Machine` of its own.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial, reduce
from typing import Any, Protocol

import numpy as np

from pir.errors import CompileError
from pir.graph.program.build import MASK
from pir.lang import numbers
from pir.lang.limits import MAX_INTEGER_BITS
from pir.lang.numbers import COMPARISONS, GREATEST, LEAST, is_exact, python_operator
from tungsten.number_types import BOOLEAN, F32, I32, U32, NumberType, widest

# The low 32 bits of their results do not depend on whether the operands are read as signed.
WRAPPING = ("add", "sub", "mul", "and", "or", "xor", "neg", "pos", "invert", "lshift", "pow")
# These take any number of operands, from the left.
FOLDING = ("add", "mul", "and", "or", "min", "max", "minimum", "maximum", "hypot")

_SYMBOLS = {"and": "&", "or": "|", "xor": "^", "lshift": "<<", "rshift": ">>", "invert": "~"}
_MIRRORED = {"lt": "gt", "le": "ge", "gt": "lt", "ge": "le", "eq": "eq", "ne": "ne"}
_EXTREMES = {"min": "min", "max": "max", "minimum": "min", "maximum": "max"}
_ON_BOOLEANS = {"and": "and", "or": "or", "xor": "xor", "min": "and", "max": "or"}
_IN_PYTHON: dict[str, Callable[..., Any]] = {
    **{name: python_operator(name) for name in (*WRAPPING, *COMPARISONS)},
    **{name: python_operator(name) for name in ("truediv", "floordiv", "mod", "rshift", "abs")},
    "invert": lambda x: not x if isinstance(x, bool) else ~x,
    "min": min,
    "max": max,
    "minimum": lambda a, b: b if b != b else min(a, b),
    "maximum": lambda a, b: b if b != b else max(a, b),
}


class Machine(Protocol):
    """The `numbers` module, or the front end's counterpart that also takes run-time values."""

    def type_of(self, number: Any, /) -> NumberType: ...
    def typed(self, number: Any, dtype: NumberType, /) -> Any: ...
    def compute(self, name: str, dtype: NumberType, /, *operands: Any) -> Any: ...
    def require(self, truth: Any, message: str, /) -> None: ...
    def refuse(self, message: str, /) -> None: ...


def operate(m: Machine, name: str, *operands: Any) -> Any:
    """Applies an operator, a function of `numbers.ON_FLOATS`, or a conversion."""
    if name in FOLDING and len(operands) != 2:
        return reduce(partial(operate, m, name), operands)
    if name in _OF_ONE:
        return _OF_ONE[name](m, *operands)
    types = [m.type_of(x) for x in operands]
    if name in _SYMBOLS and F32 in types:
        raise CompileError(f"`{_SYMBOLS[name]}` takes integers, not an f32; convert it with int()")
    if name in _IN_PYTHON and all(map(is_exact, operands)):
        with suppress(ArithmeticError, ValueError):  # then the chip's rule holds
            return _exactly(name, operands)
    if name in COMPARISONS:
        return _compare(m, name, *operands)
    on_integers = _EXTREMES.get(name, name)
    inverts = name == "pow" and is_exact(operands[1]) and operands[1] < 0
    if F32 in types or inverts or on_integers not in numbers.ON_INTEGERS:
        return m.compute(name, F32, *operands)
    if widest(*types) is BOOLEAN and name == "invert":
        return m.compute("xor", BOOLEAN, *operands, True)
    if widest(*types) is BOOLEAN and on_integers in _ON_BOOLEANS:
        return m.compute(_ON_BOOLEANS[on_integers], BOOLEAN, *operands)
    return _on_integers(m, on_integers, *operands)


def check_size(m: Machine, number: Any, least: int = LEAST, greatest: int = MASK) -> None:
    """Refuses an exact integer that is too large to become a run-time one."""
    if is_exact(number) and m.type_of(number) is not F32 and not least <= int(number) <= greatest:
        m.refuse(numbers.too_large(int(number)))


def as_exact(result: Any) -> Any:
    """A computed float is NumPy's, which tells it from a literal: if whole, it may be a size."""
    return np.float64(result) if type(result) is float else result


def _plain(number: Any) -> Any:
    if isinstance(number, bool):
        return number
    return float(number) if isinstance(number, float | np.floating) else int(number)


def _exactly(name: str, operands: Sequence[Any]) -> Any:
    values = [_plain(x) for x in operands]
    if name in ("mul", "lshift", "pow") and not any(isinstance(x, float) for x in values):
        size, other = max(values[0].bit_length() - 1, 0), values[1]
        bits = {"mul": size + other.bit_length(), "lshift": size + other, "pow": size * other}
        if bits[name] > MAX_INTEGER_BITS:
            raise CompileError(f"a compile-time integer may have {MAX_INTEGER_BITS:,} bits")
    result = _IN_PYTHON[name](*values)
    if isinstance(result, complex):
        raise ValueError
    return as_exact(result)


def _on_integers(m: Machine, name: str, *operands: Any) -> Any:
    if name in ("min", "max"):
        return _extreme(m, name, *operands)
    left, right = operands[0], operands[-1]
    if name == "mod" and is_exact(right) and right == 1 << 32:
        return m.typed(left, U32)
    if name == "and":  # as in `x & ~0x80000000`
        operands = tuple(
            numbers.typed(x, U32) if is_exact(x) and ~MASK <= x < LEAST else x for x in operands
        )
    for operand in operands:
        check_size(m, operand)
    common = widest(I32, *map(m.type_of, operands))
    if name == "rshift":
        common = widest(I32, m.type_of(left))
    elif name == "pow" and _may_be_negative(m, right):
        whole = operate(m, "ge", right, 0)
        if not is_exact(left) or abs(left) == 1:
            whole = operate(m, "or", whole, operate(m, "eq", operate(m, "abs", left), 1))
        m.require(whole, "an integer has no negative power; write the base as a float")
    elif name in ("floordiv", "mod") and common is U32:
        return _divide_unsigned(m, name, left, right)
    return m.compute(name, common, *operands)


def _may_be_negative(m: Machine, number: Any) -> bool:
    return bool(number < 0) if is_exact(number) else m.type_of(number) is I32


def _divide_unsigned(m: Machine, name: str, left: Any, right: Any) -> Any:
    if _may_be_negative(m, right):
        message = "a u32 cannot be divided by a negative number; convert it with pir.i32()"
        if is_exact(right):
            m.refuse(message)
        m.require(operate(m, "ge", right, 0), message)
    masks = name == "mod" and is_exact(right) and int(right).bit_count() == 1
    if masks or not _may_be_negative(m, left):
        return m.compute(name, U32, left, right)
    # Below zero, a // b is ~(~a // b), and a % b is b + ~(~a % b).
    sign = m.compute("rshift", I32, left, 31)
    if not is_exact(right):
        sign = m.compute("mul", I32, sign, m.compute("ne", U32, right, 0))
    result = m.compute(name, U32, m.compute("xor", I32, left, sign), right)
    result = m.compute("xor", I32, result, sign)
    if name == "floordiv":
        return result
    return m.compute("add", U32, result, m.compute("and", U32, right, sign))


def _limits(m: Machine, integer: Any) -> tuple[int, int]:
    return (0, MASK) if m.type_of(integer) is U32 else (LEAST, GREATEST)


def _extreme(m: Machine, name: str, *operands: Any) -> Any:
    left, right = sorted(operands, key=is_exact)
    if is_exact(right):
        low, high = _limits(m, left)
        right = min(int(right), high) if name == "min" else max(int(right), low)
        check_size(m, right)
    unsigned = [x for x in (left, right) if m.type_of(x) is U32]
    signed = [x for x in (left, right) if _may_be_negative(m, x)]
    if not (unsigned and signed):
        return m.compute(name, U32 if unsigned else I32, left, right)
    if name == "min":
        return m.compute(name, I32, *signed, m.compute(name, U32, *unsigned, GREATEST))
    return m.compute(name, U32, *unsigned, m.compute(name, I32, *signed, 0))


def _compare(m: Machine, name: str, left: Any, right: Any) -> Any:
    """By value. Only an exact number beside an f32 is rounded first, as in NumPy."""
    types = m.type_of(left), m.type_of(right)
    if is_exact(left) or (not is_exact(right) and types[0].kind > types[1].kind):
        name, left, right, types = _MIRRORED[name], right, left, types[::-1]
    if is_exact(right) and types[0] is not F32:
        return _compare_with_exact(m, name, left, _plain(right))
    if is_exact(right) or types[0] in (BOOLEAN, types[1]):
        return m.compute(name, widest(I32, *types), left, right)
    if types[1] is F32:
        return _compare_with_float(m, name, left, right)
    unsigned = m.compute(name, U32, left, right)
    if python_operator(name)(-1, 0):
        return m.compute("or", BOOLEAN, m.compute("lt", I32, left, 0), unsigned)
    return m.compute("and", BOOLEAN, m.compute("ge", I32, left, 0), unsigned)


def _compare_with_exact(m: Machine, name: str, integer: Any, exact: int | float) -> Any:
    dtype, (low, high) = widest(I32, m.type_of(integer)), _limits(m, integer)
    if low <= exact <= high and (exact == int(exact) or name not in ("eq", "ne")):
        whole = math.ceil(exact) if name in ("lt", "ge") else math.floor(exact)
        return m.compute(name, dtype, integer, whole)
    always = python_operator(name)(low, exact)
    return m.compute("le" if always else "gt", dtype, integer, high)


def _compare_with_float(m: Machine, name: str, integer: Any, real: Any) -> Any:
    """Rounding the integer could make unequal numbers tie, so ties are settled as integers."""
    dtype = m.type_of(integer)
    greatest = np.nextafter(np.float32(_limits(m, integer)[1]), np.float32(0))
    near = m.compute("min", F32, integer, greatest)
    as_integers, as_floats = m.compute(name, dtype, integer, real), m.compute(name, F32, near, real)
    return m.compute("select", BOOLEAN, m.compute("eq", F32, near, real), as_integers, as_floats)


def _as_int(m: Machine, number: Any) -> Any:
    """`int(number)`, which leaves the value of any integer as it is."""
    return m.typed(number, U32 if m.type_of(number) is U32 else I32)


def _as_whole(m: Machine, number: Any) -> Any:
    """`int(number)`, for the functions whose result must not saturate."""
    if m.type_of(number) is F32:
        inside = m.compute("lt", F32, m.compute("abs", F32, number), 2.0**31)
        inside = m.compute("or", BOOLEAN, inside, m.compute("eq", F32, number, LEAST))
        m.require(
            inside, "the rounded number does not fit an i32; np.floor and its like give floats"
        )
    return _as_int(m, number)


def _conversion(dtype: NumberType) -> Callable[[Machine, Any], Any]:
    return lambda m, number: m.typed(number, dtype)


_OF_ONE: dict[str, Callable[[Machine, Any], Any]] = {
    **{dtype: _conversion(dtype) for dtype in NumberType},
    "int": _as_int,
    "whole": _as_whole,
    "type_of": lambda m, number: m.type_of(number),
}
