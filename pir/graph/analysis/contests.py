"""Finds the accesses to a memory that run at the same time, and those of them that may race."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations, product
from typing import NamedTuple

from pir.graph.analysis.dependence import Dependences
from pir.graph.analysis.scopes import Scopes
from pir.graph.program.nodes import Access, Parallel, Store, Task

_MOST_ACCESSES = 256  # they are compared in pairs; with more, all are taken to race


class Contest(NamedTuple):
    """In each iteration of the `level` loops around them, nothing orders one party with another."""

    level: int
    parties: list[list[Access]]


def contests(accesses: list[Access], scopes: Scopes) -> Iterator[Contest]:
    """The tasks of each `pir.parallel`, and each daemon against all that is written after it."""
    stores = [access for access in accesses if isinstance(access, Store)]
    groups: dict[Parallel, dict[Task, list[Access]]] = defaultdict(lambda: defaultdict(list))
    for access in accesses if stores else ():
        for group, task in scopes.places[access].tasks:
            if not group.of_copies:
                groups[group][task].append(access)
    for group, tasks in groups.items():
        parties = list(tasks.values())
        if parties[1:] and any(isinstance(each, Store) for party in parties for each in party):
            yield Contest(scopes.depth(group), parties)
        for task, party in tasks.items():
            end = scopes.places[party[-1]].position
            later: list[Access] = [each for each in stores if scopes.places[each].position > end]
            if task.daemon and later:
                yield Contest(0, [party, later])


def racing(contest: Contest, analysis: Dependences) -> set[Access]:
    """The accesses that may touch an element which another party writes, or the reverse."""
    everyone = {access for party in contest.parties for access in party}
    if len(everyone) > _MOST_ACCESSES:
        return everyone
    return {
        access
        for parties in combinations(contest.parties, 2)
        for pair in product(*parties)
        if any(isinstance(each, Store) for each in pair)
        and not analysis.never_meet(*pair)
        and analysis.overlap(analysis.subscripts(*pair), contest.level)
        for access in pair
    }
