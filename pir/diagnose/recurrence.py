"""Explains loops whose iterations wait for earlier ones."""

from pir.diagnose.circuits import Circuit, input_of, loop_of
from pir.diagnose.finding import Finding, counted, lines_text, listed
from pir.diagnose.loops import Pace
from pir.diagnose.measured import Actor, Measured, loc_of
from pir.graph.program.nodes import Loc
from tungsten.netlist import Carry, Context, Op, Operand

_SHORTEN = (
    "Take work off the chain from one iteration to the next, or run independent chains side by"
    " side, with `par` on an outer loop."
)


def explain_interval(run: Measured, actor: Actor) -> Finding:
    """For a context that holds the whole cycle of a carried variable."""
    assert actor.context
    context = actor.context
    chains = [(carry, _chain(context, carry)) for carry in context.carries]
    conditions = [counter.proceed for counter in context.counters]
    carry, ops = max(chains, key=lambda c: (c[0].register not in conditions, len(c[1])))
    first = _assignment(context, carry.next) or loc_of(carry)
    summary = (
        f"Line {first.line} carries {_variable(carry.register)} from one iteration to the next,"
        f" through {counted(len(ops) or len(context.ops), 'operation')}, so"
        f" {_loop_name(run, actor.loops[-1])} starts an iteration only every"
        f" {actor.counters['interval']} cycles."
    )
    locs = [first, *map(loc_of, ops), loc_of(run.blueprint.loops[actor.loops[-1]])]
    edges = [output.link for output in context.outputs]
    return Finding("recurrence", locs, [summary], _SHORTEN, edges)


def _chain(context: Context, carry: Carry) -> list[Op]:
    """The ops between a carry and its next value."""
    after: set[Operand] = {carry.register}
    for op in context.ops:
        if after.intersection(op.args):
            after.add(op.result)
    needed, chain = {carry.next}, []
    for op in reversed(context.ops):
        if op.result in needed and op.result in after:
            needed.update(op.args)
            chain.append(op)
    return chain


def _assignment(context: Context, value: Operand) -> Loc | None:
    """The statement that makes a value, behind the `select` of any `if` around it."""
    op = next((op for op in context.ops if op.result == value and op.line), None)
    if op is None:
        return None
    sides = op.args[1:] if op.opcode == "select" else []
    return next(filter(None, (_assignment(context, side) for side in sides)), loc_of(op))


def _variable(register: str | None) -> str:
    """Registers are named after variables, and `t.<n>` where there is none."""
    return "a value" if not register or register.startswith("t.") else f"`{register.split('.')[0]}`"


def _loop_name(run: Measured, loop: int | None) -> str:
    return "its loop" if loop is None else f"the loop at line {run.blueprint.loops[loop].line}"


def explain_circuit(run: Measured, circuit: Circuit, paces: list[Pace]) -> Finding:
    closing, loop = circuit.closing, loop_of(circuit.closing)
    if loop is None and closing.actor.loops:
        loop = closing.actor.loops[-1]
    name = _loop_name(run, loop)
    pace = "" if loop is None else f", so {name} takes {paces[loop].interval:.1f} cycles for each"
    around = [] if loop is None else [loc_of(run.blueprint.loops[loop])]
    passed = [actor.loc for actor in circuit.actors]
    link = None if closing.link is None else run.links[closing.link]

    if loop is not None and run.blueprint.loops[loop].kind == "array":
        locs, each = around, f"{paces[loop].interval:.1f} cycles"
        summary = (
            f"The array expression at line {around[0].line} works through rows, and each waits for"
            f" the results of the one before. So a step takes {each}."
        )
        advice = "Longer rows hide that wait. Loops with `par` can keep the results in registers."
    elif circuit.kind == "sequential":
        locs = around
        summary = f"No iteration of {name} starts before the last has ended, as it is `sequential`."
        advice = f"Remove `sequential=True` from {name}; dependences keep their order without it."
    elif circuit.kind == "memory" and link and (memory := run.memory(link.memory)):
        locs = _accesses(run, circuit, link.memory)
        summary = (
            f"`{memory.name}` is carried between iterations: each waits for what an earlier one"
            f" did to it at {lines_text(locs)}{pace}."
        )
        advice = (
            f"Keep the element that line {locs[0].line} writes in a variable, or reorder the"
            " loops so that neighbouring iterations touch different elements."
        )
        if memory.space == "dram":
            advice = f"Copy `{memory.name}` to a scratchpad first, which is much nearer than DRAM."
    elif circuit.kind == "value" and link and (taken := input_of(closing)):
        sender = run.senders[link.id][0].context
        sent = next((o.value for o in sender.outputs if o.link == link.id), 0) if sender else 0
        locs = [(sender and _assignment(sender, sent)) or loc_of(link)]
        summary = (
            f"Line {locs[0].line} carries {_variable(taken.register)} from one iteration to"
            f" the next, through {counted(len(circuit.waits), 'context')}{pace}."
        )
        advice = _SHORTEN
    else:
        fifos = [fifo for wait in circuit.waits if (fifo := run.fifo(wait.on))]
        locs = sorted(actor.loc for actor in circuit.actors if actor.role == "put") or passed
        names = listed(f"`{fifo.name}`" for fifo in fifos)
        summary = f"Each iteration waits for what an earlier one sent round through {names}{pace}."
        advice = "Put more elements into the ring before the loop, so that several are under way."
    return Finding("recurrence", locs + passed + around, [summary], advice, circuit.edges)


def _accesses(run: Measured, circuit: Circuit, memory: int | None) -> list[Loc]:
    """Those on the cycle, writes first."""
    users = [actor for actor in circuit.actors if actor.memory == memory and not actor.clients]
    users = [user for user in users if user.role != "port"] or [circuit.closing.actor]
    return [user.loc for user in sorted(users, key=lambda user: not _writes(run, user))]


def _writes(run: Measured, user: Actor) -> bool:
    access = user.context.access if user.context else None
    if access is None or access.link is None:
        return user.role == "write"
    server = run.takers[access.link][0]
    return bool(server.clients[0].data) if server.clients else len(server.inputs) > 1
