"""The loops of a context, and the ways down and up through them."""

from typing import TYPE_CHECKING

from tungsten import netlist as nl
from tungsten.modules.context.inlet import Inlet
from tungsten.modules.context.outlet import Outlet
from tungsten.modules.context.register_file import RegisterFile
from tungsten.modules.context.register_plan import is_ragged
from tungsten.modules.context.taps import Tap
from tungsten.runtime import native

if TYPE_CHECKING:
    from tungsten.modules.context.context import Context

MOST_FORESEEN = 1 << 30


class Move:
    """Copies a register: the start of a carry or of a carried input, or a carry's update."""

    def __init__(self, count: int = 1, broadcast: bool = True) -> None:
        self.count = count
        self.broadcast = broadcast
        self.next: Move | None = None

    def between_slots(self, file: RegisterFile, target: int, source: int) -> "Move":
        self.target, self.source = file.fixed(target), file.fixed(source)
        return self

    def from_column(self, file: RegisterFile, target: int, source: int) -> "Move":
        self.target, self.source = file.fixed(target), file.column(source)
        return self

    def into_column(self, file: RegisterFile, slot: int) -> "Move":
        self.target, self.source = file.column(slot), file.fixed(slot)
        return self

    def run(self, firing: int) -> None:
        target, source = native.row(self.target, firing), native.row(self.source, firing)
        if self.broadcast:
            native.fill(target, 0, source[0], self.count)
        else:
            native.copy(target, 0, source, 0, self.count)
        if self.next is not None:
            self.next.run(firing)


class Level:
    """A loop, and what happens in each iteration. Level 0 is a loop of one iteration."""

    def __init__(self, number: int, spec: nl.Counter, file: RegisterFile) -> None:
        self.file = file
        slot = file.plan.slot
        self.number = number
        # Where the instructions that depend on it begin.
        self.instructions = sum([item.level < number for item in file.plan.instructions])
        self.start, self.stop, self.step = slot(spec.start), slot(spec.stop), slot(spec.step)
        self.enable, self.proceed = slot(spec.enable), slot(spec.proceed)
        self.index = self.file.column(slot(spec.index))
        self.first = self.file.column(slot(spec.first))
        self.mask = self.file.column(file.plan.counted_lanes)
        self.has_index, self.has_first = spec.index is not None, spec.first is not None
        self.lanes, self.skip, self.stride = spec.lanes, spec.skip, spec.stride
        self.outer: Level | None = None
        self.inner: Level | None = None
        self.inlets: Inlet | None = None
        self.carried: Inlet | None = None
        self.outlets: Outlet | None = None
        self.inits: Move | None = None
        self.taps: Tap | None = None
        self.looks_ahead = True
        self.rotates = False  # whether the access moves to its next buffer after each iteration
        self.has_extras = False  # whether it has inlets, or `close` has anything to do
        self.restarts = False  # whether a batch may go on from its end into its next start
        self.shows_outer = False  # whether it then passes through an index that is read
        self.span = 1  # the firings in an iteration, if a batch may span those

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
            self.measure()
        self.is_ragged = is_ragged(spec)

    def let_restart(self) -> None:
        """Lets batches span its entries. Tell the inner levels first."""
        assert self.outer is not None
        self.restarts, self.outer.span = True, self.firings * self.span
        level: Level | None = self
        while level is not None and (self.outer.has_index or self.outer.has_first):
            level.shows_outer, level = True, level.inner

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
        if self.has_index or self.has_first:
            self.write_indices(0, 1, self.iteration, 0)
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
            self.measure()
        self.entries += 1
        self.iteration, self.left = self.skip, self.firings
        if self.inits is not None:
            self.inits.run(0)
        context.level = self
        return self.descend(context)

    def measure(self) -> None:
        """Reads the loop's bounds."""
        registers = self.file.words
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

    def firings_ahead(self) -> int:
        """The most that a batch can have, after those of the present iteration, or plenty."""
        own = (min(self.left, MOST_FORESEEN) - 1) * self.span
        if own > native.WINDOW or not self.restarts or self.outer is None:
            return own
        return own + self.outer.firings_ahead()

    def show(self, firing: int, count: int) -> None:
        """Writes the indices and the lanes that are on for a batch, from the innermost level."""
        if self.shows_outer and self.outer is not None:
            self.outer.show_outer(firing, count, self.left)
        if not (self.has_index or self.has_first or self.is_ragged):
            return
        iteration, left, end = self.iteration, self.left, firing + count
        while firing < end:
            count = min(left, end - firing)
            self.write_indices(firing, count, iteration, self.stride)
            if self.is_ragged:
                native.ramp_rows(native.row(self.mask, firing), self.every_lane, 0, count)
                if count == left:
                    native.row(self.mask, firing)[count - 1] = self.last_lanes
            firing, iteration, left = firing + count, self.skip, self.firings

    def show_outer(self, firing: int, count: int, held: int) -> None:
        """The same for a level whose present iteration has `held` firings to go."""
        if self.shows_outer and self.outer is not None:
            self.outer.show_outer(firing, count, held + (self.left - 1) * self.span)
        iteration, left, end = self.iteration, self.left, firing + count
        while firing < end and (self.has_index or self.has_first):
            self.write_indices(firing, min(held, end - firing), iteration, 0)
            firing, held, iteration, left = (
                firing + held,
                self.span,
                iteration + self.stride,
                left - 1,
            )
            if not left:
                iteration, left = self.skip, self.firings

    def write_indices(self, firing: int, count: int, iteration: int, stride: int) -> None:
        index, step = self.origin + iteration * self.pace, stride * self.pace
        if self.has_first:
            native.ramp_rows(native.row(self.first, firing), index, step, count)
        if self.has_index and self.lanes == 1:
            native.ramp_rows(native.row(self.index, firing), index, step, count)
        elif self.has_index:
            for row in range(count):
                target = native.row(self.index, firing + row)
                native.ramp(target, 0, index + row * step, self.pace, self.lanes)

    def pass_over(self, count: int) -> None:
        """Goes on by so many iterations of a batch, to the start of another."""
        self.iterations += count
        ends = 0
        while count >= self.left:
            count -= self.left
            self.iteration, self.left = self.skip, self.firings
            ends += 1
        self.iteration += count * self.stride
        self.left -= count
        if ends and self.outer is not None:
            self.entries += ends
            self.outer.pass_over(ends)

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
        self.go_on(context, now, delay)

    def close(self, context: "Context", now: int, delay: int) -> None:
        if self.taps is not None:
            self.taps.fire_all(now, context.registers[context.lanes_on])
        if self.outlets is not None:
            self.outlets.send(context, now, delay, context.trail)
        if self.rotates and context.access is not None:
            context.access.next_buffer()

    def go_on(self, context: "Context", now: int, delay: int) -> None:
        self.iteration += self.stride
        self.left -= 1
        if self.left or not self.looks_ahead:
            self.owed = self.carried is not None
        elif self.outer is None:
            context.finished = True
        else:
            context.level = self.outer
            self.outer.ascend(context, now, delay)
