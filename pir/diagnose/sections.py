"""Explains a run of several sections, one section at a time."""

from typing import Any

from pir.diagnose.layers import layer_table
from pir.diagnose.report import diagnose
from pir.diagnose.workshop import Workshop
from pir.graph.blueprint import Blueprint
from pir.graph.model import with_node_names
from pir.graph.program.nodes import Loc
from tungsten.turn_states import states_by_section

Json = dict[str, Any]


def diagnose_sections(
    blueprint: Blueprint, state: Json, workshop: Workshop, failed_at: Loc | None
) -> Json:
    report = _of_one_section(blueprint, state, workshop, failed_at)
    if not blueprint.model:
        return report
    for each in (report, *report.get("by_section", [])):
        each["summary"] = [with_node_names(text, blueprint.model) for text in each["summary"]]
        each["advice"] = _for_a_model(each, blueprint)
    return report | {"layers": layer_table(blueprint, state)}


def _of_one_section(
    blueprint: Blueprint, state: Json, workshop: Workshop, failed_at: Loc | None
) -> Json:
    """That which stopped the run, or else the longest."""
    if not blueprint.later:
        return diagnose(blueprint, state, workshop, failed_at)
    last, whole, reports = state["sections"][-1]["section"], max(1, state["cycle"]), []
    loading = 1 - sum(turn["cycles"] for turn in state["sections"]) / whole
    sections = blueprint.sections
    for number, own in states_by_section(state).items():
        report = diagnose(sections[number], own, workshop, failed_at if number == last else None)
        report["summary"].insert(
            0,
            f"Of {len(sections)} sections, section {number} takes"
            f" {own['cycle'] / whole:.0%} of the run, and loading them takes {loading:.0%}."
            " What follows is about that section's own cycles.",
        )
        if report["expected_cycles"] is not None:
            report["expected_cycles"] += state["cycle"] - own["cycle"]
        reports.append(report | {"section": number})
    longest = max(state["by_section"], key=lambda each: each["cycle"])["section"]
    chosen = longest if state["status"] == "done" else last
    return next(each for each in reports if each["section"] == chosen) | {"by_section": reports}


def _for_a_model(report: Json, blueprint: Blueprint) -> str:
    """Its loops are not the user's to change, but the chip and the options are."""
    if any(each["change"] == "option" for each in report["suggestions"]):
        return with_node_names(report["advice"], blueprint.model)
    return "To see what another chip would gain, sweep its keys with `bin/sweep`."
