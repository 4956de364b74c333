"""What a context does to memory in each firing that runs its ops."""

from typing import NamedTuple

from tungsten import netlist as nl
from tungsten.modules.context.register_file import LANES_ACCESSED, RegisterFile
from tungsten.modules.scratchpad import Queue, Scratchpad
from tungsten.runtime import native


class AccessSlots(NamedTuple):
    address: int
    data: int
    enable: int
    vector_enable: bool


class Access:
    """Works out which lanes take part. Its subclasses move the words."""

    def __init__(self, spec: nl.Access, slots: AccessSlots, registers: RegisterFile) -> None:
        self.file = registers
        self.registers = self.file.words
        self.address = slots.address
        self.data = slots.data
        self.enable = slots.enable
        self.vector_enable = slots.vector_enable
        self.lanes = spec.lanes
        self.every_lane = native.low_bits(spec.lanes)
        self.dense = spec.dense or spec.lanes == 1
        self.size = spec.size
        self.base = spec.base
        self.end = spec.base + spec.size * spec.buffers
        self.offset = spec.base  # of the present buffer

    def enabled(self, on: int) -> int:
        if self.vector_enable:
            return on & self.every_lane & native.true_lanes(self.registers, self.enable)
        return on & self.every_lane if self.registers[self.enable] else 0

    def first_address(self) -> int:
        return native.signed_word(self.registers[self.address])

    def taking_part(self, on: int) -> int:
        if self.dense:
            return self.enabled(on) & native.ramp_below(self.first_address(), self.size)
        return self.enabled(on) & native.lanes_below(self.registers, self.address, self.size)

    def next_buffer(self) -> None:
        self.offset += self.size
        if self.offset == self.end:
            self.offset = self.base

    def ready(self, now: int, on: int) -> int:
        """The cycle from which it can be performed; if `NEVER`, its context will be woken."""
        return 0

    def perform(self, now: int, on: int) -> int:
        """Gives the cycles lost to bank conflicts."""
        raise NotImplementedError


class Request(Access):
    """Leaves the words' numbers in `data` and their mask in `LANES_ACCESSED`, to be sent."""

    def __init__(self, spec: nl.Access, slots: AccessSlots, registers: RegisterFile) -> None:
        Access.__init__(self, spec, slots, registers)
        self.mask_position = LANES_ACCESSED

    def perform(self, now: int, on: int) -> int:
        registers = self.registers
        self.file.masks[self.mask_position] = self.taking_part(on)
        if self.dense:
            native.ramp(registers, self.data, self.offset + self.first_address(), 1, self.lanes)
        else:
            for lane in range(self.lanes):
                word = self.offset + registers[self.address + lane]
                registers[self.data + lane] = native.wrap(word)
        return 0


class Transfer(Access):
    """A read or a write of the scratchpad."""

    def __init__(
        self, spec: nl.Access, slots: AccessSlots, registers: RegisterFile, memory: Scratchpad
    ) -> None:
        Access.__init__(self, spec, slots, registers)
        self.memory = memory
        self.writes = spec.kind not in nl.READS
        self.ports = self.memory.write_ports if self.writes else self.memory.read_ports

    def perform(self, now: int, on: int) -> int:
        registers = self.registers
        words = self.memory.words
        mask = self.taking_part(on)
        first = self.offset + self.first_address()
        if self.dense and mask == self.every_lane:
            if self.writes:
                native.copy(words, first, registers, self.data, self.lanes)
            else:
                native.copy(registers, self.data, words, first, self.lanes)
            return self.ports.claim_dense(now, first, mask)

        if not self.writes:
            native.fill(registers, self.data, 0, self.lanes)
        if not mask:
            return 0
        left = mask
        while left:
            lane = native.lowest_bit(left)
            left &= left - 1
            word = first + lane if self.dense else self.offset + registers[self.address + lane]
            if self.writes:
                words[word] = registers[self.data + lane]
            else:
                registers[self.data + lane] = words[word]
        if self.dense:
            return self.ports.claim_dense(now, first, mask)
        return self.ports.claim(now, registers, self.address, self.offset, mask)


class Push(Transfer):
    def __init__(
        self, spec: nl.Access, slots: AccessSlots, registers: RegisterFile, memory: Scratchpad
    ) -> None:
        Transfer.__init__(self, spec, slots, registers, memory)
        self.queue: Queue = memory.queues[spec.queue or 0]

    def ready(self, now: int, on: int) -> int:
        return self.queue.link.vacancy() if self.enabled(on) else 0

    def perform(self, now: int, on: int) -> int:
        queue = self.queue
        mask = self.enabled(on)
        if not mask:
            return 0
        lost = self.ports.claim_dense(now, queue.address(queue.link.sent), mask)
        queue.link.put(now, lost, self.registers, self.data, mask)
        queue.peak = max(queue.peak, queue.link.sent - queue.sink.position)
        return lost


class Pop(Transfer):
    """A pop, or a peek."""

    def __init__(
        self, spec: nl.Access, slots: AccessSlots, registers: RegisterFile, memory: Scratchpad
    ) -> None:
        Transfer.__init__(self, spec, slots, registers, memory)
        self.queue: Queue = memory.queues[spec.queue or 0]
        self.removes = spec.kind == "pop"

    def ready(self, now: int, on: int) -> int:
        return self.queue.sink.arrival() if self.enabled(on) else 0

    def perform(self, now: int, on: int) -> int:
        queue = self.queue
        mask = self.enabled(on)
        lost = 0
        if mask:
            lost = self.ports.claim_dense(now, queue.address(queue.sink.position), mask)
            queue.sink.load(self.registers, self.data)
            if self.removes:
                queue.sink.drop(now)
        if mask != self.every_lane:
            for lane in range(self.lanes):
                if not mask & native.bit(lane):
                    self.registers[self.data + lane] = 0
        return lost
