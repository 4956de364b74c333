"""Compiles with random legal schedules in place of the chosen ones."""

from random import Random
from unittest import mock

from pir.passes.schedule.blocking import choose
from pir.passes.schedule.blocking.schedule import is_legal, plain, varied

MOST_COPIES = 8


def random_schedules(seed):
    rng = Random(seed)

    def any_schedule(anatomy, arch):
        schedule = plain(anatomy, rng.randrange(len(anatomy.axes)))
        for _ in range(rng.randrange(30)):
            other = varied(schedule, anatomy, arch.lanes, rng)
            if is_legal(other, anatomy, arch) and other.copies(other.order) <= MOST_COPIES:
                schedule = other
        return schedule

    def at_random(anatomies, sites, state):
        return {each: any_schedule(each, state.arch) for each in anatomies}

    return mock.patch.object(choose, "choose", at_random)
