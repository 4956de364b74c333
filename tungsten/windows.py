"""The counters of a run by windows of time. Their number is bounded, so they widen as it goes."""

from collections.abc import Generator
from typing import Any

import numpy as np
import simpy
from numpy.typing import NDArray

from tungsten.arch import BURST_BYTES
from tungsten.assemble.chip import Chip
from tungsten.link import sample_links
from tungsten.netlist import Netlist
from tungsten.runtime.native import WINDOW

Json = dict[str, Any]

LINK_COUNTERS = ("active", "starve", "stall")
_FINER = 8  # than a whole run needs, in case it deadlocks


class Sampler:
    def __init__(self, netlist: Netlist, chip: Chip, most: int, least_cycles: int) -> None:
        """`least_cycles` are those that the run takes, unless it stops early."""
        self.chip, self.most = chip, most + most % 2
        # A sample takes time for each link, and a window that is shorter than the engine's cuts it.
        links = len(netlist.links)
        width = max(min(links, WINDOW - 1), links // 4, least_cycles // (most * _FINER))
        self.width = 1 << width.bit_length()
        self.samples: list[NDArray[np.int64]] = []  # of all the counters, at the end of each window
        modules = {module.name: module for module in chip.modules}
        units = [[x.name for x in u.contexts] + [x.name for x in u.merges] for u in netlist.units]
        self.workers = [modules[name] for names in units for name in names]
        self.unit_starts = np.cumsum([0, *(len(names) for names in units if names)])[:-1]

    @property
    def due(self) -> int:
        return (len(self.samples) + 1) * self.width

    def process(self, env: simpy.Environment) -> Generator[simpy.Event, None, None]:
        while True:
            yield env.timeout(self.due - env.now)
            self.take()

    def take(self) -> None:
        self.samples.append(self._counters(self.due))
        if len(self.samples) == self.most:
            self.samples, self.width = self.samples[1::2], 2 * self.width

    def _counters(self, cycle: int) -> NDArray[np.int64]:
        links, first_link = self.chip.wiring.links, 2 + len(self.workers)
        bursts = sum([channel.reads + channel.writes for channel in self.chip.memory.channels])
        counters = np.empty(first_link + 3 * len(links), np.int64)
        counters[:first_link] = [cycle, bursts, *[worker.active for worker in self.workers]]
        sample_links(links, cycle, counters[first_link:])
        return counters

    def report(self, cycle: int) -> Json:
        """The `windows` of `state.json`."""
        while self.due < cycle:  # the last events of a deadlock wake no module
            self.take()
        samples = np.array([*(x for x in self.samples if x[0] < cycle), self._counters(cycle)])
        counts, first_link = np.diff(samples, axis=0, prepend=0).T, 2 + len(self.workers)
        by_unit = np.maximum.reduceat(counts[2:first_link], self.unit_starts)
        return {
            "ends": samples[:, 0].tolist(),
            "dram_bytes": (counts[1] * BURST_BYTES).tolist(),
            "busy": by_unit.sum(0).tolist(),
            **{name: counts[first_link + n :: 3].tolist() for n, name in enumerate(LINK_COUNTERS)},
        }
