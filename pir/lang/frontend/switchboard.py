"""Numbers the memories, so that a variable can hold one that is chosen at run time."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Any

from pir.errors import CompileError
from pir.lang.frontend.values import Either, Scalar, View, describe, is_switchable
from pir.lang.frontend.variables import Variable


class SwitchError(CompileError):
    """A number cannot stand for all that a variable holds."""

    def __init__(self, message: str, held: Iterable[Any]) -> None:
        super().__init__(message)
        self.held = list(held)


@dataclass
class Switchboard:
    """Numbers the arrays and scratchpads, and knows which of them each variable may hold."""

    held: dict[Hashable, set[int]] = field(default_factory=dict)  # by `Variable.key`
    # By loop: the arrangements for which its body is staged. Empty: once, for all.
    rotations: dict[Hashable, set[tuple[int, ...]]] = field(default_factory=dict)
    numbers: dict[Hashable, int] = field(default_factory=dict)  # the same in every round
    views: dict[int, View] = field(default_factory=dict)
    homes: dict[int, list[Hashable]] = field(default_factory=dict)  # the regions around each

    def start_round(self) -> None:
        """Keeps what earlier rounds of staging found, but not their memories."""
        self.views, self.homes = {}, {}

    def declare(self, view: View, site: Hashable, regions: Sequence[Hashable]) -> View:
        """A site in a loop that rotates is staged several times, and each time gets a number."""
        numbers = (self.numbers.setdefault((site, copy), len(self.numbers)) for copy in count())
        view.number = next(number for number in numbers if number not in self.views)
        self.views[view.number], self.homes[view.number] = view, list(regions)
        return view

    def hold(self, variable: Variable, value: Any) -> tuple[Any, bool]:
        """The number that a variable holds for a memory, and whether that memory is new to it."""
        if not is_switchable(value):
            raise SwitchError(
                f"`{variable.name}` changes between whole memories at run time, so it cannot also "
                f"hold {describe(value)} or a slice; use another name",
                [value, *self._views_of(variable)],
            )
        numbers, held = set(options_of(value)), self.held[variable.key]
        is_new = not numbers <= held
        held |= numbers
        return number_of(value), is_new

    def memory(self, variable: Variable, which: Any, regions: Sequence[Hashable]) -> Any:
        """What a variable's number stands for."""
        numbers = sorted(self.held[variable.key]) if isinstance(which, Scalar) else [which]
        for number in numbers:
            if number not in self.homes or not set(self.homes[number]) <= set(regions):
                raise self._outlived(variable)
        views = {number: self.views[number] for number in numbers}
        return either(which, views) if isinstance(which, Scalar) else views[which]

    def check_carried(self, variable: Variable, loop: Hashable) -> None:
        """A scratchpad that a loop makes is gone by the next iteration."""
        for number in self.held.get(variable.key, ()):
            if loop in self.homes.get(number, ()):
                raise self._outlived(variable)

    def _views_of(self, variable: Variable) -> list[View]:
        return [self.views[number] for number in self.held[variable.key] if number in self.views]

    def _outlived(self, variable: Variable) -> SwitchError:
        return SwitchError(
            f"`{variable.name}` may hold a scratchpad that does not exist here; make all that it "
            "can hold before the run-time loop or branch that chooses between them",
            self._views_of(variable),
        )


def number_of(memory: Any) -> Any:
    return memory.which if isinstance(memory, Either) else memory.number


def options_of(memory: Any) -> dict[int, View]:
    return memory.options if isinstance(memory, Either) else {memory.number: memory}


def either(which: Scalar, options: dict[int, View]) -> Either:
    first, *others = options.values()
    for other in others:
        if (first.memory.dtype, first.memory.shape) != (other.memory.dtype, other.memory.shape):
            raise SwitchError(
                f"a run-time value chooses between {describe(first)} and {describe(other)}, which "
                "differ in type or shape; make them alike, or use each in its own `if` branch",
                options.values(),
            )
    return Either(which, options)
