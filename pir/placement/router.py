"""Negotiated-congestion routing of multicast trees (McMurchie and Ebeling's PathFinder).

Links may overuse a channel at first. Each round makes that dearer and routes the offenders again,
so the links that lose least by a detour, a wider wire or the routers are the ones that give way.
"""

from collections import Counter
from dataclasses import dataclass, field

from pir.placement.fabric import Fabric
from pir.placement.maze import Box, Maze, Tree
from pir.placement.weights import FULL_RATE, WIRE, Weight
from tungsten.netlist import Hop, Layer, Link, Netlist, Point, Route

MOST_ROUNDS = 120
PATIENCE = 20  # rounds without a new best, when few channels are overused
FIRST_PENALTY = WIRE // 2
MOST_PENALTY = 512 * WIRE
WIDER_WIRE = WIRE // 2  # on top, for each step in width: wider wires are scarcer
ROUTER_HOP = 2 * WIRE  # on top, for an idle link; a busy one pays five times as much

Channel = tuple[Layer, int]


@dataclass
class Net:
    """A link, its ends on the fabric, and its present route."""

    link: Link
    weight: Weight
    source: Box
    sinks: list[Box]
    goals: list[Box]  # the other tiles among the sinks, in the order in which the tree reaches them
    span: int  # the hops to the farthest
    layer: Layer = "dynamic"
    tree: Tree = field(default_factory=Tree)


class Router:
    """Routes the links of one placement."""

    def __init__(
        self, netlist: Netlist, fabric: Fabric, weights: list[Weight], sites: list[Point]
    ) -> None:
        self.fabric = fabric
        self.mazes = {
            layer: Maze(fabric.width, fabric.height, capacity, layer == "dynamic")
            for layer, capacity in fabric.capacity.items()
        }
        boxes = [fabric.box(site) for site in sites]
        self.links = netlist.links
        self.nets = []
        for link, weight in zip(netlist.links, weights, strict=True):
            source, sinks = boxes[link.source], [boxes[sink.unit] for sink in link.sinks]
            by_distance = sorted((_hops_between(source, s), s) for s in set(sinks) - {source})
            if not by_distance:
                continue
            goals = [sink for _, sink in by_distance]
            # The farthest goes first, and lays the trunk from which the others branch.
            goals.insert(0, goals.pop())
            self.nets.append(Net(link, weight, source, sinks, goals, by_distance[-1][0]))
        self.rounds = 0
        self.contested: dict[Channel, list[Link]] = {}

    def negotiate(self) -> bool:
        """Whether it found routes that overuse nothing. If not, see `contested`."""
        nets = sorted(self.nets, key=lambda net: -net.weight.delay)
        penalty = FIRST_PENALTY
        excesses: list[int] = []
        while True:
            for maze in self.mazes.values():
                maze.penalty = penalty
            for net in nets:
                if not self.rounds or self.mazes[net.layer].overused(net.tree):
                    self._reroute(net)
            self.rounds += 1
            self.contested = self._find_contested()
            if not self.contested:
                return True
            scar = max(WIRE // 2, penalty // 2)
            excesses.append(sum(self.mazes[layer].remember(c, scar) for layer, c in self.contested))
            if _hopeless(excesses, self.fabric.cells):
                return False
            penalty = min(penalty * 3 // 2, MOST_PENALTY)

    def routes(self) -> list[Route | None]:
        """Each link's route, with the wires and virtual channels of each channel dealt out."""
        dealt: Counter[Channel] = Counter()
        routes: list[Route | None] = [None] * len(self.links)
        for net in self.nets:
            tree, hops = net.tree, []
            for cell, parent, channel in zip(tree.cells, tree.parents, tree.channels, strict=True):
                hop = Hop(switch=self.fabric.point(cell))
                if parent >= 0:
                    hop.parent, hop.channel = parent, dealt[net.layer, channel]
                    dealt[net.layer, channel] += 1
                hops.append(hop)
            nodes = dict(zip(net.goals, tree.exits, strict=True))
            exits = [nodes.get(sink) for sink in net.sinks]
            routes[net.link.id] = Route(layer=net.layer, hops=hops, exits=exits)
        return routes

    def _reroute(self, net: Net) -> None:
        rate = net.weight.rate
        if self.rounds:
            self.mazes[net.layer].occupy(net.tree, net.source, net.goals, rate, -1)
        for rank, layer in enumerate(self.fabric.layers(net.link.kind)):
            wire = WIRE + rank * WIDER_WIRE
            if layer == "dynamic" and rank:
                wire = WIRE + ROUTER_HOP + 4 * ROUTER_HOP * rate // FULL_RATE
            delay = net.weight.delay * self.fabric.hop_cycles[layer]
            toll = delay * (layer == "dynamic")  # even a route of no hops passes one router
            if rank and net.tree.cost <= toll + net.span * (wire + delay):
                continue  # this layer cannot do better
            tree = self.mazes[layer].grow(net.source, net.goals, wire, delay, rate)
            tree.cost += toll
            if not rank or tree.cost < net.tree.cost:
                net.layer, net.tree = layer, tree
        self.mazes[net.layer].occupy(net.tree, net.source, net.goals, rate, 1)

    def _find_contested(self) -> dict[Channel, list[Link]]:
        contested: dict[Channel, list[Link]] = {}
        for net in self.nets:
            for channel in self.mazes[net.layer].overused(net.tree):
                contested.setdefault((net.layer, channel), []).append(net.link)
        return contested


def _hops_between(a: Box, b: Box) -> int:
    return max(0, a[0] - b[1], b[0] - a[1]) + max(0, a[2] - b[3], b[2] - a[3])


def _hopeless(excesses: list[int], switches: int) -> bool:
    """Whether to give up, from the overuse after each round so far."""
    rounds, best = len(excesses), min(excesses)
    if rounds >= MOST_ROUNDS or rounds - excesses.index(best) > PATIENCE:
        return True
    # Rounds are slow while many channels are overused, so then they must keep paying off.
    wait = 1 if best > 2 * switches else 5
    return rounds > wait and best > 50 and 4 * best > 3 * min(excesses[:-wait])
