"""Builds a netlist's links, and hands their ends to the modules that use them."""

import zlib

from tungsten import netlist as nl
from tungsten.link import Link, Sink, Timing
from tungsten.module import Module
from tungsten.modules.router import channel_timing
from tungsten.router_network import RouterNetwork

LOCAL_LATENCY = 1  # of a link that stays inside its unit


class Wiring:
    def __init__(self, netlist: nl.Netlist, depth_factor: int = 1) -> None:
        self.netlist = netlist
        self.depth_factor = depth_factor
        self.network = RouterNetwork(netlist)
        self.links = [self.build_link(spec) for spec in netlist.links]
        self.routers: list[Module] = [*self.network.routers.values()]

    def build_link(self, spec: nl.Link) -> Link:
        """The link as its producer sees it. Its `ends` are the consumers' sinks, in order."""
        timings = [self.timing(spec, position) for position in range(len(spec.sinks))]
        if spec.route is not None and spec.route.layer == "dynamic":
            return self.network.connect(f"go{spec.id}", spec, spec.route, timings)
        return Link(f"go{spec.id}", spec.lanes, timings, spec.file, spec.line)

    def timing(self, spec: nl.Link, position: int) -> Timing:
        """The way to one of a link's sinks, from its source or else from its last router.

        A static route holds a buffer per hop, and any other wire an element per cycle of latency.
        """
        sink, route = spec.sinks[position], spec.route
        arch = self.netlist.arch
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
        return Timing(latency, credit, (depth + held) * self.depth_factor, sink.initial)

    def output(self, link: int, producer: Module) -> Link:
        """Claims a link for the module that sends on it."""
        self.links[link].producer = producer
        return self.links[link]

    def input(self, port: nl.Port, consumer: Module) -> Sink:
        """Claims a sink for the module that reads it."""
        sink = self.links[port.link].ends[port.sink]
        sink.consumer = consumer
        return sink

    def add_jitter(self, seed: int) -> None:
        """Gives every sink its own repeatable stream of random delays."""
        for link in self.links:
            for position, sink in enumerate(link.ends):
                sink.add_jitter(zlib.crc32(f"{seed} {link.name} {position}".encode()))
