"""Builds small netlists by hand, and runs a module alone between sources and collectors."""

from functools import cache

import numpy as np

from tungsten import Simulation, load_arch
from tungsten import netlist as nl
from tungsten.modules.bench import Collector, Source

HOST, UNIT = 0, 1


@cache
def arch(**overrides):
    return load_arch("reference", **overrides)


def words(values, dtype=np.float32):
    return np.asarray(values, dtype).view(np.uint32).tolist()


def signed(values):
    return np.asarray(values, np.uint32).view(np.int32).tolist()


def without_times(state):
    return {key: value for key, value in state.items() if key not in ("seconds", "engine")}


class Rig:
    """A host, a PMU under test, and a unit for each source and collector.

    Unless `finish` is used the host waits for ever, so the run lasts until nothing can move.
    """

    def __init__(self, chip=None):
        self.arch = chip or arch()
        self.host = nl.Host()
        self.unit = nl.Unit(name="unit", kind="pmu")
        self.units = [nl.Unit(name="host", kind="host", host=self.host), self.unit]
        self.links = []
        self.stand_ins = {}
        self.collectors = {}

    def link(self, source=UNIT, sinks=(UNIT,), lanes=1, **sink):
        ends = [nl.Sink(unit=unit, **sink) for unit in sinks]
        kind = "vector" if lanes > 1 else "scalar"
        self.links.append(
            nl.Link(id=len(self.links), kind=kind, source=source, sinks=ends, lanes=lanes)
        )
        return len(self.links) - 1

    def add_unit(self, *contexts, kind="pcu", **fields):
        name = f"unit{len(self.units)}"
        self.units.append(nl.Unit(name=name, kind=kind, contexts=list(contexts), **fields))
        return len(self.units) - 1

    def context(self, name="context", **fields):
        self.unit.contexts.append(nl.Context(name=name, **fields))

    def source(self, elements, lanes=1, interval=1, **sink):
        """The port at which the unit gets these elements."""
        link = self.link(len(self.units), lanes=lanes, **sink)
        name = f"source{link}"
        self.add_unit(nl.Context(name=name, outputs=[nl.Output(link=link, level=0)]))
        self.stand_ins[name] = lambda _, ins, outs: Source(name, outs[0], elements, interval)
        return nl.Port(link=link)

    def collect(self, lanes=1, interval=1, **sink):
        """A link from the unit, whose collector is `rig[link]` after the run."""
        link = self.link(UNIT, [len(self.units)], lanes, **sink)
        name = f"collector{link}"
        self.add_unit(nl.Context(name=name, inputs=[nl.Input(port=nl.Port(link=link), level=0)]))
        self.stand_ins[name] = lambda _, ins, outs: Collector(name, ins[0], interval)
        return link

    def finish(self, source=UNIT):
        """A link whose first element is a result of the run."""
        link = self.link(source, [HOST])
        self.host.results.append(nl.Port(link=link))
        return link

    def netlist(self):
        if not self.host.results:
            never = self.finish(len(self.units))
            silent = nl.Output(link=never, level=0, enable=0)
            self.add_unit(nl.Context(name="silent", outputs=[silent]))
        return nl.Netlist(version=nl.VERSION, arch=self.arch, units=self.units, links=self.links)

    def simulation(self, *args, **options):
        simulation = Simulation(self.netlist(), *args, **options)
        self.collectors = {n: simulation.replace(n, make) for n, make in self.stand_ins.items()}
        return simulation

    def run(self, **options):
        """Runs on both engines, which must agree."""
        slow = self.simulation(engine="simpy", **options).run()
        outcome = self.simulation(**options).run()
        assert without_times(slow.state) == without_times(outcome.state)
        assert (slow.taps, slow.failure) == (outcome.taps, outcome.failure)
        self.modules = outcome.state["modules"]
        return outcome

    def __getitem__(self, link):
        return self.collectors[f"collector{link}"]


def op(opcode, result, *args):
    return nl.Op(opcode=opcode, result=result, args=list(args))


def loop(stop, index=None, lanes=1, **fields):
    return nl.Counter(stop=stop, index=index, lanes=lanes, **{"stride": lanes, **fields})


def take(port, level, register=None, **fields):
    port = nl.Port(link=port) if isinstance(port, int) else port
    return nl.Input(port=port, level=level, register=register, **fields)


def send(link, level, value=1, **fields):
    return nl.Output(link=link, level=level, value=value, **fields)


def tiled_sum(tiles=6, size=40):
    """Sums the squares of 0..tiles*size-1 through a double-buffered scratchpad and a queue."""
    rig = Rig()
    make, add = rig.add_unit(), rig.add_unit()
    values, loaded = rig.link(make, lanes=16), rig.link(UNIT, [add], lanes=16)
    token, credit = rig.link(), rig.link(initial=2)
    partial, queued = rig.link(add), rig.link(UNIT, [add])
    nest = [loop(tiles, "t"), loop(size, "i", lanes=16)]
    buffered = {"address": "i", "data": "x", "lanes": 16, "size": size, "buffers": 2}
    rig.units[make].contexts.append(
        nl.Context(
            name="square",
            counters=nest,
            ops=[op("imad", "n", "t", size, "i"), op("imul", "x", "n", "n")],
            outputs=[send(values, 2, "x")],
            file="kernel.py",
            line=3,
        )
    )
    rig.context(
        "write",
        counters=nest,
        inputs=[take(credit, 1), take(values, 2, "x")],
        access=nl.Access(kind="write", dense=True, buffer_level=1, **buffered),
        outputs=[send(token, 1)],
    )
    rig.context(
        "read",
        counters=nest,
        inputs=[take(token, 1)],
        access=nl.Access(kind="read", buffer_level=1, **buffered),
        outputs=[send(loaded, 2, "x"), send(credit, 1)],
    )
    rig.unit.queues.append(nl.Queue(name="sums", base=2 * size, depth=2))
    push, pop = (nl.Access(kind=kind, data="s", queue=0) for kind in ("push", "pop"))
    rig.context("put", counters=nest[:1], inputs=[take(partial, 1, "s")], access=push)
    rig.context("get", counters=nest[:1], access=pop, outputs=[send(queued, 1, "s")])
    rig.units[add].contexts += [
        nl.Context(
            name="tile",
            counters=nest,
            inputs=[take(loaded, 2, "x")],
            ops=[op("reduce_iadd", "r", "x"), op("iadd", "more", "s", "r")],
            carries=[nl.Carry(register="s", level=2, init=0, next="more")],
            outputs=[send(partial, 1, "s")],
        ),
        nl.Context(
            name="total",
            counters=nest[:1],
            inputs=[take(queued, 1, "r")],
            ops=[op("iadd", "more", "s", "r")],
            carries=[nl.Carry(register="s", level=1, init=0, next="more")],
            outputs=[send(rig.finish(add), 0, "s")],
        ),
    ]
    return rig, sum(n * n for n in range(tiles * size)) % 2**32
