"""Builds a netlist's links, and hands their ends to the modules that use them."""

import zlib

from tungsten import netlist as nl
from tungsten.link import Link, Sink, Timing
from tungsten.module import Module

LOCAL_LATENCY = 1  # of a link that stays inside its unit


class Wiring:
    def __init__(self, netlist: nl.Netlist, depth_factor: int = 1) -> None:
        self.netlist = netlist
        self.depth_factor = depth_factor
        self.routers: list[Module] = []  # modules of the network itself
        self.links = [self.build_link(spec) for spec in netlist.links]

    def build_link(self, spec: nl.Link) -> Link:
        """The link as its producer sees it. Its `ends` are the consumers' sinks, in order."""
        timings = [self.timing(spec, position) for position in range(len(spec.sinks))]
        return Link(f"go{spec.id}", spec.lanes, timings, spec.file, spec.line)

    def timing(self, spec: nl.Link, position: int) -> Timing:
        """The way to one of a link's sinks. The wire holds an element per cycle of its latency."""
        sink = spec.sinks[position]
        arch = self.netlist.arch
        latency = LOCAL_LATENCY if sink.unit == spec.source else arch.network.p2p_latency
        depth = arch.fifo_depth if sink.depth is None else sink.depth
        return Timing(latency, latency, (depth + latency) * self.depth_factor, sink.initial)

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
                sink.noise = zlib.crc32(f"{seed} {link.name} {position}".encode()) | 1
