"""What a firing's access costs: turns at the banks of a PMU, or bursts of DRAM."""

from typing import NamedTuple

import numpy as np

from pir.cost import dram
from pir.cost.samples import Addresses, Flags, Numbers
from tungsten.arch import BURST_BYTES, Arch
from tungsten.netlist import Stream


class Bursts(NamedTuple):
    """For an average firing."""

    in_mc: float  # cycles
    in_channels: float
    blocks: tuple[int, ...] = ()  # the first and the last that these firings touch


def bank_turns(addresses: Addresses, banks: int) -> float:
    """The most words that one bank has to give, on average. Lanes can share a word."""
    words, counts = _distinct(addresses.words, addresses.taking_part)
    slots = (np.arange(len(words))[:, None] * banks + words % banks)[counts]
    turns = np.bincount(slots, minlength=len(words) * banks).reshape(-1, banks).max(axis=1)
    return float(turns.mean())


def bursts(addresses: Addresses, stream: Stream, elements: int, arch: Arch) -> Bursts:
    """From firings in a row, which share any burst that they have in common."""
    by_lane = addresses.words * stream.itemsize // BURST_BYTES
    blocks = by_lane[addresses.taking_part]
    if not len(blocks):
        return Bursts(0, 0)
    touched = 1 + np.count_nonzero(blocks[1:] != blocks[:-1])
    if not stream.dense:
        touched = min(touched, np.count_nonzero(_distinct(by_lane, addresses.taking_part)[1]))
    gaps = np.diff(np.sort(blocks))
    gaps = gaps[gaps > 0]
    span, writes = elements * stream.itemsize, stream.client.data is not None
    each = dram.burst_time(arch, writes, dram.row_misses(arch, gaps, span) if len(gaps) else 0)
    each *= 1 if writes or addresses.are_known else dram.unshared(arch, span)
    firings = len(addresses.words)
    return Bursts(
        float(touched / firings), (1 + len(gaps)) * each / firings, (blocks[0], blocks[-1])
    )


def _distinct(numbers: Numbers, taking_part: Flags) -> tuple[Numbers, Flags]:
    """Each row sorted, and the first of each number in it."""
    numbers = np.sort(np.where(taking_part, numbers, -1), axis=1)
    firsts = numbers >= 0
    firsts[:, 1:] &= numbers[:, 1:] != numbers[:, :-1]
    return numbers, firsts
