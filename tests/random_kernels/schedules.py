"""Compiles with random legal schedules and random cuts into sections."""

import contextlib
from random import Random
from unittest import mock

from pir.passes import lower
from pir.passes.schedule.blocking.choose import Planner
from pir.passes.schedule.blocking.forecast import Forecast
from pir.passes.schedule.blocking.schedule import is_legal, plain, varied
from pir.passes.schedule.blocking.search import Option
from pir.passes.schedule.sections.cuts import Cuts, further_cut
from pir.passes.schedule.sections.split import split

MOST_COPIES = 8


@contextlib.contextmanager
def random_schedules(seed):
    rng = Random(seed)

    def any_schedule(anatomy, arch):
        schedule = plain(anatomy, rng.randrange(len(anatomy.axes)))
        for _ in range(rng.randrange(30)):
            other = varied(schedule, anatomy, arch.lanes, rng)
            if is_legal(other, anatomy, arch) and other.copies(other.order) <= MOST_COPIES:
                schedule = other
        return schedule

    def at_random(planner, block, is_loaded):
        arch, schedules = planner.arch, {}
        for anatomy in planner.anatomies.values():
            schedules[anatomy] = Option(Forecast(0, 0), any_schedule(anatomy, arch))
        return schedules

    def cut_at_random(program, arch, options):
        chosen = Cuts()
        for _ in range(rng.choice([0, 1, 2, 4])):
            sections = split(program, chosen).sections
            chosen |= further_cut(rng.choice(sections).statements, arch)
        return chosen

    with (
        mock.patch.object(Planner, "choose", at_random),
        mock.patch.object(lower, "_first_cuts", cut_at_random),
        mock.patch.object(lower, "_faster_way", lower._as_asked),
    ):
        yield
