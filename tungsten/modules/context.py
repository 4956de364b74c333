"""A nest of counters around a pipeline: what PCUs, PMUs and DAGs are made of.

`tungsten.netlist` defines the behaviour. A firing has three steps, and can wait between any two:
it descends the nest, latching inputs; it checks that there is room for what it will send; and it
commits, coming back up. A field that holds a position in the registers is called a slot, and is
-1 where there is none.

Most firings are steady: neither the first nor the last of the innermost loop, with every input and
output ready. Nothing can stop such a one half way, so `Level.repeat` does the three steps at once.

Inlets, outlets, moves and levels are chains whose methods recur. A loop over them would make the
compiled code count references, which costs as much as the work.
"""

from typing import Any

from tungsten import lanes, native
from tungsten import netlist as nl
from tungsten.link import Link, Sink
from tungsten.modules.access import Access
from tungsten.modules.register_file import LANES_ON, RegisterFile
from tungsten.modules.taps import Tap
from tungsten.native import Words
from tungsten.worker import Cause, Worker


class Inlet:
    def __init__(self, sink: Sink, cause: Cause, slot: int, enable: int, mask: int) -> None:
        self.sink = cause.sink = sink
        self.cause = cause
        self.slot = slot
        self.enable = enable
        self.mask = mask  # the position in the masks that keeps its element's
        self.passes_mask = False  # whether anything reads that
        self.next: Inlet | None = None

    def read(self, context: "Context", now: int) -> int:
        """Copies the inputs' next elements into registers. Gives `now`, or when to retry."""
        if self.enable >= 0 and not context.registers[self.enable]:
            context.masks[self.mask] = 0
            if self.slot >= 0:
                native.fill(context.registers, self.slot, 0, self.sink.link.lanes)
        elif self.sink.head > now:
            return self.block(context)
        elif self.slot >= 0:
            self.load(context)
        return now if self.next is None else self.next.read(context, now)

    def take(self, context: "Context", now: int) -> None:
        """Removes the elements that `read` has copied."""
        if self.enable < 0 or context.registers[self.enable]:
            self.drop(context, now)
        if self.next is not None:
            self.next.take(context, now)

    def have_arrived(self, now: int) -> bool:
        return self.sink.head <= now and (self.next is None or self.next.have_arrived(now))

    def pull(self, context: "Context", now: int) -> None:
        """`read` and `take` at once, for inputs that have arrived and have no enable."""
        if self.slot >= 0:
            self.load(context)
        self.drop(context, now)
        if self.next is not None:
            self.next.pull(context, now)

    def load(self, context: "Context") -> None:
        if self.passes_mask:
            context.masks[self.mask] = self.sink.mask()
        self.sink.copy_words(context.registers, self.slot)

    def drop(self, context: "Context", now: int) -> None:
        if self.sink.is_calm():
            self.sink.drop_calmly(now)
        else:
            self.sink.mark(context.trail)
            self.sink.drop(now)

    def foresee(self, context: "Context", cycle: int) -> int:
        """Saves a step in `cycle` that would only find an input missing. Gives when to step."""
        if self.enable >= 0:
            return cycle
        if self.sink.head > cycle:
            return self.block(context)
        if self.next is not None:
            return self.next.foresee(context, cycle)
        if context.blocker is not None:
            context.blocker = None
        return cycle

    def block(self, context: "Context") -> int:
        if context.blocker is not self.cause:
            context.blocker = self.cause
        return self.sink.arrival()


class Outlet:
    def __init__(self, link: Link, cause: Cause, slot: int, mask: int, keep: int) -> None:
        self.link = cause.link = link
        self.cause = cause
        self.slot = slot
        self.scalar = -1  # a slot to broadcast into `slot` first
        self.mask = mask  # it sends masks[mask] & keep
        self.keep = keep
        self.enable = -1
        self.foreseen = -1  # what `enable` will be once the ops' firing has committed, if known
        self.next: Outlet | None = None

    def find_room(self, context: "Context", now: int) -> int:
        """Gives `now` if every enabled output has room, else when to retry."""
        if self.link.room > now:
            enable = self.foreseen if context.runs_ops else self.enable
            if enable < 0 or context.registers[enable]:
                return self.block(context)
        return now if self.next is None else self.next.find_room(context, now)

    def have_room(self, now: int) -> bool:
        return self.link.room <= now and (self.next is None or self.next.have_room(now))

    def send(self, context: "Context", now: int, delay: int) -> None:
        registers = context.registers
        if self.enable < 0 or registers[self.enable]:
            if self.scalar >= 0:
                native.fill(registers, self.slot, registers[self.scalar], native.VECTOR)
            self.put(context, now, delay)
        if self.next is not None:
            self.next.send(context, now, delay)

    def push(self, context: "Context", now: int) -> None:
        """`send`, for outputs that have no enable and nothing to broadcast."""
        self.put(context, now, context.delay)
        if self.next is not None:
            self.next.push(context, now)

    def put(self, context: "Context", now: int, delay: int) -> None:
        if self.link.marked is not context.trail:
            self.link.end_mark()
            self.link.marked = context.trail
        mask = context.masks[self.mask] & self.keep
        self.link.put(now, delay, context.registers, self.slot, mask)

    def block(self, context: "Context") -> int:
        context.blocker = self.cause
        return self.link.vacancy()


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
            context.masks[context.lanes_on] = native.bit(min(self.lanes, left)) - 1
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


class Context(Worker):
    def __init__(self, spec: nl.Context, registers: RegisterFile, delay: int, interval: int):
        Worker.__init__(self, spec.name, spec.file, spec.line)
        self.spec = spec
        self.values = registers
        self.registers = self.values.words
        self.masks = self.values.masks
        self.program = self.values.program
        self.stop = self.values.stop
        self.lanes_on = LANES_ON
        self.delay = delay
        self.interval = interval
        self.levels = [
            Level(number, counter, registers)
            for number, counter in enumerate([nl.Counter(), *spec.counters])
        ]
        self.level: Level = self.levels[0]  # where the present firing has got to
        self.checks: Tap | None = None  # the taps that fire before the access
        self.access: Access | None = None
        self.port_mask = -1  # the position of the mask that replaces the lanes that are on
        self.queue_cause: Cause | None = None
        self.bank_cause = self.cause("bank")
        self.carry_cause = self.cause("carry")
        self.stale = 0  # the first instruction whose operands may have changed since it ran
        self.descended = False
        self.runs_ops = False

    def step(self, now: int) -> int:
        if now < self.idle_from:
            return native.NEVER if self.finished else self.idle_from
        if self.level.can_repeat(now):
            return self.level.repeat(self, now)
        return self.advance(now)

    def advance(self, now: int) -> int:
        """Takes any firing as far as it can go."""
        if self.finished:
            return native.NEVER
        self.level.steady_until = 0
        if not self.descended:
            until = self.level.descend(self, now)
            if until > now:
                return until
            self.descended = True
        if self.queue_cause is not None and self.runs_ops and self.access is not None:
            until = self.access.ready(self.masks[self.lanes_on])
            if until > now:
                self.blocker = self.queue_cause
                return until
        until = self.level.find_room(self, now)
        return until if until > now else self.commit(now)

    def compute(self, now: int) -> None:
        if self.port_mask >= 0:
            self.masks[self.lanes_on] = self.masks[self.port_mask]
        on = self.masks[self.lanes_on]
        if self.stale < self.stop:
            lanes.execute(self.program, self.stale, self.stop, self.registers, on)
            self.stale = self.stop
        self.runs_ops = True
        if self.checks is not None:
            self.checks.fire_all(now, on)

    def commit(self, now: int) -> int:
        """Does all that a firing does to the world outside, and gives the next step's cycle."""
        if self.blocker is not None:
            Worker.resume(self, now)
        if self.runs_ops and self.level.inlets is not None:
            self.level.inlets.take(self, now)
        return self.conclude(now)

    def complete(self, now: int) -> int:
        """Does the rest of a steady firing that has taken its inputs."""
        self.blocker = None
        self.stale = self.level.instructions
        self.compute(now)
        return self.conclude(now)

    def conclude(self, now: int) -> int:
        lost = 0
        if self.runs_ops and self.access is not None:
            if self.queue_cause is not None:
                self.queue_cause.mark(self.trail)
            lost = self.access.perform(now, self.masks[self.lanes_on])
        self.level.ascend(self, now, self.delay + lost)
        self.descended = False
        Worker.fire(self, now)

        if self.finished:
            return native.NEVER
        if lost:
            self.lose(self.bank_cause, lost)
        if self.interval > 1 and self.runs_ops:
            self.lose(self.carry_cause, self.interval - 1)
        if self.level.looks_ahead and self.level.inlets is not None:
            return self.level.inlets.foresee(self, self.idle_from)
        return self.idle_from

    def report(self, cycle: int) -> dict[str, Any]:
        loops = []
        for level in self.levels[1:]:
            loops.append({"entries": level.entries, "iterations": level.iterations})
        return Worker.report(self, cycle) | {"interval": self.interval, "loops": loops}
