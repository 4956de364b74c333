"""Builds a netlist's MCs and DRAM channels, and sums up what they did."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tungsten.arch import BURST_BYTES
from tungsten.module import Module
from tungsten.modules.dram.burst import Snoop
from tungsten.modules.dram.channel import Channel
from tungsten.modules.dram.image import Image
from tungsten.modules.dram.memory_port import MemoryPort
from tungsten.modules.dram.read_port import ReadPort
from tungsten.modules.dram.write_port import WritePort
from tungsten.modules.wiring import Wiring
from tungsten.netlist import Netlist


class MemorySystem:
    """Any port reaches any channel. Channel n is the module `dram_<n>`."""

    def __init__(self, netlist: Netlist, wiring: Wiring, image: NDArray[np.uint8]) -> None:
        self.arch = arch = netlist.arch
        streams = [unit.stream for unit in netlist.units if unit.stream is not None]
        snoops: list[Snoop] = []
        self.image = Image(image)
        count = arch.dram.channels if streams else 0
        self.channels = [
            Channel(f"{netlist.prefix}dram_{n}", arch, self.image, snoops) for n in range(count)
        ]
        self.ports: list[MemoryPort] = []
        for source, stream in enumerate(streams):
            kind = ReadPort if stream.client.data is None else WritePort
            self.ports.append(kind(stream, wiring, self.channels, source, image.size))
        snoops += [port.snoop for port in self.ports if isinstance(port, ReadPort)]
        self.modules: list[Module] = [*self.ports, *self.channels]

    def report(self, cycle: int) -> dict[str, Any]:
        """The `dram` of `state.json`. Bytes are those of whole bursts, but for `useful_bytes`."""
        channels = [channel.report(cycle) for channel in self.channels]
        reads = sum(channel["read_bursts"] for channel in channels)
        writes = sum(channel["write_bursts"] for channel in channels)
        hits = sum(channel["row_hits"] for channel in channels)
        per_burst = BURST_BYTES * self.arch.clock_ghz / max(1, cycle)
        return {
            "read_bytes": reads * BURST_BYTES,
            "write_bytes": writes * BURST_BYTES,
            "gbps": round((reads + writes) * per_burst, 6),
            "peak_gbps": round(self.arch.peak_gbps, 6),
            "tech": self.arch.dram.tech,
            "useful_bytes": sum(port.report(cycle)["useful_bytes"] for port in self.ports),
            "row_hit_rate": round(hits / max(1, reads + writes), 4),
            "channel_busy": [channel["busy"] for channel in channels],
        }
