"""Removes values that nothing uses, and loops that do nothing."""

from pir.graph.program import Access, Alloc, Block, Loop, Node, Parallel, Statement, Tap
from pir.graph.rewrite import expand
from pir.graph.scopes import Scopes
from pir.passes.state import Compilation


def remove_dead_code(work: Compilation) -> None:
    scopes = Scopes(work.program)
    live: set[Node] = set()
    # An unused load stays: it may be out of range, and its traffic may be the point.
    pending: list[Node] = [node for node in scopes.places if isinstance(node, Access | Tap)]
    pending += work.program.results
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
            wanted = statement.memory in scopes.accesses
        else:
            wanted = statement in live
        if wanted:
            block.append(statement)

    expand(work.program.body, keep)
