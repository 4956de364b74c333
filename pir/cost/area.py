"""The area of a chip, from its parameters."""

from collections import Counter
from collections.abc import Sequence

from tungsten.arch import BURST_BYTES, Arch, Ports
from tungsten.grid import site_counts
from tungsten.netlist import Net, Netlist
from tungsten.number_types import WORD_BYTES

_WORD_BITS = 8 * WORD_BYTES
_SIDES = 4  # of a switch, and the tiles at its corners

Areas = dict[str, float]  # mm2, by part


def chip_area(arch: Arch, net: Net) -> Areas:
    """A `static` chip has no routers, and a `dynamic` one no switches."""
    parts = Counter[str]()
    for kind, count in site_counts(arch).items():
        parts.update({part: count * area for part, area in _tile(arch, kind).items()})
    parts.update({"dram_channels": arch.dram.channels * arch.cost.um2.channel / 1e6})
    switches = (arch.rows + 1) * (arch.cols + 1)
    return dict(parts) | {part: switches * area for part, area in _crossing(arch, net).items()}


def used_area(sections: Sequence[Netlist]) -> float:
    """Of the most tiles of each kind that any section uses. A PCU or PMU has its switch too."""
    arch, most = sections[0].arch, Counter[str]()
    for netlist in sections:
        most |= Counter(unit.kind for unit in netlist.units)
    tiles = sum(count * sum(_tile(arch, kind).values()) for kind, count in most.items())
    return tiles + (most["pcu"] + most["pmu"]) * sum(_crossing(arch, sections[0].net).values())


def layer_area(arch: Arch, layer: str) -> float:
    """Of one router, or of one switch's crossbar for the wires of one width."""
    um2, network = arch.cost.um2, arch.network
    if layer == "dynamic":
        slots = network.dynamic.virtual_channels * network.dynamic.channel_flits
        return arch.lanes * _WORD_BITS * (um2.router_bit + slots * um2.router_slot_bit) / 1e6
    wires: int = getattr(network.static.wires, layer)
    ports = wires and _SIDES * (wires + 1)
    each_bit = ports * um2.crosspoint_bit + network.static.hop_buffer * um2.hop_buffer_bit
    return ports * words_of(arch, layer) * _WORD_BITS * each_bit / 1e6


def words_of(arch: Arch, width: str) -> float:
    return {"vector": arch.lanes, "scalar": 1, "control": 1 / _WORD_BITS}[width]


def _crossing(arch: Arch, net: Net) -> Areas:
    switch = sum(layer_area(arch, layer) for layer in Ports.__struct_fields__)
    return {
        "switches": switch * (net != "dynamic"),
        "routers": layer_area(arch, "dynamic") * (net != "static"),
    }


def _tile(arch: Arch, kind: str) -> Areas:
    if kind == "host":
        return {}
    um2, tile = arch.cost.um2, arch.tile(kind)
    prices, lanes = (um2.pcu, arch.lanes) if kind == "pcu" else (um2.pmu, 1)
    register = (um2.pmu if kind == "pmu" else um2.pcu).register
    taken, sent = (
        ports.vector * arch.lanes + ports.scalar for ports in (tile.inputs, tile.outputs)
    )
    controls = tile.contexts + tile.counters + tile.inputs.control + tile.outputs.control
    parts = {
        "units": tile.stages * lanes * prices.unit,
        "registers": tile.stages * lanes * tile.registers * register,
        "buffers": (taken * arch.fifo_depth + sent) * prices.buffer_word,
        "control": controls * prices.control,
    }
    if kind == "pmu":
        parts["sram"] = arch.sram.bytes / 1024 * um2.sram_kib + arch.sram.banks * um2.sram_bank
    if kind in ("pcu", "pmu"):
        return {f"{kind}_{part}": area / 1e6 for part, area in parts.items()}
    held = arch.mc_buffer * BURST_BYTES / 1024 * um2.sram_kib if kind == "mc" else 0
    return {f"{kind}s": (sum(parts.values()) + held) / 1e6}
