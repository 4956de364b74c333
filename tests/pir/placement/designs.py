"""Netlists that are wired up but compute nothing, to place, route and check."""

import random
from collections import Counter

from msgspec.structs import replace

from tungsten import netlist as nl
from tungsten.arch import Ports
from tungsten.arch_file import load_arch


def chip(name="reference", wires=None, channels=None, **options):
    arch = load_arch(name, **options)
    static, dynamic = arch.network.static, arch.network.dynamic
    if wires is not None:
        static = replace(static, wires=Ports(*wires))
    if channels is not None:
        dynamic = replace(dynamic, virtual_channels=channels)
    return replace(arch, network=replace(arch.network, static=static, dynamic=dynamic))


class Design:
    """Unit 0 is the host. Unit n is from line n of k.py, and link n from line 1000 + n."""

    def __init__(self, arch):
        host = nl.Unit(name="host", kind="host", host=nl.Host())
        self.netlist = nl.Netlist(version=nl.VERSION, arch=arch, units=[host], links=[])
        self.ports = Counter()

    def unit(self, kind, pin=None):
        n = len(self.netlist.units)
        unit = nl.Unit(name=f"{kind}{n}", kind=kind, pin=pin, file="k.py", line=n)
        unit.contexts.append(nl.Context(name=f"context{n}", file="k.py", line=n))
        self.netlist.units.append(unit)
        return n

    def link(self, kind, source, *sinks, **fields):
        units, n = self.netlist.units, len(self.netlist.links)
        ends = [nl.Sink(unit=sink) for sink in sinks]
        link = nl.Link(id=n, kind=kind, source=source, sinks=ends, file="k.py", line=1000 + n)
        self.netlist.links.append(replace(link, **fields))
        self.ports[source, "outputs", kind] += 1
        if source:
            units[source].contexts[0].outputs.append(nl.Output(link=n, level=0))
        else:
            units[0].host.arguments.append(nl.Argument(link=n, index=0))
        for position, sink in enumerate(sinks):
            port = nl.Port(link=n, sink=position)
            self.ports[sink, "inputs", kind] += 1
            if sink:
                units[sink].contexts[0].inputs.append(nl.Input(port=port, level=0))
            else:
                units[0].host.done.append(port)
        return n

    def has_port(self, unit, side, kind):
        ports = getattr(self.netlist.arch.tile(self.netlist.units[unit].kind), side)
        return self.ports[unit, side, kind] < getattr(ports, kind)


def tangle(arch, pcus, pmus, dags=0, links_per_unit=3, reach=8, seed=0):
    """Units in a row, each sending to a few within `reach`; all get an argument from the host."""
    draw = random.Random(seed)
    design = Design(arch)
    kinds = ["pcu"] * pcus + ["pmu"] * pmus + ["dag"] * dags
    draw.shuffle(kinds)
    units = [design.unit(kind) for kind in kinds]
    design.link("scalar", 0, *units)
    design.link("control", units[-1], 0)
    for position, source in enumerate(units):
        near = units[max(0, position - reach) : position + reach + 1]
        for n in range(links_per_unit):
            kind = ("vector", "scalar", "control")[n % 3]
            sinks = draw.sample(near, min(len(near), draw.choice([1, 1, 1, 2, 3])))
            sinks = [sink for sink in sinks if design.has_port(sink, "inputs", kind)]
            if sinks and design.has_port(source, "outputs", kind):
                traffic = (
                    draw.choice([1000, 1000, 10]) if kind == "vector" else draw.choice([1, 30])
                )
                design.link(kind, source, *sinks, traffic=traffic)
    return design.netlist
