"""Chooses the explanation of a run, and gives it in the form of `report.json`."""

from typing import Any

from pir.diagnose.advice import Advice, Adviser
from pir.diagnose.deadlock import explain_deadlock
from pir.diagnose.finding import Finding
from pir.diagnose.loops import loop_table, paces
from pir.diagnose.measured import Json, Measured
from pir.diagnose.slow import Causes
from pir.diagnose.stages import refusals
from pir.diagnose.workshop import Workshop
from pir.graph.blueprint import Blueprint
from pir.graph.program.nodes import Loc

VERSION = 1

_LEAST_SHARE = 0.01  # for a line to be listed that the finding does not name
_MOST_LINES = 12
_CUT_SHORT = {
    "error": "A failed check stopped the run in cycle {cycle:,}. Until then:",
    "limit": "The run was stopped in cycle {cycle:,}, still moving. Until then:",
}


def diagnose(
    blueprint: Blueprint,
    state: Json,
    workshop: Workshop | None = None,
    failed_at: Loc | None = None,
) -> dict[str, Any]:
    """The contents of `report.json`, from those of `state.json`.

    `failed_at` is the check that stopped the run, if one did.
    """
    workshop = workshop or Workshop()
    run = Measured(blueprint, state, workshop.words)
    by_loop = paces(run)
    if state["status"] == "deadlock":
        finding = explain_deadlock(run, workshop.cure)
        # Half of the blame goes to the root, and the rest to all the lines that take part.
        shares = dict.fromkeys(finding.locs, 0.5 / len(set(finding.locs)))
        shares[finding.locs[0]] += 0.5
    else:
        causes = Causes(run, by_loop)
        finding = causes.verdict(workshop)
        finding.summary += refusals(run)
        shares = causes.shares(finding)
    if failed_at:
        finding.locs.insert(0, failed_at)
        advice = Advice(
            f"Fix the error at line {failed_at.line} before looking at speed.", [], None
        )
    elif state["status"] == "deadlock":
        advice = Adviser(run, by_loop, workshop).on_deadlock(finding)
    else:
        advice = Adviser(run, by_loop, workshop).on_speed(finding)
    if state["status"] in _CUT_SHORT:
        finding.summary.insert(0, _CUT_SHORT[state["status"]].format(cycle=state["cycle"]))
    return {
        "version": VERSION,
        "verdict": finding.verdict,
        "summary": finding.summary,
        "lines": _lines(finding, shares),
        "edges": list(dict.fromkeys(finding.edges)),
        "advice": advice.text,
        "suggestions": advice.suggestions,
        "expected_cycles": advice.expected_cycles,
        "loops": loop_table(run, by_loop),
    }


def _lines(finding: Finding, shares: dict[Loc, float]) -> list[dict[str, Any]]:
    """The finding's first line, the others that cost anything, then the rest of the finding's."""
    costly = sorted((p for p in shares if shares[p] >= _LEAST_SHARE), key=lambda p: -shares[p])
    named = finding.locs
    locs = dict.fromkeys([*named[:1], *(p for p in costly if p in named), *costly, *named])
    return [
        {**loc._asdict(), "share": round(shares.get(loc, 0.0), 3)}
        for loc in [loc for loc in locs if loc.line][:_MOST_LINES]
    ]
