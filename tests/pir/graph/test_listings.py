"""The text of each stage."""

import numpy as np
import pytest

import pir
from pir.graph.blueprint import listing_text
from pir.graph.units.context_text import context_listing
from pir.graph.units.text import device_listing, units_listing
from tests.pir.views.kernels import dot
from tungsten import netlist as nl


@pytest.mark.parametrize("stage", ["program", "contexts", "units", "device"])
def test_stage(golden, stage):
    a = np.ones(1000, np.float32)
    golden(pir.ir_string(dot, a, a, 1000, stage=stage, op=1))


def test_a_context_reads_as_its_loop_nest():
    context = nl.Context(
        name="scale",
        counters=[nl.Counter(stop="n", index="i"), nl.Counter(start=4, step=2**32 - 1, lanes=4)],
        inputs=[
            nl.Input(port=nl.Port(link=0, sink=2), level=0, register="n"),
            nl.Input(port=nl.Port(link=1), level=1, enable="i"),
        ],
        carries=[nl.Carry(register="x", level=1, init=0x3F800000, next="y")],
        ops=[nl.Op(opcode="fmul", result="y", args=["x", 0x3DCCCCCD])],
        access=nl.Access(kind="write", address="i", data="y", size=8, dense=True),
        outputs=[nl.Output(link=2, level=1, value="x"), nl.Output(link=3, level=0)],
    )
    assert listing_text(context_listing(context)).splitlines() == [
        "context scale: compute",
        "    n = take go0.2",
        "    for i in range(0, n):",
        "        carry x from 0x3f800000",
        "        wait go1 if i",
        "        for _ in range(4, ..., -1) lanes=4 stride=1:",
        "            y = fmul x, 0.1",
        "            write sram[i], y dense size=8",
        "            next x = y",
        "        send go2, x",
        "    send go3",
    ]


@pytest.fixture(scope="module")
def routed():
    a = np.ones(1000, np.float32)
    return pir.compile(dot, a, a, 1000).blueprint.netlist


def test_every_line_keeps_its_source_line(routed):
    _, *tiles_and_links = device_listing(routed)
    assert [it.text for it in units_listing(routed) + tiles_and_links if not it.line] == []


def test_a_listed_route_leads_to_its_tile(routed):
    routes = [line.text for line in device_listing(routed) if line.text.startswith("route")]
    assert routes
    for route in routes:
        way, tile = route.split(" -> ")
        start, steps = way[way.index("(") + 1 :].split(")")
        x, y = map(int, start.split(","))
        x, y = x + steps.count("E") - steps.count("W"), y + steps.count("S") - steps.count("N")
        corners = {f"({x - dx}, {y - dy})" for dx in (0, 1) for dy in (0, 1)}
        assert tile in corners or (tile, y) == ("(0, -1)", 0)
