"""Joins a diagram to its layout, giving the shapes that `drawing.html` writes out."""

import math
from collections import Counter
from typing import NamedTuple

from pir.errors import ConfigError
from pir.views.diagram import SMALL_CHARACTER, TRAY_ROW, Diagram, Edge, Size
from pir.views.layout.arrange import VERSION, Layout
from pir.views.layout.geometry import Box, Bundle, Fold, Point, bounds

MARGIN = 24
COVER = Size(420, 200)  # the room that the counts on a closed fold need
COVER_CHARACTER = 16


class Label(NamedTuple):
    """Where an edge's label begins on its baseline, and where the text after it may."""

    x: float
    y: float
    end: float


class EdgeShape(NamedTuple):
    path: str
    heads: str
    labels: list[Label]


class Drawing:
    def __init__(self, diagram: Diagram, layout: Layout) -> None:
        branches = [len(edge.branches) for edge in diagram.edges]
        found = (layout.version, len(layout.nodes), [len(curves) for curves in layout.edges])
        if found != (VERSION, len(diagram.nodes), branches):
            raise ConfigError("the saved layout is not this design's: run bin/test again")
        self.diagram, self.layout = diagram, layout
        self.fold_of = {node: n for n, fold in enumerate(layout.folds) for node in fold.members}
        self._rows = {edge: row for tray in diagram.trays() for row, edge in enumerate(tray)}

    def view_box(self) -> str:
        boxes = [*self.layout.nodes, *(fold.box for fold in self.layout.folds)]
        for edge, curves in zip(self.diagram.edges, self.layout.edges, strict=True):
            for branch, curve in enumerate(curves):
                boxes.append(Box(*curve.label, *edge.label_size(branch)))
                boxes += [Box(x, y, 0, 0) for x, y in curve.points]
        boxes += [Box(x, y, 0, 0) for each in self.layout.bundles for x, y in each.curve.points]
        return bounds(boxes).grown(MARGIN).view_box()

    def edges(self, in_trays: bool) -> list[tuple[Edge, EdgeShape]]:
        edges = enumerate(self.diagram.edges)
        return [(edge, self._shape(n)) for n, edge in edges if (n in self._rows) == in_trays]

    def _shape(self, number: int) -> EdgeShape:
        edge, curves = self.diagram.edges[number], self.layout.edges[number]
        size = 8.5 if edge.kind == "vector" else 6.5
        arrows = [_arrow(curve.points, size) for curve in curves]
        labels = [_label(edge, curve.label[0] + 4, curve.label[1] + 8) for curve in curves]
        if number in self._rows:
            box, node = self.layout.nodes[edge.source], self.diagram.nodes[edge.source]
            x, y = box.x + 8, box.y + node.head_height + self._rows[number] * TRAY_ROW + 4
            arrows.append(_arrow([(x, y + 1), (x + 15, y - 2), (x + 15, y + 10), (x, y + 7)], 5))
            labels.append(_label(edge, x + 17, y + 8))
        paths, heads = ("".join(part) for part in zip(("", ""), *arrows, strict=True))
        return EdgeShape(paths, heads, labels if edge.label else [])

    def bundle_shape(self, bundle: Bundle) -> tuple[str, str]:
        return _arrow(bundle.curve.points, self.layout.folds[bundle.target].box.height / 12)

    def cover_scale(self, fold: Fold) -> float:
        """How much a closed fold's writing can grow and still fit its frame."""
        width = max(len(fold.title) * COVER_CHARACTER, COVER.width)
        return round(min(fold.box.width / (width + 40), fold.box.height / COVER.height), 2)

    def census(self, fold: Fold) -> list[tuple[str, int]]:
        """How many nodes of each kind a fold holds."""
        return list(Counter(self.diagram.nodes[member].kind for member in fold.members).items())


def _label(edge: Edge, x: float, y: float) -> Label:
    return Label(x, y, x + (len(edge.label) + 0.8) * SMALL_CHARACTER)


def _arrow(points: list[Point], size: float) -> tuple[str, str]:
    """SVG paths for a spline, stopped short of its end, and for the head that completes it."""
    tip_x, tip_y = points[-1]
    x, y = next((p for p in points[::-1] if math.dist(p, points[-1]) > size), points[0])
    length = math.hypot(tip_x - x, tip_y - y) or 1
    dx, dy = size * (tip_x - x) / length, size * (tip_y - y) / length
    x, y = tip_x - dx, tip_y - dy
    head = [points[-1], (x - 0.42 * dy, y + 0.42 * dx), (x + 0.42 * dy, y - 0.42 * dx)]
    return f"M{_pairs(points[:1])}C{_pairs([*points[1:-1], (x, y)])}", f"M{_pairs(head)}z"


def _pairs(points: list[Point]) -> str:
    return " ".join(f"{round(x, 1):g},{round(y, 1):g}" for x, y in points)
