"""What a run's counters say was done."""

from collections.abc import Mapping
from typing import Any

from tungsten import netlist as nl
from tungsten.arch import Arch
from tungsten.grid import site_counts

Json = Mapping[str, Any]


def lanes_of(context: nl.Context, links: dict[int, nl.Link], counters: Json) -> list[int]:
    """For each op: the lanes that were on, over the run. A tree has one fewer than its lanes."""
    if not context.ops or "loops" not in counters:  # a user's module may have replaced it
        return [0] * len(context.ops)
    runs = counters["loops"][-1]["iterations"] if counters["loops"] else counters["firings"]
    lanes, counts = counters["lanes"], []
    vectors = {each.register for each in context.inputs if links[each.port.link].lanes > 1}
    vectors |= {each.index for each in context.counters if each.lanes > 1}
    for op in context.ops:
        if op.opcode.startswith("reduce_"):
            counts.append(max(0, lanes - runs))
        elif vectors.isdisjoint(op.args):
            counts.append(runs)
        else:
            vectors.add(op.result)
            counts.append(lanes)
    return counts


def operations_of(unit: nl.Unit, links: dict[int, nl.Link], modules: Json) -> dict[str, int]:
    """By context: the lanes of arithmetic in a PCU."""
    return {
        context.name: sum(
            count
            for op, count in zip(
                context.ops, lanes_of(context, links, modules[context.name]), strict=True
            )
            if op.opcode != "mov"
        )
        for context in unit.contexts
        if unit.kind == "pcu"
    }


def peak_operations(arch: Arch) -> int:
    """In one cycle."""
    return arch.lanes * arch.pcu.stages * site_counts(arch)["pcu"]
