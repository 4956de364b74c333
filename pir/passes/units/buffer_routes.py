"""Adds buffers where the latencies that routing gave leave a stream too little room.

A buffer is a spare context in a tile that touches both the stream's route and its sink. So it needs
no wire, and every site and route stays as it is.
"""

from collections import Counter
from copy import deepcopy

from msgspec.structs import replace

from pir.cost.netlist_work import netlist_work
from pir.cost.time import Timing
from pir.graph.blueprint import Blueprint
from pir.graph.units.demand import Demand, widths
from pir.passes.units.footprint import footprints
from tungsten import netlist as nl
from tungsten.grid import Grid

_LEAST_GAIN = 1.02  # for which a routed design is changed
_MOST_ROUNDS = 6


def buffer_routes(blueprint: Blueprint) -> Blueprint:
    """The routed design itself, unless buffers are predicted to speed it up."""
    work = netlist_work(blueprint.netlist, None)
    best, least = blueprint, Timing(work).cycles
    crowded: set[tuple[int, int]] = set()  # the sinks beside which no context is spare
    latest = blueprint
    for _ in range(_MOST_ROUNDS):
        elastic = {
            arc: (port.link, port.sink)
            for arc in work.arcs
            if (port := arc.port) and (port.link, port.sink) not in crowded
            if _takes_buffer(latest.netlist, port)
        }
        roomy = Timing(work, elastic)
        if least < roomy.cycles * _LEAST_GAIN:
            break
        buffers = _Buffers(latest)
        for arc, count in roomy.lacking(latest.netlist.arch.fifo_depth).items():
            if not buffers.add(*elastic[arc], count):
                crowded.add(elastic[arc])
        latest = buffers.blueprint
        work = netlist_work(latest.netlist, None)
        if (cycles := Timing(work).cycles) * _LEAST_GAIN < least:
            best, least = latest, cycles
    return best


def _takes_buffer(netlist: nl.Netlist, port: nl.Port) -> bool:
    """Not a link with tokens in it, one within an operation or a port, or one to or from a FIFO.

    The depth of a FIFO is the user's choice.
    """
    link = netlist.links[port.link]
    sink = link.sinks[port.sink]
    if link.role in ("fifo", "carry", "request") or sink.initial:
        return False
    for context in netlist.units[link.source].contexts:
        sent = [output.value for output in context.outputs if output.link == link.id]
        unfinished = [op.result for op in context.ops if op.part and op.part.left]
        if sent and (context.role == "get" or sent[0] in unfinished):
            return False
    puts = (context for context in netlist.units[sink.unit].contexts if context.role == "put")
    return all(taken.port != port for put in puts for taken in put.inputs)


class _Buffers:
    def __init__(self, blueprint: Blueprint) -> None:
        netlist, counts = deepcopy(blueprint.netlist), deepcopy(blueprint.counts)
        self.blueprint = replace(blueprint, netlist=netlist, counts=counts)
        self.netlist = netlist
        self.grid = Grid(netlist.arch)
        self.numbers = {unit.site: number for number, unit in enumerate(netlist.units)}
        self.demands = [footprint.demand for footprint in footprints(netlist)]
        contexts = [context for unit in netlist.units for context in unit.contexts]
        self.named: Counter[str] = Counter(context.role for context in contexts)
        self.named.update(unit.kind for unit in netlist.units)

    def add(self, link: int, sink: int, count: int) -> bool:
        """Puts so many buffers before a sink. False if there is not room for them all."""
        return all(self._add_one(self.netlist.links[link], sink) for _ in range(count))

    def _add_one(self, link: nl.Link, sink: int) -> bool:
        """The buffer takes the sink's place on the link, and has a new link to the sink's unit."""
        netlist, target = self.netlist, link.sinks[sink].unit
        end, source = netlist.units[target].site, netlist.units[link.source].site
        assert end and source
        need = Demand(
            contexts=1, counters=1, inputs=widths([link.kind]), outputs=widths([link.kind])
        )
        hop = link.route.exits[sink] if link.route else None
        x, y = link.route.hops[hop].switch if link.route and hop is not None else end
        touching = [end] if hop is None else [(x, y), (x - 1, y), (x, y - 1), (x - 1, y - 1)]
        sites = [site for site in touching if hop is None or site != source]
        # The tiles that are in use come first, and of those the sink's own.
        sites.sort(key=lambda site: (site not in self.numbers, site != end))
        site = next((site for site in sites if self._has_room(site, need)), None)
        if site is None:
            return False

        home = self._unit_at(site, link)
        self.demands[home] += need
        onward = replace(link, id=len(netlist.links), source=home, sinks=[link.sinks[sink]])
        onward.route = None
        if home != target:
            layer: nl.Layer = "dynamic" if netlist.net == "dynamic" else link.kind
            onward.route = nl.Route(layer=layer, hops=[nl.Hop(switch=(x, y))], exits=[0])
        netlist.links.append(onward)
        link.sinks[sink] = nl.Sink(unit=home)
        taken = nl.Port(link=link.id, sink=sink)
        port = next(port for port in _ports(netlist.units[target]) if port == taken)
        port.link, port.sink = onward.id, 0
        netlist.units[home].contexts.append(
            nl.Context(
                name=self._name("retime"),
                role="retime",
                counters=[nl.Counter()],
                inputs=[nl.Input(port=taken, level=1, register="x")],
                outputs=[nl.Output(link=onward.id, level=1, value="x")],
                file=link.file,
                line=link.line,
            )
        )
        if link.id in (expected := self.blueprint.counts.links):
            expected[onward.id] = expected[link.id]
        return True

    def _has_room(self, site: nl.Point, need: Demand) -> bool:
        used = self.demands[self.numbers[site]] if site in self.numbers else Demand()
        kind = self.grid.kinds.get(site)
        return kind is not None and (used + need).fits(self.netlist.arch, kind)

    def _unit_at(self, site: nl.Point, link: nl.Link) -> int:
        if site not in self.numbers:
            kind, self.numbers[site] = self.grid.kinds[site], len(self.netlist.units)
            unit = nl.Unit(name=self._name(kind), kind=kind, file=link.file, line=link.line)
            unit.site = site
            self.netlist.units.append(unit)
            self.demands.append(Demand())
        return self.numbers[site]

    def _name(self, stem: str) -> str:
        self.named[stem] += 1
        return f"{stem}{self.named[stem] - 1}"


def _ports(unit: nl.Unit) -> list[nl.Port | None]:
    clients = [client for merge in unit.merges for client in merge.clients]
    clients += [unit.stream.client] if unit.stream else []
    return [
        *(taken.port for context in unit.contexts for taken in context.inputs),
        *(client.data for client in clients),
        *(unit.host.results + unit.host.done if unit.host else ()),
    ]
