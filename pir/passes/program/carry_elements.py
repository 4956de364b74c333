"""Keeps an element beside the variable that holds its index, instead of loading it again.

    if a[i] > a[where]:          if a[i] > best:
        where = i           ->       best, where = a[i], i

What is computed from the element alone, such as `abs(a[where])`, is kept likewise.
"""

from collections.abc import Callable, Hashable

from pir.graph.analysis.conditions import all_of, assignment
from pir.graph.analysis.scopes import Scopes
from pir.graph.program.build import new_carry
from pir.graph.program.nodes import (
    Block,
    Carry,
    Const,
    Load,
    Loop,
    Op,
    Statement,
    Store,
    Value,
    walk,
)
from pir.graph.program.rewrite import Cloner, Emitter, expand, substitute
from pir.passes.program.hoisting import can_tell_if_entered, entered, hoist, is_hoistable
from pir.passes.state import ProgramState


def carry_elements(state: ProgramState) -> None:
    scopes = Scopes(state.program)
    replacements: dict[Value, Value] = {}

    def visit(loop: Statement, before: Block) -> None:
        if isinstance(loop, Loop) and loop.stop is not None and can_tell_if_entered(loop):
            for carry in [carry for carry in loop.carries if assignment(carry).conditions]:
                twins = _twins(carry, loop, scopes)
                if loads := [value for value in twins if isinstance(value, Load)]:
                    replacements.update(_carry(carry, twins, scopes, before))
                    text = f"the element of {loads[0].memory.name} at {carry.name} is carried too"
                    state.decide(loads[0].loc, text)
        before.append(loop)

    expand(state.program.body, visit)
    substitute(state.program, replacements)


def _twins(carry: Carry, loop: Loop, scopes: Scopes) -> dict[Op | Load, Value]:
    """Each value that follows from the carry alone, and the same for what the carry is given."""
    written = {store.memory for store in walk(loop.body) if isinstance(store, Store)}

    def is_steady(load: Load) -> bool:
        changes = load.memory in written or load.memory.space == "fifo"
        return not (changes or load.hazards or load.enable)

    pure = [s for s in loop.body if isinstance(s, Op) or (isinstance(s, Load) and is_steady(s))]
    existing = {_key(value, lambda operand: operand): value for value in pure}
    twins: dict[Value, Value] = {carry: assignment(carry).value}
    for value in pure:
        varying = [x for x in value.operands() if not is_hoistable(x, scopes.depth(loop), scopes)]
        twin = existing.get(_key(value, lambda operand: twins.get(operand, operand)))
        if twin and varying and all(operand in twins for operand in varying):
            twins[value] = twin
    return {value: twins[value] for value in pure if value in twins}


def _key(value: Op | Load, change: Callable[[Value], Value]) -> Hashable:
    operands = [x.bits if isinstance(x, Const) else x for x in map(change, value.operands())]
    return value.opcode if isinstance(value, Op) else value.memory, *operands


def _carry(
    index: Carry, twins: dict[Op | Load, Value], scopes: Scopes, before: Block
) -> dict[Value, Value]:
    loop, clone, carries = scopes.owners[index], Cloner(), dict[Value, Value]()
    clone.values[index] = index.init
    enable = entered(loop, Emitter(before, loop.loc))
    loop.body = [statement for statement in loop.body if statement not in twins]
    emit = Emitter(loop.body, index.next.loc)
    moves = all_of(assignment(index).conditions, emit)
    for value, twin in twins.items():
        for operand in value.operands():
            hoist(operand, scopes.depth(loop), scopes, before, clone)
        before.append(first := clone(value))
        if isinstance(first, Load):
            first.enable, first.order = enable, loop.order
        carries[value] = carry = new_carry(loop, first, value.type, value.name or "element")
        carry.next = emit("select", moves, twin, carry, type=value.type)
    return carries
