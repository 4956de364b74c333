"""Hands the ends of a netlist's links to the modules that use them."""

import zlib
from dataclasses import dataclass

from tungsten import netlist as nl
from tungsten.link import Link, Sink
from tungsten.module import Module


@dataclass
class Wiring:
    netlist: nl.Netlist
    links: list[Link]  # as their producers see them; `ends` are the consumers' sinks, in order
    routers: list[Module]

    def __post_init__(self) -> None:
        self.specs = self.netlist.links_by_id()
        self.by_id = dict(zip(self.specs, self.links, strict=True))

    def output(self, link: int, producer: Module) -> Link:
        """Claims a link for the module that sends on it."""
        self.by_id[link].producer = producer
        return self.by_id[link]

    def input(self, port: nl.Port, consumer: Module) -> Sink:
        """Claims a sink for the module that reads it."""
        sink = self.by_id[port.link].ends[port.sink]
        sink.consumer = consumer
        return sink

    def add_jitter(self, seed: int) -> None:
        """Gives every sink its own repeatable stream of random delays."""
        for link in self.links:
            for position, sink in enumerate(link.ends):
                sink.add_jitter(zlib.crc32(f"{seed} {link.name} {position}".encode()))
