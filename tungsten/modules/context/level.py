"""The loops of a context, and the ways down and up through them."""

from typing import TYPE_CHECKING

from tungsten import netlist as nl
from tungsten.modules.context.inlet import Inlet
from tungsten.modules.context.outlet import Outlet
from tungsten.modules.context.register_file import RegisterFile
from tungsten.modules.context.taps import Tap
from tungsten.runtime import native
from tungsten.runtime.native import Words

if TYPE_CHECKING:
    from tungsten.modules.context.context import Context

MOST_FORESEEN = 1 << 30


class Move:
    """Copies a register: the start of a carry or of a carried input, or a carry's update."""

    def __init__(self, target: int, source: int, count: int = 1, broadcast: bool = True) -> None:
        self.target = target
        self.source = source
        self.count = count
        self.broadcast = broadcast
        self.next: Move | None = None

    def run(self, registers: Words) -> None:
        if self.broadcast:
            native.fill(registers, self.target, registers[self.source], self.count)
        else:
            native.copy(registers, self.target, registers, self.source, self.count)
        if self.next is not None:
            self.next.run(registers)


class Level:
    """A loop, and what happens in each iteration. Level 0 is a loop of one iteration."""

    def __init__(self, number: int, spec: nl.Counter, registers: RegisterFile) -> None:
        slot = registers.plan.slot
        self.number = number
        self.instructions = registers.starts[number]  # where those that depend on it begin
        self.start, self.stop, self.step = slot(spec.start), slot(spec.stop), slot(spec.step)
        self.enable, self.proceed = slot(spec.enable), slot(spec.proceed)
        self.index, self.first = slot(spec.index), slot(spec.first)
        self.counts = max(self.index, self.first) >= 0  # whether anything reads its index
        self.lanes, self.skip, self.stride = spec.lanes, spec.skip, spec.stride
        self.outer: Level | None = None
        self.inner: Level | None = None
        self.inlets: Inlet | None = None
        self.carried: Inlet | None = None
        self.outlets: Outlet | None = None
        self.inits: Move | None = None
        self.updates: Move | None = None  # of the carries, in the innermost level
        self.taps: Tap | None = None
        self.looks_ahead = True
        self.rotates = False  # whether the access moves to its next buffer after each iteration
        self.has_extras = False  # whether it has inlets, or `close` has anything to do

        self.origin = 0  # start and step, as they were when the loop was entered
        self.pace = 0
        self.firings = 1  # that the loop then had, with lanes counted as one
        self.last_lanes = 0  # the mask of the last of them
        self.left = 1  # the present one included
        self.iteration = 0
        self.entries = 0  # these two count over the whole run
        self.iterations = 0
        self.owed = False  # whether the carried inputs of the iteration before are yet to be taken
        bounds = spec.start, spec.stop, spec.step, spec.enable
        self.varies = any(isinstance(operand, str) for operand in bounds)
        self.every_lane = native.low_bits(spec.lanes)
        if number:
            self.measure(registers)

    def descend(self, context: "Context") -> bool:
        """Goes down the nest, to the ops or to where it turns back. False if it must sleep."""
        if self.owed and not self.take_carried(context):
            return False
        if self.left <= 0 or not (self.looks_ahead or context.registers[self.proceed]):
            self.turn_back(context)
            return True
        if self.inner is None:
            return True
        context.stale = min(context.stale, self.instructions)
        if self.counts:
            self.write_index(context.registers)
        if self.inlets is not None:
            if not self.inlets.read(context):
                return False
            context.settle()
            self.inlets.take(context, context.time, context.trail)
        self.iterations += 1
        return self.inner.enter(context)

    def take_carried(self, context: "Context") -> bool:
        if self.carried is not None:
            if not self.carried.read(context):
                return False
            context.settle()
            self.carried.take(context, context.time, context.trail)
        self.owed = False
        return True

    def turn_back(self, context: "Context") -> None:
        if self.outer is not None:
            context.level = self.outer
        context.has_turned = True

    def enter(self, context: "Context") -> bool:
        if self.varies:
            self.measure(context.values)
        self.entries += 1
        self.iteration, self.left = self.skip, self.firings
        if self.lanes > 1:
            context.masks[context.lanes_on] = self.every_lane
        if self.inits is not None:
            self.inits.run(context.registers)
        context.level = self
        return self.descend(context)

    def measure(self, file: RegisterFile) -> None:
        """Reads the loop's bounds."""
        registers = file.words
        self.origin = native.signed_word(registers[self.start])
        self.pace = native.signed_word(registers[self.step])
        if self.pace == 0 or not registers[self.enable]:
            self.firings = 0
        elif self.stop < 0:
            self.firings = native.NEVER
        else:
            span = native.signed_word(registers[self.stop]) - self.origin
            trips = (span if self.pace == 1 else -(-span // self.pace)) - self.skip
            self.firings = trips if self.stride == 1 else -(-trips // self.stride)
            last = trips - (self.firings - 1) * self.stride
            self.last_lanes = native.low_bits(min(self.lanes, last))

    def show_iteration(self, context: "Context") -> None:
        """Sets the index and the lanes that are on, in the innermost level."""
        if self.counts:
            self.write_index(context.registers)
        if self.left == 1 and self.lanes > 1:
            context.masks[context.lanes_on] = self.last_lanes

    def write_index(self, registers: Words) -> None:
        index = self.origin + self.iteration * self.pace
        if self.index >= 0:
            native.ramp(registers, self.index, index, self.pace, self.lanes)
        if self.first >= 0:
            registers[self.first] = native.wrap(index)

    def goes_on(self) -> bool:
        """Whether it surely has another iteration."""
        return self.left > 0 and self.looks_ahead

    def is_last(self) -> bool:
        return self.left == 1 and self.looks_ahead

    def has_room(self, now: int) -> bool:
        """Whether `find_room` would surely not wait in that cycle."""
        if self.outlets is not None and not self.outlets.have_room(now):
            return False
        return not self.is_last() or self.outer is None or self.outer.has_room(now)

    def find_room(self, context: "Context") -> bool:
        """The same as `Outlet.find_room`, for every level whose iteration this firing ends."""
        if self.outlets is not None and not self.outlets.find_room(context):
            return False
        return not self.is_last() or self.outer is None or self.outer.find_room(context)

    def firings_inside(self, number: int) -> int:
        """The least that follow the present firing, before an iteration of that level ends."""
        if self.number <= number or self.outer is None:
            return 0
        own = min(max(self.left - 1, 0), MOST_FORESEEN) if self.looks_ahead else 0
        return own + self.outer.firings_inside(number)

    def ascend(self, context: "Context", now: int, delay: int) -> None:
        """Ends an iteration, and comes back up the nest as far as loops have ended."""
        if self.has_extras:
            self.close(context, now, delay)
        self.count_iteration()
        self.go_on(context, now, delay)

    def close(self, context: "Context", now: int, delay: int) -> None:
        if self.taps is not None:
            self.taps.fire_all(now, context.masks[context.lanes_on])
        if self.outlets is not None:
            self.outlets.send(context, now, delay, context.trail)
        if self.rotates and context.access is not None:
            context.access.next_buffer()

    def count_iteration(self) -> None:
        self.iteration += self.stride
        self.left -= 1

    def go_on(self, context: "Context", now: int, delay: int) -> None:
        if self.left or not self.looks_ahead:
            self.owed = self.carried is not None
        elif self.outer is None:
            context.finished = True
        else:
            context.level = self.outer
            self.outer.ascend(context, now, delay)
