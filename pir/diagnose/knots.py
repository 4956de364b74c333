"""Follows who waits for whom in a deadlock, from the host to where the waiting begins."""

from collections import deque
from typing import NamedTuple

from pir.diagnose.measured import Actor, Measured, Wait
from tungsten.netlist import Client

# A merge or a stream serves each of its clients apart, so each client waits by itself.
Waiter = tuple[Actor, int | None]


class Knot(NamedTuple):
    """Waits that will never end, each for the actor of the next."""

    lead: list[Wait]  # from the host, up to the cycle or to an actor that has finished
    cycle: list[Wait]  # empty in the latter case


def find_knots(run: Measured) -> list[Knot]:
    """One for each independent cause."""
    graph = _WaitGraph(run)
    knots: dict[frozenset[Wait], Knot] = {}
    for port in run.host.inputs:
        if not run.counters(port.link)["sinks"][port.sink]["taken"]:
            knot = graph.follow(Wait(run.host, "input", port.link))
            knots.setdefault(frozenset(knot.cycle or knot.lead[-1:]), knot)
    return list(knots.values())


class _WaitGraph:
    def __init__(self, run: Measured) -> None:
        self.run = run

    def follow(self, first: Wait) -> Knot:
        path, seen = [first], dict[Waiter, int]()
        while True:
            waiter = self._choose(self._awaited(path[-1]))
            wait = None if waiter is None else self._wait_of(waiter)
            if waiter is None or wait is None:
                return Knot(path, [])
            if waiter in seen:
                return Knot(path[: seen[waiter]], path[seen[waiter] :])
            seen[waiter] = len(path)
            path.append(wait)

    def _choose(self, waiters: list[Waiter]) -> Waiter | None:
        """Of several that use one end of a FIFO or a port, the first that has work left."""
        if len(waiters) < 2:
            return next(iter(waiters), None)
        pending, seen = deque((waiter, waiter) for waiter in waiters), set(waiters)
        while pending:
            origin, waiter = pending.popleft()
            wait = self._wait_of(waiter)
            if wait and waiter[0].role not in ("merge", "port", "retime"):
                return origin
            for later in self._awaited(wait) if wait else []:
                if later not in seen:
                    seen.add(later)
                    pending.append((origin, later))
        return None

    def _awaited(self, wait: Wait) -> list[Waiter]:
        actors = self.run.awaited(wait)
        if wait.kind == "output" and wait.link is not None:
            sinks = self.run.counters(wait.link)["sinks"]
            slowest = max(sinks, key=lambda sink: (sink["full"], sink["held"]))
            actors = [actors[sinks.index(slowest)]]
        found: list[Waiter] = []
        for actor in actors:
            own = [n for n, client in enumerate(actor.clients) if wait.on in _links_of(client)]
            found += [(actor, n) for n in own or range(len(actor.clients))] or [(actor, None)]
        return found

    def _wait_of(self, waiter: Waiter) -> Wait | None:
        actor, number = waiter
        if number is not None:
            return self._client_wait(actor, actor.clients[number])
        blocked = actor.counters["blocked"]
        if actor.counters["finished"] or not blocked or blocked["on"] is None:
            return None
        return Wait(actor, blocked["kind"], blocked["on"])

    def _client_wait(self, actor: Actor, client: Client) -> Wait:
        reply = self.run.counters(client.reply)
        asked = self.run.counters(client.request.link)["sinks"][client.request.sink]
        if reply["full"]:
            return Wait(actor, "output", client.reply)
        if asked["taken"] == reply["sent"]:
            for port in filter(None, [client.request, client.data]):
                if not self.run.counters(port.link)["sinks"][port.sink]["held"]:
                    return Wait(actor, "input", port.link)
        return Wait(actor, "input", actor.inputs[0].link)  # a merge's reply from its port


def _links_of(client: Client) -> list[int]:
    return [client.reply, *(port.link for port in (client.request, client.data) if port)]
