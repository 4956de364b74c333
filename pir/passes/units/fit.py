"""Gives each unit a kind of tile that the chip still has, or says what to make smaller."""

from collections import Counter
from math import prod

from msgspec.structs import replace

from pir.errors import FitError
from pir.graph.units.demand import stages_used
from pir.passes.state import UnitState
from pir.passes.units.builder import HOST
from pir.passes.units.footprint import footprints
from tungsten.grid import site_counts
from tungsten.netlist import Unit, UnitKind

_TILES: tuple[UnitKind, ...] = ("dag", "pcu", "pmu")
_LONGEST_SIDE = 256


def fit(state: UnitState) -> None:
    units, arch = state.netlist.units, state.arch
    choices = []
    for unit, footprint in zip(units, footprints(state.netlist), strict=True):
        choices.append(footprint.fitting(arch))
        if not choices[-1]:
            advice = ""
            if unit.kind == "host":
                advice = "pass and return fewer scalars, with an array for the rest"
            elif any(len(c.counters) > arch.tile(unit.kind).counters for c in unit.contexts):
                advice = "nest fewer loops around this line"
            message = footprint.demand.misfit(arch, unit.kind, "this line", advice)
            raise FitError(message, unit.file, unit.line)

    free = Counter(site_counts(arch))
    free.subtract(unit.kind for unit in units)
    for kind in _TILES:
        for unit, kinds in zip(units, choices, strict=True):
            if unit.kind == kind and free[kind] < 0:
                other = max(kinds, key=lambda k: free[k])
                if free[other] > 0:
                    unit.kind = other
                    free[other], free[kind] = free[other] - 1, free[kind] + 1
    if free[scarcest := min(_TILES, key=lambda kind: free[kind])] < 0:
        raise _shortage(state, scarcest, -free[scarcest])

    named: Counter[str] = Counter()
    for unit in units[1:]:
        unit.name = f"{unit.kind}{named[unit.kind]}"
        named[unit.kind] += 1
    state.decide(None, ", ".join(f"{count} {kind.upper()}" for kind, count in named.items()))


def _shortage(state: UnitState, kind: UnitKind, lacking: int) -> FitError:
    units = [unit for unit in state.netlist.units if unit.kind == kind]
    advice, file, line = _culprit(state, units)
    cures = ", or ".join(filter(None, [advice, _larger_chip(state)]))
    return FitError(
        f"out of {kind.upper()}s: the design needs {len(units)}, {lacking} more than the"
        f" {len(units) - lacking} of the chip {state.arch.name}; {cures}",
        file,
        line,
    )


def _larger_chip(state: UnitState) -> str:
    """The least growth of the grid that gives every unit a tile of its kind."""
    arch, needs = state.arch, Counter(unit.kind for unit in state.netlist.units)
    needs["pcu"] += max(0, needs.pop("dag", 0) - arch.dags)  # a PCU can do whatever a DAG does
    while max(arch.rows, arch.cols) < _LONGEST_SIDE:
        wider = arch.cols < arch.rows
        arch = replace(arch, rows=arch.rows + (not wider), cols=arch.cols + wider)
        if needs <= Counter(site_counts(arch)):
            return f"use a chip of {arch.rows} by {arch.cols} (--row {arch.rows} --col {arch.cols})"
    return "give `pattern` more of them in the architecture file"


def _culprit(state: UnitState, units: list[Unit]) -> tuple[str, str, int]:
    """The `par`, memory or line that accounts for most of these units, if one can be cut down."""
    savings: Counter[tuple[str, str, int]] = Counter()
    for unit in units:
        for context in unit.contexts:
            share = round(1000 / len(unit.contexts))
            for counter in context.counters:
                loop = None if counter.loop is None else state.source.loops[counter.loop]
                if loop and loop.copies > 1:
                    advice = f"reduce par={loop.par_asked} of the loop at line {loop.line}"
                    savings[advice, loop.file, loop.line] += share - share // loop.copies
            if context.access and context.access.memory is not None and unit.kind == "pmu":
                memory = state.source.memories[context.access.memory]
                if memory.space != "dram":
                    is_large = 2 * prod(memory.shape) > state.arch.sram.words
                    advice = "make {} smaller" if is_large else "access {} in fewer places"
                    advice = advice.format(f"the memory {memory.name}")
                    savings[advice, memory.file, memory.line] += share // 3
            for op in context.ops:
                advice = f"do less on line {op.line}, which takes the most stages"
                savings[advice, op.file, op.line] += 1000 // (3 * stages_used(unit, state.arch))
    host = state.netlist.units[HOST]  # it has the kernel's own line
    return max(savings, key=savings.__getitem__, default=("", host.file, host.line))
