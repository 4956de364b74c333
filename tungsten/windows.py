"""The counters of a run by windows of time."""

from typing import Any

import numpy as np

from tungsten.arch import BURST_BYTES
from tungsten.assemble.chip import Chip
from tungsten.engines.sampler import Sampler
from tungsten.module import Component
from tungsten.netlist import Netlist
from tungsten.runtime.native import WINDOW

LINK_COUNTERS = ("active", "starve", "stall")
_FINER = 8  # than a whole run needs, in case it deadlocks


class Windows:
    def __init__(self, netlist: Netlist, chip: Chip, most: int, least_cycles: int) -> None:
        """`least_cycles` are those that the run takes, unless it stops early."""
        most, links = most + most % 2, chip.wiring.links
        # A sample takes time for each link, and a window that is shorter than the engine's cuts it.
        width = max(min(len(links), WINDOW - 1), len(links) // 4, least_cycles // (most * _FINER))
        modules = {module.name: module for module in chip.modules}
        units = [[x.name for x in u.contexts] + [x.name for x in u.merges] for u in netlist.units]
        workers: list[Component] = [modules[name] for names in units for name in names]
        self.sampler = Sampler(chip.memory.channels, workers, links, 1 << width.bit_length(), most)
        self.unit_starts = np.cumsum([0, *(len(names) for names in units if names)])[:-1]

    def report(self, cycle: int) -> dict[str, Any]:
        """The `windows` of `state.json`."""
        samples = np.reshape(self.sampler.until(cycle), (-1, self.sampler.size))
        samples = samples[np.append(samples[:-1, 0] < cycle, True)]
        counts, first_link = np.diff(samples, axis=0, prepend=0).T, 2 + len(self.sampler.workers)
        by_unit = np.maximum.reduceat(counts[2:first_link], self.unit_starts)
        return {
            "ends": samples[:, 0].tolist(),
            "dram_bytes": (counts[1] * BURST_BYTES).tolist(),
            "busy": by_unit.sum(0).tolist(),
            **{name: counts[first_link + n :: 3].tolist() for n, name in enumerate(LINK_COUNTERS)},
        }
