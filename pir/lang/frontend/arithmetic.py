"""Turns operators on scalars into operations, and folds those on compile-time numbers."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pir.errors import CompileError
from pir.graph.program.build import MASK, Builder, constant, float_of
from pir.graph.program.nodes import Const, Joined, Loc, Op, Value
from pir.lang import numbers
from pir.lang.frontend.values import Scalar, View, describe, is_scalar, type_of
from tungsten.number_types import BOOLEAN, F32, I32, U32, NumberType

_MIRRORED = {"gt": "lt", "ge": "le"}
_GIVE_WHOLE_NUMBERS = {"floor", "ffloordiv", "i2f", "u2f"}
_KEEP_WHOLE_NUMBERS = {"fadd", "fsub", "fmul", "fmod", "fmin", "fmax", "fabs", "fneg", "select"}


class Wrapped(int):
    """A compile-time `i32` that has overflowed. Python would have given `exact`."""

    exact: int


@dataclass
class Arithmetic(Builder):
    """A builder whose operands are `Scalar`s and compile-time numbers."""

    surprises: dict[Loc, str] = field(default_factory=dict)  # what to warn of, by line

    def is_number(self, value: Any) -> bool:
        return is_scalar(value)

    def word(self, scalar: Any, dtype: NumberType) -> Value:
        """The word that holds a scalar once it is converted."""
        require_scalar(scalar)
        if isinstance(scalar, Scalar):
            return self.convert(scalar.word, scalar.type, dtype)
        return constant(numbers.to_word(scalar, dtype), dtype.word)

    def cast(self, scalar: Any, dtype: NumberType) -> Any:
        if isinstance(scalar, Scalar):
            return Scalar(self.word(scalar, dtype), dtype.word)
        require_scalar(scalar)
        return numbers.cast(scalar, dtype)

    def integer(self, scalar: Any, role: str) -> Value:
        """The word of an index or a bound."""
        if not is_scalar(scalar):
            raise CompileError(f"{role} must be an integer, not {describe(scalar)}")
        if type_of(scalar) is F32 and not _is_whole(scalar):
            raise CompileError(f"{role} must be an integer, not an f32; use // or int()")
        return self.word(scalar, I32)

    def operate(self, name: str, *operands: Any) -> Any:
        if name == "matmul":
            raise CompileError("`@` does not apply to numbers; use `*`")
        self._note_wrapped(name, operands)
        if name == "pow":
            self._note_negative_power(*operands)
        if not any(isinstance(operand, Scalar) for operand in operands):
            return self._fold(name, operands)
        if name in _MIRRORED:
            name, operands = _MIRRORED[name], operands[::-1]
        common = _common_type(name, operands)
        words = [self.word(operand, common) for operand in operands]
        if name == "pos" or (name == "abs" and common is U32):
            return Scalar(words[0], common)
        if name == "invert":
            name, words = "xor", [*words, constant(-1, common)]
        elif name == "neg" and common is not F32:
            name, words = "sub", [constant(0, common), *words]
        result = self.apply(name, common, *words)
        return Scalar(result, result.type)

    def _fold(self, name: str, operands: tuple[Any, ...]) -> Any:
        result = numbers.operate(name, *operands)
        if name in ("add", "sub", "mul", "neg", "pow", "lshift") and type(result) is int:
            exact = [int(getattr(operand, "exact", operand)) for operand in operands]
            if name in ("pow", "lshift"):
                exact[1] = min(max(exact[1], 0), 64)
            value = numbers.python_operator(name)(*exact)
            if not -(1 << 31) <= value < 1 << 31:
                result = Wrapped(result)
                result.exact = min(max(value, -(1 << 128)), 1 << 128)
        return result

    def _note_negative_power(self, base: Any, exponent: Any) -> None:
        if isinstance(exponent, int) and exponent < 0 and type_of(base) is not F32:
            self.surprises[self.loc] = (
                f"an integer to the power {exponent} is an integer in a kernel, and so nearly "
                "always 0; write the base as a float, as in 10.0**-6"
            )

    def _note_wrapped(self, name: str, operands: tuple[Any, ...]) -> None:
        """Wrapping is harmless to sums and masks, but is never meant in a divisor or a float."""
        if not any(isinstance(operand, Wrapped) for operand in operands):
            return
        common = _common_type(name, operands)
        divisors = operands[1:] if name in ("floordiv", "mod") else ()
        for number in operands if common is F32 else divisors:
            if isinstance(number, Wrapped) and not (common is U32 and 0 <= number.exact <= MASK):
                self.surprises[self.loc] = (
                    f"{_wraps(number)}; write it as a float, or use `&` with a mask in place of `%`"
                )

    def negate(self, truth: Any) -> Any:
        """`not` of a boolean."""
        if not isinstance(truth, Scalar):
            return not truth
        return Scalar(self.op("xor", truth.word, constant(1, BOOLEAN), type=BOOLEAN), BOOLEAN)


def _wraps(number: Wrapped) -> str:
    return f"a kernel's arithmetic wraps at 32 bits, so {number.exact:.12g} becomes {number}"


def refuse_wrapped(size: Any, role: str) -> None:
    if isinstance(size, Wrapped):
        raise CompileError(f"{role} overflows: {_wraps(size)}")


def _is_whole(real: Any) -> bool:
    """Whether a float surely has no fraction, as after `math.floor`, and so may be an index."""
    if not isinstance(real, Scalar):
        return isinstance(real, np.float32) and real.is_integer()
    pending, seen = [real.word], set()
    while pending:
        word = pending.pop()
        if word in seen or word.type is not F32:
            continue
        seen.add(word)
        opcode = word.opcode if isinstance(word, Op) else ""
        if isinstance(word, Joined) or opcode in _KEEP_WHOLE_NUMBERS:
            pending += word.operands()
        elif isinstance(word, Const):
            if not float_of(word.bits).is_integer():
                return False
        elif opcode not in _GIVE_WHOLE_NUMBERS:
            return False
    return True


def _common_type(name: str, operands: tuple[Any, ...]) -> NumberType:
    floating = name not in numbers.ON_INTEGERS or any(
        isinstance(operand, Scalar) and operand.type is F32 for operand in operands
    )
    return numbers.operand_type(name, *([F32] if floating else map(type_of, operands)))


def require_scalar(value: Any) -> None:
    if isinstance(value, View):
        raise CompileError(
            f"a number is needed here, not {describe(value)} or a slice of it; index every axis, "
            "in a loop over the elements"
        )
    if not is_scalar(value):
        raise CompileError(f"a number is needed here, not {describe(value)}")
