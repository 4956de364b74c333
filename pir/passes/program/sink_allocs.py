"""Makes a scratchpad fresh in each iteration of a loop that rewrites all that it then reads."""

from pir.graph.analysis.affine import Facts
from pir.graph.analysis.scopes import Scopes
from pir.graph.program.build import known
from pir.graph.program.nodes import Access, Alloc, Block, Load, Loop, Statement, Store, Value
from pir.graph.program.rewrite import expand
from pir.passes.state import ProgramState


def sink_allocs(state: ProgramState) -> None:
    scopes, facts = Scopes(state.program), Facts(state.program.body)
    homes: dict[Alloc, Loop] = {}
    for memory, alloc in scopes.allocs.items():
        first, *others = accesses = scopes.accesses[memory]
        if memory.space != "sram" or not isinstance(first, Store) or not others:
            continue
        place = scopes.places[first]
        level = min(place.shared_depth(scopes.places[other]) for other in others)
        loads = [access for access in accesses if isinstance(access, Load)]
        if level > scopes.depth(alloc) and all(
            _covers(first, a, level, scopes, facts) for a in loads
        ):
            homes[alloc] = loop = place.loops[level - 1]
            assert memory.label is not None
            state.source.memories[memory.label].loop = loop.label
            state.decide(
                alloc.loc, f"{memory.name} carries nothing round the loop at line {loop.loc.line}"
            )

    def visit(statement: Statement, block: Block) -> None:
        if statement not in homes:
            block.append(statement)

    expand(state.program.body, visit)
    for alloc, loop in homes.items():
        loop.body.insert(0, alloc)


def _covers(store: Store, load: Access, level: int, scopes: Scopes, facts: Facts) -> bool:
    """Whether the store fills a box of the memory, and ends, before the load reads within it."""
    here, there = scopes.places[store], scopes.places[load]
    sweeps: dict[Value, Loop] = {loop.index: loop for loop in here.loops[level:]}
    if store.enable is not None or here.shared_depth(there) > level or here.beside(there):
        return False
    for written, read in zip(store.indices, load.indices, strict=True):
        first = last = facts.exact(written)
        if loop := sweeps.pop(written, None):
            if loop.stop is None or loop.enable is not None or known(loop.step) != 1:
                return False
            first, last = facts.exact(loop.start), facts.exact(loop.stop).shifted(-1)
        if any(scopes.variance(atom) > level for atom in (*first.terms, *last.terms)):
            return False
        wanted = facts.exact(read)
        if facts.lowest(wanted.plus(first, -1)) < 0 or facts.highest(wanted.plus(last, -1)) > 0:
            return False
    return not sweeps
