"""What an access to DRAM costs on a chip, in the chip's cycles."""

import numpy as np
from numpy.typing import ArrayLike

from tungsten.arch import BURST_BYTES, Arch, DramDevice

_PORT = 2  # cycles, through an MC and the crossbar
_TURNING = 0.05  # that writes take longer, as the bus turns round for them


def open_row_latency(arch: Arch, writes: bool = False) -> float:
    """From an MC's taking a request to its reply, in an idle channel whose row is open."""
    device = arch.dram.device
    if device is None:
        return _PORT + max(1, arch.dram.latency)
    clocks = (device.timing.cwl if writes else device.timing.cl) + device.burst_clocks
    return _PORT + arch.dram.latency + clocks * device.tck_ns * arch.clock_ghz


def latency(arch: Arch, writes: bool = False) -> float:
    """The same on average: every other access opens a row, and refresh takes its share."""
    device = arch.dram.device
    if device is None:
        return open_row_latency(arch)
    opening = device.timing.trcd * device.tck_ns * arch.clock_ghz
    return (open_row_latency(arch, writes) + opening / 2) / (1 - _refreshing(arch))


def giving_way(arch: Arch) -> float:
    """How much longer an average write waits, while there are reads to serve."""
    device = arch.dram.device
    return device.write_timeout / 2 * device.tck_ns * arch.clock_ghz if device else 0.0


def burst_time(arch: Arch, writes: bool = False, misses: float = 0) -> float:
    """For how long a burst takes up all the channels, if that share of bursts opens a row."""
    device = arch.dram.device
    if device is None:
        return 0.0
    timing = device.timing
    opening = max(timing.tfaw / 4, timing.trrd_s, (timing.tras + timing.trp) / _banks(device))
    clocks = max(device.burst_clocks, misses * opening) * (1 + _TURNING * writes)
    return clocks * device.tck_ns * arch.clock_ghz / arch.dram.channels / (1 - _refreshing(arch))


def row_misses(arch: Arch, gaps: ArrayLike, span: int) -> float:
    """The share of bursts that open a row, if they lie `gaps` bursts apart in `span` bytes."""
    device = arch.dram.device
    if device is None or span <= arch.dram.channels * _banks(device) * device.row_bytes:
        return 0.0
    return float(np.minimum(np.multiply(gaps, BURST_BYTES / device.row_bytes), 1).mean())


def unshared(arch: Arch, span: int) -> float:
    """The share of reads within `span` bytes that find no like one in a full queue, to join."""
    device = arch.dram.device
    return min(1, span / BURST_BYTES / (arch.dram.channels * device.read_queue)) if device else 1


def _banks(device: DramDevice) -> int:
    return device.ranks * device.bank_groups * device.banks_per_group


def _refreshing(arch: Arch) -> float:
    """The part of the time in which a channel serves nothing."""
    assert arch.dram.device
    timing = arch.dram.device.timing
    return min(0.9, (timing.trfc + timing.trp + timing.trcd) / timing.trefi) if timing.trefi else 0
