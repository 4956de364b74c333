"""A schedule is plain data. Any legal one gives the right result."""

from collections.abc import Sequence
from functools import cache, cached_property
from math import isqrt, prod
from random import Random
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from pir.passes.schedule.blocking.anatomy import Anatomy, Operand
from tungsten.arch import Arch

_MOST_ROUNDINGS = 1600  # of one term of a sum of floats: that many stay within 1e-4
_MOST_COPIES = 64  # on one axis
_MOST_STREAMS = 16


class Cut(NamedTuple):
    """An axis is `tiles` tiles in turn. Each is `copies` parts at once, of `size` points."""

    tiles: int
    copies: int
    size: int

    @property
    def span(self) -> int:
        return self.copies * self.size


class Lead(NamedTuple):
    """What a pipeline asks of a schedule: the outermost loop, over so many equal tiles."""

    axis: int
    tiles: int


class Dealing(NamedTuple):
    """How the parts of a tile go to the streams that fill or empty them, and to scratchpads."""

    streams: int
    each: int  # parts for a stream
    together: int = 1  # parts in a scratchpad

    @property
    def scratchpads(self) -> int:
        """Those of one stream."""
        return -(-self.each // self.together)


class Schedule(Struct, frozen=True, dict=True, cache_hash=True):
    lane_axis: int
    cuts: tuple[Cut, ...]  # by axis
    order: tuple[int, ...]  # of the loops over tiles, outermost first; reducing axes come last
    staged: frozenset[int] = frozenset()  # the operands that are fetched into scratchpads
    streams: int = 1  # that fetch one operand, or that store the results, at once
    copies_totals: bool = False  # so that draining one tile holds up no update of the next
    open_axes: frozenset[int] = frozenset()  # the run decides how many tiles these have

    @cached_property
    def tile_loops(self) -> list[int]:
        return [axis for axis in self.order if self.cuts[axis].tiles > 1 or axis in self.open_axes]

    def depth_of(self, axes: Sequence[int]) -> int:
        """How many loops over tiles must be around what depends on these axes."""
        return max([n for n, axis in enumerate(self.tile_loops, 1) if axis in axes], default=0)

    def copies(self, axes: Sequence[int]) -> int:
        return prod([self.cuts[axis].copies for axis in axes])

    def operand_dealing(self, operand: Operand, arch: Arch) -> Dealing:
        """A scalar serves a whole row of vectors, so several parts can take turns in a PMU."""
        streams, each = _divided(self.copies(operand.axes), self.streams)
        if operand.readings[1:] or self.lane_axis in operand.readings[0].axes:
            return Dealing(streams, each)
        room = arch.sram.words // (2 * prod(self.shape_of(operand)))
        most = min(each, room, arch.pmu.contexts - 1, self.trips(self.lane_axis, arch.lanes))
        return Dealing(streams, each, max(1, most))

    def totals_dealing(self, axes: Sequence[int], writes_on_chip: bool) -> Dealing:
        """A scratchpad takes only one write a cycle."""
        return Dealing(*_divided(self.copies(axes), 1 if writes_on_chip else self.streams))

    def shape_of(self, operand: Operand) -> list[int]:
        """That of each part of its tile."""
        return [self.cuts[axis].size + operand.halo.get(axis, 0) for axis in operand.axes]

    def inner_order(self, anatomy: Anatomy) -> list[int]:
        """Of the loops inside a part. Sums stay in registers only if the lanes are on a sum."""
        groups = anatomy.parallel, anatomy.reducing
        outer, inner = groups if self.lane_axis in anatomy.reducing else groups[::-1]
        return [*outer, *(axis for axis in inner if axis != self.lane_axis), self.lane_axis]

    def trips(self, axis: int, lanes: int) -> int:
        size = self.cuts[axis].size
        return -(-size // lanes) if axis == self.lane_axis else size


def plain(anatomy: Anatomy, lane_axis: int) -> Schedule:
    cuts = tuple(Cut(1, 1, axis.extent) for axis in anatomy.axes)
    open_axes = frozenset(n for n, axis in enumerate(anatomy.axes) if axis.length)
    return Schedule(lane_axis, cuts, (*anatomy.parallel, *anatomy.reducing), open_axes=open_axes)


def is_legal(schedule: Schedule, anatomy: Anatomy, arch: Arch) -> bool:
    def fits(axes: Sequence[int], shape: Sequence[int]) -> bool:
        """With a second buffer, if it is filled more than once."""
        return prod(shape) * (1 + bool(schedule.depth_of(axes))) <= arch.sram.words

    cuts = schedule.cuts
    staged = [anatomy.operands[number] for number in schedule.staged]
    if not all(fits(operand.axes, schedule.shape_of(operand)) for operand in staged):
        return False
    if anatomy.reduce is None:
        return True
    sums = [cuts[axis] for axis in anatomy.reducing]
    tiles = prod(cut.tiles for cut in sums)
    trips = [schedule.trips(axis, arch.lanes) for axis in anatomy.reducing]
    roundings = (
        tiles + sum(trips) if schedule.lane_axis in anatomy.reducing else tiles * prod(trips)
    )
    roundings += schedule.copies(anatomy.reducing)
    return (anatomy.reduce.opcode != "fadd" or roundings <= _MOST_ROUNDINGS) and fits(
        anatomy.parallel, [cuts[axis].size for axis in anatomy.parallel]
    )


def varied(schedule: Schedule, anatomy: Anatomy, lanes: int, rng: Random) -> Schedule:
    """A schedule that differs in one way but for its lanes, and may not be legal."""
    choice = rng.random()
    if choice < 0.05:
        parallel = rng.sample(anatomy.parallel, len(anatomy.parallel))
        return replace(schedule, order=(*parallel, *anatomy.reducing))
    if choice < 0.13:
        return replace(schedule, streams=_near(schedule.streams, _MOST_STREAMS, rng))
    if choice < 0.16 and anatomy.reduce:
        return replace(schedule, copies_totals=not schedule.copies_totals)
    stageable = [n for n, operand in enumerate(anatomy.operands) if operand.is_stageable]
    if choice < 0.2 and stageable:
        return replace(schedule, staged=schedule.staged ^ {rng.choice(stageable)})

    def with_copies(base: Schedule, axis: int, wanted: float) -> Schedule:
        """Its tiles keep their span, or its parts their size."""
        cut, extent = base.cuts[axis], anatomy.axes[axis].extent
        copies = max(1, min(round(wanted), extent, _MOST_COPIES))
        tiles = rng.choice((cut.tiles, -(-extent // (copies * cut.size))))
        return _with_cut(base, anatomy, axis, tiles, copies, rng.choice((1, lanes)))

    axis, other = (rng.randrange(len(anatomy.axes)) for _ in range(2))
    tiles, copies, _ = schedule.cuts[axis]
    if choice < 0.26:  # only one axis has tiles, so what lacks that axis is fetched once
        for number, cut in enumerate(schedule.cuts):
            tiles = rng.choice((8, 16, 32)) if number == axis else 1
            multiple = lanes if number == schedule.lane_axis else 1
            schedule = _with_cut(schedule, anatomy, number, tiles, cut.copies, multiple)
        return schedule
    if choice < 0.47:
        tiles = _near(tiles, anatomy.axes[axis].extent, rng)
        return _with_cut(schedule, anatomy, axis, tiles, copies, rng.choice((1, lanes)))
    changed = with_copies(schedule, axis, _near(copies, _MOST_COPIES, rng))
    if choice < 0.7 or other == axis:
        return changed
    # On a full chip, one axis gains copies only if another gives some up.
    return with_copies(
        changed, other, schedule.cuts[other].copies * copies / changed.cuts[axis].copies
    )


def tiled(anatomy: Anatomy, lane_axis: int, lanes: int) -> Schedule:
    """A schedule with small tiles, that stages all that it can reuse."""
    reused = [n for n, x in enumerate(anatomy.operands) if x.is_stageable and anatomy.reuses(x)]
    schedule = replace(plain(anatomy, lane_axis), staged=frozenset(reused), streams=2)
    longest = sorted(schedule.order, key=lambda axis: -anatomy.axes[axis].extent)
    for rank, axis in enumerate(longest):
        size = 4 * lanes if axis == lane_axis or rank < 3 else 4
        schedule = _with_cut(
            schedule, anatomy, axis, -(-anatomy.axes[axis].extent // size), 1, lanes
        )
    return schedule


def led_by(lead: Lead, schedule: Schedule, anatomy: Anatomy) -> Schedule:
    """The nearest schedule that has the lead. All the totals of a sum must outlast its loop."""
    reduces, cuts = anatomy.axes[lead.axis].reduces, list(schedule.cuts)
    for axis in anatomy.parallel if reduces else ():
        if cuts[axis].tiles > 1:
            cuts[axis] = _with_cut(schedule, anatomy, axis, 1, cuts[axis].copies, 1).cuts[axis]
    span = anatomy.axes[lead.axis].extent // lead.tiles
    copies = _nearest_divisor(span, cuts[lead.axis].copies)
    cuts[lead.axis] = Cut(lead.tiles, copies, span // copies)
    order = sorted(schedule.order, key=lambda axis: (axis in anatomy.reducing, axis != lead.axis))
    return replace(schedule, cuts=tuple(cuts), order=tuple(order))


def _with_cut(
    schedule: Schedule, anatomy: Anatomy, axis: int, tiles: int, copies: int, multiple: int
) -> Schedule:
    """With about so many tiles and copies on an axis, and parts that are a multiple long."""
    _, extent, reduces, length = anatomy.axes[axis]
    if reduces and not (anatomy.may_pad_sums or length):
        copies = _nearest_divisor(extent, copies)
        tiles, multiple = _nearest_divisor(extent // copies, tiles), 1
    size = -(-extent // (tiles * copies))
    size = min(size + -size % multiple, extent) if size > multiple else size
    copies = min(copies, -(-extent // size))
    cut = Cut(-(-extent // (copies * size)), copies, size)
    return replace(schedule, cuts=(*schedule.cuts[:axis], cut, *schedule.cuts[axis + 1 :]))


@cache
def _divided(parts: int, most: int) -> tuple[int, int]:
    """Into as many equal groups as there may be: how many, and their size."""
    groups = max(count for count in range(1, min(parts, most) + 1) if parts % count == 0)
    return groups, parts // groups


@cache
def _nearest_divisor(number: int, wanted: int) -> int:
    small = [n for n in range(1, isqrt(number) + 1) if number % n == 0]
    return min((*small, *(number // n for n in small)), key=lambda n: max(n / wanted, wanted / n))


def _near(number: int, most: int, rng: Random) -> int:
    options = number + 1, number - 1, number * 2, number // 2, number * 3 // 2, number * 8, 1
    return min(max(rng.choice(options), 1), most)
