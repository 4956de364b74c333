"""Modules that fire, and account for every cycle in which they do not."""

from typing import Any

from tungsten.link import Link, Sink
from tungsten.module import Module
from tungsten.runtime import native
from tungsten.runtime.trail import START, Step, Trail, next_sample


class Cause(Step):
    """Something that a worker can wait for, and the cycles charged to it.

    An `input` or `output` is named by its link's id, and a queue that is `full` or `empty` by its
    name. Other kinds, such as `carry` and `bank`, need no name.
    """

    def __init__(self, owner: str, kind: str, name: int | str | None = None) -> None:
        Step.__init__(self, owner, kind, name)
        self.cycles = 0
        self.sink: Sink | None = None  # where the awaited element arrives
        self.link: Link | None = None  # where the awaited slot is freed

    def followed(self, trail: Trail, now: int) -> Trail:
        """The trail of what has just come, or else `trail`, with the wait up to `now` added."""
        if self.sink is not None:
            marked = self.sink.trail()
        else:
            marked = trail if self.link is None else self.link.room_trail(0)
        return Step.through(self, marked or trail, now)

    def end_wait(self, worker: "Worker", now: int) -> None:
        """Hands the worker the trail of what it waited for, and charges the wait."""
        worker.follow(self.followed(worker.trail, now))
        if now > worker.idle_from:
            worker.charge(self, now - worker.idle_from)

    def due(self) -> int:
        """When the wait ends. If that is `NEVER`, the worker will be woken."""
        if self.sink is not None:
            return self.sink.arrival()
        return native.NEVER if self.link is None else self.link.vacancy()

    def put_off(self, most: int) -> bool:
        """Tries to make one wait of up to so many, on a link whose other end keeps step."""
        if self.sink is not None:
            return self.sink.link.wake_after_elements(most)
        return self.link is not None and self.link.wake_after_slots(most)

    def take_up(self) -> None:
        """Undoes `put_off`."""
        if self.sink is not None:
            self.sink.link.alarm = native.NEVER
        elif self.link is not None:
            self.link.room, self.link.waiting = self.link.room_for(self.link.sent), False

    def ends_from(self, hops: int) -> int:
        """A cycle before which the wait surely does not end."""
        if self.sink is not None:
            if self.sink.head != native.NEVER or self.sink.link.producer is None:
                return self.sink.head
            return self.sink.link.producer.acts_from(self.sink.link.level, hops) + self.sink.latency
        if self.link is None or self.link.room != native.NEVER:
            return 0 if self.link is None else self.link.room
        full = self.link.first
        while full.next is not None and full.position + full.capacity > self.link.sent:
            full = full.next
        if full.consumer is None:
            return native.NEVER
        return full.consumer.acts_from(full.level, hops) + full.credit_latency

    def __str__(self) -> str:
        if self.name is None:
            return self.kind
        return f"{self.kind} {self.name if isinstance(self.name, str) else f'go{self.name}'}"


class Worker(Module):
    """A wait is charged whole to its last `blocker`, which was the last thing to be ready."""

    def __init__(self, name: str, file: str = "", line: int = 0) -> None:
        Module.__init__(self, name, file, line)
        self.causes: list[Cause] = []
        self.blocker: Cause | None = None
        self.idle_from = 0  # every cycle before this one is accounted for
        self.first_firing = -1
        self.finished = False
        self.follow(START)
        self.firing = Step(name, "active")

    def cause(self, kind: str, name: int | str | None = None) -> Cause:
        self.causes.append(Cause(self.name, kind, name))
        return self.causes[len(self.causes) - 1]

    def follow(self, trail: Trail) -> None:
        self.trail = trail
        self.sample_at = next_sample(trail)

    def resume(self, now: int) -> None:
        """Ends the present wait, if there is one."""
        if self.blocker is not None:
            self.blocker.end_wait(self, now)
            self.blocker = None

    def lose(self, cause: Cause, cycles: int) -> None:
        """Gives up the cycles that follow a firing."""
        self.charge(cause, cycles)
        if self.idle_from > self.sample_at:
            self.follow(Step.grown(cause, self.trail, self.idle_from))

    def charge(self, cause: Cause, cycles: int) -> None:
        """Accounts for the next cycles that are not yet accounted for."""
        if self.watched:
            self.tell_waited(cause, cycles)
        cause.cycles += cycles
        self.idle_from += cycles

    def fire(self, now: int) -> None:
        """Counts a firing. There is at most one in a cycle."""
        if self.blocker is not None:
            self.resume(now)
        self.count_firings(now, 1)
        self.idle_from = now + 1
        self.pass_firing(now)

    def count_firings(self, start: int, count: int) -> None:
        """Those in so many cycles in a row."""
        if not self.active:
            self.first_firing = start
        self.active += count
        self.last_active = start + count - 1

    def pass_firing(self, now: int) -> None:
        """Lets its trail and its probes know of a firing."""
        if now >= self.sample_at:
            self.follow(self.firing.grown(self.trail, now + 1))
        if self.watched:
            self.tell_fired(now)

    def tell_waited(self, cause: Cause, cycles: int) -> None:
        for probe in self.probes:
            probe.waited(self.idle_from, self.idle_from + cycles, str(cause))

    def tell_fired(self, now: int) -> None:
        for probe in self.probes:
            probe.fired(now)

    def waits_for(self, cycle: int) -> Cause | None:
        """What it was waiting for in the cycle before this one, which is the next to run."""
        return self.blocker

    def report(self, cycle: int) -> dict[str, Any]:
        blocker = self.waits_for(cycle)
        # Causes with no name may be charged in advance, and so past the end of the run.
        excess = max(0, self.idle_from - cycle)
        waits: dict[str, Any] = {}
        for cause in reversed(self.causes):
            cycles = cause.cycles + (max(0, cycle - self.idle_from) if cause is blocker else 0)
            if cause.name is None:
                cycles, excess = max(0, cycles - excess), max(0, excess - cycles)
                waits[cause.kind] = waits.get(cause.kind, 0) + cycles
            else:
                named = waits.setdefault(cause.kind, {})
                named[str(cause.name)] = named.get(str(cause.name), 0) + cycles
        fired = self.first_firing >= 0
        return Module.report(self, cycle) | {
            "firings": self.active,
            "first": self.first_firing if fired else None,
            "last": self.last_active if fired else None,
            "finished": self.finished,
            "waits": waits,
            "blocked": None if blocker is None else {"kind": blocker.kind, "on": blocker.name},
        }
