"""Searches the cost model for the `par`s that would speed a design up most for their units."""

from collections.abc import Iterator, Mapping
from math import ceil, log
from typing import NamedTuple

from pir.cost.time import Timing
from pir.cost.widening import Units, Widening, Widenings, widened
from pir.cost.work import Work
from pir.diagnose.measured import loc_of
from pir.diagnose.workshop import Setting
from pir.graph.blueprint import Blueprint, LoopInfo

_MOST_GROWTH = 4  # times the units, in one piece of advice: it must be compiled to be checked
_OVERFULL = 1.15  # of the chip, that may yet fit once the compiler economizes
_LEAST_PROGRESS = 1.03
_WORTH_UNITS = 1.07  # the least gain for which the last copies are kept


class Knob(NamedTuple):
    """A parameter, or else a line, that sets the `par` of some loops."""

    parameter: str | None
    value: int
    loops: tuple[int, ...]


Turns = dict[Knob, int]


class Plan(NamedTuple):
    turns: Turns
    cycles: float  # as far as the model can tell without compiling


def knobs(blueprint: Blueprint, parameters: Mapping[str, tuple[int, list[Setting]]]) -> list[Knob]:
    """The parameters, then the lines of the other loops that could take more `par`."""
    found, loops = [], dict(enumerate(blueprint.loops))
    for name, (value, settings) in parameters.items():
        own = [
            n
            for n, loop in loops.items()
            if Setting("par", loc_of(loop)) in settings and loop.par_asked == value
            if loop.kind == "for" or (loop.kind == "copy" and loop.innermost)
        ]
        found += [Knob(name, value, tuple(own))] if own else []
    taken = {loc_of(loops[n]) for knob in found for n in knob.loops}
    lanes = blueprint.netlist.arch.lanes
    by_line: dict[object, list[int]] = {}
    for n, loop in loops.items():
        # A transfer has a `par` to raise only where the user has lowered it.
        is_narrow = loop.kind == "copy" and loop.innermost and loop.par_asked < lanes
        if (loop.kind == "for" or is_narrow) and loc_of(loop) not in taken:
            by_line.setdefault(loc_of(loop), []).append(n)
    for own in by_line.values():
        found.append(Knob(None, max(loops[n].par_asked for n in own), tuple(own)))
    return found


class ParSearch:
    def __init__(self, blueprint: Blueprint, work: Work) -> None:
        self._loops = blueprint.loops
        self._lanes = blueprint.netlist.arch.lanes
        self._work = work
        self._units = Units(blueprint.netlist, work)
        self._trips: dict[int | None, float] = {}  # of the busiest copy
        for step in work.steps:
            for loop, trips in zip(step.loops, step.trips, strict=True):
                self._trips[loop] = max(trips, self._trips.get(loop, 0))
        self._timed: dict[frozenset[object], tuple[float, float]] = {}

    def least_cycles(self) -> float:
        """With every loop as wide as it can be, whatever the units."""
        every = {Knob(None, 0, (n,)): loop.most_par or 2**20 for n, loop in enumerate(self._loops)}
        return self._time(every)[0]

    def plans(self, among: list[Knob], fullest: float = _OVERFULL) -> Iterator[Plan]:
        """The best first. Then smaller and other ones, in case compiling shows it wrong."""
        path = self._climb(among, fullest)
        if not path:
            return
        yield (best := self._trimmed(path[-1]))
        yield self._trimmed(path[(len(path) - 1) // 2])
        others = []
        for suspect in best.turns:
            others += self._climb([knob for knob in among if knob != suspect], fullest)[-1:]
        yield from sorted(map(self._trimmed, others), key=lambda plan: plan.cycles)
        singles = [{knob: value} for knob in among for value in self._raises(knob, knob.value)[:1]]
        singles = [turns for turns in singles if self._fullness(turns) <= fullest]
        yield from sorted(map(self._trimmed, singles), key=lambda plan: plan.cycles)

    def _climb(self, among: list[Knob], fullest: float) -> list[Turns]:
        """The knobs' values after each of the turns that gain most for the units that they add."""
        path: list[Turns] = [{}]
        most = min(fullest, _MOST_GROWTH * self._fullness({}))
        while True:
            now, worths = path[-1], []
            for knob in among:
                # Half a step is worth taking only to fill the chip.
                for value in self._raises(knob, now.get(knob, knob.value))[: 1 + (most == fullest)]:
                    turns = now | {knob: value}
                    if (fullness := self._fullness(turns)) <= most:
                        progress = self._time(now)[1] / self._time(turns)[1]
                        if progress >= _LEAST_PROGRESS:
                            growth = log(fullness / self._fullness(now)) + log(_LEAST_PROGRESS)
                            worths.append((log(progress) / growth, turns))
                            break
            if not worths:
                return path[1:]
            path.append(max(worths, key=lambda each: each[0])[1])

    def _raises(self, knob: Knob, value: int) -> list[int]:
        """The values to try next, in order."""
        loops = [self._loops[n] for n in knob.loops]
        values = [2 * value, ceil(1.5 * value)]
        if self._is_innermost(knob):
            values = [self._lanes] if value < self._lanes else [2 * value]
        if knob.parameter is None:  # the compiler would refuse more
            values = [min(v, *(loop.most_par or v for loop in loops)) for v in values]
        return [each for each in dict.fromkeys(values) if each > value]

    def _is_innermost(self, knob: Knob) -> bool:
        return any(self._loops[n].innermost for n in knob.loops)

    def _trimmed(self, turns: Turns) -> Plan:
        """Without the lanes and copies that gain nothing."""
        cycles = self._time(turns)[0]
        for knob in reversed(turns):
            while turns[knob] > knob.value:
                # Lanes cost next to nothing, so a loop that gets any gets them all.
                is_lanes = turns[knob] <= self._lanes and self._is_innermost(knob)
                fewer = turns | {knob: max(knob.value, 0 if is_lanes else turns[knob] // 2)}
                if self._time(fewer)[0] > (
                    self._time(turns)[0] if is_lanes else cycles * _WORTH_UNITS
                ):
                    break
                turns = fewer
        return Plan({k: v for k, v in turns.items() if v != k.value}, self._time(turns)[0])

    def _fullness(self, turns: Turns) -> float:
        return max(1e-3, self._units.fullness(self._widenings(turns)))

    def _time(self, turns: Turns) -> tuple[float, float]:
        """The cycles, and a measure that also falls if only one of several equal loops widens."""
        widenings = self._widenings(turns)
        if (key := frozenset(widenings.items())) not in self._timed:
            work, busy = widened(self._work, widenings), dict[int | None, float]()
            for step in (step for step in work.steps if step.loops):
                loop = step.loops[-1]
                busy[loop] = max(busy.get(loop, 0), step.firings * step.interval)
            cycles = Timing(work).cycles
            self._timed[key] = cycles, cycles + sum(busy.values())
        return self._timed[key]

    def _widenings(self, turns: Turns) -> Widenings:
        found: dict[int | None, Widening] = {}
        for knob, value in turns.items():
            for n in knob.loops:
                loop = self._loops[n]
                iterations = ceil(self._trips.get(n, 0)) * loop.lanes * loop.copies
                par = max(1, min(_granted(loop, value, self._lanes), iterations))
                copies = ceil(par / self._lanes) if loop.innermost else par
                if par > loop.lanes * loop.copies:
                    found[n] = Widening(par / copies / loop.lanes, copies / loop.copies)
        return found


def _granted(loop: LoopInfo, par: int, lanes: int) -> int:
    if loop.sequential or loop.kind in ("while", "array"):
        return 1
    if par <= (loop.most_par or par):
        return par
    return lanes if loop.innermost and loop.most_par == lanes else 1
