"""Runs Graphviz's `dot`, as a script: a process can be stopped, and a C call cannot.

It reads a job from each line, and prints a line for each as it finishes, all in JSON. It imports
nothing from `pir`, and gives Graphviz sizes but no text, so no font can change a layout.
"""

import json
import sys
from typing import Any

import pygraphviz

POINTS_PER_INCH = 72
BLANK_LABEL = (
    '<<table border="0" fixedsize="true" width="{}" height="{}"><tr><td></td></tr></table>>'
)


def _point(text: str) -> tuple[float, float]:
    x, y = text.split(",")
    return float(x), -float(y)


def _graph_text(job: dict[str, Any]) -> str:
    lines = [f'{name}="{value}"' for name, value in job["options"].items()]
    lines += ['node [fixedsize=true label=""]', "edge [dir=none]"]
    for number, (width, height, shape) in enumerate(job["nodes"]):
        size = f"width={width / POINTS_PER_INCH:.3f} height={height / POINTS_PER_INCH:.3f}"
        lines.append(f"{number} [{size} shape={shape}]")
    for number, (tail, head, weight, width, height) in enumerate(job["edges"]):
        label = f" label={BLANK_LABEL.format(round(width), round(height))}" if width else ""
        lines.append(f"{tail} -> {head} [id={number} weight={weight}{label}]")
    return "digraph {\n" + "\n".join(lines) + "\n}"


def solve(job: dict[str, Any]) -> dict[str, Any]:
    """The centre of each node, and each edge's spline and the centre of its label."""
    graph = pygraphviz.AGraph(string=_graph_text(job))
    graph.layout("dot")
    centres = [_point(graph.get_node(str(n)).attr["pos"]) for n in range(len(job["nodes"]))]
    edges = {}
    for edge in graph.edges_iter():
        if spline := edge.attr.get("pos"):
            label = edge.attr.get("lp")
            points = [_point(point) for point in spline.split()]
            edges[edge.attr["id"]] = (points, _point(label) if label else points[0])
    return {"centres": centres, "edges": edges}


if __name__ == "__main__":
    for line in sys.stdin:
        print(json.dumps(solve(json.loads(line))), flush=True)
