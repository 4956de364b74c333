"""What passes between an MC and a DRAM channel."""

from typing import cast

from tungsten.arch import BURST_BYTES
from tungsten.module import Module
from tungsten.runtime import native

HOT_BYTES = 192  # of a burst. Thousands may be waiting, so it is fetched before it is needed.


class Burst:
    """A read or masked write of one aligned block of 64 bytes, in elements of `itemsize`.

    Like an element of a link, it is stamped with future cycles, so that neither end can tell
    which of them was stepped first.
    """

    def __init__(self, port: Module, source: int, write: bool, itemsize: int = 4) -> None:
        self.port = port
        self.source = source  # orders bursts that reach a channel in the same cycle
        self.write = write
        self.itemsize = itemsize
        self.words = native.new_words(port.owned, BURST_BYTES // itemsize)  # one per element
        self.block = -1  # the address, divided by 64
        self.mask = 0  # the elements that requests have written, or asked for
        self.users = 0  # the port reuses it once nothing refers to it
        self.touched_by = 0  # the number of the last request that it cost a cycle
        self.awaited = False  # the port wants to be woken when it is done

        self.arrives = 0  # the cycle at which it reaches its channel
        self.done = native.NEVER  # the cycle at which its data or acknowledgement is back

        self.channel = 0
        self.bank = 0  # numbered through the ranks and groups of the channel
        self.row = 0
        self.submitted = 0  # the DRAM clock at which the controller got it
        self.number = 0  # in the order of its backlog
        self.next: Burst | None = None
        self.next_address = native.address(None)  # to prefetch that, without touching it
        self.follower: Burst | None = None  # the next burst that the same command serves
        self.last_follower: Burst | None = None

    def comes_after(self, other: "Burst") -> bool:
        """Whether it reaches their channel later than another."""
        if self.arrives != other.arrives:
            return self.arrives > other.arrives
        return self.source >= other.source


class BurstQueue:
    """A linked list, oldest first. A burst is in one at most."""

    def __init__(self) -> None:
        self.head: Burst | None = None
        self.tail: Burst | None = None  # means nothing while it is empty
        self.size = 0

    def append(self, burst: Burst) -> None:
        if self.size and self.tail is not None:
            self.tail.next, self.tail.next_address = burst, native.address(burst)
        else:
            self.head = burst
        self.tail = burst
        self.size += 1

    def insert(self, burst: Burst, after: Burst | None) -> None:
        """Puts a burst behind another, or first."""
        if after is None:
            burst.next = self.head
            self.head = burst
        else:
            burst.next = after.next
            after.next = burst
        if burst.next is None:
            self.tail = burst
        self.size += 1

    def pop(self) -> Burst:
        burst = cast(Burst, self.head)
        self.head = burst.next
        burst.next = None
        self.size -= 1
        if self.head is not None:
            native.prefetch(self.head.next_address, 0, HOT_BYTES)
        return burst

    def remove(self, burst: Burst) -> None:
        if burst is self.head:
            self.pop()
            return
        before = cast(Burst, self.head)
        while before.next is not burst:
            before = cast(Burst, before.next)
        before.next = burst.next
        burst.next = None
        if burst is self.tail:
            self.tail = before
        self.size -= 1


class Snoop:
    """The wire on which channels tell an MC that the burst which it keeps was overwritten."""

    def __init__(self) -> None:
        self.burst: Burst | None = None
        self.stale_from = native.NEVER

    def see_write(self, block: int, now: int) -> None:
        if self.burst is not None and self.burst.block == block and self.burst.done != native.NEVER:
            self.stale_from = min(self.stale_from, now + 1)
