"""Where each statement and value of a program stands."""

from bisect import bisect_left
from collections import defaultdict
from typing import NamedTuple

from pir.graph.program.nodes import (
    Access,
    Alloc,
    Block,
    Carry,
    Index,
    Load,
    Loop,
    Memory,
    Node,
    Op,
    Parallel,
    Program,
    Store,
    Task,
    Value,
    walk,
)
from tungsten.ops import OPS

Loops = tuple[Loop, ...]


def is_reduction(op: Op) -> bool:
    return OPS[op.opcode].combines is not None


class Place(NamedTuple):
    loops: Loops = ()
    tasks: tuple[tuple[Parallel, Task], ...] = ()
    position: int = -1  # in program order

    @property
    def daemon(self) -> Task | None:
        return next((task for _, task in self.tasks if task.daemon), None)

    @property
    def pin(self) -> tuple[int, int] | None:
        return next((task.at for _, task in reversed(self.tasks) if task.at), None)

    def shared_depth(self, other: "Place") -> int:
        """The number of loops around both."""
        depth = 0
        for mine, theirs in zip(self.loops, other.loops, strict=False):
            if mine is not theirs:
                break
            depth += 1
        return depth

    def beside(self, other: "Place") -> bool:
        """Whether the two are in different tasks of one `Parallel`."""
        for (group, task), (other_group, other_task) in zip(self.tasks, other.tasks, strict=False):
            if task is not other_task:
                return group is other_group
        return False


class Scopes:
    """An index of a program without `If`s. It is out of date once the program changes."""

    def __init__(self, program: Program) -> None:
        self.places: dict[Node, Place] = {}
        self.users: dict[Value, list[Node]] = defaultdict(list)
        self.accesses: dict[Memory, list[Access]] = defaultdict(list)
        self._in_order: list[Access] = []
        self.allocs: dict[Memory, Alloc] = {}
        self.loops: list[Loop] = []
        self.owners: dict[Value, Loop] = {}  # of indices, carries and finals
        self.carries: dict[Value, Carry] = {}  # by final
        self._variances: dict[Value, int] = {}
        self._lanes: dict[Node, int] = {}
        self._written = {s.memory for s in walk(program.body) if isinstance(s, Store)}
        self._index(program.body, Place())

    def _index(self, block: Block, around: Place) -> None:
        for statement in block:
            place = Place(around.loops, around.tasks, len(self.places))
            self._add(statement, place)
            if isinstance(statement, Access):
                self.accesses[statement.memory].append(statement)
                self._in_order.append(statement)
            elif isinstance(statement, Alloc):
                self.allocs[statement.memory] = statement
            elif isinstance(statement, Parallel):
                for task in statement.tasks:
                    self._index(task.body, place._replace(tasks=(*place.tasks, (statement, task))))
            elif isinstance(statement, Loop):
                self._index_loop(statement, place)

    def _index_loop(self, loop: Loop, place: Place) -> None:
        self.loops.append(loop)
        inside = place._replace(loops=(*place.loops, loop))
        for index in filter(None, (loop.index, loop.first)):
            self._add(index, inside)
            self.owners[index] = loop
        for carry in loop.carries:
            self._add(carry, inside)
            self._add(carry.final, place)
            self.owners[carry] = self.owners[carry.final] = loop
            self.carries[carry.final] = carry
        self._index(loop.body, inside)

    def _add(self, node: Node, place: Place) -> None:
        self.places[node] = place
        for operand in node.operands():
            self.users[operand].append(node)

    def depth(self, node: Node) -> int:
        """The number of loops around a node. Constants and parameters have none."""
        return len(self.places[node].loops) if node in self.places else 0

    def accesses_from(self, first: Access, last: Access) -> list[Access]:
        """The accesses to any memory from one to another, both included."""

        def position(access: Access) -> int:
            return self.places[access].position

        start, end = (bisect_left(self._in_order, position(a), key=position) for a in (first, last))
        return self._in_order[start : end + 1]

    def source_order(self, access: Access) -> tuple[int, ...]:
        """Its `order`, for the loops that are around it now."""
        return tuple((0, *node.order)[-1] for node in (*self.places[access].loops, access))

    def home(self, memory: Memory) -> Place:
        """Where a memory is made."""
        return self.places[self.allocs[memory]] if memory in self.allocs else Place()

    def lanes(self, node: Node) -> int:
        """The width of a value or an access: 1 unless it can differ between lanes."""
        if node not in self._lanes:
            lanes = 1
            if isinstance(node, Index):
                loop = self.owners[node]
                lanes = loop.lanes if node is loop.index else 1
            elif isinstance(node, Access) and node.lanes:
                lanes = node.lanes
            elif isinstance(node, Access) or (isinstance(node, Op) and not is_reduction(node)):
                lanes = max(map(self.lanes, node.operands()), default=1)
            self._lanes[node] = lanes
        return self._lanes[node]

    def variance(self, value: Value) -> int:
        """The depth of the innermost loop whose iterations may give the value a new meaning."""
        if value not in self._variances:
            pure = isinstance(value, Op) and not is_reduction(value)
            if isinstance(value, Load) and value.memory.space != "fifo":
                pure = value.memory not in self._written
            self._variances[value] = (
                max(map(self.variance, value.operands()), default=0) if pure else self.depth(value)
            )
        return self._variances[value]
