"""The inner loop of placement: moves and swaps of units, accepted by Metropolis's rule.

All arithmetic is on integers and the generator is this module's own, so that one seed gives one
placement on every machine, compiled or not.
"""

import math
from array import array

MODULUS = 2**31 - 1  # of Park and Miller's generator

# 1024 times the quantiles of the exponential distribution. A move that costs less than the
# temperature times one of these, drawn at random, is accepted with probability exp(-cost / T).
_QUANTILES = [round(-1024 * math.log((i + 0.5) / 1024)) for i in range(1024)]


class Annealer:
    """Units on a grid of cells. The cost has three parts:

    - for each pair of tied units, the tie's weight times the hops between their nearest corners;
    - for each unit, its `pull` times the hops to the north edge, where the host is;
    - for each switch, the square of the `pressure` of its four tiles, beyond `relief`.
    """

    def __init__(self, width: int, height: int, nearest: list[int], relief: int, seed: int) -> None:
        """`nearest[kind * width * height + cell]` is the closest cell with a site of that kind."""
        self.width = width
        self.height = height
        self.nearest = array("q", nearest)
        self.relief = relief
        self.state = 1 + seed % (MODULUS - 1)
        self.quantiles = array("q", _QUANTILES)
        self.reach = max(width, height)
        self.hops = array("q", [max(0, abs(d) - 1) for d in range(-self.reach, self.reach + 1)])
        self.holder = array("q", [-1] * (width * height))
        self.load = array("q", [0] * (width * height))

    def add_units(
        self, cells: list[int], kinds: list[int], pull: list[int], pressure: list[int]
    ) -> None:
        """A unit of kind -1 stays where it is."""
        self.x = array("q", [cell % self.width for cell in cells])
        self.y = array("q", [cell // self.width for cell in cells])
        self.kind = array("q", kinds)
        self.pull = array("q", pull)
        self.pressure = array("q", pressure)
        self.movable = array("q", [unit for unit, kind in enumerate(kinds) if kind >= 0])
        self.crowded = 4 * max(pressure) > self.relief
        for unit, cell in enumerate(cells):
            self.holder[cell] = unit
            self._press(cell, pressure[unit])

    def add_ties(self, ties: list[dict[int, int]]) -> None:
        """`ties[a][b]`, which equals `ties[b][a]`, is the cost of a hop between units a and b."""
        starts = [0]
        for others in ties:
            starts.append(starts[len(starts) - 1] + len(others))
        self.first_tie = array("q", starts)
        self.tied = array("q", [other for others in ties for other in others])
        self.weight = array("q", [weight for others in ties for weight in others.values()])

    def cells(self) -> list[int]:
        return [self.y[unit] * self.width + self.x[unit] for unit in range(len(self.x))]

    def sweep(self, moves: int, temperature: int, radius: int) -> int:
        """Tries so many moves, each within `radius` cells. Returns how many it accepted."""
        accepted = 0
        movable = len(self.movable)
        for _ in range(moves):
            unit = self.movable[self._draw(movable)]
            target = self._propose(unit, radius)
            other = self.holder[target]
            if other == unit or (other >= 0 and self.kind[other] < 0):
                continue
            allowed = temperature * self.quantiles[self._draw(1024)] >> 10
            accepted += self._try_swap(unit, other, target, allowed)
        return accepted

    def _draw(self, bound: int) -> int:
        self.state = self.state * 48271 % 2147483647
        return self.state * bound >> 31

    def _propose(self, unit: int, radius: int) -> int:
        """A site near the unit or, one time in four, next to a unit that it is tied to."""
        anchor = unit
        ties = self.first_tie[unit + 1] - self.first_tie[unit]
        choice = self._draw(4 * ties)
        if choice < ties:
            anchor = self.tied[self.first_tie[unit] + choice]
            radius = 2
        x = self.x[anchor] + self._draw(2 * radius + 1) - radius
        y = self.y[anchor] + self._draw(2 * radius + 1) - radius
        x = min(max(x, 0), self.width - 1)
        y = min(max(y, 0), self.height - 1)
        return self.nearest[(self.kind[unit] * self.height + y) * self.width + x]

    def _try_swap(self, unit: int, other: int, target: int, allowed: int) -> int:
        x, y = self.x[unit], self.y[unit]
        to_x, to_y = target % self.width, target // self.width
        source = y * self.width + x
        change = self._tie_change(unit, other, to_x, to_y)
        pressure = self.pressure[unit]
        if other >= 0:
            change += self._tie_change(other, unit, x, y)
            pressure -= self.pressure[other]
        if self.crowded:
            change += self._press(source, -pressure)
            change += self._press(target, pressure)
        if change > allowed:
            if self.crowded:
                self._press(source, pressure)
                self._press(target, -pressure)
            return 0
        self.x[unit], self.y[unit] = to_x, to_y
        self.holder[target], self.holder[source] = unit, other
        if other >= 0:
            self.x[other], self.y[other] = x, y
        return 1

    def _tie_change(self, unit: int, partner: int, to_x: int, to_y: int) -> int:
        """What moving a unit adds to the cost. A swap leaves its tie to `partner` as long."""
        change = self.pull[unit] * (to_y - self.y[unit])
        x, y = self.x[unit] + self.reach, self.y[unit] + self.reach
        to_x += self.reach
        to_y += self.reach
        for tie in range(self.first_tie[unit], self.first_tie[unit + 1]):
            other = self.tied[tie]
            if other != partner:
                other_x, other_y = self.x[other], self.y[other]
                after = self.hops[to_x - other_x] + self.hops[to_y - other_y]
                before = self.hops[x - other_x] + self.hops[y - other_y]
                change += self.weight[tie] * (after - before)
        return change

    def _press(self, cell: int, pressure: int) -> int:
        """Adds pressure to the corners of a site. Returns what that adds to the cost."""
        change = 0
        for corner in range(4):
            switch = cell + (corner & 1) + (corner >> 1) * self.width
            before = max(0, self.load[switch] - self.relief)
            self.load[switch] += pressure
            after = max(0, self.load[switch] - self.relief)
            change += (after * after >> 10) - (before * before >> 10)
        return change
