"""Predicts the cycles of a whole design."""

from collections.abc import Sequence

from pir.cost.netlist_work import Observed, netlist_work
from pir.cost.time import Timing
from pir.graph.blueprint import Blueprint


def predicted_cycles(
    design: Blueprint, words: Sequence[int] | None = None, observed: Observed | None = None
) -> float:
    """Of every turn of its sections, and of each load but the first."""
    cycles: float = -design.netlist.load_cycles()
    for each in design.sections:
        work = netlist_work(each.netlist, words, observed)
        cycles += each.turns * (each.netlist.load_cycles() + Timing(work).cycles)
    return cycles
