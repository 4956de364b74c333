"""What passes between an MC and a DRAM channel."""

from tungsten.arch import BURST_BYTES
from tungsten.module import Module
from tungsten.runtime import native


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
        self.previous: Burst | None = None
        self.next: Burst | None = None
        self.follower: Burst | None = None  # the next burst that the same command serves
        self.last_follower: Burst | None = None
        self.goal: BurstQueue | None = None  # its bank's

    def first_with_room(self, most: int, full: int) -> "Burst | None":
        """Among so many from this one on. Compiled, this is a loop that counts no references."""
        if self.goal is not None and self.goal.size < full:
            return self
        if most == 1 or self.next is None:
            return None
        return self.next.first_with_room(most - 1, full)


class BurstQueue:
    """A linked list, oldest first, from which any burst may leave. A burst is in one at most."""

    def __init__(self) -> None:
        self.head: Burst | None = None
        self.tail: Burst | None = None
        self.size = 0

    def insert(self, burst: Burst, after: Burst | None) -> None:
        """Puts a burst behind another, or first."""
        burst.previous = after
        if after is None:
            burst.next = self.head
            self.head = burst
        else:
            burst.next = after.next
            after.next = burst
        if burst.next is None:
            self.tail = burst
        else:
            burst.next.previous = burst
        self.size += 1

    def append(self, burst: Burst) -> None:
        self.insert(burst, self.tail)

    def remove(self, burst: Burst) -> None:
        if burst.previous is None:
            self.head = burst.next
        else:
            burst.previous.next = burst.next
        if burst.next is None:
            self.tail = burst.previous
        else:
            burst.next.previous = burst.previous
        self.size -= 1


class Snoop:
    """The wire on which channels tell an MC that the burst which it keeps was overwritten."""

    def __init__(self) -> None:
        self.burst: Burst | None = None
        self.stale_from = native.NEVER

    def see_write(self, block: int, now: int) -> None:
        if self.burst is not None and self.burst.block == block and self.burst.done != native.NEVER:
            self.stale_from = min(self.stale_from, now + 1)
