"""What a graph shows, apart from where: the input of the layout, the pages and the dot files."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

NodeKind = Literal["compute", "idle", "memory", "dram", "host", "block", "outside"]

# Graphs use a monospaced font, so text is measured by counting. These follow `graph.css`.
TITLE_CHARACTER = 7.3
SMALL_CHARACTER = 5.5
SMALL_LINE = 10.5
TRAY_ROW = 13
TRAY_WIDTH = 176


class Size(NamedTuple):
    width: float
    height: float


@dataclass(kw_only=True)
class Edge:
    """An arrow from one node to one or more others, each given by its position in the diagram."""

    source: int
    targets: list[int]
    id: int | None = None  # of a link
    label: str = ""
    kind: str = "scalar"
    backward: bool = False  # it runs against the flow, so it is drawn upward
    notes: list[str] = field(default_factory=list)  # lines of small text after the label
    tone: str = ""
    blamed: bool = False
    tip: str = ""
    file: str = ""
    line: int = 0

    @property
    def branches(self) -> list[int]:
        """The targets that need an arrow. An edge to its own source is a row in that node."""
        return [target for target in dict.fromkeys(self.targets) if target != self.source]

    def label_size(self, branch: int) -> Size:
        """A link's first branch has room for any notes, so one layout serves every run."""
        width = len(self.label) * SMALL_CHARACTER
        if self.id is not None and branch == 0:
            return Size(width + 8 * SMALL_CHARACTER, 3 * SMALL_LINE)
        return Size(width + 4, SMALL_LINE) if self.label else Size(0, 0)


@dataclass(kw_only=True)
class Node:
    title: str
    kind: NodeKind
    caption: str = ""
    tip: str = ""
    file: str = ""
    line: int = 0
    name: str = ""  # of a unit
    places: list[tuple[str, int]] = field(default_factory=list)  # its other lines
    group: str = ""  # what it is folded into, in a graph too large to lay out
    opens: int | None = None  # of a block: the diagram that shows its inside

    @property
    def head_height(self) -> int:
        return (40 if self.caption else 26) + (14 if self.kind == "block" else 0)

    def size(self, tray_rows: int) -> Size:
        text = max(len(self.title) * TITLE_CHARACTER, len(self.caption) * SMALL_CHARACTER)
        width = text * 1.18 + 36 if self.kind == "block" else text + 22
        if not tray_rows:
            return Size(round(width), self.head_height)
        return Size(round(max(width, TRAY_WIDTH)), self.head_height + tray_rows * TRAY_ROW + 6)


@dataclass(kw_only=True)
class Diagram:
    title: str
    nodes: list[Node] = field(default_factory=list)
    edges: list[Edge] = field(default_factory=list)
    parent: int | None = None  # the diagram that holds its block

    def trays(self) -> list[list[int]]:
        """For each node, the edges that return to it."""
        trays: list[list[int]] = [[] for _ in self.nodes]
        for number, edge in enumerate(self.edges):
            if edge.source in edge.targets:
                trays[edge.source].append(number)
        return trays

    def sizes(self) -> list[Size]:
        return [node.size(len(tray)) for node, tray in zip(self.nodes, self.trays(), strict=True)]


def shorten(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
