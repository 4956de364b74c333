"""The contents of DRAM."""

import numpy as np
from numpy.typing import NDArray

from tungsten.arch import BURST_BYTES
from tungsten.modules.dram.burst import Burst
from tungsten.runtime import native

BLOCK_BYTES = BURST_BYTES  # as a C constant
PAGE_BYTES = 1 << 16


class Image:
    """Works on an array in place. It keeps each page as it was before the first write to it."""

    def __init__(self, array: NDArray[np.uint8]) -> None:
        self.owned: list[object] = []
        self.array, self.size = array, array.size
        self.bytes = native.bytes_of(self.owned, array)
        self.is_kept = native.new_words(self.owned, array.size // PAGE_BYTES + 1)
        self.kept: dict[int, NDArray[np.uint8]] = {}  # by address

    def prefetch(self, burst: Burst) -> None:
        """For one that will soon be served. A block may straddle two lines of the cache."""
        native.prefetch(burst.words, 0, BLOCK_BYTES)
        native.prefetch(self.bytes, burst.block * BLOCK_BYTES, 2 * BLOCK_BYTES)

    def load(self, burst: Burst) -> None:
        start = burst.block * BLOCK_BYTES
        count = min(BLOCK_BYTES, self.size - start) // burst.itemsize
        native.unpack(burst.words, 0, self.bytes, start, count, burst.itemsize)

    def store(self, burst: Burst) -> None:
        start, mask = burst.block * BLOCK_BYTES, burst.mask
        if not self.is_kept[start // PAGE_BYTES]:
            self.keep(start // PAGE_BYTES)
        while mask:
            first = native.lowest_bit(mask)
            count = native.run_length(mask, first)
            at = start + first * burst.itemsize
            native.pack(self.bytes, at, burst.words, first, count, burst.itemsize)
            mask ^= native.low_bits(count) << first

    def keep(self, page: int) -> None:
        start, self.is_kept[page] = page * PAGE_BYTES, 1
        self.kept[start] = self.array[start : start + PAGE_BYTES].copy()

    def undo(self) -> None:
        """Takes back every write."""
        for start, page in self.kept.items():
            self.array[start : start + PAGE_BYTES] = page
