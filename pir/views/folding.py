"""The layout of last resort: each loop's nodes packed into a frame, and the frames in rows."""

import math
from collections import defaultdict

from pir.views.curves import connect
from pir.views.diagram import Diagram, Edge, Size
from pir.views.geometry import Box, Bundle, Fold

NODE_GAP = Size(40, 70)
PADDING = 40
SMALLEST_FOLD = Size(520, 240)
ASPECT = 1.7


def fold(diagram: Diagram) -> tuple[list[Box], list[Fold], list[Bundle]]:
    sizes = diagram.sizes()
    groups: dict[str, list[int]] = defaultdict(list)
    for number, node in enumerate(diagram.nodes):
        groups[node.group].append(number)
    if len(groups) <= 1:
        return _pack(sizes, NODE_GAP), [], []

    insides = [
        _pack([sizes[member] for member in members], NODE_GAP) for members in groups.values()
    ]
    frame_sizes = [_frame_size(inside) for inside in insides]
    gap = max(160, max(size.height for size in frame_sizes) // 5)
    frames = _pack(frame_sizes, Size(gap, gap))
    boxes: dict[int, Box] = {}
    folds = []
    for (title, members), inside, frame in zip(groups.items(), insides, frames, strict=True):
        folds.append(Fold(title, frame, members))
        for member, box in zip(members, inside, strict=True):
            x, y = frame.x + PADDING + box.x, frame.y + 2 * PADDING + box.y
            boxes[member] = Box(x, y, box.width, box.height)
    return [boxes[number] for number in range(len(sizes))], folds, _bundles(diagram, folds)


def _frame_size(inside: list[Box]) -> Size:
    return Size(
        max(SMALLEST_FOLD.width, *(box.x + box.width + 2 * PADDING for box in inside)),
        max(SMALLEST_FOLD.height, *(box.y + box.height + 3 * PADDING for box in inside)),
    )


def _pack(sizes: list[Size], gap: Size) -> list[Box]:
    """Fills rows from the left, to about the shape of a screen."""
    area = sum((size.width + gap.width) * (size.height + gap.height) for size in sizes)
    row_width = math.sqrt(area * ASPECT)
    boxes = []
    x = y = row_height = 0.0
    for size in sizes:
        if x and x + size.width > row_width:
            x, y, row_height = 0, y + row_height + gap.height, 0
        boxes.append(Box(x, y, *size))
        x += size.width + gap.width
        row_height = max(row_height, size.height)
    return boxes


def _bundles(diagram: Diagram, folds: list[Fold]) -> list[Bundle]:
    fold_of = {member: number for number, each in enumerate(folds) for member in each.members}
    crossing: dict[tuple[int, int], list[int]] = defaultdict(list)
    for number, edge in enumerate(diagram.edges):
        source = fold_of[edge.source]
        for target in dict.fromkeys(fold_of[node] for node in edge.targets):
            if target != source:
                crossing[source, target].append(number)
    arrows = [Edge(source=source, targets=[target]) for source, target in crossing]
    curves = connect([each.box for each in folds], arrows)
    return [
        Bundle(*ends, edges, curve)
        for (ends, edges), (curve,) in zip(crossing.items(), curves, strict=True)
    ]
