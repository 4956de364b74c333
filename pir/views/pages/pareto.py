"""A sweep's page. Its script draws the plot, since the reader chooses the axes."""

from collections.abc import Mapping, Sequence
from typing import Any

from pir.views.pages.rendering import render

Row = Mapping[str, Any]

_FIGURES = {
    "cycles": "cycles",
    "chip_mm2": "chip area (mm²)",
    "used_mm2": "used area (mm²)",
    "microjoules": "energy (µJ)",
    "units": "units (PCU + PMU + DAG)",
}


def pareto_page(
    rows: Sequence[Row],
    keys: Sequence[str],
    title: str,
    ratios: Sequence[Row] = (),
    baseline: str = "",
) -> str:
    """`rows` are the sweep's, with numbers for figures; `keys` are the grid's."""
    points = [
        {
            "settings": [str(row.get(key, "")) for key in ("app", *keys)],
            "figures": _figures(row) if row["status"] == "passed" else None,
            **{name: row.get(name) or "" for name in ("status", "verdict", "error")},
        }
        for row in rows
    ]
    data = {"keys": ["app", *keys], "points": points, "figures": _FIGURES}
    values = {"data": data, "ratios": ratios, "baseline": baseline}
    return render("pareto.html", name=title, heading="Sweep", navigation=[], **values)


def _figures(row: Row) -> dict[str, float]:
    own = {"microjoules": row["joules"] * 1e6, "units": row["pcu"] + row["pmu"] + row["dag"]}
    return {name: own[name] if name in own else row[name] for name in _FIGURES}
