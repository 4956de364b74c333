"""Where the parts of a diagram go, in pixels with y pointing down."""

from msgspec import Struct

Point = tuple[float, float]

SCREEN_ASPECT = 1.4  # the width over the height that a drawing aims for


class Box(Struct, array_like=True):
    x: float
    y: float
    width: float
    height: float

    @property
    def centre(self) -> Point:
        return self.x + self.width / 2, self.y + self.height / 2

    def grown(self, margin: float) -> "Box":
        width, height = self.width + 2 * margin, self.height + 2 * margin
        return Box(self.x - margin, self.y - margin, width, height)

    def view_box(self) -> str:
        return f"{self.x:.0f} {self.y:.0f} {self.width:.0f} {self.height:.0f}"


def bounds(boxes: list[Box]) -> Box:
    """The least box that holds all of these."""
    left = min((box.x for box in boxes), default=0)
    top = min((box.y for box in boxes), default=0)
    right = max((box.x + box.width for box in boxes), default=0)
    bottom = max((box.y + box.height for box in boxes), default=0)
    return Box(left, top, right - left, bottom - top)


class Curve(Struct, array_like=True):
    points: list[Point]  # a start, then three points for each cubic Bézier segment
    label: Point  # the top left corner of its label


class Fold(Struct):
    """A frame around the nodes of one loop, which hides them until it is opened."""

    title: str
    box: Box
    members: list[int]


class Bundle(Struct):
    """Stands for all the edges from one fold to another."""

    source: int
    target: int
    edges: list[int]
    curve: Curve
