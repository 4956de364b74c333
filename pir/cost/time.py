"""How long some work takes, from its innermost loops outward.

An iteration of a loop is a graph of events: each step's first firing, and its last. The longest
path gives how long it lasts. The pace, from one iteration to the next, is the largest of each
step's own time, each shared resource's load, and each circuit's latency over the elements that can
be under way round it. The loop then counts as a block in the iteration of the one around it.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator
from math import prod
from typing import NamedTuple

from pir.cost.work import Arc, Work

_TOLERANCE = 1.002  # a circuit that is less above the pace is not looked for


class _Edge(NamedTuple):
    """`later` is at least `delay` after `earlier` was, `distance` iterations before."""

    earlier: int
    later: int
    delay: float
    distance: float = 0
    full: Arc | None = None  # if it is a wait for room in this


class _Iteration(NamedTuple):
    """Of steps that keep pace with each other."""

    pace: float
    backward: list[_Edge]
    forward: list[_Edge]
    earliest: list[float]  # by event


class Timing:
    """With `elastic` arcs, `cycles` holds if each is given the room that `lacking` finds."""

    def __init__(self, work: Work, elastic: Collection[Arc] = ()) -> None:
        self._steps = steps = work.steps
        self._elastic = elastic
        self._stretchable: list[_Iteration] = []
        self._order = _in_order(work)
        self._groups = list(range(len(steps)))  # those that keep pace with each other, as a forest
        self._pace = [step.interval for step in steps]  # at the level that was last worked out
        self._firings = [1.0] * len(steps)  # in an iteration of that level
        self._spans = [[0.0] * (len(step.trips) + 1) for step in steps]  # first to last, by level
        self._inputs: list[list[Arc]] = [[] for _ in steps]  # those within the present level
        self._joining: dict[int, list[Arc]] = defaultdict(list)  # by the level
        self._returning: dict[int, list[tuple[Arc, float, bool]]] = defaultdict(list)
        self._sort_arcs(work.arcs)
        for level in range(max(len(step.trips) for step in steps), -1, -1):
            times = self._work_out(level)
        self.cycles: float = times[2 * (len(steps) - 1)] + 1

    def lacking(self, portion: int) -> Counter[Arc]:
        """How many portions of room each elastic arc needs, so that it slows no loop."""
        portions: Counter[Arc] = Counter()
        for iteration in self._stretchable:
            backward, earliest = [*iteration.backward], iteration.earliest
            while circuit := _slower_circuit(iteration._replace(backward=backward)):
                if not (full := [edge for edge in circuit if edge.full in self._elastic]):
                    break
                # The arc whose elements lie longest is likeliest to be on other circuits too.
                chosen = max(full, key=lambda e: earliest[e.earlier] - earliest[e.later])
                assert chosen.full
                portions[chosen.full] += 1
                more = 1 + portion / (chosen.full.room + portion * (portions[chosen.full] - 1))
                backward = [
                    edge._replace(distance=edge.distance * more)
                    if edge.full is chosen.full
                    else edge
                    for edge in backward
                ]
        return portions

    def _sort_arcs(self, arcs: list[Arc]) -> None:
        """Finds the loop in which each arc's initial elements, and its room, can run out."""
        position = {step: n for n, step in enumerate(self._order)}
        for arc in arcs:
            trips, others = self._steps[arc.source].trips, self._steps[arc.target].trips
            shared = min(arc.sent_at, arc.taken_at)
            if trips[:shared] != others[:shared]:
                shared = next(n for n in range(shared) if trips[n] != others[n])
            self._joining[shared].append(arc)
            initial = arc.initial or position[arc.source] >= position[arc.target]  # a ring of FIFOs
            each = max(prod(trips[shared : arc.sent_at]), prod(others[shared : arc.taken_at]), 1)
            for elements, for_room in ((initial, False), (max(1, arc.room - initial), True)):
                level, distance = shared, elements / each
                while level and distance >= trips[level - 1] and (for_room or not arc.is_carry):
                    level, distance = level - 1, distance / max(1, trips[level - 1])
                if level and elements and (distance >= 1 or not for_room):
                    self._returning[level].append((arc, distance, for_room))
        self._is_forward = {
            arc: not arc.initial and position[arc.source] < position[arc.target] for arc in arcs
        }

    def _work_out(self, level: int) -> list[float]:
        """Step n has the events 2n and, if it has loops within this level, 2n + 1."""
        steps, pace = self._steps, self._pace
        for arc in self._joining[level]:
            self._groups[self._group(arc.source)] = self._group(arc.target)
            if self._is_forward[arc]:
                self._inputs[arc.target].append(arc)
        inside = [n for n in self._order if len(steps[n].trips) >= level]
        lasting: dict[int, float] = {}
        users: dict[tuple[int, Hashable], dict[int, float]] = defaultdict(dict)
        for n in inside:
            step = steps[n]
            if len(step.trips) > level:
                trips, last = step.trips[level], self._spans[n][level + 1]
                lasting[n] = max(0, trips - 1) * pace[n] + min(1, trips) * last
                pace[n] = max(1, trips * pace[n] + (level + 1 in step.late_ends))
                self._firings[n] *= trips
            for resource, load in step.loads.items():
                users[self._group(n) if level else 0, resource][n] = load * self._firings[n]

        edges, times = self._schedule(inside, lasting, level)
        if _stretch(users.values(), lasting, self._at_work(inside, times, level)):
            edges, times = self._schedule(inside, lasting, level)
        for n in lasting:
            self._spans[n][level] = times[2 * n + 1] - times[2 * n]
        if level:
            least: dict[int, float] = defaultdict(float)
            for (group, _), loads in users.items():
                least[group] = max(least[group], sum(loads.values()))
            groups = {n: self._group(n) for n in inside}
            for n, group in groups.items():
                least[group] = max(least[group], pace[n])
            self._go_round(level, edges, times, groups, least)
            for n, group in groups.items():
                pace[n] = least[group]
        return times

    def _at_work(self, inside: list[int], times: list[float], level: int) -> list[float]:
        """The same times, but later for each step that fills its buffers and then must wait."""
        later = [*times]
        for n in reversed(inside):
            for arc in self._inputs[n]:
                if prod(self._steps[arc.source].trips[level : arc.sent_at]) > 2 * arc.room:
                    first = 2 * arc.source
                    if (wait := later[2 * n] - arc.latency - later[first]) > 0:
                        later[first] += wait
                        later[first + 1] += wait
        return later

    def _schedule(
        self, inside: list[int], lasting: dict[int, float], level: int
    ) -> tuple[list[_Edge], list[float]]:
        """The edges within one iteration, in order, and the earliest time of each event."""
        edges: list[_Edge] = []
        for n in inside:
            for arc in self._inputs[n]:
                edges += self._edges(arc, level)
            if n in lasting:
                edges.append(_Edge(2 * n, 2 * n + 1, lasting[n]))
        times = [0.0] * (2 * len(self._steps))
        for earlier, later, delay, _, _ in edges:
            if times[earlier] + delay > times[later]:
                times[later] = times[earlier] + delay
        return edges, times

    def _edges(self, arc: Arc, level: int) -> tuple[_Edge, ...]:
        """For the first element of an iteration, and for the last."""
        source, target = 2 * arc.source, 2 * arc.target
        if level in (arc.sent_at, arc.taken_at):
            has_loops = len(self._steps[arc.source].trips) > level
            return (_Edge(source + has_loops, target, arc.latency),)
        return (
            _Edge(source, target, self._spans[arc.source][arc.sent_at] + arc.latency),
            _Edge(source + 1, target + 1, arc.latency + self._spans[arc.target][arc.taken_at]),
        )

    def _go_round(
        self,
        level: int,
        forward: list[_Edge],
        times: list[float],
        groups: dict[int, int],
        paces: dict[int, float],
    ) -> None:
        """Slows each group to the pace of its slowest circuit."""
        backward: dict[int, list[_Edge]] = defaultdict(list)
        for arc, distance, for_room in self._returning[level]:
            for earlier, later, delay, _, _ in self._edges(arc, level):
                if for_room:
                    delay = arc.credit_latency - (delay - arc.latency)
                    edge = _Edge(later, earlier, delay, distance, arc)
                else:
                    edge = _Edge(earlier, later, delay, distance)
                backward[groups[arc.source]].append(edge)
        within: dict[int, list[_Edge]] = defaultdict(list)
        for edge in forward:
            within[groups[edge.earlier // 2]].append(edge)
        for group, edges in backward.items():
            edges.sort(key=lambda edge: -times[edge.earlier])
            firm = [edge for edge in edges if edge.full not in self._elastic]
            iteration = _Iteration(paces[group], firm, within[group], times)
            while circuit := _slower_circuit(iteration):
                paces[group] = sum(e.delay for e in circuit) / sum(e.distance for e in circuit)
                iteration = iteration._replace(pace=paces[group])
            if len(firm) < len(edges):
                self._stretchable.append(iteration._replace(backward=edges))

    def _group(self, step: int) -> int:
        groups = self._groups
        while groups[step] != step:
            groups[step] = groups[groups[step]]
            step = groups[step]
        return step


def _stretch(
    resources: Iterable[dict[int, float]], lasting: dict[int, float], times: list[float]
) -> bool:
    """Makes each step last as long as all that its resources do meanwhile. True if any grew."""
    grew = False
    for loads in resources:
        spans = [(n, times[2 * n], times[2 * n + 1] + 1) for n in loads if n in lasting]
        total = sum(loads.values())
        for n, first, last in spans:
            if total > last - first:
                load = sum(
                    loads[other] * (min(last, end) - max(first, start)) / (end - start)
                    for other, start, end in spans
                    if start < last and first < end
                )
                if load > (last - first) * _TOLERANCE:
                    lasting[n], grew = max(lasting[n], load - 1), True
    return grew


def _slower_circuit(iteration: _Iteration) -> list[_Edge]:
    """Delays events until all edges hold at the pace, or until the causes form a circuit."""
    pace, backward, forward, earliest = iteration
    pace *= _TOLERANCE
    times: dict[int, float] = {}
    causes: dict[int, _Edge] = {}
    while True:
        moved = []
        for edges in (backward, forward):
            for edge in edges:
                earlier, later, delay, distance, _ = edge
                time = times.get(earlier, earliest[earlier]) + delay - distance * pace
                if time > times.get(later, earliest[later]) + 1e-6:
                    times[later], causes[later] = time, edge
                    moved.append(later)
            if not moved:
                return []
        walks: dict[int, int] = {}
        for walk, event in enumerate(moved):
            while event in causes and event not in walks:
                walks[event], event = walk, causes[event].earlier
            if walks.get(event) == walk:
                circuit = [causes[event]]
                while circuit[-1].earlier != event:
                    circuit.append(causes[circuit[-1].earlier])
                return circuit


def _in_order(work: Work) -> list[int]:
    """Each step after those that it waits for within an iteration, as far as can be."""
    sources: list[list[int]] = [[] for _ in work.steps]
    for arc in work.arcs:
        if not arc.initial:
            sources[arc.target].append(arc.source)
    order, seen = [], set()
    pending: list[tuple[int, Iterator[int]]] = [(-1, iter(range(len(sources))))]
    while pending:
        for source in pending[-1][1]:
            if source not in seen:
                seen.add(source)
                pending.append((source, iter(sources[source])))
                break
        else:
            order.append(pending.pop()[0])
    return order[:-1]
