"""Decides whether a loop's iterations may run side by side, and if not, says why."""

from collections import defaultdict
from collections.abc import Container
from dataclasses import dataclass, field
from itertools import product

from pir.graph.analysis.dependence import Dependences
from pir.graph.analysis.reductions import Reduction, find_reduction
from pir.graph.analysis.running import Leader, find_latch, find_leader, is_only_assigned
from pir.graph.analysis.scopes import Scopes
from pir.graph.program.nodes import (
    Access,
    Alloc,
    Carry,
    Loop,
    Memory,
    Parallel,
    Store,
    walk,
)
from pir.passes.program.par.array_sums import ArraySum, find_array_sum
from pir.passes.program.par.fifo_lanes import examine_fifos
from pir.passes.program.par.obstacle import Obstacle
from tungsten.arch import Arch


@dataclass
class Independence:
    """What must be rewritten for the iterations to be independent."""

    reductions: dict[Carry, Reduction] = field(default_factory=dict)
    leaders: list[Leader] = field(default_factory=list)
    assignments: list[Carry] = field(default_factory=list)
    latches: dict[Carry, Reduction] = field(default_factory=dict)
    array_sums: list[ArraySum] = field(default_factory=list)
    partials: list[Memory] = field(default_factory=list)  # of array sums in loops further in
    fifo_accesses: list[Access] = field(default_factory=list)
    lagging: list[Memory] = field(default_factory=list)  # FIFOs in which a vector more may wait


def takes_lanes(loop: Loop) -> bool:
    return not any(isinstance(inner, Loop | Alloc | Parallel) for inner in loop.body)


def examine(
    loop: Loop, lanes: int, analysis: Dependences, arch: Arch, partials: Container[Memory] = ()
) -> Independence | Obstacle:
    """Tries the loop with so many SIMD lanes or, if `lanes` is 0, as independent copies."""
    if loop.stop is None:
        if loop.exit is not None:
            return Obstacle(f"line {loop.exit.line} may leave it early", [loop.exit])
        return Obstacle("each iteration decides whether there is another", [loop.loc])

    found = Independence()
    if obstacle := _sort_carries(loop, lanes, analysis.scopes, found):
        return obstacle

    by_memory: dict[Memory, list[Access]] = defaultdict(list)
    for statement in walk(loop.body):
        if isinstance(statement, Parallel):
            for task in statement.tasks:
                if task.at is not None:
                    return Obstacle(f"line {task.loc.line} pins a task to one tile", [task.loc])
        elif isinstance(statement, Access):
            by_memory[statement.memory].append(statement)
    for memory, accesses in by_memory.items():
        if loop in analysis.scopes.home(memory).loops:  # fresh in every iteration
            continue
        if memory.space == "fifo" and lanes:
            continue
        if memory.space == "fifo":
            loc = accesses[0].loc
            return Obstacle(f"line {loc.line} uses the FIFO {memory.name} in order", [loc])
        if memory in partials:
            found.partials.append(memory)
        elif obstacle := _carried_element(loop, lanes, accesses, analysis):
            total = None if lanes else find_array_sum(loop, accesses, analysis, arch)
            if total is None:
                return obstacle
            found.array_sums.append(total)

    if lanes:
        found.fifo_accesses = own = [
            each for each in loop.body if isinstance(each, Access) and each.memory.space == "fifo"
        ]
        lagging = examine_fifos(loop, own, analysis.scopes, arch.sram.words - lanes)
        if isinstance(lagging, Obstacle):
            return lagging
        found.lagging = lagging
    return found


def _sort_carries(loop: Loop, lanes: int, scopes: Scopes, found: Independence) -> Obstacle | None:
    found.leaders = [leader for carry in loop.carries if (leader := find_leader(carry, scopes))]
    led = {carry for leader in found.leaders for carry in (leader.best, *leader.followers)}
    for carry in (carry for carry in loop.carries if carry not in led):
        if reduction := find_reduction(carry, carry.next, carry, scopes):
            found.reductions[carry] = reduction
        elif lanes and is_only_assigned(carry, scopes):
            found.assignments.append(carry)
        elif lanes and (latch := find_latch(carry, scopes)):
            found.latches[carry] = latch
        else:
            return _carried_variable(carry, loop, scopes)
    return None


def _carried_variable(carry: Carry, loop: Loop, scopes: Scopes) -> Obstacle:
    written = carry.next.loc if carry.next.loc.line else loop.loc
    name = carry.name or "a value"
    readers = [user.loc for user in scopes.users[carry] if user.loc.line]
    if not readers:
        return Obstacle(f"{name} must keep its last value from line {written.line}", [written])
    reason = (
        f"line {readers[0].line} reads the {name} that line {written.line} set an iteration earlier"
    )
    return Obstacle(reason, [written, readers[0]])


def _carried_element(
    loop: Loop, lanes: int, accesses: list[Access], analysis: Dependences
) -> Obstacle | None:
    level = analysis.scopes.depth(loop) + 1
    stores = [access for access in accesses if isinstance(access, Store)]
    loads = [access for access in accesses if not isinstance(access, Store)]
    for first, second in (*product(stores, loads + stores), *product(loads, stores)):
        # All lanes of an earlier statement go before any lane of a later one.
        in_order = analysis.scopes.places[first].position <= analysis.scopes.places[second].position
        if (lanes and in_order) or analysis.lie_apart(first, second):
            continue
        distance = analysis.distance(first, analysis.subscripts(first, second), level)
        if distance is not None and (not lanes or distance < lanes):
            does, did = ("write" if isinstance(a, Store) else "read" for a in (second, first))
            reason = (
                f"line {second.loc.line} may {does} an element of {first.memory.name} that"
                f" line {first.loc.line} {did}s in an earlier iteration"
            )
            return Obstacle(reason, [first.loc, second.loc])
    return None
