"""Finds the cycles of waiting that the critical path goes round.

Latency costs a pipeline only its filling, unless something has to come back: a carried value, a
token for a memory, or a free slot. So each wait on the critical path is closed into the likeliest
cycle, among the waits that were measured.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, Literal, cast

import networkx as nx

from pir.diagnose.measured import Actor, Measured, Wait
from tungsten.netlist import Input

Kind = Literal[
    "round trip",  # both ends of one link wait for each other
    "fork",  # a short path is full while a long one is under way
    "value",  # a carried variable
    "memory",  # an access waits for one of an earlier iteration
    "sequential",
    "buffers",  # a scratchpad's buffers are all in use
    "feedback",  # the user's FIFOs form a ring
]

_LEAST_SHARE = 0.005  # of the run, for a wait on the critical path to be worth closing
_LEAST_WAITING = 0.03  # of the run, for any other wait to be part of a cycle
_SAMPLED_COST, _MEASURED_COST, _TURNING_COST = 0.01, 0.3, 2.0


@dataclass
class Circuit:
    waits: list[Wait]  # each for the actor of the next
    kind: Kind
    closing: Wait  # the one that looks back: at an earlier iteration, or for room
    latency: int  # the cycles of the critical path that it spends in these waits

    @property
    def actors(self) -> list[Actor]:
        return [wait.actor for wait in self.waits]

    @property
    def edges(self) -> list[int]:
        links = (wait.link for wait in (self.closing, *self.waits))
        return [link for link in links if link is not None]

    def after(self, wait: Wait) -> Wait:
        return self.waits[(self.waits.index(wait) + 1) % len(self.waits)]


def find_circuits(run: Measured, path: Mapping[Wait, int]) -> list[Circuit]:
    """Each wait of the path is charged to one circuit at most."""
    search = _Search(run, path)
    left = {wait: cycles for wait, cycles in path.items() if wait.on is not None}
    circuits: dict[Wait, Circuit] = {}
    for wait, cycles in sorted(left.items(), key=lambda item: -item[1]):
        if (
            wait in left
            and cycles >= _LEAST_SHARE * run.cycles
            and (waits := search.cheapest_cycle(wait))
        ):
            kind, closing = _classify(run, waits)
            if kind == "feedback" and not run.fifo(closing.on):
                continue  # it only seems closed, where two accesses share a port
            circuit = circuits.setdefault(closing, Circuit(waits, kind, closing, 0))
            circuit.latency += sum(left.pop(each, 0) for each in waits)
    return list(circuits.values())


class _Search:
    """The waits as a graph, in which each leads to those of the actors that it waits for."""

    def __init__(self, run: Measured, path: Mapping[Wait, int]) -> None:
        self.run = run
        self.costs = cache(partial(_costs, run, path))
        self.graph: nx.DiGraph[Wait] = nx.DiGraph()

    def cheapest_cycle(self, first: Wait) -> list[Wait]:
        """The waits of a cycle that starts with this one; none if there is no such cycle."""
        self._add_all_after(first)
        costs, paths = cast(Any, nx.single_source_dijkstra(self.graph, first))
        back = self.graph.pred[first]
        closed = {last: cost + back[last]["weight"] for last, cost in costs.items() if last in back}
        return list(paths[min(closed, key=closed.__getitem__)]) if closed else []

    def _add_all_after(self, first: Wait) -> None:
        """Most waits are on no path that is searched, so the graph grows only as it is needed."""
        pending = [] if first in self.graph else [first]
        self.graph.add_node(first)
        while pending:
            wait = pending.pop()
            for actor in self.run.awaited(wait):
                for later, cost in self.costs(actor).items():
                    # A full link's reader seldom waits for that link; another sink of it may.
                    turns = wait.for_room and not later.for_room and later.on == wait.on
                    pending += [] if later in self.graph else [later]
                    self.graph.add_edge(wait, later, weight=cost + _TURNING_COST * turns)


def _costs(run: Measured, path: Mapping[Wait, int], actor: Actor) -> dict[Wait, float]:
    """Of an actor's waits, the cheapest are those that the critical path was seen to pass."""
    if actor.role == "host":  # it sends its arguments before it waits, so it closes no cycle
        return {}
    total = sum(actor.waits.values())
    costs = {}
    for wait, cycles in actor.waits.items():
        if wait in path:
            costs[wait] = _SAMPLED_COST
        elif actor.clients and wait.kind == "input":  # a reply follows its request
            costs[wait] = _MEASURED_COST
        elif cycles >= _LEAST_WAITING * run.cycles:
            costs[wait] = _MEASURED_COST - math.log(cycles / total)
    return costs


def input_of(wait: Wait) -> Input | None:
    inputs = wait.actor.context.inputs if wait.actor.context and wait.kind == "input" else []
    return next((each for each in inputs if each.port.link == wait.on), None)


def loop_of(wait: Wait) -> int | None:
    """The loop in each iteration of which a context takes an input."""
    taken = input_of(wait)
    if taken is None or not taken.level or wait.actor.context is None:
        return None
    return wait.actor.context.counters[taken.level - 1].loop


def _classify(run: Measured, waits: list[Wait]) -> tuple[Kind, Wait]:
    for wait, later in zip(waits, [*waits[1:], waits[0]], strict=True):
        if wait.for_room and not later.for_room:
            return "round trip" if later.on == wait.on else "fork", wait
    found: dict[Kind, Wait] = {}
    for wait in waits:
        taken, loop = input_of(wait), loop_of(wait)
        if taken is None or not run.looks_back(taken):
            continue
        link = run.links[taken.port.link]
        if taken.init is not None:
            found.setdefault("value", wait)
        elif link.memory is not None:
            found.setdefault("memory" if link.role == "recurrence" else "buffers", wait)
        elif loop is not None and run.blueprint.loops[loop].sequential:
            found.setdefault("sequential", wait)
    kinds: tuple[Kind, ...] = ("sequential", "memory", "value", "buffers")
    fifos = [wait for wait in waits if run.fifo(wait.on)]
    ring: tuple[Kind, Wait] = "feedback", min(fifos or waits, key=lambda wait: wait.actor.loc)
    return next(((kind, found[kind]) for kind in kinds if kind in found), ring)
