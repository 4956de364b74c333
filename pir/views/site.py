"""The pages of a generated folder, as text by path."""

from dataclasses import replace
from typing import Any

from pir.graph.blueprint import Blueprint
from pir.views import subject as paths
from pir.views.pages import graph_pages
from pir.views.pages.controller_tree import controller_tree_pages
from pir.views.pages.floor_plan import floor_plan_pages
from pir.views.pages.rendering import render_page
from pir.views.pages.stages import stages_pages
from pir.views.subject import Subject

Json = dict[str, Any]

_MAKERS = {
    paths.TOP: graph_pages.top_pages,
    paths.LOOPS: controller_tree_pages,
    paths.STAGES: stages_pages,
    paths.OPERATIONS: graph_pages.operation_pages,
    paths.CONTEXTS: graph_pages.context_pages,
    paths.GLOBAL: graph_pages.global_pages,
    paths.GSIM: graph_pages.gsim_pages,
    paths.FLOOR_PLAN: floor_plan_pages,
}


def all_pages(subject: Subject) -> dict[str, str]:
    return _made(subject, list(subject.pages()))


def run_pages(subject: Subject) -> dict[str, str]:
    """Only the pages that show a run's figures."""
    changed = (paths.LOOPS, paths.GSIM, paths.FLOOR_PLAN)
    return _made(subject, [path for path in subject.pages() if path in changed])


def gsim_pages(subject: Subject, format: str | None = None) -> dict[str, str]:
    pages = graph_pages.gsim_pages(subject, format) if subject.state else {}
    return {subject.own(path): text for path, text in pages.items()}


def overview_pages(
    blueprint: Blueprint, state: Json | None, report: Json | None, sections: list[Subject]
) -> dict[str, str]:
    """That of a run with sections, if their graphs are drawn."""
    first = sections[0]
    if not (blueprint.later and state and first.layout):
        return {}
    whole = replace(first, blueprint=blueprint, state=state, report=report)
    return {paths.GSIM: render_page("overview.html", whole, paths.GSIM, parts_of_run=sections)}


def _made(subject: Subject, pages: list[str]) -> dict[str, str]:
    return {
        subject.own(path): text for page in pages for path, text in _MAKERS[page](subject).items()
    }
