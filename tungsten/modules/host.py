"""Starts a run, and ends it."""

from collections.abc import Sequence

from tungsten import netlist as nl
from tungsten.modules.wiring import Wiring
from tungsten.modules.worker import Worker
from tungsten.runtime.native import NEVER


class Host(Worker):
    """Sends the arguments in cycle 0, and takes each result and token as it arrives."""

    def __init__(self, unit: nl.Unit, spec: nl.Host, wiring: Wiring, arguments: Sequence[int]):
        super().__init__(unit.name, unit.file, unit.line)
        self.unsent = [
            (wiring.output(item.link, self), self.cause("output", item.link), arguments[item.index])
            for item in spec.arguments
        ]
        self.awaited = [
            (position, wiring.input(port, self), self.cause("input", port.link))
            for position, port in enumerate(spec.results + spec.done)
        ]
        for _, sink, cause in self.awaited:
            cause.sink = sink
        self.results: list[int | None] = [None] * len(spec.results)

    def step(self, now: int) -> int:
        sendable = [item for item in self.unsent if item[0].room <= now]
        arrived = [item for item in self.awaited if item[1].head <= now]
        for link, _, word in sendable:
            link.send(now, [word] * link.lanes)
            self.note(now, f"sends {word:#010x} on {link.name}")
        for position, sink, cause in arrived:
            self.blocker = cause
            self.resume(now)
            word = sink.take(now)[0]
            self.note(now, f"takes {word:#010x} from {cause}")
            if position < len(self.results):
                self.results[position] = word
        self.unsent = [item for item in self.unsent if item not in sendable]
        self.awaited = [item for item in self.awaited if item not in arrived]
        self.finished = not (self.unsent or self.awaited)
        if sendable or arrived or self.finished:
            self.fire(now)
        if self.finished:
            self.clock.halt()
            return NEVER
        self.blocker = self.awaited[0][2] if self.awaited else self.unsent[0][1]
        times = [link.vacancy() for link, _, _ in self.unsent]
        return min(times + [sink.arrival() for _, sink, _ in self.awaited])
