"""Cuts each operation that is longer than a PCU into parts that take a PCU each.

With 4 stages in a PCU and 6 in `exp`, `y = exp(x)` becomes

    t = exp(x)  # 4 stages
    y = mov(t)  # the other 2
"""

from dataclasses import replace

from pir.graph.analysis.scopes import Scopes
from pir.graph.program.nodes import Block, Op, Statement
from pir.graph.program.rewrite import expand
from pir.passes.state import ProgramState
from tungsten.netlist import Part


def span_tiles(state: ProgramState) -> None:
    scopes, room = Scopes(state.program), state.arch.pcu.stages

    def visit(op: Statement, block: Block) -> None:
        if isinstance(op, Op) and not op.part:
            whole, loops = op.opcode, scopes.places[op].loops
            stages = state.arch.stages_of(whole, loops[-1].lanes if loops else 1)
            if stages > room:
                state.decide(op.loc, f"{whole} takes {stages} stages, so it spans several PCUs")
            while stages > room:
                stages -= room
                earlier = replace(op, part=Part(opcode=whole, stages=room, left=stages))
                block.append(earlier)
                op.opcode, op.args = "mov", [earlier]
                op.part = Part(opcode=whole, stages=stages)
        block.append(op)

    expand(state.program.body, visit)
