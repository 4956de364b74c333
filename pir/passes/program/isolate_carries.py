"""Gives each carried variable an operation in its own loop's body that makes its next value.

The context with that operation holds the variable. Deeper loops read it through a copy, so that
no context needs more than two ports for it.
"""

from pir.graph.analysis.scopes import Scopes
from pir.graph.program.nodes import Carry, Const, Loop, Op, Param, Value
from pir.graph.program.rewrite import Emitter
from pir.passes.state import ProgramState


def isolate_carries(state: ProgramState) -> None:
    scopes = Scopes(state.program)
    spanning = {carry for chain in accumulators(scopes) for carry in chain[1:]}
    for loop in scopes.loops:
        for carry in loop.carries:
            if carry not in spanning:
                _copy_for_inner_loops(carry, loop, scopes)
    for loop in scopes.loops:
        for carry in loop.carries:
            if carry not in spanning and not _made_in_body(carry, scopes):
                loc = carry.next.loc if carry.next.loc.line else loop.loc
                carry.next = Emitter(loop.body, loc)("mov", carry.next, name=carry.name)

    emit = Emitter(state.program.body, state.program.loc)
    state.program.results = [
        emit("mov", value) if isinstance(value, Const | Param) else value
        for value in state.program.results
    ]


def accumulators(scopes: Scopes) -> list[list[Carry]]:
    """Each carry that an op updates, then the outer carries that merely hand it on."""
    chains = []
    for loop in scopes.loops:
        for carry in loop.carries:
            if _made_in_body(carry, scopes):
                chain = [carry]
                private = scopes.users[carry] == [carry.next] and carry is not loop.proceed
                while private and (outer := _handing_on(chain[-1], scopes)):
                    chain.append(outer)
                chains.append(chain)
    return chains


def _made_in_body(carry: Carry, scopes: Scopes) -> bool:
    return isinstance(carry.next, Op) and scopes.depth(carry.next) == scopes.depth(carry)


def _handing_on(inner: Carry, scopes: Scopes) -> Carry | None:
    outer = inner.init
    if not isinstance(outer, Carry) or outer is scopes.owners[outer].proceed:
        return None
    return outer if outer.next is inner.final and scopes.users[outer] == [inner] else None


def _copy_for_inner_loops(carry: Carry, loop: Loop, scopes: Scopes) -> None:
    depth = scopes.depth(carry)
    inner = [u for u in scopes.users[carry] if isinstance(u, Loop) or scopes.depth(u) > depth]
    if inner:
        emit = Emitter([], carry.loc if carry.loc.line else loop.loc)
        copy: Value = emit("mov", carry, name=carry.name)
        loop.body[:0] = emit.block
        for user in inner:
            user.map_operands(lambda value: copy if value is carry else value)
