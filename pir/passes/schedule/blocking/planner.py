"""Gives the nests that take longest a share of the chip, each where it gains most."""

from collections.abc import Callable, Iterator
from functools import cache
from operator import sub
from typing import NamedTuple

from msgspec.structs import replace

from pir.graph.program.nodes import (
    Access,
    Block,
    Index,
    Loop,
    Memory,
    Nest,
    Program,
    Statement,
    walk,
)
from pir.passes.schedule.blocking.anatomy import Anatomy, is_regular
from pir.passes.schedule.blocking.forecast import Forecaster, longest
from pir.passes.schedule.blocking.pipelines import Pipeline, pipelines_in
from pir.passes.schedule.blocking.schedule import Cut, Lead, plain
from pir.passes.schedule.blocking.search import Option, search, search_ahead
from pir.passes.schedule.lanes import Chooser
from pir.passes.schedule.sites import Sites, Tiles, pmus_for, tiles_for, tiles_on
from tungsten.arch import Arch

_WORTHWHILE = 0.01  # of the whole run: a step that gains less is a tie, and fewer units win
_SHORTEST_RUN = 2000  # cycles, below which nothing is worth more units

Stage = Anatomy | Pipeline  # what has a time of its own


class Way(NamedTuple):
    """To run a stage."""

    cycles: float
    tiles: Tiles
    options: dict[Anatomy, Option]  # but for a nest that is left as it is


class Plan(NamedTuple):
    cycles: float  # with those of loading it, if they count
    tiles: Tiles
    ways: dict[Stage, Way]


class Planner:
    def __init__(self, program: Program, arch: Arch, share: float) -> None:
        self.arch, self.share = arch, share
        self.sites = sites = Sites(program)
        nests = [x for x in sites if isinstance(x, Nest) and not sites.nest_of(x) and is_regular(x)]
        nests = [x for x in nests if not _is_streamed(sites[x].around)]
        self.anatomies: dict[Statement, Anatomy] = {x: Anatomy(x, sites.facts) for x in nests}
        self.times = {a: sites.repeats(sites[x].around) for x, a in self.anatomies.items()}
        self.plain = {each: self._as_expanded(each) for each in self.times}
        self.ways = cache(lambda stage: list(self._ways(stage)))
        self.chip = tiles_on(arch)
        self.tile_load = arch.load.tile_bytes / arch.load.bytes_per_cycle

    def search_ahead(self, map: Callable[..., Iterator[list[Option]]]) -> None:
        slow = [each for each, way in self.plain.items() if way.cycles > _SHORTEST_RUN]
        search_ahead([Forecaster(each, self.arch) for each in slow], map)

    def plan(self, block: Block, is_loaded: bool) -> Plan:
        """For some statements that have the chip to themselves.

        If loading them counts in the run, a tile must gain more than its load takes.
        """
        in_turn = self._shared_out(block, [], is_loaded)
        if in_turn.cycles <= _SHORTEST_RUN:
            return in_turn
        pipelines = [x for x in pipelines_in(block, self.sites, self.arch) if self.ways(x)]
        overlapped = self._shared_out(block, pipelines, is_loaded) if pipelines else in_turn
        is_better = self._fit(overlapped.tiles) and overlapped.cycles < in_turn.cycles
        return overlapped if is_better else in_turn

    def _shared_out(self, block: Block, pipelines: list[Pipeline], is_loaded: bool) -> Plan:
        members = {statement for each in pipelines for statement, _ in each.leads}
        others = [each for each in block if each not in members]
        ways: dict[Stage, Way] = {each: self.ways(each)[0] for each in pipelines}
        ways |= {a: self.plain[a] for a in map(self.anatomies.get, walk(others)) if a}
        # The tiles of a nest that is left as it is are among those of the block.
        used = sum((ways[each].tiles for each in pipelines), tiles_for(block, self.arch))
        total = sum(map(self._unscheduled, others)) + sum(way.cycles for way in ways.values())
        load = is_loaded * self.tile_load
        while self._fit(used) and total > _SHORTEST_RUN:
            least, steps = _WORTHWHILE * total, []
            for stage, now in ways.items():
                for way in self.ways(stage) if now.cycles > least else ():
                    more = way.tiles - now.tiles
                    gain = now.cycles - way.cycles - more.count * load
                    if gain > least and self._fit(used + more):
                        steps.append((gain / max(more.share(self.chip), 1e-6), stage, way))
            if not steps:
                break
            _, best, way = max(steps, key=lambda step: step[0])
            used, total = (
                used + way.tiles - ways[best].tiles,
                total + way.cycles - ways[best].cycles,
            )
            ways[best] = way
        return Plan(total + used.count * load, used, ways)

    def _fit(self, tiles: Tiles) -> bool:
        return tiles.share(self.chip) <= self.share

    def _ways(self, stage: Stage) -> Iterator[Way]:
        """The smallest first."""
        if isinstance(stage, Anatomy):
            for option in search(Forecaster(stage, self.arch)):
                cycles, tiles, *_ = option.forecast
                yield Way(self.times[stage] * cycles, tiles, {stage: option})
            return
        fronts = {
            anatomy: self._front(anatomy, lead, stage)
            for statement, lead in stage.leads
            if (anatomy := self.anatomies.get(statement))
        }
        fixed = [self._unscheduled(statement) for statement, _ in stage.leads]
        # Each temporary has one PMU, in place of those that it may have been given whole.
        given = sum(pmus_for(each, self.arch) for each, _ in stage.widths if each.space == "sram")
        buffers = Tiles(pmus=len(stage.widths) - given)
        paces = {option.forecast.cycles for front in fronts.values() for option in front}
        for pace in sorted(paces, reverse=True) if all(fronts.values()) else ():
            options = {
                anatomy: next((each for each in front if each.forecast.cycles <= pace), front[-1])
                for anatomy, front in fronts.items()
            }
            times, sizes, in_dram, tails = zip(*(x.forecast for x in options.values()), strict=True)
            filling = sum([*times, *fixed]) / stage.tiles
            slowest = max([*map(sub, times, tails), *fixed]) + max(tails)
            cycles = longest(slowest, sum(in_dram)) + filling
            yield Way(cycles, sum(sizes, buffers), options)

    def _front(self, anatomy: Anatomy, lead: Index, pipeline: Pipeline) -> list[Option]:
        passed = frozenset[Memory](dict(pipeline.widths))
        forecaster = Forecaster(anatomy, self.arch, passed)
        return search(forecaster, Lead(anatomy.numbers[lead], pipeline.tiles))

    def _unscheduled(self, statement: Statement) -> float:
        """The most firings of an access in it that no schedule will speed up."""
        sites = self.sites
        return max(
            (
                sites.repeats(sites[each].around) / (self.arch.lanes if sites.nest_of(each) else 1)
                for each in walk([statement])
                if isinstance(each, Access) and sites.nest_of(each) not in self.anatomies
            ),
            default=0,
        )

    def _as_expanded(self, anatomy: Anatomy) -> Way:
        """What `ExpandNests` makes of a nest that is left to it."""
        chooser, nest, inner = Chooser(self.arch, anatomy.facts), anatomy.nest, anatomy.reduce
        choice = chooser.best(nest)
        if inner and inner is not nest and not choice.by_rows:
            nest, choice = inner, chooser.best(inner)
        schedule = plain(anatomy, anatomy.numbers[nest.indices[choice.axis]])
        if choice.by_rows:  # one row at a time
            rows = [n for n in anatomy.parallel if n != schedule.lane_axis]
            cuts = (Cut(x.size, 1, 1) if n in rows else x for n, x in enumerate(schedule.cuts))
            schedule = replace(schedule, cuts=tuple(cuts))
        cycles, tiles, *_ = Forecaster(anatomy, self.arch)(schedule)
        return Way(self.times[anatomy] * cycles, tiles, {})


def _is_streamed(around: tuple[Statement, ...]) -> bool:
    """It then keeps pace with its neighbours, and more units would gain nothing."""
    return any(isinstance(each, Loop) and each.streams_rows for each in around)
