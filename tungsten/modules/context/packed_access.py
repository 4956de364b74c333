"""The pushes and pops of a packed queue, which move one element for each lane that is enabled."""

from tungsten import netlist as nl
from tungsten.modules.context.access import BankAccess
from tungsten.modules.context.register_file import RegisterFile
from tungsten.modules.scratchpad import Queue, Scratchpad
from tungsten.runtime import native
from tungsten.runtime.trail import Trail


class PackedAccess(BankAccess):
    """Moves its lowest lanes as soon as it can, so that no queue is too shallow for a vector."""

    def __init__(self, spec: nl.Access, file: RegisterFile, memory: Scratchpad) -> None:
        BankAccess.__init__(self, spec, file, memory)
        self.queue: Queue = memory.queues[spec.queue or 0]
        self.owned: list[object] = []
        self.addresses = native.new_words(self.owned, native.VECTOR)
        self.moved = 0  # the lanes of this firing that are done
        self.free_from = 0  # the cycle in which its banks have served those

    def ready(self, now: int, on: int, trail: Trail) -> int:
        left = self.enabled(on) & ~self.moved
        if now < self.free_from:
            return self.free_from
        count, wanted = 0, native.count_bits(left)
        while count < wanted and self.turn(count) <= now:
            count += 1
        if count == wanted:
            return 0
        self.free_from = now + 1 + self.move(now, left, count, trail)
        return max(self.free_from, self.wait())

    def perform(self, now: int, on: int, trail: Trail) -> int:
        left = self.enabled(on) & ~self.moved
        lost = self.move(now, left, native.count_bits(left), trail)
        self.moved = 0
        return lost

    def move(self, now: int, left: int, count: int, trail: Trail) -> int:
        """Moves the lowest `count` lanes of `left`. Gives the cycles lost to bank conflicts."""
        if not count:
            return 0
        for ahead in range(count):
            self.addresses[ahead] = self.queue.address(self.next_element() + ahead)
        lost = self.ports.claim(now, self.addresses, 0, native.low_bits(count))
        for _ in range(count):
            lane = native.lowest_bit(left & ~self.moved)
            self.move_lane(now, lane, lost, trail)
            self.moved |= native.bit(lane)
            self.accessed += 1
        return lost

    def next_element(self) -> int:
        raise NotImplementedError

    def turn(self, ahead: int) -> int:
        """The cycle from which the element so far past the next can move, or `NEVER`."""
        raise NotImplementedError

    def wait(self) -> int:
        """`turn(0)`. If that is `NEVER`, the context will be woken."""
        raise NotImplementedError

    def move_lane(self, now: int, lane: int, lost: int, trail: Trail) -> None:
        raise NotImplementedError


class PackedPush(PackedAccess):
    def next_element(self) -> int:
        return self.queue.link.sent

    def turn(self, ahead: int) -> int:
        return self.queue.link.room_for(self.queue.link.sent + ahead)

    def wait(self) -> int:
        return self.queue.link.vacancy_after(0)

    def move_lane(self, now: int, lane: int, lost: int, trail: Trail) -> None:
        queue = self.queue
        queue.link.last_leaves -= 1  # it may arrive together with the element before it
        queue.link.put(now, lost, self.data, lane, 1, trail)
        queue.peak = max(queue.peak, queue.link.sent - queue.sink.position)


class PackedPop(PackedAccess):
    """A pop, or a peek of one lane."""

    def __init__(self, spec: nl.Access, file: RegisterFile, memory: Scratchpad) -> None:
        PackedAccess.__init__(self, spec, file, memory)
        self.removes = spec.kind == "pop"

    def perform(self, now: int, on: int, trail: Trail) -> int:
        enabled = self.enabled(on)
        for lane in range(self.lanes):
            if not enabled & native.bit(lane):
                self.data[lane] = 0
        return PackedAccess.perform(self, now, on, trail)

    def next_element(self) -> int:
        return self.queue.sink.position

    def turn(self, ahead: int) -> int:
        sink = self.queue.sink
        number = sink.position + ahead
        return native.NEVER if number >= sink.link.sent else sink.arrival_of(number)

    def wait(self) -> int:
        return self.queue.sink.arrival()

    def move_lane(self, now: int, lane: int, lost: int, trail: Trail) -> None:
        self.data[lane] = self.queue.sink.word(0)
        if self.removes:
            self.queue.sink.next_seen = 0  # its slot may be filled together with the one before
            self.queue.sink.drop(now, trail)
