"""The timing of a link, on the ideal network or on its route."""

from typing import NamedTuple

from tungsten.arch import Arch
from tungsten.netlist import Link


class Way(NamedTuple):
    """From a link's source to one of its sinks."""

    latency: int  # a freed slot takes about as long to be seen
    room: int


def way(link: Link, sink: int, arch: Arch) -> Way:
    end, route, network = link.sinks[sink], link.route, arch.network
    depth = arch.fifo_depth if end.depth is None else end.depth
    if end.unit == link.source:
        return Way(1, depth + 1)
    if route is None:
        return Way(network.p2p_latency, depth + network.p2p_latency)
    switches = route.switches_to(sink)
    if route.layer == "dynamic":
        spec = network.dynamic
        latency = switches * (spec.router_stages + spec.link_latency) + spec.link_latency
        return Way(latency, depth + switches * spec.channel_flits + spec.link_latency)
    hops = switches + 1  # the last one is into the tile
    return Way(hops * network.static.hop_latency, depth + hops * network.static.hop_buffer)
