"""The state that the contexts of one PMU share: words, banks and queues."""

from typing import Any

from tungsten import netlist as nl
from tungsten.arch import SramSpec
from tungsten.link import Link, Timing
from tungsten.module import Clock, Component, Module
from tungsten.runtime import native
from tungsten.runtime.native import Words

MASK_BITS = 32


class BankPorts:
    """The read ports, or the write ports, of a scratchpad. Each serves one word a cycle.

    Accesses book ports in the order in which they fire; within a cycle, the context that comes
    first in the unit books first. A claim gives the cycles that the access loses.
    """

    def __init__(self, count: int) -> None:
        self.owned: list[object] = []
        self.count = count  # a power of two
        self.free = native.new_ints(self.owned, count)  # each bank's first free cycle
        self.none_free = 0  # no bank is free before this cycle, whatever `free` says
        self.all_free = 0
        self.every_bank = native.low_bits(min(count, native.VECTOR + 1))
        self.ramp = native.new_words(self.owned, native.VECTOR)
        native.ramp(self.ramp, 0, 0, 1, native.VECTOR)
        # An access that found its banks free is written down only if another one meets it.
        self.lone_cycle = -1
        self.lone_banks = 0

    def is_clear(self, now: int, lanes: int) -> bool:
        """Whether so many neighbouring words would find their banks free."""
        return self.all_free <= now and lanes <= self.count

    def claim_dense(self, now: int, first: int, mask: int) -> int:
        if mask == self.every_bank and (self.all_free <= now or self.all_free == self.none_free):
            self.none_free = self.all_free = max(self.all_free, now) + 1
            return self.all_free - now - 1
        if self.all_free <= now and self.count <= MASK_BITS and not mask >> self.count:
            banks = mask << (first & (self.count - 1))
            return self.claim_alone(
                now, (banks | banks >> self.count) & native.low_bits(self.count)
            )
        return self.claim(now, self.ramp, first, mask)

    def claim(self, now: int, addresses: Words, offset: int, mask: int) -> int:
        """Books the word `offset + addresses[lane]` for each lane of the mask."""
        if self.all_free <= now and self.count <= MASK_BITS:
            banks = native.residues(addresses, 0, offset, self.count - 1, mask)
            if native.count_bits(banks) == native.count_bits(mask):
                return self.claim_alone(now, banks)
        return self.claim_in_turn(now, addresses, offset, mask)

    def claim_alone(self, now: int, banks: int) -> int:
        self.all_free, self.lone_cycle, self.lone_banks = now + 1, now, banks
        return 0

    def claim_in_turn(self, now: int, addresses: Words, offset: int, mask: int) -> int:
        while self.lone_cycle == now and self.lone_banks:
            self.free[native.lowest_bit(self.lone_banks)] = now + 1
            self.lone_banks &= self.lone_banks - 1
        first = max(now, self.none_free)
        end = first + 1
        left = mask
        while left:
            lane = native.lowest_bit(left)
            left &= left - 1
            bank = (offset + addresses[lane]) & (self.count - 1)
            if self.free[bank] <= first:
                self.free[bank] = first + 1
            elif not self.repeats(addresses, lane, mask):
                self.free[bank] += 1
                end = max(end, self.free[bank])
        self.all_free = max(self.all_free, end)
        return end - now - 1

    def repeats(self, addresses: Words, lane: int, mask: int) -> bool:
        """Whether a lower lane wants the same word, so that the two share a port."""
        for other in range(lane):
            if addresses[other] == addresses[lane] and mask & native.bit(other):
                return True
        return False


class QueueEnd(Clock):
    """The contexts that use one end of a queue. Waking its `agent` wakes them all."""

    def __init__(self, name: str) -> None:
        Clock.__init__(self)
        self.members: list[Module] = []
        self.agent = Module(name)
        self.agent.clock = self

    def enter(self, module: Module, cycle: int) -> None:
        for member in self.members:
            member.wake(cycle)


class Queue(Component):
    """A FIFO. An element, or the room that it leaves, is seen from the next cycle on."""

    def __init__(self, spec: nl.Queue, depth_factor: int) -> None:
        Component.__init__(self, spec.name, spec.file, spec.line)
        self.base = spec.base
        self.depth = spec.depth
        self.packed = spec.packed
        self.peak = 0
        timing = Timing(1, 1, spec.depth * depth_factor)
        self.link = Link(spec.name, spec.lanes, [timing], spec.file, spec.line)
        self.sink = self.link.sinks[0]
        self.putters, self.getters = QueueEnd(spec.name), QueueEnd(spec.name)
        self.link.producer, self.sink.consumer = self.putters.agent, self.getters.agent

    def address(self, number: int) -> int:
        """The first word of an element, whose banks an access to it uses."""
        return self.base + number % self.depth * self.link.lanes

    def report(self, cycle: int) -> dict[str, Any]:
        return self.link.report(cycle) | {"peak": self.peak}


class Scratchpad:
    def __init__(self, unit: nl.Unit, sram: SramSpec, depth_factor: int) -> None:
        self.owned: list[object] = []
        self.words = native.new_words(self.owned, sram.words)
        for table in unit.tables:
            for position, word in enumerate(table.words, table.base):
                self.words[position] = word
        self.read_ports = BankPorts(sram.banks)
        self.write_ports = BankPorts(sram.banks)
        self.queues = [Queue(spec, depth_factor) for spec in unit.queues]
