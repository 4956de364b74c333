"""Works out which accesses must wait for which.

The plain order has a token from each access to every later one that it may conflict with, and a
credit back. Optimisation keeps only what dependences need, with as much slack as they allow.
"""

from collections.abc import Iterator
from itertools import combinations, pairwise, permutations
from math import prod

from pir.graph.affine import static_firings
from pir.graph.contexts import Ordering
from pir.graph.dependence import Dependences, Subscripts
from pir.graph.program import Access, Store
from pir.passes.state import Compilation
from tungsten.netlist import LinkRole

_ROUND_TRIPS = {"sram": 14, "dram": 64}  # about the cycles from a read to its write's token

Wait = tuple[int, int, LinkRole]  # level, initial tokens, role


def order_accesses(work: Compilation) -> None:
    analysis = Dependences(work.program)
    places = analysis.scopes.places
    fifo_operations: list[Access] = []
    for memory, accesses in analysis.scopes.accesses.items():
        fifo = memory.space == "fifo"
        fifo_operations += accesses if fifo else []
        if not any(isinstance(access, Store) for access in accesses) and not fifo:
            continue
        for first, second in permutations(accesses, 2):
            writes = isinstance(first, Store) + isinstance(second, Store)
            if fifo:
                conflict = writes != 1 and not places[first].beside(places[second])
                conflict &= getattr(first, "reader", 0) == getattr(second, "reader", 0)
            else:
                conflict = writes > 0
            if conflict and _can_be_waited_for(first, second, analysis):
                find = _plain if fifo or work.options.opt_level == 0 else _needed
                work.orderings += [
                    Ordering(first, second, *w) for w in find(first, second, analysis, work)
                ]

    # A task blocks at its first FIFO operation that cannot go on, as it does in the direct call.
    fifo_operations.sort(key=lambda access: places[access].position)
    neighbours = set(pairwise(fifo_operations))
    for first, second in combinations(fifo_operations, 2):
        puts = isinstance(first, Store) and isinstance(second, Store)
        # Puts to one queue are ordered above. A multicast's form a chain, so that none runs ahead
        # of the slowest reader.
        chained = first.memory is not second.memory and (first, second) in neighbours
        if puts and first.memory.label == second.memory.label and not chained:
            continue
        if not places[first].beside(places[second]) and _can_be_waited_for(first, second, analysis):
            level = places[first].shared_depth(places[second])
            work.orderings.append(Ordering(first, second, level, 0, "token"))
    work.decisions.append(f"{len(work.orderings)} orderings")


def _can_be_waited_for(first: Access, second: Access, analysis: Dependences) -> bool:
    """A daemon never ends, so nothing outside it waits for it."""
    daemon = analysis.scopes.places[first].daemon
    return daemon is None or daemon is analysis.scopes.places[second].daemon


def _plain(first: Access, second: Access, analysis: Dependences, _: Compilation) -> Iterator[Wait]:
    here, there = analysis.scopes.places[first], analysis.scopes.places[second]
    level = here.shared_depth(there)
    if here.position < there.position and not here.beside(there):
        yield level, 0, "token"
    elif level:
        fresh = level <= len(analysis.scopes.home(first.memory).loops)
        yield level, 1, "credit" if fresh else "recurrence"


def _needed(
    first: Access, second: Access, analysis: Dependences, work: Compilation
) -> Iterator[Wait]:
    here, there = analysis.scopes.places[first], analysis.scopes.places[second]
    shared, layout = here.shared_depth(there), work.layouts[first.memory]
    forward = here.position < there.position and not here.beside(there)
    subscripts = analysis.subscripts(first, second)
    if forward and analysis.overlap(subscripts, shared):
        yield shared, 0, "token"
        return

    carried: dict[int, int] = {}  # by level, in firings
    for level in range(layout.level + 1, shared + 1):
        if (distance := analysis.distance(first, subscripts, level)) is not None:
            loop = here.loops[level - 1]
            firings = -(-(distance - loop.lanes + 1) // loop.stride)
            carried[level] = max(firings, 0 if forward else 1)
    waits = _spread(first, subscripts, carried, shared, analysis, work.arch.fifo_depth) or [
        (level, min(firings, work.arch.fifo_depth)) for level, firings in reversed(carried.items())
    ]
    for level, initial in waits:
        yield level, initial, "recurrence" if initial else "token"
        if initial <= 1:  # waiting for the previous iteration here covers every outer loop
            return
    if layout.level:
        yield layout.level, layout.buffers, "credit"


def _spread(
    first: Access,
    subscripts: Subscripts,
    carried: dict[int, int],
    shared: int,
    analysis: Dependences,
    most: int,
) -> list[tuple[int, int]]:
    """One finer wait, if the inner loops of both accesses visit the same elements in step.

    An element is then not touched again until those loops come round, so the second access can
    follow the first at that distance, instead of waiting for it to finish.
    """
    if not carried or (deepest := max(carried)) == shared:
        return []
    inner = analysis.scopes.places[first].loops[deepest:shared]
    trips = [static_firings(loop) or 0 for loop in inner]
    indices = {loop.index for loop in inner}
    in_step = [
        (a, b)
        for a, b in subscripts
        if a == b
        and all(t in indices or analysis.scopes.variance(t) < min(carried) for t in a.terms)
    ]
    levels = range(deepest + 1, shared + 1)
    if not all(trips) or any(analysis.distance(first, in_step, level) for level in levels):
        return []
    rounds = carried[deepest] if len(carried) == 1 else 1
    options = [(k, min(most, rounds * prod(trips[:k]))) for k in range(len(trips) + 1)]
    round_trip = _ROUND_TRIPS[first.memory.space]

    def rate(option: tuple[int, int]) -> float:
        firings = prod(trips[option[0] :])  # for each token
        return option[1] * firings / (firings + round_trip)

    below, initial = max(options, key=rate)
    return [(deepest + below, initial)]
