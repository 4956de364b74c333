"""Diagrams as dot files, for Graphviz's own tools."""

import html

import graphviz

from pir.graph.units.context_text import link_text
from pir.views.diagram import Diagram, Edge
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
    graph = graphviz.Digraph(
        comment=f"PIR graph, version {VERSION}",
        node_attr={"shape": "box", "style": "filled,rounded", "fontname": "Helvetica"},
        edge_attr={"fontname": "Helvetica", "fontsize": "10"},
    )
    if len(diagrams) == 1:
        _add(graph, diagrams[0], "n")
    else:
        for number, diagram in enumerate(diagrams):
            with graph.subgraph(name=f"cluster{number}") as cluster:
                cluster.attr(label=_literal(diagram.title))
                _add(cluster, diagram, f"n{number}_")
    return printable(graph.source)


def _literal(text: str) -> str:
    """Keeps Graphviz from reading backslashes, entities or angle brackets as markup."""
    lines = html.escape(text, quote=False).replace("\\", "\\\\").splitlines()
    literal: str = graphviz.nohtml("\\n".join(lines).replace('"', "&quot;"))
    return literal


def _add(graph: graphviz.Digraph, diagram: Diagram, prefix: str) -> None:
    for number, node in enumerate(diagram.nodes):
        graph.node(
            f"{prefix}{number}",
            label=_literal(f"{node.title}\n{node.caption}"),
            fillcolor=FILLS[node.kind],
            tooltip=_literal(node.tip),
            shape="ellipse" if node.kind == "block" else None,
        )
    for edge in diagram.edges:
        attributes = _attributes(edge)
        for target in dict.fromkeys(edge.targets):
            graph.edge(f"{prefix}{edge.source}", f"{prefix}{target}", **attributes)


def _attributes(edge: Edge) -> dict[str, str | None]:
    return {
        "label": _literal("\n".join([edge.label, *edge.notes])),
        "id": None if edge.id is None else link_text(edge.id),
        "style": STYLES[edge.kind],
        "color": TONES.get(edge.tone),
        "fontcolor": TONES.get(edge.tone),
        "labeltooltip": _literal(edge.tip),
        "class": "blamed" if edge.blamed else None,
    }
