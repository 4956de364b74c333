"""A node of synthetic traffic, for measuring a network of routers."""

import zlib

from tungsten.link import Link, Sink
from tungsten.module import Module
from tungsten.runtime import native
from tungsten.runtime.trail import UNMARKED


class TrafficNode(Module):
    """Makes a packet in each cycle with probability `load`, and takes all that come to it.

    A packet is two words: one of `destinations`, drawn at random, and the cycle of its making. It
    waits in a queue without bound for a virtual channel with a credit; the channels take turns.
    """

    def __init__(
        self, name: str, load: float, destinations: list[int], warm_up: int, seed: int = 0
    ) -> None:
        Module.__init__(self, name)
        if not 0 < load <= 1 or not destinations:
            raise ValueError(f"{name} needs a load above 0 and up to 1, and a destination")
        self.threshold = max(1, round(load * (1 << 24)))
        self.destinations = destinations
        self.warm_up = warm_up
        self.noise = zlib.crc32(f"{name} {seed}".encode())
        self.outputs: list[Link] = []
        self.inputs: list[Sink] = []
        self.turn = 0
        self.packet = native.new_words(self.owned, 2)
        self.received = 0  # since the warm-up
        self.total_latency = 0  # of those packets
        # The queue is this one number: a packet is drawn only when the one before it has left.
        self.made = -1
        self.draw_packet()

    def attach(self, output: Link, sink: Sink) -> None:
        """Adds a virtual channel each way."""
        if output.lanes != 2 or sink.link.lanes != 2:
            raise ValueError(f"the channels of {self.name} must have two lanes")
        output.producer = sink.consumer = self
        self.outputs.append(output)
        self.inputs.append(sink)

    def random(self) -> int:
        """24 bits."""
        self.noise = native.next_random(self.noise)
        return self.noise >> 8

    def draw_packet(self) -> None:
        self.made += 1
        while self.random() >= self.threshold:
            self.made += 1
        self.packet[0] = self.destinations[self.random() * len(self.destinations) >> 24]
        self.packet[1] = native.wrap(self.made)

    def step(self, now: int) -> int:
        again = self.inject(now) if self.made <= now else self.made
        for sink in self.inputs:
            if sink.arrival() <= now:
                if now >= self.warm_up:
                    self.received += 1
                    self.total_latency += now - sink.word(1)
                sink.drop(now, UNMARKED)
            again = min(again, sink.arrival())
        return max(again, now + 1)

    def inject(self, now: int) -> int:
        """Sends the oldest packet if it can. Returns when to try next."""
        first_credit = native.NEVER
        for _ in range(len(self.outputs)):
            self.turn = (self.turn + 1) % len(self.outputs)
            link = self.outputs[self.turn]
            credit = link.vacancy()
            if credit <= now:
                link.put(now, 1, self.packet, 0, 3, UNMARKED)
                self.worked(now)
                self.draw_packet()
                return self.made
            first_credit = min(first_credit, credit)
        return first_credit
