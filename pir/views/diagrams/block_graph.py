"""A listing as diagrams, one for each block, with edges from definitions to uses."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from pir.graph.blueprint import Blueprint, Line
from pir.graph.units.context_text import context_listing
from pir.views.diagram import Diagram, Edge, Node, NodeKind, plural, shorten
from pir.views.diagrams.link_graph import context_diagram, module_names
from pir.views.source import Sources
from pir.views.subject import Subject

LONGEST_STATEMENT = 44
LONGEST_LABEL = 20


@dataclass
class _Statement:
    line: Line
    body: list["_Statement"] = field(default_factory=list)

    def __post_init__(self) -> None:
        # Ordered sets, which come to cover the body too.
        self.defines = dict.fromkeys(self.line.defines)
        self.uses = dict.fromkeys(self.line.uses)
        self.size = 0


def program_diagrams(blueprint: Blueprint) -> list[Diagram]:
    """The first is the kernel's own body."""
    root = _nest(_without_checks(blueprint.program), blueprint.kernel)
    if len(root.body) == 1 and root.body[0].body:
        root = root.body[0]
    kinds: dict[str, NodeKind] = {
        memory.name: "dram" if memory.space == "dram" else "memory" for memory in blueprint.memories
    }
    builder = _Builder(Sources(blueprint), kinds, [])
    builder.add(root, blueprint.kernel, None)
    return builder.diagrams


def operation_diagrams(subject: Subject) -> list[Diagram]:
    """The first is the graph of contexts, each of them a block that holds its operations."""
    overview = context_diagram(subject)
    builder = _Builder(Sources(subject.blueprint), {}, [overview])
    first = 0  # a unit's nodes begin with its contexts
    for unit in subject.blueprint.netlist.units:
        for node, context in zip(overview.nodes[first:], unit.contexts, strict=False):
            heading, *body = context_listing(context)
            block = _Statement(heading, [_Statement(line) for line in body])
            node.kind, node.opens = "block", builder.add(block, node.title, 0)
        first += len(module_names(unit))
    return builder.diagrams


def _without_checks(lines: list[Line]) -> list[Line]:
    """Drops the checks of slices' ends, which outnumber all else, and what only they use."""
    kept: list[Line] = []
    checked: set[str] = set()
    needed: set[str] = set()
    for line in reversed(lines):
        temporary = line.defines[0] if line.text.startswith("%") and line.defines else None
        only_checked = temporary in checked and temporary not in needed
        if only_checked or line.text.startswith("check 0 <= "):
            checked.update(line.uses)
        else:
            needed.update(line.uses)
            kept.append(line)
    return kept[::-1]


def _nest(lines: list[Line], title: str) -> _Statement:
    root = _Statement(Line(text=title, depth=-1))
    open_blocks = [root]
    for line in [*lines, Line(text="", depth=0)]:
        while open_blocks[-1].line.depth >= line.depth:
            _gather(open_blocks.pop())
        if line.text:
            open_blocks[-1].body.append(_Statement(line))
            open_blocks.append(open_blocks[-1].body[-1])
    return root


def _gather(block: _Statement) -> None:
    """Makes a block stand for its body: it uses what the body uses before defining it."""
    for statement in block.body:
        block.uses |= {name: None for name in statement.uses if name not in block.defines}
        block.defines |= statement.defines
        block.size += 1 + statement.size


@dataclass
class _Builder:
    sources: Sources
    memory_kinds: Mapping[str, NodeKind]
    diagrams: list[Diagram]

    def add(self, block: _Statement, title: str, parent: int | None) -> int:
        """Adds a block's diagram and those of the blocks in it, and gives its position."""
        number, diagram = len(self.diagrams), Diagram(title=title, parent=parent)
        self.diagrams.append(diagram)
        diagram.nodes = [self._node(statement, number) for statement in block.body]
        definers: dict[str, int] = {}
        carried: dict[tuple[int, int], list[str]] = {}
        for user, statement in enumerate(block.body):
            for name in statement.uses:
                if name not in definers:
                    definers[name] = len(diagram.nodes)
                    outside = f"{name} comes from outside this block"
                    diagram.nodes.append(Node(title=shorten(name, 24), kind="outside", tip=outside))
                carried.setdefault((definers[name], user), []).append(name)
            definers |= dict.fromkeys(statement.defines, user)
        for (source, target), names in carried.items():
            # A plain statement already shows the one name that it defines.
            label = ", ".join(names) if diagram.nodes[source].kind == "block" else ""
            edge = Edge(source=source, targets=[target], tip=", ".join(names))
            edge.label = shorten(label, LONGEST_LABEL)
            edge.kind = "vector" if any(name in self.memory_kinds for name in names) else "scalar"
            diagram.edges.append(edge)
        return number

    def _node(self, statement: _Statement, diagram: int) -> Node:
        line = statement.line
        node = Node(
            title=shorten(line.text.removesuffix(":"), LONGEST_STATEMENT),
            kind="compute",
            tip=f"{line.text}\n{self.sources.quote(line.file, line.line)}".rstrip(),
            file=line.file,
            line=line.line,
        )
        if statement.body:
            node.kind = "block"
            node.caption = plural(statement.size, "statement")
            node.opens = self.add(statement, node.title, diagram)
        elif touched := {self.memory_kinds.get(n) for n in line.defines + line.uses} - {None}:
            node.kind = "dram" if "dram" in touched else "memory"
        return node
