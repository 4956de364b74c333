"""Checks that an operation that spans tiles takes all its stages before its result is used."""

from collections.abc import Iterator

from pir.placement.checker.problem import Problem, problem
from tungsten.netlist import Context, Netlist, Operand

Owed = dict[Operand | None, int]  # by register: the stages that its value has yet to pass


def span_problems(netlist: Netlist) -> Iterator[Problem]:
    contexts = [context for unit in netlist.units for context in unit.contexts]
    on_links = {
        sent.link: op.part.left
        for context in contexts
        for op in context.ops
        if op.part and op.part.left
        for sent in context.outputs
        if sent.value == op.result
    }
    unread = {link: len(netlist.links[link].sinks) for link in on_links}
    for context in contexts:
        owed: Owed = {}
        for taken in context.inputs:
            if taken.port.link in on_links:
                owed[taken.register] = on_links[taken.port.link]
                unread[taken.port.link] -= 1
        yield from (problem(context, fault) for fault in _faults(context, owed, netlist))
    for link, count in unread.items():
        if count:
            yield problem(netlist.links[link], "ends before the operation on it does")


def _faults(context: Context, owed: Owed, netlist: Netlist) -> Iterator[str]:
    lanes = context.counters[-1].lanes if context.counters else 1
    uses: list[Operand | None] = [sent.value for sent in context.outputs if sent.value in owed]
    for op in context.ops:
        continued = op.opcode == "mov" and op.part and owed.get(op.args[0])
        uses += [] if continued else op.args
        if op.part:
            due = continued or netlist.arch.stages_of(op.opcode, lanes)
            if op.part.stages < 1 or op.part.left < 0 or op.part.stages + op.part.left != due:
                yield f"has a part of {op.part.opcode} that does not account for its {due} stages"
            owed[op.result] = op.part.left
    uses += [sent.enable for sent in context.outputs]
    uses += [each for carry in context.carries for each in (carry.init, carry.next)]
    uses += [each for taken in context.inputs for each in (taken.init, taken.enable)]
    for counter in context.counters:
        uses += [counter.start, counter.stop, counter.step, counter.enable, counter.proceed]
    if access := context.access:
        uses += [access.address, access.data, access.enable]
    for name in filter(owed.get, dict.fromkeys(uses)):
        yield f"uses {name}, which has {owed[name]} stages yet to pass"
