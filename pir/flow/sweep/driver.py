"""Runs the points of a sweep that its file does not hold yet."""

import contextlib
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from pir.errors import ConfigError, Error
from pir.flow.files import write_whole
from pir.flow.gendir.fingerprint import code_digest
from pir.flow.harness.app import App, Family
from pir.flow.harness.registry import APPS_FOLDER, find_app
from pir.flow.locks import locked
from pir.flow.options.config import Config
from pir.flow.options.layers import layered
from pir.flow.options.pirconf import read_pirconf
from pir.flow.options.settings import CHIP
from pir.flow.sweep.bundle import Bundle
from pir.flow.sweep.cluster import Cluster, connected, local_cores
from pir.flow.sweep.grid import Grid, Point
from pir.flow.sweep.point import Assignment, died, find_key, run_point
from pir.flow.sweep.results import Results
from pir.flow.sweep.tune import ROUND, Tuner
from tungsten.arch import Arch
from tungsten.formats.values import suggest

Say = Callable[[str], None]


class Study:
    """An app, its grid, and all that stays the same from point to point."""

    def __init__(
        self, app: App, axes: Mapping[str, Iterable[Any]], params: Mapping[str, Any], config: Config
    ) -> None:
        self.app, self.config, self.home = app, config, read_pirconf()
        known = app.overridable()
        for name in params:
            if name not in known:
                raise ConfigError(f"unknown parameter {name!r}.{suggest(name, known)}")
        self.params = app.read_overrides(params)
        self.grid = Grid(axes, known)
        self.kernel = None  # for its options; an app that cannot be made gives rows that say why
        with contextlib.suppress(Error):
            self.kernel = app.case(**self.params).kernel
        file = Path(app.file).resolve()
        self.file = None if file.parent == APPS_FOLDER else str(file)
        swept = {axis.key: axis.values for axis in self.grid.axes if not axis.option}
        self.bundle = Bundle.gather(self.file, (app.parameters() | self.params | swept).values())
        self.chips: dict[tuple[Any, ...], Arch] = {}
        for point in self.grid.points:  # so that a wrong option is refused before anything runs
            self._assignment(point)

    def assignments(self, points: Iterable[Point]) -> dict[Point, Assignment]:
        return {point: self._assignment(point) for point in points}

    def _assignment(self, point: Point) -> Assignment:
        given = self.config | self.grid.config(point)
        config = layered(given, self.kernel, self.home)
        options = config.settings().pick(*CHIP)
        if (key := tuple(options.values())) not in self.chips:
            self.chips[key] = config.chip()
        return Assignment(
            app=self.app.name,
            file=self.file,
            code=code_digest(),
            parameters=self.params | self.grid.parameters(point),
            home=self.home,
            config=given,
            chip=self.chips[key],
            chip_options=options,
        )


def sweep(
    app: str | App | Family,
    grid: Mapping[str, Iterable[Any]],
    out: str | os.PathLike[str],
    *,
    params: Mapping[str, Any] | None = None,
    config: Config | None = None,
    scheduler: str | None = None,
    workers: int | None = None,
    tune: bool = False,
    say: Say = lambda line: None,
) -> list[dict[str, Any]]:
    """Runs an app over a grid of parameters and options, and gives a row for each point.

    Each row is saved in the CSV file `out` as its point ends; a point that is there already is
    not run again while its program, data, chip and options stay the same.

    Without a `scheduler` it starts local `workers`, so a script calls it under
    `if __name__ == "__main__"`. With `tune` it runs only a fifth of the points, in search of the
    fewest cycles. `say` is given a line for each point.
    """
    study = Study(_one_app(app), grid, params or {}, layered(config, home=Config()))
    out = Path(out)
    waiting = f"waiting for another sweep that writes {out}"
    with locked(out.with_name(f".{out.name}.lock"), lambda: say(waiting)):
        results = Results(out, study.app.name, study.grid)
        results.save()  # if the file cannot be written, better to know now
        tuner = Tuner(study.grid) if tune else None
        width = max(len(results.saved), ROUND) if tune else len(study.grid.points)
        try:
            with connected(
                scheduler, min(workers or local_cores(), width), study.bundle
            ) as cluster:
                if cluster.is_empty():
                    say(f"waiting for a worker to join {scheduler}")
                _confirm(study, results, cluster, say)
                _run(study, results, cluster, tuner, say)
        finally:
            if results.rows:
                _write_page(study, results)
    return list(results.typed().values())


def page_beside(out: Path) -> Path:
    return out.with_suffix(".html") if out.suffix != ".html" else out.with_suffix(".pareto.html")


def _one_app(app: str | App | Family) -> App:
    if isinstance(app, str | os.PathLike):
        return find_app(os.fspath(app))
    first = app.apps[0] if isinstance(app, Family) else app
    if not isinstance(first, App) or not os.path.isfile(first.file):
        raise ConfigError("a sweep takes an app's name, or an app that is defined in a .py file")
    return first


def _rounds(results: Results, tuner: Tuner | None) -> Iterator[list[Point]]:
    if tuner:
        while points := tuner.propose(results.typed()):
            yield points
    elif missing := [point for point in results.grid.points if point not in results.rows]:
        yield missing


def _confirm(study: Study, results: Results, cluster: Cluster, say: Say) -> None:
    """Only the app's function and the front end can tell what an edit has reached."""
    saved = len(results.saved)
    results.confirm(dict(cluster.run(find_key, study.assignments(results.saved))))
    if results.rows:
        say(f"{len(results.rows)} points are already in {results.path}")
    if stale := saved - len(results.rows):
        say(f"{stale} points are out of date: their program, data, chip, options or PIR changed")


def _run(study: Study, results: Results, cluster: Cluster, tuner: Tuner | None, say: Say) -> None:
    total = tuner.budget if tuner else len(study.grid.points)
    axes = {axis.option or axis.key: axis.key for axis in study.grid.axes}
    for assignments in map(study.assignments, _rounds(results, tuner)):
        for point, outcome in cluster.run(run_point, assignments):
            row, key, suspects = outcome or died(assignments[point])
            results.add(point, row, key, dict.fromkeys(axes[n] for n in suspects if n in axes))
            where = " ".join(f"{axis}={text}" for axis, text in study.grid.cells(point).items())
            ending = row["error"] or f"{row['cycles']} cycles, {row['verdict']}"
            say(f"[{len(results.rows)}/{total}] {where}: {row['status']}, {ending}")


def _write_page(study: Study, results: Results) -> None:
    from pir.views.pages.pareto import pareto_page

    rows = [row for _, row in sorted(results.rows.items())]
    write_whole(page_beside(results.path), pareto_page(rows, study.grid.keys, study.app.name))
