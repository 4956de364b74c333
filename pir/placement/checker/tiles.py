"""Checks each unit against the resources of its kind of tile."""

from collections import Counter
from collections.abc import Iterator

from pir.placement.checker.pipeline import Pipeline
from pir.placement.checker.problem import Problem, problem
from tungsten.arch import Ports
from tungsten.grid import Grid
from tungsten.netlist import Netlist, Unit


def tile_problems(netlist: Netlist, grid: Grid) -> Iterator[Problem]:
    inputs: list[list[str]] = [[] for _ in netlist.units]
    outputs: list[list[str]] = [[] for _ in netlist.units]
    for link in netlist.links:
        outputs[link.source].append(link.kind)
        for sink in link.sinks:
            inputs[sink.unit].append(link.kind)

    tiles = Counter(grid.kinds.values())
    used = Counter(unit.kind for unit in netlist.units)
    for position, unit in enumerate(netlist.units):
        spec = netlist.arch.tile(unit.kind)
        tiles[unit.kind] -= 1
        if tiles[unit.kind] == -1:
            have = len(grid.sites(unit.kind))
            yield problem(unit, f"is one of {used[unit.kind]}, and the chip has {have}")
        yield from _part_problems(unit)
        yield from _compute_problems(netlist, unit)
        yield from _port_problems(unit, "inputs", inputs[position], spec.inputs)
        yield from _port_problems(unit, "outputs", outputs[position], spec.outputs)
        yield from _scratchpad_problems(netlist, unit)


def _part_problems(unit: Unit) -> Iterator[Problem]:
    accesses = [c.access for c in unit.contexts if c.access and c.access.kind != "request"]
    parts = [
        ("a merge", unit.merges, ("pcu", "pmu")),
        ("a scratchpad", accesses or unit.queues or unit.tables, ("pmu",)),
        ("a DRAM stream", unit.stream, ("mc",)),
        ("the host's part", unit.host, ("host",)),
    ]
    for name, present, kinds in parts:
        if present and unit.kind not in kinds:
            yield problem(unit, f"cannot have {name}")


def _compute_problems(netlist: Netlist, unit: Unit) -> Iterator[Problem]:
    arch = netlist.arch
    spec = arch.tile(unit.kind)
    stages = len(unit.merges)
    for context in unit.contexts:
        pipeline = Pipeline(netlist, unit.kind, context)
        yield from (problem(context, fault) for fault in pipeline.faults())
        stages += pipeline.stages
    needs = [
        ("contexts", len(unit.contexts) + len(unit.merges), spec.contexts),
        ("stages", stages, spec.stages),
        ("counters", sum(len(context.counters) for context in unit.contexts), spec.counters),
        ("lanes", unit.stream.lanes if unit.stream else 0, arch.lanes),
    ]
    for name, need, have in needs:
        if need > have:
            yield problem(unit, f"needs {need} {name}, and has {have}")


def _port_problems(unit: Unit, side: str, kinds: list[str], ports: Ports) -> Iterator[Problem]:
    need = have = 0  # what a width leaves over serves the narrower ones
    for kind, name in (
        ("vector", "vector"),
        ("scalar", "vector and scalar"),
        ("control", "vector, scalar and control"),
    ):
        need += kinds.count(kind)
        have += getattr(ports, kind)
        if need > have:
            yield problem(unit, f"needs {need} {name} {side}, and has {have}")
            return


def _scratchpad_problems(netlist: Netlist, unit: Unit) -> Iterator[Problem]:
    windows = [("a table", table.base, len(table.words)) for table in unit.tables]
    for context in unit.contexts:
        if (access := context.access) is None or access.kind == "request":
            continue
        if access.kind in ("read", "write"):
            windows.append((f"context {context.name}", access.base, access.size * access.buffers))
        elif access.queue is None or not 0 <= access.queue < len(unit.queues):
            yield problem(context, f"uses queue {access.queue}, which its unit does not have")

    for queue in unit.queues:
        name, size = f"queue {queue.name}", queue.depth * queue.lanes
        if queue.depth < 1 or not 1 <= queue.lanes <= netlist.arch.lanes:
            yield problem(unit, f"has {name} with {queue.depth} elements of {queue.lanes} lanes")
        for other, base, words in windows:
            if base < queue.base + size and queue.base < base + words:
                yield problem(unit, f"gives the same words to {name} and {other}")
        windows.append((name, queue.base, size))

    capacity = netlist.arch.sram.words
    for name, base, words in windows:
        if base < 0 or words < 0 or base + words > capacity:
            fault = f"gives words {base}..{base + words - 1} to {name}, and has {capacity}"
            yield problem(unit, fault)
