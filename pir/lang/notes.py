"""The front end's notes for the direct call: what that cannot see of a kernel as it runs."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from pir.graph.program.nodes import Memory
from tungsten.number_types import NumberType

# The type of a number, or of each item of a tuple.
Kind: TypeAlias = "NumberType | tuple[Kind, ...]"

BAD_STEP = "a run-time step of a slice must be positive, not {0}"
ZERO_STEP = "the step of a range must not be zero"
BAD_BOUND = "a bound of a range must be less than 2**31"
BAD_LENGTHS = "an axis of length {0} does not match one of length {1}"
BAD_SIZE = "an array cannot have the size {0}"
BAD_POSITION = "index {0} is out of range for a list of {1} memories"


class CallResult(NamedTuple):
    inputs: list[Any]  # the function and its arguments
    value: Any


class ArrayCall(NamedTuple):
    """An operator or a call that gives or takes run-time arrays.

    Its arguments go by position or keyword.
    """

    gives: list[Memory | NumberType]  # for each array, where it lies, and for each number its type
    out: int | str | None = None  # the argument that takes the result
    integers: Mapping[int | str, NumberType] = {}  # those that NumPy has in a type of its own
    open_axes: Mapping[int | str, set[int]] = {}  # from the last: those with a run-time length
    is_promoted: bool = False  # it works at compile time, and run-time code writes what it gives


@dataclass(eq=False, slots=True)
class Notes:
    """The notes on one inlined call or one unrolled iteration, by the `id` of a syntax node."""

    # The type to which an assignment, a `return` or a conditional expression converts.
    kinds: dict[Hashable, Kind] = field(default_factory=dict)
    # Where that conversion must not change the value.
    checked: set[Hashable] = field(default_factory=set)
    # The operands, as (site, position), that are i32s but are read as u32s.
    unsigned: set[Hashable] = field(default_factory=set)
    # The comparisons that round an integer, because the variable that it meets does.
    rounding: set[Hashable] = field(default_factory=set)
    # What the direct call applies to a value at a site of `kinds`, or of an annotation.
    conversions: dict[Hashable, list[Callable[[Any], Any]]] = field(default_factory=dict)
    # The types of an operator's run-time operands. A site with none of those is not here.
    operands: dict[Hashable, tuple[NumberType | None, ...]] = field(default_factory=dict)
    visited: set[int] = field(default_factory=set)  # every expression and statement that is staged
    # The operator or composed function that stands for a function on numbers.
    functions: dict[int, Callable[..., Any]] = field(default_factory=dict)
    inlined: set[int] = field(default_factory=set)  # the calls of helpers that bear no mark
    # The variables that a loop changes through the functions that it calls.
    carried: dict[int, list[Hashable]] = field(default_factory=dict)
    # The compile-time parts of a subscript that NumPy's rules apply to: (position, slice field).
    from_end: dict[int, set[tuple[int, int]]] = field(default_factory=dict)
    # The axes of a copy's source, counted from the last, that have a run-time length.
    open_axes: dict[int, set[int]] = field(default_factory=dict)
    arrays: dict[Hashable, ArrayCall] = field(default_factory=dict)
    # Where a compile-time array is made that run-time code writes.
    promoted: set[Hashable] = field(default_factory=set)
    # What a call gave when it ran at compile time, or the table that a subscript reads.
    results: dict[Hashable, CallResult] = field(default_factory=dict)
    earlier_results: dict[Hashable, CallResult] = field(default_factory=dict)  # of earlier rounds
    # The scratchpad or FIFO that a call makes.
    memories: dict[int, Memory] = field(default_factory=dict)
    # The readers for which a `get` takes an element, or the readers of a new FIFO.
    readers: dict[int, list[int]] = field(default_factory=dict)
    chosen: set[int] = field(default_factory=set)  # subscripts that pick a memory at run time
    unrolled: set[int] = field(default_factory=set)
    # Kept by the direct call: what a site last called, indexed or converted, and what stood for it.
    stand_ins: dict[int, tuple[Any, Any]] = field(default_factory=dict)
    iterations: dict[int, list[Notes]] = field(default_factory=dict)  # of an unrolled loop
    children: dict[tuple[Hashable, int], Notes] = field(default_factory=dict)

    def child(self, site: Hashable, number: int = 0) -> Notes:
        """The notes inside a call, or inside iteration or task `number` of a statement."""
        key = site, number
        return self.children.get(key) or self.children.setdefault(key, Notes())

    def start_round(self) -> None:
        """Forgets what the next round of the front end will find again."""
        self.earlier_results |= self.results
        for found in (self.from_end, self.open_axes, self.results, self.memories, self.readers):
            found.clear()
        for more in (self.conversions, self.operands, self.functions, self.inlined, self.chosen):
            more.clear()
        self.visited.clear()
        self.arrays.clear()
        for child in self.children.values():
            child.start_round()


def rebuild(like: tuple[Any, ...], items: list[Any]) -> tuple[Any, ...]:
    """A tuple of the same class as `like`, which may be a named tuple."""
    return getattr(like, "_make", tuple)(items)


def convert_each(value: Any, kind: Kind, convert: Callable[[Any, NumberType], Any]) -> Any:
    """Converts a number, or each number in a tuple."""
    if isinstance(kind, NumberType):
        return convert(value, kind)
    return rebuild(value, [convert_each(*pair, convert) for pair in zip(value, kind, strict=True)])


def snapshot(value: Any) -> Any:
    """A copy that shares no list, dict, set or array with `value`."""
    if type(value) in (list, tuple):
        return type(value)(map(snapshot, value))
    if type(value) is dict:
        return {key: snapshot(item) for key, item in value.items()}
    return value.copy() if isinstance(value, set | np.ndarray) else value
