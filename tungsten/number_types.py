"""The chip's number types, one row each. The compiler and the operations ask these rows."""

from __future__ import annotations

from enum import IntEnum, StrEnum
from typing import Any

import numpy as np

WORD_BITS = 32
WORD_BYTES = WORD_BITS // 8


class NumberKind(IntEnum):
    """Where two kinds meet in an operation, the later one wins."""

    BOOLEAN = 0
    SIGNED = 1
    UNSIGNED = 2
    FLOAT = 3


class NumberType(StrEnum):
    """A type prints, and is saved, as its name."""

    bits: int
    kind: NumberKind
    numpy: np.dtype[Any]
    limits: tuple[int, int] | None  # of an integer: its least and greatest value

    i32 = "i32", 32, NumberKind.SIGNED, np.int32
    u32 = "u32", 32, NumberKind.UNSIGNED, np.uint32
    f32 = "f32", 32, NumberKind.FLOAT, np.float32
    boolean = "boolean", 1, NumberKind.BOOLEAN, np.bool_
    i8 = "i8", 8, NumberKind.SIGNED, np.int8
    i16 = "i16", 16, NumberKind.SIGNED, np.int16
    u8 = "u8", 8, NumberKind.UNSIGNED, np.uint8
    u16 = "u16", 16, NumberKind.UNSIGNED, np.uint16

    def __new__(cls, name: str, bits: int, kind: NumberKind, scalar: type) -> NumberType:
        row = str.__new__(cls, name)
        row._value_, row.bits, row.kind, row.numpy = name, bits, kind, np.dtype(scalar)
        row.limits = None
        if kind in (NumberKind.SIGNED, NumberKind.UNSIGNED):
            least = -(1 << bits - 1) if kind is NumberKind.SIGNED else 0
            row.limits = least, least + (1 << bits) - 1
        return row

    @property
    def itemsize(self) -> int:
        """The bytes of an element in DRAM. On the chip, every element takes a word."""
        return self.numpy.itemsize

    @property
    def is_narrow(self) -> bool:
        """Whether it is only stored, and is widened to be computed with."""
        return self.bits < WORD_BITS and self.kind is not NumberKind.BOOLEAN

    @property
    def extends_sign(self) -> bool:
        return self.is_narrow and self.kind is NumberKind.SIGNED

    @property
    def word(self) -> NumberType:
        """The type of an element once it is loaded."""
        if not self.is_narrow:
            return self
        return F32 if self.kind is NumberKind.FLOAT else I32


# The types that a value can have in a register.
BOOLEAN, I32, U32, F32 = NumberType.boolean, NumberType.i32, NumberType.u32, NumberType.f32


def widest(*types: NumberType) -> NumberType:
    """The type that values of these types are all converted to."""
    return max(types, key=lambda type: type.kind)
