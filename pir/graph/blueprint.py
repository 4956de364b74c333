"""What the compiler hands on: the netlist, and all that ties it to the user's source.

It is plain data. Running, saving, drawing and diagnosing a design need nothing else.
"""

from collections import Counter
from typing import Literal

from msgspec.structs import replace

from pir.graph.model import Model
from tungsten.netlist import Netlist, Operand, Record
from tungsten.number_types import NumberType

UNITS = ("pcu", "pmu", "dag", "mc")  # the kinds of tile that a design is measured in


class Parameter(Record, kw_only=True):
    """A positional parameter. Scalars are numbered in order, as the host's arguments."""

    name: str
    dtype: NumberType
    shape: list[int] | None = None  # None: a scalar
    address: int = 0  # an array's first byte in the DRAM image, where it lies row-major
    written: bool = False
    fixed: bool | int | float | None = None  # a scalar's one value, if a shape depends on it


class Constant(Record, kw_only=True):
    """An array that the DRAM image holds before the run."""

    address: int
    data: bytes = b""


class LoopInfo(Record, kw_only=True):
    """A loop of the source. `Counter.loop` is a position in `Blueprint.loops`."""

    parent: int | None
    kind: Literal["for", "while", "copy", "array"]
    index: str
    file: str
    line: int
    par_asked: int = 1
    lanes: int = 1
    copies: int = 1
    sequential: bool = False
    innermost: bool = False
    shared: bool = False  # by several statements, which pass tiles on
    task: str = ""
    # Why its iterations cannot run side by side, whether or not `par` was asked for.
    obstacle: str = ""
    obstacle_lines: list[tuple[str, int]] = []
    most_par: int | None = None  # the most that its dependences allow; None: any


class MemoryInfo(Record, kw_only=True):
    """A memory of the source. A `memory` label is a position in `Blueprint.memories`."""

    name: str
    space: Literal["dram", "sram", "lut", "fifo"]
    dtype: NumberType
    shape: list[int]
    file: str
    line: int
    loop: int | None = None  # the loop whose body makes it
    buffers: int = 1
    instances: int = 1  # its copies and parts on the chip


class AccessSite(Record, kw_only=True):
    """An access that has a guard. Its addresses follow the rule of `MemoryLayout`."""

    memory: str
    task: str
    writes: bool
    may_race: bool
    pitches: list[int]
    skew: int
    offset: int


class TapSite(Record, kw_only=True):
    """What entries mean. `Tap.site` and `Guard.site` are positions in `Blueprint.sites`.

    A site's words are those of its pieces, in order. `template` is a `str.format` string over
    them; for `assert`, over those after the condition; for `bounds`, over the index.
    """

    kind: Literal["print", "assert", "bounds", "string", "number", "timestamp", "access"]
    file: str
    line: int
    template: str = ""
    types: list[NumberType] = []
    pieces: int = 1
    key: str | int | None = None
    buffer_size: int = 0
    access: AccessSite | None = None


class Formula(Record, kw_only=True):
    """`name` is an op on `args`. The names `arg0`, `arg1`, ... are the scalar arguments."""

    name: str
    opcode: str
    args: list[Operand]


class Repeat(Record, kw_only=True):
    """A hardware loop whose bounds follow from the arguments and outer indices alone."""

    parent: int | None
    index: str
    start: Operand
    stop: Operand
    step: Operand
    enable: Operand = 1
    skip: int = 0
    stride: int = 1


class Counts(Record, kw_only=True):
    """How to work out each link's expected number of elements, for any arguments."""

    formulas: list[Formula] = []
    repeats: list[Repeat] = []
    # By link: the repeats whose iterations, added up, it carries. None stands for once.
    links: dict[int, list[int | None]] = {}


class Line(Record, kw_only=True):
    """A line of IR text, without its indentation. The deeper lines after it are its block."""

    text: str
    depth: int = 0
    file: str = ""
    line: int = 0
    defines: list[str] = []  # the names of values and memories
    uses: list[str] = []


class PassRecord(Record, kw_only=True):
    name: str
    purpose: str
    stage: Literal["program", "contexts", "units", "device"]  # the form that it leaves
    seconds: float
    front_end: bool = False
    decisions: list[str] = []
    listing: list[Line] | None = None  # the IR after it, if it was kept


class Likeness(Record, kw_only=True):
    """Says that a section is an earlier one again, and what that one's lines and arrays become."""

    section: int
    lines: dict[int, int]
    addresses: dict[int, int]  # in DRAM


class Blueprint(Record, kw_only=True):
    kernel: str
    file: str
    line: int
    parameters: list[Parameter]
    result_types: list[NumberType]  # of `Host.results`
    returns_tuple: bool
    # The arrays among what the kernel returns, by position. The host's results fill the rest.
    result_arrays: dict[int, Parameter] = {}
    constants: list[Constant] = []
    netlist: Netlist
    loops: list[LoopInfo] = []
    memories: list[MemoryInfo] = []
    sites: list[TapSite] = []
    # For each task of each `parallel`, the least and the most that a `Tap.order` in it ends with.
    parallels: list[list[tuple[int, int]]] = []
    counts: Counts
    program: list[Line] = []  # the text of the first stages; the netlist gives the others
    scheduled: list[Line] = []  # if there was anything to schedule
    contexts: list[Line] = []
    passes: list[PassRecord] = []
    sources: dict[str, str] = {}
    model: Model | None = None
    # If sections take the chip in turn, this is the first. The last one's host has the results.
    later: list["Blueprint"] = []
    turns: int = 1  # that this section takes, as far as the compiler can tell
    likeness: Likeness | None = None

    @property
    def sections(self) -> list["Blueprint"]:
        """Each as a design of its own."""
        shared = {
            "program": self.program,
            "sources": self.sources,
            "model": self.model,
            "later": [],
        }
        return [replace(each, **shared) for each in (self, *self.later)] if self.later else [self]

    def ran(self, name: str) -> bool:
        """Whether a compiler pass did."""
        return any(record.name == name for record in self.passes)

    @property
    def is_frugal(self) -> bool:
        """Whether it fitted the chip only once the passes spent no more tiles on speed."""
        return self.ran("Promote") and not self.ran("SplitMemories")

    def resources(self) -> dict[str, int]:
        """The number of units of each kind, in the section that has most."""
        used = [
            Counter[str](unit.kind for unit in each.netlist.units) for each in (self, *self.later)
        ]
        return {kind: max(each[kind] for each in used) for kind in UNITS}


def listing_text(lines: list[Line]) -> str:
    return "".join(f"{'    ' * line.depth}{line.text}\n" for line in lines)
