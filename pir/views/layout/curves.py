"""Arrows between boxes that are already placed, in time linear in their number."""

from collections import defaultdict
from itertools import product

from pir.views.diagram import Edge, Size
from pir.views.layout.geometry import Box, Curve, Point

CELL = 12  # labels keep clear of each other on a grid of this pitch
LABEL_STOPS = (0.5, 0.4, 0.6, 0.3, 0.7, 0.22, 0.78, 0.45, 0.55, 0.35, 0.65, 0.15, 0.85)
UP, DOWN = -1, 1


def connect(boxes: list[Box], edges: list[Edge]) -> list[list[Curve]]:
    """A curve for each branch of each edge. Curves may cross boxes; labels avoid them."""
    arrows = [(edge.source, target) for edge in edges for target in edge.branches]
    splines = iter(_splines(boxes, arrows))
    taken: set[tuple[int, int]] = set()
    for box in boxes if arrows else []:
        taken.update(_cells((box.x, box.y), Size(box.width, box.height)))
    return [
        [_labelled(next(splines), edge.label_size(n), taken) for n in range(len(edge.branches))]
        for edge in edges
    ]


def _sides(source: Box, target: Box) -> tuple[int, int]:
    if target.y >= source.y + source.height:
        return DOWN, UP
    return (UP, DOWN) if source.y >= target.y + target.height else (DOWN, DOWN)


def _splines(boxes: list[Box], arrows: list[tuple[int, int]]) -> list[list[Point]]:
    """Spreads the arrows along each side of a box, in the order of their far ends."""
    sides = [_sides(boxes[source], boxes[target]) for source, target in arrows]
    docked: dict[tuple[int, int], list[tuple[float, int, int]]] = defaultdict(list)
    for number, ends in enumerate(arrows):
        for end in (0, 1):
            far = boxes[ends[1 - end]].centre[0]
            docked[ends[end], sides[number][end]].append((far, number, end))
    ports: dict[tuple[int, int], Point] = {}
    for (node, side), docking in docked.items():
        box = boxes[node]
        for place, (_, number, end) in enumerate(sorted(docking), 1):
            x = box.x + box.width * place / (len(docking) + 1)
            ports[number, end] = (round(x, 1), box.y + (box.height if side == DOWN else 0))
    splines = []
    for number, (leaves, enters) in enumerate(sides):
        (x0, y0), (x1, y1) = ports[number, 0], ports[number, 1]
        most = max(110, boxes[arrows[number][0]].height / 2)
        reach = round(max(40, abs(y1 - y0) / 2, min(abs(x1 - x0) / 5, most)))
        splines.append([(x0, y0), (x0, y0 + leaves * reach), (x1, y1 + enters * reach), (x1, y1)])
    return splines


def _cells(corner: Point, size: Size) -> list[tuple[int, int]]:
    x, y = corner
    columns = range(int(x // CELL), int((x + size.width) // CELL) + 1)
    return list(product(columns, range(int(y // CELL), int((y + size.height) // CELL) + 1)))


def _along(points: list[Point], t: float) -> Point:
    (x0, y0), (x1, y1), (x2, y2), (x3, y3) = points
    a, b, c, d = (1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t * t * (1 - t), t**3
    return a * x0 + b * x1 + c * x2 + d * x3, a * y0 + b * y1 + c * y2 + d * y3


def _labelled(points: list[Point], size: Size, taken: set[tuple[int, int]]) -> Curve:
    """Puts the label at the first free stop along the curve, or failing that at the last."""
    (x0, y0), (x1, y1) = points[0], points[-1]
    falls_to_the_right = (x1 - x0) * (y1 - y0) > 0
    for stop in LABEL_STOPS:
        x, y = _along(points, stop)
        corner = (round(x + 1), round(y - size.height if falls_to_the_right else y))
        cells = _cells(corner, size)
        if taken.isdisjoint(cells):
            break
    taken.update(cells)
    return Curve(points, corner)
