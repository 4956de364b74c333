"""Turns operators on scalars into operations, and folds those on compile-time numbers."""

from __future__ import annotations

import operator
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from pir.errors import CompileError
from pir.graph.program.build import Builder, constant, float_of
from pir.graph.program.nodes import Assert, Const, Joined, Load, Op, Value
from pir.lang import numbers, operators
from pir.lang.annotations import Declared
from pir.lang.frontend.signs import Signs
from pir.lang.frontend.values import Scalar, View, describe, is_scalar, type_of
from pir.lang.frontend.variables import RESULT
from pir.lang.library import dtype_named
from pir.lang.notes import Notes
from pir.lang.numbers import COMPARISONS, is_exact
from pir.lang.operators import WRAPPING
from tungsten.number_types import BOOLEAN, F32, I32, U32, WORD_BITS, NumberType

_MIRRORED = {"gt": "lt", "ge": "le"}
_GIVE_WHOLE_NUMBERS = {"floor", "ceil", "trunc", "rint", "ffloordiv", "i2f", "u2f"}
_KEEP_WHOLE_NUMBERS = {
    *("fadd", "fsub", "fmul", "fmod", "fabs", "fneg", "select"),
    *("fmin", "fmax", "fminimum", "fmaximum"),
}


@dataclass
class Arithmetic(Builder):
    """A builder whose operands are `Scalar`s and compile-time numbers: an `operators.Machine`."""

    signs: Signs = field(default_factory=Signs)
    # The first mistake of the kind that a wider type, found later in the round, could mend.
    refusal: CompileError | None = None

    def type_of(self, scalar: Any) -> NumberType:
        return type_of(scalar)

    def refuse(self, message: str) -> None:
        self.refusal = self.refusal or CompileError(message, *self.loc)

    def require(self, truth: Any, template: str, *words: Value) -> None:
        """Makes the run fail unless `truth` holds. The template shows `words` as integers."""
        if isinstance(truth, Scalar) or not truth:
            condition = truth.word if isinstance(truth, Scalar) else constant(0, BOOLEAN)
            check = Assert(condition=condition, template=template, values=list(words))
            self.emit(check).types = [I32 for _ in words]

    def see(self, scalar: Any) -> None:
        """Notes that the value of a number matters here, and not only its low 32 bits."""
        if isinstance(scalar, Scalar) and scalar.origin != "conversion":
            self.signs.seen.add((scalar.word, scalar.type))

    # Conversions

    def word(self, scalar: Any, dtype: NumberType) -> Value:
        """The word that holds a scalar once it is converted, as by a store."""
        require_scalar(scalar)
        if isinstance(scalar, Scalar):
            if dtype is F32:
                self.see(scalar)
            return self.convert(scalar.word, scalar.type, dtype)
        if dtype.limits:
            operators.check_size(self, scalar)
        return constant(numbers.to_word(scalar, dtype), dtype.word)

    def cast(self, scalar: Any, dtype: NumberType) -> Any:
        if isinstance(scalar, Scalar):
            return Scalar(self.word(scalar, dtype), dtype.word)
        require_scalar(scalar)
        return numbers.cast(scalar, dtype)

    def typed(self, scalar: Any, dtype: NumberType) -> Any:
        is_run_time = isinstance(scalar, Scalar)
        return self.cast(scalar, dtype) if is_run_time else numbers.typed(scalar, dtype)

    def integer(self, scalar: Any, role: str) -> Value:
        """The word of an index or a bound."""
        if not is_scalar(scalar):
            raise CompileError(f"{role} must be an integer, not {describe(scalar)}")
        if type_of(scalar) is F32 and not is_whole(scalar):
            raise CompileError(f"{role} must be an integer, not an f32; use // or int()")
        if not isinstance(scalar, Scalar) and not numbers.fits(scalar, I32):
            raise CompileError(f"{role} must fit an i32, from -2**31 to 2**31 - 1")
        return self.word(scalar, I32)

    def hold(self, scalar: Any, dtype: NumberType, notes: Notes, site: Hashable) -> Any:
        """Converts a number to the type of the variable that it is given to."""
        if {type_of(scalar), dtype} == {I32, U32}:
            if site in notes.checked:
                keeps = self.compute("ge", I32, scalar, 0)
                self.require(keeps, numbers.CHANGES_SIGN)
            elif isinstance(scalar, Scalar) and scalar.origin != "conversion":
                self.signs.conversions.append(((scalar.word, dtype), (notes.checked, site)))
        if isinstance(scalar, Scalar):
            held = self.cast(scalar, dtype)
            if dtype is F32 and scalar.type is not F32:
                self.signs.rounded.add((held.word, F32))
            return held
        if is_exact(scalar) and not numbers.fits(scalar, dtype):
            return self.changed(Scalar(self.word(scalar, dtype), dtype), scalar, "variable")
        return numbers.held(scalar, dtype)

    def as_declared(
        self, scalar: Any, declared: Declared, name: str
    ) -> tuple[Any, Callable[[Any], Any]]:
        """Converts a number for an annotation. Also gives how the direct call does the same."""
        role = "the result" if name == RESULT else f"`{name}`"
        if declared is int and (type_of(scalar) is U32 or is_exact(scalar)):
            if numbers.is_number(scalar) and type_of(scalar) is F32 and not scalar.is_integer():
                raise CompileError(f"{role} is annotated `int`, but is given {scalar}")
            return (int(scalar), int) if is_exact(scalar) else (scalar, operator.pos)
        if declared is float and is_exact(scalar):
            return np.float64(scalar), np.float64
        if declared is int:
            self.integer(scalar, f"{role}, which is annotated `int`,")
        dtype = dtype_named(declared)
        if isinstance(scalar, Scalar):
            converted = Scalar(self.word(scalar, dtype), dtype.word, "conversion")
            return converted, partial(numbers.cast, dtype=dtype)
        convert = partial(numbers.typed, dtype=dtype)
        if not is_exact(scalar) or numbers.fits(scalar, dtype):
            return convert(scalar), convert
        if dtype.bits < WORD_BITS or type_of(scalar) is F32:
            raise CompileError(f"{role} has type {dtype}, which cannot hold {scalar}")
        return self.changed(Scalar(self.word(scalar, dtype), dtype), scalar, "variable"), convert

    def changed(self, scalar: Scalar, given: int, holder: str) -> Scalar:
        """Notes that a number may be a constant that has wrapped, which no line should see."""
        if not self.refusal:
            error = CompileError(
                f"this {holder} has type {scalar.type}, which cannot hold {given}; write "
                f"pir.{scalar.type}({given}) to wrap it, or convert its other values",
                *self.loc,
            )
            self.signs.constants.append(((scalar.word, scalar.type), error))
        return scalar

    # Operators

    def compute(self, name: str, dtype: NumberType, *operands: Any) -> Any:
        if not any(isinstance(operand, Scalar) for operand in operands):
            return numbers.compute(name, dtype, *operands)
        if name in _MIRRORED:
            name, operands = _MIRRORED[name], operands[::-1]
        words = [self.word(operand, dtype) for operand in operands]
        if name == "pos" or (name == "abs" and dtype is U32):
            return Scalar(words[0], dtype)
        if name == "invert":
            name, words = "xor", [*words, constant(-1, dtype)]
        elif name == "neg" and dtype is not F32:
            name, words = "sub", [constant(0, dtype), *words]
        result = self.apply(name, dtype, *words)
        return Scalar(result, result.type)

    def operate(self, name: str, *operands: Any) -> Any:
        return operators.operate(self, name, *operands)

    def operate_at(self, notes: Notes, site: Hashable, name: str, *operands: Any) -> Any:
        """Applies an operator of the kernel's own, and notes the types for the direct call."""
        if name == "matmul":
            raise CompileError("`@` does not apply to numbers; use `*`")
        if not any(isinstance(operand, Scalar) for operand in operands):
            return self.operate(name, *operands)
        read = self._as_read(notes, site, name, operands)
        if name in COMPARISONS and len({type_of(x) is F32 for x in read}) == 2:
            read = self._beside_a_float(notes, site, read)
        notes.operands[site] = tuple(x.type if isinstance(x, Scalar) else None for x in read)
        result = self.operate(name, *read)
        if not isinstance(result, Scalar):
            return result
        if isinstance(name, NumberType):
            return Scalar(result.word, result.type, "conversion")
        unsigned = [x for x in operands if type_of(x) is U32]
        if result.type is U32 and (name in ("int", "whole") or all(map(_is_int, unsigned))):
            return Scalar(result.word, U32, "int") if unsigned else result
        return result

    def _as_read(
        self, notes: Notes, site: Hashable, name: str, operands: tuple[Any, ...]
    ) -> list[Any]:
        """The operands, each integer with the sign that best keeps Python's value."""
        types = {type_of(x) for x in operands}
        if name in WRAPPING and F32 not in types:
            for count in operands[1:] if name in ("lshift", "pow") else ():
                self.see(count)
            signed = any(x.type is I32 if isinstance(x, Scalar) else x < 0 for x in operands)
            if name in ("sub", "neg", "invert") or (signed and name != "and"):
                return [Scalar(x.word, I32) if _is_int(x) else x for x in operands]
            return list(operands)
        read = list(operands)
        for position, x in enumerate(operands):
            wraps = name in ("int", "whole") or isinstance(name, NumberType) or _is_mask(name, read)
            if not wraps:
                self.see(x)
            may_wrap = isinstance(x, Scalar) and x.type is I32 and x.origin != "conversion"
            if may_wrap and U32 in types and F32 not in types:
                self.signs.meetings.append((x.word, (notes.unsigned, (site, position))))
                if (site, position) in notes.unsigned:
                    read[position] = Scalar(x.word, U32)
        return read

    def _beside_a_float(self, notes: Notes, site: Hashable, pair: list[Any]) -> list[Any]:
        """An integer and an f32 that are compared: both as f32s, if that comes to the same."""
        integer, real = sorted(pair, key=lambda x: type_of(x) is F32)
        if isinstance(integer, Scalar) and isinstance(real, Scalar):
            self.signs.comparisons.append(((real.word, F32), (notes.rounding, site)))
        rounds = site in notes.rounding or _is_small(integer)
        return [self.cast(x, F32) for x in pair] if rounds and isinstance(real, Scalar) else pair

    def negate(self, truth: Any) -> Any:
        """`not` of a boolean."""
        return self.operate("invert", truth)


def _is_int(scalar: Any) -> bool:
    return isinstance(scalar, Scalar) and scalar.origin == "int"


def _is_mask(name: str, operands: list[Any]) -> bool:
    return name == "mod" and is_exact(operands[1]) and operands[1] == 1 << 32


def _is_small(scalar: Any) -> bool:
    """Whether it is a run-time integer that an f32 surely holds."""
    word = scalar.word if isinstance(scalar, Scalar) else None
    return isinstance(word, Load) and word.memory.dtype.is_narrow and scalar.type is I32


def is_whole(real: Any) -> bool:
    """Whether a float surely has no fraction, as after `np.floor`, and so may be an index."""
    if not isinstance(real, Scalar):
        return isinstance(real, np.floating) and real.is_integer()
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


def require_scalar(value: Any) -> None:
    if isinstance(value, View):
        raise CompileError(
            f"a number is needed here, not {describe(value)} or a slice of it; index every axis, "
            "or reduce it, as with `.sum()` or `.any()`"
        )
    if not is_scalar(value):
        raise CompileError(f"a number is needed here, not {describe(value)}")
