"""What a run's counters say was done."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from tungsten import netlist as nl
from tungsten.arch import Arch
from tungsten.grid import site_counts
from tungsten.modules.context.register_plan import RegisterPlan


def operations_of(
    context: nl.Context, links: dict[int, nl.Link], counters: Mapping[str, Any]
) -> Counter[str]:
    """By opcode, with one for each lane that was on. A tree has one fewer than its lanes."""
    if not context.ops:
        return Counter()
    plan, done = RegisterPlan(context, links), Counter[str]()
    runs = counters["loops"][-1]["iterations"] if counters["loops"] else counters["firings"]
    lanes = counters.get("lanes", runs * plan.lanes)
    for op in context.ops:
        if op.opcode.startswith("reduce_"):
            done[op.opcode.removeprefix("reduce_")] += max(0, lanes - runs)
        elif op.opcode != "mov":
            done[op.opcode] += lanes if plan.is_vector(op.result) else runs
    return done


def peak_operations(arch: Arch) -> int:
    """In one cycle."""
    return arch.lanes * arch.pcu.stages * site_counts(arch)["pcu"]
