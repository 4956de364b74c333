"""What taps see during a run."""

from functools import partial
from typing import NamedTuple

from tungsten import netlist as nl
from tungsten.modules.context.context import Context
from tungsten.modules.context.taps import Tap


class Entry(NamedTuple):
    """What one tap saw in one lane. Entries sort into program order."""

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
        self.failures: list[Entry] = []  # all of one cycle
        self.taps: list[tuple[tuple[int, int, int], Tap]] = []

    def tap(self, spec: nl.Tap, context: Context, unit: int) -> Tap:
        tap = Tap(spec, context.values, partial(self.hear, spec, context, unit))
        self.taps.append(((unit, spec.site, spec.piece), tap))
        return tap

    def hear(
        self, spec: nl.Tap, context: Context, unit: int, now: int, lane: int, words: list[int]
    ) -> None:
        places = spec.order + [0] * (spec.level + 1)
        order = places[:1]
        for level in context.levels[1 : spec.level + 1]:
            offset = lane if level.number == spec.level else 0
            order += (level.iteration + offset, places[level.number])
        seen = tuple(words)
        entry = Entry(
            tuple(order), spec.site, spec.piece, now, unit, seen, spec.kind, spec.file, spec.line
        )
        if spec.kind == "record":
            self.entries.append(entry)
        else:
            self.failures.append(entry)
            context.clock.halt()

    def dropped(self) -> dict[tuple[int, int, int], int]:
        """How many entries were past their tap's limit, by unit, site and piece."""
        counts: dict[tuple[int, int, int], int] = {}
        for key, tap in self.taps:
            if tap.dropped():
                counts[key] = counts.get(key, 0) + tap.dropped()
        return counts
