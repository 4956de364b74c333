"""The loops of a context, and the ways down and up through them."""

from typing import TYPE_CHECKING

from tungsten import netlist as nl
from tungsten.modules.context.inlet import Inlet
from tungsten.modules.context.outlet import Outlet
from tungsten.modules.context.register_file import RegisterFile
from tungsten.modules.context.taps import Tap
from tungsten.modules.worker import Worker
from tungsten.runtime import lanes, native
from tungsten.runtime.native import Words

if TYPE_CHECKING:
    from tungsten.modules.context.context import Context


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
        self.repeats = False  # whether it has steady iterations
        self.is_bare = False  # whether those only compute, and send every result
        self.rotates = False  # whether the access moves to its next buffer after each iteration

        self.origin = 0  # start and step, as they were when the loop was entered
        self.pace = 0
        self.trips = 1
        self.steady_until = 0  # the iterations before this one, from the next on, are steady
        self.iteration = 0
        self.entries = 0  # these two count over the whole run
        self.iterations = 0
        self.begun = number == 0  # whether `iteration` is known to happen
        self.last = True
        self.owed = False  # whether the carried inputs of the iteration before are yet to be taken

    def descend(self, context: "Context", now: int) -> int:
        """Goes down the nest. Gives `now` at the ops or on turning back, else when to retry."""
        context.stale = min(context.stale, self.instructions)
        if not self.begun:
            if self.owed:
                until = self.take_carried(context, now)
                if until > now:
                    return until
            if self.iteration >= self.trips or not context.registers[self.proceed]:
                return self.turn_back(context, now)
            self.begin(context)
        if self.inlets is not None:
            until = self.inlets.read(context, now)
            if until > now:
                return until
        if self.inner is not None:
            return self.inner.enter(context, now, self.inlets)
        context.compute(now)
        return now

    def take_carried(self, context: "Context", now: int) -> int:
        if self.carried is not None:
            until = self.carried.read(context, now)
            if until > now:
                return until
            Worker.resume(context, now)
            self.carried.take(context, now)
        self.owed = False
        return now

    def turn_back(self, context: "Context", now: int) -> int:
        if self.outer is not None:
            context.level = self.outer
        context.runs_ops = False
        return now

    def enter(self, context: "Context", now: int, latched: Inlet | None) -> int:
        """Starts the loop, once the inputs that the level outside has read are taken."""
        if latched is not None:
            Worker.resume(context, now)
            latched.take(context, now)
        registers = context.registers
        self.origin = native.signed_word(registers[self.start])
        self.pace = native.signed_word(registers[self.step])
        if self.pace == 0 or not registers[self.enable]:
            self.trips = 0
        elif self.stop < 0:
            self.trips = native.NEVER
        else:
            span = native.signed_word(registers[self.stop]) - self.origin
            self.trips = span if self.pace == 1 else -(-span // self.pace)
        self.entries += 1
        self.iteration = self.skip
        self.begun = False
        if self.inits is not None:
            self.inits.run(registers)
        context.level = self
        return self.descend(context, now)

    def begin(self, context: "Context") -> None:
        if self.counts:
            self.write_index(context.registers)
        left = self.trips - self.iteration
        if self.lanes > 1:
            context.masks[context.lanes_on] = native.low_bits(min(self.lanes, left))
        self.last = left <= self.stride and self.looks_ahead
        self.begun = True
        self.iterations += 1

    def write_index(self, registers: Words) -> None:
        index = self.origin + self.iteration * self.pace
        if self.index >= 0:
            native.ramp(registers, self.index, index, self.pace, self.lanes)
        if self.first >= 0:
            registers[self.first] = native.wrap(index)

    def can_repeat(self, now: int) -> bool:
        return (
            self.iteration < self.steady_until
            and (self.inlets is None or self.inlets.have_arrived(now))
            and (self.outlets is None or self.outlets.have_room(now))
        )

    def repeat(self, context: "Context", now: int) -> int:
        """Does a steady firing, and gives the next step's cycle."""
        self.iterations += 1
        if self.counts:
            self.write_index(context.registers)
        if context.blocker is not None:
            context.blocker.end_wait(context, now)
        if self.inlets is not None:
            self.inlets.pull(context, now)
        if not self.is_bare:
            return context.complete(now)
        self.iteration += self.stride
        if self.instructions < context.stop:
            on = context.masks[context.lanes_on]
            lanes.execute(context.program, self.instructions, context.stop, context.registers, on)
        if self.outlets is not None:
            self.outlets.push(context, now)
        if self.updates is not None:
            self.updates.run(context.registers)
        Worker.count_firing(context, now)
        return now + 1 if self.inlets is None else self.inlets.foresee(context, now + 1)

    def find_room(self, context: "Context", now: int) -> int:
        """The same as `Outlet.find_room`, for every level whose iteration this firing ends."""
        until = now if self.outlets is None else self.outlets.find_room(context, now)
        if self.last and until == now and self.outer is not None:
            return self.outer.find_room(context, now)
        return until

    def ascend(self, context: "Context", now: int, delay: int) -> None:
        """Ends an iteration, and comes back up the nest as far as loops have ended."""
        if self.taps is not None:
            self.taps.fire_all(now, context.masks[context.lanes_on])
        if self.outlets is not None:
            self.outlets.send(context, now, delay)
        if self.updates is not None:
            self.updates.run(context.registers)
        if self.rotates and context.access is not None:
            context.access.next_buffer()
        if not self.last:
            self.iteration += self.stride
            self.begun = False
            self.owed = self.carried is not None
            if self.repeats:
                self.steady_until = self.trips - self.stride
        elif self.outer is None:
            context.finished = True
        else:
            context.level = self.outer
            self.outer.ascend(context, now, delay)
