"""What taps and guards see during a run."""

from collections import defaultdict
from functools import partial
from typing import NamedTuple

from tungsten import netlist as nl
from tungsten.modules.context.context import Context
from tungsten.modules.context.guards import Guard, Meeting, OrderGuard, Post, RaceGuard, SumGuard
from tungsten.modules.context.shadow import Shadow
from tungsten.modules.context.taps import Tap


class Entry(NamedTuple):
    """What one tap or guard saw in one lane. Entries sort into program order."""

    order: tuple[int, ...]
    site: int
    piece: int
    cycle: int
    unit: int  # a position in `Netlist.units`
    words: tuple[int, ...]
    kind: str
    file: str
    line: int


class Recorder:
    """Keeps the entries of every tap, and stops the run when a check fails."""

    def __init__(self) -> None:
        self.entries: list[Entry] = []
        self.failures: list[Entry] = []
        self.failed: list[Context] = []
        self.taps: list[tuple[tuple[int, int, int], Tap]] = []
        self.shadows: dict[int, Shadow] = defaultdict(Shadow)
        self.meetings: dict[tuple[int, ...], Meeting] = defaultdict(Meeting)

    def tap(self, spec: nl.Tap, context: Context, unit: int) -> Tap:
        tap = Tap(spec, context.values, partial(self.hear, spec, context, unit))
        self.taps.append(((unit, spec.site, spec.piece), tap))
        return tap

    def guard(self, spec: nl.Guard, post: Post, unit: int) -> Guard:
        listener = partial(self.hear_guard, spec, post.context, unit)
        shadow = self.shadows[spec.shadow]
        if spec.kind in nl.RACES:
            return RaceGuard(spec, post, shadow, listener)
        if spec.kind in ("defines", "needs"):
            return OrderGuard(spec, post, shadow, listener)
        return SumGuard(spec, post, shadow, listener, self.meetings[tuple(spec.places[:-1])])

    def hear(
        self, spec: nl.Tap, context: Context, unit: int, now: int, lane: int, words: list[int]
    ) -> None:
        order = _order(spec.order, context, spec.level, lane)
        entry = Entry(
            order, spec.site, spec.piece, now, unit, tuple(words), spec.kind, spec.file, spec.line
        )
        if spec.kind == "record":
            self.entries.append(entry)
        else:
            self.fail(entry, context)

    def hear_guard(
        self,
        spec: nl.Guard,
        context: Context,
        unit: int,
        now: int,
        lane: int,
        site: int,
        *words: int,
    ) -> None:
        order = _order(spec.order, context, len(spec.places) - 1, lane)
        self.fail(Entry(order, site, 0, now, unit, words, spec.kind, spec.file, spec.line), context)

    def fail(self, entry: Entry, context: Context) -> None:
        self.failures.append(entry)
        self.failed.append(context)
        context.clock.halt()

    def dropped(self) -> dict[tuple[int, int, int], int]:
        """How many entries were past their tap's limit, by unit, site and piece."""
        counts: dict[tuple[int, int, int], int] = {}
        for key, tap in self.taps:
            if tap.dropped():
                counts[key] = counts.get(key, 0) + tap.dropped()
        return counts


def _order(places: list[int], context: Context, depth: int, lane: int) -> tuple[int, ...]:
    places = places + [0] * (depth + 1)
    order = places[:1]
    for level in context.levels[1 : depth + 1]:
        order += (level.iteration + (lane if level.number == depth else 0), places[level.number])
    return tuple(order)
