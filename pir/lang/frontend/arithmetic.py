"""Turns operators on scalars into operations, and folds those on compile-time numbers."""

from __future__ import annotations

from typing import Any

import numpy as np

from pir.errors import CompileError
from pir.graph.build import Builder, constant, word_type
from pir.graph.program import Dtype, Type, Value
from pir.lang import numbers
from pir.lang.frontend.values import Scalar, View, describe, is_scalar, type_of

# The opcode of each operator for i32, u32 and f32.
_OPCODES = {
    "add": ("iadd", "iadd", "fadd"),
    "sub": ("isub", "isub", "fsub"),
    "mul": ("imul", "imul", "fmul"),
    "truediv": ("", "", "fdiv"),
    "floordiv": ("idiv", "udiv", "ffloordiv"),
    "mod": ("imod", "umod", "fmod"),
    "pow": ("ipow", "upow", "fpow"),
    "min": ("imin", "umin", "fmin"),
    "max": ("imax", "umax", "fmax"),
    "and": ("and", "and", ""),
    "or": ("or", "or", ""),
    "xor": ("xor", "xor", ""),
    "lshift": ("shl", "shl", ""),
    "rshift": ("sshr", "ushr", ""),
    "lt": ("ilt", "ult", "flt"),
    "le": ("ile", "ule", "fle"),
    "eq": ("ieq", "ieq", "feq"),
    "ne": ("ine", "ine", "fne"),
    "abs": ("iabs", "", "fabs"),
    "neg": ("", "", "fneg"),
}
_MIRRORED = {"gt": "lt", "ge": "le"}


class Emitter(Builder):
    """A builder whose operands are `Scalar`s and compile-time numbers."""

    overflows = 0  # how many folded results have wrapped

    def is_number(self, value: Any) -> bool:
        return is_scalar(value)

    def word(self, scalar: Any, dtype: Dtype) -> Value:
        """The word that holds a scalar once it is converted."""
        require_scalar(scalar)
        if isinstance(scalar, Scalar):
            return self.convert(scalar.word, scalar.type, dtype)
        return constant(numbers.to_word(scalar, dtype), word_type(dtype))

    def cast(self, scalar: Any, dtype: Dtype) -> Any:
        if isinstance(scalar, Scalar):
            return Scalar(self.word(scalar, dtype), word_type(dtype))
        require_scalar(scalar)
        return numbers.cast(scalar, dtype)

    def integer(self, scalar: Any, role: str) -> Value:
        """The word of an index or a bound."""
        if not is_scalar(scalar):
            raise CompileError(f"{role} must be an integer, not {describe(scalar)}")
        if type_of(scalar) == "f32":
            raise CompileError(f"{role} must be an integer, not an f32; use // or int()")
        return self.word(scalar, "i32")

    def operate(self, name: str, *operands: Any) -> Any:
        if name == "matmul":
            raise CompileError("`@` does not apply to numbers; use `*`")
        if not any(isinstance(operand, Scalar) for operand in operands):
            return self._fold(name, operands)
        if name in _MIRRORED:
            name, operands = _MIRRORED[name], operands[::-1]
        common = _common_type(name, operands)
        words = [self.word(operand, common) for operand in operands]
        if name == "pos" or (name == "abs" and common == "u32"):
            return Scalar(words[0], common)
        if name == "invert":
            name, words = "xor", [*words, constant(-1, common)]
        elif name == "neg" and common != "f32":
            name, words = "sub", [constant(0, common), *words]
        opcode = _OPCODES[name][numbers.WIDTH[common] - 1] if name in _OPCODES else name
        result: Type = "boolean" if name in numbers.COMPARISONS else common
        return Scalar(self.op(opcode, *words, type=result), result)

    def _fold(self, name: str, operands: tuple[Any, ...]) -> Any:
        result = numbers.operate(name, *operands)
        if name in ("add", "mul", "pow", "lshift") and isinstance(result, int | np.uint32):
            left, right = map(int, operands)
            if name in ("pow", "lshift"):
                right = min(max(right, 0), 64)
            self.overflows += not -(1 << 31) <= numbers.python_operator(name)(left, right) < 1 << 31
        return result

    def negate(self, truth: Any) -> Any:
        """`not` of a boolean."""
        if not isinstance(truth, Scalar):
            return not truth
        return Scalar(self.op("xor", truth.word, constant(1, "boolean"), type="boolean"), "boolean")


def _common_type(name: str, operands: tuple[Any, ...]) -> Type:
    floating = name not in numbers.ON_INTEGERS or any(
        isinstance(operand, Scalar) and operand.type == "f32" for operand in operands
    )
    return numbers.operand_type(name, *(["f32"] if floating else map(type_of, operands)))


def require_scalar(value: Any) -> None:
    if isinstance(value, View):
        raise CompileError(
            f"a number is needed here, not {describe(value)} or a slice of it; index every axis, "
            "in a loop over the elements"
        )
    if not is_scalar(value):
        raise CompileError(f"a number is needed here, not {describe(value)}")
