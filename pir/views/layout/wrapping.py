"""Brings a long, thin layout nearer to the shape of a screen, as text is wrapped into lines."""

import math
from collections import defaultdict

from pir.views.layout.geometry import SCREEN_ASPECT, Box, bounds

GAP = 260
TOLERATED = 3  # a layout within this factor of the screen's aspect is left as it is


def wrap(boxes: list[Box]) -> list[Box]:
    whole = bounds(boxes)
    aspect = whole.width / whole.height
    if aspect * TOLERATED < SCREEN_ASPECT:
        return _snake(boxes, SCREEN_ASPECT)
    if aspect > SCREEN_ASPECT * TOLERATED:
        return _transposed(_snake(_transposed(boxes), 1 / SCREEN_ASPECT))
    return boxes


def _transposed(boxes: list[Box]) -> list[Box]:
    return [Box(box.y, box.x, box.height, box.width) for box in boxes]


def _snake(boxes: list[Box], aspect: float) -> list[Box]:
    """Cuts a tall layout into columns. Every other one runs upward, so cut edges stay short."""
    # Each cut is trimmed to its own width, which is less than the whole's if the layout leans.
    trial = _columns(boxes, bounds(boxes).width, aspect)
    width = sum(bounds([boxes[n] for n in column]).width for column in trial) / len(trial)
    placed = list(boxes)
    left = 0.0
    for place, column in enumerate(columns := _columns(boxes, width, aspect)):
        span = bounds([boxes[number] for number in column])
        height = bounds([boxes[number] for number in columns[0]]).height
        for number in column:
            box = boxes[number]
            down = box.y - span.y
            y = height - down - box.height if place % 2 else down
            placed[number] = Box(left + box.x - span.x, y, box.width, box.height)
        left += span.width + GAP
    return placed


def _columns(boxes: list[Box], width: float, aspect: float) -> list[list[int]]:
    """The boxes of each column, if columns of this width are to make a whole of this aspect."""
    whole = bounds(boxes)
    count = max(1, round(math.sqrt(aspect * whole.height / (width + GAP))))
    columns: dict[int, list[int]] = defaultdict(list)
    for number, box in enumerate(boxes):
        columns[int((box.centre[1] - whole.y) / whole.height * count)].append(number)
    return [columns[place] for place in sorted(columns)]
