"""Writing the graphs and pages of a generated folder."""

import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import msgspec

from pir.flow.gendir.folder import LAYOUT, LAYOUTS, Folder, read_json
from pir.flow.gendir.journal import Journal
from pir.flow.gendir.status import PassResult
from pir.flow.options.config import Config
from pir.flow.rare_gc import collecting_rarely
from pir.graph.blueprint import Blueprint

if TYPE_CHECKING:
    from pir.views.subject import Subject

_PAGES = ("info/", "pir/out/dot/", LAYOUTS)
_FINER_GRAPH = "pir/out/dot/contexts.html"

Json = dict[str, Any]


@collecting_rarely()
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
    files, options = list[str](), (settings.draws_units, settings.vdot, journal.bar("pages"))
    for some in _all_files(blueprint, state, report, *options):
        journal.folder.write(some)
        files += some
    journal.status.pages = PassResult("passed", key, seconds=time.perf_counter() - start)
    journal.seal(journal.status.pages, *files)


@collecting_rarely()
def redraw(folder: Folder, blueprint: Blueprint, state: Json, report: Json | None) -> None:
    """Replaces the pages that a run changes."""
    from pir.views.site import overview_pages, run_pages

    for subject in (saved := _saved_subjects(folder, blueprint, state, report)):
        folder.write(run_pages(subject))
    folder.write(overview_pages(blueprint, state, report, saved))


@collecting_rarely()
def annotate(
    folder: Folder, blueprint: Blueprint, state: Json, report: Json | None, form: Any
) -> None:
    """Writes `gsim.html`, and first the other graphs if there are none."""
    from pir.views.site import gsim_pages, overview_pages

    if any(each.layout is None for each in _saved_subjects(folder, blueprint, state, report)):
        for files in _all_files(blueprint, state, report, dot=True, vdot=False):
            folder.write(files)
    for subject in (saved := _saved_subjects(folder, blueprint, state, report)):
        folder.write(gsim_pages(subject, form))
    folder.write(overview_pages(blueprint, state, report, saved))


def _all_files(
    blueprint: Blueprint,
    state: Json | None,
    report: Json | None,
    dot: bool,
    vdot: bool,
    progress: Callable[[int, int], None] = lambda section, sections: None,
) -> Iterator[Mapping[str, str | bytes]]:
    """A section at a time, since a model's pages are large."""
    from pir.views.diagrams.link_graph import lay_out
    from pir.views.site import all_pages, overview_pages
    from pir.views.subject import subjects

    def drawing(subject: "Subject") -> tuple["Subject", dict[str, str]]:
        subject = replace(subject, layout=lay_out(subject.blueprint) if dot else None, vdot=vdot)
        return subject, all_pages(subject)

    # One section's pages are written while Graphviz, in its own process, lays out the next.
    drawn, pool = list["Subject"](), ThreadPoolExecutor(2)
    try:
        each = pool.map if blueprint.later else map
        for subject, pages in each(drawing, subjects(blueprint, state, report)):
            if blueprint.later:
                progress(len(drawn), len(subject.sections))
            drawn.append(subject)
            yield pages
            yield {subject.own(LAYOUT): msgspec.json.encode(subject.layout)} if dot else {}
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
    yield overview_pages(blueprint, state, report, drawn)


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
