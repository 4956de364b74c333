"""Replaces one memory by several, for the passes that copy and split memories."""

import copy
from collections.abc import Callable, Mapping
from dataclasses import replace

from pir.graph.program.nodes import Access, Alloc, Block, Load, Memory, Program, Statement, Value
from pir.graph.program.rewrite import Emitter, expand, substitute

# Gives the instances that an access goes to, each with a further condition or None.
Dispatch = Callable[[Access, Emitter], list[tuple[Memory, Value | None]]]


def instances(memory: Memory, count: int) -> list[Memory]:
    return [replace(memory) for _ in range(count)]


def to_all(parts: list[Memory]) -> Dispatch:
    return lambda _access, _emit: [(part, None) for part in parts]


def replicate(
    program: Program,
    plans: dict[Memory, tuple[list[Memory], Dispatch]],
    opcodes: Mapping[Memory, str] | None = None,
) -> None:
    """Where a load goes to several instances, the memory's opcode combines what they give.

    Without one, all but one of them must give 0.
    """
    replacements: dict[Value, Value] = {}

    def visit(statement: Statement, block: Block) -> None:
        if not isinstance(statement, Alloc | Access) or statement.memory not in plans:
            return block.append(statement)
        parts, route = plans[statement.memory]
        if isinstance(statement, Alloc):
            return block.extend(Alloc(memory=part, loc=statement.loc) for part in parts)
        emit = Emitter(block, statement.loc)
        loads: list[Value] = []
        for part, condition in route(statement, emit):
            access = copy.copy(statement)
            access.memory = part
            if condition is not None:
                access.enable = emit.both(access.enable, condition)
            block.append(access)
            if isinstance(access, Load):
                loads.append(access)
        if isinstance(statement, Load):
            opcode = (opcodes or {}).get(statement.memory, "or")
            replacements[statement] = emit.tree(opcode, loads, statement.name)

    if plans:
        expand(program.body, visit)
        substitute(program, replacements)
