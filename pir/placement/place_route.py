"""Places and routes a netlist, and says why if it cannot."""

import zlib
from collections import Counter
from collections.abc import Callable

import msgspec
from msgspec.structs import replace

from pir.errors import FitError
from pir.placement.checker import check_netlist
from pir.placement.fabric import Fabric
from pir.placement.placer import Placer
from pir.placement.router import Router
from pir.placement.weights import weigh
from tungsten.netlist import Link, Net, Netlist, Route

ATTEMPTS = 6
MOST_SHOWN = 8


def place_and_route(
    netlist: Netlist,
    net: Net,
    *,
    seed: int = 0,
    fast: bool = False,
    log: Callable[[str], object] | None = None,
) -> Netlist:
    """A checked copy of the netlist with sites and routes on `net`. `log` is given each line.

    Raises FitError if no placement that it tries can be routed.
    """
    say = log or (lambda line: None)
    check_netlist(replace(netlist, net="p2p"))
    if net == "p2p":
        return replace(netlist, net=net)
    fabric = Fabric(netlist.arch, net)
    weights = weigh(netlist.links)
    placer = Placer(netlist, fabric, weights)
    say(f"{len(netlist.units)} units and {len(netlist.links)} links on {net}, seed {seed}")
    failures: list[Router] = []
    for attempt in range(ATTEMPTS):
        sites = placer.place(seed, attempt, fast and not attempt)
        say(f"placement {attempt + 1}: checksum {_checksum(sites)}")
        router = Router(netlist, fabric, weights, sites)
        if router.negotiate():
            routes = router.routes()
            say(f"routed in {router.rounds} rounds: checksum {_checksum(routes)}")
            for line in _summary([route for route in routes if route]):
                say(line)
            units = [replace(u, site=s) for u, s in zip(netlist.units, sites, strict=True)]
            links = [replace(k, route=r) for k, r in zip(netlist.links, routes, strict=True)]
            routed = replace(netlist, net=net, units=units, links=links)
            check_netlist(routed)
            return routed

        say(f"{len(router.contested)} channels are still overused after {router.rounds} rounds")
        failures.append(router)
        if min(len(failure.contested) for failure in failures) * len(failures) > 2 * fabric.cells:
            break  # the more channels are overused, the fewer placements are worth trying
        switches = {fabric.point(channel // 4) for _, channel in router.contested}
        placer.relieve(sites, [link.id for link in _contested_links(router)], switches)
    raise _unroutable(netlist, min(failures, key=lambda router: len(router.contested)))


def _checksum(value: object) -> str:
    return f"{zlib.crc32(msgspec.json.encode(value)):08x}"


def _summary(routes: list[Route]) -> list[str]:
    lines = []
    for layer in ("vector", "scalar", "control", "dynamic"):
        if hops := [len(route.steps()) for route in routes if route.layer == layer]:
            where = "through routers" if layer == "dynamic" else f"on {layer} wires"
            lines.append(f"{len(hops)} links {where}: {sum(hops)} hops, {max(hops)} at most")
    return lines


def _contested_links(router: Router) -> list[Link]:
    """The links in overused channels, those in the most of them first."""
    links = {link.id: link for users in router.contested.values() for link in users}
    counts = Counter(link.id for users in router.contested.values() for link in users)
    return [links[number] for number, _ in counts.most_common()]


def _unroutable(netlist: Netlist, router: Router) -> FitError:
    fabric = router.fabric
    (layer, channel), users = max(
        router.contested.items(), key=lambda item: len(item[1]) - fabric.capacity[item[0][0]]
    )
    resource = "virtual channels" if layer == "dynamic" else f"{layer} wires"
    lines = [
        f"cannot route the design on the {fabric.net} network: at switch "
        f"{fabric.point(channel // 4)}, {len(users)} links need the {resource} of one direction, "
        f"and there are {fabric.capacity[layer]}. Overused channels: {len(router.contested)}. "
        "The contested links:"
    ]
    links = users + [link for link in _contested_links(router) if link not in users]
    for link in links[:MOST_SHOWN]:
        sinks = [netlist.units[sink.unit].name for sink in link.sinks]
        to = sinks[0] if len(sinks) == 1 else f"{len(sinks)} sinks"
        name = f"{link.kind} link {link.id} {link.name}".strip()
        place = f" ({link.file}:{link.line})" if link.file else ""
        lines.append(f"  {name}, from {netlist.units[link.source].name} to {to}{place}")
    if len(links) > MOST_SHOWN:
        lines.append(f"  and {len(links) - MOST_SHOWN} more")
    other_net = "" if fabric.net == "hybrid" else " --net hybrid,"
    lines.append(
        f"Try{other_net} a lower par there, another --seed or a chip with more {resource}."
    )
    first = next((link for link in links if link.file), links[0])
    return FitError("\n".join(lines), first.file or None, first.line or None)
