"""Sets up a context module from its record in the netlist."""

import itertools
from collections import defaultdict
from collections.abc import Sequence
from typing import Protocol, Self, TypeVar

from tungsten import netlist as nl
from tungsten.assemble.batches import is_conditional, lay_out, looks_ahead
from tungsten.modules.context.access import Access, Pop, Push, Request, Transfer
from tungsten.modules.context.context import Context
from tungsten.modules.context.guards import Post
from tungsten.modules.context.inlet import Inlet
from tungsten.modules.context.level import Move
from tungsten.modules.context.outlet import Outlet
from tungsten.modules.context.packed_access import PackedPop, PackedPush
from tungsten.modules.context.recorder import Recorder
from tungsten.modules.context.register_file import RegisterFile, Workspace
from tungsten.modules.context.register_plan import RegisterPlan
from tungsten.modules.scratchpad import Scratchpad
from tungsten.modules.wiring import Wiring
from tungsten.runtime.native import VECTOR, low_bits


class Chained(Protocol):
    next: Self | None


Item = TypeVar("Item", bound=Chained)


def chain(items: Sequence[Item]) -> Item | None:
    """Makes a linked list, which compiled code walks faster than a Python list."""
    for item, following in itertools.pairwise(items):
        item.next = following
    return items[0] if items else None


def unchain(first: Item | None) -> list[Item]:
    return [] if first is None else [first, *unchain(first.next)]


def build_context(
    spec: nl.Context,
    unit: int,
    wiring: Wiring,
    memory: Scratchpad | None,
    recorder: Recorder,
    workspace: Workspace,
) -> Context:
    builder = _Builder(spec, wiring.netlist.units[unit].kind, wiring, workspace)
    return builder.build(unit, memory, recorder)


def introduce_rivals(contexts: list[Context]) -> None:
    """Joins in a ring the contexts of a unit that read its banks, and those that write them."""
    rivals: dict[bool, list[Context]] = defaultdict(list)
    for context in contexts:
        if context.spec.access and context.spec.access.kind != "request":
            rivals[context.spec.access.kind in nl.READS].append(context)
    for ring in (ring for ring in rivals.values() if len(ring) > 1):
        for context, following in itertools.pairwise([*ring, ring[0]]):
            context.rival = following


def allow_delay(context: Context) -> None:
    """Lets it fall behind if each firing uses one plain link, whose other end keeps step."""
    inlets, outlets = unchain(context.inputs), unchain(context.outputs)
    if len(inlets) + len(outlets) != 1 or context.rows == 1 or context.rival:
        return
    link = inlets[0].sink.link if inlets else outlets[0].link
    is_plain = len(link.sinks) == 1 and link.sinks[0].whole is link
    if is_plain and not isinstance(link.producer if inlets else link.sinks[0].consumer, Context):
        context.lone_cause = inlets[0].cause if inlets else outlets[0].cause


class _Builder:
    def __init__(
        self, spec: nl.Context, tile: nl.UnitKind, wiring: Wiring, workspace: Workspace
    ) -> None:
        self.spec = spec
        self.wiring = wiring
        self.links = wiring.specs
        self.plan = plan = RegisterPlan(spec, self.links)
        self.file = RegisterFile(plan, workspace)
        delay, interval = plan.timing(wiring.netlist.arch, tile)
        rows, self.top = lay_out(self.file, wiring, interval)
        self.file.assemble()
        self.context = Context(spec, self.file, delay, interval)
        self.context.rows = rows

    def build(self, unit: int, memory: Scratchpad | None, recorder: Recorder) -> Context:
        spec, context, plan = self.spec, self.context, self.plan
        for outer, inner in itertools.pairwise(context.levels):
            outer.inner, inner.outer = inner, outer
        taps = [(tap, recorder.tap(tap, context, unit)) for tap in spec.taps]
        checks = [built for tap, built in taps if tap.kind != "record" and tap.level == plan.depth]
        context.checks = chain(checks)
        nexts = {plan.slot(name): following for name, following in plan.nexts.items()}
        context.updates = chain([Move().from_column(self.file, *pair) for pair in nexts.items()])
        context.seeds = chain(
            [Move().into_column(self.file, slot) for slot in nexts if slot in self.file.moved]
        )

        for number, level in enumerate(context.levels):
            inputs = self.enablers_first([item for item in spec.inputs if item.level == number])
            carried = [item for item in inputs if item.init is not None]
            inlets = [self.inlet(item) for item in inputs if item.init is None]
            level.carried = chain([self.inlet(item) for item in carried])
            starts = [(item.register, item.init) for item in carried]
            starts += [
                (carry.register, carry.init) for carry in spec.carries if carry.level == number
            ]
            level.inits = chain(
                [self.start(name, init) for name, init in starts if name and init is not None]
            )
            level.looks_ahead = looks_ahead(spec, number)
            level.taps = chain([t for tap, t in taps if tap.level == number and t not in checks])
            outlets = [self.outlet(output) for output in spec.outputs if output.level == number]
            if number == plan.depth:
                context.inputs = chain([inlet for inlet in inlets if inlet.enable < 0])
                context.outputs = chain([outlet for outlet in outlets if outlet.enable < 0])
                inlets = [inlet for inlet in inlets if inlet.enable >= 0]
                outlets = [outlet for outlet in outlets if outlet.enable >= 0]
            level.inlets, level.outlets = chain(inlets), chain(outlets)

        if spec.access:
            context.access = self.access(spec.access, memory)
            for guard in spec.guards:
                post = Post(context, spec.access, context.access)
                context.access = recorder.guard(guard, post, unit)
            context.levels[spec.access.buffer_level].rotates = spec.access.buffers > 1
        self.choose_pace()
        return context

    def choose_pace(self) -> None:
        context, loop = self.context, self.context.innermost
        for level in context.levels:
            level.has_extras = bool(level.inlets or level.outlets or level.taps or level.rotates)
        context.is_unforeseeable = bool(loop.inlets or loop.outlets or context.queue_cause)
        has_conditions = any(map(is_conditional, self.spec.outputs))
        context.computes_early = bool(context.is_unforeseeable or context.checks or has_conditions)
        for level in context.levels[: self.top : -1]:
            level.let_restart()
        context.top = context.levels[self.top]
        inputs = unchain(context.inputs)
        context.copies_inputs = any(end.copies_words or end.copies_mask for end in inputs)
        context.copies_outputs = any(
            e.copies_words or e.copies_mask for e in unchain(context.outputs)
        )
        context.is_swept = not context.queue_cause

    def enablers_first(self, inputs: list[nl.Input]) -> list[nl.Input]:
        enabler = {item.register: item.enable for item in inputs}

        def depth(item: nl.Input) -> int:
            count, name = 0, item.enable
            while isinstance(name, str) and name in enabler:
                count, name = count + 1, enabler[name]
            return count

        return sorted(inputs, key=depth)

    def condition(self, item: nl.Input | nl.Output) -> int:
        """The slot of its enable, or -1 if that is always true."""
        return self.plan.slot(item.enable) if is_conditional(item) else -1

    def inlet(self, item: nl.Input) -> Inlet:
        plan, sink = self.plan, self.wiring.input(item.port, self.context)
        sink.level = item.level
        inlet = Inlet(sink, self.context.cause("input", item.port.link), self.condition(item))
        mask = plan.masks[item.register]
        is_read = mask == plan.lanes_on or any(o.value == item.register for o in self.spec.outputs)
        inlet.connect(self.file, plan.slot(item.register), mask if is_read else -1)
        return inlet

    def start(self, name: str, init: nl.Operand) -> Move:
        plan = self.plan
        move = Move(VECTOR if plan.is_vector(name) else 1, not plan.is_vector(init))
        return move.between_slots(self.file, plan.slot(name), plan.slot(init))

    def outlet(self, output: nl.Output) -> Outlet:
        plan, lanes = self.plan, self.links[output.link].lanes
        innermost = output.level == plan.depth
        vector = plan.is_vector(output.value)
        if output.value in plan.masks and vector == (lanes > 1) and not self.is_carried(output):
            mask, keep = plan.masks[output.value], low_bits(VECTOR)
        else:
            mask = plan.lanes_on if innermost and lanes > 1 else plan.all_lanes
            keep = low_bits(lanes)
        outlet = self.new_outlet(output.link, keep)
        outlet.connect(self.file, plan.slot(output.value), mask, innermost)
        outlet.link.level = output.level
        outlet.enable = outlet.foreseen = self.condition(output)
        if not innermost:
            outlet.foreseen = plan.nexts.get(output.enable, outlet.enable)
        if outlet.foreseen == plan.slot(plan.loaded):
            outlet.foreseen = -1
        return outlet

    def is_carried(self, output: nl.Output) -> bool:
        return any(i.register == output.value and i.init is not None for i in self.spec.inputs)

    def new_outlet(self, link: int, keep: int) -> Outlet:
        cause = self.context.cause("output", link)
        return Outlet(self.wiring.output(link, self.context), cause, keep)

    def access(self, spec: nl.Access, memory: Scratchpad | None) -> Access:
        context, slots = self.context, self.plan.access
        if slots and spec.link is not None and spec.kind == "request":
            outlet = self.new_outlet(spec.link, low_bits(VECTOR))
            outlet.connect(self.file, slots.data, slots.mask, True)
            outlet.next, context.outputs = context.outputs, outlet
            return Request(spec, self.file)
        assert memory is not None
        if spec.kind in ("read", "write"):
            return Transfer(spec, self.file, memory)
        queue = memory.queues[spec.queue or 0]
        pushes = spec.kind == "push"
        (queue.putters if pushes else queue.getters).members.append(context)
        context.queue_cause = cause = context.cause("full" if pushes else "empty", queue.name)
        cause.link, cause.sink = (queue.link, None) if pushes else (None, queue.link.sinks[0])
        push, pop = (PackedPush, PackedPop) if queue.packed else (Push, Pop)
        return (push if pushes else pop)(spec, self.file, memory)
