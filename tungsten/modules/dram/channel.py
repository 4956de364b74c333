"""A DRAM channel as a module: it joins a controller to the chip's clock and to the image.

Data moves when its command issues, and a write is acknowledged when its data has crossed the bus.
So a read that has sampled a block is always back before any later write to it is acknowledged.
"""

from fractions import Fraction
from typing import Any, cast

from tungsten.arch import BURST_BYTES, Arch
from tungsten.module import Component, Module
from tungsten.modules.dram.burst import Burst, BurstQueue, Snoop
from tungsten.modules.dram.controller import Controller
from tungsten.modules.dram.image import Image
from tungsten.runtime import native


class Channel(Module):
    def __init__(self, name: str, arch: Arch, image: Image, snoops: list[Snoop]) -> None:
        Module.__init__(self, name)
        self.image = image
        self.snoops = snoops
        self.latency = arch.dram.latency
        self.inbox = BurstQueue()  # by arrival, and then by source
        self.controller: Controller | None = None  # None: ideal memory
        self.cycles = self.clocks = 1  # so many chip cycles last as long as so many DRAM clocks
        self.burst_clocks = 0
        device = arch.dram.device
        if device is not None:
            self.controller = Controller(device)
            self.controller.image = self.image
            ratio = Fraction(device.tck_ns * arch.clock_ghz).limit_denominator(100_000)
            self.cycles, self.clocks = ratio.numerator, ratio.denominator
            self.burst_clocks = device.burst_clocks
        self.reads = 0
        self.writes = 0

    def post(self, burst: Burst, arrives: int) -> None:
        """Takes a located burst, which reaches the channel in a later cycle."""
        burst.arrives = arrives
        if self.inbox.head is None or burst.comes_after(cast(Burst, self.inbox.tail)):
            self.inbox.append(burst)
        else:
            after, following = None, self.inbox.head
            while burst.comes_after(following):
                after, following = following, cast(Burst, following.next)
            self.inbox.insert(burst, after)
        Module.wake(self, arrives)

    def step(self, now: int) -> int:
        due = native.NEVER
        controller = self.controller
        while self.inbox.head is not None and self.inbox.head.arrives <= now:
            burst = self.inbox.pop()
            if controller is None:
                self.serve(burst, now, now + max(1, self.latency))
            else:
                controller.submit(burst, self.clock_from(now))
        if controller is not None:
            end = self.clock_from(now + 1)
            while controller.due < end:
                served = controller.tick()
                if served is not None:
                    self.serve(served, now, self.cycle_from(controller.data_end) + self.latency)
            if controller.due != native.NEVER:
                due = self.cycle_from(controller.due)
                if self.clock_from(due) > controller.due:  # that clock begins within a cycle
                    due -= 1
        return due if self.inbox.head is None else min(due, self.inbox.head.arrives)

    def clock_from(self, cycle: int) -> int:
        """The first DRAM clock that begins with this cycle or later."""
        if self.cycles == self.clocks:
            return cycle
        return (cycle * self.clocks + self.cycles - 1) // self.cycles

    def cycle_from(self, clock: int) -> int:
        """The first cycle that begins with this DRAM clock or later."""
        if self.cycles == self.clocks:
            return clock
        return (clock * self.cycles + self.clocks - 1) // self.clocks

    def serve(self, leader: Burst, now: int, done: int) -> None:
        """Moves the data of one command, for every burst that shares it, oldest first."""
        Component.worked(self, now)
        if leader.write:
            self.writes += 1
            for snoop in self.snoops:
                snoop.see_write(leader.block, now)
        else:
            self.reads += 1
        if self.watched:
            kind, start = "write" if leader.write else "read", leader.block * BURST_BYTES
            self.note(now, f"{kind} {start:#x} bank {leader.bank} row {leader.row} done {done}")
        burst: Burst | None = leader
        while burst is not None:
            if burst.write:
                self.image.store(burst)
            else:
                self.image.load(burst)
            burst.done = done
            if burst.awaited:
                Module.wake(burst.port, done)
            burst = burst.follower

    def report(self, cycle: int) -> dict[str, Any]:
        bursts = self.reads + self.writes
        return Module.report(self, cycle) | {
            "read_bursts": self.reads,
            "write_bursts": self.writes,
            "row_hits": 0 if self.controller is None else self.controller.row_hits,
            "busy": min(cycle, self.cycle_from(bursts * self.burst_clocks)),
        }
