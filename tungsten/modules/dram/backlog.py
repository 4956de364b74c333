"""The bursts that wait in a controller for room in their banks' queues."""

from typing import cast

from tungsten.modules.dram.burst import Burst, BurstQueue
from tungsten.runtime import native
from tungsten.runtime.native import Masks


class Backlog:
    """The read queue, or the write queue, of which the oldest burst whose bank has room may leave.

    It is kept by bank, so that finding that burst passes over no others.
    """

    def __init__(self, length: int, banks: int) -> None:
        self.owned: list[object] = []
        self.length = length
        self.size = 0  # with those beyond its length, which are still in their MCs' buffers
        self.beyond = BurstQueue()
        self.by_bank: list[object] = [BurstQueue() for _ in range(banks)]
        self.words = banks // 64 + 1
        self.occupied = native.new_masks(self.owned, self.words)  # a bit for each bank
        self.firsts = native.new_ints(self.owned, banks)  # the number of each bank's oldest
        self.count = 0

    def append(self, burst: Burst) -> None:
        burst.number = self.count
        self.count += 1
        self.size += 1
        if self.size > self.length:
            self.beyond.append(burst)
        else:
            self.admit(burst)

    def admit(self, burst: Burst) -> None:
        queue = cast(BurstQueue, native.item(self.by_bank, burst.bank))
        if queue.size == 0:
            self.occupied[burst.bank >> 6] |= native.bit(burst.bank & 63)
            self.firsts[burst.bank] = burst.number
        queue.append(burst)

    def oldest_bank(self, among: Masks) -> int:
        """Which of these banks has the oldest burst, or -1 if none has any."""
        oldest, number = -1, native.NEVER
        for word in range(self.words):
            banks = self.occupied[word] & among[word]
            while banks:
                bank = 64 * word + native.lowest_bit(banks)
                banks &= banks - 1
                if self.firsts[bank] < number:
                    oldest, number = bank, self.firsts[bank]
        return oldest

    def waiting_since(self) -> int:
        """When its oldest burst was submitted, or `NEVER`."""
        bank = self.oldest_bank(self.occupied)
        head = None if bank < 0 else cast(BurstQueue, native.item(self.by_bank, bank)).head
        return native.NEVER if head is None else head.submitted

    def pop(self, bank: int) -> Burst:
        queue = cast(BurstQueue, native.item(self.by_bank, bank))
        burst = queue.pop()
        if queue.head is None:
            self.occupied[bank >> 6] ^= native.bit(bank & 63)
        else:
            self.firsts[bank] = queue.head.number
        self.size -= 1
        if self.beyond.size:
            self.admit(self.beyond.pop())
        return burst
