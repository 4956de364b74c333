"""The chip's numbers and operations on Python objects: what the direct call runs.

A number is *exact* if it is Python's own or has 64 bits, and otherwise has a type of the chip.
Callers silence NumPy's floating-point warnings.
"""

from __future__ import annotations

import itertools
import operator
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NoReturn

import numpy as np

from pir.errors import CompileError, RunError
from pir.graph.program.build import MASK, signed
from tungsten.number_types import BOOLEAN, F32, I32, U32, NumberType
from tungsten.runtime.real_functions import REAL_FUNCTIONS

NUMBERS = (int, float, np.integer, np.floating, np.bool_)
COMPARISONS = ("lt", "le", "gt", "ge", "eq", "ne")
LEAST, GREATEST = -(1 << 31), (1 << 31) - 1  # of an i32
CHANGES_SIGN = (
    "this value does not fit the type that other assignments give its variable; convert it with "
    "pir.i32() or pir.u32()"
)
_PAST_F32 = 1 << 128


def is_number(value: Any) -> bool:
    return isinstance(value, NUMBERS)


def is_exact(value: Any) -> bool:
    return isinstance(value, int | float) or (isinstance(value, np.number) and value.itemsize > 4)


def type_of(number: Any) -> NumberType:
    """The type in which the chip works on a number. An integer too large for an i32 is a u32."""
    if isinstance(number, bool | np.bool_):
        return BOOLEAN
    if isinstance(number, float | np.floating):
        return F32
    return U32 if isinstance(number, np.uint32) or int(number) > GREATEST else I32


def fits(number: Any, dtype: NumberType) -> bool:
    """Whether converting leaves a number as it is, but for rounding to a float."""
    return dtype is F32 or bool(int(cast(number, dtype)) == number)


def too_large(integer: int) -> str:
    shown = integer if integer.bit_length() <= 128 else f"of {integer.bit_length():,} bits"
    return (
        f"the integer {shown} does not fit in 32 bits; write it as a float, use a smaller one such "
        "as 2**31 - 1, or wrap it with pir.i32() or pir.u32()"
    )


def cast(number: Any, dtype: NumberType) -> Any:
    """Integers wrap. A float truncates and saturates, NaN giving 0. An i32 comes as an `int`."""
    if type(number) is int:
        if dtype is I32:
            return signed(number)
        if dtype is F32 and abs(number) > _PAST_F32:
            return np.float32(np.inf if number > 0 else -np.inf)
    if dtype is F32:
        return np.float32(number)
    if dtype is BOOLEAN:
        return bool(number)
    assert dtype.limits
    low, high = dtype.limits
    if isinstance(number, float | np.floating):
        whole = int(min(max(float(number), low), high)) if number == number else 0
    else:
        whole = (int(number) - low) % (high - low + 1) + low
    return np.uint32(whole) if dtype is U32 else whole


def typed(number: Any, dtype: NumberType) -> Any:
    """`cast`, to a number that is not exact and so keeps the chip's rules."""
    return dtype.word.numpy.type(cast(number, dtype))


def held(number: Any, dtype: NumberType) -> Any:
    """`cast`, but the very number if a variable of this type can hold it as it is."""
    if (is_exact(number) and dtype in (U32, F32)) or isinstance(number, np.float16):
        return cast(number, dtype)
    return number if type_of(number) is dtype and fits(number, dtype) else cast(number, dtype)


def held_unchanged(number: Any, dtype: NumberType) -> Any:
    require(fits(number, dtype), CHANGES_SIGN)
    return held(number, dtype)


def cast_array(array: np.ndarray[Any, Any], dtype: NumberType) -> np.ndarray[Any, Any]:
    """`cast` on every element."""
    if array.dtype.kind == "b":
        array = array.view(np.uint8) != 0  # a view of other data may hold any byte
    elif array.dtype.kind == "f" and dtype.limits:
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


def enumerate_in_i32(iterable: Iterable[Any], start: Any = 0) -> Iterator[tuple[int, Any]]:
    """`enumerate` in a run-time loop, where the count wraps."""
    return zip(map(signed, itertools.count(cast(start, I32))), iterable, strict=False)


def python_operator(name: str, in_place: bool = False) -> Callable[..., Any]:
    function: Callable[..., Any] = getattr(operator, f"__{'i' * in_place}{name}__")
    return function


def _power(base: int, exponent: int) -> int:
    if exponent >= 0:
        return pow(base, exponent, 1 << 32)
    return int(base ** (exponent & 1)) if base in (1, -1) else 0


def _in_double(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *args: np.float32(function(*map(np.float64, args)))


_ON_BOTH: dict[str, Callable[..., Any]] = {
    **{name: python_operator(name) for name in ("add", "sub", "mul", "neg", "pos", *COMPARISONS)},
    "abs": abs,
    "min": min,
    "max": max,
}
# The results of these have yet to wrap.
ON_INTEGERS: dict[str, Callable[..., Any]] = {
    **_ON_BOTH,
    **{name: python_operator(name) for name in ("and", "or", "xor", "invert")},
    "floordiv": lambda a, b: a // b if b else 0,
    "mod": lambda a, b: a % b if b else 0,
    "pow": _power,
    "lshift": lambda a, b: a << b if 0 <= b < 32 else 0,
    "rshift": lambda a, b: a >> (b if 0 <= b < 32 else 32),
    "select": lambda condition, a, b: a if condition else b,
}
ON_FLOATS: dict[str, Callable[..., Any]] = {
    **_ON_BOTH,
    **{name: _in_double(function) for name, function in REAL_FUNCTIONS.items()},
    "truediv": operator.truediv,
    "minimum": lambda a, b: b if b < a or b != b else a,
    "maximum": lambda a, b: b if b > a or b != b else a,
}


def compute(name: str, dtype: NumberType, *operands: Any) -> Any:
    """One operation of the chip, on operands converted to `dtype`."""
    if dtype is F32:
        result = ON_FLOATS[name](*(cast(x, F32) for x in operands))
    else:
        result = ON_INTEGERS[name](*(int(cast(x, dtype)) for x in operands))
    return bool(result) if name in COMPARISONS or dtype is BOOLEAN else typed(result, dtype)


def require(truth: Any, message: str) -> None:
    if not truth:
        raise RunError(message)


def refuse(message: str) -> NoReturn:
    raise CompileError(message)
