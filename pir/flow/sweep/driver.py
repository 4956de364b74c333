"""Runs the points of a sweep that its file does not hold yet."""

import contextlib
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from pir.errors import ConfigError, Error
from pir.flow.files import write_whole
from pir.flow.gendir.fingerprint import code_digest, digest
from pir.flow.harness.app import App, Family
from pir.flow.harness.registry import APPS_FOLDER, find_app
from pir.flow.locks import locked
from pir.flow.options.config import Config
from pir.flow.options.layers import layered
from pir.flow.options.pirconf import read_pirconf
from pir.flow.options.settings import CHIP
from pir.flow.sweep.bundle import Bundle
from pir.flow.sweep.cluster import connected, local_cores
from pir.flow.sweep.grid import SWEPT_OPTIONS, Grid, Point
from pir.flow.sweep.point import Assignment
from pir.flow.sweep.results import Results
from pir.flow.sweep.tune import Tuner
from tungsten.arch import Arch
from tungsten.formats.values import suggest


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
        swept = [value for axis in self.grid.axes if not axis.option for value in axis.values]
        fixed = (app.parameters() | self.params).values()
        self.bundle = Bundle.gather(app.file, [*fixed, *swept])
        self.chips: dict[tuple[Any, ...], Arch] = {}
        for point in self.grid.points:  # so that a wrong option is refused before anything runs
            self._chip(point)
        self.name = self._name(Bundle.gather(app.file, fixed))

    def _name(self, bundle: Bundle) -> str:
        """Adding values to an axis keeps it."""
        swept = [axis.option for axis in self.grid.axes]
        config = layered(self.config, self.kernel, self.home)
        options = config.settings().pick(*(n for n in SWEPT_OPTIONS if n not in swept))
        chip = None if "arch" in swept else Config(arch=config.arch).chip()
        sources = [Path(self.app.file), *sorted(APPS_FOLDER.glob("_*.py"))]  # and shipped helpers
        files = [*bundle.files.values(), *map(Path.read_bytes, sources)]
        return "s" + digest(code_digest(), files, sorted(self.params.items()), options, chip)[:11]

    def _chip(self, point: Point) -> Arch:
        config = layered(self.config | self.grid.config(point), self.kernel, self.home)
        key = tuple(map(config.given.get, CHIP))
        if key not in self.chips:
            self.chips[key] = config.chip()
        return self.chips[key]

    def assignment(self, point: Point) -> Assignment:
        file = Path(self.app.file).resolve()
        return Assignment(
            app=self.app.name,
            file=None if file.parent == APPS_FOLDER else str(file),
            bundle=self.bundle,
            code=code_digest(),
            parameters=self.params | self.grid.parameters(point),
            home=self.home,
            config=self.config | self.grid.config(point),
            chip=self._chip(point),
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
    say: Callable[[str], None] = lambda line: None,
) -> list[dict[str, Any]]:
    """Runs an app over a grid of parameters and options, and gives a row for each point.

    Each row is saved in the CSV file `out` as its point ends; points that are there already are
    not run again. Without a `scheduler` it starts local `workers`, so a script calls it under
    `if __name__ == "__main__"`. With `tune` it runs only a fifth of the points, in search of the
    fewest cycles. `say` is given a line for each point.
    """
    study = Study(_one_app(app), grid, params or {}, layered(config, home=Config()))
    out = Path(out)
    waiting = f"waiting for another sweep that writes {out}"
    with locked(out.with_name(f".{out.name}.lock"), lambda: say(waiting)):
        results = Results(out, study.app.name, study.grid, study.name)
        if results.rows:
            say(f"{len(results.rows)} points are already in {out}")
        if results.stale:
            say(f"{len(results.stale)} points are out of date: the app, its options or PIR changed")
        try:
            _run(study, results, Tuner(study.grid) if tune else None, scheduler, workers, say)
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


def _run(
    study: Study,
    results: Results,
    tuner: Tuner | None,
    scheduler: str | None,
    workers: int | None,
    say: Callable[[str], None],
) -> None:
    total = tuner.budget if tuner else len(study.grid.points)
    with contextlib.ExitStack() as stack:
        cluster = None
        for points in _rounds(results, tuner):
            if cluster is None:
                results.save()  # if the file cannot be written, better to know now
                width = min(workers or local_cores(), len(points))
                cluster = stack.enter_context(connected(scheduler, width))
                if cluster.is_empty():
                    say(f"waiting for a worker to join {scheduler}")
            for point, row, suspects in cluster.run({at: study.assignment(at) for at in points}):
                keys = {axis.option or axis.key: axis.key for axis in study.grid.axes}
                results.add(point, row, dict.fromkeys(keys[n] for n in suspects if n in keys))
                where = " ".join(f"{key}={text}" for key, text in study.grid.cells(point).items())
                outcome = row["error"] or f"{row['cycles']} cycles, {row['verdict']}"
                say(f"[{len(results.rows)}/{total}] {where}: {row['status']}, {outcome}")


def _write_page(study: Study, results: Results) -> None:
    from pir.views.pages.pareto import pareto_page

    rows = [row for _, row in sorted(results.rows.items())]
    write_whole(page_beside(results.path), pareto_page(rows, study.grid.keys, study.app.name))
