"""Places arrays in DRAM, and banks, multi-buffers and divides scratchpads."""

from collections import Counter
from dataclasses import replace
from math import prod

from pir.errors import FitError
from pir.graph.analysis.affine import Facts
from pir.graph.analysis.estimates import Estimates
from pir.graph.analysis.scopes import Scopes
from pir.graph.blueprint import Parameter
from pir.graph.contexts.memory import MemoryLayout
from pir.graph.program.nodes import Memory, Param, Store
from pir.graph.program.replicate import Dispatch, instances, replicate, to_all
from pir.passes.memory.banking import bank, packed, patterns
from pir.passes.state import Compilation
from tungsten.grid import site_counts

_ARRAY_ALIGNMENT = 64  # a burst, so that arrays share none
_STEP_LATENCY = 24  # a generous guess at the cycles from one loop's data to the next's token


def lay_out(work: Compilation) -> None:
    scopes, facts = Scopes(work.program), Facts(work.program.body)
    estimates = Estimates(facts)
    _lay_out_dram(work, scopes)
    capacity = work.arch.sram.words
    plans = {}
    for memory, accesses in scopes.accesses.items():
        if memory.space == "fifo":
            _check_size(work, memory, memory.shape[0], capacity, "one PMU holds")
            work.layouts[memory] = MemoryLayout((), memory.shape[0])
        elif memory.space != "dram":
            everything = capacity * site_counts(work.arch)["pmu"]
            _check_size(work, memory, prod(memory.shape), everything, "all PMUs together hold")
            found = patterns(accesses, scopes, facts, estimates, work.arch.sram.banks)
            layout = bank(memory.shape, found, work.arch.sram)
            layout.level = len(scopes.home(memory).loops)
            layout.buffers = _buffers(work, memory, layout, scopes, estimates)
            work.layouts[memory] = layout
            skew = f", skew {layout.skew}" if layout.skew else ""
            work.decide(
                memory.loc,
                f"{memory.name}: {layout.buffers} x {layout.size} words,"
                f" pitches {layout.pitches}{skew}",
            )
            if layout.size * layout.buffers > capacity:
                plans[memory] = _divide(work, memory, capacity // layout.buffers)
    replicate(work.program, plans)

    counts = Counter(memory.label for memory in work.layouts)
    for memory, layout in work.layouts.items():
        assert memory.label is not None
        info = work.memories[memory.label]
        info.instances, info.buffers = counts[memory.label], max(info.buffers, layout.buffers)


def _lay_out_dram(work: Compilation, scopes: Scopes) -> None:
    for parameter in work.program.parameters:
        if isinstance(parameter, Param):
            work.parameters.append(Parameter(name=parameter.name, dtype=parameter.type))
            continue
        size = parameter.dtype.itemsize
        work.layouts[parameter] = replace(packed(parameter.shape), base=work.dram_bytes // size)
        work.parameters.append(
            Parameter(
                name=parameter.name,
                dtype=parameter.dtype,
                shape=list(parameter.shape),
                address=work.dram_bytes,
                written=any(isinstance(a, Store) for a in scopes.accesses.get(parameter, [])),
            )
        )
        work.dram_bytes += -(-size * prod(parameter.shape) // _ARRAY_ALIGNMENT) * _ARRAY_ALIGNMENT
        if work.dram_bytes // size >= 2**31:
            message = f"{parameter.name} ends at byte {work.dram_bytes}, past 32-bit addresses"
            raise FitError(message, *work.program.loc)


def _check_size(work: Compilation, memory: Memory, need: int, have: int, holder: str) -> None:
    if need > have:
        raise FitError(
            f"out of scratchpad: {memory.name} needs {need} words, {need - have} more than the"
            f" {have} that {holder}; make {memory.name} smaller",
            *memory.loc,
        )


def _buffers(
    work: Compilation, memory: Memory, layout: MemoryLayout, scopes: Scopes, estimates: Estimates
) -> int:
    """Enough for each step that uses the memory to work on a different iteration."""
    around = scopes.home(memory).loops
    if not around or around[-1].sequential or work.options.opt_level == 0:
        return 1
    level = len(around)
    accesses = scopes.accesses[memory]
    steps = {
        place.loops[level] if len(place.loops) > level else None
        for place in map(scopes.places.__getitem__, scopes.accesses_from(accesses[0], accesses[-1]))
    }
    wanted = len(steps) + -(-len(steps) * _STEP_LATENCY // estimates.period(around[-1]))
    room = work.arch.sram.words // layout.size
    if not work.frugal:
        room = max(room, 2)  # overlap is worth the extra PMUs
    return max(1, min(wanted, room, work.arch.fifo_depth, estimates.firings(around)))


def _divide(work: Compilation, memory: Memory, words: int) -> tuple[list[Memory], Dispatch]:
    """Every access goes to every part; a part ignores the addresses that it does not hold."""
    whole = work.layouts.pop(memory)
    offsets = range(0, whole.size, words)
    parts = instances(memory, len(offsets))
    for part, offset in zip(parts, offsets, strict=True):
        work.layouts[part] = replace(whole, offset=offset, size=min(words, whole.size - offset))
    work.decide(memory.loc, f"{memory.name} is divided over {len(parts)} PMUs")
    return parts, to_all(parts)
