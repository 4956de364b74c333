"""Diagrams as dot files, for Graphviz's own tools."""

import html
from collections.abc import Iterator

from pir.graph.units.context_text import link_text
from pir.views.diagram import Diagram
from pir.views.pages.rendering import printable

VERSION = 1
FILLS = {
    "compute": "lightskyblue",
    "idle": "yellow",
    "memory": "palegreen",
    "dram": "cyan",
    "host": "white",
    "outside": "white",
    "block": "red",
}
STYLES = {"vector": "bold", "scalar": "solid", "control": "dashed"}
TONES = {"complete": "green3", "stalling": "yellow3", "starving": "red"}


def dot_text(diagrams: list[Diagram]) -> str:
    """One diagram as a graph, or several as its clusters."""
    lines = [
        'node [fontname=Helvetica shape=box style="filled,rounded"]',
        "edge [fontname=Helvetica fontsize=10]",
    ]
    if len(diagrams) == 1:
        lines += _statements(diagrams[0], "n")
    else:
        for number, diagram in enumerate(diagrams):
            inside = f"label={_quoted(diagram.title)}", *_statements(diagram, f"n{number}_")
            lines += f"subgraph cluster{number} {{", *(f"\t{line}" for line in inside), "}"
    body = "".join(f"\t{line}\n" for line in lines)
    return printable(f"// PIR graph, version {VERSION}\ndigraph {{\n{body}}}\n")


def _quoted(text: str) -> str:
    """Keeps Graphviz from reading quotes, backslashes, entities or angle brackets as markup."""
    lines = html.escape(text, quote=False).replace("\\", "\\\\").splitlines()
    return '"' + "\\n".join(lines).replace('"', "&quot;") + '"'


def _attributes(**values: str | None) -> str:
    return "[" + " ".join(f"{name}={value}" for name, value in values.items() if value) + "]"


def _statements(diagram: Diagram, prefix: str) -> Iterator[str]:
    for number, node in enumerate(diagram.nodes):
        attributes = _attributes(
            label=_quoted(f"{node.title}\n{node.caption}"),
            fillcolor=FILLS[node.kind],
            shape="ellipse" if node.kind == "block" else None,
            tooltip=_quoted(node.tip),
        )
        yield f"{prefix}{number} {attributes}"
    for edge in diagram.edges:
        attributes = _attributes(
            label=_quoted("\n".join([edge.label, *edge.notes])),
            id=None if edge.id is None else link_text(edge.id),
            style=STYLES[edge.kind],
            color=TONES.get(edge.tone),
            fontcolor=TONES.get(edge.tone),
            labeltooltip=_quoted(edge.tip),
            **{"class": "blamed" if edge.blamed else None},
        )
        for target in dict.fromkeys(edge.targets):
            yield f"{prefix}{edge.source} -> {prefix}{target} {attributes}"
