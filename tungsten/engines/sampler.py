"""Copies a run's counters at the end of each window of time."""

from typing import cast

from tungsten.link import Link
from tungsten.module import Component
from tungsten.modules.dram.channel import Channel
from tungsten.runtime import native

AHEAD, LINK_BYTES = 8, 256  # most links have left the cache since they were last used


class Sampler:
    """It keeps fewer than `most` samples, an even number, so the windows widen as the run goes.

    A sample is the cycle, the DRAM bursts, each worker's `active`, and each link's `active`,
    `starve` and `stall`. The engine calls `take` at cycle `due`, before any module has begun that.
    """

    def __init__(
        self,
        channels: list[Channel],
        workers: list[Component],
        links: list[Link],
        width: int,
        most: int,
    ) -> None:
        self.channels, self.workers, self.links = channels, workers, links
        self.due = self.width = width
        self.most, self.count = most, 0
        self.size = 2 + len(workers) + 3 * len(links)
        self.owned: list[object] = []
        self.samples = native.new_ints(self.owned, (most + 1) * self.size)

    def take(self) -> None:
        self.write(self.due)
        self.count += 1
        if self.count == self.most:
            self.count, self.width, size = self.most // 2, 2 * self.width, self.size
            for kept in range(self.count):
                for position in range(kept * size, (kept + 1) * size):
                    self.samples[position] = self.samples[position + (kept + 1) * size]
        self.due = (self.count + 1) * self.width

    def write(self, cycle: int) -> None:
        at, bursts = self.count * self.size, 0
        for channel in self.channels:
            bursts += channel.reads + channel.writes
        self.samples[at], self.samples[at + 1] = cycle, bursts
        at += 2
        for number in range(len(self.workers)):
            self.samples[at + number] = cast(Component, native.item(self.workers, number)).active
        at += len(self.workers)
        for number in range(len(self.links)):
            if number + AHEAD < len(self.links):
                native.prefetch(native.item(self.links, number + AHEAD), 0, LINK_BYTES)
            link = cast(Link, native.item(self.links, number))
            self.samples[at] = link.active
            self.samples[at + 1] = cycle - link.valid_before(cycle)
            self.samples[at + 2] = link.stall_before(cycle)
            at += 3

    def until(self, cycle: int) -> list[int]:
        """The samples so far and one of this cycle, end to end."""
        while self.due < cycle:  # the last events of a deadlock wake no module
            self.take()
        self.write(cycle)
        return [self.samples[position] for position in range((self.count + 1) * self.size)]
