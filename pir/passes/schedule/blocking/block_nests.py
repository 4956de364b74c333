"""Writes out the nests that are worth a share of the chip, each with its best schedule."""

from pir.graph.program.nodes import Reduce, Value
from pir.graph.program.rewrite import substitute
from pir.passes.schedule.blocking.anatomy import Anatomy
from pir.passes.schedule.blocking.build import build
from pir.passes.schedule.blocking.pipelines import Pipeline
from pir.passes.schedule.blocking.planner import Planner
from pir.passes.schedule.blocking.search import Option
from pir.passes.schedule.blocking.weave import weave
from pir.passes.state import ProgramState


def block_nests(state: ProgramState) -> None:
    planner = Planner(state.program, state.arch, state.attempt.share)
    plan = planner.plan(state.program.body, state.attempt.options.is_loaded)
    results: dict[Value, Value] = {}
    for stage, way in plan.ways.items():
        schedules = {anatomy: option.schedule for anatomy, option in way.options.items()}
        for anatomy, option in way.options.items():
            state.decide((anatomy.reduce or anatomy.nest).loc, _describe(anatomy, option))
        if isinstance(stage, Pipeline):
            told = f"{len(stage.leads)} statements overlap, on one of {stage.tiles} tiles at a time"
            state.decide(stage.leads[0][0].loc, f"{told}; about {way.cycles:,.0f} cycles")
            weave(stage, schedules, planner.sites, state.arch)
        elif schedules:
            nest, block = stage.nest, planner.sites[stage.nest].block
            statements, value = build(stage, schedules[stage], state.arch)
            block[block.index(nest) : block.index(nest) + 1] = statements
            if isinstance(nest, Reduce) and value:
                results[nest] = value
    substitute(state.program, results)


def _describe(anatomy: Anatomy, option: Option) -> str:
    (cycles, tiles, *_), schedule, _ = option
    cuts = ", ".join(
        f"{axis.variable.name} is {cut.tiles} x {cut.copies} x {cut.size}"
        for axis, cut in zip(anatomy.axes, schedule.cuts, strict=True)
    )
    staged = " and ".join(anatomy.operands[n].loads[0].memory.name for n in sorted(schedule.staged))
    return (
        f"in tiles x copies x points, {cuts}; lanes on"
        f" {anatomy.axes[schedule.lane_axis].variable.name}; {staged or 'nothing'} staged, by up to"
        f" {schedule.streams} streams; about {cycles:,.0f} cycles,"
        f" on {tiles.pcus:.0f} PCUs and {tiles.pmus:.0f} PMUs"
    )
