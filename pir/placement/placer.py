"""Placement by simulated annealing, weighted by traffic and recurrences."""

import hashlib
import math
from collections import Counter, deque

from pir.placement.annealer import Annealer
from pir.placement.fabric import Fabric
from pir.placement.weights import WIRE, Weight
from tungsten.grid import HOST_SITE
from tungsten.netlist import LinkKind, Netlist, Point, UnitKind

KINDS: tuple[UnitKind, ...] = ("pcu", "pmu", "dag", "mc")
WIRE_COSTS = {"vector": WIRE, "scalar": WIRE * 3 // 4, "control": WIRE // 2}  # by scarcity

# A tile's pressure is CHANNEL for each channel that its links would fill. A switch has eight
# channels, in and out, and a quarter of each tile's links; most must stay free for passing links.
CHANNEL = 64
RELIEF = 10 * CHANNEL

TEMPERATURES = 48
COLDEST = WIRE // 8
ACCEPTANCE = 0.25  # the radius of moves follows the temperature, so as to accept this share
MOST_MOVES_PER_UNIT = 120  # at one temperature; the bound keeps the time linear in the units
FAST_SHARE = 8


class Placer:
    """Places one netlist, again and again if the router reports congestion."""

    def __init__(self, netlist: Netlist, fabric: Fabric, weights: list[Weight]) -> None:
        self.netlist = netlist
        self.fabric = fabric
        self.tiles = [n for n, unit in enumerate(netlist.units) if unit.kind != "host"]
        self.weights = [
            WIRE_COSTS[link.kind] + weight.delay
            for link, weight in zip(netlist.links, weights, strict=True)
        ]
        self.pressure = self._pressures()
        self.counts = Counter(unit.kind for unit in netlist.units)
        self.one_side = self._fits_west_half()
        self.pitch = 1  # units of one kind take at most one site in each square of this side

    def place(self, seed: int, attempt: int, fast: bool) -> list[Point]:
        """The site of every unit."""
        sites = [HOST_SITE] * len(self.netlist.units)
        if self.tiles:
            digest = hashlib.sha256(f"{seed} {attempt}".encode()).digest()
            cells = self._anneal(int.from_bytes(digest[:8]), fast)
            for unit, cell in zip(self.tiles, cells, strict=True):
                sites[unit] = self.fabric.point(cell)
        return sites

    def relieve(self, sites: list[Point], links: list[int], switches: set[Point]) -> None:
        """Makes the next placement shorten the contested links, and thin out the tiles there.

        Where the chip has room, it also spreads all units wider, which leaves each more wires.
        """
        self.pitch += 1
        for link in links:
            self.weights[link] += WIRE
        for unit in self.tiles:
            if switches.intersection(self.fabric.grid.corners(sites[unit])):
                self.pressure[unit] = self.pressure[unit] * 5 // 4 + CHANNEL // 2

    def _anneal(self, seed: int, fast: bool) -> list[int]:
        fabric = self.fabric
        units = [self.netlist.units[n] for n in self.tiles]
        sites: dict[str, list[int]] = {kind: self._sites(kind) for kind in KINDS}
        nearest = [cell for kind in KINDS for cell in _nearest(fabric, sites[kind])]
        kinds = [-1 if unit.pin else KINDS.index(unit.kind) for unit in units]
        ties, pull = self._ties()
        annealer = Annealer(fabric.width, fabric.height, nearest, RELIEF, seed)
        annealer.add_units(self._start(sites), kinds, pull, [self.pressure[n] for n in self.tiles])
        annealer.add_ties(ties)

        movable = len(kinds) - kinds.count(-1)
        moves = movable * min(2 * movable + 4, MOST_MOVES_PER_UNIT) // (FAST_SHARE if fast else 1)
        if moves == 0:
            return annealer.cells()
        # Hot enough for a typical unit to wander across the design.
        strength = sum(sum(others.values()) for others in ties) / len(ties)
        hottest = max(WIRE, strength * math.sqrt(len(ties)) / 6)
        radius = widest = math.sqrt(len(ties)) + 2
        for step in range(TEMPERATURES):
            temperature = round(hottest * (COLDEST / hottest) ** (step / (TEMPERATURES - 1)))
            accepted = annealer.sweep(moves, temperature, round(radius))
            radius = min(max(radius * (1 - ACCEPTANCE + accepted / moves), 2), widest)
        annealer.sweep(moves, 0, 2)
        return annealer.cells()

    def _fits_west_half(self) -> bool:
        """A small design keeps to one edge. Annealing would leave it torn between the two."""
        grid = self.fabric.grid
        room = Counter(kind for (x, _), kind in grid.kinds.items() if 2 * x < grid.cols)
        return all(self.counts[kind] <= room[kind] for kind in KINDS)

    def _sites(self, kind: UnitKind) -> list[int]:
        """The cells that units of a kind may take, from the north-west corner outward."""
        sites = self.fabric.grid.sites(kind)
        if self.one_side and kind in ("dag", "mc"):
            sites = [site for site in sites if site[0] < 0]
        for pitch in range(self.pitch, 1, -1):
            # The kinds take opposite corners of a square, so that they are not all neighbours.
            corner = pitch // 2 if kind in ("pmu", "dag") else 0
            sparse = _thinned(sites, pitch, corner)
            if len(sparse) >= self.counts[kind]:
                sites = sparse
                break
        return [self.fabric.cell(site) for site in sorted(sites, key=sum)]

    def _start(self, sites: dict[str, list[int]]) -> list[int]:
        pinned = {}
        for n in self.tiles:
            pin = self.netlist.units[n].pin
            if pin and (site := self.fabric.grid.pcu_site(pin)):
                pinned[n] = self.fabric.cell(site)
        taken = set(pinned.values())
        free = {kind: iter([c for c in cells if c not in taken]) for kind, cells in sites.items()}
        units = self.netlist.units
        return [pinned[n] if n in pinned else next(free[units[n].kind]) for n in self.tiles]

    def _ties(self) -> tuple[list[dict[int, int]], list[int]]:
        """The cost of a hop between each two tiles, and between each tile and the host."""
        number = {unit: n for n, unit in enumerate(self.tiles)}
        ties: list[dict[int, int]] = [{} for _ in self.tiles]
        pull = [0] * len(self.tiles)
        for link, weight in zip(self.netlist.links, self.weights, strict=True):
            ends = sorted({sink.unit for sink in link.sinks} - {link.source})
            for end in ends:
                # The branches of a tree to k sinks come to about the root of k times one of them.
                share = max(1, round(weight / math.sqrt(len(ends))))
                if link.source in number and end in number:
                    a, b = number[link.source], number[end]
                    ties[a][b] = ties[b][a] = ties[a].get(b, 0) + share
                else:
                    pull[number[end if end in number else link.source]] += share
        return ties, pull

    def _pressures(self) -> list[int]:
        ends: list[Counter[str]] = [Counter() for _ in self.netlist.units]
        for link in self.netlist.links:
            units = {link.source} | {sink.unit for sink in link.sinks}
            if len(units) > 1:
                for unit in units:
                    ends[unit][link.kind] += 1
        pressures = [0] * len(ends)
        competing: list[LinkKind] = []
        for kind in ("vector", "scalar", "control"):
            competing.append(kind)  # a link competes with all that are at least as wide
            room = sum(self.fabric.capacity[layer] for layer in self.fabric.layers(kind))
            for unit, counts in enumerate(ends):
                need = sum(counts[wide] for wide in competing)
                pressures[unit] = max(pressures[unit], CHANNEL * need // max(1, room))
        return pressures


def _thinned(sites: list[Point], pitch: int, offset: int) -> list[Point]:
    """From each square of that side, the site nearest to (offset, offset) within it."""
    squares: dict[Point, Point] = {}
    for x, y in sorted(sites, key=lambda site: sum(abs(z % pitch - offset) for z in site)):
        squares.setdefault((x // pitch, y // pitch), (x, y))
    return list(squares.values())


def _nearest(fabric: Fabric, sites: list[int]) -> list[int]:
    """For every cell, the closest of `sites`."""
    nearest = [-1] * fabric.cells
    for site in sites:
        nearest[site] = site
    frontier = deque(sites)
    while frontier:
        cell = frontier.popleft()
        for other in fabric.around(cell):
            if nearest[other] < 0:
                nearest[other] = nearest[cell]
                frontier.append(other)
    return nearest
