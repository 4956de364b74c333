"""Replaces each branch by predicates on what it does, and selections of what it computes."""

from pir.graph.program.nodes import Block, Effect, If, Loop, Nest, Parallel, Value, walk
from pir.graph.program.rewrite import Emitter, substitute
from pir.passes.state import ProgramState


def predicate(state: ProgramState) -> None:
    joined: dict[Value, Value] = {}
    state.program.body = _flatten(state.program.body, None, joined)
    substitute(state.program, joined)


def _flatten(block: Block, enable: Value | None, joined: dict[Value, Value]) -> Block:
    flat: Block = []
    for statement in block:
        if isinstance(statement, If):
            _flatten_branch(statement, enable, joined, flat)
            continue
        if isinstance(statement, Effect):
            statement.enable = enable
        if isinstance(statement, Loop | Nest):
            # A loop that is not enabled is empty, so its body needs no predicate.
            statement.body = _flatten(statement.body, None, joined)
        elif isinstance(statement, Parallel):
            for task in statement.tasks:
                task.body = _flatten(task.body, enable, joined)
        flat.append(statement)
    return flat


def _flatten_branch(
    branch: If, enable: Value | None, joined: dict[Value, Value], flat: Block
) -> None:
    emit = Emitter(flat, branch.loc)
    then = _flatten(branch.then, emit.both(enable, branch.condition), joined)
    flat += then
    opposite = emit.both(enable, emit.negation(branch.condition))
    otherwise = _flatten(branch.otherwise, opposite, joined)
    flat += otherwise
    for join in branch.joins:
        if _falls_back(join.then, join.otherwise, then):
            joined[join] = join.then
        elif _falls_back(join.otherwise, join.then, otherwise):
            joined[join] = join.otherwise
        else:
            choice = branch.condition, join.then, join.otherwise
            joined[join] = emit("select", *choice, name=join.name, type=join.type)


def _falls_back(value: Value, other: Value, side: Block) -> bool:
    """Whether `value` is `other` anyway when the loops on its side of the branch are empty."""
    inits: dict[Value, Value] = {
        carry.final: carry.init
        for loop in walk(side)
        if isinstance(loop, Loop)
        for carry in loop.carries
    }
    while value in inits:
        value = inits[value]
        if value is other:
            return True
    return False
