"""How often and how long the loops of a program run on a chip, while it has no netlist to time."""

from collections.abc import Iterable, Mapping
from math import prod

from pir.cost import dram
from pir.cost.latency import update_in_place
from pir.cost.work import UNKNOWN_TRIPS
from pir.graph.analysis.affine import Facts
from pir.graph.analysis.scopes import Loops
from pir.graph.contexts.nodes import Edge
from pir.graph.program.nodes import Access, Block, Loop, Op, Parallel, Store, Value
from tungsten.arch import BURST_BYTES, Arch

_CREDIBLE_TRIPS = 2**24  # a larger bound only reflects the width of a word


class LoopTimes:
    """The passes weigh their choices against these times, which hold if nothing stalls."""

    def __init__(
        self,
        facts: Facts,
        arch: Arch,
        least_periods: Mapping[Loop, float] | None = None,
        with_dram: bool = True,
    ) -> None:
        self._facts = facts
        self._arch = arch
        self._with_dram = with_dram
        self._least_periods = least_periods or {}
        self._trips: dict[Loop, int] = {}
        self._periods: dict[Loop, int] = {}
        self._in_dram: dict[Loop, float] = {}

    def trips(self, loop: Loop) -> int:
        """The firings of a loop's body each time that it is entered."""
        if loop not in self._trips:
            most = self._facts.most_trips(loop)
            if most is None or most > _CREDIBLE_TRIPS:
                most = UNKNOWN_TRIPS * loop.lanes
            self._trips[loop] = max(1, len(range(loop.skip, most, loop.stride)))
        return self._trips[loop]

    def firings(self, nest: Loops) -> int:
        return prod(map(self.trips, nest))

    def period(self, loop: Loop) -> int:
        """The cycles from one iteration to the next."""
        if loop not in self._periods:
            least = max(self._least_periods.get(loop, 1), self._carried(loop))
            self._periods[loop] = max(int(least), self.cycles(loop.body, loop.sequential))
        return self._periods[loop]

    def cycles(self, block: Block, one_by_one: bool = False) -> int:
        times = [1]
        for statement in block:
            if isinstance(statement, Loop):
                times.append(self.trips(statement) * self.period(statement))
            elif isinstance(statement, Parallel):
                times.append(max(map(self.cycles, statement.blocks()), default=1))
        in_dram = int(self._dram_time(block, 1)) if self._with_dram else 0
        return max(sum(times) if one_by_one else max(times), in_dram)

    def _carried(self, loop: Loop) -> int:
        """The stages of the longest chain from a carried variable to its next value."""
        ops = [each for each in loop.body if isinstance(each, Op)] if loop.carries else []
        depths: dict[Value, dict[Value, int]] = {carry: {carry: 0} for carry in loop.carries}
        for op in ops:
            reached: dict[Value, int] = {}
            for arg in op.args:
                for carry, depth in depths.get(arg, {}).items():
                    reached[carry] = max(depth, reached.get(carry, 0))
            stages = op.part.stages if op.part else self._arch.stages_of(op.opcode, loop.lanes)
            depths[op] = {carry: depth + stages for carry, depth in reached.items()}
        return max((depths.get(c.next, {}).get(c, 0) for c in loop.carries), default=0)

    def _dram_time(self, block: Block, lanes: int) -> float:
        """That of the bytes which surely move, if every burst is used whole."""
        total = 0.0
        for each in block:
            if isinstance(each, Access) and each.memory.space == "dram" and each.enable is None:
                bursts = lanes * each.memory.dtype.itemsize / BURST_BYTES
                total += bursts * dram.burst_time(self._arch, isinstance(each, Store))
            elif isinstance(each, Loop):
                if each not in self._in_dram:
                    self._in_dram[each] = self.trips(each) * self._dram_time(each.body, each.lanes)
                total += self._in_dram[each]
            else:
                total += sum(self._dram_time(inner, lanes) for inner in each.blocks())
        return total


def least_periods(edges: Iterable[Edge], arch: Arch) -> dict[Loop, float]:
    """For each loop that one of these edges goes back round, the cycles that an iteration takes."""
    periods: dict[Loop, float] = {}
    for edge in edges:
        if edge.target and edge.level and edge.goes_round:
            loop = edge.target.place.loops[edge.level - 1]
            periods[loop] = max(periods.get(loop, 0), update_in_place(arch) / max(1, edge.initial))
    return periods
