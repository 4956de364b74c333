"""An MC that reads."""

from typing import TYPE_CHECKING, cast

from tungsten import netlist as nl
from tungsten.modules.dram.burst import Burst, Snoop
from tungsten.modules.dram.channel import Channel
from tungsten.modules.dram.memory_port import MemoryPort, ring_mask
from tungsten.runtime import native

if TYPE_CHECKING:
    from tungsten.modules.wiring import Wiring


class ReadPort(MemoryPort):
    """A piece joins a burst that is not yet back, or the latest if no write has hit it since.

    Neither can miss a write that was acknowledged before the request came.
    """

    def __init__(
        self, stream: nl.Stream, wiring: "Wiring", channels: list[Channel], source: int, size: int
    ) -> None:
        MemoryPort.__init__(self, stream, wiring, channels, source, size)
        self.sign = 1 << (8 * stream.itemsize - 1) if stream.signed and stream.itemsize < 4 else 0
        self.latest: Burst | None = None
        self.snoop = Snoop()
        self.table_wrap = ring_mask(2 * self.capacity)
        self.table = native.new_table(self.owned, self.table_wrap + 1)
        self.table_blocks = native.new_words(self.owned, self.table_wrap + 1)  # plus 1; 0 for none
        self.spans = native.new_words(self.owned, self.piece_wrap + 1)

    def burst_for(self, block: int, now: int) -> Burst:
        if self.latest is not None and self.latest.block == block and now < self.snoop.stale_from:
            return self.latest
        slot = (native.wrap(block * 0x61C88647) >> 12) & self.table_wrap
        if self.table_blocks[slot] == block + 1:
            burst = cast(Burst, native.load(self.table, slot))
            if burst.block == block and burst.done > now:
                self.free_at += burst.touched_by != self.accepted
                burst.touched_by = self.accepted
                return burst
        burst = self.new_burst(block)
        self.send(burst, now)
        if self.latest is not None:
            self.release(self.latest)
        burst.users += 1
        native.store(self.table, slot, burst)
        self.table_blocks[slot] = block + 1
        self.latest = self.snoop.burst = burst
        self.snoop.stale_from = native.NEVER
        return burst

    def transfer(self, burst: Burst, offset: int, lane: int, count: int, now: int) -> None:
        self.spans[self.pieces & self.piece_wrap] = offset << 16 | lane << 8 | count

    def compose(self, slot: int) -> int:
        native.fill(self.reply_words, 0, 0, self.lanes)
        for piece in range(self.first_piece, self.piece_ends[slot]):
            burst = MemoryPort.piece(self, piece)
            span = self.spans[piece & self.piece_wrap]
            native.copy(self.reply_words, span >> 8 & 0xFF, burst.words, span >> 16, span & 0xFF)
        if self.sign:
            for lane in range(self.lanes):
                self.reply_words[lane] = native.wrap(
                    (self.reply_words[lane] ^ self.sign) - self.sign
                )
        return self.masks[slot]
