"""The layout of last resort: each loop's nodes packed into a frame, and the frames in rows."""

import math
from collections import defaultdict

from pir.views.diagram import Diagram, Edge, Size
from pir.views.layout.curves import connect
from pir.views.layout.geometry import SCREEN_ASPECT, Box, Bundle, Fold

NODE_GAP = Size(40, 70)
PADDING = 40
SMALLEST_FOLD = Size(520, 240)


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
    frame_size = _frame_size([box for inside in insides for box in inside])
    frames = _pack([frame_size] * len(groups), Size(frame_size.width // 4, frame_size.height // 2))
    boxes: dict[int, Box] = {}
    folds = []
    for (title, members), inside, frame in zip(groups.items(), insides, frames, strict=True):
        folds.append(Fold(title, frame, members))
        for member, box in zip(members, inside, strict=True):
            x, y = frame.x + PADDING + box.x, frame.y + 2 * PADDING + box.y
            boxes[member] = Box(x, y, box.width, box.height)
    return [boxes[number] for number in range(len(sizes))], folds, _bundles(diagram, folds)


def _frame_size(inside: list[Box]) -> Size:
    """All frames have one size, so that each can be read when the whole graph is in view."""
    return Size(
        max(SMALLEST_FOLD.width, *(box.x + box.width + 2 * PADDING for box in inside)),
        max(SMALLEST_FOLD.height, *(box.y + box.height + 3 * PADDING for box in inside)),
    )


def _pack(sizes: list[Size], gap: Size) -> list[Box]:
    """Fills rows from the left, to about the shape of a screen."""
    area = sum((size.width + gap.width) * (size.height + gap.height) for size in sizes)
    row_width = math.sqrt(area * SCREEN_ASPECT)
    boxes = []
    x = y = row_height = 0.0
    for size in sizes:
        if x + size.width / 2 > row_width and x:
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
