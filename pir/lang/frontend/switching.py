"""Memories that are chosen at run time, as by `cur, nxt = nxt, cur` or `buffers[t % 2]`.

The choice is a number, which variables carry like any other. Each access becomes a branch over the
memories that the number may stand for.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import TYPE_CHECKING, Any

from pir.errors import CompileError
from pir.graph.program.build import constant
from pir.graph.program.nodes import Joined
from pir.lang.frontend.values import Either, Scalar, View, describe
from tungsten.number_types import BOOLEAN, I32

if TYPE_CHECKING:
    from pir.lang.frontend.stager import Region, Stager
    from pir.lang.frontend.variables import Variable


@dataclass
class Switchboard:
    """Numbers the arrays and scratchpads, and knows which of them each variable may hold."""

    held: dict[Hashable, set[int]] = field(default_factory=dict)  # by `Variable.key`
    # By loop: the arrangements for which its body is staged. Empty: once, for all.
    rotations: dict[Hashable, set[tuple[int, ...]]] = field(default_factory=dict)
    numbers: dict[Hashable, int] = field(default_factory=dict)  # the same in every round
    views: dict[int, View] = field(default_factory=dict)
    homes: dict[int, list[Region]] = field(default_factory=dict)  # the regions around each

    def start_round(self) -> None:
        """Keeps what earlier rounds of staging found, but not their memories."""
        self.views, self.homes = {}, {}

    def declare(self, view: View, site: Hashable, regions: list[Region]) -> View:
        """A site in a loop that rotates is staged several times, and each time gets a number."""
        numbers = (self.numbers.setdefault((site, copy), len(self.numbers)) for copy in count())
        view.number = next(number for number in numbers if number not in self.views)
        self.views[view.number], self.homes[view.number] = view, list(regions)
        return view

    def hold(self, variable: Variable, value: Any) -> tuple[Any, bool]:
        """The number that a variable holds for a memory, and whether that memory is new to it."""
        if not is_switchable(value):
            raise CompileError(
                f"`{variable.name}` changes between whole memories at run time, so it cannot also "
                f"hold {describe(value)} or a slice; use another name"
            )
        numbers, held = set(_options(value)), self.held[variable.key]
        is_new = not numbers <= held
        held |= numbers
        return _which(value), is_new

    def memory(self, variable: Variable, which: Any, regions: list[Region]) -> Any:
        """What a variable's number stands for."""
        numbers = sorted(self.held[variable.key]) if isinstance(which, Scalar) else [which]
        for number in numbers:
            if number not in self.homes or not set(self.homes[number]) <= set(regions):
                raise _outlived(variable)
        views = {number: self.views[number] for number in numbers}
        return _either(which, views) if isinstance(which, Scalar) else views[which]

    def check_carried(self, variable: Variable, loop: Region) -> None:
        """A scratchpad that a loop makes is gone by the next iteration."""
        for number in self.held.get(variable.key, ()):
            if loop in self.homes.get(number, ()):
                raise _outlived(variable)


def _outlived(variable: Variable) -> CompileError:
    return CompileError(
        f"`{variable.name}` may hold a scratchpad that does not exist here; make all that it can "
        "hold before the run-time loop or branch that chooses between them"
    )


def is_switchable(value: Any) -> bool:
    """Whether it is all of an array or a scratchpad, or a choice between such."""
    views = value.options.values() if isinstance(value, Either) else [value]
    return all(isinstance(view, View) and view.number is not None for view in views)


def _which(memory: Any) -> Any:
    return memory.which if isinstance(memory, Either) else memory.number


def _options(memory: Any) -> dict[int, View]:
    return memory.options if isinstance(memory, Either) else {memory.number: memory}


def _either(which: Scalar, options: dict[int, View]) -> Either:
    first, *others = options.values()
    for other in others:
        if (first.memory.dtype, first.memory.shape) != (other.memory.dtype, other.memory.shape):
            raise CompileError(
                f"a run-time value chooses between {describe(first)} and {describe(other)}, which "
                "differ in type or shape; make them alike, or use each in its own branch of an `if`"
            )
    return Either(which, options)


def pick(s: Stager, position: Any, memories: Sequence[Any]) -> Either:
    """`memories[position]`, for a run-time position that is in range."""
    which = s.word(_which(memories[0]), I32)
    for place, memory in enumerate(memories[1:], 1):
        here = s.operate("eq", position, place)
        which = s.op("select", here.word, s.word(_which(memory), I32), which)
    options = {number: view for memory in memories for number, view in _options(memory).items()}
    return _either(Scalar(which, I32), options)


def dispatch(s: Stager, memory: Any, access: Callable[[Any], Scalar | None]) -> Scalar | None:
    """Stages an access to whichever memory is chosen, and gives what it reads."""
    if not isinstance(memory, Either):
        return access(memory)
    (number, view), *others = memory.options.items()
    if not others:
        return access(view)
    read: list[Scalar | None] = []
    choice = s.branch(
        s.op("ieq", memory.which.word, constant(number), type=BOOLEAN),
        lambda: read.append(access(view)),
        lambda: read.append(dispatch(s, Either(memory.which, dict(others)), access)),
    )
    then, otherwise = read
    if then is None or otherwise is None:
        return None
    joined = Joined(type=then.type, loc=s.loc, then=then.word, otherwise=otherwise.word)
    choice.joins.append(joined)
    return Scalar(joined, then.type)
