"""Removes values that nothing uses, and loops that do nothing."""

from math import prod

from pir.graph.analysis.scopes import Scopes
from pir.graph.program.build import known
from pir.graph.program.nodes import (
    Access,
    Alloc,
    Block,
    Hazard,
    Load,
    Loop,
    Node,
    Parallel,
    Statement,
    Store,
    Tap,
)
from pir.graph.program.rewrite import expand
from pir.passes.state import ProgramState

_MOST_REGISTERS = 1024


def remove_dead_code(state: ProgramState) -> None:
    scopes = Scopes(state.program)
    unread = _unread_registers(scopes) | {node for node in scopes.places if _is_idle_probe(node)}
    live: set[Node] = set()
    # An unused load stays: it may be out of range, and its traffic may be the point.
    pending: list[Node] = [node for node in scopes.places if isinstance(node, Access | Tap)]
    pending = [node for node in pending if node not in unread] + [*state.program.results]
    while pending:
        node = pending.pop()
        if node in live or node not in scopes.places:
            continue
        live.add(node)
        pending += node.operands()
        pending += scopes.places[node].loops[-1:]
        if node in scopes.carries:
            pending.append(scopes.carries[node])
        if isinstance(node, Loop) and node.proceed is not None:
            pending.append(node.proceed)

    def keep(statement: Statement, block: Block) -> None:
        if isinstance(statement, Loop):
            statement.carries = [carry for carry in statement.carries if carry in live]
        if isinstance(statement, Parallel):
            statement.tasks = [task for task in statement.tasks if task.body]
            wanted = bool(statement.tasks)
        elif isinstance(statement, Alloc):
            wanted = not live.isdisjoint(scopes.accesses.get(statement.memory, ()))
        else:
            wanted = statement in live
        if wanted:
            block.append(statement)

    expand(state.program.body, keep)


def _is_idle_probe(node: Node) -> bool:
    return isinstance(node, Load) and node.probe and Hazard.UNWRITTEN not in node.hazards


def _unread_registers(scopes: Scopes) -> set[Node]:
    """The stores to small scratchpads with fixed indices, once all their loads are forwarded."""

    def is_plain_store(access: Access) -> bool:
        axes = zip(map(known, access.indices), access.memory.shape, strict=False)
        cannot_fail = Hazard.RACE not in access.hazards and all(k in range(n) for k, n in axes)
        return isinstance(access, Store) and cannot_fail

    return {
        access
        for memory, accesses in scopes.accesses.items()
        if memory.space == "sram" and prod(memory.shape) <= _MOST_REGISTERS
        if all(access.lanes is None and is_plain_store(access) for access in accesses)
        for access in accesses
    }
