"""Gives the nests that take longest a share of the chip, each where it gains most."""

from collections.abc import Iterator

from pir.graph.program.nodes import Access, Nest, Op, Reduce, Statement, Value
from pir.graph.program.rewrite import substitute
from pir.passes.schedule.blocking.anatomy import Anatomy, is_regular
from pir.passes.schedule.blocking.build import build
from pir.passes.schedule.blocking.forecast import Forecaster
from pir.passes.schedule.blocking.schedule import Schedule, plain
from pir.passes.schedule.blocking.search import Option, search
from pir.passes.schedule.sites import Sites
from pir.passes.state import ProgramState
from tungsten.arch import Arch
from tungsten.grid import site_counts

_WORTHWHILE = 0.02  # of the whole run: a step that gains less is a tie, and fewer units win
_SHORTEST_RUN = 2000  # cycles, below which nothing is worth more units


def block_nests(state: ProgramState) -> None:
    sites = Sites(state.program)
    nests = [each for each in sites if isinstance(each, Nest) and sites.nest_of(each) is None]
    anatomies = [Anatomy(nest, sites.facts) for nest in nests if is_regular(nest)]
    results: dict[Value, Value] = {}
    for anatomy, schedule in choose(anatomies, sites, state).items():
        nest, block = anatomy.nest, sites[anatomy.nest].block
        statements, value = build(anatomy, schedule)
        block[block.index(nest) : block.index(nest) + 1] = statements
        if isinstance(nest, Reduce) and value:
            results[nest] = value
    substitute(state.program, results)


def choose(anatomies: list[Anatomy], sites: Sites, state: ProgramState) -> dict[Anatomy, Schedule]:
    arch, times = state.arch, {each: sites.repeats(sites[each.nest].around) for each in anatomies}
    chosen = {each: min(_plain_options(each, arch), key=_cycles) for each in anatomies}
    elsewhere = _other_work(sites, {each.nest for each in anatomies}, arch)

    def least_gain() -> float:
        total = elsewhere + sum(times[each] * _cycles(chosen[each]) for each in anatomies)
        return _WORTHWHILE * total if total > _SHORTEST_RUN else float("inf")

    room = state.attempt.share - _share_used(sites, arch)
    fronts: dict[Anatomy, list[Option]] = {}
    while room > 0:
        steps, least = [], least_gain()
        for each, (now, _) in chosen.items():
            if times[each] * now.cycles > least and each not in fronts:
                fronts[each] = search(each, arch, room + now.share)
            for option in fronts.get(each, ()):
                gain = times[each] * (now.cycles - option.forecast.cycles)
                cost = option.forecast.share - now.share
                if gain > least and cost <= room:
                    steps.append((gain / max(cost, 1e-6), cost, each, option))
        if not steps:
            break
        _, cost, best, option = max(steps, key=lambda step: step[0])
        chosen[best], room = option, room - cost
    blocked = {each: option for each, option in chosen.items() if not option.schedule.is_plain}
    for each, option in blocked.items():
        state.decide(each.nest.loc, _describe(each, option))
    return {each: option.schedule for each, option in blocked.items()}


def _cycles(option: Option) -> float:
    return option.forecast.cycles


def _plain_options(anatomy: Anatomy, arch: Arch) -> Iterator[Option]:
    for schedule in (plain(anatomy, axis) for axis in range(len(anatomy.axes))):
        yield Option(Forecaster(anatomy, arch)(schedule), schedule)


def _other_work(sites: Sites, nests: set[Nest], arch: Arch) -> float:
    """About how long the busiest access outside these nests takes."""

    def firings(access: Statement) -> float:
        return sites.repeats(sites[access].around) / (arch.lanes if sites.nest_of(access) else 1)

    others = (x for x in sites if isinstance(x, Access) and sites.nest_of(x) not in nests)
    return max(map(firings, others), default=0)


def _share_used(sites: Sites, arch: Arch) -> float:
    """Of the chip, by the program as it stands."""
    tiles, scratchpads = site_counts(arch), [m for m in sites.allocs if m.space == "sram"]
    stages = sum(arch.stages_of(x.opcode, 1) if isinstance(x, Op) else 1 for x in sites)
    return max(
        stages / arch.pcu.stages / max(tiles["pcu"], 1), len(scratchpads) / max(tiles["pmu"], 1)
    )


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
