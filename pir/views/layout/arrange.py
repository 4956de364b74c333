"""Lays diagrams out, spending less on each edge the more there are.

| Arrows | Nodes are placed by | Arrows are drawn by |
|---|---|---|
| few | Graphviz | Graphviz, around nodes and labels |
| many | Graphviz, from a skeleton of the graph | `curves` |
| too many, or Graphviz failed | `folding` | `curves` |
"""

import subprocess
import sys
import warnings
from collections.abc import Container
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec import Struct

from pir.views.diagram import Diagram, Size
from pir.views.layout.curves import connect
from pir.views.layout.directions import downward_pairs
from pir.views.layout.folding import fold
from pir.views.layout.geometry import Box, Bundle, Curve, Fold, Point
from pir.views.layout.wrapping import wrap

VERSION = 1
MOST_ROUTED_ARROWS = 100
MOST_PLACED_ARROWS = 6000
MOST_PLACED_NODES = 800
GRAPHVIZ_SECONDS = 10.0  # for all the diagrams of one page


class Layout(Struct):
    version: int
    nodes: list[Box]
    edges: list[list[Curve]]  # for each edge, a curve for each of its branches
    folds: list[Fold]
    bundles: list[Bundle]


class _Arrow(NamedTuple):
    upper: int
    lower: int
    weight: int = 1
    label_width: float = 0
    label_height: float = 0


class _Job(Struct):
    options: dict[str, float | str]
    nodes: list[tuple[float, float, str]]  # width, height, shape
    edges: list[_Arrow]


class _Answer(Struct):
    centres: list[Point]
    edges: dict[int, tuple[list[Point], Point]]


def lay_out_diagrams(diagrams: list[Diagram]) -> list[Layout]:
    jobs = [_job(diagram) for diagram in diagrams]
    texts = [msgspec.json.encode(job) if job else b"" for job in jobs]
    distinct = list(dict.fromkeys(filter(None, texts)))  # unrolled blocks are all alike
    answers = dict(zip(distinct, _run_graphviz(distinct), strict=False))
    return [
        _placed(diagram, job, answers[text]) if job and text in answers else _folded(diagram)
        for diagram, job, text in zip(diagrams, jobs, texts, strict=True)
    ]


def _job(diagram: Diagram) -> _Job | None:
    arrows = sum(len(edge.branches) for edge in diagram.edges)
    if arrows > MOST_PLACED_ARROWS or not 0 < len(diagram.nodes) <= MOST_PLACED_NODES:
        return None
    nodes = [
        (*size, "ellipse" if node.kind == "block" else "box")
        for node, size in zip(diagram.nodes, diagram.sizes(), strict=True)
    ]
    pairs = downward_pairs(diagram)
    if arrows <= MOST_ROUTED_ARROWS:
        return _Job({"nodesep": 0.16, "ranksep": 0.46}, nodes, _all_arrows(diagram, pairs))
    # Ranks are far enough apart for the labels between them.
    crowding = min(arrows / len(nodes), 4)
    options: dict[str, float | str] = {"nodesep": 0.5, "ranksep": 0.6 + 0.5 * crowding}
    options |= {"splines": "none", "nslimit": 2, "nslimit1": 4, "mclimit": 0.5}
    return _Job(options, nodes, [_Arrow(*pair) for pair, shapes in pairs.items() if shapes])


def _all_arrows(diagram: Diagram, downward: Container[tuple[int, int]]) -> list[_Arrow]:
    arrows = []
    for edge in diagram.edges:
        weight = 4 if edge.kind == "vector" else 1
        for branch, target in enumerate(edge.branches):
            ends = (edge.source, target)
            upper, lower = ends if ends in downward else ends[::-1]
            arrows.append(_Arrow(upper, lower, weight, *edge.label_size(branch)))
    return arrows


def _run_graphviz(jobs: list[bytes]) -> list[_Answer]:
    """The answers to as many of the jobs as finish, in order."""
    if not jobs:
        return []
    command = [sys.executable, "-P", str(Path(__file__).with_name("graphviz_worker.py"))]
    try:
        output = subprocess.run(
            command,
            input=b"\n".join(jobs),
            capture_output=True,
            timeout=GRAPHVIZ_SECONDS,
            check=True,
        ).stdout
    except subprocess.TimeoutExpired as late:
        output = late.stdout or b""
    except subprocess.CalledProcessError as failed:
        output = failed.stdout
        cause = failed.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        message = f"Graphviz failed ({cause or failed.returncode}), so a graph is folded by loop"
        warnings.warn(message, RuntimeWarning, stacklevel=1)
    *whole_lines, _ = output.split(b"\n")
    return [msgspec.json.decode(line, type=_Answer) for line in whole_lines]


def _around(centre: Point, size: Size) -> Box:
    return Box(round(centre[0] - size.width / 2), round(centre[1] - size.height / 2), *size)


def _placed(diagram: Diagram, job: _Job, answer: _Answer) -> Layout:
    boxes = [_around(*pair) for pair in zip(answer.centres, diagram.sizes(), strict=True)]
    if len(answer.edges) < sum(len(edge.branches) for edge in diagram.edges):
        boxes = wrap(boxes)
        return Layout(VERSION, boxes, connect(boxes, diagram.edges), [], [])
    splines = ((arrow, *answer.edges[number]) for number, arrow in enumerate(job.edges))
    curves: list[list[Curve]] = []
    for edge in diagram.edges:
        curves.append([])
        for branch in range(len(edge.branches)):
            arrow, points, centre = next(splines)
            label = _around(centre, edge.label_size(branch))
            forward = points if arrow.upper == edge.source else points[::-1]
            curves[-1].append(Curve(forward, (label.x, label.y)))
    return Layout(VERSION, boxes, curves, [], [])


def _folded(diagram: Diagram) -> Layout:
    boxes, folds, bundles = fold(diagram)
    return Layout(VERSION, boxes, connect(boxes, diagram.edges), folds, bundles)
