"""Schedules the commands of one channel: open page, first ready, row hits first.

Bursts wait in a read queue and a write queue, and move on, one a clock, to a queue for each bank.
Only reads move, until a batch of writes is due. One of the banks that have a command ready issues
its oldest. All times are in DRAM clocks, and only those with work are visited.
"""

from typing import cast

from tungsten.arch import DramDevice
from tungsten.modules.dram.backlog import Backlog
from tungsten.modules.dram.banks import CLOSED, Bank, Banks
from tungsten.modules.dram.burst import Burst, BurstQueue
from tungsten.modules.dram.image import Image
from tungsten.runtime import native

TABLE_SIZE = 512


class BankQueue:
    """The bursts that wait for one bank."""

    def __init__(self, bank: Bank, number: int, row_hit_cap: int) -> None:
        self.bank = bank
        self.group = bank.group
        self.row_hit_cap = row_hit_cap
        self.number = number
        self.bursts = BurstQueue()
        self.since = 0  # when the oldest was submitted
        self.read_hit: Burst | None = None  # the oldest of each kind in the open row
        self.write_hit: Burst | None = None
        self.may_close = False

    def survey(self) -> None:
        """Finds the hits again, after a row has opened or closed."""
        self.read_hit = self.next_hit(self.bursts.head, False)
        self.write_hit = self.next_hit(self.bursts.head, True)
        self.judge_row()

    def next_hit(self, burst: Burst | None, write: bool) -> Burst | None:
        while burst is not None and (burst.write != write or burst.row != self.bank.row):
            burst = burst.next
        return burst

    def add(self, burst: Burst) -> None:
        self.bursts.append(burst)
        if burst.row == self.bank.row:
            if burst.write and self.write_hit is None:
                self.write_hit = burst
            elif not burst.write and self.read_hit is None:
                self.read_hit = burst
        self.judge_row()

    def remove_hit(self, burst: Burst) -> None:
        if burst.write:
            self.write_hit = self.next_hit(burst.next, True)
        else:
            self.read_hit = self.next_hit(burst.next, False)
        self.bursts.remove(burst)
        self.judge_row()

    def judge_row(self) -> None:
        """Only the oldest burst may close the row, and it lets hits go first, up to the cap."""
        hits = self.read_hit is not None or self.write_hit is not None
        self.may_close = False
        if self.bursts.head is not None:
            self.since = self.bursts.head.submitted
            is_spent = not hits or self.bank.accesses >= self.row_hit_cap
            self.may_close = is_spent and self.bursts.head.row != self.bank.row

    def read_at(self) -> int:
        if self.read_hit is None:
            return native.NEVER
        return max(self.bank.column_at, self.group.read_at)

    def write_at(self) -> int:
        if self.write_hit is None:
            return native.NEVER
        return max(self.bank.column_at, self.group.write_at)

    def ready_at(self) -> int:
        """The first clock at which one of its commands may issue."""
        if self.bank.row == CLOSED:
            return max(self.bank.activate_at, self.group.activate_at)
        column = min(self.read_at(), self.write_at())
        return min(column, self.bank.precharge_at) if self.may_close else column

    def hit(self, clock: int) -> Burst | None:
        """The burst that its oldest ready command serves, or None if that opens or closes a row."""
        if self.bank.row == CLOSED or (self.may_close and self.bank.precharge_at <= clock):
            return None
        if self.read_hit is None or self.read_at() > clock:
            return self.write_hit
        if self.write_hit is None or self.write_at() > clock:
            return self.read_hit
        if self.read_hit.submitted <= self.write_hit.submitted:
            return self.read_hit
        return self.write_hit


class Controller:
    """`submit` bursts, and call `tick` for the clock `due`, which is NEVER when it is idle."""

    def __init__(self, device: DramDevice) -> None:
        self.banks = Banks(device)
        self.dual_command, self.oldest_first = device.dual_command, device.oldest_first
        self.bank_queue = device.bank_queue
        self.idle_writes, self.write_timeout = device.idle_writes, device.write_timeout

        self.bank_count = count = len(self.banks.banks)  # a power of two
        self.reads = Backlog(device.read_queue, count)
        self.writes = Backlog(device.write_queue, count)
        self.writes_since = native.NEVER  # when the oldest was submitted
        self.owned: list[object] = []
        self.with_room = native.new_masks(self.owned, self.reads.words)  # a bit for each bank
        native.set_bits(self.with_room, 0, count - 1)
        self.batch = 0  # the writes still to move before reads move again
        self.owed = 0  # the reads that waited through a batch, which move before the next
        self.blocked = False  # nothing can move until a burst comes or goes
        # By `slot`, to find a leader: a waiting burst, and its block plus 1, or else 0.
        self.pending = native.new_table(self.owned, TABLE_SIZE)
        self.pending_blocks = native.new_ints(self.owned, TABLE_SIZE)

        self.queues = [
            BankQueue(bank, n, device.row_hit_cap) for n, bank in enumerate(self.banks.banks)
        ]
        self.busy = native.new_masks(self.owned, self.reads.words)  # those that are not empty
        self.busy_count = 0
        self.turn = 0
        self.planned = 0  # the bank that issues next,
        self.planned_at = native.NEVER  # and when
        self.planned_wait = 0
        self.due = native.NEVER

        self.data_end = 0  # of the burst that `tick` gave
        self.row_hits = 0
        self.image: Image | None = None  # of its channel, to prefetch from

    def has_room(self, write: bool) -> bool:
        if write:
            return self.writes.size < self.writes.length
        return self.reads.size < self.reads.length

    def slot(self, burst: Burst) -> int:
        return (native.wrap(burst.block * 0x61C88647) >> 20 ^ burst.write) & (TABLE_SIZE - 1)

    def submit(self, burst: Burst, clock: int) -> None:
        """Takes a located burst. It follows a waiting one of its kind for the same block."""
        burst.submitted = clock
        burst.follower = None
        slot = self.slot(burst)
        if self.pending_blocks[slot] == burst.block + 1:
            leader = cast(Burst, native.load(self.pending, slot))
            cast(Burst, leader.last_follower).follower = burst
            leader.last_follower = burst
        else:
            burst.last_follower = burst
            native.store(self.pending, slot, burst)
            self.pending_blocks[slot] = burst.block + 1
            self.blocked &= not self.has_room(burst.write)
            if burst.write:
                self.writes.append(burst)
                self.writes_since = min(self.writes_since, clock)
            else:
                self.reads.append(burst)
            self.due = min(self.due, clock)

    def tick(self) -> Burst | None:
        """Runs the clock `due`. Gives the burst whose read or write command issued, if any."""
        clock = self.due
        if self.banks.refresh_at <= clock:
            self.banks.catch_up(clock)
            for queue in self.queues:
                queue.survey()
            self.plan(clock)
        served = None
        if self.planned_at <= clock:
            served = self.planned_queue().hit(clock)
            self.issue(served, clock)
            self.plan(clock if self.dual_command else clock + 1)
            if self.planned_at == clock:
                second = self.planned_queue().hit(clock)
                if (second is None) != (served is None):
                    self.issue(second, clock)
                    served = second if served is None else served
                self.plan(clock + 1)
        move_at = self.move(clock)
        self.due = min(self.planned_at, move_at)
        return served

    def planned_queue(self) -> BankQueue:
        return cast(BankQueue, native.item(self.queues, self.planned))

    def plan(self, earliest: int) -> None:
        """Finds the next command, supposing that no burst joins a bank's queue before it."""
        self.planned_at = native.NEVER
        for word in range(self.reads.words):
            banks = self.busy[word]
            while banks:
                self.consider(64 * word + native.lowest_bit(banks), earliest)
                banks &= banks - 1

    def consider(self, bank: int, earliest: int) -> None:
        ready = max(cast(BankQueue, native.item(self.queues, bank)).ready_at(), earliest)
        if ready <= self.planned_at:
            # Of the banks that are ready in a clock, the one with the least goes first.
            wait = (bank - self.turn) & (self.bank_count - 1)
            if self.oldest_first:
                wait += cast(BankQueue, native.item(self.queues, bank)).since * self.bank_count
            if ready < self.planned_at or wait < self.planned_wait:
                self.planned, self.planned_at, self.planned_wait = bank, ready, wait

    def issue(self, burst: Burst | None, clock: int) -> None:
        """Issues the planned bank's command: for this burst, or else for a row."""
        queue = self.planned_queue()
        self.turn = queue.number + 1
        if burst is not None:
            self.row_hits += queue.bank.accesses > 0
            if burst.write:
                self.data_end = self.banks.write(queue.bank, clock)
            else:
                self.data_end = self.banks.read(queue.bank, clock)
            self.retire(queue, burst)
        else:
            if queue.bank.row != CLOSED:
                self.banks.precharge(queue.bank, clock)
            elif queue.bursts.head is not None:
                self.banks.activate(queue.bank, queue.bursts.head.row, clock)
            queue.survey()

    def retire(self, queue: BankQueue, burst: Burst) -> None:
        self.blocked &= queue.bursts.size < self.bank_queue
        self.with_room[queue.number >> 6] |= native.bit(queue.number & 63)
        queue.remove_hit(burst)
        if queue.bursts.size == 0:
            self.busy_count -= 1
            self.busy[queue.number >> 6] ^= native.bit(queue.number & 63)
        slot = self.slot(burst)
        if native.holds(self.pending, slot, burst):
            self.pending_blocks[slot] = 0

    def move(self, clock: int) -> int:
        """Moves the oldest burst that can go to its bank's queue. Gives when to try again."""
        if self.batch == 0 and self.batch_at() <= clock:
            self.batch = min(self.writes.size, self.writes.length)
            self.blocked = False
        if not self.blocked:
            if self.batch:
                self.blocked = not self.move_from(self.writes, clock)
                self.writes_since = self.writes.waiting_since()
                self.batch -= not self.blocked
                self.owed = min(self.reads.size, self.reads.length)
            else:
                self.blocked = not self.move_from(self.reads, clock)
                self.owed -= self.owed > 0 and not self.blocked
        if not self.blocked and (self.batch or self.reads.size):
            return clock + 1
        return native.NEVER if self.batch else max(self.batch_at(), clock + 1)

    def batch_at(self) -> int:
        """The clock from which the waiting writes go ahead of reads."""
        if self.writes.size == 0 or self.owed:
            return native.NEVER
        idle = self.busy_count == 0 and self.writes.size > self.idle_writes
        if idle or self.writes.size >= self.writes.length:
            return 0
        return self.writes_since + self.write_timeout

    def move_from(self, waiting: Backlog, clock: int) -> bool:
        bank = waiting.oldest_bank(self.with_room)
        if bank >= 0:
            self.enter(cast(BankQueue, native.item(self.queues, bank)), waiting.pop(bank), clock)
        return bank >= 0

    def enter(self, queue: BankQueue, burst: Burst, clock: int) -> None:
        if queue.bursts.size == 0:
            self.busy[queue.number >> 6] ^= native.bit(queue.number & 63)
            self.busy_count += 1
        was_closing = queue.may_close
        queue.add(burst)
        if self.image is not None:
            self.image.prefetch(burst)
        if queue.bursts.size == self.bank_queue:
            self.with_room[queue.number >> 6] ^= native.bit(queue.number & 63)
        if was_closing and not queue.may_close:  # the new hit calls off a precharge
            self.plan(clock + 1)
        else:
            self.consider(queue.number, clock + 1)
