"""Each limit is tried at the limit, which passes, and one beyond it, which does not."""

import pickle

import pytest

from pir.errors import FitError
from pir.placement.checker import NetlistError, check_netlist
from tests.pir.placement.designs import Design, chip
from tungsten import netlist as nl

ARCH = chip()
WORDS = ARCH.sram.words


def op(opcode, result, *args):
    return nl.Op(opcode=opcode, result=result, args=list(args))


def one_unit(kind, lanes=1, arch=ARCH):
    design = Design(arch)
    unit = design.netlist.units[design.unit(kind)]
    unit.contexts[0].counters.append(nl.Counter(stop=9, lanes=lanes, stride=lanes, index="i"))
    return design, unit, unit.contexts[0]


def refused(design, message):
    with pytest.raises(NetlistError, match=message) as caught:
        check_netlist(design.netlist)
    assert caught.value.file == "k.py" and caught.value.line


def contexts(n):
    design, unit, _ = one_unit("pmu")
    unit.contexts += [nl.Context(name=f"c{i}") for i in range(n - 1)]
    return design


def shared_stages(n):
    design, unit, context = one_unit("pcu")
    context.ops = [op("iadd", f"a{i}", "i", 1) for i in range(n - 1)]
    unit.contexts.append(nl.Context(name="other", ops=[op("mov", "b", 1)]))
    return design


def stages_after_a_reduction(n):
    design, _, context = one_unit("pcu", lanes=16)
    context.ops = [op("reduce_iadd", "s", "i"), *(op("mov", f"a{i}", "s") for i in range(n))]
    return design


def stages_after_exp(n):
    design, _, context = one_unit("pcu")
    context.ops = [op("exp", "e", "i"), *(op("mov", f"a{i}", "e") for i in range(n))]
    return design


def counters(n):
    design, _, context = one_unit("pcu")
    context.counters += [nl.Counter(stop=2) for _ in range(n - 1)]
    return design


def registers(n):
    design, _, context = one_unit("pmu")
    context.counters = [nl.Counter(stop=2, index=f"i{i}") for i in range(n)]
    context.ops = [op("mov", "a", 0), op("iadd", "b", "i0", "i1")]
    other = design.unit("pmu")
    for i in range(2, n):
        design.link("control", 1, other)
        context.outputs[-1].value = f"i{i}"
    return design


def carries_and_registers(n):
    design = registers(10)
    design.netlist.units[1].contexts[0].carries = [
        nl.Carry(register=f"c{i}", level=1, init=0, next="b") for i in range(n - 10)
    ]
    return design


def lanes(n):
    return one_unit("pcu", lanes=n)[0]


def inputs(kind):
    def build(n):
        design, _, _ = one_unit("pcu")
        for _ in range(n):
            design.link(kind, design.unit("pmu"), 1)
        return design

    return build


def local_outputs(n):
    design, _, _ = one_unit("pcu")
    for _ in range(n):
        design.link("vector", 1, 1)
    return design


def window(n):
    design, _, context = one_unit("pmu")
    context.access = nl.Access(kind="write", data=0, base=n, size=WORDS // 4, buffers=2)
    return design


def table(n):
    design, unit, _ = one_unit("pmu")
    unit.tables.append(nl.Table(base=n, words=[1, 2]))
    return design


def queues(n):
    design, unit, _ = one_unit("pmu")
    unit.queues += [
        nl.Queue(name="p", base=0, depth=n, lanes=4),
        nl.Queue(name="q", base=32, depth=1),
    ]
    return design


def buffer(field):
    def build(n):
        design, _, _ = one_unit("pcu")
        setattr(design.netlist.links[design.link("control", 0, 1)].sinks[0], field, n)
        return design

    return build


def tiles(n):
    design = Design(ARCH)
    for _ in range(n):
        design.unit("dag")
    return design


PCU_INPUTS = ARCH.pcu.inputs


@pytest.mark.parametrize(
    ("build", "limit", "message"),
    [
        (contexts, ARCH.pmu.contexts, "contexts"),
        (shared_stages, 6, "needs 7 stages, and has 6"),
        (stages_after_a_reduction, 2, "needs 7 stages"),
        (stages_after_exp, 0, "needs 7 stages"),
        (counters, 16, "needs 17 counters"),
        (registers, 16, "needs 17 registers"),
        (carries_and_registers, 16, "needs 17 registers between two stages, 7 of them for carries"),
        (lanes, 16, "has 17 lanes"),
        (inputs("vector"), 8, "needs 9 vector inputs"),
        (inputs("scalar"), 8 + 6, "needs 15 vector and scalar inputs"),
        (inputs("control"), 8 + 6 + PCU_INPUTS.control, "control inputs"),
        (local_outputs, 4, "needs 5 vector outputs"),
        (window, WORDS // 2, f"and has {WORDS}"),
        (table, WORDS - 2, "to a table"),
        (queues, 8, "same words to queue q and queue p"),
        (buffer("depth"), 16, "buffer of 17"),
        (buffer("initial"), 16, "17 tokens"),
        (tiles, 40, "one of 41, and the chip has 40"),
    ],
)
def test_limit(build, limit, message):
    check_netlist(build(limit).netlist)
    refused(build(limit + 1), message)


@pytest.mark.parametrize(
    ("kind", "lanes", "operation", "message"),
    [
        ("pmu", 1, op("fadd", "a", "i", 0), "only a PCU"),
        ("pmu", 4, op("reduce_iadd", "a", "i"), "only a PCU"),
        ("dag", 4, op("iadd", "a", "i", 1), "a DAG is scalar"),
        ("pcu", 1, op("iadd", "a", "later", 1), "no earlier stage sets"),
        ("pcu", 1, op("gemm", "a", "i"), "no stage can do"),
    ],
)
def test_operation_that_the_tile_lacks(kind, lanes, operation, message):
    design, _, context = one_unit(kind, lanes)
    context.ops.append(operation)
    refused(design, message)


def test_only_a_pmu_has_a_scratchpad():
    design, _, context = one_unit("pcu")
    context.access = nl.Access(kind="read", data="d")
    refused(design, "cannot have a scratchpad")


def test_a_vector_does_not_fit_a_scalar_link():
    design, _, context = one_unit("pcu", lanes=4)
    design.link("scalar", 1, 0)
    context.outputs[0].value = "i"
    refused(design, "sends 4 lanes on link 0")
    design.netlist.links[0].lanes = 4
    refused(design, "a scalar link has 1")


def test_a_link_needs_its_sender_and_reader():
    design, _, context = one_unit("pcu")
    design.link("scalar", 1, 0)
    context.outputs.append(context.outputs[0])
    refused(design, "2 senders")
    context.outputs.pop()
    context.inputs.append(nl.Input(port=nl.Port(link=0), level=0))
    refused(design, "does not end there")


@pytest.mark.parametrize(
    ("pin", "message"),
    [
        ((10, 0), r"k.py:2: at=\(10, 0\) is not a PCU: x runs from 0 to 9 and y from 0 to 19"),
        ((0, -1), "k.py:2: .* is not a PCU"),
        ((9, 19), r"k.py:2: at=\(9, 19\) is already taken, at k.py:1"),
    ],
)
def test_bad_pin(pin, message):
    design = Design(ARCH)
    design.unit("pcu", pin=(9, 19))
    design.unit("pcu", pin=pin)
    with pytest.raises(FitError, match=message):
        check_netlist(design.netlist)


@pytest.fixture
def routed():
    """Two links from the PCU at (0, 0) along the north edge, to those at (4, 0) and (2, 0)."""
    design = Design(ARCH)
    netlist = design.netlist
    netlist.net = "static"
    netlist.units[0].site = (0, -1)
    for x in (0, 4, 2):
        netlist.units[design.unit("pcu")].site = (x, 0)
    for wire in range(2):
        hops = [nl.Hop(switch=(1, 0))]
        hops += [nl.Hop(switch=(x, 0), parent=x - 2, channel=wire) for x in (2, 3, 4)]
        design.link("scalar", 1, 2, 3, route=nl.Route(layer="scalar", hops=hops, exits=[3, 1]))
    check_netlist(netlist)
    return design


def delete_a_hop(route):
    del route.hops[2]
    route.hops[2].parent, route.exits[0] = 1, 2


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (delete_a_hop, r"jumps from \(2, 0\) to \(4, 0\)"),
        (lambda route: route.hops.pop(), "does not reach sink 0"),
        (lambda route: route.exits.pop(), "2 sinks and 1 exits"),
        (lambda route: setattr(route, "exits", [1, 3]), "does not reach sink 0"),
        (lambda route: setattr(route, "exits", [3, None]), "does not reach sink 1"),
        (lambda route: route.hops.append(nl.Hop(switch=(4, 1), parent=3)), "stray branch"),
        (lambda route: route.hops.append(nl.Hop(switch=(3, 0), parent=3)), "loop through"),
        (lambda route: route.hops.append(nl.Hop(switch=(4, -1), parent=3)), "leaves the chip"),
        (lambda route: setattr(route.hops[1], "parent", 2), "loop or a gap"),
        (lambda route: setattr(route.hops[1], "parent", None), "its source does not reach"),
        (lambda route: setattr(route.hops[2], "channel", 0), "scalar wire 0 .* so does link 0"),
        (lambda route: setattr(route.hops[2], "channel", 4), "there are 4"),
        (lambda route: setattr(route, "layer", "control"), "scalar link on control wires"),
        (lambda route: setattr(route, "layer", "dynamic"), "routers on the static network"),
    ],
)
def test_damaged_route(routed, damage, message):
    damage(routed.netlist.links[1].route)
    refused(routed, message)


def test_links_may_not_share_a_virtual_channel(routed):
    routed.netlist.net = "dynamic"
    refused(routed, "static wires on the dynamic network")
    for link in routed.netlist.links:
        link.route.layer = "dynamic"
    check_netlist(routed.netlist)
    routed.netlist.links[1].route.hops[3].channel = 0
    refused(routed, "virtual channel 0")


@pytest.mark.parametrize(
    ("field", "value", "message"),
    [
        ("site", None, "is not placed"),
        ("site", (1, 0), "no such tile"),
        ("site", (4, 0), "shares"),
        ("pin", (5, 5), "not its pin"),
    ],
)
def test_bad_site(routed, field, value, message):
    setattr(routed.netlist.units[3], field, value)
    refused(routed, message)


def test_missing_route(routed):
    routed.netlist.links[0].route = None
    refused(routed, "link 0 is not routed")


def test_the_error_survives_a_trip_between_processes():
    with pytest.raises(NetlistError) as caught:
        check_netlist(tiles(41).netlist)
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


def test_version_1_held_carries_to_a_limit_of_their_own():
    design = carries_and_registers(10 + 16)
    design.netlist.version = 1
    check_netlist(design.netlist)
    design = carries_and_registers(10 + 17)
    design.netlist.version = 1
    refused(design, "needs 17 registers")


def spanning(first=4, second=2, kind="pcu", user="mov"):
    """`exp`, in two parts."""
    design, _, begins = one_unit("pcu")
    ends = design.netlist.units[design.unit(kind)].contexts[0]
    design.link("scalar", 1, 2)
    begins.outputs[0].value, ends.inputs[0].register = "e", "x"
    begins.ops, ends.ops = [op("exp", "e", "i")], [op(user, "y", "x")]
    begins.ops[0].part = nl.Part(opcode="exp", stages=first, left=2)
    ends.ops[0].part = nl.Part(opcode="exp", stages=second) if second else None
    return design


def test_an_operation_that_spans_tiles_pays_its_whole_price():
    check_netlist(spanning().netlist)
    refused(spanning(first=3), "does not account for its 6 stages")
    refused(spanning(second=1), "does not account for its 2 stages")
    refused(spanning(second=0), "uses x, which has 2 stages yet to pass")
    refused(spanning(second=0, user="iabs"), "uses x")
    refused(spanning(kind="pmu"), "has exp, which only a PCU can do")
