"""The chip's arithmetic on Python objects: what the direct call runs and the front end folds.

An `i32` is an `int`, a `u32` a `numpy.uint32`, an `f32` a `numpy.float32` and a `boolean` a
`bool`. Any other number becomes one of these when an operator meets it. Callers silence NumPy's
floating-point warnings.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from pir.errors import CompileError
from pir.graph.program.build import MASK, signed
from tungsten.number_types import BOOLEAN, F32, I32, U32, NumberType, widest

NUMBERS = (int, float, np.integer, np.floating, np.bool_)
COMPARISONS = ("lt", "le", "gt", "ge", "eq", "ne")
BITWISE = {"and": "&", "or": "|", "xor": "^", "lshift": "<<", "rshift": ">>", "invert": "~"}


def is_number(value: Any) -> bool:
    return isinstance(value, NUMBERS)


def type_of(number: Any) -> NumberType:
    """An integer is an `i32` unless only a `u32` can hold it."""
    if isinstance(number, bool | np.bool_):
        return BOOLEAN
    if isinstance(number, float | np.floating):
        return F32
    if isinstance(number, np.uint32):
        return U32
    if not -(1 << 31) <= int(number) <= MASK:
        raise CompileError(
            f"the integer {number} does not fit in 32 bits; write it as a float, or wrap it with "
            "pir.i32() or pir.u32()"
        )
    return I32 if int(number) < 1 << 31 else U32


def operand_type(name: str, *types: NumberType) -> NumberType:
    """The type in which the operator `name` works on operands of these types."""
    common = F32 if name == "truediv" else widest(I32, *types)
    if common is F32 and name in BITWISE:
        raise CompileError(f"`{BITWISE[name]}` takes integers, not an f32; convert it with int()")
    return common


def cast(number: Any, dtype: NumberType) -> Any:
    """Integers wrap. A float truncates and saturates, NaN giving 0."""
    if dtype is I32 and type(number) is int:
        return signed(number)
    if dtype is F32:
        return np.float32(number)
    if dtype is BOOLEAN:
        return bool(np.float32(number) if isinstance(number, float) else number)
    assert dtype.limits
    low, high = dtype.limits
    if isinstance(number, float | np.floating):
        real = float(np.float32(number))
        whole = int(min(max(real, low), high)) if real == real else 0
    else:
        whole = (int(number) - low) % (high - low + 1) + low
    return np.uint32(whole) if dtype is U32 else whole


def cast_array(array: np.ndarray[Any, Any], dtype: NumberType) -> np.ndarray[Any, Any]:
    """`cast` on every element."""
    if array.dtype.kind == "f":
        array = array.astype(np.float32)
        if dtype.limits:
            array = np.clip(np.nan_to_num(array.astype(np.float64)), *dtype.limits)
    return array.astype(dtype.numpy)


def to_word(number: Any, dtype: NumberType) -> int:
    """The 32 bits that hold `number` once it is converted."""
    converted = cast(number, dtype)
    return int(converted.view(np.uint32)) if dtype is F32 else int(converted) & MASK


def from_word(word: int, dtype: NumberType) -> Any:
    """The NumPy scalar that a word stands for. Kernels return these, in both modes."""
    if dtype is F32:
        return np.uint32(word).view(np.float32)
    return dtype.numpy.type(cast(word, dtype))


def _power(base: int, exponent: int) -> int:
    if exponent >= 0:
        return pow(base, exponent, 1 << 32)
    return int(base ** (exponent & 1)) if base in (1, -1) else 0


def _in_double(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *args: np.float32(function(*map(np.float64, args)))


_EXACT: dict[str, Callable[..., Any]] = {
    **{name: getattr(operator, name) for name in ("add", "sub", "mul", "neg", "pos", *COMPARISONS)},
    "abs": abs,
    "min": min,
    "max": max,
}
ON_INTEGERS: dict[str, Callable[..., Any]] = {
    **_EXACT,
    "floordiv": lambda a, b: a // b if b else 0,
    "mod": lambda a, b: a % b if b else 0,
    "pow": _power,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "invert": operator.invert,
    "lshift": lambda a, b: a << b if 0 <= b < 32 else 0,
    "rshift": lambda a, b: a >> (b if 0 <= b < 32 else 32),
}
ON_FLOATS: dict[str, Callable[..., Any]] = {
    **_EXACT,
    "truediv": operator.truediv,
    "floordiv": _in_double(np.floor_divide),
    "mod": _in_double(np.remainder),
    "pow": _in_double(np.power),
    "sigmoid": _in_double(lambda x: 1 / (1 + np.exp(-x))),
    **{
        name: _in_double(getattr(np, name))
        for name in ("exp", "log", "sqrt", "tanh", "sin", "cos", "floor")
    },
}


def operate(name: str, *operands: Any) -> Any:
    """Applies an operator, or a function of `ON_FLOATS`, to numbers."""
    floating = name not in ON_INTEGERS or any(isinstance(x, float | np.floating) for x in operands)
    common = operand_type(name, F32) if floating else operand_type(name, *map(type_of, operands))
    if common is F32:
        result = ON_FLOATS[name](*map(np.float32, operands))
        return bool(result) if name in COMPARISONS else result
    if common is U32:
        result = ON_INTEGERS[name](*(int(x) & MASK for x in operands))
        return result if name in COMPARISONS else np.uint32(result & MASK)
    result = ON_INTEGERS[name](*map(int, operands))
    return result if name in COMPARISONS else signed(result)


def python_operator(name: str, in_place: bool = False) -> Callable[..., Any]:
    """What an operator means for compile-time values that are not numbers."""
    function: Callable[..., Any] = getattr(operator, f"__{'i' * in_place}{name}__")
    return function
