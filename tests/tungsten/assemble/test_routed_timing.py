"""Links on static wires and through routers, between a plain sender and plain receivers."""

import random

import pytest
from msgspec.structs import replace

from pir.placement.place_route import place_and_route
from tests.pir.placement.designs import Design, chip, tangle
from tungsten.assemble.links import build_wiring
from tungsten.engines import run_modules
from tungsten.modules.bench import Collector, Source


class Bench:
    """Sends `count` elements on every link. `intervals` slows a sink or, with None, stops it."""

    def __init__(self, netlist, count, intervals=None, engine="fast"):
        self.wiring = build_wiring(netlist)
        sources = [Source(f"to {link.name}", link, range(count)) for link in self.wiring.links]
        self.ends = {}
        for number, link in enumerate(self.wiring.links):
            for n, sink in enumerate(link.ends):
                if interval := (intervals or {}).get((number, n), 1):
                    self.ends[number, n] = Collector(f"from {link.name}.{n}", sink, interval)
        self.cycles = run_modules([*sources, *self.ends.values(), *self.wiring.routers], engine)

    def state(self):
        parts = [*self.wiring.links, *self.wiring.routers]
        return {part.name: part.report(self.cycles) for part in parts}


def row(net, *links, stages=1):
    """Links among four PCUs of one row, numbered from 1. Neighbours are two switches apart."""
    arch = chip(rows=1, cols=8)
    dynamic = replace(arch.network.dynamic, router_stages=stages)
    design = Design(replace(arch, network=replace(arch.network, dynamic=dynamic)))
    for x in range(4):
        design.unit("pcu", pin=(x, 0))
    for units in links:
        design.link("scalar", *units)
    return place_and_route(design.netlist, net)


def on_one_path(netlist):
    """Moves the second link onto the route of the first, in the next virtual channel."""
    route = netlist.links[0].route
    netlist.links[1].route = replace(route, hops=[replace(hop, channel=1) for hop in route.hops])
    return netlist


@pytest.mark.parametrize(
    ("net", "latencies"),
    [("p2p", [1, 2, 2, 2]), ("static", [1, 3, 5, 7]), ("dynamic", [1, 5, 9, 13])],
)
def test_latency_grows_by_the_hop_and_an_element_passes_every_cycle(net, latencies):
    bench = Bench(row(net, (1, 1, 2, 3, 4)), 100)
    for sink, latency in enumerate(latencies):
        assert bench.ends[0, sink].cycles == list(range(latency, latency + 100))
        assert bench.ends[0, sink].elements == list(range(100))


@pytest.mark.parametrize("stages", [1, 2, 3, 4, 6])
def test_a_deeper_router_takes_longer_and_runs_short_of_credits(stages):
    cycles = Bench(row("dynamic", (1, 4), stages=stages), 100).ends[0, 0].cycles
    assert cycles[0] == 1 + 6 * (stages + 1)
    assert cycles[84] - cycles[80] == stages + 3  # four flits in each round trip of a credit


def test_a_static_link_gains_two_entries_per_hop():
    state = Bench(row("static", (1, 4)), 100, {(0, 0): None}).state()
    assert state["go0"]["nelem"] == 16 + 2 * 7


def test_links_in_one_channel_share_its_time_evenly():
    bench = Bench(on_one_path(row("dynamic", (1, 4), (1, 4))), 100)
    assert sorted(bench.ends[0, 0].cycles + bench.ends[1, 0].cycles) == list(range(13, 213))
    assert abs(bench.ends[0, 0].cycles[-1] - bench.ends[1, 0].cycles[-1]) == 1
    routers = [entry for name, entry in bench.state().items() if name.startswith("router")]
    assert [sum(entry["flits"].values()) for entry in routers] == [200] * 6


def test_two_sinks_in_one_tile_share_a_flit():
    bench = Bench(row("dynamic", (1, 2, 2)), 100)
    assert bench.ends[0, 0].cycles == bench.ends[0, 1].cycles == list(range(5, 105))


def test_a_blocked_link_does_not_block_its_neighbour():
    bench = Bench(on_one_path(row("dynamic", (1, 4), (1, 4))), 200, {(0, 0): None})
    assert bench.ends[1, 0].elements == list(range(200))
    blocked = bench.state()["go0"]
    assert blocked["nelem"] == blocked["active"] > 16 and blocked["stall"] > 100


@pytest.mark.parametrize("net", ["static", "dynamic"])
def test_a_multicast_runs_at_least_as_far_ahead_of_a_stuck_sink_as_on_p2p(net):
    def ahead(net):
        return len(Bench(row(net, (1, 2, 4)), 100, {(0, 0): None}).ends[0, 1].elements)

    assert ahead("p2p") <= ahead(net) < 100


def test_initial_tokens_wait_at_the_sink():
    netlist = row("dynamic", (1, 4))
    netlist.links[0].sinks[0].initial = 2
    assert Bench(netlist, 1).ends[0, 0].cycles == [0, 1, 13]


def test_no_router_is_built_for_static_routes():
    assert build_wiring(row("hybrid", (1, 4))).routers == []


@pytest.mark.parametrize("seed", range(3))
def test_two_virtual_channels_deliver_everything_in_order_on_both_engines(seed):
    netlist = place_and_route(tangle(chip("tiny", channels=2), 5, 5, seed=seed), "dynamic")
    draw = random.Random(seed)
    intervals = {
        (k.id, n): draw.choice([1, 1, 3]) for k in netlist.links for n in range(len(k.sinks))
    }
    fast, simpy = (Bench(netlist, 50, intervals, engine) for engine in ("fast", "simpy"))
    assert all(end.elements == list(range(50)) for end in fast.ends.values())
    assert fast.state() == simpy.state()
    assert all(fast.state()[f"go{link.id}"]["active"] == 50 for link in netlist.links)
