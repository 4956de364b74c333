"""Writing the graphs and pages of a generated folder."""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import msgspec

from pir.flow.gendir.folder import LAYOUT, LAYOUTS, Folder, read_json
from pir.flow.gendir.journal import Journal
from pir.flow.gendir.status import PassResult
from pir.flow.options.config import Config
from pir.graph.blueprint import Blueprint

if TYPE_CHECKING:
    from pir.views.subject import Subject

_PAGES = ("info/", "pir/out/dot/", LAYOUTS)
_FINER_GRAPH = "pir/out/dot/contexts.html"

Json = dict[str, Any]


def draw(
    journal: Journal,
    blueprint: Blueprint,
    config: Config,
    state: Json | None = None,
    report: Json | None = None,
    key: str = "",
) -> None:
    """Replaces every page."""
    assert journal.folder
    start, settings = time.perf_counter(), config.settings()
    journal.folder.clear(*_PAGES)
    files = _all_files(
        blueprint, state, report, settings.draws_units, settings.vdot, journal.bar("pages")
    )
    journal.folder.write(files)
    journal.status.pages = PassResult("passed", key, seconds=time.perf_counter() - start)
    journal.seal(journal.status.pages, *files)


def redraw(folder: Folder, blueprint: Blueprint, state: Json, report: Json | None) -> None:
    """Replaces the pages that a run changes."""
    from pir.views.site import run_pages

    for subject in _saved_subjects(folder, blueprint, state, report):
        folder.write(run_pages(subject))


def annotate(
    folder: Folder, blueprint: Blueprint, state: Json, report: Json | None, form: Any
) -> None:
    """Writes `gsim.html`, and first the other graphs if there are none."""
    from pir.views.site import gsim_pages

    if any(each.layout is None for each in _saved_subjects(folder, blueprint, state, report)):
        folder.write(_all_files(blueprint, state, report, dot=True, vdot=False))
    for subject in _saved_subjects(folder, blueprint, state, report):
        folder.write(gsim_pages(subject, form))


def _all_files(
    blueprint: Blueprint,
    state: Json | None,
    report: Json | None,
    dot: bool,
    vdot: bool,
    progress: Callable[[int, int], None] = lambda section, sections: None,
) -> dict[str, str | bytes]:
    from pir.views.diagrams.link_graph import lay_out
    from pir.views.site import all_pages
    from pir.views.subject import subjects

    files: dict[str, str | bytes] = {}
    for number, subject in enumerate(subjects(blueprint, state, report)):
        if blueprint.later:
            progress(number, len(subject.sections))
        layout = lay_out(subject.blueprint) if dot else None
        files |= all_pages(replace(subject, layout=layout, vdot=vdot))
        files |= {subject.own(LAYOUT): msgspec.json.encode(layout)} if layout else {}
    return files


def _saved_subjects(
    folder: Folder, blueprint: Blueprint, state: Json, report: Json | None
) -> list["Subject"]:
    from pir.views.layout.arrange import Layout
    from pir.views.subject import subjects

    vdot = (folder / _FINER_GRAPH).is_file()
    return [
        replace(each, layout=read_json(folder / each.own(LAYOUT), Layout), vdot=vdot)
        for each in subjects(blueprint, state, report)
    ]
