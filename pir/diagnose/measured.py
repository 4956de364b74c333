"""A design beside the counters of one run: who sends to whom, and how each spent its time."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from pir.graph.blueprint import Blueprint, MemoryInfo
from pir.graph.program.nodes import Loc
from tungsten import netlist as nl

Json = Mapping[str, Any]


def loc_of(thing: Any) -> Loc:
    return Loc(thing.file, thing.line)


@dataclass(eq=False)
class Actor:
    """A context, a merge, an MC's stream or the host."""

    name: str
    role: str  # a context's role, or `merge`, `stream` or `host`
    loc: Loc
    unit: nl.Unit
    counters: Json  # its entry in the state
    busy: int  # the cycles in which it fired, or was held up by nothing but its own banks
    inputs: list[nl.Port]
    outputs: list[int]
    context: nl.Context | None = None
    loops: list[int] = field(default_factory=list)  # of the source, around it; outermost first
    clients: list[nl.Client] = field(default_factory=list)
    memory: int | None = None
    queue: str | None = None  # the one that it pushes to, pops or peeks at

    @property
    def is_daemon(self) -> bool:
        counters = self.context.counters if self.context else []
        return any(c.loop is not None and c.stop is None and c.proceed == 1 for c in counters)

    @cached_property
    def waits(self) -> dict[Wait, int]:
        """Each link and queue that it can wait for, and the cycles that it did."""
        return {
            Wait(self, kind, int(on) if kind in ("input", "output") else on): cycles
            for kind in ("input", "output", "empty", "full")
            for on, cycles in self.counters["waits"].get(kind, {}).items()
        }


class Wait(NamedTuple):
    """How an actor spends time, in the words of `state.json`. `on` is a link's id or a queue."""

    actor: Actor
    kind: str
    on: int | str | None = None

    @property
    def link(self) -> int | None:
        return self.on if isinstance(self.on, int) else None

    @property
    def for_room(self) -> bool:
        return self.kind in ("output", "full")


class Measured:
    def __init__(
        self, blueprint: Blueprint, state: Json, words: Sequence[int] | None = None
    ) -> None:
        self.blueprint = blueprint
        self.netlist = blueprint.netlist
        self.links = blueprint.netlist.links_by_id()
        self.state = state
        self.words = words  # of the scalar arguments
        self.cycles: int = max(1, state["cycle"])
        self.actors: dict[str, Actor] = {}
        self.queues: dict[str, nl.Queue] = {}
        # By link id or queue name. A link's takers are in the order of its sinks.
        self.senders: dict[int | str, list[Actor]] = defaultdict(list)
        self.takers: dict[int | str, list[Actor]] = defaultdict(list)
        for unit in self.netlist.units:
            self._add_unit(unit)
        ends = [(port, actor) for actor in self.actors.values() for port in actor.inputs]
        for port, actor in sorted(ends, key=lambda end: end[0].sink):
            self.takers[port.link].append(actor)
        self.host = next(actor for actor in self.actors.values() if actor.role == "host")

    def _add_unit(self, unit: nl.Unit) -> None:
        self.queues |= {queue.name: queue for queue in unit.queues}
        for context in unit.contexts:
            self._add_context(context, unit)
        for merge in unit.merges:
            actor = self._add(merge, "merge", unit, [merge.request, merge.data], [merge.reply])
            self._add_clients(actor, merge.clients)
            actor.memory = self.links[merge.request].memory
        if unit.stream:
            actor = self._add(unit.stream, "stream", unit, [], [])
            self._add_clients(actor, [unit.stream.client])
            actor.memory = unit.stream.memory
        if unit.host:
            sent = [argument.link for argument in unit.host.arguments]
            self._add(unit, "host", unit, [*sent], unit.host.results + unit.host.done)

    def _add_context(self, context: nl.Context, unit: nl.Unit) -> None:
        access = context.access
        sent = [*(output.link for output in context.outputs), access.link if access else None]
        actor = self._add(context, context.role, unit, sent, [i.port for i in context.inputs])
        actor.context = context
        actor.loops = [counter.loop for counter in context.counters if counter.loop is not None]
        actor.memory = access.memory if access else None
        if access and access.queue is not None:
            actor.queue = unit.queues[access.queue].name
            (self.senders if access.kind == "push" else self.takers)[actor.queue].append(actor)

    def _add(
        self, spec: Any, role: str, unit: nl.Unit, sent: list[int | None], taken: list[nl.Port]
    ) -> Actor:
        counters = self.state["modules"][spec.name]
        busy = counters["active"] + counters["waits"].get("bank", 0)
        outputs = [link for link in sent if link is not None]
        actor = Actor(spec.name, role, loc_of(spec), unit, counters, busy, taken, outputs)
        self.actors[actor.name] = actor
        for link in outputs:
            self.senders[link].append(actor)
        return actor

    def _add_clients(self, actor: Actor, clients: list[nl.Client]) -> None:
        actor.clients = clients
        for client in clients:
            actor.inputs += filter(None, [client.request, client.data])
            actor.outputs.append(client.reply)
            self.senders[client.reply].append(actor)

    def counters(self, channel: int | str) -> Json:
        """The state's entry for a link or a queue."""
        entry: Json = self.state["modules"][f"go{channel}" if isinstance(channel, int) else channel]
        return entry

    def awaited(self, wait: Wait) -> list[Actor]:
        """Those at the other end of a link or queue."""
        if wait.on is None:
            return []
        return (self.takers if wait.for_room else self.senders)[wait.on]

    def partners(self, actor: Actor) -> set[Actor]:
        """All those that it can wait for."""
        found: set[Actor] = set()
        for port in actor.inputs:
            found.update(self.senders[port.link])
        for link in actor.outputs:
            found.update(self.takers[link])
        if actor.queue is not None:
            pushes = actor in self.senders[actor.queue]
            found.update((self.takers if pushes else self.senders)[actor.queue])
        return found

    def memory(self, label: int | None) -> MemoryInfo | None:
        return None if label is None else self.blueprint.memories[label]

    def fifo(self, channel: int | str | None) -> MemoryInfo | None:
        """The user's FIFO that a link or a queue is."""
        if isinstance(channel, str):
            return self.memory(self.queues[channel].memory)
        if channel is not None and self.links[channel].role == "fifo":
            return self.memory(self.links[channel].memory)
        return None

    def requesters(self, actor: Actor) -> list[Actor]:
        """The contexts that a stream, merge or port serves; any other actor stands for itself."""
        if actor.role not in ("stream", "merge", "port"):
            return [actor]
        ports = [client.request for client in actor.clients] or actor.inputs[:1]
        return [found for port in ports for found in self.requesters(self.senders[port.link][0])]

    def rivals(self, actor: Actor) -> list[Actor]:
        """The other contexts that read the banks which it reads, or write those that it writes."""
        access = actor.context.access if actor.context else None
        return [
            self.actors[other.name]
            for other in actor.unit.contexts
            if access and other.access and other is not actor.context
            if (other.access.kind in nl.READS) == (access.kind in nl.READS)
            if other.access.kind != "request"
        ]

    def looks_back(self, taken: nl.Input) -> bool:
        """Whether an input takes what an earlier iteration sent."""
        sink = self.links[taken.port.link].sinks[taken.port.sink]
        return taken.init is not None or sink.initial > 0

    def percent(self, cycles: float) -> str:
        return f"{min(1.0, cycles / self.cycles):.0%}"
