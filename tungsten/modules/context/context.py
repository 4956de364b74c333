"""A nest of counters around a pipeline: what PCUs, PMUs and DAGs are made of.

`tungsten.netlist` defines the behaviour. A firing has three steps, and can wait between any two:
it descends the nest, latching inputs; it checks that there is room for what it will send; and it
commits, coming back up. A field that holds a position in the registers is called a slot, and is
-1 where there is none.

A context has its own clock, `time`. A firing happens at the latest of the stamps that it needs, so
one step does many, for as long as those are known and lie before the engine's horizon. Firings in
consecutive cycles form a *run*, which the links book as one. Those of a run that have nothing but
counting between them form a *batch*, for which each op runs once, over columns of values. With the
horizon one cycle away, runs and batches have one firing, and the same code keeps step with all
other modules.

Inlets, outlets, moves and levels are chains whose methods recur. A loop over them would make the
compiled code count references, which costs as much as the work.
"""

from typing import Any

from tungsten import netlist as nl
from tungsten.modules.context.access import Access
from tungsten.modules.context.inlet import Inlet
from tungsten.modules.context.level import Level, Move
from tungsten.modules.context.outlet import Outlet
from tungsten.modules.context.register_file import RegisterFile
from tungsten.modules.context.taps import Tap
from tungsten.modules.worker import Cause, Worker
from tungsten.runtime import lanes, native
from tungsten.runtime.trail import Trail

LEAST_LEAD = 8  # cycles; a context that its rivals hold to fewer starts no sweep
HOPS = 8  # how far a context follows what its rivals wait for


class Context(Worker):
    def __init__(self, spec: nl.Context, registers: RegisterFile, delay: int, interval: int):
        Worker.__init__(self, spec.name, spec.file, spec.line)
        self.spec = spec
        self.values = registers
        self.registers = self.values.words
        self.program = self.values.program
        self.stop = len(registers.plan.instructions)
        self.lanes_on = registers.plan.lanes_on
        self.on_column = self.values.column(self.lanes_on)
        self.lanes_fired = 0  # those that were on, in all the firings that ran the ops
        self.delay = delay
        self.interval = interval
        self.levels = [
            Level(number, counter, registers)
            for number, counter in enumerate([nl.Counter(), *spec.counters])
        ]
        self.innermost: Level = self.levels[len(spec.counters)]
        self.top = self.innermost  # the outermost level whose iterations a batch may span
        self.rows = 1  # a power of two: no batch goes past a multiple of so many firings
        self.seeds: Move | None = None  # which start the carries' columns
        self.updates: Move | None = None  # of the carries
        self.copies_inputs = self.copies_outputs = False  # or all are used where they lie
        # The links that every firing of the ops uses. The levels hold all others.
        self.inputs: Inlet | None = None
        self.outputs: Outlet | None = None
        self.checks: Tap | None = None  # the taps that fire before the access
        self.access: Access | None = None
        self.queue_cause: Cause | None = None
        self.bank_cause = self.cause("bank")
        self.carry_cause = self.cause("carry")
        self.rival: Context | None = None  # the next in a ring of those that share its banks
        self.lone_cause: Cause | None = None  # of its only link, if it may fall behind on that
        self.computes_early = False  # whether its ops must run before it waits for room
        self.is_unforeseeable = False  # whether its ops or its inputs decide what it waits for

        self.level: Level = self.levels[0]  # where the present firing has got to
        self.stale = 0  # the first instruction whose operands may have changed since it ran
        self.runs_ops = False
        self.has_turned = False  # these two say how far a firing came before it slept
        self.has_computed = False
        self.queue_due = 0

        self.delayer = self.bank_cause  # what made `time` later than `idle_from`, if it is
        self.limit = 0  # the present step ends before this cycle
        self.unrivalled_until = 0
        self.supplied = 0  # the next firings, for which `inputs` and `outputs` have a place
        self.planned = 0  # those of them that these will not hold up
        self.produced = 0  # those whose results are in the rings already
        self.lost = 0  # the cycles that banks have added to the latest firing
        self.run_length = 0  # the firings that those links have yet to hear of

    def step(self, now: int) -> int:
        if self.is_behind and self.lone_cause is not None:
            self.lone_cause.take_up()
            self.is_behind = False
            self.clock.behind -= 1
        limit = self.limit_from(now)
        if self.time >= limit:
            return self.time
        if limit < self.clock.horizon and limit <= now + LEAST_LEAD:
            self.clock.sweeper = -1
        self.limit, awake, loop = limit, True, self.innermost
        while awake and self.time < self.limit:
            awake = self.advance(loop, now)
        self.end_run()
        if awake and self.inputs is not None and self.level is loop and loop.goes_on():
            # This saves a step that would only find an input missing.
            awake = self.inputs.await_next(self, 1) > 0
        if awake or self.blocker is None:
            self.blocker = None
            return self.time
        if self.blocker is self.lone_cause and self.falls_behind(self.blocker, loop):
            return native.NEVER
        return self.queue_due if self.blocker is self.queue_cause else self.blocker.due()

    def falls_behind(self, cause: Cause, loop: Level) -> bool:
        """Sleeps through the next firings if only one link can notice them, to do them together."""
        if self.clock.allows_delay and cause.put_off(1 + loop.firings_ahead()):
            self.is_behind = True
            self.clock.behind += 1
        return self.is_behind

    def advance(self, loop: Level, now: int) -> bool:
        """Does one firing or more. False if it must sleep first."""
        if not self.has_turned and not self.level.descend(self):
            return False
        if self.has_turned:
            return self.turn_back()
        ahead = 1 + loop.firings_ahead()
        count = self.ready_firings(ahead)
        if not count:
            if not self.prepare(loop, now):
                return False
            count = max(1, self.ready_firings(ahead))
        self.commit(loop, count, ahead)
        return True

    def ready_firings(self, ahead: int) -> int:
        """How many can go with no wait, of those `ahead` that have only counting between them."""
        count = min(self.planned, self.limit - self.time)
        if count < ahead:
            return count
        is_free = self.top.outer is None or self.top.outer.has_room(self.time + ahead - 1)
        return ahead if is_free else ahead - 1

    def prepare(self, loop: Level, now: int) -> bool:
        """Waits for all that the next firing needs, and plans those after it. False to sleep."""
        self.end_run()
        self.planned = 0
        most = 1 if self.is_unforeseeable else native.WINDOW
        if self.inputs is not None and not (most := self.inputs.await_next(self, most)):
            return False
        if self.computes_early and not self.has_computed:
            self.load(loop, loop.iterations, 1)
            if loop.inlets is not None and not loop.inlets.read(self):
                return False
            self.compute(loop.iterations, 1)
            self.has_computed = True
        if self.queue_cause is not None and self.access is not None:
            self.queue_due = self.access.ready(now, self.registers[self.lanes_on], self.trail)
            is_waiting = self.queue_due > now or self.blocker is self.queue_cause
            if is_waiting and not self.wait(self.queue_cause, max(self.queue_due, now)):
                return False
        if self.outputs is not None and not (most := self.outputs.await_next(self, most)):
            return False
        if not loop.find_room(self):
            return False
        self.supplied, count = most, min(most, self.limit - self.time)
        if count > 1 and self.inputs is not None:
            count = self.inputs.run_from(self.time, count)
        if count > 1 and self.outputs is not None:
            count = self.outputs.run_from(self.time, count)
        self.planned = count
        return True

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

    def load(self, loop: Level, firing: int, count: int) -> None:
        loop.show(firing, count)
        if self.copies_inputs and self.inputs is not None:
            self.inputs.load(firing, count)

    def compute(self, firing: int, count: int) -> None:
        if self.seeds is not None:
            self.seeds.run(firing)
        lanes.execute(self.program, self.stale, self.stop, firing, count)
        self.stale = self.top.instructions
        if self.checks is not None:
            self.checks.fire_all(self.time, self.registers[self.lanes_on])

    def commit(self, loop: Level, count: int, ahead: int) -> None:
        """Does so many firings, up to the first that is sampled or that ends a batch."""
        self.settle()
        count = max(1, min(count, self.sample_at - self.time + 1))
        loop.iterations += 1  # before the access, whose guards tell iterations apart by it
        if not self.produced:
            # Ops need not wait for their cycle, but banks must know it.
            most = min(self.supplied, ahead) if self.access is None else count
            self.produced = self.produce(loop, most)
        count = min(count, self.produced)
        self.count_lanes(loop.iterations - 1, count)
        if count > 1:
            loop.pass_over(count - 1)
        self.supplied -= count
        self.planned -= count
        self.produced -= count
        self.run_length += count
        self.idle_from = self.time + count
        self.runs_ops = True
        loop.go_on(self, self.idle_from - 1, self.delay + self.lost)
        self.conclude(self.idle_from - 1)

    def count_lanes(self, firing: int, count: int) -> None:
        if not self.on_column.stride:
            self.lanes_fired += count * native.count_bits(self.on_column.words[0])
            return
        masks, fired = native.row(self.on_column, firing), 0
        for row in range(count):
            fired += native.count_bits(masks[row])
        self.lanes_fired += fired

    def produce(self, loop: Level, count: int) -> int:
        """Works out the values of a batch of up to so many firings. Gives its length."""
        firing = loop.iterations - 1
        count = 1 if self.watched else min(count, self.rows - (firing & self.rows - 1))
        if not self.has_computed:
            self.load(loop, firing, count)
            self.compute(firing, count)
        self.has_computed = False
        if self.access is not None:
            count = self.access.perform_batch(self.time, firing, count, self.trail)
            self.lost = self.access.lost
        if self.copies_outputs and self.outputs is not None:
            self.outputs.store(firing, count)
        if loop.has_extras:
            self.finish_iteration(loop)
        if self.updates is not None:
            self.updates.run(firing + count - 1)
        return count

    def finish_iteration(self, loop: Level) -> None:
        if loop.inlets is not None:
            loop.inlets.take(self, self.time, self.trail)
        loop.close(self, self.time, self.delay + self.lost)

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
        self.conclude(self.time)
        return True

    def conclude(self, now: int) -> None:
        if now >= self.sample_at or self.lost or self.interval > 1 or self.watched:
            self.end_run()  # a run has one trail, and no gap
            Worker.pass_firing(self, now)
            if self.lost and not self.finished:
                self.lose(self.bank_cause, self.lost)
            self.lost = 0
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
            self.outputs.send_run(start, count, self.delay, self.lost, trail)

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
        if self.is_behind:
            return max(self.time + self.level.firings_inside(level), self.clock.now)
        cycle = max(self.time, self.clock.now)
        if self.blocker is not None and hops:
            cycle = max(cycle, self.blocker.ends_from(hops - 1))
        return min(cycle + self.level.firings_inside(level), native.NEVER)

    def waits_for(self, cycle: int) -> Cause | None:
        return self.blocker if self.time < cycle else None

    def reached(self) -> int:
        """The last cycle that it has looked at."""
        return self.time if self.blocker and self.time < self.limit else self.last_active

    def snapshot(self) -> dict[str, list[int]]:
        """The words in every named register, for a probe that has just heard of a firing."""
        return self.values.snapshot(self.innermost.iterations - 1)

    def report(self, cycle: int) -> dict[str, Any]:
        loops = []
        for level in self.levels[1:]:
            loops.append({"entries": level.entries, "iterations": level.iterations})
        own = {"interval": self.interval, "loops": loops, "lanes": self.lanes_fired}
        own["words"] = 0 if self.access is None else self.access.accessed
        return Worker.report(self, cycle) | own
