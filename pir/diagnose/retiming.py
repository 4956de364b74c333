"""Explains a short path that fills up while it waits for a long one."""

from pir.diagnose.circuits import Circuit, input_of
from pir.diagnose.finding import (
    Finding,
    lines_text,
    power_of_two,
    suggest_depth,
    suggest_option,
)
from pir.diagnose.measured import Measured, Wait, loc_of
from pir.graph.program.nodes import Loc

_MARGIN = 1.5  # on a suggested depth, for the routes of another placement


def explain_retiming(run: Measured, circuit: Circuit, slowdown: float) -> Finding:
    """`slowdown` is the circuit's time over that of its busiest stage."""
    if circuit.kind == "buffers":
        return _buffers(run, circuit)
    full, awaited = circuit.closing, circuit.after(circuit.closing)
    short = [wait for wait in circuit.waits if wait.for_room]
    long = [wait.actor.loc for wait in circuit.waits if not wait.for_room]
    join, fork = _join(full, awaited), short[0].actor.loc
    assert full.on is not None
    fifos = [(wait.on, fifo) for wait in short if (fifo := run.fifo(wait.on))]
    name = fifos[0][1].name if fifos else run.links[full.link].name if full.link is not None else ""
    stream = f"`{name}`" if name else f"the value from line {fork.line}"
    if circuit.kind == "round trip":
        summary = [
            f"The buffer that takes {stream} to line {join.line} holds too few elements to cover"
            " its own round trip."
        ]
    else:
        summary = [
            f"A short and a long path join at line {join.line}. The short one, {stream}, is full in"
            f" {run.percent(run.counters(full.on)['stall'])} of the cycles, while it waits for the"
            f" long one through {lines_text(long)}."
        ]

    held = sum(max(s["capacity"] for s in run.counters(wait.on or 0)["sinks"]) for wait in short)
    depth = power_of_two(_MARGIN * held * slowdown)
    advice, remedies = "", [[suggest_option("fifo_depth", depth)]]
    if fifos:
        fifo = min((fifo for _, fifo in fifos), key=lambda fifo: fifo.shape[0])
        remedies = [[suggest_depth(fifo.name, loc_of(fifo), depth)]]
    elif not run.blueprint.ran("Simplify"):
        remedies.append([suggest_option("opt_level", 2)])
    elif run.blueprint.is_frugal:
        advice = "The chip has no room to buffer such paths: the design barely fits."
    elif not run.blueprint.ran("Retime"):
        remedies.append([suggest_option("retime", True)])
    locs = [join, *(loc_of(fifo) for _, fifo in fifos), fork, *long]
    edges = [wait.link for wait in (*short, awaited) if wait.link is not None]
    return Finding("retiming", locs, summary, advice, edges, remedies)


def _join(short: Wait, long: Wait) -> Loc:
    """The first operation that needs both paths, in the context that takes them."""
    context = long.actor.context
    inputs = [input_of(Wait(long.actor, "input", short.on)), input_of(long)]
    reached = [{each.register} for each in inputs if each]
    for op in context.ops if context and len(reached) == 2 else []:
        sides = [side for side in reached if side.intersection(op.args)]
        if len(sides) == 2 and op.line:
            return loc_of(op)
        for side in sides:
            side.add(op.result)
    return long.actor.loc


def _buffers(run: Measured, circuit: Circuit) -> Finding:
    assert circuit.closing.link is not None
    link = run.links[circuit.closing.link]
    memory, writer = run.memory(link.memory), circuit.closing.actor.loc
    assert memory
    summary = (
        f"Line {writer.line} waits for a free buffer of `{memory.name}`, which has"
        f" {memory.buffers}, until line {link.line} is done with an earlier tile."
    )
    locs = [loc_of(link), loc_of(memory), writer]
    finding = Finding("retiming", locs, [summary], "", circuit.edges)
    if run.blueprint.ran("Simplify"):
        finding.advice = f"Make the tile `{memory.name}` at line {memory.line} larger."
    else:
        finding.remedies = [[suggest_option("opt_level", 2)]]
    return finding
