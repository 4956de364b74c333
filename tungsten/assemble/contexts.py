"""Sets up a context module from its record in the netlist."""

import itertools
from collections.abc import Sequence
from typing import Protocol, Self, TypeVar

from tungsten import netlist as nl
from tungsten.modules.context.access import Access, AccessSlots, Pop, Push, Request, Transfer
from tungsten.modules.context.context import Context
from tungsten.modules.context.guards import Post
from tungsten.modules.context.inlet import Inlet
from tungsten.modules.context.level import Level, Move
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


def build_context(
    spec: nl.Context, unit: int, wiring: Wiring, memory: Scratchpad | None, recorder: Recorder
) -> Context:
    return _Builder(spec, wiring.netlist.units[unit].kind, wiring).build(unit, memory, recorder)


class _Builder:
    def __init__(self, spec: nl.Context, tile: nl.UnitKind, wiring: Wiring) -> None:
        self.spec = spec
        self.wiring = wiring
        self.links = wiring.netlist.links
        self.plan = plan = RegisterPlan(spec, self.links)
        self.mask_of: dict[nl.Operand | None, int] = {
            item.register: position for position, item in enumerate(spec.inputs, FIRST_INPUT)
        }
        # Every slot must be allocated before the register file is made.
        self.access_slots = self.plan_access(spec.access) if spec.access else None
        self.broadcast = plan.allocate(vector=True) if any(map(self.spreads, spec.outputs)) else -1
        self.context = Context(spec, RegisterFile(plan), *plan.timing(wiring.netlist.arch, tile))

    def spreads(self, output: nl.Output) -> bool:
        return self.links[output.link].lanes > 1 and not self.plan.is_vector(output.value)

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
            level.inlets = chain([self.inlet(item) for item in inputs if item.init is None])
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
            level.outlets = chain(outlets)

        if spec.access and self.access_slots:
            context.access = self.access(spec.access, self.access_slots, memory)
            for guard in spec.guards:
                post = Post(context, spec.access, self.access_slots, context.access)
                context.access = recorder.guard(guard, post, unit)
            context.levels[spec.access.buffer_level].rotates = spec.access.buffers > 1
            if spec.access.masked:
                context.port_mask = self.mask_of[spec.access.address]
        self.allow_repeats(context.levels[-1])
        return context

    def allow_repeats(self, innermost: Level) -> None:
        spec, context = self.spec, self.context
        inputs = [item for item in spec.inputs if item.level == self.plan.depth]
        outputs = [output for output in spec.outputs if output.level == self.plan.depth]
        innermost.repeats = (
            innermost.looks_ahead
            and context.queue_cause is None
            and all(self.condition(item.enable) < 0 for item in inputs)
        )
        innermost.is_bare = (
            not (spec.access or context.checks or innermost.taps)
            and context.interval == 1
            and not any(self.condition(out.enable) >= 0 or self.spreads(out) for out in outputs)
        )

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
        inlet.passes_mask = item.register in addresses + [out.value for out in self.spec.outputs]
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
        if self.spreads(output):
            outlet.scalar, outlet.slot = outlet.slot, self.broadcast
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
            innermost = context.levels[-1]
            outlet = self.new_outlet(spec.link, slots.data, LANES_ACCESSED, low_bits(VECTOR))
            outlet.next, innermost.outlets = innermost.outlets, outlet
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
