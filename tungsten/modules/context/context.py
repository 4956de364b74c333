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

from tungsten import netlist as nl
from tungsten.modules.context.access import Access
from tungsten.modules.context.level import Level
from tungsten.modules.context.register_file import LANES_ON, RegisterFile
from tungsten.modules.context.taps import Tap
from tungsten.modules.worker import Cause, Worker
from tungsten.runtime import lanes, native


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
            until = self.access.ready(now, self.masks[self.lanes_on])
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
