"""Predicts the cycles of a whole design."""

from collections.abc import Sequence

from pir.cost.netlist_work import netlist_work
from pir.cost.time import Timing
from pir.graph.blueprint import Blueprint


def predicted_cycles(design: Blueprint, words: Sequence[int] | None = None) -> float:
    """Of every turn of its sections, and of each load but the first."""
    cycles = (
        each.turns * (each.netlist.load_cycles() + Timing(netlist_work(each.netlist, words)).cycles)
        for each in design.sections
    )
    return sum(cycles) - design.netlist.load_cycles()
