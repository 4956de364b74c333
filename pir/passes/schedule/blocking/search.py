"""A seeded, bounded search for a nest's best schedules, on small and large shares of the chip."""

from functools import cache, lru_cache
from math import exp, inf, log
from random import Random
from typing import NamedTuple

from pir.passes.schedule.blocking.anatomy import Anatomy
from pir.passes.schedule.blocking.forecast import Forecast, Forecaster
from pir.passes.schedule.blocking.schedule import Schedule, is_legal, tiled, varied
from tungsten.arch import Arch

_SHARES = (
    1 / 32,
    1 / 12,
    1 / 5,
    1 / 3,
    1 / 2,
    2 / 3,
    0.84,
)  # of the chip, for which it anneals in turn
_STEPS = 130  # for each share and axis
_MOST_LANE_AXES = 3
_HOTTEST = 0.04  # a schedule this much slower is taken about one time in three, at first
_AGAIN = 0.3  # the chance of one more change in the same step
_POLISHES = 5  # of the fastest
_HOPELESS = 1.6  # times as slow as the best, for a choice of lanes to be given up


class Option(NamedTuple):
    forecast: Forecast
    schedule: Schedule


def search(anatomy: Anatomy, arch: Arch) -> list[Option]:
    """Those that no other beats in both time and size. Like nests are searched only once."""
    forecaster = Forecaster(anatomy, arch)
    front = _remembered(repr((arch, _lane_axes(anatomy), forecaster.outline())))
    if not front:
        front += _search(forecaster)
    return front


@lru_cache(maxsize=256)
def _remembered(key: str) -> list[Option]:
    return []


def _search(forecaster: Forecaster) -> list[Option]:
    anatomy, arch, rng, seen = forecaster.anatomy, forecaster.arch, Random(0), list[Option]()
    steps = _STEPS * min(len(anatomy.axes), 5)

    @cache
    def forecast(schedule: Schedule) -> Forecast:
        if not is_legal(schedule, anatomy, arch):
            return Forecast(inf, inf)
        seen.append(Option(forecaster(schedule), schedule))
        return seen[-1].forecast

    def anneal(start: Schedule, share: float) -> tuple[float, Schedule]:
        def cost(schedule: Schedule) -> float:
            cycles, taken = forecast(schedule)
            return log(cycles) + 0.02 * log(taken + 1e-3) + 3 * log(max(1, taken / share))

        now = best = cost(start), start
        for step in range(steps):
            other = varied(now[1], anatomy, arch.lanes, rng)
            while rng.random() < _AGAIN:
                other = varied(other, anatomy, arch.lanes, rng)
            own = cost(other)
            loss, heat = own - now[0], _HOTTEST * (1 - step / steps)
            if not loss > 0 or rng.random() < exp(-loss / heat):
                now = own, other
                best = now if own < best[0] else best
        return best

    starts = [tiled(anatomy, axis, arch.lanes) for axis in _lane_axes(anatomy)]
    for share in _SHARES:
        found = [anneal(start, share) for start in starts]
        least, winner = min(found, key=lambda each: each[0])
        starts = [best for cost, best in found if not cost > least + log(_HOPELESS)]
        if forecast(winner).share < share / 3:  # something else limits it
            break
    for _ in range(_POLISHES):
        least, winner = min((least, winner), anneal(winner, share), key=lambda each: each[0])

    front: list[Option] = []
    for option in sorted(seen, key=lambda option: option.forecast[::-1]):
        if not front or option.forecast.cycles < front[-1].forecast.cycles:
            front.append(option)
    return front


def _lane_axes(anatomy: Anatomy) -> list[int]:
    """Those along which most accesses are dense, and then the longest."""

    def merit(axis: int) -> tuple[bool, int, int]:
        dense, extent = (
            sum(steps[axis] == 1 for steps in anatomy.steps.values()),
            anatomy.axes[axis].extent,
        )
        return extent >= 8, dense, extent

    return sorted(range(len(anatomy.axes)), key=merit, reverse=True)[:_MOST_LANE_AXES]
