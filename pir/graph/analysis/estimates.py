"""Guesses at how often and how long things run. They guide choices, and are never reported."""

from collections.abc import Mapping
from math import prod

from pir.graph.analysis.affine import Facts
from pir.graph.analysis.scopes import Loops
from pir.graph.program.nodes import Block, Loop, Parallel

_UNKNOWN_TRIPS = 128
_CREDIBLE_TRIPS = 2**24  # a larger bound only reflects the width of a word


class Estimates:
    def __init__(self, facts: Facts, least_periods: Mapping[Loop, float] | None = None) -> None:
        self._facts = facts
        self._least_periods = least_periods or {}
        self._trips: dict[Loop, int] = {}
        self._periods: dict[Loop, int] = {}

    def trips(self, loop: Loop) -> int:
        """The firings of a loop's body each time that it is entered."""
        if loop not in self._trips:
            most = self._facts.most_trips(loop)
            if most is None or most > _CREDIBLE_TRIPS:
                most = _UNKNOWN_TRIPS * loop.lanes
            self._trips[loop] = max(1, len(range(loop.skip, most, loop.stride)))
        return self._trips[loop]

    def firings(self, nest: Loops) -> int:
        return prod(map(self.trips, nest))

    def period(self, loop: Loop) -> int:
        """The cycles from one iteration to the next, if nothing stalls."""
        if loop not in self._periods:
            least = int(self._least_periods.get(loop, 1))
            self._periods[loop] = max(least, self.cycles(loop.body, loop.sequential))
        return self._periods[loop]

    def cycles(self, block: Block, one_by_one: bool = False) -> int:
        times = [1]
        for statement in block:
            if isinstance(statement, Loop):
                times.append(self.trips(statement) * self.period(statement))
            elif isinstance(statement, Parallel):
                times.append(max(map(self.cycles, statement.blocks()), default=1))
        return sum(times) if one_by_one else max(times)
