"""Lays out a context's registers in one array of words, and turns its ops into instructions."""

from collections.abc import Iterator
from typing import NamedTuple

from tungsten import netlist as nl
from tungsten.arch import Arch
from tungsten.ops import OPS
from tungsten.runtime.native import VECTOR, low_bits, signed_word


class Register(NamedTuple):
    slot: int  # the position of its first word
    vector: bool
    level: int  # it can change only when an iteration of this level, or of an outer one, begins


class Instruction(NamedTuple):
    level: int
    opcode: str
    lanes: int
    result: int
    operands: list[int]


class AccessSlots(NamedTuple):
    address: int
    data: int
    enable: int
    mask: int  # of the lanes that take part in a request


def fixed_trips(counter: nl.Counter) -> int | None:
    """The indices in its range from the first that it does not skip, if they never change."""
    bounds = [counter.start, counter.stop, counter.step]
    words = [signed_word(bound) for bound in bounds if isinstance(bound, int)]
    if len(words) < len(bounds) or isinstance(counter.enable, str):
        return None
    return max(0, len(range(*words)) - counter.skip) if counter.step and counter.enable else 0


def is_ragged(counter: nl.Counter) -> bool:
    """Whether the last iteration may have fewer lanes on than the others."""
    trips = fixed_trips(counter)
    return counter.lanes > 1 and (trips is None or 0 < trips % counter.stride < counter.lanes)


def _operands(context: nl.Context) -> Iterator[nl.Operand | None]:
    """All that counters, inputs, carries, outputs and taps read. Level 0 is a default counter."""
    for counter in (nl.Counter(), *context.counters):
        yield from (counter.start, counter.stop, counter.step, counter.enable, counter.proceed)
    for item in context.inputs:
        yield from (item.init, item.enable)
    for carry in context.carries:
        yield carry.init
    for output in context.outputs:
        yield from (output.value, output.enable)
    for tap in context.taps:
        yield from (tap.enable, *tap.values)


class RegisterPlan:
    def __init__(self, context: nl.Context, links: dict[int, nl.Link]) -> None:
        self.context = context
        self.links = links
        self.depth = len(context.counters)
        access = context.access
        self.lanes = max(
            [1, access.lanes if access else 1]
            + [counter.lanes for counter in context.counters]
            + [links[i.port.link].lanes for i in context.inputs if i.register is not None]
        )
        # Ops also fill the lanes that only a wider output link carries.
        self.width = max([self.lanes] + [links[output.link].lanes for output in context.outputs])
        self.size = self.next_scalar = 0
        self.vectors: set[int] = set()  # their slots
        self.registers: dict[nl.Operand, Register] = {}
        self.splats: dict[nl.Operand, int] = {}
        self.instructions: list[Instruction] = []
        self.loaded = access.data if access and access.kind in nl.READS else None

        # Masks of lanes: each input's, the innermost counter's, and the one that the ops obey.
        self.masks: dict[nl.Operand | None, int] = {
            item.register: self.allocate(False) for item in context.inputs
        }
        self.counted_lanes = self.allocate(False)
        is_port = access and access.masked
        self.lanes_on = self.masks[access.address] if access and is_port else self.counted_lanes

        for level, counter in enumerate(context.counters, 1):
            self.define(counter.index, counter.lanes > 1, level)
            self.define(counter.first, False, level)
        for item in context.inputs:
            self.define(item.register, links[item.port.link].lanes > 1, item.level)
        for carry in context.carries:
            self.define(carry.register, False, self.depth)
        if access:
            self.define(self.loaded, access.lanes > 1, self.depth)
        for op in context.ops:
            self.add_op(op)
        for operand in _operands(context):
            self.slot(operand)
        self.nexts: dict[nl.Operand, int] = {
            carry.register: self.next_slot(carry) for carry in context.carries
        }
        self.all_lanes = self.slot(low_bits(VECTOR))
        self.access = self.plan_access(access) if access else None
        # So the instructions whose operands may have changed come last.
        self.instructions.sort(key=lambda item: item.level)

    def plan_access(self, access: nl.Access) -> AccessSlots:
        vector = access.lanes > 1
        if access.link is not None and access.kind == "request":
            data = self.allocate(self.links[access.link].lanes > 1)
        elif access.data is None:
            data = self.allocate(vector)
        else:
            data = self.spread(access.data, vector)
        address = self.spread(access.address, vector and not access.dense)
        return AccessSlots(address, data, self.slot(access.enable), self.allocate(False))

    def allocate(self, vector: bool) -> int:
        """A new slot. The file grows a vector at a time, and scalars are packed into such."""
        if not vector and self.next_scalar % VECTOR:
            self.next_scalar += 1
            return self.next_scalar - 1
        if vector:
            self.vectors.add(self.size)
        else:
            self.next_scalar = self.size + 1
        self.size += VECTOR
        return self.size - VECTOR

    def define(self, name: nl.Operand | None, vector: bool, level: int) -> None:
        if name is not None:
            self.registers[name] = Register(self.allocate(vector), vector, level)

    def find(self, operand: nl.Operand) -> Register:
        if isinstance(operand, int) and operand not in self.registers:
            self.define(operand, False, 0)
        return self.registers[operand]

    def slot(self, operand: nl.Operand | None) -> int:
        """Where an operand lies; -1 for none."""
        return -1 if operand is None else self.find(operand).slot

    def is_vector(self, operand: nl.Operand) -> bool:
        return self.find(operand).vector

    def is_constant_mask(self, slot: int) -> bool:
        is_even = not any(map(is_ragged, self.context.counters))
        return slot == self.all_lanes or (slot == self.counted_lanes and is_even)

    def spread(self, operand: nl.Operand, vector: bool = True) -> int:
        """Where an operand lies in every lane, once the ops have run."""
        register = self.find(operand)
        if register.vector or not vector:
            return register.slot
        if operand not in self.splats:
            self.splats[operand] = self.emit(register.level, "splat", True, [register.slot])
        return self.splats[operand]

    def emit(self, level: int, opcode: str, vector: bool, operands: list[int]) -> int:
        result = self.allocate(vector and (opcode == "splat" or not OPS[opcode].combines))
        lanes = self.width if vector else 1
        self.instructions.append(Instruction(level, opcode, lanes, result, operands))
        return result

    def add_op(self, op: nl.Op) -> None:
        reduces = OPS[op.opcode].combines is not None
        vector = self.width > 1 if reduces else any(map(self.is_vector, op.args))
        # A reduction also depends on the lanes that are on.
        level = self.depth if reduces else max(self.find(arg).level for arg in op.args)
        operands = [self.spread(arg, vector) for arg in op.args]
        if reduces:
            operands = [operands[0], operands[-1], self.lanes_on]
        slot = self.emit(level, op.opcode, vector, operands)
        self.registers[op.result] = Register(slot, vector and not reduces, level)

    def next_slot(self, carry: nl.Carry) -> int:
        """Where a carry's next value lies, safe from the updates of the other carries."""
        if any(carry.next == other.register for other in self.context.carries):
            return self.emit(self.depth, "mov", False, [self.slot(carry.next)])
        return self.slot(carry.next)

    def timing(self, arch: Arch, tile: str) -> tuple[int, int]:
        """The cycles from a firing to its outputs, and from one that runs the ops to the next."""
        context = self.context
        first_use: dict[nl.Operand, int] = {}
        ready: dict[nl.Operand | None, int] = {}
        stage = 0
        for op in context.ops:
            for arg in op.args:
                first_use.setdefault(arg, stage)
            stage += op.stages(arch, self.lanes)
            ready[op.result] = stage
        delay = arch.pipeline_cycles(tile, stage)
        stage = delay if context.ops else 0
        if context.access and context.access.kind != "request":
            first_use.setdefault(context.access.address, stage)
            stage, delay = stage + arch.sram.latency, delay + arch.sram.latency
            ready[self.loaded] = stage
        first_use |= {counter.proceed: 0 for counter in context.counters}
        spans = [ready.get(c.next, 0) - first_use.get(c.register, stage) for c in context.carries]
        return delay, max([1, *spans])
