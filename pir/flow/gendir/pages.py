"""Writing the graphs and pages of a generated folder."""

import time
from typing import Any

import msgspec

from pir.flow.gendir.folder import LAYOUT, Folder, read_json
from pir.flow.gendir.journal import Journal
from pir.flow.gendir.status import PassResult
from pir.flow.options.config import Config
from pir.graph.blueprint import Blueprint

_PAGES = ("info/", "pir/out/dot/", LAYOUT)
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
    files = _all_files(blueprint, state, report, settings.draws_units, settings.vdot)
    journal.folder.write(files)
    journal.status.pages = PassResult("passed", key, seconds=time.perf_counter() - start)
    journal.seal(journal.status.pages, *files)


def redraw(folder: Folder, blueprint: Blueprint, state: Json, report: Json | None) -> None:
    """Replaces the pages that a run changes."""
    from pir.views.site import run_pages

    folder.write(run_pages(_saved_subject(folder, blueprint, state, report)))


def annotate(
    folder: Folder, blueprint: Blueprint, state: Json, report: Json | None, form: Any
) -> None:
    """Writes `gsim.html`, and first the other graphs if there are none."""
    from pir.views.site import gsim_pages

    if _saved_subject(folder, blueprint, state, report).layout is None:
        folder.write(_all_files(blueprint, state, report, dot=True, vdot=False))
    folder.write(gsim_pages(_saved_subject(folder, blueprint, state, report), form))


def _all_files(
    blueprint: Blueprint, state: Json | None, report: Json | None, dot: bool, vdot: bool
) -> dict[str, str | bytes]:
    from pir.views.diagrams.link_graph import lay_out
    from pir.views.site import all_pages

    layout = lay_out(blueprint) if dot else None
    pages = all_pages(_subject(blueprint, layout, state, report, vdot))
    return {**pages, LAYOUT: msgspec.json.encode(layout)} if layout else dict(pages)


def _saved_subject(folder: Folder, blueprint: Blueprint, state: Json, report: Json | None) -> Any:
    from pir.views.layout.arrange import Layout

    layout = read_json(folder / LAYOUT, Layout)
    return _subject(blueprint, layout, state, report, (folder / _FINER_GRAPH).is_file())


def _subject(
    blueprint: Blueprint, layout: Any, state: Json | None, report: Json | None, vdot: bool
) -> Any:
    from pir.views.site import Subject

    return Subject(blueprint, layout=layout, state=state, report=report, vdot=vdot)
