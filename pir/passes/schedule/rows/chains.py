"""Finds the runs of nests through which each row of an array passes on its own."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, groupby
from math import prod
from operator import mul

from pir.graph.analysis.flat import pitches_of, place_of
from pir.graph.program.form import Form
from pir.graph.program.nodes import (
    Access,
    Alloc,
    Block,
    Index,
    Load,
    Memory,
    Nest,
    Op,
    Reduce,
    Statement,
    Store,
    Term,
    walk,
)
from pir.passes.schedule.lanes import lane_step
from pir.passes.schedule.sites import Sites


def accesses_of(nest: Nest) -> list[Access]:
    return [each for each in walk(nest.body) if isinstance(each, Access)]


def work_of(nest: Nest, sites: Sites) -> int:
    """The points of its largest part."""
    parts = (each for each in walk([nest]) if isinstance(each, Nest))
    return max(sites.repeats((*sites.beyond(each, nest), each)) for each in parts)


class Chain:
    """Some nests of one block, each with its leading axes taken as so many rows."""

    def __init__(self, nests: list[Nest], rows: int, sites: Sites) -> None:
        self.nests, self.rows, self.sites = nests, rows, sites
        stores = (x for nest in nests for x in accesses_of(nest) if isinstance(x, Store))
        self.written = list(dict.fromkeys(store.memory for store in stores))
        self.passed = [each for each in self.written if len(_users(each, sites) & {*nests}) > 1]

    def depth_of(self, shape: Sequence[int]) -> int:
        """How many leading axes make up the rows, or 0 if none do."""
        return next((n for n, rows in enumerate(accumulate(shape, mul), 1) if rows == self.rows), 0)

    def within_row(self, access: Access, nest: Nest) -> Form | None:
        """An element's place in its row of the array, if that is the row which the nest is at."""
        facts, leading = self.sites.facts, nest.most[: self.depth_of(nest.most)]
        width, rest = divmod(prod(access.memory.shape), self.rows)
        row = Form(dict(zip(nest.indices, pitches_of(leading), strict=False)))
        place = place_of(access, facts).plus(row, -width)
        is_plain = all(isinstance(atom, Index) for atom in place.terms)
        is_inside = is_plain and facts.lowest(place) >= 0 and facts.highest(place) < width
        return place if is_inside and not rest else None

    def keeps_rows_apart(self, block: Block) -> bool:
        """Whether the nests pass only temporaries on, and each row keeps to its own part of those.

        Other arrays must be read in rows too, or be the same for each, or bursts would be wasted.
        """
        sites, nests = self.sites, self.nests

        def is_own(memory: Memory) -> bool:
            is_fresh = memory.temporary and memory.filled and sites.allocs[memory] in block
            return is_fresh and _users(memory, sites) <= {*nests}

        def is_shared(access: Access, nest: Nest) -> bool:
            step = lane_step(access, nest.indices[self.depth_of(nest.most) - 1], sites.facts)
            return step == 0 and access.memory not in self.written

        return (
            all(self.depth_of(nest.most) for nest in nests)
            and all(map(is_own, self.passed))
            and all(self.within_row(x, n) or is_shared(x, n) for n in nests for x in accesses_of(n))
        )


def chains_in(block: Block, sites: Sites) -> Iterator[Chain]:
    """Each with as many rows as it can be taken to have."""
    for nests in _tied_runs(block, sites):
        choices = (Chain(nests, rows, sites) for rows in [*accumulate(nests[0].most, mul)][::-1])
        if chain := next((each for each in choices if each.keeps_rows_apart(block)), None):
            yield chain


def _tied_runs(block: Block, sites: Sites) -> Iterator[list[Nest]]:
    """The runs of light nests, with a reduction among them, that their temporaries tie together."""
    working = [each for each in block if not isinstance(each, Op | Alloc)]
    for is_light, run in groupby(working, lambda each: _is_light(each, sites)):
        nests = [each for each in run if is_light and isinstance(each, Nest)]
        positions: dict[Nest | None, int] = {nest: n for n, nest in enumerate(nests)}
        first = last = 0
        for position, nest in enumerate(nests):
            for memory in (each.memory for each in accesses_of(nest) if each.memory.temporary):
                if (users := _users(memory, sites)) <= positions.keys():
                    last = max(last, *map(positions.__getitem__, users))
            if position >= last:
                tied, first = nests[first : position + 1], position + 1
                if tied[1:] and any(isinstance(each, Reduce) for each in walk([*tied])):
                    yield tied


def _is_light(statement: Statement, sites: Sites) -> bool:
    """Whether it is a nest of fixed shape that does no more work than it has data."""
    if type(statement) is not Nest or statement.enable or sites.nest_of(statement):
        return False
    inside = list(walk([statement]))
    nests = [each for each in inside if isinstance(each, Nest)]
    largest = max((prod(each.memory.shape) for each in accesses_of(statement)), default=0)
    return (
        all(isinstance(each, Nest | Op | Load | Store | Term) for each in inside)
        and all(each.par is None and each.has_fixed_shape() for each in nests)
        and 0 < work_of(statement, sites) <= largest
    )


def _users(memory: Memory, sites: Sites) -> set[Nest | None]:
    return {sites.nest_of(each) for each in (*sites.loads[memory], *sites.stores[memory])}
