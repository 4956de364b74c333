"""What other `par`s would do to a design's work and to its units, without compiling it again.

It is hopeful: copies of a loop get scratchpads and ports of their own, and share only DRAM.
"""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from math import ceil, prod
from typing import NamedTuple

from pir.cost.work import DRAM, Step, Work
from tungsten.grid import site_counts
from tungsten.netlist import Netlist


class Widening(NamedTuple):
    """How many times as many lanes and copies a loop has."""

    lanes: float
    copies: float


Widenings = Mapping[int | None, Widening]  # by the loop's label


def widened(work: Work, widenings: Widenings) -> Work:
    """Each step stands for all the new copies of itself."""
    steps = [_widened(step, widenings) for step in work.steps]
    arcs = []
    for arc in work.arcs:
        loop = steps[arc.target].loops[arc.taken_at - 1] if arc.is_recurrence else None
        if loop is not None and loop in widenings:
            arc = replace(arc, initial=max(1, arc.initial // prod(widenings[loop])))
        arcs.append(arc)
    return Work(steps, arcs)


def _widened(step: Step, widenings: Widenings) -> Step:
    if widenings.keys().isdisjoint(step.loops):
        return step
    trips = [
        _fewer(count, prod(widenings[loop])) if loop in widenings else count
        for count, loop in zip(step.trips, step.loops, strict=True)
    ]
    lanes = widenings[step.loops[-1]].lanes if step.loops[-1] in widenings else 1
    lanes = min(lanes, max(1, step.trips[-1]))
    loads = dict(step.loads)
    if DRAM in loads:
        loads[DRAM] *= step.firings / (prod(trips) or 1)
        loads[DRAM] /= prod(widenings[n].copies for n in step.rereading if n in widenings)
    interval = max(step.interval, step.bursts * lanes)
    return replace(step, trips=trips, loads=loads, interval=interval)


def _fewer(trips: float, times: float) -> float:
    """A fraction is the mean of counts that vary, and each of those is rounded up."""
    if trips == int(trips):
        return ceil(trips / times - 1e-9)
    return max(min(1, trips), trips / times + (1 - 1 / times) / 2)


class Units:
    """The units of a design, by the loops that they work in."""

    def __init__(self, netlist: Netlist, work: Work) -> None:
        self._sites = site_counts(netlist.arch)
        nests: dict[int, list[tuple[int | None, ...]]] = defaultdict(list)
        for step in work.steps:
            nests[step.unit].append(tuple(step.loops))
        self._shares: dict[tuple[str, tuple[int | None, ...]], float] = defaultdict(float)
        for number, unit in enumerate(netlist.units):
            for nest in nests[number] or [()]:
                self._shares[unit.kind, nest] += 1 / max(1, len(nests[number]))

    def needed(self, widenings: Widenings) -> dict[str, float]:
        """By kind."""
        needs: dict[str, float] = defaultdict(float)
        for (kind, nest), share in self._shares.items():
            needs[kind] += share * prod(widenings[n].copies for n in nest if n in widenings)
        return needs

    def fullness(self, widenings: Widenings) -> float:
        """The share of the scarcest kind of tile. Streams can share MCs, and PCUs do as DAGs."""
        needs, sites = self.needed(widenings), self._sites
        pcus = needs["pcu"] + max(0, needs["dag"] - sites["dag"])
        return max(pcus / max(1, sites["pcu"]), needs["pmu"] / max(1, sites["pmu"]))
