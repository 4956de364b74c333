"""Stages the body of a loop once for each arrangement of the memories that it swaps.

In each copy the memories are known, so `new[i] = old[i - 1]` is seen to have no dependence.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from pir.lang.frontend.stager import RestageError, Stager
from pir.lang.frontend.variables import Assigned, Binding, Join, Variable
from tungsten.number_types import BOOLEAN

Arrangement = tuple[int, ...]  # the number of the memory that each variable holds

_MOST_COPIES = 3


def stage_rotated(
    s: Stager, site: int, entries: dict[Variable, Binding], stage_body: Callable[[], None]
) -> None:
    """`entries` gives what the variables that the loop changes held before it."""
    board, notes = s.switchboard, s.notes
    variables = [variable for variable in entries if variable.key in board.held]
    first = _arrangements([entries[variable] for variable in variables]) if variables else None
    key = notes, site, *(variable.key for variable in variables)
    expected = first and board.rotations.setdefault(key, first)
    if not first or not expected:
        stage_body()
        return
    reached: list[set[Arrangement] | None] = [first]
    made_before = set(board.views)

    def stage_as(arrangement: Arrangement) -> None:
        for variable, number in zip(variables, arrangement, strict=True):
            s.bind(variable, Assigned(number))
        stage_body()
        reached.append(_arrangements([variable.binding for variable in variables]))

    def choose(arrangement: Arrangement, *others: Arrangement) -> None:
        if not others:
            stage_as(arrangement)
            return
        holds = True
        for variable, number in zip(variables, arrangement, strict=True):
            holds = s.operate("and", s.operate("eq", s.value_of(variable.binding), number), holds)
        s.branch(s.word(holds, BOOLEAN), lambda: stage_as(arrangement), lambda: choose(*others))

    choose(*sorted(expected))
    found = expected.union(*filter(None, reached))
    # Each copy would make its own scratchpads, which one variable cannot stand for.
    made = board.views.keys() - made_before
    if None in reached or len(found) > _MOST_COPIES or any(made & h for h in board.held.values()):
        found = set()
        for held in board.held.values():
            held -= made
    if found != expected:
        board.rotations[key] = found
        raise RestageError


def _arrangements(bindings: Sequence[Binding]) -> set[Arrangement] | None:
    """What the variables may hold together, or None if that is not known or is too much."""
    found: set[Arrangement] = set()
    pending, seen = [tuple(bindings)], set()
    while pending:
        path = pending.pop()
        if path in seen:
            continue
        seen.add(path)
        split = next((binding.statement for binding in path if isinstance(binding, Join)), None)
        if split is not None:
            pending += [
                tuple(
                    b.parents[side] if isinstance(b, Join) and b.statement is split else b
                    for b in path
                )
                for side in (0, 1)
            ]
            continue
        numbers = [b.value for b in path if isinstance(b, Assigned) and isinstance(b.value, int)]
        found.add(tuple(numbers))
        if len(numbers) < len(path) or len(found) > _MOST_COPIES:
            return None
    return found
