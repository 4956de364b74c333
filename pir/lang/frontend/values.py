"""What stands for run-time things while a kernel is staged. Anything else is compile-time."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Literal, NoReturn

import numpy as np

from pir.errors import CompileError
from pir.graph.program.nodes import Bounds, Loc, Memory, Value
from pir.lang import library, numbers
from pir.lang.notes import Kind
from tungsten.number_types import I32, NumberType, widest


class RunTime:
    """Refuses every question that Python might ask about a value that does not exist yet."""

    def _refuse(self, *_: object) -> NoReturn:
        raise CompileError(f"a compile-time value is needed here, not {describe(self)}")

    __bool__ = __index__ = __float__ = __iter__ = __str__ = __repr__ = _refuse
    __lt__ = __le__ = __gt__ = __ge__ = __eq__ = __hash__ = _refuse


@dataclass(eq=False, repr=False)
class Scalar(RunTime):
    """A number. Its type can differ from its word's, as integers convert without an operation."""

    word: Value
    type: NumberType
    # "int": a u32 that `int()` has made Python's, so that it may go below zero as an i32.
    # "conversion": the result of a type such as `pir.i32`, which is meant to wrap.
    origin: Literal["", "int", "conversion"] = ""
    stored: NumberType | None = None  # of the array that it is from, which NumPy would give it


@dataclass(frozen=True, eq=False)
class Mask:
    """Says which places along an axis a selection such as `a[a > 0]` keeps."""

    flags: View  # a copy with one axis, which nothing writes again
    loc: Loc


@dataclass(frozen=True)
class Dim:
    """An axis of a view. It moves along `axis` of the memory, if it has one, by `step`."""

    axis: int | None
    step: int
    length: Value  # below 0 means 0
    most: int  # the longest that it can be
    whole: bool = False  # it is all of the memory's axis
    stride: Value | None = None  # a run-time factor of the step
    mask: Mask | None = None


@dataclass(eq=False, repr=False)
class View(RunTime):
    """A memory, or the part of one that a subscript selects."""

    memory: Memory
    starts: list[Value]
    dims: list[Dim]
    checks: list[Bounds] = field(default_factory=list)  # those that touching every element implies
    number: int | None = None  # of a whole array or scratchpad, on the `Switchboard`
    is_flat: bool = False  # it sees the memory as one axis, in row-major order
    is_read_only: bool = False

    @property
    def is_whole(self) -> bool:
        axes = [dim.axis if dim.whole and not dim.mask else None for dim in self.dims]
        return axes == list(range(len(self.memory.shape)))

    def part(self, starts: list[Value], dims: list[Dim]) -> View:
        return replace(self, starts=starts, dims=dims, checks=[], number=None)


@dataclass(eq=False, repr=False)
class Either(RunTime):
    """The one of several like views whose number is `which`."""

    which: Scalar
    options: dict[int, View]

    @property
    def sample(self) -> View:
        return next(iter(self.options.values()))


@dataclass(eq=False, repr=False)
class Walk(RunTime):
    """An iterator over memories or ranges: `count` items, each made as its turn comes."""

    count: Any
    item: Callable[[Any], Any]
    par: int = 1
    sequential: bool = False


@dataclass(eq=False, repr=False)
class Queue(RunTime, library.Fifo):
    memory: Memory


@dataclass(eq=False, repr=False)
class LoopRange(RunTime):
    """A `pir.range`, or a `range` with run-time bounds."""

    start: Any
    stop: Any
    step: Any
    par: int = 1
    sequential: bool = False


@dataclass(eq=False, repr=False)
class Text(RunTime):
    """A string with run-time numbers in it, each with its format."""

    parts: list[str | tuple[Scalar, str]]


def describe(value: Any) -> str:
    """A phrase for a value, to go in a message."""
    match value:
        case Scalar(word=word):
            return f"the run-time value `{word.name}`" if word.name else "a run-time value"
        case View(memory=memory) | Queue(memory=memory):
            noun = {"dram": "array", "sram": "scratchpad", "lut": "table", "fifo": "FIFO"}
            name = f"the {noun[memory.space]} `{memory.name}`"
            return name if memory.name else _with_article(noun[memory.space])
        case Either(options=options):
            return " or ".join(map(describe, options.values()))
        case Walk():
            return "an iterator over a memory or a run-time range"
        case LoopRange():
            return "the range of a run-time loop"
        case Text():
            return "a string with run-time values in it"
        case None:
            return "None"
        case np.ndarray():
            return "an array"
    return _with_article("function" if callable(value) else type(value).__name__)


def _with_article(noun: str) -> str:
    return f"an {noun}" if noun[0] in "aeiou" else f"a {noun}"


def is_scalar(value: Any) -> bool:
    return isinstance(value, Scalar) or numbers.is_number(value)


def is_switchable(value: Any) -> bool:
    """Whether it is all of an array or a scratchpad, or a choice between such."""
    views = value.options.values() if isinstance(value, Either) else [value]
    return all(isinstance(view, View) and view.number is not None for view in views)


def type_of(scalar: Any) -> NumberType:
    return scalar.type if isinstance(scalar, Scalar) else numbers.type_of(scalar)


def kind_of(value: Any) -> Kind | None:
    """The kind of a number or of nested tuples of numbers. Only those can change at run time."""
    if isinstance(value, Scalar) and value.origin == "int":
        return I32
    if not isinstance(value, tuple):
        return type_of(value) if is_scalar(value) else None
    kinds = [kind for kind in map(kind_of, value) if kind is not None]
    return tuple(kinds) if len(kinds) == len(value) else None


def widest_kind(first: Kind | None, second: Kind | None) -> Kind | None:
    """The kind that holds both, or None if their shapes differ."""
    if isinstance(first, NumberType) and isinstance(second, NumberType):
        return widest(first, second)
    if not (isinstance(first, tuple) and isinstance(second, tuple) and len(first) == len(second)):
        return None
    kinds = [kind for kind in map(widest_kind, first, second) if kind is not None]
    return tuple(kinds) if len(kinds) == len(first) else None


def flatten(value: Any) -> list[Any]:
    """The items of nested tuples."""
    if isinstance(value, tuple):
        return [leaf for item in value for leaf in flatten(item)]
    return [value]


def unflatten(kind: Kind, words: Iterator[Value]) -> Any:
    if isinstance(kind, NumberType):
        return Scalar(next(words), kind)
    return tuple(unflatten(part, words) for part in kind)


def parts_of(value: Any) -> Iterator[Any]:
    """The things in or under `value`, but for plain numbers and strings."""
    pending, seen = [value], set()
    while pending:
        item = pending.pop()
        if type(item) in (int, float, str) or id(item) in seen:
            continue
        seen.add(id(item))
        yield item
        if isinstance(item, list | tuple | set):
            pending += item
        elif isinstance(item, dict):
            pending += item.values()
        elif isinstance(item, partial | library.TaskCall):
            pending += [item.args, item.keywords]
        elif isinstance(item, slice):
            pending += [item.start, item.stop, item.step]


def find(value: Any, wanted: Callable[[Any], bool]) -> Any:
    """The first wanted thing in or under `value`, or None."""
    return next(filter(wanted, parts_of(value)), None)


def run_time_part(value: Any) -> Any:
    return find(value, lambda item: isinstance(item, RunTime))


def is_run_time(value: Any) -> bool:
    """Whether it is a number or an array that only the chip has."""
    return isinstance(value, Scalar) or is_array(value)


def is_array(value: Any) -> bool:
    """Whether it is an array that lies in a memory."""
    return isinstance(value, View | Either | library.Table)
