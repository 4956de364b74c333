"""Gives the nests that take longest a share of the chip, each where it gains most."""

from dataclasses import replace
from functools import cache

from pir.graph.program.nodes import (
    Access,
    Block,
    Loop,
    Nest,
    Program,
    Reduce,
    Statement,
    Value,
    walk,
)
from pir.graph.program.rewrite import substitute
from pir.passes.schedule.blocking.anatomy import Anatomy, is_regular
from pir.passes.schedule.blocking.build import build
from pir.passes.schedule.blocking.forecast import Forecaster
from pir.passes.schedule.blocking.schedule import Cut, plain
from pir.passes.schedule.blocking.search import Option, search
from pir.passes.schedule.lanes import Chooser
from pir.passes.schedule.sites import Sites, share_of
from pir.passes.state import ProgramState
from tungsten.arch import Arch
from tungsten.grid import site_counts

_WORTHWHILE = 0.01  # of the whole run: a step that gains less is a tie, and fewer units win
_SHORTEST_RUN = 2000  # cycles, below which nothing is worth more units


def block_nests(state: ProgramState) -> None:
    planner = Planner(state.program, state.arch, state.attempt.share)
    results: dict[Value, Value] = {}
    for anatomy, option in planner.choose(
        state.program.body, state.attempt.options.is_loaded
    ).items():
        if option is not planner.plain[anatomy]:
            nest, block = anatomy.nest, planner.sites[anatomy.nest].block
            state.decide((anatomy.reduce or nest).loc, _describe(anatomy, option))
            statements, value = build(anatomy, option.schedule)
            block[block.index(nest) : block.index(nest) + 1] = statements
            if isinstance(nest, Reduce) and value:
                results[nest] = value
    substitute(state.program, results)


class Planner:
    def __init__(self, program: Program, arch: Arch, share: float) -> None:
        self.arch, self.share = arch, share
        self.sites = sites = Sites(program)
        nests = [x for x in sites if isinstance(x, Nest) and not sites.nest_of(x) and is_regular(x)]
        nests = [x for x in nests if not _is_streamed(sites[x].around)]
        self.anatomies: dict[Statement, Anatomy] = {x: Anatomy(x, sites.facts) for x in nests}
        self.times = {a: sites.repeats(sites[x].around) for x, a in self.anatomies.items()}
        self.plain = {each: _as_expanded(each, arch) for each in self.times}
        self.front = cache(lambda anatomy: search(anatomy, arch))
        tiles = site_counts(arch)
        self.whole_load = arch.load.cycles(tiles["pcu"] + tiles["pmu"])

    def choose(self, block: Block, is_loaded: bool) -> dict[Anatomy, Option]:
        """The schedules of the nests in some statements that have the chip to themselves.

        If loading them counts in the run, a tile must gain more than its load takes.
        """
        inside = list(walk(block))
        chosen = {a: self.plain[a] for a in map(self.anatomies.get, inside) if a}
        elsewhere = max(map(self._firings, inside), default=0)
        room = self.share - share_of(block, self.arch)
        while room > 0 and (total := elsewhere + self._cycles(chosen)) > _SHORTEST_RUN:
            least, steps = _WORTHWHILE * total, []
            for each, (now, _) in chosen.items():
                for option in self.front(each) if self.times[each] * now.cycles > least else ():
                    cost = option.forecast.share - now.share
                    gain = self.times[each] * (now.cycles - option.forecast.cycles)
                    gain -= is_loaded * cost * self.whole_load
                    if gain > least and cost <= room:
                        steps.append((gain / max(cost, 1e-6), cost, each, option))
            if not steps:
                break
            _, cost, best, option = max(steps, key=lambda step: step[0])
            chosen[best], room = option, room - cost
        return chosen

    def time_alone(self, block: Block, is_loaded: bool) -> float:
        """The cycles that some statements take as a section."""
        chosen = self.choose(block, is_loaded)
        share = share_of(block, self.arch) + sum(each.forecast.share for each in chosen.values())
        return self._cycles(chosen) + is_loaded * share * self.whole_load

    def _cycles(self, chosen: dict[Anatomy, Option]) -> float:
        return sum(self.times[each] * option.forecast.cycles for each, option in chosen.items())

    def _firings(self, statement: Statement) -> float:
        """Of an access that no schedule will speed up."""
        nest = self.sites.nest_of(statement)
        if not isinstance(statement, Access) or nest in self.anatomies:
            return 0
        return self.sites.repeats(self.sites[statement].around) / (self.arch.lanes if nest else 1)


def _is_streamed(around: tuple[Statement, ...]) -> bool:
    """It then keeps pace with its neighbours, and more units would gain nothing."""
    return any(isinstance(each, Loop) and each.streams_rows for each in around)


def _as_expanded(anatomy: Anatomy, arch: Arch) -> Option:
    """What `ExpandNests` makes of a nest that is left to it."""
    chooser, nest, inner = Chooser(arch, anatomy.facts), anatomy.nest, anatomy.reduce
    choice = chooser.best(nest)
    if inner and inner is not nest and not choice.by_rows:
        nest, choice = inner, chooser.best(inner)
    schedule = plain(anatomy, anatomy.numbers[nest.indices[choice.axis]])
    if choice.by_rows:  # one row at a time
        rows = [n for n in anatomy.parallel if n != schedule.lane_axis]
        cuts = (Cut(cut.size, 1, 1) if n in rows else cut for n, cut in enumerate(schedule.cuts))
        schedule = replace(schedule, cuts=tuple(cuts))
    return Option(Forecaster(anatomy, arch)(schedule), schedule)


def _describe(anatomy: Anatomy, option: Option) -> str:
    (cycles, share), schedule = option
    cuts = ", ".join(
        f"{axis.variable.name} is {cut.tiles} x {cut.copies} x {cut.size}"
        for axis, cut in zip(anatomy.axes, schedule.cuts, strict=True)
    )
    staged = " and ".join(anatomy.operands[n].loads[0].memory.name for n in sorted(schedule.staged))
    return (
        f"in tiles x copies x points, {cuts}; lanes on"
        f" {anatomy.axes[schedule.lane_axis].variable.name}; {staged or 'nothing'} staged, by up to"
        f" {schedule.streams} streams; about {cycles:,.0f} cycles, on {share:.0%} of the chip"
    )
