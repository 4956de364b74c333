"""`numbers.cast`, with short cuts. Arithmetic makes a NumPy scalar sooner than its type does."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from pir.graph.program.build import MASK
from pir.lang import numbers
from tungsten.number_types import BOOLEAN, F32, U32, NumberType

f32, u32 = np.float32, np.uint32
F32_ONE, U32_ZERO = f32(1), u32(0)


def to_f32(number: Any) -> Any:
    kind = type(number)
    if kind is f32:
        return number
    if kind is float or kind is np.float64 or (kind is int and -MASK <= number <= MASK):
        return F32_ONE * float(number)
    return numbers.cast(number, F32)


def _to_integer(dtype: NumberType) -> Callable[[Any], Any]:
    assert dtype.limits
    low, high = dtype.limits
    zero, count = U32_ZERO if dtype is U32 else 0, high - low + 1

    def to_integer(number: Any) -> Any:
        kind = type(number)
        if kind is int and low <= number <= high:
            return zero + number
        if kind is int or kind is u32 or kind is bool:
            return zero + ((int(number) - low) % count + low)
        if kind is f32 and low <= (real := float(number)) <= high:
            return zero + int(real)
        return numbers.cast(number, dtype)

    return to_integer


CASTS: dict[NumberType, Callable[[Any], Any]] = {
    **{dtype: _to_integer(dtype) for dtype in NumberType if dtype.limits},
    F32: to_f32,
    BOOLEAN: bool,
}
