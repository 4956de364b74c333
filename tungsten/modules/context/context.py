"""A nest of counters around a pipeline: what PCUs, PMUs and DAGs are made of.

`tungsten.netlist` defines the behaviour. A firing has three steps, and can wait between any two:
it descends the nest, latching inputs; it checks that there is room for what it will send; and it
commits, coming back up. A field that holds a position in the registers is called a slot, and is
-1 where there is none.

A context has its own clock, `time`. A firing happens at the latest of the stamps that it needs, so
one step does many, for as long as those are known and lie before the engine's horizon. Once a
firing can go, the context reads the stamps of those after it in one pass, as its `plan`. Firings in
consecutive cycles form a run, which the links book as one. With the horizon one cycle away, plans
and runs have one firing, and the same code keeps step with all other modules.

Inlets, outlets, moves and levels are chains whose methods recur. A loop over them would make the
compiled code count references, which costs as much as the work.
"""

from typing import Any

from tungsten import netlist as nl
from tungsten.modules.context.access import Access
from tungsten.modules.context.inlet import Inlet
from tungsten.modules.context.level import Level
from tungsten.modules.context.outlet import Outlet
from tungsten.modules.context.register_file import LANES_ON, RegisterFile
from tungsten.modules.context.taps import Tap
from tungsten.modules.worker import Cause, Worker
from tungsten.runtime import lanes, native
from tungsten.runtime.trail import Trail

MOST_PLANNED = 32
HOPS = 8  # how far a context follows what its rivals wait for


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
        self.innermost: Level = self.levels[len(spec.counters)]
        # The links that every firing of the ops uses. The levels hold all others.
        self.inputs: Inlet | None = None
        self.outputs: Outlet | None = None
        self.checks: Tap | None = None  # the taps that fire before the access
        self.access: Access | None = None
        self.port_mask = -1  # the position of the mask that replaces the lanes that are on
        self.queue_cause: Cause | None = None
        self.bank_cause = self.cause("bank")
        self.carry_cause = self.cause("carry")
        self.rival: Context | None = None  # the next in a ring of those that share its banks
        self.computes_early = False  # whether its ops must run before it waits for room
        self.is_unforeseeable = False  # whether its ops or its inputs decide what it waits for
        self.goes_straight_on = False  # whether an iteration needs nothing done before the next
        self.tagged: list[Cause] = []  # those of `outputs` and then of `inputs`, each last to first
        self.early_tags = 0  # how many of those it must compute before waiting for

        self.level: Level = self.levels[0]  # where the present firing has got to
        self.stale = 0  # the first instruction whose operands may have changed since it ran
        self.runs_ops = False
        self.has_turned = False  # these two say how far a firing came before it slept
        self.has_computed = False
        self.queue_due = 0

        self.time = 0  # the present firing can be no sooner
        self.delayer = self.bank_cause  # what made it that late, if that is after `idle_from`
        self.limit = 0  # the present step ends before this cycle
        self.unrivalled_until = 0
        # For each of the next firings: `cycle << 16 | tag` of the last of its links to be ready.
        self.plan = native.new_ints(self.owned, MOST_PLANNED)
        self.planned = 0
        self.fired = 0  # of those
        self.run_length = 0  # the firings that those links have yet to hear of

    def step(self, now: int) -> int:
        limit = self.limit_from(now)
        if self.time >= limit:
            return self.time
        self.limit, awake, loop = limit, True, self.innermost
        while awake and self.time < self.limit:
            awake = self.advance(loop, now)
        self.end_run()
        if awake and self.inputs is not None and self.level is loop and loop.goes_on():
            # This saves a step that would only find an input missing.
            awake = self.inputs.await_next(self) > 0
        if awake or self.blocker is None:
            self.blocker = None
            return self.time
        return self.queue_due if self.blocker is self.queue_cause else self.blocker.due()

    def advance(self, loop: Level, now: int) -> bool:
        """Does one firing or more. False if it must sleep first."""
        if not self.has_turned and not self.level.descend(self):
            return False
        if self.has_turned:
            return self.turn_back()
        if not self.is_planned(loop) and not self.prepare(loop, now):
            return False
        self.commit(loop)
        return True

    def is_planned(self, loop: Level) -> bool:
        """Whether the plan tells when it next fires. If so, its clock moves on to then."""
        if self.fired == self.planned:
            return False
        key = self.plan[self.fired]
        if key >> 16 > self.time:
            if key >> 16 >= self.limit or key & 0xFFFF < self.early_tags:
                return False
            self.time = key >> 16
            if not native.holds(self.tagged, key & 0xFFFF, self.delayer):
                self.delayer = self.tagged[key & 0xFFFF]
        return loop.left != 1 or loop.has_room(self.time)

    def prepare(self, loop: Level, now: int) -> bool:
        """Waits for all that the next firing needs, and plans those after it. False to sleep."""
        self.end_run()
        self.planned = self.fired = 0
        count = MOST_PLANNED if self.inputs is None else self.inputs.await_next(self)
        if not count:
            return False
        if self.computes_early and not self.has_computed:
            self.load(loop)
            if loop.inlets is not None and not loop.inlets.read(self):
                return False
            self.compute(loop, self.time)
            self.has_computed = True
        if self.queue_cause is not None and self.access is not None:
            self.queue_due = self.access.ready(now, self.masks[self.lanes_on], self.trail)
            is_waiting = self.queue_due > now or self.blocker is self.queue_cause
            if is_waiting and not self.wait(self.queue_cause, max(self.queue_due, now)):
                return False
        if self.outputs is not None:
            count = min(count, self.outputs.await_next(self))
        if not count or not loop.find_room(self):
            return False
        self.make_plan(1 if self.is_unforeseeable else min(count, self.limit - self.time))
        return True

    def make_plan(self, count: int) -> None:
        self.planned = count = min(count, MOST_PLANNED)
        for ahead in range(count):
            self.plan[ahead] = 0
        if count > 1 and self.inputs is not None:
            self.inputs.foresee(self.plan, count)
        if count > 1 and self.outputs is not None:
            self.outputs.foresee(self.plan, count)

    def wait(self, cause: Cause, until: int) -> bool:
        """Moves its clock on. False if that is past the limit, so that it must sleep."""
        if until >= self.limit:
            if self.blocker is not cause:
                self.blocker = cause
            return False
        self.time = until
        if self.delayer is not cause:
            self.delayer = cause
        return True

    def settle(self) -> None:
        """Accounts for the cycles up to its clock."""
        if self.time > self.idle_from:
            self.end_run()
            self.delayer.end_wait(self, self.time)

    def load(self, loop: Level) -> None:
        loop.show_iteration(self)
        if self.inputs is not None:
            self.inputs.load(self, self.registers, loop.iterations)

    def compute(self, loop: Level, now: int) -> None:
        if self.port_mask >= 0:
            self.masks[self.lanes_on] = self.masks[self.port_mask]
        on = self.masks[self.lanes_on]
        lanes.execute(self.program, self.stale, self.stop, self.registers, on)
        self.stale = loop.instructions
        if self.checks is not None:
            self.checks.fire_all(now, on)

    def commit(self, loop: Level) -> None:
        """Fires, and goes on for as long as the plan and the innermost loop do."""
        lost = 0
        while True:
            self.settle()
            now = self.time
            if not self.has_computed:
                self.load(loop)
                self.compute(loop, now)
            self.has_computed = False
            loop.iterations += 1
            if self.access is not None:
                lost = self.access.perform(now, self.masks[self.lanes_on], self.trail)
            if self.outputs is not None:
                stamp = (now + self.delay + lost) << 16
                self.outputs.store(self, self.registers, loop.iterations - 1, stamp)
            if loop.has_extras:
                self.finish_iteration(loop, now, lost)
            if loop.updates is not None:
                loop.updates.run(self.registers)
            loop.count_iteration()
            self.fired += 1
            self.run_length += 1
            self.time = self.idle_from = now + 1
            is_over = lost or not loop.left or not self.goes_straight_on
            if is_over or now >= self.sample_at or self.watched:
                self.runs_ops = True
                loop.go_on(self, now, self.delay + lost)
                self.conclude(now, lost)
                break
            if now + 1 == self.limit or not self.is_planned(loop):
                break

    def finish_iteration(self, loop: Level, now: int, lost: int) -> None:
        if loop.inlets is not None:
            loop.inlets.take(self, now, self.trail)
        loop.close(self, now, self.delay + lost)

    def turn_back(self) -> bool:
        """The rest of a firing that has found a loop to be over."""
        if not self.level.find_room(self):
            return False
        self.settle()
        self.end_run()
        self.has_turned = self.runs_ops = False
        self.level.ascend(self, self.time, self.delay)
        Worker.count_firings(self, self.time, 1)
        self.idle_from = self.time + 1
        self.conclude(self.time, 0)
        return True

    def conclude(self, now: int, lost: int) -> None:
        if now >= self.sample_at or lost or self.interval > 1 or self.watched:
            self.end_run()  # a run has one trail, and no gap
            Worker.pass_firing(self, now)
            if lost and not self.finished:
                self.lose(self.bank_cause, lost)
            if self.interval > 1 and self.runs_ops and not self.finished:
                self.lose(self.carry_cause, self.interval - 1)
        self.time = native.NEVER if self.finished else self.idle_from

    def end_run(self) -> None:
        if self.run_length:
            self.book_run(self.idle_from - self.run_length, self.run_length, self.trail)

    def book_run(self, start: int, count: int, trail: Trail) -> None:
        self.run_length = 0
        Worker.count_firings(self, start, count)
        if self.inputs is not None:
            self.inputs.take_run(start, count, trail)
        if self.outputs is not None:
            self.outputs.send_run(start, count, trail)

    def limit_from(self, now: int) -> int:
        """Banks and queues serve in order of time, so it must not pass others that use them."""
        limit = self.clock.horizon
        if limit <= now + 1 or self.queue_cause is not None:
            return now + 1
        if self.rival is not None and self.unrivalled_until < limit:
            self.unrivalled_until = self.rival.first_of_rivals(self)
            return max(now + 1, min(limit, self.unrivalled_until))
        return limit

    def first_of_rivals(self, asker: "Context") -> int:
        own = self.acts_from(native.NEVER, HOPS)
        if self.rival is None or self.rival is asker:
            return own
        return min(own, self.rival.first_of_rivals(asker))

    def acts_from(self, level: int, hops: int) -> int:
        cycle = max(self.time, self.clock.now)
        if self.blocker is not None and hops:
            cycle = max(cycle, self.blocker.ends_from(hops - 1))
        return min(cycle + self.level.firings_inside(level), native.NEVER)

    def waits_for(self, cycle: int) -> Cause | None:
        return self.blocker if self.time < cycle else None

    def reached(self) -> int:
        """The last cycle that it has looked at."""
        return self.time if self.blocker and self.time < self.limit else self.last_active

    def report(self, cycle: int) -> dict[str, Any]:
        loops = []
        for level in self.levels[1:]:
            loops.append({"entries": level.entries, "iterations": level.iterations})
        return Worker.report(self, cycle) | {"interval": self.interval, "loops": loops}
