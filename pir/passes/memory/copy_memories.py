"""Copies a memory whose readers are too many or too busy for one PMU, and a FIFO per reader."""

from functools import cache

from pir.graph.analysis.dependence import Dependences
from pir.graph.analysis.scopes import Scopes
from pir.graph.program.nodes import Access, Load, Memory, Value
from pir.graph.program.replicate import Dispatch, instances, replicate
from pir.graph.program.rewrite import Emitter
from pir.passes.memory.contention import Contention
from pir.passes.state import MemoryState
from tungsten.grid import site_counts

_PMU_SHARE = 0.9  # of the chip that memories may fill with copies; the rest is for buffers
_CHEAP_MERGED_STORES = 16  # over all copies, each of which merges its writes again

Groups = list[list[Access]]


def copy_memories(state: MemoryState) -> None:
    analysis = Dependences(state.program)
    scopes, contention = analysis.scopes, Contention(state, analysis)
    readers: dict[Memory, Groups] = {}
    queues: dict[Memory, Groups] = {}
    for memory, accesses in scopes.accesses.items():
        loads = [access for access in accesses if isinstance(access, Load)]
        if memory.space == "fifo" and not is_link(accesses, state):
            numbers = dict.fromkeys(load.reader for load in loads)
            queues[memory] = [[load for load in loads if load.reader == n] for n in numbers]
        elif memory.space in ("sram", "lut") and not memory.is_single:
            readers[memory] = _groups(accesses, contention, state)
    is_planned = any(memory.first_part for memory in readers)  # a schedule counts its own copies
    share = 1 if is_planned else _PMU_SHARE
    spare = max(0, int(share * site_counts(state.arch)["pmu"]) - len(readers))
    wanted = sum(len(groups) - 1 for groups in readers.values())
    state.copies = min(
        wanted, spare if state.attempt.most_copies is None else state.attempt.most_copies
    )
    _economize(readers, wanted - state.copies, scopes, contention)

    plans = {}
    for memory, groups in (readers | queues).items():
        if len(groups) > 1:
            plans[memory] = _plan(memory, groups)
            count = sum(map(len, groups))
            state.decide(memory.loc, f"{memory.name} has {len(groups)} copies for {count} readers")
    replicate(state.program, plans)


def is_link(accesses: list[Access], state: MemoryState) -> bool:
    """Whether a FIFO can be a plain link: one put, one get for each reader, and no lanes."""
    loads = [access for access in accesses if isinstance(access, Load)]
    return (
        len(accesses) - len(loads) == 1
        and 0 < len(loads) == len({load.reader for load in loads})
        and not any(load.peek for load in loads)
        and all(access.lanes in (None, 1) for access in accesses)
        and accesses[0].memory.shape[0] <= state.arch.fifo_depth
    )


def _groups(accesses: list[Access], contention: Contention, state: MemoryState) -> Groups:
    """As many copies as it takes for no reader to slow another."""
    loads = [access for access in accesses if isinstance(access, Load)]
    stores = [access for access in accesses if not isinstance(access, Load)]
    contexts = state.arch.pmu.contexts
    room = contexts - len(stores)
    # A copy beats merged requests unless it would serve very few readers, or is several PMUs.
    direct = len(loads) <= room or (
        contention.is_small(accesses[0].memory)
        and (room > 1 or (room == 1 and len(loads) <= contexts))
    )
    ports = None if direct else max(1, contexts // 2)
    writing = sum(map(contention.firings, stores))
    groups: Groups = [[]]
    for load in sorted(loads, key=contention.firings, reverse=True):
        for group in groups:
            has_room = len(group) < room or not direct
            if not group or (
                has_room
                and contention.can_share([*group, load], ports)
                and not any(contention.spoils_overlap(load, other) for other in group)
            ):
                group.append(load)
                break
        else:
            idlest = min(groups, key=lambda group: sum(map(contention.firings, group)))
            cheap = direct or (len(groups) + 1) * len(stores) <= _CHEAP_MERGED_STORES
            # Every copy takes every write, so no copy can be faster than those.
            if cheap or sum(map(contention.firings, [*idlest, load])) > writing:
                groups.append([load])
            else:
                idlest.append(load)
    return groups


def _economize(
    readers: dict[Memory, Groups], surplus: int, scopes: Scopes, contention: Contention
) -> None:
    """Gives up so many copies, each time the one that is missed least."""

    @cache
    def dealt(memory: Memory, count: int) -> tuple[float, Groups]:
        """The readers spread evenly over fewer copies, and the time that the busiest takes."""
        loads = [load for group in readers[memory] for load in group]
        stores = len(scopes.accesses[memory]) - len(loads)
        groups: Groups = [[] for _ in range(count)]
        for load in sorted(loads, key=contention.firings, reverse=True):
            min(groups, key=lambda group: sum(map(contention.firings, group))).append(load)
        return max(contention.reading_time(group, stores) for group in groups), groups

    for _ in range(surplus):
        copied = [memory for memory, groups in readers.items() if len(groups) > 1]
        memory = min(copied, key=lambda memory: dealt(memory, len(readers[memory]) - 1)[0])
        readers[memory] = dealt(memory, len(readers[memory]) - 1)[1]


def _plan(memory: Memory, groups: Groups) -> tuple[list[Memory], Dispatch]:
    copies = instances(memory, len(groups))
    owners = {load: copy for copy, group in zip(copies, groups, strict=True) for load in group}

    def route(access: Access, _: Emitter) -> list[tuple[Memory, Value | None]]:
        return [(copy, None) for copy in ([owners[access]] if access in owners else copies)]

    return copies, route
