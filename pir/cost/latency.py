"""The cycles that common paths take on a chip, before there are routes."""

from math import ceil

from pir.cost import dram
from tungsten.arch import Arch

MERGE_DELAY = 2


def through_pcu(arch: Arch) -> int:
    """From the firing of a context with operations to that of its consumer."""
    return arch.pcu.stages + arch.network.p2p_latency


def through_scratchpad(arch: Arch) -> int:
    """From the firing of a write to that of what consumes a read of it, with addresses at hand."""
    return 2 * (1 + arch.sram.latency) + 1 + arch.network.p2p_latency


def update_in_place(arch: Arch, space: str = "sram") -> int:
    """From one read of an element to the next, if it is changed in between."""
    if space == "dram":
        each_way = arch.dag.stages + ceil(dram.open_row_latency(arch)) + arch.network.p2p_latency
        return 2 * each_way + through_pcu(arch)
    return through_scratchpad(arch) + through_pcu(arch)


def through_pipelines(arch: Arch) -> int:
    """Those that work out the addresses and the data of a write, and of a read of it."""
    return 2 * (arch.pmu.stages + through_pcu(arch))


def between_loops(arch: Arch) -> int:
    """Generously, from one loop's data to the token of the next, with addresses to work out."""
    return through_scratchpad(arch) + through_pipelines(arch)


def through_merges(arch: Arch) -> int:
    """What sharing a port adds to a request and its reply, with one or two merges on the way."""
    return 3 * (MERGE_DELAY + arch.network.p2p_latency)


def through_busy_dram(arch: Arch, writes: bool = False) -> int:
    """With some queueing, but no more than an MC can cover. Writes give way to reads."""
    waiting = 2 * dram.giving_way(arch) * writes
    return min(arch.mc_buffer, round(3 * dram.latency(arch) + waiting))


def across_chip(arch: Arch) -> int:
    """The longest that a route is likely to take."""
    return 3 * (arch.rows + arch.cols) * arch.network.static.hop_latency // 2
