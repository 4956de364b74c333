"""Ranks schedules before any is compiled: about how long each takes, and how much of the chip."""

import math
from collections.abc import Sequence, Set
from math import prod
from typing import NamedTuple

from pir.cost.latency import between_loops, through_busy_dram, update_in_place
from pir.graph.program.nodes import Access, Block, Load, Memory, Op, Store
from pir.passes.schedule.blocking.anatomy import Anatomy
from pir.passes.schedule.blocking.schedule import Dealing, Schedule
from pir.passes.schedule.sites import Tiles, pmus_for
from tungsten.arch import BURST_BYTES, Arch
from tungsten.grid import site_counts

_DRAM_EFFICIENCY = 0.95  # of a few long streams
_SCATTERED = 2  # times as long as a burst in a stream, for one on its own
_NEW_ROW = 0.15  # of a burst, for the jump to another row of an array
_RUSHED = 1.25  # times as long, for the bursts of transfers that all start at once
_MC_SHARE = 0.75  # that one nest may take
_FEW_STREAMS = 4  # more may share MCs, where scalar requests no longer share bursts
_SHARPNESS = 8


class Forecast(NamedTuple):
    cycles: float
    tiles: Tiles
    in_dram: float  # the cycles that its bursts take
    tail: float  # those of its last drain


class _Piece(NamedTuple):
    """What some statements of the nest do, for one point."""

    stages: int  # without addresses, since other tiles work those out
    reaches: list[list[int]]  # for each DRAM access: the bytes that a step on each axis moves it
    pmus_read: int  # each further reader needs a copy of these
    writes_on_chip: bool
    turns: list[int]  # by axis: the cycles that a vector along it takes, for its banks
    updates_dram: bool


class _Transfer(NamedTuple):
    """The filling or the emptying of one set of scratchpads."""

    cycles: float
    bursts: float
    times: int


class Forecaster:
    def __init__(self, anatomy: Anatomy, arch: Arch, passed: Set[Memory] = frozenset()) -> None:
        """Of the arrays that a pipeline has `passed` on, only a tile is kept, in one scratchpad."""
        self.anatomy, self.arch, self.sites = anatomy, arch, site_counts(arch)
        self.passed = passed
        self.bursts_a_cycle = _DRAM_EFFICIENCY * arch.peak_gbps / arch.clock_ghz / BURST_BYTES
        self.banks = min(arch.sram.banks, arch.lanes)
        self.core = self._piece([*anatomy.core])
        self.operands = [self._piece(each.readings[0].statements) for each in anatomy.operands]
        self.end = self._piece(anatomy.end if anatomy.reduce else anatomy.end[-1:])

    def outline(self) -> tuple[object, ...]:
        """All that a search asks of the nest."""
        whole = self.anatomy
        operands = [
            (x.axes, x.halo, x.is_stageable, len(x.readings), x.readings[0].axes)
            for x in whole.operands
        ]
        sums = whole.reduce and whole.reduce.opcode, whole.may_pad_sums, whole.end_axes
        return (
            [(x.extent, x.reduces, bool(x.length)) for x in whole.axes],
            operands,
            sums,
            self.core,
            self.operands,
            self.end,
        )

    def _piece(self, statements: Block) -> _Piece:
        ops = (x for x in statements if isinstance(x, Op) and x not in self.anatomy.addressing)
        accesses = [each for each in statements if isinstance(each, Access)]
        on_chip = [x for x in accesses if x.memory.space != "dram" or x.memory in self.passed]
        reaches = [
            [BURST_BYTES if n is None else abs(n) * access.memory.dtype.itemsize for n in steps]
            for access in accesses
            if access not in on_chip and (steps := self.anatomy.steps[access])
        ]
        sources = (each.memory for each in on_chip if isinstance(each, Load))
        pmus = sum(1 if each in self.passed else pmus_for(each, self.arch) for each in sources)
        stages = sum(self.arch.stages_of(op.opcode, 1) for op in ops)
        turns = [
            max(
                (math.gcd(self.anatomy.steps[x][axis] or 1, self.banks) for x in on_chip), default=1
            )
            for axis in range(len(self.anatomy.axes))
        ]
        written = {each.memory for each in accesses if isinstance(each, Store)}
        read = {x.memory for x in accesses if isinstance(x, Load) and x not in on_chip}
        writes_on_chip = any(isinstance(each, Store) for each in on_chip)
        return _Piece(stages, reaches, pmus, writes_on_chip, turns, bool(written & read))

    def __call__(self, schedule: Schedule) -> Forecast:
        tally, rate = _Tally(self, schedule), self.bursts_a_cycle
        transfers = *tally.fills, *tally.drains
        # Only the first fill and the last drain have nothing to hide behind.
        head, tail = self._exposed(tally.fills), self._exposed(tally.drains)
        hidden = tally.bursts + sum(each.bursts * (each.times - 1) for each in transfers)
        limits = tally.cycles, hidden / rate, *(x.cycles * (x.times - 1) for x in transfers)
        lacks_mcs = (
            tally.streams > _MC_SHARE * self.sites["mc"] and schedule.copies(tally.order) > 1
        )
        return Forecast(
            math.inf if lacks_mcs else head + longest(*limits) + tail,
            Tiles(tally.stages / self.arch.pcu.stages, tally.pmus),
            (hidden + sum(each.bursts for each in transfers)) / rate,
            tail,
        )

    def _exposed(self, transfers: list[_Transfer]) -> float:
        if not transfers:
            return 0
        in_dram = _RUSHED * sum(each.bursts for each in transfers) / self.bursts_a_cycle
        return max(in_dram, *(each.cycles for each in transfers)) + between_loops(self.arch)


def longest(*limits: float) -> float:
    """A little more than the most, since limits that are close get in each other's way."""
    return float(sum(limit**_SHARPNESS for limit in limits) ** (1 / _SHARPNESS))


class _Tally:
    """What the loops of a schedule do, and what they need."""

    def __init__(self, pieces: Forecaster, schedule: Schedule) -> None:
        self.anatomy, self.schedule, self.arch = pieces.anatomy, schedule, pieces.arch
        self.order = schedule.inner_order(self.anatomy)
        self.fills: list[_Transfer] = []
        self.drains: list[_Transfer] = []
        self.bursts = self.stages = self.pmus = self.streams = 0.0
        self.trips = [schedule.trips(axis, self.arch.lanes) for axis in range(len(self.order))]
        self.tiles = prod(cut.tiles for cut in schedule.cuts)
        self.cycles: float = self.tiles * prod(self.trips)
        for number, operand in enumerate(self.anatomy.operands):
            piece, axes = pieces.operands[number], operand.readings[0].axes
            if number in schedule.staged:
                dealing = schedule.operand_dealing(operand, self.arch)
                shape = schedule.shape_of(operand)
                self.fills.append(self.transfer(piece, operand.axes, shape, dealing))
                readers = (
                    len(operand.readings) * schedule.copies(axes) / schedule.copies(operand.axes)
                )
                self.pmus += readers * dealing.streams * dealing.scratchpads
            else:
                self.in_place(piece, axes, len(operand.readings))
        if self.anatomy.reduce:
            self.accumulate(self.anatomy.reduce.opcode, pieces.core.stages, pieces.end)
        else:
            self.stages += schedule.copies(self.order) * self.packed(pieces.core.stages)
            self.in_place(pieces.end, self.order, 1)

    def packed(self, stages: int) -> float:
        """The stages that a chain takes up, since what is left of a PCU is hard to use."""
        half = self.arch.pcu.stages / 2
        return math.ceil(stages / half) * half if stages > half else stages

    def use(self, piece: _Piece, copies: int) -> None:
        self.streams += copies * len(piece.reaches)
        self.pmus += (copies - 1) * piece.pmus_read
        self.stages += copies * (piece.stages + 2 * len(piece.reaches))

    def in_place(self, piece: _Piece, axes: Sequence[int], readings: int) -> None:
        """Each copy makes these accesses itself."""
        copies = readings * self.schedule.copies(axes)
        self.use(piece, copies)
        if axes:
            depth = max(map(self.order.index, axes))
            inner, rows = self.order[depth], prod(self.trips[a] for a in self.order[:depth])
            length, has_lanes = self.schedule.cuts[inner].size, inner == self.schedule.lane_axis
            bursts = _row_bursts(piece, inner, length)
            if copies > _FEW_STREAMS and not has_lanes:
                bursts = [max(length, each) for each in bursts]
            self.bursts += copies * self.tiles * rows * sum(bursts)
            turns = (piece.turns[inner] if has_lanes else 1) * (
                copies if piece.writes_on_chip else 1
            )
            each_row = max([turns * self.trips[inner], *bursts])
            self.cycles = max(self.cycles, self.tiles * rows * each_row)

    def transfer(
        self, piece: _Piece, axes: Sequence[int], shape: Sequence[int], dealing: Dealing
    ) -> _Transfer:
        schedule, streams, parts = self.schedule, dealing.streams, dealing.streams * dealing.each
        self.use(piece, streams)
        *outer, length = shape or [1]
        rows, bursts = parts * prod(outer), _row_bursts(piece, axes[-1], length) if axes else []
        turns = min(length, piece.turns[axes[-1]]) if axes else 1
        each_row = max([turns * -(-length // self.arch.lanes), *bursts])
        times = prod(schedule.cuts[a].tiles for a in schedule.tile_loops[: schedule.depth_of(axes)])
        # An update may have to wait until that of the tile before has landed.
        waits = through_busy_dram(self.arch, True) if piece.updates_dram and times > 1 else 0
        # Rows that are all the same, as of a bias, join the bursts that are under way.
        repeats = [not any(reach[axis] for axis in axes[:-1]) for reach in piece.reaches]
        moved = sum(n * (parts if same else rows) for n, same in zip(bursts, repeats, strict=False))
        return _Transfer(waits + rows * each_row / streams, moved, times)

    def accumulate(self, opcode: str, core: int, end: _Piece) -> None:
        anatomy, schedule, arch = self.anatomy, self.schedule, self.arch
        totals, addition = schedule.copies(anatomy.parallel), arch.stages_of(opcode, 1)
        core += 2 * (
            not anatomy.may_pad_sums and not schedule.open_axes.isdisjoint(anatomy.reducing)
        )
        chain = schedule.copies(anatomy.reducing) * (core + addition)
        updates, row = self.tiles, self.trips[schedule.lane_axis]
        if schedule.lane_axis in anatomy.reducing:
            chain += arch.stages_of(f"reduce_{opcode}", arch.lanes) + 2 * addition
            row = prod(self.trips[axis] for axis in anatomy.reducing)
        else:
            updates *= prod(self.trips[axis] for axis in anatomy.reducing)
        self.stages += totals * (self.packed(chain) + 1.2 * (totals > 1))  # and the gathering
        self.pmus += totals
        # A row of totals is read once its last update is in, and only so many tokens are under way.
        rows = self.tiles * prod(self.trips) / updates / row
        round_trip = row + update_in_place(arch) + 4 * arch.pmu.stages
        self.cycles = max(self.cycles, updates * max(1, rows / arch.fifo_depth) * round_trip)
        shape = [schedule.cuts[axis].size for axis in anatomy.end_axes]
        dealing = schedule.totals_dealing(anatomy.end_axes, end.writes_on_chip)
        self.drains.append(drain := self.transfer(end, anatomy.end_axes, shape, dealing))
        if schedule.copies_totals:
            self.pmus += totals
        elif updates > drain.times:  # both read the totals, and a PMU serves one at a time
            vectors = prod(shape[:-1]) * -(-prod(shape[-1:]) // arch.lanes)
            self.cycles += (drain.times - 1) * dealing.each * vectors


def _row_bursts(piece: _Piece, axis: int, length: int) -> list[float]:
    """Those of each DRAM access, for a run of points along an axis."""
    found: list[float] = []
    for reach in piece.reaches:
        size = length * reach[axis]
        is_aligned = size and not math.gcd(*reach[:axis], size, *reach[axis + 1 :]) % BURST_BYTES
        extra = _NEW_ROW if is_aligned else 1
        is_scattered = reach[axis] >= BURST_BYTES
        found.append(length * _SCATTERED if is_scattered else size / BURST_BYTES + extra)
    return found
