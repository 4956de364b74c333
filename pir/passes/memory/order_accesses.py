"""Works out which accesses must wait for which.

The plain order has a token from each access to every later one that it may conflict with, and a
credit back. Optimisation keeps only what dependences need, with as much slack as they allow.
"""

from collections.abc import Iterator
from itertools import pairwise
from math import prod

from pir.cost.latency import update_in_place
from pir.graph.analysis.affine import static_firings
from pir.graph.analysis.dependence import Dependences, Subscripts
from pir.graph.contexts.memory import Ordering
from pir.graph.program.nodes import Access, Carry, Load, Op, Store
from pir.passes.memory.chains import Chains
from pir.passes.memory.following import row_loop
from pir.passes.state import MemoryState
from tungsten.arch import Arch
from tungsten.netlist import LinkRole

Token = tuple[int, int, LinkRole]  # its level, how many there are at the start, and its role


def order_accesses(state: MemoryState) -> None:
    analysis = Dependences(state.program)
    places = analysis.scopes.places
    fifo_operations: list[Access] = []
    for memory, accesses in analysis.scopes.accesses.items():
        fifo = memory.space == "fifo"
        fifo_operations += accesses if fifo else []
        if fifo or any(isinstance(access, Store) for access in accesses):
            _order_one_memory(accesses, analysis, state)

    fifo_operations.sort(key=lambda access: places[access].position)
    _order_fifo_operations(fifo_operations, analysis, state)
    state.decide(None, f"{len(state.plan.orderings)} orderings")


def _order_fifo_operations(
    accesses: list[Access], analysis: Dependences, state: MemoryState
) -> None:
    """A task blocks at its first FIFO operation that cannot go on, as in the direct call."""
    places, neighbours = analysis.scopes.places, set(pairwise(accesses))

    def rule(first: Access, second: Access) -> list[Ordering]:
        puts = isinstance(first, Store) and isinstance(second, Store)
        # Puts to one queue have their own order. A multicast's form a chain, so that none runs
        # ahead of the slowest reader.
        chained = first.memory is not second.memory and (first, second) in neighbours
        if puts and first.memory.label == second.memory.label and not chained:
            return []
        if places[first].beside(places[second]) or not _can_be_waited_for(first, second, analysis):
            return []
        level = places[first].shared_depth(places[second])
        slack = state.arch.fifo_depth if _would_close_a_cycle(first, second, analysis) else 0
        slack = max(slack, int(_move_together(first, second, analysis)))
        return [Ordering(first, second, level, slack, "token")]

    Chains(accesses, rule, analysis.scopes, state.plan).order_forward()


def _move_together(first: Access, second: Access, analysis: Dependences) -> bool:
    """Whether both move vectors in one loop of the source, where their elements alternate.

    The second then waits only for the first's previous vector. But a put still waits for a get.
    """
    if not first.lanes or not second.lanes:
        return False
    here, there = (analysis.scopes.places[access].loops[-1] for access in (first, second))
    return here.label == there.label and not (isinstance(first, Load) and isinstance(second, Store))


def _would_close_a_cycle(put: Access, get: Access, analysis: Dependences) -> bool:
    """Whether a put waits for a get of the iteration before, as in a delay element.

    Strict order would make each iteration a round trip, so such a put counts as in flight.
    """
    scopes = analysis.scopes
    if not isinstance(put, Store) or scopes.places[put][:2] != scopes.places[get][:2]:
        return False
    depth, seen, pending = scopes.depth(put), set(), [*put.operands()]
    while pending:
        value = pending.pop()
        if value not in seen and scopes.depth(value) == depth and isinstance(value, Op | Carry):
            pending += value.operands()
        seen.add(value)
    return isinstance(get, Load) and get in seen


def _order_one_memory(accesses: list[Access], analysis: Dependences, state: MemoryState) -> None:
    memory = accesses[0].memory
    plain = memory.space == "fifo" or state.attempt.options.opt_level == 0
    layout = state.plan.layouts[memory]

    def rule(first: Access, second: Access) -> list[Ordering]:
        if not _conflict(first, second, analysis):
            return []
        waits = list((_plain if plain else _needed)(first, second, analysis, state))
        rows = row_loop(first, second, analysis) if waits and not plain else None
        return [Ordering(first, second, *wait, None if wait[1] else rows) for wait in waits]

    chains = Chains(accesses, rule, analysis.scopes, state.plan)
    chains.order_forward()
    chains.order_backward(lambda level: layout.buffers if level == layout.level else 1)


def _conflict(first: Access, second: Access, analysis: Dependences) -> bool:
    if first.memory.space != "fifo":
        conflict = isinstance(first, Store) or isinstance(second, Store)
    elif analysis.scopes.places[first].beside(analysis.scopes.places[second]):
        conflict = False
    elif isinstance(first, Load) and isinstance(second, Load):
        conflict = first.reader == second.reader
    else:
        conflict = isinstance(first, Store) and isinstance(second, Store)
    return conflict and _can_be_waited_for(first, second, analysis)


def _can_be_waited_for(first: Access, second: Access, analysis: Dependences) -> bool:
    """A daemon never ends, so nothing outside it waits for it."""
    daemon = analysis.scopes.places[first].daemon
    return daemon is None or daemon is analysis.scopes.places[second].daemon


def _plain(first: Access, second: Access, analysis: Dependences, _: MemoryState) -> Iterator[Token]:
    here, there = analysis.scopes.places[first], analysis.scopes.places[second]
    level = here.shared_depth(there)
    if here.position < there.position and not here.beside(there):
        yield level, 0, "token"
    elif level:
        fresh = level <= len(analysis.scopes.home(first.memory).loops)
        yield level, 1, "credit" if fresh else "recurrence"


def _needed(
    first: Access, second: Access, analysis: Dependences, state: MemoryState
) -> Iterator[Token]:
    if analysis.never_meet(first, second):
        return
    here, there = analysis.scopes.places[first], analysis.scopes.places[second]
    shared, layout = here.shared_depth(there), state.plan.layouts[first.memory]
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
    waits = _spread(first, subscripts, carried, shared, analysis, state.arch) or [
        (level, min(firings, state.arch.fifo_depth)) for level, firings in reversed(carried.items())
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
    arch: Arch,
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
    options = [(k, min(arch.fifo_depth, rounds * prod(trips[:k]))) for k in range(len(trips) + 1)]
    round_trip = update_in_place(arch, first.memory.space)

    def rate(option: tuple[int, int]) -> float:
        firings = prod(trips[option[0] :])  # for each token
        return option[1] * firings / (firings + round_trip)

    below, initial = max(options, key=rate)
    return [(deepest + below, initial)]
