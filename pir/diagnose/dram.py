"""Explains the time that a run spends on DRAM: for its bandwidth, or for its latency."""

from collections import Counter
from collections.abc import Mapping

from pir.diagnose.circuits import Circuit
from pir.diagnose.finding import Finding, Suggestion, suggest_option
from pir.diagnose.measured import Actor, Measured, Wait
from pir.graph.program.nodes import Loc
from tungsten.arch import BURST_BYTES

SATURATED = 0.75  # of peak bandwidth, or of the bursts that one MC can pass
_FEW_ACCESSES = 200  # cycles; what it takes to start and end a run
_QUEUED = 3
_LOADED = 0.6  # from here on, queueing is much of the latency
_NO_GAIN = 0.1  # refresh and turning the bus around take about this much of the peak
_WASTEFUL = 0.5  # of each burst's bytes, or less, are used


def load(run: Measured) -> float:
    """The part of the run for which the channels' data buses were busy."""
    dram = run.state["dram"]
    if dram["tech"] == "ideal" or not dram["peak_gbps"]:
        return 0.0
    return float(dram["gbps"] / dram["peak_gbps"])


def streams(run: Measured) -> list[Actor]:
    return [actor for actor in run.actors.values() if actor.role == "stream"]


def is_flat_out(run: Measured, stream: Actor) -> bool:
    """An MC passes one burst a cycle at most. With ideal DRAM, only wasted bursts are to blame."""
    if run.state["dram"]["tech"] == "ideal" and _used(stream) > _WASTEFUL:
        return False
    return bool(stream.counters["bursts"] >= SATURATED * run.cycles)


def _used(stream: Actor) -> float:
    """The part of its bursts' bytes that the kernel asked for."""
    return float(stream.counters["useful_bytes"] / max(1, stream.counters["bursts"] * BURST_BYTES))


def spent_on_dram(wait: Wait) -> bool:
    """A stream's own work counts if it is that of cutting requests into several bursts."""
    counters = wait.actor.counters
    if wait.actor.role != "stream" or wait.on is not None:
        return False
    return wait.kind == "dram" or counters["bursts"] > 1.5 * counters["requests"]


def explain_dram(run: Measured, path: Mapping[Wait, int], circuit: Circuit | None) -> Finding:
    """`circuit` is the cycle that keeps accesses from overlapping, if there is one.

    Its `gain` is the share of the time in DRAM that a cure would save.
    """
    ports = streams(run)
    waited: Counter[Loc] = Counter()
    bursts: Counter[Loc] = Counter()
    for stream in ports:
        bursts[stream.loc] += stream.counters["bursts"]
        waited[stream.loc] += sum(path.get(Wait(stream, k), 0) for k in ("dram", "active"))
    if circuit is None:
        # By Little's law, this is how many requests were under way while the run waited for one.
        under_way = sum(s.counters["requests"] * s.counters["latency"] for s in ports)
        under_way /= max(1, waited.total())
        queueing = waited.total() > _FEW_ACCESSES and under_way >= _QUEUED
        queueing |= load(run) >= SATURATED
    else:
        queueing = load(run) >= _LOADED
    queueing |= any(is_flat_out(run, stream) for stream in ports)
    most = max(bursts.values())
    if queueing:  # the line that moves most holds the others up
        locs = sorted(bursts, key=lambda p: (-min(bursts[p], 0.9 * most), -waited[p]))
    else:
        locs = sorted(+waited or bursts, key=lambda loc: -waited[loc])
    stream = max((s for s in ports if s.loc == locs[0]), key=lambda s: s.counters["bursts"])
    if queueing:
        summary, advice, remedy = _bandwidth(run, stream, waited.total())
    else:
        summary, advice, remedy = _latency(run, stream, circuit)
    edges = [each.clients[0].reply for each in ports if each.loc == locs[0]]
    finding = Finding("dram-bound", locs, summary, advice, edges, [remedy] if remedy else [])
    # Channels that are mostly idle are full only in a phase, which twice as many would halve.
    finding.gain = 0.5 if queueing and _is_mostly_idle(run) else 1
    return finding


def _is_mostly_idle(run: Measured) -> bool:
    return load(run) < _LOADED and not any(is_flat_out(run, stream) for stream in streams(run))


def _named(run: Measured, stream: Actor) -> str:
    memory = run.memory(stream.memory)
    noun = "write to" if stream.clients[0].data else "read of"
    return f"the {noun} `{memory.name if memory else 'DRAM'}` at line {stream.loc.line}"


def _bandwidth(
    run: Measured, stream: Actor, waited: int
) -> tuple[list[str], str, list[Suggestion]]:
    dram, line = run.state["dram"], stream.loc.line
    total = (dram["read_bytes"] + dram["write_bytes"]) / BURST_BYTES
    copies = [s for s in streams(run) if (s.loc, s.memory) == (stream.loc, stream.memory)]
    bursts = sum(copy.counters["bursts"] for copy in copies)
    used = _used(stream)
    one_port = is_flat_out(run, stream) and load(run) < SATURATED
    headline = "DRAM bandwidth limits the run: it moves"
    if one_port:
        headline = "One MC limits the run, as it passes one burst in each cycle: DRAM moves"
    elif load(run) < _LOADED:
        headline = f"The run waits for DRAM in {run.percent(waited)} of its cycles, but moves only"
    summary = [
        f"{headline} {dram['gbps']:.1f} GB/s of a peak of {dram['peak_gbps']:.1f}, with"
        f" {dram['row_hit_rate']:.0%} row hits.",
        f"Of its bursts, {min(1, bursts / max(1, total)):.0%} are for {_named(run, stream)},"
        f" which uses {used:.0%} of their bytes.",
    ]
    if used <= _WASTEFUL:
        advice = (
            f"Use whole {BURST_BYTES}-byte bursts at line {line}: let neighbouring iterations touch"
            " neighbouring elements, or copy a tile to a scratchpad and index that."
        )
        return summary, advice, []
    if one_port:
        return summary, "Each copy of a loop gets an MC of its own.", []
    advice = "Move fewer bytes, by reusing tiles or with a narrower type."
    if load(run) >= _LOADED:
        spare = 1 / load(run) - 1
        gain = "will not help" if spare < _NO_GAIN else f"could gain {spare:.0%} at most"
        advice = f"More `par` {gain}. {advice}"
    return summary, advice, [suggest_option("mem_channels", 2 * run.netlist.arch.dram.channels)]


def _latency(
    run: Measured, stream: Actor, circuit: Circuit | None
) -> tuple[list[str], str, list[Suggestion]]:
    line = stream.loc.line
    summary = [
        f"DRAM latency limits the run: {_named(run, stream)} takes"
        f" {stream.counters['latency']:.0f} cycles, while DRAM moves only"
        f" {run.state['dram']['gbps']:.1f} GB/s."
    ]
    kind = circuit.kind if circuit else None
    if kind is None:
        return summary, "Too few accesses overlap to hide that: give each loop more to do.", []
    if kind == "sequential":
        summary.append("Its loop is `sequential`, so no access overlaps the next iteration.")
        return summary, f"Remove `sequential=True` from the loop around line {line}.", []
    if kind in ("buffers", "fork", "round trip"):
        summary.append("The buffers around it hold too little to cover that time.")
        advice = f"Move a larger tile at line {line}, so that more is under way at once."
        if kind == "buffers":
            return summary, advice, []
        advice = f"Copy the data of line {line} to a scratchpad first."
        return summary, advice, [suggest_option("fifo_depth", 4 * run.netlist.arch.fifo_depth)]
    summary.append("Each access depends on the one before, so they cannot overlap.")
    advice = (
        f"Copy what line {line} reaches to a scratchpad first, or follow several independent"
        " chains at once."
    )
    return summary, advice, []
