"""Finds the runs of statements that can pass their temporaries on a tile at a time.

In `np.tanh(x @ w) @ v`, some columns of the first product are some terms of the second. So each
statement of a pipeline has a *lead*, the axis along which all are cut into the same tiles.
"""

from collections.abc import Iterator
from math import gcd, log, prod
from typing import NamedTuple

from pir.graph.analysis.flat import place_of
from pir.graph.program.form import Form
from pir.graph.program.nodes import (
    Access,
    Alloc,
    Block,
    Index,
    Loop,
    Memory,
    Nest,
    Op,
    Reduce,
    Statement,
    Store,
    walk,
)
from pir.passes.schedule.blocking.anatomy import is_regular
from pir.passes.schedule.sites import Sites
from tungsten.arch import Arch

_TILE_COUNTS, _BEST_TILES = range(4, 65), 16
_BUFFERS = 3  # that a scratchpad must have room for


class Pipeline(NamedTuple):
    leads: tuple[tuple[Statement, Index], ...]  # in program order
    widths: tuple[tuple[Memory, int], ...]  # of the rows of each temporary, which the tiles divide
    tiles: int


class Place(NamedTuple):
    """An element of an array that is taken as rows, each of which the lead passes along once."""

    width: int
    row: Form
    column: Form


def place_along(access: Access, lead: Index, sites: Sites) -> Place | None:
    """None unless each step of the lead has its own columns."""
    facts, flat = sites.facts, place_of(access, sites.facts)
    step = flat.terms.get(lead, 0)
    width = step * _extent(lead, sites)
    if step <= 0 or prod(access.memory.shape) % width:
        return None
    whole = {atom: n // width for atom, n in flat.terms.items() if not n % width}
    row = Form(whole, flat.offset // width)
    column = flat.plus(row, -width)
    rest = column.plus(Form({lead: -step}))
    is_plain = all(isinstance(atom, Index) for atom in flat.terms)
    is_own = is_plain and facts.lowest(rest) >= 0 and facts.highest(rest) < step
    return Place(width, row, column) if is_own else None


def pipelines_in(block: Block, sites: Sites, arch: Arch) -> list[Pipeline]:
    """They have no statement in common. Those along which the most data moves are preferred."""
    working = [each for each in block if not isinstance(each, Op | Alloc)]
    found = [
        pipeline
        for end, last in enumerate(working)
        for lead in _leads(last, with_sums=True)
        if (pipeline := _ending(working[:end], last, lead, sites, arch))
    ]
    chosen, taken = [], set[Statement]()
    for pipeline in sorted(found, key=lambda each: -_merit(each, sites)):
        members = dict(pipeline.leads)
        if _merit(pipeline, sites) > 0 and taken.isdisjoint(members):
            chosen.append(pipeline)
            taken.update(members)
    return chosen


def _ending(
    earlier: Block, last: Statement, lead: Index, sites: Sites, arch: Arch
) -> Pipeline | None:
    """The longest that ends with this statement and lead."""
    leads, widths, longest = {last: lead}, dict[Memory, int](), None
    for statement in reversed(earlier):
        if not (passed := _passed_on(statement, leads, sites)):
            break
        memory, width, leads[statement] = passed
        widths[memory] = width
        if not (tiles := _tiles(gcd(*(_extent(x, sites) for x in leads.values())), widths, arch)):
            break
        longest = Pipeline((*reversed(leads.items()),), (*widths.items(),), tiles)
    return longest


def _passed_on(
    statement: Statement, later: dict[Statement, Index], sites: Sites
) -> tuple[Memory, int, Index] | None:
    """Its one result, with a width and a lead, if nothing else ties it to the later statements."""
    own = [*_shared_accesses(statement)]
    stores = [each for each in own if isinstance(each, Store)]
    if len(stores) != 1 or not (memory := stores[0].memory).temporary or not memory.filled:
        return None
    theirs = {access: lead for each, lead in later.items() for access in _shared_accesses(each)}
    overwritten = {each.memory for each in theirs if isinstance(each, Store)}
    if (
        sites.stores[memory] != stores
        or sites[sites.allocs[memory]].block is not sites[statement].block
        or not theirs.keys() >= {*sites.loads[memory]}
        or any(each.memory in overwritten for each in own)
    ):
        return None
    reads = [place_along(load, theirs[load], sites) for load in sites.loads[memory]]
    for lead in _leads(statement, with_sums=False):
        written = place_along(stores[0], lead, sites)
        if written and {each and each.width for each in reads} == {written.width}:
            return memory, written.width, lead
    return None


def _leads(statement: Statement, with_sums: bool) -> list[Index]:
    if isinstance(statement, Loop) and statement.streams_rows:
        return [statement.index]
    if type(statement) is not Nest or statement.enable or not is_regular(statement):
        return []
    parts = [statement, *(each for each in statement.body if isinstance(each, Reduce))]
    if not all(part.has_fixed_shape() for part in parts):
        return []
    return [index for part in parts[: 1 + with_sums] for index in part.indices]


def _tiles(steps: int, widths: dict[Memory, int], arch: Arch) -> int:
    """A count that divides the steps, best into whole vectors. It is 0 if none will do."""
    largest = max(prod(memory.shape) for memory in widths)
    return min(
        (n for n in _TILE_COUNTS if not steps % n and _BUFFERS * largest <= n * arch.sram.words),
        key=lambda n: (gcd(*widths.values()) // n % arch.lanes > 0, abs(log(n / _BEST_TILES))),
        default=0,
    )


def _merit(pipeline: Pipeline, sites: Sites) -> int:
    """The elements that come or go with the tiles, less those that must all wait on the chip."""
    arrays = {
        (access.memory, lead in place_of(access, sites.facts).terms)
        for statement, lead in pipeline.leads
        for access in _shared_accesses(statement)
    }
    return sum(prod(memory.shape) * (1 if moves else -1) for memory, moves in arrays)


def _shared_accesses(statement: Statement) -> Iterator[Access]:
    inside = list(walk([statement]))
    own = {each.memory for each in inside if isinstance(each, Alloc)}
    return (each for each in inside if isinstance(each, Access) and each.memory not in own)


def _extent(lead: Index, sites: Sites) -> int:
    return sites.facts.range(lead)[1] + 1
