"""Says what limits a run."""

from typing import Any

from pir.graph.blueprint import Blueprint


def diagnose(blueprint: Blueprint, state: dict[str, Any]) -> dict[str, Any]:
    """Tells only a deadlock from any other end."""
    verdict = "deadlock" if state["status"] == "deadlock" else "balanced"
    lists: dict[str, list[Any]] = {"lines": [], "edges": [], "loops": [], "summary": []}
    return {"version": 1, "verdict": verdict, "advice": "", **lists}
