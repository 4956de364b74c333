"""An edited netlist is refused with a reason, or else runs safely."""

import copy
import random

import msgspec
import pytest

from tests.tungsten.rig import tiled_sum
from tests.tungsten.test_simulation import shared_port
from tungsten import InvalidNetlist, Simulation
from tungsten import netlist as nl


def context(netlist, name):
    return next(c for unit in netlist.units for c in unit.contexts if c.name == name)


@pytest.mark.parametrize(
    ("part", "field", "value", "message"),
    [
        (lambda n: n, "version", 99, "its version is 99"),
        (lambda n: n.links[0], "lanes", 17, "link 0 has 17 lanes"),
        (lambda n: n.links[0], "lanes", "many", "Expected `int`"),
        (lambda n: n.links[3].sinks[0], "initial", 17, "starts with 17 tokens"),
        (lambda n: context(n, "read").outputs[1], "link", 2, "sends twice on link 2"),
        (lambda n: context(n, "read"), "inputs", [], "nothing reads sink 0 of link 2"),
        (lambda n: context(n, "read").access, "base", 65500, "context read: its access reaches"),
        (lambda n: context(n, "square").ops[1], "opcode", "imult", "Did you mean imul"),
        (lambda n: context(n, "square").ops[0], "args", ["x", 1, 1], "x, which has no value"),
        (lambda n: context(n, "tile").outputs[0], "value", "more", "only once the ops have run"),
        (lambda n: context(n, "get"), "name", "put", "two modules are named put"),
        (lambda n: context(n, "get").access, "queue", 1, "no queue 1"),
    ],
)
def test_a_fault_is_named(part, field, value, message):
    netlist = tiled_sum()[0].netlist()
    setattr(part(netlist), field, value)
    with pytest.raises(InvalidNetlist, match=message):
        Simulation(netlist)


def places(node):
    for key in node if isinstance(node, dict) else range(len(node)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from places(node[key])


def spelled_out(record):
    """Plain data in which the fields that hold their defaults can be edited too."""
    if isinstance(record, nl.Record):
        return {name: spelled_out(getattr(record, name)) for name in record.__struct_fields__}
    return [spelled_out(item) for item in record] if isinstance(record, list) else record


@pytest.mark.compiled
@pytest.mark.parametrize("rig", [tiled_sum()[0], shared_port()])
def test_no_random_edit_crashes_the_simulator(rig):
    values = [-1, 0, 1, 2, 3, 16, 17, 65535, 2**31, 2**32 - 1, 2**32, 2**63, -(2**63), None, True]
    values += ["x", "i", "s", "a", "read", "write", "request", "pop", []]
    original, rng, ran = spelled_out(rig.netlist()), random.Random(0), 0
    for _ in range(700):
        data = copy.deepcopy({key: original[key] for key in ("units", "links")})
        for node, key in rng.sample(list(places(data)), rng.randint(1, 2)):
            fitting = [value for value in values if type(value) is type(node[key])]
            node[key] = rng.choice(fitting or values)
        try:
            Simulation(msgspec.convert(original | data, nl.Netlist), max_cycles=300).run()
            ran += 1
        except (InvalidNetlist, msgspec.ValidationError):
            pass
    assert 100 < ran < 600
