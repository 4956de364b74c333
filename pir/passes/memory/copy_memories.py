"""Copies a memory whose readers are too many or too busy for one PMU, and a FIFO per reader."""

from pir.graph.affine import Facts
from pir.graph.estimates import Estimates
from pir.graph.program import Access, Load, Memory, Value
from pir.graph.rewrite import Emitter
from pir.graph.scopes import Scopes
from pir.passes.memory.contention import Contention
from pir.passes.memory.replicate import Router, instances, replicate
from pir.passes.state import Compilation
from tungsten.grid import site_counts

_PMU_SHARE = 0.9  # of the chip that memories may fill with copies; the rest is for buffers
_MOST_MERGED_STORES = 16  # over all copies, each of which merges its writes again


def copy_memories(work: Compilation) -> None:
    scopes = Scopes(work.program)
    contention = Contention(work, scopes, Estimates(Facts(work.program.body)))
    plans = {}
    on_chip = sum(memory.space in ("sram", "lut") for memory in scopes.accesses)
    spare = 0 if work.frugal else _PMU_SHARE * site_counts(work.arch)["pmu"] - on_chip
    busiest_first = sorted(
        scopes.accesses.items(), key=lambda item: -sum(map(contention.firings, item[1]))
    )
    for memory, accesses in busiest_first:
        loads = [access for access in accesses if isinstance(access, Load)]
        groups: list[list[Access]] = []
        if memory.space == "fifo" and not is_link(accesses, work):
            readers = dict.fromkeys(load.reader for load in loads)
            groups = [[load for load in loads if load.reader == reader] for reader in readers]
        elif memory.space in ("sram", "lut") and loads:
            groups = _groups(loads, len(accesses) - len(loads), contention, work)
            while len(groups) - 1 > max(0, spare):
                surplus = groups.pop()
                min(groups, key=len).extend(surplus)
            spare -= len(groups) - 1
        if len(groups) > 1:
            plans[memory] = _plan(memory, groups)
            work.decide(
                memory.loc, f"{memory.name} has {len(groups)} copies for {len(loads)} readers"
            )
    replicate(work.program, plans)


def is_link(accesses: list[Access], work: Compilation) -> bool:
    """Whether a FIFO can be a plain link: one put, and one get for each reader."""
    loads = [access for access in accesses if isinstance(access, Load)]
    return (
        len(accesses) - len(loads) == 1
        and 0 < len(loads) == len({load.reader for load in loads})
        and not any(load.peek for load in loads)
        and accesses[0].memory.shape[0] <= work.arch.fifo_depth
    )


def _groups(
    loads: list[Load], stores: int, contention: Contention, work: Compilation
) -> list[list[Access]]:
    contexts = work.arch.pmu.contexts
    room = contexts - stores
    # A copy beats merged requests unless it would serve very few readers, or is several PMUs.
    direct = len(loads) <= room or (
        contention.is_small(loads[0].memory)
        and (room > 1 or (room == 1 and len(loads) <= contexts))
    )
    groups: list[list[Access]] = []
    for load in sorted(loads, key=contention.firings, reverse=True):
        for group in groups:
            ports = None if direct else max(1, contexts // 2)
            if (len(group) < room or not direct) and contention.can_share([*group, load], ports):
                group.append(load)
                break
        else:
            if direct or (len(groups) + 1) * stores <= _MOST_MERGED_STORES or not groups:
                groups.append([load])
            else:
                min(groups, key=len).append(load)
    return groups


def _plan(memory: Memory, groups: list[list[Access]]) -> tuple[list[Memory], Router]:
    copies = instances(memory, len(groups))
    owners = {load: copy for copy, group in zip(copies, groups, strict=True) for load in group}

    def route(access: Access, _: Emitter) -> list[tuple[Memory, Value | None]]:
        return [(copy, None) for copy in ([owners[access]] if access in owners else copies)]

    return copies, route
