"""Checks accesses for reads of unwritten elements, and for races. See `netlist.Guard`.

A guard wraps the access that it checks, so an access without one pays nothing. Its verdict rests
on program order alone, and so is the same under any timing.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from tungsten import netlist as nl
from tungsten.modules.context.access import Access
from tungsten.modules.context.context import Context
from tungsten.modules.context.level import Level
from tungsten.modules.context.shadow import Pages, Shadow
from tungsten.runtime import native
from tungsten.runtime.trail import Trail

# Is given the cycle, the lane, the site at fault, the address, and the site that it conflicts with.
Listener = Callable[[int, int, int, int, int], None]
# The places and iterations that sort an access into program order, and then its site.
Stamp = tuple[int, ...]


class Post(NamedTuple):
    """What a guard needs to know of its access."""

    context: Context
    access: nl.Access
    inner: Access  # the access itself, or another guard around it


class Guard(Access):
    def __init__(self, spec: nl.Guard, post: Post, shadow: Shadow, listener: Listener) -> None:
        Access.__init__(self, post.access, post.context.values)
        self.inner = post.inner
        self.listener = listener
        self.site = spec.site
        self.shadow = shadow
        self.level: Level = post.context.levels[spec.level]
        shadow.levels.append(self.level)
        self.generation = -1
        self.pages: Pages = {}
        self.page_number = -1
        self.page: list[Any] = []

    def next_buffer(self) -> None:
        self.inner.next_buffer()

    def perform(self, now: int, on: int, trail: Trail) -> int:
        self.inspect(now, self.taking_part(on))
        lost = self.inner.perform(now, on, trail)
        self.accessed = self.inner.accessed
        return lost

    def inspect(self, now: int, lanes: int) -> None:
        if lanes and self.generation != self.level.iterations:
            self.generation = self.level.iterations
            self.pages = self.shadow.pages(self.generation)
            self.page_number = -1
        while lanes:
            lane = native.lowest_bit(lanes)
            lanes &= lanes - 1
            address = self.address[0 if self.dense else lane]
            self.touch(now, lane, native.wrap(address + (lane if self.dense else 0)))

    def touch(self, now: int, lane: int, address: int) -> None:
        raise NotImplementedError

    def find(self, mark: int) -> int:
        """Turns to the page that holds a mark, and gives its place there."""
        if mark >> 8 != self.page_number:
            self.page_number = mark >> 8
            if self.page_number not in self.pages:
                self.pages[self.page_number] = [None] * 256
            self.page = self.pages[self.page_number]
        return mark & 255


class OrderGuard(Guard):
    """An element's mark is the stamp of its first write in program order.

    That need not be the first to be seen: the request of a write may run ahead of its data.
    """

    def __init__(self, spec: nl.Guard, post: Post, shadow: Shadow, listener: Listener) -> None:
        Guard.__init__(self, spec, post, shadow, listener)
        self.defines = spec.kind == "defines"
        self.loops: list[Level] = post.context.levels[1:]
        self.parts = [spec.site] * (2 * len(spec.places))
        self.parts[::2] = spec.places
        self.stamp: Stamp = ()
        self.earlier: Stamp | None = None  # a mark that is known to come before `stamp`

    def inspect(self, now: int, lanes: int) -> None:
        position = 1
        for loop in self.loops:
            self.parts[position] = loop.iteration
            position += 2
        self.stamp, self.earlier = tuple(self.parts), None
        Guard.inspect(self, now, lanes)

    def touch(self, now: int, lane: int, address: int) -> None:
        place = self.find(address)
        written = self.comes_earlier(self.page[place])
        if not written and self.defines:
            self.page[place] = self.stamp
        elif not written:
            self.listener(now, lane, self.site, address, self.site)

    def comes_earlier(self, mark: Stamp | None) -> bool:
        if mark is None or (mark is not self.earlier and mark > self.stamp):
            return False
        self.earlier = mark
        return True


class Meeting:
    """Brings together what the guards in one loop's body find in each of its firings."""

    def __init__(self) -> None:
        self.members = 0
        self.findings: dict[Stamp, list[dict[tuple[bool, int], tuple[int, int]]]] = {}


class SumGuard(OrderGuard):
    """Fails where a total is unwritten and a partial sum for the same element is written."""

    def __init__(
        self, spec: nl.Guard, post: Post, shadow: Shadow, listener: Listener, meeting: Meeting
    ) -> None:
        OrderGuard.__init__(self, spec, post, shadow, listener)
        self.is_total = spec.kind == "needs_if_summed"
        self.meeting = meeting
        meeting.members += 1
        self.found: dict[tuple[bool, int], tuple[int, int]] = {}

    def inspect(self, now: int, lanes: int) -> None:
        self.found = {}
        OrderGuard.inspect(self, now, lanes)
        firing = self.stamp[: len(self.stamp) - 2]
        findings = self.meeting.findings.setdefault(firing, [])
        findings.append(self.found)
        if len(findings) == self.meeting.members:
            found = {}
            for each in self.meeting.findings.pop(firing):
                found.update(each)
            for (is_total, lane), (site, address) in found.items():
                if is_total and (False, lane) in found:
                    self.listener(now, lane, found[False, lane][0], address, site)

    def touch(self, now: int, lane: int, address: int) -> None:
        place = self.find(address)
        mark = self.page[place]
        if self.comes_earlier(mark) != self.is_total:
            site = self.site if self.is_total else mark[len(mark) - 1]
            self.found[self.is_total, lane] = site, address


class RaceGuard(Guard):
    """An element has two marks: its writer or else its first reader, and another party's reader."""

    def __init__(self, spec: nl.Guard, post: Post, shadow: Shadow, listener: Listener) -> None:
        Guard.__init__(self, spec, post, shadow, listener)
        self.party = spec.party
        self.writes = spec.kind == "owns"

    def touch(self, now: int, lane: int, address: int) -> None:
        place = self.find(2 * address)
        first: RaceGuard | None = self.page[place]
        second: RaceGuard | None = self.page[place + 1]
        if first is not None and first.party != self.party:
            if self.writes or first.writes:
                self.race(now, lane, address, first)
            else:
                self.page[place + 1] = self
        elif self.writes and second is not None:
            self.race(now, lane, address, second)
        elif self.writes or first is None:
            self.page[place] = self

    def race(self, now: int, lane: int, address: int, rival: "RaceGuard") -> None:
        """Blames the later party, whichever came first in time."""
        if rival.party > self.party:
            self.listener(now, lane, rival.site, address, self.site)
        else:
            self.listener(now, lane, self.site, address, rival.site)
