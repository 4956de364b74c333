"""What each loop of the source got from the compiler, and how fast it ran."""

from collections import defaultdict
from typing import Any, NamedTuple

from pir.diagnose.measured import Actor, Measured
from tungsten.netlist import Context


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


class _Member(NamedTuple):
    """A context's part in one of its loops."""

    actor: Actor
    tally: dict[str, int]
    outside: int  # cycles in which it waited to enter the loop, or to leave it
    least: int  # cycles in which it worked, or waited for an earlier iteration of it or within


def paces(run: Measured) -> list[Pace]:
    """By loop. One that the compiler removed has no iterations."""
    members: dict[int, list[_Member]] = defaultdict(list)
    for actor in run.actors.values():
        if actor.context is None or actor.counters["last"] is None:
            continue
        waited, backward = _waits_by_level(run, actor, actor.context)
        outside, least = 0, actor.busy + actor.counters["waits"]["carry"] + sum(backward)
        for level, counter in enumerate(actor.context.counters):
            outside, least = outside + waited[level], least - backward[level]
            if counter.loop is not None:
                count = actor.counters["loops"][level]
                members[counter.loop].append(_Member(actor, count, outside, least))
    return [_pace(members[loop]) for loop in range(len(run.blueprint.loops))]


def _waits_by_level(run: Measured, actor: Actor, context: Context) -> tuple[list[int], list[int]]:
    """The cycles spent waiting on any link, and on those that come from an earlier iteration."""
    waits = actor.counters["waits"]
    waited, backward = ([0] * (len(context.counters) + 1) for _ in range(2))
    taken = {each.port.link: each.level for each in context.inputs}
    for link, level in taken.items():
        waited[level] += waits["input"][str(link)]
    for link in {each.port.link for each in context.inputs if run.looks_back(each)}:
        backward[taken[link]] += waits["input"][str(link)]
    for each in context.outputs:
        waited[each.level] += waits["output"][str(each.link)]
    return waited, backward


def _pace(members: list[_Member]) -> Pace:
    if not members:
        return Pace()
    # Nothing tells a daemon's contexts when to stop, so some run ahead of its input.
    pick = min if members[0].actor.is_daemon else max
    count = pick((member.tally for member in members), key=lambda count: count["iterations"])
    end = max(member.actor.counters["last"] for member in members) + 1
    outside = max(member.outside for member in members)
    least = max(m.least for m in members if m.tally["iterations"] <= count["iterations"] + 1)
    return Pace(count["entries"], count["iterations"], max(least, end - outside))


def loop_table(run: Measured, by_loop: list[Pace]) -> list[dict[str, Any]]:
    if run.state["status"] != "done":  # then the contexts that ask for data may be far ahead
        begun: dict[int | None, list[int]] = defaultdict(list)
        for actor in run.actors.values():
            counters = actor.context.counters if actor.context else []
            for counter, tally in zip(counters, actor.counters.get("loops", ()), strict=False):
                begun[counter.loop].append(tally["iterations"])
        by_loop = [x._replace(iterations=min(begun[n], default=0)) for n, x in enumerate(by_loop)]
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
