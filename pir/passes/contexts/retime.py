"""Finds the streams that fill up while they wait for a longer path, and how much room they lack.

Each context gets a start time. A stream makes its consumer at least its latency later than its
producer, and at most what its buffer covers beyond that. Where both cannot hold, it needs room.
"""

from collections import defaultdict, deque
from collections.abc import Iterator

from pir.cost.latency import through_busy_dram, through_merges
from pir.cost.loops import LoopTimes, least_periods
from pir.graph.analysis.affine import Facts
from pir.graph.contexts.graph import ContextGraph
from pir.graph.contexts.nodes import Context, Edge, unfinished
from pir.graph.contexts.order import forward_edges, topological
from pir.graph.program.nodes import Access, Load, Loop, Store
from pir.passes.state import ContextState

_SMALLEST_GAIN = 0.1  # of throughput, for a buffer to be worth a context


def _latency(context: Context, graph: ContextGraph) -> int:
    """The cycles from a context's firing to its consumers' inputs."""
    arch, in_pmu = graph.arch, context.role in ("read", "write", "put", "get")
    tile = "pmu" if in_pmu else "dag" if _asks_dram(context, Access) else "pcu"
    cycles = arch.pipeline_cycles(tile, graph.stages(context))
    return cycles + arch.network.p2p_latency + arch.sram.latency * in_pmu


def _port_latency(edge: Edge, graph: ContextGraph) -> int:
    """Only requests pass through the port. A response's loop bounds go straight to it."""
    access = edge.target.access if edge.target else None
    if edge.role != "request" or access is None:
        return 0
    port = graph.plan.paths[access].port
    merged = through_merges(graph.arch) * (port is not None and len(port.members) > 1)
    if access.memory.space != "dram":
        return merged + graph.arch.sram.latency
    return merged + through_busy_dram(graph.arch, isinstance(access, Store))


def _is_address(edge: Edge) -> bool:
    return edge.role == "request" and edge.value is None


def _takes_room(edge: Edge) -> bool:
    """No buffer can stand before a port, or within an operation."""
    return not _is_address(edge) and not unfinished(edge.value)


def _asks_dram(context: Context | None, kind: type[Access]) -> bool:
    if context is None or context.role != "request" or not isinstance(context.access, kind):
        return False
    return context.access.memory.space == "dram"


def _head_starts(edges: list[Edge], graph: ContextGraph) -> set[Edge]:
    """The outer streams that DRAM reads share with a write, where nothing else holds them back.

    A channel that must also write needs many reads to choose from, so they should run well ahead.
    """
    waiting = {edge.target for edge in edges}
    held = {edge.target for edge in edges if edge.source in waiting}
    held |= {token.target for token in graph.tokens}
    shared = {edge.source for edge in edges if _asks_dram(edge.target, Store)}
    return {
        edge
        for edge in edges
        if edge.source in shared and _asks_dram(edge.target, Load) and edge.target not in held
        if edge.target and edge.level < len(edge.target.place.loops)
    }


def _recurrences(
    delays: dict[Edge, float], schedule: "_Schedule", graph: ContextGraph
) -> Iterator[tuple[Loop, float]]:
    """For each loop, the cycles an iteration on the circuit that seems to be its slowest."""
    circuits: dict[Loop, list[Edge]] = defaultdict(list)
    for edge in (*graph.streams(), *graph.tokens):
        if edge.target and edge.level and edge.goes_round:
            circuits[edge.target.place.loops[edge.level - 1]].append(edge)
    within: dict[Loop, list[Edge]] = defaultdict(list)
    for edge in delays:
        for loop in edge.target.place.loops[: edge.level] if edge.target else ():
            within[loop].append(edge)
    for loop, edges in circuits.items():
        back = max(edges, key=lambda e: schedule.gap(e.target, e.source) / max(1, e.initial))
        times = {back.target: 0.0}
        for edge in within[loop]:
            if edge.source in times:
                arrival = times[edge.source] + delays[edge]
                times[edge.target] = max(arrival, times.get(edge.target, 0))
        yield loop, times.get(back.source, 0) / max(1, back.initial)


def retime(state: ContextState) -> None:
    graph = state.graph
    times = LoopTimes(Facts(graph.program.body), state.arch)
    periods = {loop: float(times.period(loop)) for loop in graph.scopes.loops}
    for loop, least in least_periods((*graph.streams(), *graph.tokens), state.arch).items():
        periods[loop] = max(periods[loop], least)

    edges = forward_edges(graph)
    head_starts = _head_starts(edges, graph)
    delays: dict[Edge, float] = {}
    limited: list[tuple[Edge, float, tuple[Loop, Loop]]] = []
    for edge in edges:
        assert edge.source is not None and edge.target is not None
        loops = edge.source.place.loops
        delay: float = _latency(edge.source, graph) + _port_latency(edge, graph)
        if len(loops) > edge.level:  # it is sent when the loops within have ended
            delay += (times.trips(loops[edge.level]) - 1) * periods[loops[edge.level]]
        if edge in head_starts:
            delay += state.arch.mc_buffer - through_busy_dram(state.arch)
        delays[edge] = delay
        if edge.level and times.firings(loops[: edge.level]) > 2 * state.arch.fifo_depth:
            around = loops[edge.level - 1], edge.target.place.loops[edge.level - 1]
            limited.append((edge, delay, around))

    # In this order, each time is settled once.
    order = {context: n for n, context in enumerate(topological(graph.contexts, edges))}
    delays = {e: delays[e] for e in sorted(edges, key=lambda e: order[e.source] if e.source else 0)}
    schedule = _Schedule()
    for edge, delay in delays.items():
        schedule.require(edge.source, edge.target, delay)
    for loop, least in _recurrences(delays, schedule, graph):
        periods[loop] = max(periods[loop], least)

    def urgency(item: tuple[Edge, float, object]) -> tuple[bool, float]:
        # Those that get no room go first: a write's request then waits with its data.
        edge, delay, _ = item
        return _takes_room(edge), schedule.gap(edge.source, edge.target) - delay

    limited.sort(key=urgency)
    for edge, delay, around in limited:
        # The two differ where one loop follows another, and the slower then sets the pace.
        loop = max(around, key=periods.__getitem__)
        assert edge.source is not None and edge.target is not None
        period, depth = periods[loop], state.arch.fifo_depth
        covered = depth * period - _latency(edge.source, graph)
        if _is_address(edge):  # a port that reads keeps replies that are early
            covered += _port_latency(edge, graph) * isinstance(edge.target.access, Load)
        lacking = schedule.limit(edge.source, edge.target, delay + max(0, covered)) / period
        if lacking > _SMALLEST_GAIN * depth and not loop.sequential and _takes_room(edge):
            graph.extra_room[edge] = max(int(lacking) + 1, graph.extra_room.get(edge, 0))
            state.decide(
                edge.target.loc,
                f"the stream from line {edge.source.loc.line} gets {int(lacking) + 1} more slots",
            )


class _Schedule:
    """The earliest times that satisfy constraints of the form `later >= earlier + delay`."""

    def __init__(self) -> None:
        self.times: dict[object, float] = defaultdict(float)
        self.followers: dict[object, list[tuple[object, float]]] = defaultdict(list)

    def gap(self, earlier: object, later: object) -> float:
        return self.times[later] - self.times[earlier]

    def require(self, earlier: object, later: object, delay: float) -> None:
        self.followers[earlier].append((later, delay))
        self._delay(later, self.times[earlier] + delay)

    def limit(self, earlier: object, later: object, most: float) -> float:
        """Keeps `later - earlier` within `most`, or as near as it can. Gives the excess."""
        self._delay(earlier, self.times[later] - most)
        excess = max(0.0, self.gap(earlier, later) - most)
        self.followers[later].append((earlier, -most - excess))
        return excess

    def _delay(self, node: object, time: float) -> None:
        pending = deque([(node, time)])
        while pending:
            node, time = pending.popleft()
            if time > self.times[node] + 1e-6:
                self.times[node] = time
                pending += [(follower, time + delay) for follower, delay in self.followers[node]]
