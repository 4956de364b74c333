"""The program: a typed, structured tree of statements in SSA form.

A value may be used after its definition, in the same block or in blocks nested in it. A value
defined in a task may also be used after the `Parallel`. Nodes compare by identity.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from enum import Flag, auto
from typing import ClassVar, Literal, NamedTuple

from pir.graph.model import Model
from tungsten.netlist import Part
from tungsten.number_types import I32, NumberType


class Loc(NamedTuple):
    file: str
    line: int


NOWHERE = Loc("", 0)
ALL_LANES = 0  # stands for `par="lanes"`, until the passes know the chip
LoopKind = Literal["for", "while", "copy", "array"]
WRITTEN_BY_USER = ("for", "while")  # the other kinds of loop come from statements on whole arrays


@dataclass(eq=False, repr=False, kw_only=True)
class Node:
    loc: Loc = NOWHERE

    # The fields that hold a value, a list of values, or None.
    OPERANDS: ClassVar[tuple[str, ...]] = ()

    def operands(self) -> Iterator[Value]:
        for name in self.OPERANDS:
            held = getattr(self, name)
            if isinstance(held, list):
                yield from held
            elif held is not None:
                yield held

    def map_operands(self, change: Callable[[Value], Value]) -> None:
        for name in self.OPERANDS:
            held = getattr(self, name)
            if isinstance(held, list):
                setattr(self, name, [change(value) for value in held])
            elif held is not None:
                setattr(self, name, change(held))


@dataclass(eq=False, repr=False, kw_only=True)
class Value(Node):
    """A 32-bit word. Booleans are 0 or 1. Changing type between integers needs no op."""

    type: NumberType
    name: str = ""  # the user's variable, if it has one


@dataclass(eq=False, repr=False, kw_only=True)
class Const(Value):
    bits: int  # 0..2**32-1


@dataclass(eq=False, repr=False, kw_only=True)
class Param(Value):
    """A scalar argument."""

    dtype: NumberType  # what the argument must fit, which may be narrower than its word
    fixed: bool | int | float | None = None  # its one value, if a shape depends on it


@dataclass(eq=False, repr=False, kw_only=True)
class Index(Value):
    """A loop's index."""


@dataclass(eq=False, repr=False, kw_only=True)
class Final(Value):
    """A carried variable after its loop: the last `next`, or `init` if the loop was empty."""


@dataclass(eq=False, repr=False, kw_only=True)
class Carry(Value):
    """A carried variable, as each iteration begins."""

    init: Value
    next: Value
    final: Final
    OPERANDS = ("init", "next")


@dataclass(eq=False, repr=False, kw_only=True)
class Joined(Value):
    """A variable after an `If`. Each operand is a value at the end of its branch."""

    then: Value
    otherwise: Value
    OPERANDS = ("then", "otherwise")


@dataclass(eq=False, repr=False, kw_only=True)
class Memory:
    """Values are converted to the dtype before they are stored. DRAM arrays are row-major."""

    name: str
    space: Literal["dram", "sram", "lut", "fifo"]
    dtype: NumberType
    shape: tuple[int, ...]  # of a FIFO: (depth,)
    loc: Loc = NOWHERE
    words: list[int] | None = None  # of a lut: its elements, row-major, widened to words
    data: bytes | None = None  # of a constant in DRAM
    address: int | None = None  # of an array in DRAM that sections share
    temporary: bool = False  # the passes may remove it, or move it from DRAM to a scratchpad
    is_named: bool = False  # of a temporary: a variable of the user's holds it
    filled: bool = False  # surely, each element is written before it is read
    first_part: Memory | None = None  # of the parts of one tile, which share a label
    is_single: bool = False  # its schedule would sooner have its readers wait than copy it
    label: int | None = None  # set by the passes; shared by its copies and parts
    axes: tuple[int, ...] = ()  # if it holds a section of the user's memory: the axes that it has


@dataclass(eq=False, repr=False, kw_only=True)
class Statement(Node):
    def blocks(self) -> list[Block]:
        return []


Block = list[Statement]


@dataclass(eq=False, repr=False, kw_only=True)
class Op(Statement, Value):
    opcode: str  # from `tungsten.ops`
    args: list[Value]
    part: Part | None = None  # set by the passes, if it spans several tiles
    OPERANDS = ("args",)


@dataclass(eq=False, repr=False, kw_only=True)
class Alloc(Statement):
    """Makes a memory fresh for the rest of its block. Parameters and constants have none."""

    memory: Memory


@dataclass(eq=False, repr=False, kw_only=True)
class Effect(Statement):
    """A statement that happens only where `enable` holds. The front end leaves that as None."""

    enable: Value | None = None
    order: tuple[int, ...] = ()  # its position in each enclosing loop's body, outermost first


class Hazard(Flag):
    """What the compiler cannot rule out for an access, and the simulator must check."""

    NONE = 0
    UNWRITTEN = auto()  # a load may find its element unwritten; a store may be what it needs
    RACE = auto()
    SUM = auto()  # it loads a partial sum, or a total that is needed only where one is written


@dataclass(eq=False, repr=False, kw_only=True)
class Access(Effect):
    """Each index is checked against its axis, as a signed word."""

    memory: Memory
    indices: list[Value] = field(default_factory=list)  # none for a FIFO
    lanes: int | None = None  # set by the passes, where its operands do not show them
    hazards: Hazard = Hazard.NONE
    is_in_range: bool = False  # wherever it is enabled, so that it needs no check


@dataclass(eq=False, repr=False, kw_only=True)
class Load(Access, Value):
    """Gives an element widened to a word, or 0 where it is not enabled. On a FIFO, a `get`."""

    peek: bool = False
    probe: bool = False  # it is there only to fail if its element is unwritten
    reader: int = 0  # of a FIFO: each reader sees every element
    OPERANDS = ("indices", "enable")


@dataclass(eq=False, repr=False, kw_only=True)
class Store(Access):
    """On a FIFO, a `put`."""

    value: Value
    OPERANDS = ("indices", "value", "enable")


@dataclass(eq=False, repr=False, kw_only=True)
class Tap(Effect):
    """A statement that only watches."""


@dataclass(eq=False, repr=False, kw_only=True)
class Bounds(Tap):
    """Fails unless 0 <= value < limit: the check of one end of a slice.

    If `extent` is above 0, the checks of the elements themselves make this one needless.
    """

    value: Value
    limit: int
    memory: Memory
    axis: int
    extent: Value | None = None
    OPERANDS = ("value", "extent", "enable")


@dataclass(eq=False, repr=False, kw_only=True)
class Message(Tap):
    """`template` is a `str.format` string with a numbered field for each value."""

    template: str = ""
    values: list[Value] = field(default_factory=list)
    types: list[NumberType] = field(default_factory=list)  # how each value is shown
    OPERANDS: ClassVar[tuple[str, ...]] = ("values", "enable")


@dataclass(eq=False, repr=False, kw_only=True)
class Print(Message):
    """The template includes the line's end."""


@dataclass(eq=False, repr=False, kw_only=True)
class Assert(Message):
    condition: Value
    OPERANDS = ("condition", "values", "enable")


@dataclass(eq=False, repr=False, kw_only=True)
class Trace(Message):
    """Adds a string (the template), a number (the one value) or the cycle to a trace buffer."""

    key: str | int
    buffer_size: int
    entry: Literal["string", "number", "timestamp"]


@dataclass(eq=False, repr=False, kw_only=True)
class If(Statement):
    condition: Value
    then: Block
    otherwise: Block
    joins: list[Joined] = field(default_factory=list)
    OPERANDS = ("condition",)

    def blocks(self) -> list[Block]:
        return [self.then, self.otherwise]


@dataclass(eq=False, repr=False, kw_only=True)
class Loop(Effect):
    """A loop over `range(start, stop, step)`, or, with no `stop`, while `proceed` is true.

    `proceed` is one of the carries; without it or `stop` the loop is endless. A `for` loop that
    may `break` has no `stop`: its bound is part of `proceed`.
    """

    index: Index
    start: Value
    stop: Value | None
    step: Value
    body: Block
    carries: list[Carry] = field(default_factory=list)
    proceed: Carry | None = None
    kind: LoopKind = "for"
    par: int = 1  # what the user asked for
    sequential: bool = False
    exit: Loc | None = None  # of a `for` loop: its first `break` or `return`
    streams_rows: bool = False  # a pass made it, to overlap the nests in it
    is_shared: bool = False  # by the statements of a pipeline, so it is not that of its line alone
    # Set by the passes. The loop performs iterations skip, skip + stride, ..., `lanes` at a time.
    lanes: int = 1
    skip: int = 0
    stride: int = 1
    label: int | None = None  # shared by the hardware copies of one loop
    first: Index | None = None  # lane 0's index
    OPERANDS = ("start", "stop", "step", "enable")

    def blocks(self) -> list[Block]:
        return [self.body]

    def covers(self, other: Loop) -> bool:
        """Whether it has every firing of a copy with the same bounds and lanes."""
        return other.stride % self.stride == 0 and other.skip % self.stride == self.skip


@dataclass(eq=False, repr=False, kw_only=True)
class Nest(Effect):
    """One statement on whole arrays: its body runs at every point of a box.

    The points are independent, and the compiler orders them. But a nest with a `par` runs in
    row-major order, with that `par` on its last axis.
    """

    indices: list[Index]
    extents: list[Value]  # one below 1 makes it empty
    most: list[int]  # the largest that each extent can be
    body: Block
    par: int | None = None
    OPERANDS = ("extents", "enable")

    def blocks(self) -> list[Block]:
        return [self.body]

    def has_fixed_shape(self) -> bool:
        return [x.bits if isinstance(x, Const) else None for x in self.extents] == self.most

    def loops(self) -> list[Loop]:
        """A new, empty loop for each axis."""
        zero, one = Const(type=I32, bits=0), Const(type=I32, bits=1)
        kind: LoopKind = "array" if self.par is None else "copy"
        return [
            Loop(index=index, start=zero, stop=extent, step=one, body=[], kind=kind, loc=self.loc)
            for index, extent in zip(self.indices, self.extents, strict=True)
        ]


@dataclass(eq=False, repr=False, kw_only=True)
class Reduce(Nest, Value):
    """A nest that combines a value from each point. Its body ends with the `Term` that gives it."""

    opcode: str
    identity: int  # a word: the result if there is no point


@dataclass(eq=False, repr=False, kw_only=True)
class Term(Statement):
    value: Value
    OPERANDS = ("value",)


@dataclass(eq=False, repr=False, kw_only=True)
class Task:
    name: str
    body: Block
    loc: Loc = NOWHERE
    at: tuple[int, int] | None = None
    daemon: bool = False


@dataclass(eq=False, repr=False, kw_only=True)
class Parallel(Statement):
    """Tasks that run at once. Only FIFOs order one against another."""

    tasks: list[Task]
    of_copies: bool = False  # they are the copies of a loop, not tasks of the kernel

    def blocks(self) -> list[Block]:
        return [task.body for task in self.tasks]


@dataclass(eq=False, repr=False, kw_only=True)
class Program:
    name: str
    loc: Loc
    parameters: list[Param | Memory]  # the positional ones, in order
    body: Block
    results: list[Value] = field(default_factory=list)
    result_types: list[NumberType] = field(default_factory=list)
    # For each thing that the kernel returns: its array, or None for the next of `results`.
    returned: list[Memory | None] = field(default_factory=list)
    returns_tuple: bool = False
    dram_bytes: int = 0  # of a section: what the arrays that sections share take up
    sources: dict[str, str] = field(default_factory=dict)  # the text of each file in a `Loc`
    model: Model | None = None


def walk(block: Block) -> Iterator[Statement]:
    """Every statement in a block and below it, in program order."""
    for statement in block:
        yield statement
        for inner in statement.blocks():
            yield from walk(inner)
