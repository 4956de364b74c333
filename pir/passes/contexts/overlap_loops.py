"""Lets a loop follow an earlier one row by row, where waiting for its end would lengthen the run.

The tokens between the two then move one level in, so that they run as if they were one loop. That
adds no deadlock as long as nothing has to happen between the end of one and the start of the other.
"""

from collections import defaultdict
from graphlib import CycleError, TopologicalSorter
from math import inf

import networkx as nx

from pir.graph.affine import Facts
from pir.graph.build import known
from pir.graph.contexts import Context, ContextGraph, Edge
from pir.graph.estimates import Estimates
from pir.graph.flow_order import forward_edges, least_periods
from pir.graph.program import Loop
from pir.graph.rewrite import Emitter
from pir.graph.scopes import Nest
from pir.passes.state import Compilation

_SMALLEST_GAIN = 0.01  # of the run
_FEWEST_CYCLES = 32  # that an overlap must save each time, since finer tokens take time too

Step = Loop | Context  # what a block does: its loops, and the contexts that are in none of them
Pair = tuple[Loop, Loop]  # a leader and a follower


def overlap_loops(work: Compilation) -> None:
    graph = work.graph
    if any(memory.space == "fifo" for memory in graph.scopes.accesses):
        return  # tasks may wait for each other in ways that no edge shows
    by_row = {(graph.ends[o.first], graph.ends[o.second]) for o in work.orderings if o.by_row}
    if not by_row:
        return
    recurrent = least_periods(
        edge for edge in (*graph.streams(), *graph.tokens) if edge.role in ("recurrence", "carry")
    )
    estimates = Estimates(Facts(work.program.body), recurrent)
    worthwhile = _SMALLEST_GAIN * estimates.cycles(work.program.body)

    blocks: dict[Nest, list[Edge]] = defaultdict(list)
    for edge in forward_edges(graph):
        assert edge.source is not None
        blocks[edge.source.place.loops[: edge.level]].append(edge)
    for nest, edges in blocks.items():
        # Overlapping iterations hide a wait, so it shows only once in each sequential one.
        exposed = max((n for n, loop in enumerate(nest, 1) if loop.sequential), default=0)
        if any(loop in recurrent and estimates.trips(loop) > 1 for loop in nest[exposed:]):
            continue  # a leader that is ahead by whole buffers would be drawn into the recurrence
        waits: dict[tuple[Step, Step], list[Edge]] = defaultdict(list)
        for edge in edges:
            waits[_step(edge.source, edge.level), _step(edge.target, edge.level)].append(edge)
        possible = [
            (leader, follower)
            for (leader, follower), between in waits.items()
            if isinstance(leader, Loop) and isinstance(follower, Loop)
            if all(edge.value is None and edge[:2] in by_row for edge in between)
        ]
        least_gain = max(_FEWEST_CYCLES, worthwhile / estimates.firings(nest[:exposed]))
        for leader, follower in _Timeline([*waits], estimates).choose(possible, least_gain):
            _follow(leader, follower, waits[leader, follower], graph)
            work.decide(follower.loc, f"follows the loop at line {leader.loc.line} row by row")


def _step(context: Context | None, level: int) -> Step:
    assert context is not None
    loops = context.place.loops
    return loops[level] if len(loops) > level else context


class _Timeline:
    """How long one pass through a block takes, given which of its steps wait for which."""

    def __init__(self, waits: list[tuple[Step, Step]], estimates: Estimates) -> None:
        self._waits = [(earlier, later) for earlier, later in waits if earlier is not later]
        self._estimates = estimates

    def choose(self, possible: list[Pair], least_gain: float) -> list[Pair]:
        """Some overlaps pay only together, so it takes all that do no harm, then drops the idle."""
        offers: dict[Loop, list[Pair]] = defaultdict(list)
        for pair in possible:
            if min(self._estimates.cycles([loop]) for loop in pair) >= least_gain:
                offers[pair[0]].append(pair)
        if not offers or (best := self._length([])) == inf:
            return []
        chosen: list[Pair] = []
        for offer in reversed(offers.values()):
            for pairs in (offer, self._nearest(offer)):
                if (length := self._length(chosen + pairs)) <= best:
                    chosen, best = chosen + pairs, length
                    break
        for leader in offers:
            others = [pair for pair in chosen if pair[0] is not leader]
            if others != chosen and self._length(others) < best + least_gain:
                chosen = others
        return chosen

    def _nearest(self, pairs: list[Pair]) -> list[Pair]:
        """Those whose follower does not also wait for another of the followers."""
        order = nx.DiGraph(self._waits)
        later = set().union(*(nx.descendants(order, follower) for _, follower in pairs))
        return [pair for pair in pairs if pair[1] not in later]

    def _length(self, pairs: list[Pair]) -> float:
        """Endless if a loop would wait for the end of one that it runs with."""
        together: nx.utils.UnionFind[Step] = nx.utils.UnionFind()
        for pair in pairs:
            together.union(*pair)
        awaited: dict[Step, list[Step]] = defaultdict(list)
        for earlier, later in set(self._waits).difference(pairs):
            awaited[together[later]].append(together[earlier])
        durations: dict[Step, int] = defaultdict(int)
        for step in list(together):
            if isinstance(step, Loop):
                group = together[step]
                durations[group] = max(durations[group], self._estimates.cycles([step]))
        ends = dict(durations)
        try:
            for group in TopologicalSorter(awaited).static_order():
                start = max((ends[other] for other in awaited.get(group, ())), default=0)
                ends[group] = start + durations[group]
        except CycleError:
            return inf
        return max(ends.values())


def _follow(leader: Loop, follower: Loop, tokens: list[Edge], graph: ContextGraph) -> None:
    finer = [token._replace(level=token.level + 1) for token in tokens]
    if follower.stride != leader.stride:
        relay = _relay(leader, follower, finer, graph)
        finer = [
            *{token.source: token._replace(target=relay) for token in finer}.values(),
            *{token.target: token._replace(source=relay) for token in finer}.values(),
        ]
    replaced = set(tokens)
    graph.tokens = [token for token in graph.tokens if token not in replaced] + finer


def _relay(leader: Loop, follower: Loop, tokens: list[Edge], graph: ContextGraph) -> Context:
    """A context that passes on the tokens of just those iterations that this copy performs."""
    start, step = known(follower.start), known(follower.step)
    assert start is not None and step is not None
    period = step * follower.stride
    emit = Emitter([], follower.loc)
    turn = emit("imod", leader.index, period)
    gate = emit("ieq", turn, (start + step * follower.skip) % period)

    last = max(token.source.place.position for token in tokens if token.source)
    place = graph.scopes.places[leader.index]._replace(position=last)
    graph.scopes.places |= {turn: place, gate: place}
    graph.contexts.append(Context("join", place, follower.loc, ops=[turn, gate], gate=gate))
    return graph.contexts[-1]
