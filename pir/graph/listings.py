"""The text of a compiled design, at each of its stages."""

from pir.graph.blueprint import Blueprint, Line
from pir.graph.units.text import device_listing, units_listing

STAGES = ("program", "scheduled", "contexts", "units", "device")


def listing(blueprint: Blueprint, stage: str) -> list[Line]:
    if stage == "program":
        return blueprint.program
    if blueprint.later:
        return [
            line
            for number, section in enumerate(blueprint.sections)
            for line in (Line(text=f"# section {number}"), *listing(section, stage))
        ]
    if stage == "scheduled":
        return blueprint.scheduled or blueprint.program
    if stage == "contexts":
        return blueprint.contexts
    return (units_listing if stage == "units" else device_listing)(blueprint.netlist)


def stages_of(blueprint: Blueprint) -> list[str]:
    """Those that say something new."""
    return [stage for stage in STAGES if stage != "scheduled" or blueprint.scheduled]
