"""What a firing's access costs: turns at the banks of a PMU, or bursts of DRAM."""

from typing import NamedTuple

import numpy as np

from pir.cost import dram
from pir.cost.samples import Addresses
from tungsten.arch import BURST_BYTES, Arch
from tungsten.netlist import Stream


class Bursts(NamedTuple):
    """For an average firing."""

    in_mc: float  # cycles
    in_channels: float


def bank_turns(addresses: Addresses, banks: int) -> float:
    """The most words that one bank has to give, on average. Lanes can share a word."""
    words = np.sort(np.where(addresses.taking_part, addresses.words, -1), axis=1)
    counts = words >= 0
    counts[:, 1:] &= words[:, 1:] != words[:, :-1]
    slots = (np.arange(len(words))[:, None] * banks + words % banks)[counts]
    turns = np.bincount(slots, minlength=len(words) * banks).reshape(-1, banks).max(axis=1)
    return float(turns.mean())


def bursts(addresses: Addresses, stream: Stream, elements: int, arch: Arch) -> Bursts:
    """From firings in a row. A read joins a burst that is under way; a write, only the latest."""
    blocks = addresses.words[addresses.taking_part] * stream.itemsize // BURST_BYTES
    if not len(blocks):
        return Bursts(0, 0)
    touched = 1 + np.count_nonzero(blocks[1:] != blocks[:-1])
    gaps = np.diff(np.sort(blocks))
    gaps = gaps[gaps > 0]
    misses = dram.row_misses(arch, gaps, elements * stream.itemsize) if len(gaps) else 0
    each = dram.burst_time(arch, stream.client.data is not None, misses)
    firings = len(addresses.words)
    return Bursts(float(touched / firings), (1 + len(gaps)) * each / firings)
