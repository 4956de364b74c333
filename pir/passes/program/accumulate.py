"""Rewrites a reduction so that its variable passes through one operation per iteration."""

from pir.graph.analysis.reductions import find_updates
from pir.graph.analysis.scopes import Scopes
from pir.graph.program.rewrite import Emitter
from pir.passes.state import ProgramState


def accumulate(state: ProgramState) -> None:
    scopes = Scopes(state.program)
    for loop in scopes.loops:
        for carry in loop.carries:
            reduction = find_updates(carry, carry.next, carry, scopes)
            if reduction and reduction.exact and not reduction.nested and len(reduction.seen) > 1:
                emit = Emitter(loop.body, reduction.updates[0].loc)
                added = reduction.contribution(emit)
                carry.next = emit(reduction.opcode, carry, added, name=carry.name, type=carry.type)
                state.decide(emit.loc, f"{carry.name} takes one {reduction.opcode} per iteration")
