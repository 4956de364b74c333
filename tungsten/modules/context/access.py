"""What a context does to memory in each firing that runs its ops."""

from typing import NamedTuple

from tungsten import netlist as nl
from tungsten.modules.context.register_file import LANES_ACCESSED, RegisterFile
from tungsten.modules.scratchpad import Queue, Scratchpad
from tungsten.runtime import native
from tungsten.runtime.trail import Trail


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

    def ready(self, now: int, on: int, trail: Trail) -> int:
        """The cycle from which it can be performed; if `NEVER`, its context will be woken."""
        return 0

    def perform(self, now: int, on: int, trail: Trail) -> int:
        """Gives the cycles lost to bank conflicts."""
        raise NotImplementedError


class Request(Access):
    """Leaves the words' numbers in `data` and their mask in `LANES_ACCESSED`, to be sent."""

    def __init__(self, spec: nl.Access, slots: AccessSlots, registers: RegisterFile) -> None:
        Access.__init__(self, spec, slots, registers)
        self.mask_position = LANES_ACCESSED

    def perform(self, now: int, on: int, trail: Trail) -> int:
        registers = self.registers
        self.file.masks[self.mask_position] = Access.taking_part(self, on)
        if self.dense:
            native.ramp(
                registers, self.data, self.offset + Access.first_address(self), 1, self.lanes
            )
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
        self.words = self.memory.words
        # The last address from which all lanes lie side by side and in range.
        self.last_whole = spec.size - spec.lanes if self.dense and not self.vector_enable else -1
        self.writes = spec.kind not in nl.READS
        self.ports = self.memory.write_ports if self.writes else self.memory.read_ports

    def perform(self, now: int, on: int, trail: Trail) -> int:
        first, mask = Access.first_address(self), on & self.every_lane
        is_whole = 0 <= first <= self.last_whole and self.registers[self.enable]
        if not is_whole or not mask or (self.writes and mask != self.every_lane):
            return self.perform_by_lane(now, Access.taking_part(self, on))
        self.move_all(self.offset + first)
        off = mask ^ self.every_lane
        while off:
            self.registers[self.data + native.lowest_bit(off)] = 0
            off &= off - 1
        return self.ports.claim_dense(now, self.offset + first, mask)

    def move_all(self, first: int) -> None:
        if self.writes:
            native.copy(self.words, first, self.registers, self.data, self.lanes)
        else:
            native.copy(self.registers, self.data, self.words, first, self.lanes)

    def perform_by_lane(self, now: int, mask: int) -> int:
        registers, words = self.registers, self.words
        first = self.offset + Access.first_address(self)
        if self.dense and mask == self.every_lane:
            self.move_all(first)
            return self.ports.claim_dense(now, first, mask)
        if mask and not self.writes and not self.dense:
            native.gather(registers, self.data, words, self.offset, self.address, mask)
            return self.ports.claim(now, registers, self.address, self.offset, mask)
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

    def ready(self, now: int, on: int, trail: Trail) -> int:
        return self.queue.link.vacancy() if self.enabled(on) else 0

    def perform(self, now: int, on: int, trail: Trail) -> int:
        queue = self.queue
        mask = self.enabled(on)
        if not mask:
            return 0
        lost = self.ports.claim_dense(now, queue.address(queue.link.sent), mask)
        queue.link.put(now, lost, self.registers, self.data, mask, trail)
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

    def ready(self, now: int, on: int, trail: Trail) -> int:
        return self.queue.sink.arrival() if self.enabled(on) else 0

    def perform(self, now: int, on: int, trail: Trail) -> int:
        queue = self.queue
        mask = self.enabled(on)
        lost = 0
        if mask:
            lost = self.ports.claim_dense(now, queue.address(queue.sink.position), mask)
            queue.sink.load(self.registers, self.data)
            if self.removes:
                queue.sink.drop(now, trail)
        if mask != self.every_lane:
            for lane in range(self.lanes):
                if not mask & native.bit(lane):
                    self.registers[self.data + lane] = 0
        return lost
