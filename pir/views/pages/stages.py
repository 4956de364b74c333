"""The source beside each stage's text, and what every pass changed.

The page holds each distinct line once, and works out a pass's difference when it is asked for.
"""

from pir.graph import listings
from pir.graph.blueprint import Line
from pir.views.pages.rendering import render_page
from pir.views.source import Sources
from pir.views.subject import STAGES, Subject


def stages_pages(subject: Subject) -> dict[str, str]:
    blueprint = subject.blueprint
    sources = Sources(blueprint)
    table: dict[tuple[int, str, str], int] = {}

    def numbered(lines: list[Line]) -> list[int]:
        rows = ((line.depth, line.text, sources.key(line.file, line.line)) for line in lines)
        return [table.setdefault(row, len(table)) for row in rows]

    panes = {
        name: numbered(listings.listing(blueprint, name)) for name in listings.stages_of(blueprint)
    }
    passes = [
        {
            "name": record.name,
            "purpose": record.purpose,
            "stage": record.stage,
            "decisions": record.decisions,
            "listing": None if record.listing is None else numbered(record.listing),
        }
        for record in blueprint.passes
    ]
    data = {"lines": list(table), "panes": panes, "passes": passes}
    return {STAGES: render_page("stages.html", subject, STAGES, data=data)}
