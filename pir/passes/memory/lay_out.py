"""Places arrays in DRAM, and banks, multi-buffers and divides scratchpads."""

from collections import Counter
from dataclasses import replace
from math import prod

from pir.cost.latency import between_loops
from pir.cost.loops import LoopTimes
from pir.errors import FitError
from pir.graph.analysis.affine import Facts
from pir.graph.analysis.scopes import Scopes
from pir.graph.blueprint import Constant, Parameter
from pir.graph.contexts.memory import MemoryLayout
from pir.graph.program.nodes import Memory, Param, Store
from pir.graph.program.replicate import Dispatch, instances, replicate, to_all
from pir.passes.memory.banking import bank, packed, patterns
from pir.passes.state import MemoryState
from tungsten.arch import BURST_BYTES
from tungsten.grid import site_counts


def bytes_in_dram(memory: Memory) -> int:
    """Whole bursts, so that arrays share none."""
    return -(-memory.dtype.itemsize * prod(memory.shape) // BURST_BYTES) * BURST_BYTES


def lay_out(state: MemoryState) -> None:
    scopes, facts = Scopes(state.program), Facts(state.program.body)
    times = LoopTimes(facts, state.arch)
    _lay_out_dram(state, scopes)
    capacity = state.arch.sram.words
    plans = {}
    for memory, accesses in scopes.accesses.items():
        if memory.space == "fifo":
            _check_size(state, memory, memory.shape[0], capacity, "one PMU holds")
            state.plan.layouts[memory] = MemoryLayout((), memory.shape[0])
        elif memory.space != "dram":
            everything = capacity * site_counts(state.arch)["pmu"]
            _check_size(state, memory, prod(memory.shape), everything, "all PMUs together hold")
            found = patterns(accesses, scopes, facts, times, state.arch.sram.banks)
            layout = bank(memory.shape, found, state.arch.sram)
            layout.level = len(scopes.home(memory).loops)
            layout.buffers = _buffers(state, memory, layout, scopes, times)
            state.plan.layouts[memory] = layout
            skew = f", skew {layout.skew}" if layout.skew else ""
            state.decide(
                memory.loc,
                f"{memory.name}: {layout.buffers} x {layout.size} words,"
                f" pitches {layout.pitches}{skew}",
            )
            if layout.size * layout.buffers > capacity:
                plans[memory] = _divide(state, memory, capacity // layout.buffers)
    replicate(state.program, plans)

    counts = Counter(memory.label for memory in state.plan.layouts)
    for memory, layout in state.plan.layouts.items():
        assert memory.label is not None
        info = state.source.memories[memory.label]
        info.instances, info.buffers = counts[memory.label], max(info.buffers, layout.buffers)


def _lay_out_dram(state: MemoryState, scopes: Scopes) -> None:
    program, source = state.program, state.source
    state.plan.dram_bytes = program.dram_bytes
    arrays = [m for m in (*program.parameters, *program.returned) if isinstance(m, Memory)]
    places = {
        memory: _place_in_dram(state, memory, scopes)
        for memory in dict.fromkeys([*arrays, *scopes.accesses])
        if memory.space == "dram"
    }
    source.parameters = [
        Parameter(name=p.name, dtype=p.dtype, fixed=p.fixed) if isinstance(p, Param) else places[p]
        for p in program.parameters
    ]
    source.result_arrays = {n: places[m] for n, m in enumerate(program.returned) if m}
    source.constants = [Constant(address=places[m].address, data=m.data) for m in places if m.data]


def _place_in_dram(state: MemoryState, memory: Memory, scopes: Scopes) -> Parameter:
    size, address = memory.dtype.itemsize, memory.address
    if address is None:
        address = state.plan.dram_bytes
        state.plan.dram_bytes += bytes_in_dram(memory)
    state.plan.layouts[memory] = replace(packed(memory.shape), base=address // size)
    if state.plan.dram_bytes // size >= 2**31:
        message = f"{memory.name} ends at byte {state.plan.dram_bytes}, past 32-bit addresses"
        raise FitError(message, *memory.loc)
    return Parameter(
        name=memory.name,
        dtype=memory.dtype,
        shape=list(memory.shape),
        address=address,
        written=any(isinstance(a, Store) for a in scopes.accesses.get(memory, [])),
    )


def _check_size(state: MemoryState, memory: Memory, need: int, have: int, holder: str) -> None:
    if need > have:
        raise FitError(
            f"out of scratchpad: {memory.name} needs {need} words, {need - have} more than the"
            f" {have} that {holder}; make {memory.name} smaller",
            *memory.loc,
        )


def _buffers(
    state: MemoryState, memory: Memory, layout: MemoryLayout, scopes: Scopes, times: LoopTimes
) -> int:
    """Enough for each step that uses the memory to work on a different iteration."""
    around = scopes.home(memory).loops
    if not around or around[-1].sequential or state.attempt.options.opt_level == 0:
        return 1
    level = len(around)
    accesses = scopes.accesses[memory]
    steps = {
        place.loops[level] if len(place.loops) > level else None
        for place in map(scopes.places.__getitem__, scopes.accesses_from(accesses[0], accesses[-1]))
    }
    wanted = len(steps) + -(-len(steps) * between_loops(state.arch) // times.period(around[-1]))
    room = state.arch.sram.words // layout.size
    if not state.attempt.frugal:
        room = max(room, 2)  # overlap is worth the extra PMUs
    return max(1, min(wanted, room, state.arch.fifo_depth, times.firings(around)))


def _divide(state: MemoryState, memory: Memory, words: int) -> tuple[list[Memory], Dispatch]:
    """Every access goes to every part; a part ignores the addresses that it does not hold."""
    whole = state.plan.layouts.pop(memory)
    offsets = range(0, whole.size, words)
    parts = instances(memory, len(offsets))
    for part, offset in zip(parts, offsets, strict=True):
        state.plan.layouts[part] = replace(
            whole, offset=offset, size=min(words, whole.size - offset)
        )
    state.decide(memory.loc, f"{memory.name} is divided over {len(parts)} PMUs")
    return parts, to_all(parts)
