"""Guesses at the cycles that common paths take on a chip. They guide choices, and no more."""

from tungsten.arch import Arch

DRAM_ACCESS = 24  # of an open row, in an idle channel


def through_pcu(arch: Arch) -> int:
    """From the firing of a context with operations to that of its consumer."""
    return arch.pcu.stages + arch.network.p2p_latency


def through_scratchpad(arch: Arch) -> int:
    """From the firing of a write to that of what consumes a read of it, with addresses at hand."""
    return 2 * (1 + arch.sram.latency) + 1 + arch.network.p2p_latency


def update_in_place(arch: Arch, space: str = "sram") -> int:
    """From one read of an element to the next, if it is changed in between."""
    if space == "dram":
        return 2 * (arch.dag.stages + DRAM_ACCESS + arch.network.p2p_latency) + through_pcu(arch)
    return through_scratchpad(arch) + through_pcu(arch)


def between_loops(arch: Arch) -> int:
    """Generously, from one loop's data to the token of the next, with addresses to work out."""
    return through_scratchpad(arch) + 2 * arch.pmu.stages + 2 * through_pcu(arch)
