"""Moves the temporary arrays that fit one PMU from DRAM to scratchpads, the smallest first."""

from math import prod

from pir.graph.program.nodes import Alloc, Memory, walk
from pir.passes.state import ProgramState
from tungsten.arch import Arch
from tungsten.grid import site_counts

_PMU_SHARE = 0.25  # of the chip, since each may get copies and buffers


def fits_on_chip(memory: Memory, arch: Arch) -> bool:
    return 0 < prod(memory.shape) <= arch.sram.words


def place_temporaries(state: ProgramState) -> None:
    made = [each.memory for each in walk(state.program.body) if isinstance(each, Alloc)]
    room = int(_PMU_SHARE * site_counts(state.arch)["pmu"]) - sum(m.space == "sram" for m in made)
    for memory in sorted((m for m in made if m.temporary), key=lambda m: prod(m.shape)):
        if room > 0 and fits_on_chip(memory, state.arch):
            memory.space, room = "sram", room - 1
        place = "a scratchpad" if memory.space == "sram" else "DRAM"
        state.decide(memory.loc, f"{memory.name}, of shape {memory.shape}, lives in {place}")
