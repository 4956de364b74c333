"""An MC: turns requests for elements into bursts, and replies to them in order.

A request is cut into pieces, each a run of lanes whose elements lie side by side in one block.
It takes a cycle for each burst that it touches, other than the latest one, which is at hand.
"""

from typing import TYPE_CHECKING, Any, cast

from tungsten import netlist as nl
from tungsten.arch import BURST_BYTES
from tungsten.modules.dram.address_map import AddressMap
from tungsten.modules.dram.burst import HOT_BYTES, Burst, BurstQueue
from tungsten.modules.dram.channel import Channel
from tungsten.modules.worker import Cause, Worker
from tungsten.runtime import native
from tungsten.runtime.trail import START, Step, Trail

if TYPE_CHECKING:
    from tungsten.modules.wiring import Wiring


def ring_mask(count: int) -> int:
    """One less than the first power of two that is at least `count`."""
    return native.low_bits(int(count - 1).bit_length())


class MemoryPort(Worker):
    """What reading and writing have in common: the buffer of requests, and the bursts."""

    def __init__(
        self, stream: nl.Stream, wiring: "Wiring", channels: list[Channel], source: int, size: int
    ) -> None:
        Worker.__init__(self, stream.name, stream.file, stream.line)
        arch = wiring.netlist.arch
        self.requests = wiring.input(stream.client.request, self)
        self.replies = wiring.output(stream.client.reply, self)
        self.request_cause = self.cause("input", stream.client.request.link)
        self.reply_cause = self.cause("output", stream.client.reply)
        self.dram_cause = self.cause("dram")
        self.request_cause.sink, self.reply_cause.link = self.requests, self.replies
        self.channels = channels
        self.address_map = AddressMap(arch.dram)
        self.source = source
        self.writes = stream.client.data is not None
        self.lanes, self.dense, self.itemsize = stream.lanes, stream.dense, stream.itemsize
        self.elements = size // stream.itemsize  # in the image
        self.block_shift = (BURST_BYTES // stream.itemsize).bit_length() - 1
        self.addresses = native.new_words(self.owned, max(self.lanes, self.requests.link.lanes))
        self.reply_words = native.new_words(self.owned, max(self.lanes, self.replies.lanes))

        self.capacity = arch.mc_buffer
        self.accepted = self.replied = 0  # request n is at n & request_wrap
        self.request_wrap = ring_mask(self.capacity)
        self.masks = native.new_masks(self.owned, self.request_wrap + 1)
        self.accepted_at = native.new_ints(self.owned, self.request_wrap + 1)
        self.formed_at = native.new_ints(self.owned, self.request_wrap + 1)
        self.piece_ends = native.new_ints(self.owned, self.request_wrap + 1)
        self.pieces = self.first_piece = 0  # piece n is at n & piece_wrap
        self.piece_wrap = ring_mask(self.capacity * self.lanes)
        self.piece_bursts = native.new_table(self.owned, self.piece_wrap + 1)
        self.checked = 0  # the bursts of the pieces before this one are done by `ready`
        self.ready = 0

        self.spare = BurstQueue()
        self.bursts_held = 0
        # The latest burst may be held with no request, and the next request must always fit.
        self.bursts_limit = max(1, self.capacity - (2 if self.dense else self.lanes))
        self.free_at = 0  # when it can take another request
        self.last_sent = 0  # when its last burst reaches a channel
        self.close_at = native.NEVER  # when to send the latest burst, full or not

        self.bursts = self.useful = self.dram_wait = self.total_latency = 0
        self.last_reply = -1
        self.trails = native.new_ints(self.owned, self.request_wrap + 1)  # of accepted requests
        self.accept_trail = self.reply_trail = START  # of the latest ones

    def step(self, now: int) -> int:
        if self.reply_at() <= now:
            if now > self.idle_from:
                self.blocker = self.waits_for(now)
            Worker.fire(self, now)
            self.reply(now)
        if self.accept_at() <= now:
            if self.last_active != now:
                self.blocker = self.input_cause() if self.inputs_at() == now else self.dram_cause
                Worker.fire(self, now)
            self.accept(now)
        if self.close_at <= now:
            self.close(now)
        return max(now + 1, min(self.reply_at(), self.accept_at(), self.close_at))

    def waits_for(self, cycle: int) -> Cause | None:
        if self.replied == self.accepted:
            return self.input_cause()
        return self.reply_cause if self.replies.room > self.served_at() else self.dram_cause

    def accept_at(self) -> int:
        if self.accepted - self.replied == self.capacity or self.bursts_held > self.bursts_limit:
            return native.NEVER  # a reply will make room
        return max(self.free_at, self.inputs_at())

    def accept(self, now: int) -> None:
        mask = self.requests.load(self.addresses, 0) & native.low_bits(self.lanes)
        self.accept_trail = self.follow_request(now)
        self.requests.drop(now, self.accept_trail)
        if self.watched:
            shown = [self.addresses[lane] for lane in range(1 if self.dense else self.lanes)]
            self.note(now, f"{'write' if self.writes else 'read'} {shown} mask {mask:#x}")
        slot = self.accepted & self.request_wrap
        self.masks[slot] = mask
        self.accepted_at[slot] = now
        self.trails[slot] = self.accept_trail
        self.free_at = now
        self.begin(now)
        while mask:
            lane = native.lowest_bit(mask)
            count = self.add_run(lane, native.run_length(mask, lane), now)
            mask ^= native.low_bits(count) << lane
        self.finish(now)
        self.formed_at[slot] = self.free_at = max(self.free_at, now + 1)
        self.piece_ends[slot] = self.pieces
        self.accepted += 1

    def follow_request(self, now: int) -> Trail:
        """The trail of whatever lets a request in, in this cycle and no sooner."""
        if self.inputs_at() == now:
            return self.input_cause().followed(self.accept_trail, now)
        if self.free_at == now:
            return self.firing.through(self.accept_trail, now)
        return self.reply_trail  # a reply has made room

    def follow_reply(self, now: int, served: int) -> Trail:
        if served == now:
            accepted = self.trails[self.replied & self.request_wrap]
            return Step.through(self.dram_cause, accepted, now)
        if self.replies.room == now:
            return self.reply_cause.followed(self.reply_trail, now)
        return self.firing.through(self.reply_trail, now)

    def add_run(self, lane: int, most: int, now: int) -> int:
        """Makes a piece of up to `most` lanes from this one on, and gives how many it took."""
        address = native.wrap(self.addresses[0] + lane) if self.dense else self.addresses[lane]
        if address >= self.elements:
            return 1  # outside the image: it reads 0, and writes nothing
        block = address >> self.block_shift
        offset = address - (block << self.block_shift)
        most = min(most, self.elements - address, ((block + 1) << self.block_shift) - address)
        count = most if self.dense else 1
        while count < most and self.addresses[lane + count] == address + count:
            count += 1
        burst = self.burst_for(block, now)
        self.transfer(burst, offset, lane, count, now)
        wanted = native.low_bits(count) << offset
        self.useful += native.count_bits(wanted & ~burst.mask)
        burst.mask |= wanted
        burst.users += 1
        native.store(self.piece_bursts, self.pieces & self.piece_wrap, burst)
        self.pieces += 1
        return count

    def new_burst(self, block: int) -> Burst:
        if self.spare.size:
            burst = self.spare.pop()
        else:
            burst = Burst(self, self.source, self.writes, self.itemsize)
            self.owned.append(burst)
        burst.block = block
        burst.mask = 0
        burst.awaited = False
        burst.done = native.NEVER
        burst.touched_by = self.accepted
        self.bursts_held += 1
        self.free_at += 1
        return burst

    def send(self, burst: Burst, now: int) -> None:
        """The crossbar takes a burst a cycle from each port, and a cycle to cross."""
        self.address_map.locate(burst)
        self.bursts += 1
        self.last_sent = max(self.last_sent, now) + 1
        cast(Channel, native.item(self.channels, burst.channel)).post(burst, self.last_sent)

    def release(self, burst: Burst) -> None:
        burst.users -= 1
        if burst.users == 0:
            self.bursts_held -= 1
            self.spare.insert(burst, None)  # first, while it is in the cache

    def piece(self, number: int) -> Burst:
        return cast(Burst, native.load(self.piece_bursts, number & self.piece_wrap))

    def served_at(self) -> int:
        """When DRAM has served the oldest request. NEVER if that is not yet known."""
        slot = self.replied & self.request_wrap
        while self.checked < self.piece_ends[slot]:
            burst = self.piece(self.checked)
            if burst.done == native.NEVER:
                burst.awaited = True
                return native.NEVER
            self.ready = max(self.ready, burst.done)
            self.checked += 1
            native.prefetch(burst.words, 0, 1)
            later = self.checked + 1 & self.piece_wrap
            native.prefetch(native.load(self.piece_bursts, later), 0, HOT_BYTES)
        return max(self.ready, self.formed_at[slot])

    def reply_at(self) -> int:
        if self.replied == self.accepted:
            return native.NEVER
        served = self.served_at()
        return served if served == native.NEVER else max(served, self.replies.vacancy())

    def reply(self, now: int) -> None:
        slot = self.replied & self.request_wrap
        served = self.served_at()
        self.total_latency += served - self.accepted_at[slot]
        self.dram_wait += max(0, served - self.waiting_since())
        mask = self.compose(slot)
        while self.first_piece < self.piece_ends[slot]:
            self.release(self.piece(self.first_piece))
            self.first_piece += 1
        self.reply_trail = self.follow_reply(now, served)
        self.replies.put(now, 0, self.reply_words, 0, mask, self.reply_trail)
        self.replied += 1
        self.last_reply = now
        self.ready = 0

    def waiting_since(self) -> int:
        """The cycle in which the oldest request would be answered, if DRAM took no time."""
        return max(self.accepted_at[self.replied & self.request_wrap], self.last_reply) + 1

    def report(self, cycle: int) -> dict[str, Any]:
        wait = self.dram_wait
        if self.replied < self.accepted:
            slot = self.replied & self.request_wrap
            served = self.formed_at[slot]
            for piece in range(self.first_piece, self.piece_ends[slot]):
                served = max(served, self.piece(piece).done)
            wait += max(0, min(served, cycle) - self.waiting_since())
        return Worker.report(self, cycle) | {
            "requests": self.accepted,
            "pending": self.accepted - self.replied,
            "bursts": self.bursts,
            "useful_bytes": self.useful * self.itemsize,
            "dram_wait": wait,
            "latency": round(self.total_latency / max(1, self.replied), 1),
        }

    def inputs_at(self) -> int:
        """When all of the next request has arrived."""
        return self.requests.arrival()

    def input_cause(self) -> Cause:
        """The part of the next request that comes last."""
        return self.request_cause

    def begin(self, now: int) -> None:
        """Called before a request is cut into pieces."""

    def burst_for(self, block: int, now: int) -> Burst:
        """A burst of this block that a piece can join, or a new one."""
        raise NotImplementedError

    def transfer(self, burst: Burst, offset: int, lane: int, count: int, now: int) -> None:
        """Joins `count` lanes to the elements of a burst from `offset` on."""
        raise NotImplementedError

    def finish(self, now: int) -> None:
        """Called after the last piece of a request."""

    def close(self, now: int) -> None:
        """Called at `close_at`."""

    def compose(self, slot: int) -> int:
        """Puts the oldest request's reply in `reply_words`, and gives its mask."""
        raise NotImplementedError
