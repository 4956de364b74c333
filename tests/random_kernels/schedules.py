"""Compiles with random legal schedules and random cuts into sections."""

import contextlib
from random import Random
from unittest import mock

from pir.passes import lower
from pir.passes.schedule.blocking import pipelines
from pir.passes.schedule.blocking.forecast import Forecast
from pir.passes.schedule.blocking.planner import Plan, Planner, Way
from pir.passes.schedule.blocking.schedule import Lead, is_legal, led_by, plain, varied
from pir.passes.schedule.blocking.search import Option
from pir.passes.schedule.sections.cuts import Cuts, further_cut
from pir.passes.schedule.sections.split import split
from pir.passes.schedule.sites import Tiles

MOST_COPIES = 8


@contextlib.contextmanager
def random_schedules(seed):
    rng = Random(seed)

    def any_option(anatomy, arch, lead):
        def led(schedule):
            return led_by(lead, schedule, anatomy) if lead else schedule

        schedule = led(plain(anatomy, rng.randrange(len(anatomy.axes))))
        for _ in range(rng.randrange(30)):
            other = led(varied(schedule, anatomy, arch.lanes, rng))
            if is_legal(other, anatomy, arch) and other.copies(other.order) <= MOST_COPIES:
                schedule = other
        return Option(Forecast(0, Tiles(), 0, 0), schedule, 0)

    def at_random(planner, block, is_loaded):
        arch, left, stages = planner.arch, dict(planner.anatomies), {}
        for pipeline in pipelines.pipelines_in(block, planner.sites, arch):
            if rng.random() < 0.8:
                members = {left.pop(x): lead for x, lead in pipeline.leads if x in left}
                stages[pipeline] = {
                    a: Lead(a.numbers[x], pipeline.tiles) for a, x in members.items()
                }
        stages |= {anatomy: {anatomy: None} for anatomy in left.values()}
        ways = {
            stage: Way(0, Tiles(), {a: any_option(a, arch, lead) for a, lead in leads.items()})
            for stage, leads in stages.items()
        }
        return Plan(0, Tiles(), ways)

    def cut_at_random(program, arch, options):
        chosen = Cuts()
        for _ in range(rng.choice([0, 1, 2, 4])):
            sections = split(program, chosen).sections
            chosen |= further_cut(rng.choice(sections).statements, arch)
        return chosen

    with (
        mock.patch.object(Planner, "plan", at_random),
        mock.patch.object(pipelines, "_TILE_COUNTS", range(2, 65)),
        mock.patch.object(pipelines, "_merit", lambda *_: rng.random()),
        mock.patch.object(lower, "_first_cuts", cut_at_random),
        mock.patch.object(lower, "_faster_way", lower._as_asked),
    ):
        yield
