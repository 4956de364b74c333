"""What a context does to memory in each firing that runs its ops."""

from tungsten import netlist as nl
from tungsten.modules.context.register_file import RegisterFile
from tungsten.modules.scratchpad import Queue, Scratchpad
from tungsten.runtime import native
from tungsten.runtime.native import Words
from tungsten.runtime.trail import Trail


class Access:
    """Works out which lanes take part. Its subclasses move the words."""

    def __init__(self, spec: nl.Access, file: RegisterFile) -> None:
        self.file = file
        slots = file.plan.access
        assert slots is not None
        self.address_column = self.file.column(slots.address)
        self.data_column = self.file.column(slots.data)
        self.enable_column = self.file.column(slots.enable)
        self.on_column = self.file.column(file.plan.lanes_on)
        Access.turn_to(self, 0)
        self.lost = 0  # by the last firing of a batch
        self.accessed = 0  # words of the scratchpad
        self.vector_enable = slots.enable in file.plan.vectors
        self.lanes = spec.lanes
        self.every_lane = native.low_bits(spec.lanes)
        self.dense = spec.dense or spec.lanes == 1
        self.size = spec.size
        self.base = spec.base
        self.end = spec.base + spec.size * spec.buffers
        self.offset = spec.base  # of the present buffer

    def turn_to(self, firing: int) -> None:
        self.address = native.row(self.address_column, firing)
        self.data = native.row(self.data_column, firing)
        self.enable = native.row(self.enable_column, firing)

    def enabled(self, on: int) -> int:
        if self.vector_enable:
            return on & self.every_lane & native.true_lanes(self.enable, 0)
        return on & self.every_lane if self.enable[0] else 0

    def first_address(self) -> int:
        return native.signed_word(self.address[0])

    def taking_part(self, on: int) -> int:
        if self.dense:
            return self.enabled(on) & native.ramp_below(self.first_address(), self.size)
        return self.enabled(on) & native.lanes_below(self.address, 0, self.size)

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

    def perform_batch(self, now: int, firing: int, count: int, trail: Trail) -> int:
        """Stops after the first firing that has `lost` any cycles. Gives how many it performed."""
        self.lost = self.perform(now, self.on_column.words[0], trail)
        return 1


class Request(Access):
    """Leaves the words' numbers in `data`, and their mask beside it, to be sent."""

    def __init__(self, spec: nl.Access, file: RegisterFile) -> None:
        Access.__init__(self, spec, file)
        assert file.plan.access is not None
        self.mask_column = self.file.column(file.plan.access.mask)
        self.width = spec.lanes if file.plan.access.data in file.plan.vectors else 1

    def perform(self, now: int, on: int, trail: Trail) -> int:
        self.mask_column.words[0] = self.compose(on)
        return 0

    def perform_batch(self, now: int, firing: int, count: int, trail: Trail) -> int:
        for number in range(firing, firing + count):
            Access.turn_to(self, number)
            on = native.row(self.on_column, number)[0]
            native.row(self.mask_column, number)[0] = self.compose(on)
        return count

    def compose(self, on: int) -> int:
        if self.dense:
            native.ramp(self.data, 0, self.offset + Access.first_address(self), 1, self.width)
        else:
            for lane in range(self.width):
                self.data[lane] = native.wrap(self.offset + self.address[lane])
        return Access.taking_part(self, on)


class BankAccess(Access):
    """One that goes through the ports of a scratchpad's banks."""

    def __init__(self, spec: nl.Access, file: RegisterFile, memory: Scratchpad) -> None:
        Access.__init__(self, spec, file)
        self.memory = memory
        self.writes = spec.kind not in nl.READS
        self.ports = self.memory.write_ports if self.writes else self.memory.read_ports


class Transfer(BankAccess):
    """A read or a write of the scratchpad."""

    def __init__(self, spec: nl.Access, file: RegisterFile, memory: Scratchpad) -> None:
        BankAccess.__init__(self, spec, file, memory)
        self.words = self.memory.words
        # The last address from which all lanes lie side by side and in range.
        self.last_whole = spec.size - spec.lanes if self.dense and not self.vector_enable else -1

    def perform_batch(self, now: int, firing: int, count: int, trail: Trail) -> int:
        done = lost = 0
        if count > 1 and self.enable_column.stride == 0 and self.ports.is_clear(now, self.lanes):
            # None of these can lose a cycle, and only the last can be met by a later access.
            done = self.move_rows(firing, count - 1) if self.enable[0] else 0
        while done < count and not lost:
            Access.turn_to(self, firing + done)
            lost = self.transfer(now + done, native.row(self.on_column, firing + done)[0])
            done += 1
        self.lost = lost
        return done

    def move_rows(self, firing: int, count: int) -> int:
        """Moves the words of firings for as long as they are whole. Gives how many it did."""
        addresses, data, masks = self.address_column, self.data_column, self.on_column
        if self.lanes == native.VECTOR and not masks.stride and masks.words[0] == self.every_lane:
            return self.move_vectors(firing, count)
        for number in range(firing, firing + count):
            first = native.signed_word(native.row(addresses, number)[0])
            mask = native.row(masks, number)[0] & self.every_lane
            if not self.is_whole(first, mask):
                return number - firing
            self.move_whole(native.row(data, number), self.offset + first, mask)
        return count

    def move_vectors(self, firing: int, count: int) -> int:
        """The same with every lane on. Fields would be read again after each copy."""
        addresses, data, words = self.address_column, self.data_column, self.words
        offset, last, writes, done = self.offset, self.last_whole, self.writes, 0
        while done < count and (first := native.row(addresses, firing + done)[0]) <= last:
            if writes:
                native.copy(
                    words, offset + first, native.row(data, firing + done), 0, native.VECTOR
                )
            else:
                native.copy(
                    native.row(data, firing + done), 0, words, offset + first, native.VECTOR
                )
            done += 1
        self.accessed += done * native.VECTOR
        return done

    def perform(self, now: int, on: int, trail: Trail) -> int:
        return self.transfer(now, on)

    def transfer(self, now: int, on: int) -> int:
        first, mask = Access.first_address(self), on & self.every_lane
        if not (self.is_whole(first, mask) and mask and self.enable[0]):
            return self.transfer_by_lane(now, Access.taking_part(self, on))
        self.move_whole(self.data, self.offset + first, mask)
        return self.ports.claim_dense(now, self.offset + first, mask)

    def is_whole(self, first: int, mask: int) -> bool:
        """Whether all its lanes can be moved as one."""
        return 0 <= first <= self.last_whole and (mask == self.every_lane or not self.writes)

    def move_whole(self, data: Words, first: int, mask: int) -> None:
        self.accessed += self.lanes if mask == self.every_lane else native.count_bits(mask)
        if self.writes:
            native.copy(self.words, first, data, 0, self.lanes)
        else:
            native.copy(data, 0, self.words, first, self.lanes)
            off = mask ^ self.every_lane
            while off:
                data[native.lowest_bit(off)] = 0
                off &= off - 1

    def transfer_by_lane(self, now: int, mask: int) -> int:
        data, words = self.data, self.words
        first = self.offset + Access.first_address(self)
        if self.dense and mask == self.every_lane:
            self.move_whole(data, first, mask)
            return self.ports.claim_dense(now, first, mask)
        self.accessed += native.count_bits(mask)
        if mask and not self.writes and not self.dense:
            native.gather(data, words, self.offset, self.address, mask)
            return self.ports.claim(now, self.address, self.offset, mask)
        if not self.writes:
            native.fill(data, 0, 0, self.lanes)
        if not mask:
            return 0
        left = mask
        while left:
            lane = native.lowest_bit(left)
            left &= left - 1
            word = first + lane if self.dense else self.offset + self.address[lane]
            if self.writes:
                words[word] = data[lane]
            else:
                data[lane] = words[word]
        if self.dense:
            return self.ports.claim_dense(now, first, mask)
        return self.ports.claim(now, self.address, self.offset, mask)


class Push(BankAccess):
    def __init__(self, spec: nl.Access, file: RegisterFile, memory: Scratchpad) -> None:
        BankAccess.__init__(self, spec, file, memory)
        self.queue: Queue = memory.queues[spec.queue or 0]

    def ready(self, now: int, on: int, trail: Trail) -> int:
        return self.queue.link.vacancy() if self.enabled(on) else 0

    def perform(self, now: int, on: int, trail: Trail) -> int:
        queue = self.queue
        mask = self.enabled(on)
        if not mask:
            return 0
        self.accessed += native.count_bits(mask)
        lost = self.ports.claim_dense(now, queue.address(queue.link.sent), mask)
        queue.link.put(now, lost, self.data, 0, mask, trail)
        queue.peak = max(queue.peak, queue.link.sent - queue.sink.position)
        return lost


class Pop(BankAccess):
    """A pop, or a peek."""

    def __init__(self, spec: nl.Access, file: RegisterFile, memory: Scratchpad) -> None:
        BankAccess.__init__(self, spec, file, memory)
        self.queue: Queue = memory.queues[spec.queue or 0]
        self.removes = spec.kind == "pop"

    def ready(self, now: int, on: int, trail: Trail) -> int:
        return self.queue.sink.arrival() if self.enabled(on) else 0

    def perform(self, now: int, on: int, trail: Trail) -> int:
        queue = self.queue
        mask = self.enabled(on)
        lost = 0
        if mask:
            self.accessed += native.count_bits(mask)
            lost = self.ports.claim_dense(now, queue.address(queue.sink.position), mask)
            queue.sink.load(self.data, 0)
            if self.removes:
                queue.sink.drop(now, trail)
        if mask != self.every_lane:
            for lane in range(self.lanes):
                if not mask & native.bit(lane):
                    self.data[lane] = 0
        return lost
