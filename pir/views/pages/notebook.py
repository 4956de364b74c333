"""How a design and a run show in a notebook: a summary, and the graph in a frame of its own."""

from collections.abc import Mapping
from typing import Any

from markupsafe import Markup

from pir.graph.blueprint import Blueprint
from pir.views.pages.graph_pages import lone_page
from pir.views.pages.rendering import render_page
from pir.views.subject import Subject, subjects


def notebook_html(
    blueprint: Blueprint,
    state: Mapping[str, Any] | None = None,
    report: Mapping[str, Any] | None = None,
) -> str:
    shown = subjects(blueprint, state, report)[(report or {}).get("section", 0)]
    subject = Subject(blueprint, state=state, report=report)
    # All that a quoted attribute needs; escaping every bracket too would bloat the notebook.
    page = Markup(lone_page(shown).replace("&", "&amp;").replace("'", "&#39;"))
    return render_page("notebook.html", subject, None, page=page)
