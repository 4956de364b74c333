"""A nest of counters around a pipeline: what PCUs, PMUs and DAGs are made of.

`tungsten.netlist` defines the behaviour. A firing has three steps, and can wait between any two:
it descends the nest, latching inputs; it checks that there is room for what it will send; and it
commits, coming back up. A field that holds a position in the registers is called a slot, and is
-1 where there is none.
"""

from typing import Any

from tungsten import lanes, native
from tungsten import netlist as nl
from tungsten.link import Link, Sink
from tungsten.modules.access import Access
from tungsten.modules.register_file import LANES_ON, RegisterFile
from tungsten.modules.taps import Tap
from tungsten.worker import Cause, Worker


class Inlet:
    def __init__(self, sink: Sink, cause: Cause, slot: int, enable: int, mask: int) -> None:
        self.sink = cause.sink = sink
        self.cause = cause
        self.slot = slot
        self.enable = enable
        self.mask = mask  # the position in the masks that keeps its element's
        self.next: Inlet | None = None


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


class Move:
    """Copies a register: the start of a carry or of a carried input, or a carry's update."""

    def __init__(self, target: int, source: int, count: int = 1, broadcast: bool = True) -> None:
        self.target = target
        self.source = source
        self.count = count
        self.broadcast = broadcast
        self.next: Move | None = None


class Level:
    """A loop, and what happens in each iteration. Level 0 is a loop of one iteration."""

    def __init__(self, number: int, spec: nl.Counter, registers: RegisterFile) -> None:
        slot = registers.plan.slot
        self.number = number
        self.instructions = registers.starts[number]  # where those that depend on it begin
        self.start, self.stop, self.step = slot(spec.start), slot(spec.stop), slot(spec.step)
        self.enable, self.proceed = slot(spec.enable), slot(spec.proceed)
        self.index, self.first = slot(spec.index), slot(spec.first)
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

        self.origin = 0  # start and step, as they were when the loop was entered
        self.pace = 0
        self.trips = 1
        self.iteration = 0
        self.entries = 0  # these two count over the whole run
        self.iterations = 0
        self.begun = number == 0  # whether `iteration` is known to happen
        self.last = True
        self.owed = False  # whether the carried inputs of the iteration before are yet to be taken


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
        self.updates: Move | None = None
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
        if self.finished:
            return native.NEVER
        if now < self.idle_from:
            return self.idle_from
        if not self.descended:
            until = self.descend(now)
            if until > now:
                return until
        until = self.find_room(now)
        if until > now:
            return until
        return self.commit(now)

    def descend(self, now: int) -> int:
        """Goes down the nest. Gives `now` at the ops or on turning back, else when to retry."""
        level = self.level
        self.stale = min(self.stale, level.instructions)
        while True:
            if not level.begun:
                if level.owed:
                    until = self.read(level.carried, now)
                    if until > now:
                        return until
                    self.take(level.carried, now)
                    level.owed = False
                if level.iteration >= level.trips or not self.registers[level.proceed]:
                    assert level.outer is not None
                    self.level = level.outer
                    self.runs_ops = False
                    break
                self.begin(level)
            until = self.read(level.inlets, now)
            if until > now:
                return until
            if level.inner is None:
                self.compute(now)
                break
            self.take(level.inlets, now)
            self.level = level = level.inner
            self.enter(level)
        self.descended = True
        return now

    def enter(self, level: Level) -> None:
        registers = self.registers
        level.origin = native.signed_word(registers[level.start])
        level.pace = pace = native.signed_word(registers[level.step])
        if pace == 0 or not registers[level.enable]:
            level.trips = 0
        elif level.stop < 0:
            level.trips = native.NEVER
        else:
            span = native.signed_word(registers[level.stop]) - level.origin
            level.trips = span if pace == 1 else -(-span // pace)
        level.entries += 1
        level.iteration = level.skip
        level.begun = False
        self.move(level.inits)

    def begin(self, level: Level) -> None:
        index = level.origin + level.iteration * level.pace
        if level.index >= 0:
            native.ramp(self.registers, level.index, index, level.pace, level.lanes)
        if level.first >= 0:
            self.registers[level.first] = native.wrap(index)
        left = level.trips - level.iteration
        if level.lanes > 1:
            self.masks[self.lanes_on] = native.low_bits(min(level.lanes, left))
        level.last = level.looks_ahead and left <= level.stride
        level.begun = True
        level.iterations += 1

    def read(self, inlet: Inlet | None, now: int) -> int:
        """Copies the inputs' next elements into registers. Gives `now`, or when to retry."""
        while inlet is not None:
            if inlet.enable >= 0 and not self.registers[inlet.enable]:
                self.masks[inlet.mask] = 0
                if inlet.slot >= 0:
                    native.fill(self.registers, inlet.slot, 0, inlet.sink.link.lanes)
            elif inlet.sink.head > now:
                self.blocker = inlet.cause
                return inlet.sink.arrival()
            elif inlet.slot >= 0:
                self.masks[inlet.mask] = inlet.sink.load(self.registers, inlet.slot)
            inlet = inlet.next
        return now

    def take(self, inlet: Inlet | None, now: int) -> None:
        """Removes the elements that `read` has copied."""
        if inlet is not None and self.blocker is not None:
            self.resume(now)
        while inlet is not None:
            if inlet.enable < 0 or self.registers[inlet.enable]:
                if inlet.sink.marked is not self.trail:
                    inlet.sink.mark(self.trail)
                inlet.sink.drop(now)
            inlet = inlet.next

    def move(self, move: Move | None) -> None:
        registers = self.registers
        while move is not None:
            if move.broadcast:
                native.fill(registers, move.target, registers[move.source], move.count)
            else:
                native.copy(registers, move.target, registers, move.source, move.count)
            move = move.next

    def compute(self, now: int) -> None:
        if self.port_mask >= 0:
            self.masks[self.lanes_on] = self.masks[self.port_mask]
        if self.stale < self.stop:
            on = self.masks[self.lanes_on]
            lanes.execute(self.program, self.stale, self.stop, self.registers, on)
            self.stale = self.stop
        self.runs_ops = True
        if self.checks is not None:
            self.checks.fire_all(now, self.masks[self.lanes_on])

    def find_room(self, now: int) -> int:
        """Gives `now` if the queue and this firing's outputs are ready, else when to retry."""
        if self.queue_cause is not None and self.runs_ops and self.access is not None:
            until = self.access.ready(self.masks[self.lanes_on])
            if until > now:
                self.blocker = self.queue_cause
                return until
        level = self.level
        while True:
            outlet = level.outlets
            while outlet is not None:
                if outlet.link.room > now:
                    enable = outlet.foreseen if self.runs_ops else outlet.enable
                    if enable < 0 or self.registers[enable]:
                        self.blocker = outlet.cause
                        return outlet.link.vacancy()
                outlet = outlet.next
            if not level.last or level.outer is None:
                return now
            level = level.outer

    def commit(self, now: int) -> int:
        """Comes back up the nest as far as loops have ended, and gives the next step's cycle."""
        level = self.level
        lost = 0
        if self.blocker is not None:
            self.resume(now)
        if self.runs_ops:
            self.take(level.inlets, now)
            if self.queue_cause is not None:
                self.queue_cause.mark(self.trail)
            if self.access is not None:
                lost = self.access.perform(now, self.masks[self.lanes_on])
        self.end_iteration(now, level, self.delay + lost)
        if self.runs_ops and self.updates is not None:
            self.move(self.updates)
        while level.last and level.outer is not None:
            self.level = level = level.outer
            self.end_iteration(now, level, self.delay + lost)
        self.descended = False
        self.finished = level.last
        level.iteration += level.stride
        level.begun = False
        level.owed = level.carried is not None
        self.fire(now)

        if self.finished:
            return native.NEVER
        if lost:
            self.lose(self.bank_cause, lost)
        if self.interval > 1 and self.runs_ops:
            self.lose(self.carry_cause, self.interval - 1)
        return self.next_step(level)

    def end_iteration(self, now: int, level: Level, delay: int) -> None:
        registers = self.registers
        if level.taps is not None:
            level.taps.fire_all(now, self.masks[self.lanes_on])
        outlet = level.outlets
        while outlet is not None:
            if outlet.enable < 0 or registers[outlet.enable]:
                if outlet.scalar >= 0:
                    native.fill(registers, outlet.slot, registers[outlet.scalar], native.VECTOR)
                mask = self.masks[outlet.mask] & outlet.keep
                if outlet.link.marked is not self.trail:
                    outlet.link.mark(self.trail)
                outlet.link.put(now, delay, registers, outlet.slot, mask)
            outlet = outlet.next
        if level.rotates and self.access is not None:
            self.access.next_buffer()

    def next_step(self, level: Level) -> int:
        """Saves a step in which the next firing would only find that an input is missing."""
        inlet = level.inlets if level.looks_ahead else None
        while inlet is not None and inlet.enable < 0:
            if inlet.sink.head > self.idle_from:
                self.blocker = inlet.cause
                return inlet.sink.arrival()
            inlet = inlet.next
        return self.idle_from

    def report(self, cycle: int) -> dict[str, Any]:
        loops = []
        for level in self.levels[1:]:
            loops.append({"entries": level.entries, "iterations": level.iterations})
        return Worker.report(self, cycle) | {"interval": self.interval, "loops": loops}
