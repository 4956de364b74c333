"""Builds a netlist's links, each with the timing of its route."""

from tungsten import netlist as nl
from tungsten.arch import Arch
from tungsten.assemble.router_network import RouterNetwork
from tungsten.link import Link, Timing
from tungsten.modules.router import channel_timing
from tungsten.modules.wiring import Wiring

LOCAL_LATENCY = 1  # of a link that stays inside its unit


def build_wiring(netlist: nl.Netlist, depth_factor: int = 1) -> Wiring:
    network, links = RouterNetwork(netlist), []
    for spec in netlist.links:
        timings = [_timing(spec, n, netlist.arch, depth_factor) for n in range(len(spec.sinks))]
        if spec.route is not None and spec.route.layer == "dynamic":
            links.append(network.connect(f"go{spec.id}", spec, spec.route, timings))
        else:
            links.append(Link(f"go{spec.id}", spec.lanes, timings, spec.file, spec.line))
    return Wiring(netlist, links, [*network.routers.values()])


def _timing(spec: nl.Link, position: int, arch: Arch, depth_factor: int) -> Timing:
    """The way to one of a link's sinks, from its source or else from its last router.

    A static route holds a buffer per hop, and any other wire an element per cycle of latency.
    """
    sink, route = spec.sinks[position], spec.route
    if sink.unit == spec.source:
        latency = credit = held = LOCAL_LATENCY
    elif route is None:
        latency = credit = held = arch.network.p2p_latency
    elif route.layer == "dynamic":
        channel = channel_timing(arch.network.dynamic)
        latency, credit, held = channel.latency, channel.credit_latency, channel.latency
    else:
        hops = route.switches_to(position) + 1  # the last one is into the tile
        latency = credit = hops * arch.network.static.hop_latency
        held = hops * arch.network.static.hop_buffer
    depth = arch.fifo_depth if sink.depth is None else sink.depth
    return Timing(latency, credit, (depth + held) * depth_factor, sink.initial)
