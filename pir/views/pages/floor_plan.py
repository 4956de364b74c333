"""The chip from above: its tiles and routes and, after a run, how busy each was."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from pir.graph.units.context_text import link_text
from pir.graph.units.text import point_text
from pir.views.diagram import Node, shorten
from pir.views.diagrams.link_graph import link_tip, unit_nodes
from pir.views.layout.geometry import Box, Point, bounds
from pir.views.pages.rendering import render_page
from pir.views.pages.run_figures import busy_share
from pir.views.source import Sources
from pir.views.subject import FLOOR_PLAN, Subject
from tungsten.grid import HOST_SITE, Grid
from tungsten.netlist import Link, Netlist, Route
from tungsten.netlist import Point as Site

PITCH = 108
SWITCH = 14  # half the side of a switch, and half the width of the channel between two tiles
INSET = SWITCH + 5  # from a switch's centre to a tile
TRACK = 4.5  # between wires, where the channel has room
HOST_HEIGHT = 36
LONGEST_TITLE = 10

_Segment = tuple[Site, Site]


class _Tile(NamedTuple):
    number: int
    box: Box
    node: Node
    busy: float


class _Switch(NamedTuple):
    box: Box
    tip: str
    busy: float


class _Wire(NamedTuple):
    link: Link
    layer: str
    path: str
    ends: list[Point]
    tip: str
    busy: float


def floor_plan_pages(subject: Subject) -> dict[str, str]:
    netlist, sources = subject.blueprint.netlist, Sources(subject.blueprint)
    grid = Grid(netlist.arch)
    tiles = []
    for number, node in enumerate(unit_nodes(subject, sources)):
        unit = netlist.units[number]
        node.title, node.caption = shorten(node.title, LONGEST_TITLE), unit.kind.upper()
        busy = busy_share(subject, unit)
        tiles.append(_Tile(number, _tile_box(unit.site or HOST_SITE, grid), node, busy))
    taken = {unit.site or HOST_SITE for unit in netlist.units}
    used, available = Counter(unit.kind for unit in netlist.units), Counter(grid.kinds.values())
    top = -INSET - HOST_HEIGHT - INSET
    page = render_page(
        "floor_plan.html",
        subject,
        FLOOR_PLAN,
        view=Box(
            grid.west * PITCH - 2 * INSET,
            top,
            (grid.east - grid.west) * PITCH + 4 * INSET,
            grid.rows * PITCH + 2 * INSET - top,
        ),
        start=bounds([tile.box for tile in tiles if tile.node.kind != "host"]).grown(0.8 * PITCH),
        tiles=tiles,
        spare=[
            (_tile_box(site, grid), kind) for site, kind in grid.kinds.items() if site not in taken
        ],
        switches=list(_switches(netlist, subject)),
        wires=sorted(_wires(netlist, grid, subject, sources), key=lambda wire: wire.busy),
        occupancy=[(kind, used[kind], available[kind]) for kind in available if kind != "host"],
        layers=Counter(link.route.layer for link in netlist.links if link.route),
    )
    return {FLOOR_PLAN: page}


def _tile_box(site: Site, grid: Grid) -> Box:
    if site == HOST_SITE:
        width = (grid.east - grid.west) * PITCH + 2 * SWITCH
        return Box(grid.west * PITCH - SWITCH, -INSET - HOST_HEIGHT, width, HOST_HEIGHT)
    side = PITCH - 2 * INSET
    return Box(site[0] * PITCH + INSET, site[1] * PITCH + INSET, side, side)


def _switches(netlist: Netlist, subject: Subject) -> Iterator[_Switch]:
    """Those that some route passes through."""
    passing = Counter(hop.switch for link in netlist.links if link.route for hop in link.route.hops)
    for (x, y), links in passing.items():
        tip, router = (
            f"switch {point_text((x, y))}\nlinks: {links}",
            f"{netlist.prefix}router_{x}_{y}",
        )
        if subject.counters(router):
            tip += f"\n{router}: active {subject.share(router):.0%}"
        box = Box(x * PITCH - SWITCH, y * PITCH - SWITCH, 2 * SWITCH, 2 * SWITCH)
        yield _Switch(box, tip, subject.share(router))


def _segment(one: Site, other: Site) -> _Segment:
    return min(one, other), max(one, other)


class _Tracks:
    """Deals out parallel tracks to the routes that share a channel."""

    def __init__(self, routes: list[Route]) -> None:
        self._totals = Counter(_segment(*step) for route in routes for step in route.steps())
        self._dealt: Counter[_Segment] = Counter()

    def next(self, start: Site, end: Site) -> tuple[Point, Point]:
        """Where the next free track leaves one switch and enters the other."""
        segment = _segment(start, end)
        total = self._totals[segment]
        offset = (self._dealt[segment] - (total - 1) / 2) * min(TRACK, 2 * SWITCH / total)
        self._dealt[segment] += 1
        dx, dy = end[0] - start[0], end[1] - start[1]
        x, y = (0, offset) if dx else (offset, 0)
        return (
            (start[0] * PITCH + dx * SWITCH + x, start[1] * PITCH + dy * SWITCH + y),
            (end[0] * PITCH - dx * SWITCH + x, end[1] * PITCH - dy * SWITCH + y),
        )


def _port(switch: Site, tile: Box) -> Point:
    """The point just inside a tile that is nearest to a switch."""
    x = min(max(switch[0] * PITCH, tile.x + 4), tile.x + tile.width - 4)
    return x, min(max(switch[1] * PITCH, tile.y + 4), tile.y + tile.height - 4)


def _wires(netlist: Netlist, grid: Grid, subject: Subject, sources: Sources) -> Iterator[_Wire]:
    routed = [(link, link.route) for link in netlist.links if link.route]
    tracks = _Tracks([route for _, route in routed])
    boxes = [_tile_box(unit.site or HOST_SITE, grid) for unit in netlist.units]
    for link in (link for link in netlist.links if not link.route):
        box, busy = boxes[link.source], subject.share(link_text(link.id))
        ring = f"M{_pair((box.x + 6, box.y + 6))}h{box.width - 12}v{box.height - 12}H{box.x + 6}z"
        yield _Wire(
            link, "", ring, [], f"{link_tip(link, subject, sources)}\ninside its tile", busy
        )
    for link, route in routed:
        entries: list[Point] = []  # where the route enters each of its switches
        path = []
        for hop in route.hops:
            if hop.parent is None:
                entries.append(_port(hop.switch, boxes[link.source]))
            else:
                before = route.hops[hop.parent].switch
                leaves, enters = tracks.next(before, hop.switch)
                path.append(f"{_turn(entries[hop.parent], before, leaves)}L{_pair(enters)}")
                entries.append(enters)
        ends = []
        for sink, last in zip(link.sinks, route.exits, strict=True):
            if last is None:
                continue
            ends.append(_port(route.hops[last].switch, boxes[sink.unit]))
            path.append(_turn(entries[last], route.hops[last].switch, ends[-1]))
        busy = subject.share(link_text(link.id))
        way = "routers" if route.layer == "dynamic" else f"static {route.layer} wires"
        tip = f"{link_tip(link, subject, sources)}\n{way}, hops: {len(route.steps())}"
        tip += f", active {busy:.0%}" if subject.state else ""
        yield _Wire(link, route.layer, "".join(path), ends, tip, busy)


def _turn(start: Point, switch: Site, end: Point) -> str:
    """A way through a switch, bent toward its centre."""
    x = (start[0] + end[0]) / 4 + switch[0] * PITCH / 2
    y = (start[1] + end[1]) / 4 + switch[1] * PITCH / 2
    return f"M{_pair(start)}Q{_pair((x, y))} {_pair(end)}"


def _pair(point: Point) -> str:
    return f"{round(point[0], 1):g},{round(point[1], 1):g}"
