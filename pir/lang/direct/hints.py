"""What holds at each site under all the notes of a call, so that the rewriter can do less."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from contextlib import suppress
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from pir.errors import Error
from pir.graph.program.build import MASK
from pir.lang.notes import Notes
from pir.lang.numbers import GREATEST, LEAST
from tungsten.number_types import BOOLEAN, F32, I32, U32, NumberType

# The types that an operand has anywhere. None stands for a compile-time number.
Seen = frozenset[NumberType | None]

# A conversion that leaves these alone leaves all numbers of their type alone.
_EXTREMES: dict[NumberType, tuple[Any, ...]] = {
    F32: (np.float32(0.1),),
    U32: (np.uint32(MASK),),
    I32: (LEAST, GREATEST),
    BOOLEAN: (True,),
}


class Hints(NamedTuple):
    """They are hashable, so that calls with the same hints share their code."""

    operands: frozenset[tuple[Hashable, tuple[Seen, ...]]]
    on_chip: frozenset[Hashable]  # the operators that always have a run-time number to work on
    # The sites that convert, each with a type that it always leaves alone, if there is one.
    conversions: frozenset[tuple[Hashable, NumberType | None]]
    unrolled: frozenset[int]
    on_arrays: frozenset[Hashable]  # the operators and calls that anywhere work on whole arrays


def hints_of(root: Notes) -> Hints:
    operands: dict[Hashable, set[tuple[NumberType | None, ...]]] = defaultdict(set)
    kept: dict[Hashable, NumberType | None] = {}
    unrolled: set[int] = set()
    visited: set[Hashable] = set()
    elsewhere: set[Hashable] = set()
    for notes in _all_under(root):
        visited |= notes.visited
        elsewhere |= notes.visited - notes.operands.keys()
        for site, types in notes.operands.items():
            operands[site].add(types)
        for site, steps in notes.conversions.items():
            candidates = [kept[site]] if site in kept else list(_EXTREMES)
            kept[site] = next((t for t in candidates if t and _leave_alone(steps, t)), None)
        unrolled |= notes.unrolled
    seen = (
        (site, tuple(map(frozenset, zip(*found, strict=False)))) for site, found in operands.items()
    )
    return Hints(
        frozenset(seen),
        frozenset(visited - elsewhere),
        frozenset(kept.items()),
        frozenset(unrolled),
        frozenset(site for notes in _all_under(root) for site in notes.arrays),
    )


def _all_under(root: Notes) -> Iterator[Notes]:
    pending = [root]
    while pending:
        yield (notes := pending.pop())
        pending += notes.children.values()


def _leave_alone(steps: list[Callable[[Any], Any]], dtype: NumberType) -> bool:
    with suppress(Error, TypeError), np.errstate(all="ignore"):  # it may want a tuple
        pairs = [(x, reduce(lambda value, step: step(value), steps, x)) for x in _EXTREMES[dtype]]
        return all(type(before) is type(after) and before == after for before, after in pairs)
    return False
