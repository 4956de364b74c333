"""Breaks a netlist's ordering on purpose, to show that the random kernels notice."""

import copy

import pir
from pir.flow.design import Design
from tests.random_kernels.generate import generate
from tests.random_kernels.modes import Disagreement, Subject
from tungsten.netlist import Context, Counter, Input, Port, Unit

JITTERS = [None, 1, 2, 3]


def without_link(design, link_id):
    """The design with no context waiting on one link. Its tokens go to a unit that drops them."""
    blueprint = copy.deepcopy(design.blueprint)
    units, link = blueprint.netlist.units, blueprint.netlist.links[link_id]
    for position, sink in enumerate(link.sinks):
        if units[sink.unit].host:
            continue
        port = Port(link=link_id, sink=position)
        for context in units[sink.unit].contexts:
            context.inputs = [each for each in context.inputs if each.port != port]
        inputs = [Input(port=port, level=1)]
        drain = Context(name=f"drain{position}", counters=[Counter()], inputs=inputs)
        sink.unit = len(units)
        units.append(Unit(name=drain.name, kind="pcu", contexts=[drain]))
    return Design(blueprint, design.config)


def noticed(subject, design):
    try:
        for jitter in JITTERS:
            subject.check_run(design, jitter=jitter)
    except (Disagreement, pir.Deadlock, pir.RunError):
        return True
    return False


def deletions(seeds, role):
    """Deletes each link of a role in turn, and yields whether the kernel's check then failed."""
    for seed in seeds:
        subject = Subject(generate(seed).source())
        design = subject.compile(net="p2p")
        assert not noticed(subject, design)
        for link in design.blueprint.netlist.links:
            if link.role == role:
                yield noticed(subject, without_link(design, link.id))
