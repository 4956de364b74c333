"""Judges whether accesses can use the banks of one PMU without slowing the run."""

from collections import defaultdict
from math import prod

from pir.cost.latency import between_loops, through_merges
from pir.cost.loops import LoopTimes
from pir.graph.analysis.dependence import Dependences
from pir.graph.program.nodes import Access, Memory, Parallel, Store
from pir.passes.memory.following import row_loop
from pir.passes.state import MemoryState

_TOLERANCE = 1.03


class Contention:
    def __init__(self, state: MemoryState, analysis: Dependences) -> None:
        self._arch = state.arch
        self._analysis = analysis
        self._scopes = analysis.scopes
        # Waits for DRAM do not hide conflicts well, and a gather's are more than can be seen here.
        self._times = LoopTimes(analysis.facts, state.arch, with_dram=False)
        self._whole_run = self._times.cycles(state.program.body)
        self._firings: dict[Access, int] = {}

    def is_small(self, memory: Memory) -> bool:
        return prod(memory.shape) <= self._arch.sram.words

    def reuses_buffers_soon(self, memory: Memory) -> bool:
        """Whether its buffers come round again too soon to hide the latency of shared ports."""
        around = self._scopes.home(memory).loops
        round_trip = between_loops(self._arch) + 2 * through_merges(self._arch)
        return (
            self._times.firings(around) > self._arch.fifo_depth
            and self._times.period(around[-1]) * self._arch.fifo_depth < round_trip
        )

    def firings(self, access: Access) -> int:
        if access not in self._firings:
            self._firings[access] = self._times.firings(self._scopes.places[access].loops)
        return self._firings[access]

    def can_share(self, accesses: list[Access], ports: int | None = None) -> bool:
        """Whether reads, or writes, fit in the time of the innermost loop around them all."""
        first, *others = (self._scopes.places[access] for access in accesses)
        shared = first.loops[: min(map(first.shared_depth, others), default=0)]
        time = self._whole_run
        if shared:
            time = self._times.firings(shared) * self._times.period(shared[-1])
        # Where steps follow one another, no other step hides what the copies of one lose.
        steps: dict[Parallel, list[Access]] = defaultdict(list)
        if not shared or shared[-1].sequential:
            for access in accesses:
                for step, _ in self._scopes.places[access].tasks:
                    steps[step].append(access)
        return self._fit(accesses, time, ports) and all(
            self._fit(inside, self._duration(step), ports) for step, inside in steps.items()
        )

    def spoils_overlap(self, load: Access, other: Access) -> bool:
        """Whether one could follow the other row by row, or both a third, but for the banks."""
        places = self._scopes.places
        first, second = sorted((load, other), key=lambda access: places[access].position)
        loops = places[first].loops
        level = places[first].shared_depth(places[second])
        if level and not loops[level - 1].sequential:
            return False  # later iterations hide the wait
        lanes = min(map(self._scopes.lanes, (first, second)))
        lost = min(map(self.firings, (first, second))) * lanes / self._arch.sram.banks
        return lost > (_TOLERANCE - 1) * self._whole_run and any(
            isinstance(store, Store)
            and row_loop(store, second, self._analysis)
            and (
                places[store].shared_depth(places[first]) > level
                or (level and row_loop(store, first, self._analysis))
            )
            for store in self._scopes.accesses[load.memory]
        )

    def reading_time(self, loads: list[Access], stores: int) -> float:
        """The least cycles that these take in one PMU, which also serves so many stores."""
        firings = [self.firings(load) for load in loads]
        ports = max(1, self._arch.pmu.contexts - stores)
        banks = self._arch.sram.banks
        # Vectors that are not aligned get in each other's way well before they fill the banks.
        in_banks = sum(self.firings(a) * min(1, 2 * self._scopes.lanes(a) / banks) for a in loads)
        return max(*firings, in_banks, sum(sorted(firings)[: max(0, len(loads) - ports + 1)]))

    def _duration(self, step: Parallel) -> int:
        around = self._scopes.places[step].loops
        return self._times.firings(around) * self._times.cycles([step])

    def _fit(self, accesses: list[Access], time: int, ports: int | None) -> bool:
        # A scalar takes one bank, but a vector that needs that bank waits whole.
        widest = max(map(self._scopes.lanes, accesses))
        narrowest = max(1 / (ports or self._arch.pmu.contexts), widest / self._arch.sram.banks)
        busy = [
            self.firings(access) * (1 if self._scopes.lanes(access) > 1 else narrowest)
            for access in accesses
        ]
        return sum(busy) <= max(time, *busy) * _TOLERANCE
