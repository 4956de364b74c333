"""A seeded, bounded search for a nest's best schedules, on small and large shares of the chip.

It keeps the best so far for each choice of lanes and each size, and varies those. A change that
makes a schedule larger or smaller may so improve on another size's, and little work is lost.
"""

from collections.abc import Callable, Iterator
from functools import lru_cache
from math import inf, log, prod
from random import Random
from typing import NamedTuple

from pir.passes.schedule.blocking.anatomy import Anatomy
from pir.passes.schedule.blocking.forecast import Forecast, Forecaster
from pir.passes.schedule.blocking.schedule import Lead, Schedule, is_legal, led_by, tiled, varied
from pir.passes.schedule.sites import tiles_on

_STEPS, _MOST_STEPS = 150, 4000  # times the cube of the number of axes
_MUCH_WORK, _MOST_EFFORT = 1 << 28, 4  # points that are worth those steps once more
_WANDERING = 1 / 40  # of the steps, from each start, since that may be far from legal
_MOST_LANE_AXES = 3
_SMALLEST, _SIZE_STEP = 0.02, 0.3  # sizes are steps in the logarithm of the share
_AGAIN = 0.55  # the chance of one more change in the same step
_GREED = 0.4  # the chance of taking a size's best choice of lanes
_THRIFT = 0.1  # what a cycle of DRAM counts for, since other nests may need it


class Option(NamedTuple):
    forecast: Forecast
    schedule: Schedule
    size: float  # its share of the chip, mostly that of the scarcest kind of tile

    @property
    def cost(self) -> float:
        return self.forecast.cycles + _THRIFT * self.forecast.in_dram


def search(forecaster: Forecaster, lead: Lead | None = None) -> list[Option]:
    """Those that no other beats in both time and size. Like nests are searched only once."""
    front = _remembered(_key(forecaster, lead))
    if not front:
        for option in sorted(_tried(forecaster, lead), key=lambda x: (x.size, x.cost)):
            if not front or option.cost < front[-1].cost:
                front.append(option)
    return front


def search_ahead(forecasters: list[Forecaster], map: Callable[..., Iterator[list[Option]]]) -> None:
    """Has `search` find its answers ready, from a `map` that may work them out side by side."""
    new = {key: x for x in forecasters if not _remembered(key := _key(x, None))}
    for key, front in zip(new, map(search, [*new.values()]), strict=True):
        _remembered(key)[:] = front


def _key(forecaster: Forecaster, lead: Lead | None) -> str:
    return repr((forecaster.arch, _lane_axes(forecaster.anatomy), forecaster.outline(), lead))


@lru_cache(maxsize=1024)
def _remembered(key: str) -> list[Option]:
    return []


def _tried(forecaster: Forecaster, lead: Lead | None) -> list[Option]:
    anatomy, arch, rng = forecaster.anatomy, forecaster.arch, Random(0)
    seen, options, chip = set[Schedule](), list[Option](), tiles_on(arch)
    best: dict[int, dict[int, tuple[float, Schedule]]] = {}  # by size, and then by lane axis

    def consider(schedule: Schedule) -> None:
        schedule = led_by(lead, schedule, anatomy) if lead else schedule
        is_new = schedule not in seen
        seen.add(schedule)
        if is_new and is_legal(schedule, anatomy, arch):
            forecast = forecaster(schedule)
            share, count = forecast.tiles.share(chip), forecast.tiles.count / chip.count
            if share <= 1 and forecast.cycles < inf:
                options.append(option := Option(forecast, schedule, 0.9 * share + 0.1 * count))
                size = log(option.size + _SMALLEST)
                loss = log(option.cost) + _SIZE_STEP * size
                rivals = best.setdefault(int(size / _SIZE_STEP), {})
                if schedule.lane_axis not in rivals or loss < rivals[schedule.lane_axis][0]:
                    rivals[schedule.lane_axis] = loss, schedule

    effort = min(max(1, prod(axis.extent for axis in anatomy.axes) // _MUCH_WORK), _MOST_EFFORT)
    steps = effort * min(_STEPS * len(anatomy.axes) ** 3, _MOST_STEPS)
    for axis in _lane_axes(anatomy):
        schedule = tiled(anatomy, axis, arch.lanes)
        for _ in range(int(steps * _WANDERING)):
            consider(schedule)
            schedule = varied(schedule, anatomy, arch.lanes, rng)
    for _ in range(steps if best else 0):
        parents = [*rng.choice([*best.values()]).values()]
        is_greedy = rng.random() < _GREED
        _, schedule = min(parents, key=lambda each: each[0]) if is_greedy else rng.choice(parents)
        schedule = varied(schedule, anatomy, arch.lanes, rng)
        while rng.random() < _AGAIN:
            schedule = varied(schedule, anatomy, arch.lanes, rng)
        consider(schedule)
    return options


def _lane_axes(anatomy: Anatomy) -> list[int]:
    """Those along which most accesses are dense, and then the longest."""

    def merit(axis: int) -> tuple[bool, int, int]:
        dense, extent = (
            sum(steps[axis] == 1 for steps in anatomy.steps.values()),
            anatomy.axes[axis].extent,
        )
        return extent >= 8, dense, extent

    return sorted(range(len(anatomy.axes)), key=merit, reverse=True)[:_MOST_LANE_AXES]
