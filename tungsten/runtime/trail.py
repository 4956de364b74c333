"""The critical path of a run, sampled as it goes.

Whatever a module does was allowed by the last thing that it waited for: an element, a free slot,
or its own firing before. Those things form a path back to cycle 0. Every element and every freed
slot is marked with the trail of its path, and a module that waited for one takes that trail over.
So the host ends up with the path that set the length of the run. No module's behaviour reads it.

A trail grows only in sampled cycles, about 650 of the first 100,000 and 300 more for each
tenfold. Trails share their past, and those that nobody takes over are freed.
"""

from collections import Counter
from typing import Any

from tungsten.runtime import rings

# A module's name, how it spent the time, and the link or queue if that was on one.
Step = tuple[str, str, int | str | None]

LEAST_GAP = 5
GAP_SHIFT = 7  # the gap between samples grows with the run, which also keeps it out of any rhythm


class Trail:
    """A path whose last sample, or run of samples, found it at `step`."""

    earlier: "Trail | None"
    step: Step | None
    until: int  # the next cycle to be sampled

    def through(self, step: Step, now: int) -> "Trail":
        """This path, once it has spent the cycles up to `now` at `step`."""
        return self if now <= self.until else self.grown(step, now)

    def grown(self, step: Step, now: int) -> "Trail":
        until = self.until
        while until < now:
            until += LEAST_GAP + (until >> GAP_SHIFT)
        return new_trail(self.earlier if step is self.step else self, step, until)

    def report(self, cycle: int) -> list[dict[str, Any]]:
        """The `critical_path` of `state.json`: the cycles at each step, most first."""
        spent: Counter[Step] = Counter()
        trail = self
        while trail.earlier is not None and trail.step is not None:
            spent[trail.step] += min(trail.until, cycle) - min(trail.earlier.until, cycle)
            trail = trail.earlier
        return [
            {"module": module, "kind": kind, "on": on, "cycles": cycles}
            for (module, kind, on), cycles in (+spent).most_common()
        ]


def new_trail(earlier: Trail | None, step: Step | None, until: int) -> Trail:
    trail = Trail.__new__(Trail)  # compiled, a call of `__init__` would cost more than all the rest
    trail.earlier, trail.step, trail.until = earlier, step, until
    rings.adopt(trail)
    return trail


START = new_trail(None, None, 0)
