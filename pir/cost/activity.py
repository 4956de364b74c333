"""What a run's counters say was done."""

from collections.abc import Mapping
from typing import Any

from tungsten import netlist as nl
from tungsten.arch import Arch
from tungsten.grid import site_counts
from tungsten.modules.context.register_plan import RegisterPlan

Json = Mapping[str, Any]


def lanes_of(context: nl.Context, links: dict[int, nl.Link], counters: Json) -> list[int]:
    """For each op: the lanes that were on, over the run. A tree has one fewer than its lanes."""
    if not context.ops or "loops" not in counters:  # a user's module may have replaced it
        return [0] * len(context.ops)
    plan = RegisterPlan(context, links)
    runs = counters["loops"][-1]["iterations"] if counters["loops"] else counters["firings"]
    lanes = counters.get("lanes", runs * plan.lanes)
    return [
        max(0, lanes - runs)
        if op.opcode.startswith("reduce_")
        else lanes
        if plan.is_vector(op.result)
        else runs
        for op in context.ops
    ]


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
