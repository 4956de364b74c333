"""Where the parts of a diagram go, in pixels with y pointing down."""

from msgspec import Struct

Point = tuple[float, float]


class Box(Struct, array_like=True):
    x: float
    y: float
    width: float
    height: float

    @property
    def centre(self) -> Point:
        return self.x + self.width / 2, self.y + self.height / 2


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
