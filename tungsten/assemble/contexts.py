"""Sets up a context module from its record in the netlist."""

import itertools
from collections import defaultdict
from collections.abc import Sequence
from typing import Protocol, Self, TypeVar

from tungsten import netlist as nl
from tungsten.modules.context.access import Access, AccessSlots, Pop, Push, Request, Transfer
from tungsten.modules.context.context import Context
from tungsten.modules.context.guards import Post
from tungsten.modules.context.inlet import Inlet
from tungsten.modules.context.level import Move
from tungsten.modules.context.outlet import Outlet
from tungsten.modules.context.packed_access import PackedPop, PackedPush
from tungsten.modules.context.recorder import Recorder
from tungsten.modules.context.register_file import (
    ALL_LANES,
    FIRST_INPUT,
    LANES_ACCESSED,
    LANES_ON,
    RegisterFile,
)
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
    spec: nl.Context, unit: int, wiring: Wiring, memory: Scratchpad | None, recorder: Recorder
) -> Context:
    return _Builder(spec, wiring.netlist.units[unit].kind, wiring).build(unit, memory, recorder)


def introduce_rivals(contexts: list[Context]) -> None:
    """Joins in a ring the contexts of a unit that read its banks, and those that write them."""
    rivals: dict[bool, list[Context]] = defaultdict(list)
    for context in contexts:
        if context.spec.access and context.spec.access.kind != "request":
            rivals[context.spec.access.kind in nl.READS].append(context)
    for ring in (ring for ring in rivals.values() if len(ring) > 1):
        for context, following in itertools.pairwise([*ring, ring[0]]):
            context.rival = following


class _Builder:
    def __init__(self, spec: nl.Context, tile: nl.UnitKind, wiring: Wiring) -> None:
        self.spec = spec
        self.wiring = wiring
        self.links = wiring.specs
        self.plan = plan = RegisterPlan(spec, self.links)
        self.mask_of: dict[nl.Operand | None, int] = {
            item.register: position for position, item in enumerate(spec.inputs, FIRST_INPUT)
        }
        # Every slot must be allocated before the register file is made.
        self.access_slots = self.plan_access(spec.access) if spec.access else None
        self.context = Context(spec, RegisterFile(plan), *plan.timing(wiring.netlist.arch, tile))

    def plan_access(self, access: nl.Access) -> AccessSlots:
        plan, vector = self.plan, access.lanes > 1
        if access.kind == "request":
            data = plan.allocate(vector=True)
        elif access.data is None:
            data = plan.allocate(vector)
        else:
            data = plan.spread(access.data, vector)
        address = plan.spread(access.address, vector and not access.dense)
        return AccessSlots(address, data, plan.slot(access.enable), plan.is_vector(access.enable))

    def build(self, unit: int, memory: Scratchpad | None, recorder: Recorder) -> Context:
        spec, context, plan = self.spec, self.context, self.plan
        for outer, inner in itertools.pairwise(context.levels):
            outer.inner, inner.outer = inner, outer
        taps = [(tap, recorder.tap(tap, context, unit)) for tap in spec.taps]
        checks = [built for tap, built in taps if tap.kind != "record" and tap.level == plan.depth]
        context.checks = chain(checks)
        updates = [Move(plan.slot(name), slot) for name, slot in plan.nexts.items()]
        context.levels[-1].updates = chain(updates)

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
            level.looks_ahead = number == 0 or not (
                carried or spec.counters[number - 1].proceed != 1
            )
            level.taps = chain([t for tap, t in taps if tap.level == number and t not in checks])
            outlets = [self.outlet(output) for output in spec.outputs if output.level == number]
            if number == plan.depth:
                context.inputs = chain([inlet for inlet in inlets if inlet.enable < 0])
                context.outputs = chain([outlet for outlet in outlets if outlet.enable < 0])
                inlets = [inlet for inlet in inlets if inlet.enable >= 0]
                outlets = [outlet for outlet in outlets if outlet.enable >= 0]
            level.inlets, level.outlets = chain(inlets), chain(outlets)

        if spec.access and self.access_slots:
            context.access = self.access(spec.access, self.access_slots, memory)
            for guard in spec.guards:
                post = Post(context, spec.access, self.access_slots, context.access)
                context.access = recorder.guard(guard, post, unit)
            context.levels[spec.access.buffer_level].rotates = spec.access.buffers > 1
            if spec.access.masked:
                context.port_mask = self.mask_of[spec.access.address]
        self.choose_pace()
        return context

    def choose_pace(self) -> None:
        context, loop = self.context, self.context.innermost
        for level in context.levels:
            level.has_extras = bool(level.inlets or level.outlets or level.taps or level.rotates)
        context.is_unforeseeable = bool(loop.inlets or loop.outlets or context.queue_cause)
        conditions = [self.condition(output.enable) >= 0 for output in self.spec.outputs]
        context.computes_early = bool(context.is_unforeseeable or context.checks or any(conditions))
        context.goes_straight_on = loop.looks_ahead and context.interval == 1
        inputs, outputs = unchain(context.inputs), unchain(context.outputs)
        context.tagged = ([end.cause for end in inputs] + [end.cause for end in outputs])[::-1]
        for tag, cause in enumerate(context.tagged):
            cause.tag = tag
        # A multicast moves at the pace of its last sink, so an early step would find little to do.
        links = [end.sink.link for end in inputs] + [end.link for end in outputs]
        context.is_swept = not context.queue_cause and all(len(link.sinks) == 1 for link in links)
        context.early_tags = len(outputs) if context.computes_early else 0

    def enablers_first(self, inputs: list[nl.Input]) -> list[nl.Input]:
        enabler = {item.register: item.enable for item in inputs}

        def depth(item: nl.Input) -> int:
            count, name = 0, item.enable
            while isinstance(name, str) and name in enabler:
                count, name = count + 1, enabler[name]
            return count

        return sorted(inputs, key=depth)

    def condition(self, operand: nl.Operand) -> int:
        """The slot of an enable, or -1 if it is always true."""
        return -1 if isinstance(operand, int) and operand else self.plan.slot(operand)

    def inlet(self, item: nl.Input) -> Inlet:
        inlet = Inlet(
            self.wiring.input(item.port, self.context),
            self.context.cause("input", item.port.link),
            self.plan.slot(item.register),
            self.condition(item.enable),
            self.mask_of[item.register],
        )
        access = self.spec.access
        addresses = [access.address] if access and access.masked else []
        inlet.sink.level = item.level
        inlet.passes_mask = item.register in addresses + [out.value for out in self.spec.outputs]
        is_whole = item.register is not None and inlet.sink.link.lanes == VECTOR
        inlet.is_vector = is_whole and not inlet.passes_mask
        return inlet

    def start(self, name: str, init: nl.Operand) -> Move:
        plan = self.plan
        lanes = VECTOR if plan.is_vector(name) else 1
        return Move(plan.slot(name), plan.slot(init), lanes, not plan.is_vector(init))

    def outlet(self, output: nl.Output) -> Outlet:
        plan, lanes = self.plan, self.links[output.link].lanes
        innermost = output.level == plan.depth
        vector = plan.is_vector(output.value)
        if output.value in self.mask_of and vector == (lanes > 1) and not self.is_carried(output):
            mask, keep = self.mask_of[output.value], low_bits(VECTOR)
        else:
            mask, keep = (LANES_ON if innermost and lanes > 1 else ALL_LANES), low_bits(lanes)
        outlet = self.new_outlet(output.link, plan.slot(output.value), mask, keep)
        outlet.link.level = output.level
        outlet.spreads = lanes > 1 and not vector
        outlet.is_vector = lanes == VECTOR and vector
        outlet.enable = outlet.foreseen = self.condition(output.enable)
        if not innermost:
            outlet.foreseen = plan.nexts.get(output.enable, outlet.enable)
        if outlet.foreseen == plan.slot(plan.loaded):
            outlet.foreseen = -1
        return outlet

    def is_carried(self, output: nl.Output) -> bool:
        return any(i.register == output.value and i.init is not None for i in self.spec.inputs)

    def new_outlet(self, link: int, slot: int, mask: int, keep: int) -> Outlet:
        cause = self.context.cause("output", link)
        return Outlet(self.wiring.output(link, self.context), cause, slot, mask, keep)

    def access(self, spec: nl.Access, slots: AccessSlots, memory: Scratchpad | None) -> Access:
        context = self.context
        if spec.link is not None and spec.kind == "request":
            outlet = self.new_outlet(spec.link, slots.data, LANES_ACCESSED, low_bits(VECTOR))
            outlet.next, context.outputs = context.outputs, outlet
            return Request(spec, slots, context.values)
        assert memory is not None
        if spec.kind in ("read", "write"):
            return Transfer(spec, slots, context.values, memory)
        queue = memory.queues[spec.queue or 0]
        pushes = spec.kind == "push"
        (queue.putters if pushes else queue.getters).members.append(context)
        context.queue_cause = cause = context.cause("full" if pushes else "empty", queue.name)
        cause.link, cause.sink = (queue.link, None) if pushes else (None, queue.link.sinks[0])
        push, pop = (PackedPush, PackedPop) if queue.packed else (Push, Pop)
        return (push if pushes else pop)(spec, slots, context.values, memory)
