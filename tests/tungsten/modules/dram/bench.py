"""MCs and DRAM between scripted clients."""

from collections import deque
from typing import NamedTuple

import numpy as np

from tungsten import netlist as nl
from tungsten.arch_file import load_arch
from tungsten.assemble.links import build_wiring
from tungsten.assemble.memory_system import MemorySystem
from tungsten.engines import run_modules
from tungsten.module import Module
from tungsten.runtime.native import NEVER

REFERENCE = load_arch()


class Request(NamedTuple):
    addresses: list[int]
    mask: int = 0xFFFF
    data: list[int] = []
    after: tuple[tuple[int, int], ...] = ()  # (client, how many replies it must have had)


class Script(NamedTuple):
    requests: list[Request]
    write: bool = False
    lanes: int = 16
    dense: bool = True
    itemsize: int = 4
    signed: bool = False
    pause: int = 0  # cycles between taking replies


class Client(Module):
    def __init__(self, number, script, stream, wiring, clients):
        super().__init__(f"client{number}")
        self.script, self.clients = script, clients
        self.todo = deque(script.requests)
        ports = [stream.client.request, *([stream.client.data] if script.write else [])]
        self.links = [wiring.output(port.link, self) for port in ports]
        self.sink = wiring.input(nl.Port(link=stream.client.reply), self)
        self.replies, self.times, self.blocked = [], [], set()
        self.next_take = 0

    def send_at(self):
        if not self.todo:
            return NEVER
        ready = max(link.vacancy() for link in self.links)
        for other, count in self.todo[0].after:
            if len(self.clients[other].times) < count:
                self.clients[other].blocked.add(self)
                return NEVER
            ready = max(ready, self.clients[other].times[count - 1] + 1)
        return ready

    def step(self, now):
        if max(self.sink.arrival(), self.next_take) <= now:
            self.replies.append(self.sink.take(now))
            self.times.append(now)
            self.next_take = now + 1 + self.script.pause
            while self.blocked:
                self.blocked.pop().wake(now + 1)
        if self.send_at() <= now:
            request = self.todo.popleft()
            for link, words in zip(self.links, (request.addresses, request.data), strict=False):
                link.send(now, words, request.mask)
        return max(now + 1, min(self.send_at(), max(self.sink.arrival(), self.next_take)))


class Result(NamedTuple):
    cycles: int
    replies: list[list[list[int]]]  # by client, then by request
    dram: dict
    modules: dict[str, dict]


def run(scripts, image, arch=REFERENCE, engine="fast", jitter=None, backward=False):
    units, links = [nl.Unit(name="clients", kind="host")], []

    def link(source, sink, lanes):
        sinks = [nl.Sink(unit=sink)]
        links.append(nl.Link(id=len(links), kind="vector", source=source, sinks=sinks, lanes=lanes))
        return len(links) - 1

    for number, script in enumerate(scripts):
        mc = len(units)
        client = nl.Client(
            request=nl.Port(link=link(0, mc, 1 if script.dense else script.lanes)),
            data=nl.Port(link=link(0, mc, script.lanes)) if script.write else None,
            reply=link(mc, 0, 1 if script.write else script.lanes),
        )
        stream = nl.Stream(
            name=f"mc{number}",
            client=client,
            lanes=script.lanes,
            dense=script.dense,
            itemsize=script.itemsize,
            signed=script.signed,
        )
        units.append(nl.Unit(name=stream.name, kind="mc", stream=stream))
    netlist = nl.Netlist(version=nl.VERSION, arch=arch, units=units, links=links)
    wiring = build_wiring(netlist)
    if jitter is not None:
        wiring.add_jitter(jitter)
    memory = MemorySystem(netlist, wiring, image.view(np.uint8))
    clients = []
    for number, script in enumerate(scripts):
        clients.append(Client(number, script, units[number + 1].stream, wiring, clients))
    modules = [*clients, *memory.modules]
    run_modules(modules[::-1] if backward else modules, engine)
    for client in clients:
        assert len(client.replies) == len(client.script.requests), "a reply was lost"
    cycles = 1 + max(client.times[-1] for client in clients)
    reports = {module.name: module.report(cycles) for module in memory.modules}
    return Result(cycles, [client.replies for client in clients], memory.report(cycles), reports)


def stream(start, count, lanes=16, write=False, step=None, **options):
    """A script of `count` dense requests, from word `start` on. Each writes its words' numbers."""
    step = step or lanes
    requests = [
        Request([first], data=list(range(first, first + lanes)) if write else [])
        for first in range(start, start + count * step, step)
    ]
    return Script(requests, write, lanes, **options)
