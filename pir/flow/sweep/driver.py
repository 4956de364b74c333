"""Runs the points of a sweep that its file does not hold yet."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from pir.errors import ConfigError
from pir.flow.harness.app import App, Family
from pir.flow.harness.registry import find_app
from pir.flow.locks import locked
from pir.flow.options.config import Config
from pir.flow.options.layers import layered
from pir.flow.sweep.cluster import Cluster, connected, local_cores
from pir.flow.sweep.grid import Point
from pir.flow.sweep.point import died, find_key, run_point
from pir.flow.sweep.results import Results
from pir.flow.sweep.study import Study
from pir.flow.sweep.summary import combined, conclusion, write_summary
from pir.flow.sweep.tune import GOALS, ROUND, Tuner
from tungsten.formats.values import parse_choice

Say = Callable[[str], None]
AppLike = str | os.PathLike[str] | App | Family


def sweep(
    app: AppLike | Sequence[AppLike],
    grid: Mapping[str, Iterable[Any]],
    out: str | os.PathLike[str],
    *,
    params: Mapping[str, Any] | None = None,
    config: Config | None = None,
    scheduler: str | None = None,
    workers: int | None = None,
    tune: bool | str = False,
    max_area: float | None = None,
    baseline: Mapping[str, Any] | None = None,
    say: Say = lambda line: None,
) -> list[dict[str, Any]]:
    """Runs apps over a grid of parameters, options and keys of the chip. Gives a row for each.

    Each row is saved in the CSV file `out` as its point ends; a point that is there already is
    not run again while its program, data, chip and options stay the same. Several apps are also
    compared, in geometric means, with the point that has the values of `baseline`.

    Without a `scheduler` it starts local `workers`, so a script calls it under
    `if __name__ == "__main__"`. With `tune` it runs only a fifth of the points, in search of the
    least "cycles", "energy" or "edp". It leaves out chips of over `max_area` square millimetres.
    `say` is given a line for each point.
    """
    apps = list({each.name: each for each in _apps(app)}.values())
    study = Study(apps, grid, params or {}, layered(config, home=Config()), not scheduler)
    goal, base = _goal(tune), study.grid.point_with(baseline or {})
    points, out = study.points_within(max_area), Path(out)
    is_compared = bool(baseline) or len(apps) > 1
    waiting = f"waiting for another sweep that writes {out}"
    with locked(out.with_name(f".{out.name}.lock"), lambda: say(waiting)):
        results = Results(out, list(study.apps), study.grid)
        results.save()  # if the file cannot be written, better to know now
        tuner = Tuner(study.grid, goal, points) if goal else None
        width = max(len(results.saved), len(apps) * (ROUND if tuner else len(points)))
        total = len(apps) * (tuner.budget if tuner else len(points))
        try:
            with connected(
                scheduler, min(workers or local_cores(), width), study.bundle
            ) as cluster:
                if cluster.is_empty():
                    say(f"waiting for a worker to join {scheduler}")
                _confirm(study, results, cluster, say)
                for some in _rounds(results, tuner, points, [base] * is_compared):
                    _run(study, results, cluster, some, total, say)
        finally:
            if results.rows:
                write_summary(results, base, is_compared)
    for line in conclusion(results, base, goal or "cycles", points, is_compared):
        say(line)
    return list(results.typed().values())


def _apps(given: AppLike | Sequence[AppLike]) -> list[App]:
    if isinstance(given, list | tuple) and given:
        return [app for each in given for app in _apps(each)]
    if isinstance(given, str | os.PathLike):
        return [find_app(os.fspath(given))]
    first = given.apps[0] if isinstance(given, Family) else given
    if not isinstance(first, App) or not os.path.isfile(first.file):
        raise ConfigError("a sweep takes an app's name, or an app that is defined in a .py file")
    return [first]


def _goal(tune: bool | str) -> str | None:
    try:
        return parse_choice(tune, GOALS) if isinstance(tune, str) else "cycles" if tune else None
    except ValueError as error:
        raise ConfigError(f"tune {error}") from None


def _rounds(
    results: Results, tuner: Tuner | None, points: list[Point], required: list[Point]
) -> Iterator[list[Point]]:
    if not tuner:
        yield [*required, *points]
        return
    yield required
    while proposed := tuner.propose(combined(results)):
        yield proposed


def _confirm(study: Study, results: Results, cluster: Cluster, say: Say) -> None:
    """Only the app's function and the front end can tell what an edit has reached."""
    saved = len(results.saved)
    results.confirm(dict(cluster.run(find_key, study.assignments(results.saved))))
    if results.rows:
        say(f"{len(results.rows)} points are already in {results.path}")
    if stale := saved - len(results.rows):
        say(f"{stale} points are out of date: their program, data, chip, options or PIR changed")


def _run(
    study: Study, results: Results, cluster: Cluster, points: list[Point], total: int, say: Say
) -> None:
    axes = {axis.option or axis.key: axis.key for axis in study.grid.axes}
    trials = [(app, point) for point in points for app in study.apps]
    assignments = study.assignments(trial for trial in trials if trial not in results.rows)
    for (app, point), outcome in cluster.run(run_point, assignments):
        row, key, suspects = outcome or died(assignments[app, point])
        results.add((app, point), row, key, dict.fromkeys(axes[n] for n in suspects if n in axes))
        where = f"{app} " * (len(study.apps) > 1) + study.grid.label(point)
        ending = row["error"] or f"{row['cycles']} cycles, {row['verdict']}"
        count = len(results.rows)
        say(f"[{count}/{max(count, total)}] {where}: {row['status']}, {ending}")
