"""Makes the constants, operations and conversions of a program."""

from __future__ import annotations

import struct
from dataclasses import dataclass
from typing import TypeVar

from pir.graph.program.nodes import (
    NOWHERE,
    Block,
    Carry,
    Const,
    Final,
    Index,
    Loc,
    Loop,
    Op,
    Statement,
    Value,
)
from tungsten.number_types import BOOLEAN, F32, I32, NumberType
from tungsten.ops import operation_for

MASK = 0xFFFFFFFF

S = TypeVar("S", bound=Statement)


def constant(number: int, type: NumberType = I32) -> Const:
    """A constant with the low 32 bits of `number`."""
    return Const(type=type, bits=number & MASK)


def signed(bits: int) -> int:
    """The low 32 bits, read in two's complement."""
    return ((bits + 0x80000000) & MASK) - 0x80000000


def float_of(bits: int) -> float:
    return float(struct.unpack("<f", struct.pack("<I", bits))[0])


def known(value: Value | None) -> int | None:
    """A constant as a signed integer, or None for anything else."""
    return signed(value.bits) if isinstance(value, Const) else None


def surely_iterates(loop: Loop) -> bool:
    """Whether a loop surely has an iteration."""
    if loop.stop is None:
        return loop.proceed is None or known(loop.proceed.init) == 1
    start, stop, step = map(known, (loop.start, loop.stop, loop.step))
    return start is not None and stop is not None and bool(step and range(start, stop, step))


def new_carry(loop: Loop, init: Value, type: NumberType, name: str = "") -> Carry:
    """Adds a carried variable to a loop. The caller sets its `next`."""
    final = Final(type=type, name=name, loc=loop.loc)
    carry = Carry(type=type, name=name, loc=loop.loc, init=init, next=init, final=final)
    loop.carries.append(carry)
    return carry


@dataclass
class Builder:
    """Appends statements to `block`, giving each the place `loc`."""

    block: Block
    loc: Loc = NOWHERE

    def emit(self, statement: S) -> S:
        statement.loc = self.loc
        self.block.append(statement)
        return statement

    def op(self, opcode: str, *args: Value, type: NumberType = I32) -> Op:
        return self.emit(Op(opcode=opcode, args=list(args), type=type))

    def apply(self, function: str, type: NumberType, *args: Value) -> Op:
        """The operation that computes a function on words of this type."""
        operation = operation_for(function, type)
        return self.op(operation.name, *args, type=operation.result or type)

    def counted_loop(self, count: Value, name: str) -> Loop:
        """An empty loop over `range(count)`."""
        index = Index(type=I32, name=name, loc=self.loc)
        return self.emit(
            Loop(index=index, start=constant(0), stop=count, step=constant(1), body=[])
        )

    def offset(self, start: Value, count: Value, step: int = 1) -> Value:
        """`start + count * step`, in as few operations as it takes."""
        first, steps = known(start), known(count)
        if steps is not None:
            if first is not None:
                return constant(first + steps * step)
            return self.op("iadd", start, constant(steps * step)) if steps else start
        if step == -1:
            return self.op("isub", start, count)
        scaled = count if step == 1 else self.op("imul", count, constant(step))
        return scaled if first == 0 else self.op("iadd", start, scaled)

    def convert(self, value: Value, source: NumberType, target: NumberType) -> Value:
        """The word of `target(value)`: integers wrap, and floats truncate and saturate."""
        if source is target:
            return value
        if target is BOOLEAN:
            return self.apply("ne", source.word, value, constant(0, source.word))
        if target is F32 or (source is F32 and not target.is_narrow):
            return self.apply(target.name, source.word, value)
        if not target.is_narrow or source is BOOLEAN:
            return value
        assert target.limits
        low, high = target.limits
        if source is F32:
            raised = self.op("imax", self.op("f2i", value), constant(low))
            return self.op("imin", raised, constant(high))
        if target.extends_sign:
            return self.apply(target.name, source.word, value)
        return self.op("and", value, constant(high))
