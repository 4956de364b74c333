"""An input-queued router with virtual channels, credits and multicast.

A virtual channel is a `Link`: its buffer, with the credits that guard it. The channels of a port
share one wire, which passes a flit per cycle. A flit is one element, and a whole packet.

With four stages, a flit spends a cycle each on routing, channel allocation, switch allocation and
crossing the switch. Three stages route ahead, two allocate channel and switch together, one also
crosses in that cycle, and more than four lengthen the crossing. Both allocators are one iteration
of iSLIP: every output grants a request in round-robin order, and every input accepts a grant so.

An input channel is either owned by one flow, whose outputs and channels are fixed, or shared by
packets that name their destination. An app's link owns its channels, so a blocked stream can
block no other, and its flits follow one another through the stages. In a shared channel, each
packet is routed and given a channel only after the one before it has left.
"""

from typing import Any

from tungsten.arch import DynamicSpec
from tungsten.link import Link, Sink, Timing
from tungsten.module import Module
from tungsten.runtime import native
from tungsten.runtime.trail import UNMARKED


def _stages_before_switch(spec: DynamicSpec) -> int:
    return min(max(spec.router_stages - 2, 0), 2)


def channel_timing(spec: DynamicSpec) -> Timing:
    """Of a virtual channel that leaves a router, from the cycle of switch allocation."""
    latency = spec.router_stages - _stages_before_switch(spec) + spec.link_latency
    return Timing(latency, 1 + spec.link_latency, spec.channel_flits)


def injection_timing(spec: DynamicSpec) -> Timing:
    """Of a virtual channel from a tile to a router."""
    return Timing(spec.link_latency, 1 + spec.link_latency, spec.channel_flits)


class Arbiter:
    """Picks among numbered bids in round-robin order. Its turn moves only when told to."""

    def __init__(self, number: int) -> None:
        self.number = number  # its own, in the bids that it makes
        self.turn = 0
        self.cycle = -1  # of the last bids
        self.best = 0  # their lowest rank

    def rank(self, number: int) -> int:
        return number if number >= self.turn else number + (1 << 20)

    def leads(self, now: int, rank: int) -> bool:
        """Takes a bid, and says whether it is the best of this cycle so far."""
        if self.cycle == now and rank >= self.best:
            return False
        self.cycle = now
        self.best = rank
        return True


class InputPort(Arbiter):
    def __init__(self, number: int) -> None:
        Arbiter.__init__(self, number)
        self.accepted: OutputPort | None = None
        self.last = -1  # the channel that passed the latest flit


class OutputPort(Arbiter):
    def __init__(self, number: int) -> None:
        Arbiter.__init__(self, number)
        self.channels: list[OutputChannel] = []
        self.bidder: InputChannel | None = None
        self.branch = 0  # which of the bidder's targets it is for
        self.flits = 0


class OutputChannel(Arbiter):
    def __init__(self, number: int, port: OutputPort, link: Link) -> None:
        Arbiter.__init__(self, number)
        self.port = port
        self.link = link
        self.held = False  # by a packet that has yet to leave
        self.bidder: InputChannel | None = None


class InputChannel(Arbiter):
    def __init__(
        self, number: int, port: InputPort, sink: Sink, targets: list[OutputChannel]
    ) -> None:
        Arbiter.__init__(self, number)
        self.port = port
        self.sink = sink
        self.shared = not targets
        self.targets = targets  # where its first flit goes
        self.pending = native.low_bits(len(targets))  # the targets that it has yet to go to
        self.ready = 0  # the first cycle in which it can bid
        self.served = -1  # when a flit last left it
        self.trail = UNMARKED  # that flit's
        self.accepted: OutputChannel | None = None

    def precedence(self, now: int) -> int:
        """Orders the channels of one port that bid for one output, the lowest first.

        Shared channels go round in turn. That could starve one of several that bid in every cycle,
        so among owned channels the one that has waited longest goes first.
        """
        if self.shared:
            return self.number if self.number > self.port.last else self.number + (1 << 20)
        return max(self.served - now, -(1 << 20))


class Router(Module):
    """Its ports have names, and come into being with their first channel."""

    def __init__(self, name: str, spec: DynamicSpec) -> None:
        Module.__init__(self, name)
        self.front = _stages_before_switch(spec)
        self.input_ports: dict[str, InputPort] = {}
        self.output_ports: dict[str, OutputPort] = {}
        self.inputs: list[InputChannel] = []
        self.outputs: list[OutputChannel] = []
        self.ports: list[OutputPort] = []
        self.table: list[OutputPort] = []
        self.flit = native.new_words(self.owned, 16)
        self.any_shared = False
        self.again = native.NEVER  # during a step: when to step next

    def add_output(self, side: str, link: Link) -> OutputChannel:
        if side not in self.output_ports:
            self.output_ports[side] = OutputPort(len(self.ports))
            self.ports.append(self.output_ports[side])
        channel = OutputChannel(len(self.outputs), self.output_ports[side], link)
        link.producer = self
        self.outputs.append(channel)
        channel.port.channels.append(channel)
        return channel

    def add_input(self, side: str, sink: Sink, targets: list[OutputChannel]) -> None:
        """Adds a channel whose flits go to every one of `targets`; with none, a shared one."""
        if sink.link.lanes > 16 or len(targets) > 64:
            raise ValueError(f"{self.name} takes flits of up to 16 words, to up to 64 targets")
        port = self.input_ports.setdefault(side, InputPort(len(self.input_ports)))
        sink.consumer = self
        self.inputs.append(InputChannel(len(self.inputs), port, sink, targets))
        self.any_shared = self.any_shared or not targets

    def set_table(self, sides: list[str]) -> None:
        """A packet in a shared channel whose first word is n takes any channel of `sides[n]`."""
        self.table = [self.output_ports[side] for side in sides]

    def step(self, now: int) -> int:
        self.again = native.NEVER
        if self.any_shared:
            self.allocate_channels(now)
        bids = 0
        for channel in self.inputs:
            if channel.pending:
                bids += self.bid_for_switch(now, channel)
        if bids and self.allocate_switch(now) < bids:
            return now + 1
        return max(self.again, now + 1)

    def allocate_channels(self, now: int) -> None:
        wanted = False
        for channel in self.inputs:
            if not channel.pending:
                routed = max(channel.sink.arrival(), channel.served + 1) + (self.front >> 1)
                self.again = min(self.again, routed)
                if routed <= now:
                    wanted = True
                    self.bid_for_channels(now, channel)
        if wanted:
            self.grant_channels(now)

    def grant_channels(self, now: int) -> None:
        for output in self.outputs:
            bidder = output.bidder
            if bidder is not None and bidder.leads(now, bidder.rank(output.number)):
                bidder.accepted = output
        for output in self.outputs:
            bidder = output.bidder
            output.bidder = None
            if bidder is not None and bidder.accepted is output:
                output.turn = bidder.number + 1
                bidder.turn = output.number + 1
                output.held = True
                bidder.targets.append(output)
                bidder.pending = 1
                bidder.ready = now + min(self.front, 1)

    def bid_for_channels(self, now: int, channel: InputChannel) -> None:
        destination = channel.sink.word(0)
        if destination >= len(self.table):
            raise RuntimeError(f"{self.name} has no route to destination {destination}")
        port = self.table[destination]
        for output in port.channels:
            if not output.held and output.leads(now, output.rank(channel.number)):
                output.bidder = channel

    def bid_for_switch(self, now: int, channel: InputChannel) -> int:
        """Bids for each target that has a credit, and returns how many bids that is."""
        ready = max(channel.sink.arrival() + self.front, channel.ready)
        if ready > now:
            self.again = min(self.again, ready)
            return 0
        bids = 0
        for branch in range(len(channel.targets)):
            if not channel.pending & native.bit(branch):
                continue
            target = channel.targets[branch]
            credit = target.link.vacancy()
            if credit > now:
                self.again = min(self.again, credit)
                continue
            bids += 1
            port = target.port
            if port.leads(now, (port.rank(channel.port.number) << 22) + channel.precedence(now)):
                port.bidder = channel
                port.branch = branch
        return bids

    def allocate_switch(self, now: int) -> int:
        """Sends what wins the switch, and returns how many flits that is."""
        for port in self.ports:
            channel = port.bidder
            if channel is not None and channel.port.leads(now, channel.port.rank(port.number)):
                channel.port.accepted = port
        sent = 0
        for port in self.ports:
            channel = port.bidder
            if channel is not None:
                accepted = channel.port.accepted
                # An input passes one flit, but to every output that was granted to that flit.
                if accepted is not None and accepted.bidder is channel:
                    channel.port.turn = accepted.number + 1
                    port.turn = channel.port.number + 1
                    self.forward(now, channel, port.branch)
                    sent += 1
        for port in self.ports:
            port.bidder = None
        self.worked(now)
        return sent

    def forward(self, now: int, channel: InputChannel, branch: int) -> None:
        target = channel.targets[branch]
        arrived = channel.sink.head + self.front
        if target.link.room > max(arrived, channel.served):
            channel.trail = target.link.room_trail(0)
        elif arrived > channel.served:
            channel.trail = channel.sink.trail()
        channel.sink.load(self.flit, 0)
        target.link.put(now, 0, self.flit, 0, channel.sink.mask(), channel.trail)
        target.port.flits += 1
        channel.served = now
        channel.port.last = channel.number
        channel.pending ^= native.bit(branch)
        if self.watched:
            side = list(self.output_ports)[target.port.number]
            self.note(now, f"{channel.sink.link.name} to {side}")
        if not channel.pending:
            self.release(now, channel)

    def release(self, now: int, channel: InputChannel) -> None:
        """Drops a flit that has gone to all its targets, which returns its credit."""
        channel.sink.drop(now, channel.trail)
        if channel.shared:
            target = channel.targets.pop()
            target.held = False
        else:
            channel.pending = native.low_bits(len(channel.targets))
        self.again = min(self.again, channel.sink.arrival())

    def report(self, cycle: int) -> dict[str, Any]:
        flits = {side: self.output_ports[side].flits for side in self.output_ports}
        return Module.report(self, cycle) | {"flits": flits}
