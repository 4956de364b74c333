"""Builds the modules and links that a netlist describes."""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tungsten import netlist as nl
from tungsten.assemble.contexts import allow_delay, build_context, introduce_rivals
from tungsten.assemble.links import build_wiring
from tungsten.assemble.memory_system import MemorySystem
from tungsten.formats.validate import InvalidNetlist
from tungsten.link import Link
from tungsten.module import Component, Module
from tungsten.modules.context.context import Context
from tungsten.modules.context.recorder import Recorder
from tungsten.modules.context.register_file import Workspace
from tungsten.modules.host import Host
from tungsten.modules.merge import Merge
from tungsten.modules.scratchpad import Queue, Scratchpad
from tungsten.modules.worker import Worker
from tungsten.runtime.native import NEVER
from tungsten.runtime.trail import Paths, next_sample

FRAMES = 900  # of the stack, for everything but a multicast


class Chip:
    """A valid netlist, built and ready to run."""

    def __init__(
        self,
        netlist: nl.Netlist,
        image: NDArray[np.uint8],
        arguments: Sequence[int],
        depth_factor: int,
    ) -> None:
        # A link recurs along its sinks, and on a large chip there can be thousands.
        widest = max((len(link.sinks) for link in netlist.links), default=0)
        sys.setrecursionlimit(max(sys.getrecursionlimit(), widest + FRAMES))
        self.wiring = build_wiring(netlist, depth_factor)
        self.recorder = Recorder()
        self.queues: list[Queue] = []
        workspace = Workspace()
        # In the order of stepping. It matters only among the contexts of one PMU, where it is the
        # fixed priority with which they book banks.
        self.modules: list[Module] = []
        for number, unit in enumerate(netlist.units):
            memory = None
            if unit.kind == "pmu":
                memory = Scratchpad(unit, netlist.arch.sram, depth_factor)
                self.queues += memory.queues
            contexts = [
                build_context(spec, number, self.wiring, memory, self.recorder, workspace)
                for spec in unit.contexts
            ]
            introduce_rivals(contexts)
            self.modules += contexts
            self.modules += [Merge(spec, self.wiring) for spec in unit.merges]
            if unit.host:
                self.host = Host(unit, unit.host, self.wiring, arguments)
                self.modules.append(self.host)
        self.memory = MemorySystem(netlist, self.wiring, image)
        self.modules += [*self.memory.modules, *self.wiring.routers]
        for link in self.wiring.links:
            link.keeps_every_trail = not all(isinstance(s.consumer, Context) for s in link.sinks)
        for module in self.modules:
            if isinstance(module, Context):
                allow_delay(module)
        workers = [module for module in self.modules if isinstance(module, Worker)]
        self.paths = Paths([step for each in workers for step in (each.firing, *each.causes)])

    def critical_path(self, cycle: int) -> list[dict[str, Any]]:
        """The host's trail or, before it is done, the longest among those that it waits for."""
        chain: list[Worker] = []
        module: Module | None = self.host
        while isinstance(module, Worker) and module not in chain:
            chain.append(module)
            cause = module.waits_for(cycle)
            module = None
            if cause and cause.sink and cause.sink.head == NEVER:
                module = (cause.sink.whole or cause.sink.link).producer
            elif cause and cause.link and cause.link.room == NEVER:
                module = min(cause.link.ends, key=lambda sink: sink.position).consumer
        trail = max((module.trail for module in reversed(chain)), key=next_sample)
        return self.paths.report(trail, cycle)

    def reached(self) -> int:
        """The last cycle that any context has looked at."""
        contexts = (module for module in self.modules if isinstance(module, Context))
        return max((context.reached() for context in contexts), default=-1)

    def last_event(self) -> int:
        """The last cycle in which anything arrives, or in which a worker gets ready to fire."""
        links = {link for link in self.watchable() if isinstance(link, Link)}
        links |= {end.link for link in self.wiring.links for end in link.ends}
        workers = [module for module in self.modules if isinstance(module, Worker)]
        ends = [each.last_active if each.finished else each.idle_from for each in workers]
        return max([*ends, *(link.last_event() for link in links)])

    def watchable(self) -> list[Component]:
        return [*self.modules, *self.wiring.links, *(queue.link for queue in self.queues)]

    def components(self) -> dict[str, Component]:
        """Everything that has counters and a log, by name."""
        parts: dict[str, Component] = {}
        for part in (*self.modules, *self.queues, *self.wiring.links):
            if parts.setdefault(part.name, part) is not part:
                raise InvalidNetlist(f"invalid netlist: two modules are named {part.name}")
        return parts
