"""What a sweep's rows come to: means over its apps, the best point, and the page."""

from collections.abc import Iterator
from pathlib import Path
from statistics import geometric_mean
from typing import Any

from pir.flow.files import write_whole
from pir.flow.harness.table import write_csv
from pir.flow.sweep.grid import Point
from pir.flow.sweep.results import Results
from pir.flow.sweep.tune import score

_COMPARED = ("cycles", "joules", "chip_mm2", "used_mm2")
_MEANS = (*_COMPARED, "pcu", "pmu", "dag")
_MEAN = "geometric mean"

Row = dict[str, Any]


def combined(results: Results) -> dict[Point, Row]:
    """A row for each point at which all apps have run. It has passed only if they all have."""
    rows, found = results.typed(), {}
    for point in sorted({point for _, point in rows}):
        own = [rows[app, point] for app in results.apps if (app, point) in rows]
        if len(own) == len(results.apps):
            row = found[point] = dict(next((x for x in own if x["status"] != "passed"), own[0]))
            row["limited_by"] = " ".join(each["limited_by"] for each in own)
            if row["status"] == "passed" and own[1:]:
                row |= {name: _mean([each[name] for each in own]) for name in _MEANS}
    return found


def _mean(values: list[float]) -> float:
    return geometric_mean(values) if all(values) else 0


def ratios(results: Results, baseline: Point) -> dict[Point, dict[str, float]]:
    """Over the baseline's figures, for the points that have passed. Empty if that has not."""
    rows = {point: row for point, row in combined(results).items() if row["status"] == "passed"}
    return {
        point: {name: row[name] / (rows[baseline][name] or 1) for name in _COMPARED}
        for point, row in rows.items()
        if baseline in rows
    }


def write_summary(results: Results, baseline: Point, is_compared: bool) -> None:
    from pir.views.pages.pareto import pareto_page

    grid, shares = results.grid, ratios(results, baseline) if is_compared else {}
    rows = [row | grid.cells(point) for (_, point), row in results.typed().items()]
    for point, row in combined(results).items() if results.apps[1:] else ():
        if row["status"] == "passed":
            rows.append(row | grid.cells(point) | {"app": _MEAN, "verdict": ""})
    table = [
        grid.cells(point) | {f"{name}_ratio": f"{ratio:.4f}" for name, ratio in each.items()}
        for point, each in shares.items()
    ]
    page = pareto_page(rows, grid.keys, ", ".join(results.apps), table, grid.label(baseline))
    write_whole(_beside(results.path, ".html"), page)
    if is_compared:
        columns = [*grid.keys, *(f"{name}_ratio" for name in _COMPARED)]
        write_csv(_beside(results.path, ".means.csv"), columns, table)


def conclusion(
    results: Results, baseline: Point, goal: str, points: list[Point], is_compared: bool
) -> Iterator[str]:
    rows, label = results.rows.values(), results.grid.label
    count = f"{sum(row['status'] == 'passed' for row in rows)} of {len(rows)} points passed"
    yield f"{count}: {results.path}, {_beside(results.path, '.html')}"
    if is_compared and ratios(results, baseline):
        yield f"geometric means over {label(baseline)}: {_beside(results.path, '.means.csv')}"
    elif is_compared:
        yield f"there are no ratios, since not every app passed at {label(baseline)}"
    allowed = set(points)
    passed = {
        p: x for p, x in combined(results).items() if x["status"] == "passed" and p in allowed
    }
    if passed:
        point, best = min(passed.items(), key=lambda item: score(item[1], goal))
        figures = f"{best['cycles']:.0f} cycles, {best['joules']:.3g} J, {best['chip_mm2']:.1f} mm2"
        yield f"best: {label(point)} in {figures}" + f", as a {_MEAN}" * bool(results.apps[1:])


def _beside(out: Path, suffix: str) -> Path:
    return out.with_suffix(suffix if out.suffix != suffix else f".pareto{suffix}")
