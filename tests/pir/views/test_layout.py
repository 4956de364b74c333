"""Every way of laying out keeps nodes apart, and joins each arrow to its own two nodes."""

import itertools
import random

import msgspec
import pytest

from pir.errors import ConfigError
from pir.views.diagram import Diagram, Edge, Node
from pir.views.layout import arrange as layouts
from pir.views.layout.arrange import Layout, lay_out_diagrams
from pir.views.layout.geometry import bounds
from pir.views.pages.drawing import Drawing


def tangle(size, reach=5):
    """Nodes in a row, with multicasts, backward edges and edges that return to their source."""
    draw = random.Random(size)
    nodes = [Node(title=f"unit{n}", kind="compute", group=f"loop {n // 100}") for n in range(size)]
    edges = []
    for source in range(size):
        near = range(source, min(size, source + reach))
        for targets in ([min(source + 1, size - 1)], draw.choices(near, k=2)):
            edges.append(Edge(source=source, targets=targets))
        if source % 4 == 3:
            edges.append(Edge(source=source, targets=[source - 2], backward=True))
    for number, edge in enumerate(edges):
        edge.id, edge.label = number, str(number)
    return Diagram(title="tangle", nodes=nodes, edges=edges)


def touches(point, box):
    near = box.grown(2)
    return near.x <= point[0] <= near.x + near.width and near.y <= point[1] <= near.y + near.height


def check(diagram, layout):
    for a, b in itertools.combinations(layout.nodes, 2):
        beside = a.x + a.width <= b.x or b.x + b.width <= a.x
        assert beside or a.y + a.height <= b.y or b.y + b.height <= a.y
    for edge, curves in zip(diagram.edges, layout.edges, strict=True):
        for target, curve in zip(edge.branches, curves, strict=True):
            assert touches(curve.points[0], layout.nodes[edge.source])
            assert touches(curve.points[-1], layout.nodes[target])


@pytest.mark.parametrize(("size", "folds"), [(1, 0), (12, 0), (60, 0), (300, 0), (900, 9)])
def test_any_size_is_laid_out(size, folds):
    diagram = tangle(size)
    (layout,) = lay_out_diagrams([diagram])
    check(diagram, layout)
    assert len(layout.folds) == folds


def test_bundles_hold_every_edge_between_folds():
    diagram = tangle(900)
    (layout,) = lay_out_diagrams([diagram])
    crossing = {e.id for e in diagram.edges if any(t // 100 != e.source // 100 for t in e.targets)}
    assert crossing == {edge for bundle in layout.bundles for edge in bundle.edges} != set()


def test_a_graph_that_graphviz_does_not_finish_is_folded(monkeypatch):
    monkeypatch.setattr(layouts, "GRAPHVIZ_SECONDS", 0.001)
    diagram = tangle(250)
    (layout,) = lay_out_diagrams([diagram])
    check(diagram, layout)
    assert [fold.title for fold in layout.folds] == ["loop 0", "loop 1", "loop 2"]


def test_a_broken_graphviz_is_reported_and_done_without(monkeypatch, tmp_path):
    (tmp_path / "pygraphviz.py").write_text("raise ImportError('no libgvc')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with pytest.warns(RuntimeWarning, match="no libgvc"):
        (layout,) = lay_out_diagrams([tangle(12)])
    check(tangle(12), layout)


def test_long_and_wide_graphs_are_wrapped():
    nodes = [Node(title="unit", kind="compute") for _ in range(400)]
    chain = [Edge(source=n, targets=[n + 1]) for n in range(399)]
    fan = [Edge(source=0, targets=[n + 1]) for n in range(399)]
    diagrams = [Diagram(title="", nodes=nodes, edges=edges) for edges in (chain, fan)]
    for diagram, layout in zip(diagrams, lay_out_diagrams(diagrams), strict=True):
        check(diagram, layout)
        whole = bounds(layout.nodes)
        assert 0.5 < whole.width / whole.height < 3


def test_a_saved_layout_fits_only_its_own_diagram():
    first, again = lay_out_diagrams([tangle(12), tangle(12)])
    saved = msgspec.json.decode(msgspec.json.encode(first), type=Layout)
    assert Drawing(tangle(12), saved).edges(False) == Drawing(tangle(12), again).edges(False)
    with pytest.raises(ConfigError, match="not this design's"):
        Drawing(tangle(13), saved)
