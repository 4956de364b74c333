"""Turns a flag that can only go off into an `and`, and one that can only go on into an `or`.

    if ok and not (x > 0):
        ok = False            ->    ok &= x > 0

It tries the iteration with the flag off and with it on, so any spelling will do.
"""

from functools import partial

from pir.graph.analysis.affine import Facts
from pir.graph.analysis.reductions import find_updates
from pir.graph.analysis.scopes import Scopes
from pir.graph.program.build import constant, known
from pir.graph.program.nodes import Block, Carry, Op, Value
from pir.graph.program.rewrite import Emitter, computed_from
from pir.passes.program.algebra import cheaper
from pir.passes.state import ProgramState
from tungsten.number_types import BOOLEAN, F32


def fold_flags(state: ProgramState) -> None:
    scopes, facts = Scopes(state.program), Facts(state.program.body)
    for loop in (loop for loop in scopes.loops if loop.stop is not None):
        for flag in loop.carries:
            if flag.type is F32 or not facts.within(flag.init, 2):
                continue
            if flag.type is BOOLEAN and find_updates(flag, flag.next, flag, scopes):
                continue
            readers = computed_from(flag, loop.body)
            ops = [op for op in loop.body if op in readers and isinstance(op, Op)]
            added: Block = []
            off, on = (_next_if(flag, bit, ops, facts, added) for bit in (0, 1))
            opcode, other = ("and", on) if known(off) == 0 else ("or", off)
            is_flag = facts.within(other, 2) and (opcode == "and" or known(on) == 1)
            if is_flag and flag.next in ops:
                emit = Emitter(added, flag.next.loc)
                flag.type = BOOLEAN
                flag.next = emit(opcode, flag, other, name=flag.name, type=BOOLEAN)
                loop.body += added
                state.decide(emit.loc, f"{flag.name} takes one {opcode} per iteration")


def _next_if(flag: Carry, bit: int, ops: list[Op], facts: Facts, block: Block) -> Value:
    """The flag's next value, in an iteration that begins with it so."""
    values: dict[Value, Value] = {flag: constant(bit, BOOLEAN)}

    def make(like: Op, opcode: str, *args: Value) -> Value:
        op = Op(opcode=opcode, args=list(args), type=like.type, loc=like.loc)
        return cheaper(op, facts, partial(make, like)) or Emitter(block, like.loc).emit(op)

    for op in ops:
        values[op] = make(op, op.opcode, *(values.get(arg, arg) for arg in op.args))
    return values.get(flag.next, flag.next)
