"""A sweep's page: cycles against units, with the points that nothing beats on both."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pir.views.pages.rendering import render

WIDTH, HEIGHT = 880, 500
LEFT, RIGHT, TOP, BOTTOM = 84, 30, 24, 56
LABEL_GAP = 16  # the least height between two labelled points


@dataclass
class _Point:
    row: Mapping[str, Any]
    label: str
    cycles: int | None  # None: the point did not finish
    units: int | None
    on_front: bool = False
    labelled: bool = False


class _Axis:
    """Logarithmic when its values span a factor of ten or more."""

    def __init__(self, values: list[int], start: float, end: float) -> None:
        low, high = min(values, default=0), max(values, default=1)
        self.logarithmic = low > 0 and high >= 10 * low
        self._start, self._end = start, end
        margin = 0.06 * (self._warp(high) - self._warp(low)) or 1
        self._low, self._high = self._warp(low) - margin, self._warp(high) + margin

    def _warp(self, value: float) -> float:
        return math.log10(value) if self.logarithmic else value

    def at(self, value: float) -> float:
        along = (self._warp(value) - self._low) / (self._high - self._low)
        return round(self._start + along * (self._end - self._start), 1)

    def ticks(self) -> list[int]:
        span = self._high - self._low
        rounds = [digit * 10**power for power in range(19) for digit in (1, 2, 5)]
        if self.logarithmic:
            chosen = rounds if span < 4 else rounds[::3]
            return [tick for tick in chosen if self._low <= math.log10(tick) <= self._high]
        step = next(step for step in rounds if span / step <= 8)
        return list(range(max(0, math.ceil(self._low / step)) * step, int(self._high) + 1, step))


def pareto_front(costs: Sequence[tuple[int, int]]) -> list[tuple[int, int]]:
    """The pairs that no other pair matches in one cost and beats in the other, in order."""
    front: list[tuple[int, int]] = []
    for cost in sorted(costs):
        if not front or cost[1] < front[-1][1]:
            front.append(cost)
    return front


def pareto_page(rows: Sequence[Mapping[str, Any]], keys: Sequence[str], title: str) -> str:
    """`rows` are the sweep's, as numbers or as the CSV's text; `keys` are the grid's."""
    points = [_point(row, keys) for row in rows]
    costs = [(p.units, p.cycles) for p in points if p.units is not None and p.cycles is not None]
    front = pareto_front(costs)
    x = _Axis([units for units, _ in costs], LEFT, WIDTH - RIGHT)
    y = _Axis([cycles for _, cycles in costs], HEIGHT - BOTTOM, TOP)
    last_label = -math.inf
    for cost in front:
        alike = [point for point in points if (point.units, point.cycles) == cost]
        for point in alike:
            point.on_front = True
        if y.at(cost[1]) - last_label >= LABEL_GAP:
            alike[0].labelled, last_label = True, y.at(cost[1])
    points.sort(key=lambda p: (not p.on_front, p.cycles is None, p.cycles or 0))
    frame = {"left": LEFT, "right": WIDTH - RIGHT, "top": TOP, "bottom": HEIGHT - BOTTOM}
    return render(
        "pareto.html",
        name=title,
        heading="Sweep",
        navigation=[],
        keys=keys,
        points=points,
        front=front,
        x=x,
        y=y,
        frame=frame | {"width": WIDTH, "height": HEIGHT},
    )


def _point(row: Mapping[str, Any], keys: Sequence[str]) -> _Point:
    counts = [_whole(row.get(kind)) for kind in ("pcu", "pmu", "dag")]
    units = None if None in counts else sum(filter(None, counts))
    finished = row.get("status") in ("passed", "done") and units is not None
    label = " ".join(f"{key}={row.get(key, '')}" for key in keys)
    return _Point(row, label, _whole(row.get("cycles")) if finished else None, units)


def _whole(value: object) -> int | None:
    return int(str(value)) if str(value).isdecimal() else None
