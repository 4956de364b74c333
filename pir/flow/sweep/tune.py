"""Searching a grid for the fewest cycles or the least energy, in few simulations.

Each round first follows the diagnosis: it raises a key that limits the best point so far. The
rest of the round goes where a Gaussian process over the logarithm of that expects the most
gain, weighted by a second process's odds that the point fits.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pir.flow.sweep.grid import Axis, Grid, Point

Floats = NDArray[np.float64]
Rows = Mapping[Point, Mapping[str, Any]]

GOALS = {"cycles": ("cycles",), "energy": ("joules",), "edp": ("cycles", "joules")}  # products
SHARE = 5  # it simulates one point in so many
FEWEST = 8  # or this many, of a small grid
ROUND = 2  # points at a time; not the number of workers, so that the search is repeatable
_NOISE = 1e-3
_LENGTH = 0.9  # the distance, in whole axes, over which points are alike


def score(row: Mapping[str, Any], goal: str) -> float:
    """The logarithm of what is to be least."""
    return sum(math.log(row[name] or 1) for name in GOALS[goal])


class Tuner:
    def __init__(self, grid: Grid, goal: str = "cycles", points: Sequence[Point] = ()) -> None:
        """`points` are those that it may try, if not all."""
        self.grid, self.goal, self.points = grid, goal, points or grid.points
        self.budget = max(len(self.points) // SHARE, min(len(self.points), FEWEST))
        positions = np.array(self.points).T
        self.features = np.hstack(
            [_features(axis)[at] for axis, at in zip(grid.axes, positions, strict=True)]
        )
        self.number = {point: number for number, point in enumerate(self.points)}

    def propose(self, rows: Rows) -> list[Point]:
        """The points to run next; none once the budget is spent."""
        chosen: list[Point] = []
        rows = {point: row for point, row in rows.items() if point in self.number}
        wanted = min(ROUND, self.budget - len(rows))
        costs = {p: score(r, self.goal) for p, r in rows.items() if r["status"] == "passed"}
        if costs and wanted > 0:
            best = min(costs, key=costs.__getitem__)
            advised = self._raised(best, rows[best]["limited_by"].split())
            chosen += [point for point in advised if point in self.number and point not in rows][:1]
        while len(chosen) < wanted:
            promise = self._promise(rows, costs, chosen)
            promise[[self.number[point] for point in (*rows, *chosen)]] = -np.inf
            chosen.append(self.points[int(np.argmax(promise))])
        return chosen

    def _raised(self, point: Point, keys: list[str]) -> Iterator[Point]:
        """The neighbours of a point with the next larger value, or any other, of these keys."""
        for key in keys:
            place = self.grid.keys.index(key)
            values = self.grid.axes[place].values
            others = list(range(len(values)))
            if _is_ordered(self.grid.axes[place]):
                larger = [at for at in others if values[at] > values[point[place]]]
                others = sorted(larger, key=values.__getitem__)[:1]
            yield from ((*point[:place], at, *point[place + 1 :]) for at in others)

    def _promise(self, rows: Rows, costs: dict[Point, float], pending: list[Point]) -> Floats:
        if not costs:
            # The middle first, and then ever smaller points until one fits.
            target = 0.0 if rows else 0.5
            start: Floats = -np.square(self.features - target).sum(axis=1)
            return start
        mean, _ = self._regress(costs)
        # A pending point is taken to turn out as expected, which sends the next one elsewhere.
        mean, spread = self._regress(costs | {p: float(mean[self.number[p]]) for p in pending})
        gain = min(costs.values()) - mean
        z = gain / spread
        expected: Floats = gain * _below(z) + spread * np.exp(-z * z / 2) / math.sqrt(2 * math.pi)
        if len(costs) < len(rows):
            fits, doubt = self._regress({point: 1.0 if point in costs else -1.0 for point in rows})
            expected *= _below(fits / doubt) ** 2
        return expected

    def _regress(self, seen: Mapping[Point, float]) -> tuple[Floats, Floats]:
        """The mean and standard deviation at every point of the grid."""
        known = [self.number[point] for point in seen]
        target = np.array(list(seen.values()))
        centre, scale = target.mean(), max(target.std(), 0.25)
        cross = _covariance(self.features, self.features[known])
        inverse = np.linalg.inv(cross[known] + _NOISE * np.eye(len(known)))
        own = 1 + np.square(self.features - 0.5).sum(axis=1)
        variance = own - np.einsum("ij,ij->i", cross @ inverse, cross)
        return centre + cross @ inverse @ (target - centre), scale * np.sqrt(variance.clip(1e-9))


def _covariance(a: Floats, b: Floats) -> Floats:
    """A trend along each axis, plus a Matérn 5/2 kernel for the rest."""
    squares = np.square(a).sum(axis=1)[:, None] + np.square(b).sum(axis=1) - 2 * a @ b.T
    r = np.sqrt(5 * squares.clip(0)) / _LENGTH
    covariance: Floats = (1 + r + r * r / 3) * np.exp(-r) + (a - 0.5) @ (b - 0.5).T
    return covariance


def _below(z: Floats) -> Floats:
    """The normal distribution function."""
    return np.array([math.erfc(-each / math.sqrt(2)) / 2 for each in z])


def _is_ordered(axis: Axis) -> bool:
    return all(isinstance(value, int | float) for value in axis.values)


def _features(axis: Axis) -> Floats:
    """For each value, its rank scaled to 0..1, or for names a column each."""
    if not _is_ordered(axis):
        return np.eye(len(axis.values)) / math.sqrt(2)
    ranks = np.argsort(np.argsort(axis.values)).astype(np.float64)
    return ranks[:, None] / max(len(ranks) - 1, 1)
