"""An MC that writes."""

from typing import TYPE_CHECKING

from tungsten import netlist as nl
from tungsten.modules.dram.burst import Burst, BurstQueue
from tungsten.modules.dram.channel import Channel
from tungsten.modules.dram.memory_port import MemoryPort
from tungsten.modules.worker import Cause
from tungsten.runtime import native

if TYPE_CHECKING:
    from tungsten.modules.wiring import Wiring

LINGER = 4  # the cycles for which a partly filled write waits for more of its block


class WritePort(MemoryPort):
    """A request's bursts go out at once, but for the last, which later requests may fill."""

    def __init__(
        self, stream: nl.Stream, wiring: "Wiring", channels: list[Channel], source: int, size: int
    ) -> None:
        MemoryPort.__init__(self, stream, wiring, channels, source, size)
        assert stream.client.data is not None
        self.data = wiring.input(stream.client.data, self)
        self.data_cause = self.cause("input", stream.client.data.link)
        self.data_cause.sink = self.data
        self.values = native.new_words(self.owned, max(self.lanes, self.data.link.lanes))
        self.full = native.low_bits(1 << self.block_shift)
        self.forming = BurstQueue()  # not yet sent; between requests, only the latest

    def inputs_at(self) -> int:
        return max(self.requests.arrival(), self.data.arrival())

    def input_cause(self) -> Cause:
        return self.data_cause if self.data.head > self.requests.head else self.request_cause

    def begin(self, now: int) -> None:
        if self.data.link.lanes == 1:
            native.fill(self.values, 0, self.data.word(0), self.lanes)
        else:
            self.data.load(self.values, 0)
        self.data.drop(now, self.accept_trail)

    def burst_for(self, block: int, now: int) -> Burst:
        burst = self.forming.head
        while burst is not None and burst.block != block:
            burst = burst.next
        if burst is None:
            burst = self.new_burst(block)
            self.forming.append(burst)
        return burst

    def transfer(self, burst: Burst, offset: int, lane: int, count: int, now: int) -> None:
        native.copy(burst.words, offset, self.values, lane, count)
        # Only new elements buy time, or writing one word again and again would hold up its ack.
        if (native.low_bits(count) << offset) & ~burst.mask:
            self.close_at = max(now, self.free_at - 1) + LINGER

    def finish(self, now: int) -> None:
        self.send_all_but(1, now)
        if self.forming.head is not None and self.forming.head.mask == self.full:
            self.close_at = now

    def close(self, now: int) -> None:
        self.send_all_but(0, now)
        self.close_at = native.NEVER

    def send_all_but(self, keep: int, now: int) -> None:
        while self.forming.size > keep:
            self.send(self.forming.pop(), now)

    def compose(self, slot: int) -> int:
        self.reply_words[0] = 1
        return 1
