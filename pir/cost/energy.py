"""The energy of a run: what its counters say was done, times the technology's prices."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from pir.cost.activity import lanes_of
from pir.cost.area import layer_area, words_of
from tungsten import netlist as nl
from tungsten.arch import BURST_BYTES, Arch
from tungsten.ops import OPS

Json = Mapping[str, Any]


class Charge(NamedTuple):
    part: str
    pj: float
    origin: Any  # the op, context, queue, link or stream, for its file and line
    module: str  # the context, merge or stream that caused it; empty for the host


def charges(netlist: nl.Netlist, state: Json) -> Iterator[Charge]:
    """For all that happened in one section. `state` is that section's."""
    arch, modules, links = netlist.arch, state["modules"], netlist.links_by_id()
    pj, senders, traffic = arch.cost.pj, dict[int | None, str](), state["dram"]
    read, write = bank_pj(arch)
    bursts = (traffic["read_bytes"] + traffic["write_bytes"]) / BURST_BYTES
    asked = sum(modules[unit.stream.name].get("bursts", 0) for unit in netlist.units if unit.stream)
    for unit in netlist.units:
        for context in unit.contexts:
            name, access, counters = context.name, context.access, modules[context.name]
            senders |= {each.link: name for each in (*context.outputs, access) if each}
            lanes = lanes_of(context, links, counters)
            for op, count in zip(context.ops, lanes, strict=True):
                arithmetic = getattr(pj, OPS[op.opcode].energy) * (op.opcode != "mov")
                yield Charge("operations", count * arithmetic, op, name)
                yield Charge("pipelines", count * op.stages(arch, 1) * pj.stage, op, name)
            if lanes:  # its result then passes through the tile's other stages
                idle = arch.tile(unit.kind).stages - sum(op.stages(arch, 1) for op in context.ops)
                yield Charge("pipelines", max(0, idle) * lanes[-1] * pj.register, context, name)
            if access and access.kind != "request":
                price = read if access.kind in nl.READS else write
                yield Charge("scratchpads", counters.get("words", 0) * price, context, name)
                yield Charge("bank_ports", counters.get("words", 0) * pj.bank_port, context, name)
        for merge in unit.merges:
            sent = (merge.request, merge.data, *(client.reply for client in merge.clients))
            senders |= dict.fromkeys(sent, merge.name)
        if stream := unit.stream:
            senders[stream.client.reply] = stream.name
            share = modules[stream.name].get("bursts", 0) / max(1, asked)
            yield Charge("dram_commands", share * commands_pj(arch, traffic), stream, stream.name)
            yield Charge("buffers", share * bursts * _buffered(arch), stream, stream.name)
    for link in netlist.links:
        sent, sender = modules[f"go{link.id}"]["sent"], senders.get(link.id, "")
        words = min(link.lanes, words_of(arch, link.kind))
        yield Charge("buffers", sent * words * len(link.sinks) * pj.register, link, sender)
        if route := link.route:
            routed = words * pj.router_hop + arch.lanes * pj.router_flit
            hop = routed if route.layer == "dynamic" else words * pj.switch_hop
            yield Charge("hops", sent * len(route.hops) * hop, link, sender)


def bank_pj(arch: Arch) -> tuple[float, float]:
    """To read a word, and to write one. Beyond the table, it grows with the root of the size."""
    pj, kib = arch.cost.pj, arch.sram.bytes / arch.sram.banks / 1024
    beyond = (kib / np.clip(kib, pj.bank_kib[0], pj.bank_kib[-1])) ** 0.5
    read, write = (
        float(beyond * np.exp(np.interp(np.log(kib), np.log(pj.bank_kib), np.log(prices))))
        for prices in (pj.bank_read, pj.bank_write)
    )
    return read, write


def clocks_pj(netlist: nl.Netlist) -> float:
    """For one cycle, of the switches and routers that some route passes."""
    arch, routes = netlist.arch, filter(None, (link.route for link in netlist.links))
    used = {(route.layer, hop.switch) for route in routes for hop in route.hops}
    prices = arch.cost.pj.switch_clock, arch.cost.pj.router_clock
    return sum(
        count * layer_area(arch, layer) * prices[layer == "dynamic"]
        for layer, count in sorted(Counter(layer for layer, _ in used).items())
    )


def load_pj(arch: Arch, cycles: int) -> float:
    """A section's configuration streams from DRAM into registers."""
    size = cycles * arch.load.bytes_per_cycle
    from_dram = commands_pj(arch, {"read_bytes": size, "write_bytes": 0, "row_hit_rate": 1})
    return from_dram + size / BURST_BYTES * _buffered(arch)


def _buffered(arch: Arch) -> float:
    return BURST_BYTES / 4 * arch.cost.pj.register


def commands_pj(arch: Arch, traffic: Json) -> float:
    """What reads, writes and activates draw beyond standby. Each row miss is one activate."""
    if not (device := arch.dram.device):
        return 0
    power, timing = device.power, device.timing
    reads, writes = (traffic[f"{way}_bytes"] / BURST_BYTES for way in ("read", "write"))
    moving = reads * (power.idd4r - power.idd3n) + writes * (power.idd4w - power.idd3n)
    opening = (power.idd0 - power.idd3n) * timing.tras + (power.idd0 - power.idd2n) * timing.trp
    charge = (
        moving * device.burst_clocks + (reads + writes) * (1 - traffic["row_hit_rate"]) * opening
    )
    return float(charge * device.tck_ns * power.vdd * power.devices)


def background_pj(arch: Arch, traffic: Json, ns: float) -> dict[str, float]:
    """Standby and refresh. A rank's rows stay open from an activate to the next refresh."""
    if not (device := arch.dram.device):
        return {"dram_standby": 0, "dram_refresh": 0}
    power, timing, ranks = device.power, device.timing, arch.dram.channels * device.ranks
    moved = traffic["read_bytes"] + traffic["write_bytes"]
    activates = moved / BURST_BYTES * (1 - traffic["row_hit_rate"])
    refreshes = timing.trefi and ranks * ns / device.tck_ns / timing.trefi
    is_open = min(1, activates / max(ranks, refreshes))
    volts = power.vdd * power.devices
    standby = is_open * power.idd3n + (1 - is_open) * power.idd2n
    refresh = (power.idd5 - power.idd3n) * timing.trfc * device.tck_ns
    return {
        "dram_standby": ranks * ns * standby * volts,
        "dram_refresh": refreshes * refresh * volts,
    }
