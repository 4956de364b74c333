"""Builds the routers that a netlist's dynamic routes pass, and threads the links through them."""

from tungsten import netlist as nl
from tungsten.link import Link, Sink, Timing
from tungsten.modules.router import OutputChannel, Router, channel_timing, injection_timing

SIDES = {(1, 0): "east", (-1, 0): "west", (0, 1): "south", (0, -1): "north"}


def side_toward(switch: nl.Point, neighbour: nl.Point) -> str:
    return SIDES[neighbour[0] - switch[0], neighbour[1] - switch[1]]


class RouterNetwork:
    """A router that no route passes is never built, so it costs nothing."""

    def __init__(self, netlist: nl.Netlist) -> None:
        self.netlist = netlist
        self.spec = netlist.arch.network.dynamic
        self.routers: dict[nl.Point, Router] = {}

    def router(self, switch: nl.Point) -> Router:
        if switch not in self.routers:
            self.routers[switch] = Router(f"router_{switch[0]}_{switch[1]}", self.spec)
        return self.routers[switch]

    def connect(self, name: str, spec: nl.Link, route: nl.Route, timings: list[Timing]) -> Link:
        """Gives the link a virtual channel of its own on every hop, and returns its first segment.

        `timings` are those of the last segments, into the sinks.
        """
        local = [n for n, last in enumerate(route.exits) if last is None]
        first_timings = [self._entry(spec), *(timings[n] for n in local)]
        first = Link(name, spec.lanes, first_timings, spec.file, spec.line)
        ends: dict[int, Sink] = dict(zip(local, first.sinks[1:], strict=True))
        targets: list[list[OutputChannel]] = [[] for _ in route.hops]

        def leave(position: int, side: str, timing: Timing) -> Sink:
            router = self.router(route.hops[position].switch)
            segment = Link(f"{name} from {router.name}", spec.lanes, [timing])
            segment.end_at([])  # the first segment keeps the counters
            targets[position].append(router.add_output(side, segment))
            return segment.sinks[0]

        entries = []
        for hop in route.hops:
            if hop.parent is None:
                entries.append((self.netlist.units[spec.source].name, first.sinks[0]))
            else:
                before = route.hops[hop.parent].switch
                sink = leave(hop.parent, side_toward(before, hop.switch), channel_timing(self.spec))
                entries.append((side_toward(hop.switch, before), sink))
        for n, last in enumerate(route.exits):
            if last is not None:
                ends[n] = leave(last, self.netlist.units[spec.sinks[n].unit].name, timings[n])
        for hop, (side, sink), outputs in zip(route.hops, entries, targets, strict=True):
            self.router(hop.switch).add_input(side, sink, outputs)
        first.end_at([ends[n] for n in range(len(spec.sinks))])
        return first

    def _entry(self, spec: nl.Link) -> Timing:
        """A context claims its slot as it fires, so the first segment includes its pipeline."""
        arch = self.netlist.arch
        pipeline = 1 + arch.tile(self.netlist.units[spec.source].kind).stages + arch.sram.latency
        timing = injection_timing(self.spec)
        return timing._replace(capacity=timing.capacity + pipeline)
