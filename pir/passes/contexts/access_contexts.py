"""Makes a context for each access, with as much of its address arithmetic as its tile can take."""

import copy
from collections import defaultdict
from itertools import product

from pir.cost.latency import update_in_place
from pir.cost.loops import LoopTimes
from pir.graph.analysis.affine import Facts
from pir.graph.analysis.scopes import is_reduction
from pir.graph.blueprint import TapSite
from pir.graph.contexts.graph import ContextGraph
from pir.graph.contexts.nodes import Context, Watch, streamed
from pir.graph.program.nodes import Access, Carry, Load, Loc, Memory, Op, Value
from pir.graph.units.demand import Demand
from pir.passes.memory.assign_ports import PORT_CONTEXT
from pir.passes.program.isolate_carries import accumulators
from pir.passes.state import MemoryState, SourceMap
from tungsten.netlist import ContextRole
from tungsten.number_types import I32
from tungsten.ops import OPS

_TOKENS_AND_REPLY = Demand(inputs=(0, 0, 3), outputs=(1, 0, 1))
_FEWEST_ROUNDS = 8  # of a recurrence, for a shorter one to be worth a context


def access_contexts(state: MemoryState) -> ContextGraph:
    graph = ContextGraph(state.program, state.plan, state.arch)
    scopes = graph.scopes
    for chain in accumulators(scopes):
        graph.accumulators.setdefault(chain[0].next, []).append(chain)

    residents: dict[Memory, list[Context]] = defaultdict(list)
    for access, place in list(scopes.places.items()):
        if isinstance(access, Access):
            path = state.plan.paths[access]
            roles: list[ContextRole] = ["request", "response"] if path.port else [_role(access)]
            made = [Context(role, place, access.loc, access=access) for role in roles]
            graph.contexts += made
            graph.starts[access], graph.ends[access] = made[0], made[-1]
            if path.port:
                _absorb(made[0], graph, Demand(), "pcu")
            elif not path.linked:
                residents[access.memory].append(made[0])

    times = LoopTimes(Facts(state.program.body), state.arch)
    hurried = set() if state.attempt.frugal else _on_tight_recurrences(graph, times)
    for memory, contexts in residents.items():
        ports = [PORT_CONTEXT for port in state.plan.ports if port.members[0].memory is memory]
        contexts.sort(key=lambda context: -times.firings(context.place.loops))
        # An op that others use too costs least if it stays outside.
        for may_copy, context in product((False, True), contexts):
            if context.access in hurried:
                continue
            others = [graph.demand(c) + _TOKENS_AND_REPLY for c in contexts if c is not context]
            _absorb(context, graph, sum(others + ports, Demand()), "pmu", may_copy)

    for access, context in graph.starts.items():
        for axis, operand, dense in state.plan.paths[access].checks:
            context.watches.append(
                Watch(
                    "bounds",
                    bounds_site(state.source, access.memory, axis, access.loc, "index"),
                    len(context.place.loops),
                    [access.indices[operand]],
                    access.enable,
                    access.loc,
                    limit=access.memory.shape[axis],
                    dense=dense,
                    order=scopes.source_order(access),
                )
            )
    return graph


def _on_tight_recurrences(graph: ContextGraph, times: LoopTimes) -> set[Access]:
    """The accesses whose addresses had better be worked out ahead, in another context.

    One operation would put all the PMU's stages on the way from one iteration to the next.
    """
    arch, places = graph.arch, graph.scopes.places
    round_trip = update_in_place(arch) + 2 * arch.pmu.stages
    tight: set[Access] = set()
    for first, second, level, initial, role, _ in graph.plan.orderings:
        if role == "recurrence":
            nest = places[first].loops[:level]
            slack = round_trip - initial * times.period(nest[-1])
            if slack > 0 and times.firings(nest) > _FEWEST_ROUNDS * initial:
                tight |= {first, second}
    return set(filter(_can_run_ahead, tight))


def _can_run_ahead(access: Access) -> bool:
    """Whether its address waits for no carry, and for no read of its own memory."""
    seen: set[Value] = set()
    pending = streamed([*access.indices, access.enable])
    while pending:
        value = pending.pop()
        if isinstance(value, Carry) or (isinstance(value, Load) and value.memory is access.memory):
            return False
        seen.add(value)
        pending += (each for each in value.operands() if each not in seen)
    return True


def bounds_site(source: SourceMap, memory: Memory, axis: int, loc: Loc, noun: str) -> int:
    # A temporary array that has been fused away has no label.
    rank = len(memory.shape if memory.label is None else source.memories[memory.label].shape)
    name = memory.name.replace("{", "{{").replace("}", "}}")
    where = f"axis {memory.axes[axis] if memory.axes else axis} of {name}" if rank > 1 else name
    template = f"{noun} {{0}} is out of range for {where}, which has length {memory.shape[axis]}"
    site = TapSite(kind="bounds", file=loc.file, line=loc.line, template=template, types=[I32])
    if site not in source.sites:
        source.sites.append(site)
    return source.sites.index(site)


def _role(access: Access) -> ContextRole:
    if access.memory.space == "fifo":
        return "get" if isinstance(access, Load) else "put"
    return "read" if isinstance(access, Load) else "write"


def _absorb(
    context: Context, graph: ContextGraph, others: Demand, tile: str, may_copy: bool = True
) -> None:
    """Copies ops into the context, the latest first. The originals go if nothing else uses them."""
    access, scopes = context.access, graph.scopes
    assert access is not None
    refused: set[Value] = set()

    def wanted() -> list[Op]:
        needed = [*access.indices, access.enable, *(a for op in context.ops for a in op.args)]
        return [
            op
            for op in streamed(needed)
            if isinstance(op, Op) and op not in refused and op not in context.ops
        ]

    def redirect(old: Value, new: Value) -> None:
        def change(value: Value) -> Value:
            return new if value is old else value

        access.indices = [*map(change, access.indices)]
        access.enable = access.enable and change(access.enable)
        for op in context.ops:
            op.map_operands(change)

    while candidates := wanted():
        op = max(candidates, key=lambda op: scopes.places[op].position)
        refused.add(op)
        if not _worth_absorbing(op, context, graph, may_copy):
            continue
        before = graph.demand(context)
        clone = copy.copy(op)
        scopes.places[clone] = scopes.places[op]
        redirect(op, clone)
        context.ops.insert(0, clone)
        after = graph.demand(context)
        if after.inputs[0] > before.inputs[0] or not (after + _TOKENS_AND_REPLY + others).fits(
            graph.arch, tile
        ):
            context.ops.remove(clone)
            redirect(clone, op)


def _worth_absorbing(op: Op, context: Context, graph: ContextGraph, may_copy: bool) -> bool:
    scopes, depth = graph.scopes, len(context.place.loops)

    def from_counters(value: Value, budget: int) -> bool:
        if not streamed([value]) or scopes.depth(value) < depth:
            return True
        simple = isinstance(value, Op) and not OPS[value.opcode].floating and budget > 0
        return simple and all(from_counters(arg, budget - 1) for arg in value.operands())

    if OPS[op.opcode].floating or is_reduction(op) or op.part or scopes.depth(op) < depth:
        return False
    return len(set(scopes.users[op])) == 1 or (may_copy and from_counters(op, 3))
