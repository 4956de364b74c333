"""The text of a compiled design, at each of its stages."""

from pir.graph.blueprint import Blueprint, Line
from pir.graph.units.text import device_listing, units_listing

STAGES = ("program", "contexts", "units", "device")


def listing(blueprint: Blueprint, stage: str) -> list[Line]:
    if stage in ("program", "contexts"):
        return blueprint.program if stage == "program" else blueprint.contexts
    return (units_listing if stage == "units" else device_listing)(blueprint.netlist)
