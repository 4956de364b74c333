"""`place_and_route` runs the checker on its result, so a return is already a legal design."""

import os
import subprocess
import sys
from itertools import pairwise

import pytest

from pir.errors import FitError
from pir.placement.place_route import place_and_route
from tests.conftest import ROOT
from tests.pir.placement.designs import Design, chip, tangle
from tungsten.grid import Grid

NETS = ["static", "dynamic", "hybrid"]


def hops(link):
    return len(link.route.steps())


def log_of(netlist, net="hybrid", **options):
    lines = []
    place_and_route(netlist, net, log=lines.append, **options)
    return lines


@pytest.mark.parametrize("net", NETS)
@pytest.mark.parametrize("fast", [False, True])
def test_routes_a_full_small_chip(net, fast):
    netlist = tangle(chip("tiny"), 8, 8, 2)
    routed = place_and_route(netlist, net, fast=fast)
    assert routed.net == net and all(unit.site for unit in routed.units)
    assert netlist.net == "p2p" and not any(unit.site for unit in netlist.units)


@pytest.mark.parametrize("net", NETS)
def test_nothing_to_place(net):
    design = Design(chip("tiny"))
    design.link("scalar", 0, 0)
    assert place_and_route(design.netlist, net).links[0].route is None


def test_a_chain_is_laid_corner_to_corner():
    design = Design(chip())
    units = [design.unit(kind) for kind in ["pmu", "pcu"] * 6]
    for source, sink in pairwise(units):
        design.link("vector", source, sink)
    assert sum(map(hops, place_and_route(design.netlist, "static").links)) == 0


@pytest.mark.parametrize("field", ["traffic", "critical"])
@pytest.mark.parametrize("heavy", [0, 1])
def test_a_unit_goes_to_the_end_of_its_heavier_link(field, heavy):
    design = Design(chip())
    west, middle, east = design.unit("pcu", (0, 9)), design.unit("pcu"), design.unit("pcu", (9, 9))
    design.link("scalar", west, middle)
    design.link("scalar", middle, east)
    setattr(design.netlist.links[heavy], field, 1000)
    assert hops(place_and_route(design.netlist, "hybrid").links[heavy]) == 0


def test_pins_hold_and_a_multicast_shares_its_trunk():
    design = Design(chip())
    units = [design.unit("pcu", pin=(x, 3)) for x in range(4)]
    design.link("scalar", *units)
    routed = place_and_route(design.netlist, "static")
    assert [unit.site for unit in routed.units[1:]] == Grid(chip()).pcu_rows[3][:4]
    route = routed.links[0].route
    assert [route.switches_to(sink) for sink in range(3)] == [2, 4, 6]
    assert len(route.hops) == 6


def corridor(kind, traffics, **network):
    """Links between the ends of a chip of one row, which has two channels each way."""
    design = Design(chip(rows=1, cols=9, **network))
    west, east = design.unit("pcu", (0, 0)), design.unit("pcu", (4, 0))
    for traffic in traffics:
        design.link(kind, west, east, traffic=traffic)
    return design.netlist


def test_the_busiest_links_get_the_static_wires():
    routed = place_and_route(corridor("vector", [10, 1000, 20, 900], wires=(1, 1, 1)), "hybrid")
    assert [link.route.layer for link in routed.links] == ["dynamic", "vector"] * 2


def test_a_narrow_link_takes_a_wider_wire():
    routed = place_and_route(corridor("control", [1] * 6, wires=(1, 1, 1)), "static")
    layers = sorted(link.route.layer for link in routed.links)
    assert layers == ["control"] * 2 + ["scalar"] * 2 + ["vector"] * 2


def test_busy_links_take_different_routers():
    first, second = place_and_route(corridor("vector", [1000, 1000]), "dynamic").links
    assert not set(first.route.steps()) & set(second.route.steps())


@pytest.mark.parametrize(("net", "resource"), [("static", "vector wires"), ("dynamic", "virtual")])
def test_an_impossible_design_names_its_links(net, resource):
    netlist = corridor("vector", [1, 1, 1], wires=(1, 4, 4), channels=1)
    with pytest.raises(FitError, match=f"2 links need the {resource}.* there are 1") as caught:
        place_and_route(netlist, net)
    assert caught.value.file == "k.py" and caught.value.line in (1000, 1001, 1002)
    assert str(caught.value).count("from pcu1 to pcu2 (k.py:100") >= 2


@pytest.mark.compiled
def test_fifty_seeds_on_a_tight_design():
    netlist = tangle(chip("tiny", wires=(1, 1, 1)), 8, 8)
    logs = [log_of(netlist, "static", seed=seed) for seed in range(50)]
    assert len({log[1] for log in logs}) > 10
    assert sum("routed in 1 rounds" in log[2] for log in logs) < 10, "it is not tight"


@pytest.mark.compiled
def test_a_dense_design_is_spread_until_it_routes():
    log = log_of(tangle(chip(), 12, 12, 6, links_per_unit=9, reach=30), "dynamic")
    assert any("overused" in line for line in log)


@pytest.mark.compiled
@pytest.mark.thorough
def test_nine_tenths_of_the_chip_routes_for_twenty_seeds():
    netlist = tangle(chip(), 180, 180, 20, links_per_unit=4)
    for seed in range(20):
        assert "routed" in log_of(netlist, seed=seed, fast=True)[2]


@pytest.mark.compiled
def test_a_hopeless_design_is_given_up_early():
    lines = []
    with pytest.raises(FitError):
        netlist = tangle(chip(rows=10, cols=10), 50, 50, links_per_unit=12, reach=100)
        place_and_route(netlist, "dynamic", log=lines.append)
    assert len(lines) == 3 and lines[-1].endswith("after 2 rounds")


def test_one_seed_gives_one_result_compiled_or_not():
    program = (
        "from tests.pir.placement.test_place_route import *\n"
        "print(log_of(tangle(chip('tiny', wires=(1, 1, 1)), 6, 6, 2, 5), seed=-7))"
    )
    outputs = [
        subprocess.check_output(
            [sys.executable, "-c", program],
            cwd=ROOT,
            env=os.environ | {"PYTHONHASHSEED": hash_seed, "TUNGSTEN_PURE": pure},
            text=True,
        )
        for hash_seed, pure in [("1", "0"), ("2", "1"), ("3", "0")]
    ]
    assert "checksum" in outputs[0] and len(set(outputs)) == 1
