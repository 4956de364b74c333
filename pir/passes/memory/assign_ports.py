"""Decides which accesses have a context in their memory's PMU, and which go through a port."""

from collections import defaultdict
from collections.abc import Callable, Hashable
from functools import cache

from pir.cost.loops import LoopTimes
from pir.errors import FitError
from pir.graph.analysis.affine import Facts
from pir.graph.analysis.scopes import Scopes
from pir.graph.contexts.memory import Path, Port, access_kind
from pir.graph.contexts.nodes import streamed
from pir.graph.program.nodes import Access, Carry, Store
from pir.graph.units.demand import Demand, widths
from pir.passes.memory.address import is_dense
from pir.passes.memory.copy_memories import Groups, is_link
from pir.passes.state import MemoryState
from tungsten.arch import Arch
from tungsten.grid import site_counts
from tungsten.netlist import LinkKind
from tungsten.number_types import BOOLEAN

PORT_CONTEXT = Demand(contexts=1, counters=1, inputs=(2, 0, 0), outputs=(1, 0, 0))


def assign_ports(state: MemoryState) -> None:
    scopes, facts = Scopes(state.program), Facts(state.program.body)
    times = LoopTimes(facts, state.arch)

    def firings(access: Access) -> int:
        return times.firings(scopes.places[access].loops)

    def stream_kind(access: Access) -> Hashable:
        dtype = access.memory.dtype
        extends = dtype.extends_sign and not isinstance(access, Store)
        return access_kind(access), dtype.itemsize, extends, state.plan.paths[access].dense

    streams: list[Access] = []
    for memory, accesses in scopes.accesses.items():
        for access in accesses:
            dense = is_dense(access, state.plan.layouts[memory], scopes, facts)
            state.plan.paths[access], access.lanes = Path(dense), scopes.lanes(access)
        if memory.space == "dram":
            streams += accesses
        elif memory.space == "fifo" and is_link(accesses, state):
            for access in accesses:
                state.plan.paths[access].linked = True
        else:
            needs = cache(lambda access: _worst_demand(access, scopes, facts))
            groups, direct = _seat(accesses, firings, needs, state.arch)
            for group in groups:
                if group not in direct:
                    _open_port(state, group)
                    for access in group:
                        state.plan.paths[access].dense = False

    controllers = site_counts(state.arch)["mc"]
    groups = _share(streams, stream_kind, firings, controllers)
    if len(groups) > controllers:
        raise FitError(
            f"out of MCs: the kernel has {len(groups)} kinds of DRAM stream (by direction, element"
            f" size and stride), and the chip has {controllers} MCs; set `mcs` to {len(groups)} in"
            " the architecture file",
            *groups[-1][0].loc,
        )
    for group in groups:
        _open_port(state, group)


def _seat(
    accesses: list[Access],
    firings: Callable[[Access], int],
    needs: Callable[[Access], Demand],
    arch: Arch,
) -> tuple[Groups, Groups]:
    """The accesses of each of a PMU's contexts, and those of them that need no port.

    It takes as many contexts as the PMU's other resources can serve.
    """
    for slots in range(min(len(accesses), arch.pmu.contexts), 0, -1):
        groups = _share(accesses, access_kind, firings, slots)
        alone = [group for group in groups if len(group) == 1]
        alone.sort(key=lambda group: sum(needs(group[0]).inputs) + needs(group[0]).counters)
        for direct in (alone[:count] for count in range(len(alone), -1, -1)):
            demands = (needs(g[0]) if g in direct else PORT_CONTEXT for g in groups)
            if sum(demands, Demand()).fits(arch, "pmu"):
                return groups, direct
    return groups, []


def _open_port(state: MemoryState, members: list[Access]) -> None:
    port = Port(members)
    state.plan.ports.append(port)
    for access in members:
        state.plan.paths[access].port = port
    if len(members) > 1:
        lines = ", ".join(str(line) for line in sorted({access.loc.line for access in members}))
        name = members[0].memory.name
        state.decide(
            members[0].loc, f"{len(members)} accesses share a port of {name}: lines {lines}"
        )


def _share(
    accesses: list[Access],
    kind_of: Callable[[Access], Hashable],
    firings: Callable[[Access], int],
    slots: int,
) -> Groups:
    """Spreads accesses evenly over slots, each slot serving one kind. Every kind gets one."""
    if len(accesses) <= slots:
        return [[access] for access in accesses]
    kinds: dict[Hashable, list[Access]] = defaultdict(list)
    for access in accesses:
        kinds[kind_of(access)].append(access)
    shares = dict.fromkeys(kinds, 1)
    for _ in range(slots - len(kinds)):
        wanting = [kind for kind in kinds if shares[kind] < len(kinds[kind])]
        shares[max(wanting, key=lambda k: sum(map(firings, kinds[k])) / shares[k])] += 1
    groups: Groups = []
    for kind, members in kinds.items():
        own: Groups = [[] for _ in range(shares[kind])]
        for access in sorted(members, key=firings, reverse=True):
            min(own, key=lambda group: sum(map(firings, group))).append(access)
        groups += own
    return groups


def _worst_demand(access: Access, scopes: Scopes, facts: Facts) -> Demand:
    """What an access needs of its PMU if all its arithmetic is done elsewhere."""
    loops = scopes.places[access].loops
    shape = access.memory.shape
    values = [i for i, n in zip(access.indices, shape, strict=False) if not facts.within(i, n)]
    values += [access.value] if isinstance(access, Store) else []
    imports = streamed([*values, access.enable, *(v for loop in loops for v in loop.operands())])
    imports += [value.init for value in imports if isinstance(value, Carry)]
    address: LinkKind = "vector" if any(scopes.lanes(i) > 1 for i in access.indices) else "scalar"
    kinds: list[LinkKind] = [
        "vector" if scopes.lanes(v) > 1 else "control" if v.type is BOOLEAN else "scalar"
        for v in imports
    ]
    conditions = 2 * sum(loop.proceed is not None for loop in loops)
    return Demand(
        contexts=1,
        counters=len(loops),
        inputs=widths([address, *kinds]),
        outputs=(1, 0, len(loops) + 1),
    ) + Demand(inputs=(0, 0, conditions + len(loops) + 3))
