"""Lets a loop follow an earlier one row by row, where waiting for its end would lengthen the run.

The tokens between the two then move one level in, so that they run as if they were one loop. That
adds no deadlock as long as nothing has to happen between the end of one and the start of the other.
Where the two cannot keep step, as when the leader lacks some of the rows or makes several passes,
it is followed loosely: through a buffer that it cannot fill, so that it keeps its own place in the
program's order.
"""

from collections import defaultdict
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from math import inf

import networkx as nx

from pir.cost.latency import through_pipelines
from pir.cost.loops import LoopTimes, least_periods
from pir.graph.analysis.affine import Facts
from pir.graph.analysis.scopes import Loops
from pir.graph.contexts.graph import ContextGraph
from pir.graph.contexts.nodes import Context, Edge
from pir.graph.contexts.order import forward_edges
from pir.graph.program.nodes import Loop
from pir.passes.contexts.row_tokens import follow_in_step, follow_loosely
from pir.passes.state import ContextState

_GAIN_IN_STEP = 0.01  # the least that is worth having, as a share of the run
_GAIN_LOOSELY = 0.04  # more, since it takes several contexts
_MOST_ROWS = 1024  # whose tokens a buffer is made for

Step = Loop | Context  # what a block does: its loops, and the contexts that are in none of them
Wait = tuple[Step, Step]  # the second waits for the first
Pair = tuple[Loop, Loop]  # a leader and a follower


def overlap_loops(state: ContextState) -> None:
    graph = state.graph
    if any(memory.space == "fifo" for memory in graph.scopes.accesses):
        return  # tasks may wait for each other in ways that no edge shows
    rows: dict[tuple[Context | None, Context | None], Loop] = {
        (graph.ends[each.first], graph.ends[each.second]): each.row_loop
        for each in graph.plan.orderings
        if each.row_loop
    }
    if not rows:
        return
    backward = (e for e in (*graph.streams(), *graph.tokens) if e.role in ("recurrence", "carry"))
    recurrent = least_periods(backward, state.arch)
    facts = Facts(graph.program.body)
    times = LoopTimes(facts, state.arch, recurrent)
    whole_run = times.cycles(graph.program.body)

    fewest = through_pipelines(state.arch)  # finer tokens take time too

    blocks: dict[Loops, list[Edge]] = defaultdict(list)
    for edge in forward_edges(graph):
        assert edge.source is not None
        blocks[edge.source.place.loops[: edge.level]].append(edge)
    for nest, edges in blocks.items():
        # Overlapping iterations hide a wait, so it shows only once in each sequential one.
        exposed = max((n for n, loop in enumerate(nest, 1) if loop.sequential), default=0)
        if any(loop in recurrent and times.trips(loop) > 1 for loop in nest[exposed:]):
            continue  # a leader that is ahead by whole buffers would be drawn into the recurrence
        waits: dict[Wait, list[Edge]] = defaultdict(list)
        for edge in edges:
            waits[_step(edge.source, edge.level), _step(edge.target, edge.level)].append(edge)
        row_loops = {
            (leader, follower): [rows[edge[:2]] for edge in between]
            for (leader, follower), between in waits.items()
            if isinstance(leader, Loop) and isinstance(follower, Loop)
            if all(edge.value is None and edge[:2] in rows for edge in between)
        }
        close = [pair for pair, loops in row_loops.items() if _can_keep_step(pair, loops)]
        bufferable = [
            pair
            for pair, loops in row_loops.items()
            if all(0 < (facts.most_trips(loop) or 0) <= _MOST_ROWS for loop in loops)
        ]
        bufferable.sort(key=lambda pair: graph.scopes.places[pair[1]].position)
        span = whole_run / times.firings(nest[:exposed])
        chosen: dict[Pair, bool] = {}
        for stretch in _stretches([*waits], graph) if row_loops else ():
            own = ([pair for pair in pairs if pair in stretch] for pairs in (close, bufferable))
            chosen |= _Timeline([*stretch], times, span, fewest).choose(*own)
        for pair, in_step in chosen.items():
            follower = pair[1]
            for leader in dict.fromkeys(row_loops[pair]):
                tokens = [edge for edge in waits[pair] if rows[edge[:2]] is leader]
                if in_step:
                    follow_in_step(leader, follower, tokens, graph)
                else:  # a second pass of room keeps the double buffering of overlapping iterations
                    passes = 1 if exposed == len(nest) else 2
                    room = passes * min(times.trips(leader), times.trips(follower))
                    follow_loosely(leader, follower, tokens, room, graph)
                state.decide(follower.loc, f"follows the loop at line {leader.loc.line} row by row")


def _stretches(waits: list[Wait], graph: ContextGraph) -> list[dict[Wait, None]]:
    """The waits of a block, cut after each barrier, so that a long one is weighed bit by bit.

    No path leaves a stretch and comes back, so a deadlock would show within one.
    """

    def position(step: Step) -> int:
        return (graph.scopes.places[step] if isinstance(step, Loop) else step.place).position

    steps: nx.DiGraph[Step] = nx.DiGraph([wait for wait in waits if wait[0] is not wait[1]])
    if not nx.is_directed_acyclic_graph(steps):
        return []
    numbers: dict[Step, int] = {}
    barriers = 0
    for step in nx.lexicographical_topological_sort(steps, position):
        numbers[step] = barriers
        barriers += isinstance(step, Context) and step.role == "join" and bool(steps[step])
    stretches: dict[int, dict[Wait, None]] = defaultdict(dict)
    for earlier, later in steps.edges:
        if numbers[earlier] == numbers[later]:
            stretches[numbers[later]][earlier, later] = None
    return [*stretches.values()]


def _can_keep_step(pair: Pair, row_loops: list[Loop]) -> bool:
    leader, follower = pair
    return set(row_loops) == {leader} and leader.covers(follower)


def _step(context: Context | None, level: int) -> Step:
    assert context is not None
    loops = context.place.loops
    return loops[level] if len(loops) > level else context


def _offers(pairs: list[Pair]) -> list[list[Pair]]:
    """Each leader with all its followers, the last first; then each follower with several."""
    leading: dict[Loop, list[Pair]] = defaultdict(list)
    following: dict[Loop, list[Pair]] = defaultdict(list)
    for pair in pairs:
        leading[pair[0]].append(pair)
        following[pair[1]].append(pair)
    return [*reversed(leading.values()), *(own for own in following.values() if len(own) > 1)]


def _by_source_loop(pairs: list[Pair]) -> list[list[Pair]]:
    """The pairs whose followers are copies of one loop."""
    offers: dict[Loop | int, list[Pair]] = defaultdict(list)
    for leader, follower in pairs:
        offers[follower if follower.label is None else follower.label].append((leader, follower))
    return [*offers.values()]


class _Timeline:
    """How long one pass through a block takes, given which of its steps wait for which."""

    def __init__(self, waits: list[Wait], times: LoopTimes, span: float, fewest: int) -> None:
        self._waits = waits
        self._times = times
        self._span = span  # the share of the run in which a wait here shows once
        self._fewest = fewest  # the cycles that an overlap must save each time

    def choose(self, close: list[Pair], bufferable: list[Pair]) -> dict[Pair, bool]:
        """The pairs to overlap, and whether each keeps step."""
        gain = max(self._fewest, _GAIN_IN_STEP * self._span)
        lasting = [pair for pair in close if min(map(self._duration, pair)) >= gain]
        chosen = self._extend([], _offers(lasting), gain, close)

        gain = max(self._fewest, _GAIN_LOOSELY * self._span)
        loose = [pair for pair in bufferable if pair not in close]
        offers = _offers([pair for pair in loose if self._duration(pair[0]) >= gain])
        for offer in offers:  # a short follower may matter as the link to a long one
            followers = {follower for _, follower in offer}
            offer += [pair for pair in close if pair[0] in followers and pair not in chosen]
        chosen = self._extend(chosen, offers, gain, close)
        in_step = [pair for pair in chosen if pair in close]

        # A loop with several leaders, one behind the other, may have to follow them all loosely.
        offers = [
            offer
            for offer in _by_source_loop([pair for pair in bufferable if pair not in chosen])
            if any(self._duration(leader) >= gain for leader, _ in offer)
        ]
        return {pair: pair in in_step for pair in self._extend(chosen, offers, gain, in_step)}

    def _extend(
        self, settled: list[Pair], offers: list[list[Pair]], gain: float, close: list[Pair]
    ) -> list[Pair]:
        """Some overlaps pay only together, so it takes all that do no harm, then drops the idle."""
        in_step = set(close)

        def length(pairs: list[Pair]) -> float:
            # Loops that keep step must be free of deadlock with no help from the loose ones.
            stalling = [pair for pair in pairs if pair in in_step]
            safe = stalling == pairs or self._length(stalling) < inf
            return self._length(pairs) if safe else inf

        if not offers or (best := length(settled)) == inf:
            return settled
        chosen = settled
        refused: list[Pair] = []
        for offer in offers:
            for pairs in (offer, [pair for pair in offer if pair in self._direct], refused + offer):
                if pairs and (shorter := length(chosen + pairs)) <= best:
                    chosen, best = [*dict.fromkeys(chosen + pairs)], shorter
                    break
            refused = [pair for pair in refused + offer if pair not in chosen]
        for offer in reversed(offers):
            others = [pair for pair in chosen if pair not in offer]
            if others != chosen and length(others) < best + gain:
                chosen = others
        return chosen

    def _duration(self, loop: Loop) -> int:
        return self._times.cycles([loop])

    @cached_property
    def _direct(self) -> set[Wait]:
        """The waits with no other step in between."""
        return set(nx.transitive_reduction(nx.DiGraph(self._waits)).edges)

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
                durations[group] = max(durations[group], self._duration(step))
        ends = dict(durations)
        try:
            for group in TopologicalSorter(awaited).static_order():
                start = max((ends[other] for other in awaited.get(group, ())), default=0)
                ends[group] = start + durations[group]
        except CycleError:
            return inf
        return max(ends.values())
