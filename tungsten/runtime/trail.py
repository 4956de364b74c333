"""The critical path of a run, sampled as it goes.

Whatever a module does was allowed by the last thing that it waited for: an element, a free slot,
or its own firing before. Those things form a path back to cycle 0. Every element and every freed
slot is marked with the trail of its path, and a module that waited for one takes that trail over.
So the host ends up with the path that set the length of the run. No module's behaviour reads it.

A trail grows only in sampled cycles, about 650 of the first 100,000 and 300 more for each
tenfold. It is one integer, so that marking costs no more than a stamp. From the highest bits
down, that holds where its past is kept, the step of its last sample, and its next sample.
"""

from collections import Counter
from collections.abc import Sequence
from typing import Any, TypeAlias, cast

from tungsten.runtime import native
from tungsten.runtime.native import Ints

Trail: TypeAlias = int

UNMARKED, START = 0, 1  # no trail, and that of a path before its first sample
STEP_SHIFT, PAST_SHIFT = 13, 35
SAMPLE_BITS = native.low_bits(STEP_SHIFT)
STEP_BITS = native.low_bits(PAST_SHIFT) - SAMPLE_BITS
FIRST_PASTS = 1024
_OWNED: list[object] = []


def _sampled_cycles() -> Ints:
    """The gap between samples grows with the run, which also keeps it out of any rhythm."""
    cycles, sample = native.new_ints(_OWNED, SAMPLE_BITS), START
    while cycles[sample] < native.NEVER:
        cycles[sample + 1] = cycles[sample] + 5 + (cycles[sample] >> 7)
        sample += 1
    return cycles


SAMPLED = _sampled_cycles()


def next_sample(trail: Trail) -> int:
    """The first cycle that it does not cover."""
    return SAMPLED[trail & SAMPLE_BITS]


class Step:
    """A way for a module to spend time, with the link or queue if that is on one."""

    paths: "Paths"

    def __init__(self, owner: str, kind: str, name: int | str | None = None) -> None:
        self.owner, self.kind, self.name = owner, kind, name
        self.mark = 0  # its bits in a trail, once it belongs to `paths`
        self.entered_from = self.entered = UNMARKED  # the last trail that came to it, and after

    def through(self, trail: Trail, now: int) -> Trail:
        """A path, once it has spent the cycles up to `now` here."""
        return trail if now <= next_sample(trail) else Step.grown(self, trail, now)

    def grown(self, trail: Trail, now: int) -> Trail:
        sample = trail & SAMPLE_BITS
        while SAMPLED[sample] < now:
            sample += 1
        if trail & STEP_BITS == self.mark:
            return trail & ~SAMPLE_BITS | sample
        if trail != self.entered_from:
            self.entered_from, self.entered = trail, self.paths.keep(trail) | self.mark
        return self.entered | sample


class Paths:
    """The pasts of a chip's trails. One is added only when a sample finds a path at a new step."""

    def __init__(self, steps: Sequence[object]) -> None:
        self.steps = steps
        for number, each in enumerate(steps, 1):
            step = cast(Step, each)
            step.paths, step.mark = self, number << STEP_SHIFT
        self.owned: list[object] = []
        self.count, self.room = 0, FIRST_PASTS
        self.pasts = native.new_ints(self.owned, self.room)

    def keep(self, trail: Trail) -> int:
        """Gives the bits by which a later trail finds it."""
        if self.count == self.room:
            self.widen()
        self.pasts[self.count] = trail
        self.count += 1
        return (self.count - 1) << PAST_SHIFT

    def widen(self) -> None:
        owned: list[object] = []
        pasts = native.new_ints(owned, 2 * self.room)
        for position in range(self.count):
            pasts[position] = self.pasts[position]
        self.owned, self.pasts, self.room = owned, pasts, 2 * self.room

    def report(self, trail: Trail, cycle: int) -> list[dict[str, Any]]:
        """The `critical_path` of `state.json`: the cycles at each step, most first."""
        spent: Counter[tuple[str, str, int | str | None]] = Counter()
        while trail & STEP_BITS:
            step = cast(Step, self.steps[((trail & STEP_BITS) >> STEP_SHIFT) - 1])
            end, trail = next_sample(trail), self.pasts[trail >> PAST_SHIFT]
            spent[step.owner, step.kind, step.name] += min(end, cycle) - min(
                next_sample(trail), cycle
            )
        return [
            {"module": module, "kind": kind, "on": on, "cycles": cycles}
            for (module, kind, on), cycles in (+spent).most_common()
        ]
