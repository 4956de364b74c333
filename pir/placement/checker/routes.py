"""Walks every route, and checks that no two links share a wire or a virtual channel."""

from collections.abc import Iterator

from pir.placement.checker.problem import Problem, problem
from tungsten.grid import Grid
from tungsten.netlist import Link, Netlist, Point, Route

WIDTH_RANK = {"control": 0, "scalar": 1, "vector": 2}


def route_problems(netlist: Netlist, grid: Grid) -> Iterator[Problem]:
    corners = [grid.corners(unit.site) if unit.site else [] for unit in netlist.units]
    owners: dict[tuple[str, Point, Point, int], int] = {}
    network = netlist.arch.network
    for link in netlist.links:
        if (route := link.route) is None:
            if any(sink.unit != link.source for sink in link.sinks):
                yield problem(link, "is not routed")
            continue
        fault = _layer_fault(netlist, link, route) or _tree_fault(grid, corners, link, route)
        if fault:
            yield problem(link, fault)
            continue
        if route.layer == "dynamic":
            name, count = "virtual channel", network.dynamic.virtual_channels
        else:
            name, count = f"{route.layer} wire", getattr(network.static.wires, route.layer)
        for hop in route.hops:
            if hop.parent is None:
                continue
            start = route.hops[hop.parent].switch
            owner = owners.setdefault((route.layer, start, hop.switch, hop.channel), link.id)
            if owner != link.id or not 0 <= hop.channel < count:
                why = f"there are {count}" if owner == link.id else f"so does link {owner}"
                fault = f"takes {name} {hop.channel} from {start} to {hop.switch}, and {why}"
                yield problem(link, fault)


def _layer_fault(netlist: Netlist, link: Link, route: Route) -> str | None:
    if route.layer != "dynamic":
        if netlist.net == "dynamic":
            return "takes static wires on the dynamic network"
        if WIDTH_RANK[route.layer] < WIDTH_RANK[link.kind]:
            return f"is a {link.kind} link on {route.layer} wires"
    elif netlist.net == "static":
        return "goes through routers on the static network"
    elif sum(hop.parent is None for hop in route.hops) != 1:
        return "must enter the routers at exactly one corner"
    return None


def _tree_fault(grid: Grid, corners: list[list[Point]], link: Link, route: Route) -> str | None:
    hops = route.hops
    visited: set[Point] = set()
    for position, hop in enumerate(hops):
        if not grid.has_switch(hop.switch):
            return f"leaves the chip, at {hop.switch}"
        if hop.switch in visited:
            return f"has a loop through {hop.switch}"
        visited.add(hop.switch)
        if hop.parent is None:
            if hop.switch not in corners[link.source]:
                return f"starts at {hop.switch}, which its source does not reach"
        elif not 0 <= hop.parent < position:
            return f"has a loop or a gap before {hop.switch}"
        else:
            x, y = hops[hop.parent].switch
            if abs(x - hop.switch[0]) + abs(y - hop.switch[1]) != 1:
                return f"jumps from {(x, y)} to {hop.switch}"

    if len(route.exits) != len(link.sinks):
        return f"has {len(link.sinks)} sinks and {len(route.exits)} exits"
    for number, (sink, last) in enumerate(zip(link.sinks, route.exits, strict=True)):
        if last is None or sink.unit == link.source:
            reached = last is None and sink.unit == link.source
        else:
            reached = 0 <= last < len(hops) and hops[last].switch in corners[sink.unit]
        if not reached:
            return f"does not reach sink {number}"

    leading_on = {hop.parent for hop in hops}.union(route.exits)
    for position, hop in enumerate(hops):
        if position not in leading_on:
            return f"has a stray branch to {hop.switch}"
    return None
