"""What each loop of the source got from the compiler, and how fast it ran."""

from collections import defaultdict
from typing import Any, NamedTuple

from pir.diagnose.measured import Actor, Measured


class Pace(NamedTuple):
    """Of a loop's busiest copy. The lanes of one firing count as one iteration."""

    entries: int = 0
    iterations: int = 0
    cycles: int = 0

    @property
    def interval(self) -> float:
        return self.cycles / max(1, self.iterations)

    @property
    def trips(self) -> float:
        return self.iterations / max(1, self.entries)


def paces(run: Measured) -> list[Pace]:
    """By loop. One that the compiler removed has no iterations."""
    members: dict[int, list[tuple[Actor, int]]] = defaultdict(list)
    for actor in run.actors.values():
        for level, counter in enumerate(actor.context.counters if actor.context else [], 1):
            if counter.loop is not None:
                members[counter.loop].append((actor, level))
    return [_pace(run, members[loop]) for loop in range(len(run.blueprint.loops))]


def _pace(run: Measured, members: list[tuple[Actor, int]]) -> Pace:
    members = [(actor, level) for actor, level in members if actor.counters["last"] is not None]
    if not members:
        return Pace()
    counts = [actor.counters["loops"][level - 1] for actor, level in members]
    # Nothing tells a daemon's contexts when to stop, so some run ahead of its input.
    pick = min if members[0][0].is_daemon else max
    count = pick(counts, key=lambda count: count["iterations"])
    end = max(actor.counters["last"] for actor, _ in members) + 1
    outside = max(_waited_outside(actor, level) for actor, level in members)
    least = max(
        actor.busy + _waited_for_earlier(run, actor, level)
        for (actor, level), own in zip(members, counts, strict=True)
        if own["iterations"] <= count["iterations"] + 1
    )
    return Pace(count["entries"], count["iterations"], max(least, end - outside))


def _waited_outside(actor: Actor, level: int) -> int:
    """The cycles in which a context waited to enter a loop, or to leave it."""
    assert actor.context
    waits = actor.counters["waits"]
    taken = {each.port.link for each in actor.context.inputs if each.level < level}
    sent = {each.link for each in actor.context.outputs if each.level < level}
    cycles = sum(waits["input"][str(link)] for link in taken)
    return int(cycles + sum(waits["output"][str(link)] for link in sent))


def _waited_for_earlier(run: Measured, actor: Actor, level: int) -> int:
    """The cycles in which a context waited for an earlier iteration of a loop, or of one within."""
    assert actor.context
    waits = actor.counters["waits"]
    backward = {
        each.port.link
        for each in actor.context.inputs
        if each.level >= level and run.looks_back(each)
    }
    return int(waits["carry"] + sum(waits["input"][str(link)] for link in backward))


def loop_table(run: Measured, by_loop: list[Pace]) -> list[dict[str, Any]]:
    return [
        {
            "loop": number,
            "file": loop.file,
            "line": loop.line,
            "kind": loop.kind,
            "par": loop.lanes * loop.copies,
            "par_asked": loop.par_asked,
            "iterations": pace.iterations,
            "cycles": pace.cycles,
            "cycles_per_iteration": round(pace.interval, 2),
        }
        for number, (loop, pace) in enumerate(zip(run.blueprint.loops, by_loop, strict=True))
    ]
