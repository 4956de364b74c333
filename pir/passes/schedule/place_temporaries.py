"""Moves the temporary arrays that fit a few PMUs from DRAM to scratchpads, the smallest first."""

from math import prod

from pir.graph.program.nodes import Alloc, Memory, walk
from pir.passes.schedule.sites import pmus_for
from pir.passes.state import ProgramState
from tungsten.arch import Arch
from tungsten.grid import site_counts

_MOST_PMUS = 4  # for one array; every access goes to them all
_PMU_SHARE = 0.25  # of the chip, since each may get copies and buffers


def fits_on_chip(memory: Memory, arch: Arch) -> bool:
    return 0 < pmus_for(memory, arch) <= _MOST_PMUS


def place_temporaries(state: ProgramState) -> None:
    made = [each.memory for each in walk(state.program.body) if isinstance(each, Alloc)]
    room = int(_PMU_SHARE * site_counts(state.arch)["pmu"]) - sum(m.space == "sram" for m in made)
    for memory in sorted((m for m in made if m.temporary), key=lambda m: prod(m.shape)):
        if fits_on_chip(memory, state.arch) and room >= pmus_for(memory, state.arch):
            memory.space, room = "sram", room - pmus_for(memory, state.arch)
        place = "a scratchpad" if memory.space == "sram" else "DRAM"
        state.decide(memory.loc, f"{memory.name}, of shape {memory.shape}, lives in {place}")
