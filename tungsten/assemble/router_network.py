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
            self.routers[switch] = Router(
                f"{self.netlist.prefix}router_{switch[0]}_{switch[1]}", self.spec
            )
        return self.routers[switch]

    def connect(self, name: str, spec: nl.Link, route: nl.Route, timings: list[Timing]) -> Link:
        """Gives the link a virtual channel of its own on every hop, and returns its first segment.

        `timings` are those of the last segments, into the sinks.
        """
        # The sinks in one tile share the flit that reaches it.
        groups: dict[tuple[int | None, int], list[int]] = {}
        for n, (last, sink) in enumerate(zip(route.exits, spec.sinks, strict=True)):
            groups.setdefault((last, spec.source if last is None else sink.unit), []).append(n)
        local = groups.get((None, spec.source), [])
        first_timings = [self._entry(spec), *(timings[n] for n in local)]
        first = Link(name, spec.lanes, first_timings, spec.file, spec.line)
        ends: dict[int, Sink] = dict(zip(local, first.sinks[1:], strict=True))
        targets: list[list[OutputChannel]] = [[] for _ in route.hops]

        def leave(position: int, side: str, ways: list[Timing]) -> list[Sink]:
            router = self.router(route.hops[position].switch)
            segment = Link(f"{name} from {router.name}", spec.lanes, ways)
            segment.end_at([])  # the first segment keeps the counters
            targets[position].append(router.add_output(side, segment))
            return segment.sinks

        entries = []
        for hop in route.hops:
            if hop.parent is None:
                entries.append((self.netlist.units[spec.source].name, first.sinks[0]))
            else:
                before = route.hops[hop.parent].switch
                way = channel_timing(self.spec)
                (entry,) = leave(hop.parent, side_toward(before, hop.switch), [way])
                entries.append((side_toward(hop.switch, before), entry))
        for (last, unit), numbers in groups.items():
            if last is not None:
                sinks = leave(last, self.netlist.units[unit].name, [timings[n] for n in numbers])
                ends.update(zip(numbers, sinks, strict=True))
        for hop, (side, entry), outputs in zip(route.hops, entries, targets, strict=True):
            self.router(hop.switch).add_input(side, entry, outputs)
        first.end_at([ends[n] for n in range(len(spec.sinks))])
        return first

    def _entry(self, spec: nl.Link) -> Timing:
        """A context claims its slot as it fires, so the first segment includes its pipeline."""
        arch = self.netlist.arch
        pipeline = 1 + arch.tile(self.netlist.units[spec.source].kind).stages + arch.sram.latency
        timing = injection_timing(self.spec)
        return timing._replace(capacity=timing.capacity + pipeline)
