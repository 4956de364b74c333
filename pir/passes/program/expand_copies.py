"""Turns each tile copy into a nest of loops over its elements."""

from __future__ import annotations

import math
from dataclasses import replace

from pir.graph.program.build import Builder, constant, known
from pir.graph.program.nodes import (
    Alloc,
    Axis,
    Block,
    Copy,
    If,
    Load,
    Memory,
    Store,
    Value,
)
from pir.passes.state import ProgramState
from tungsten.number_types import BOOLEAN

# An overlapping copy of up to this many elements goes through a scratchpad, at full rate.
_BUFFER_LIMIT = 1 << 16


def expand_copies(state: ProgramState) -> None:
    expand_in(state.program.body)


def expand_in(block: Block) -> None:
    statements, block[:] = list(block), []
    for statement in statements:
        if not isinstance(statement, Copy):
            block.append(statement)
            for inner in statement.blocks():
                expand_in(inner)
            continue
        builder = Builder(block, statement.loc)
        if any(
            (known(extent) or 0) < 1 for extent in statement.extents if known(extent) is not None
        ):
            continue
        if not _may_overlap(statement):
            _move(builder, statement)
        elif _is_shift(statement) and math.prod(_largest_extents(statement)) > _BUFFER_LIMIT:
            _shift_in_place(builder, statement)
        else:
            _move_through_buffer(builder, statement)


def _move(builder: Builder, copy: Copy, backward: bool = False) -> None:
    counts: list[Value] = []
    loop = None
    for number, extent in enumerate(copy.extents):
        if known(extent) == 1:
            counts.append(constant(0))
            continue
        loop = builder.counted_loop(extent, f"k{number}")
        loop.kind = "copy"
        builder = Builder(loop.body, copy.loc)
        last = builder.offset(extent, constant(-1)) if backward else None
        counts.append(builder.offset(last, loop.index, -1) if last else loop.index)
    if loop:
        loop.par = copy.par

    def element(starts: list[Value], axes: list[Axis]) -> list[Value]:
        return [
            start if axis.extent is None else builder.offset(start, counts[axis.extent], axis.step)
            for start, axis in zip(starts, axes, strict=True)
        ]

    value = copy.value
    if copy.source:
        indices = element(copy.source_starts, copy.source_axes)
        load = Load(memory=copy.source, indices=indices, type=copy.source.dtype.word)
        value = builder.convert(builder.emit(load), copy.source.dtype, copy.target.dtype)
    assert value is not None
    indices = element(copy.target_starts, copy.target_axes)
    builder.emit(Store(memory=copy.target, indices=indices, value=value))


def _span(copy: Copy, start: Value, axis: Axis) -> tuple[int, int] | None:
    """The lowest and highest index that one side touches along an axis, if they are constants."""
    first = known(start)
    count = 1 if axis.extent is None else known(copy.extents[axis.extent])
    if first is None or count is None:
        return None
    last = first + (count - 1) * axis.step
    return min(first, last), max(first, last)


def _may_overlap(copy: Copy) -> bool:
    if copy.source is not copy.target:
        return False
    sides = copy.target_starts, copy.target_axes, copy.source_starts, copy.source_axes
    for target_start, target_axis, source_start, source_axis in zip(*sides, strict=True):
        target, source = (
            _span(copy, target_start, target_axis),
            _span(copy, source_start, source_axis),
        )
        if target and source and (target[1] < source[0] or source[1] < target[0]):
            return False
    return True


def _is_shift(copy: Copy) -> bool:
    return copy.source_axes == copy.target_axes


def _largest_extents(copy: Copy) -> list[int]:
    sizes = [1 for _ in copy.extents]
    for size, axis in zip(copy.target.shape, copy.target_axes, strict=True):
        if axis.extent is not None:
            fitting = -(-size // abs(axis.step))
            sizes[axis.extent] = min(known(copy.extents[axis.extent]) or fitting, fitting)
    return [max(size, 1) for size in sizes]


def _move_through_buffer(builder: Builder, copy: Copy) -> None:
    """Reads all of the source before it writes any of the target, as NumPy does."""
    shape = tuple(_largest_extents(copy))
    if not shape:
        _move(builder, copy)
        return
    name, dtype = f"{copy.target.name}_moved", copy.target.dtype
    buffer = Memory(name=name, space="sram", dtype=dtype, shape=shape, loc=copy.loc)
    starts: list[Value] = [constant(0) for _ in shape]
    axes = [Axis(extent) for extent in range(len(shape))]
    builder.emit(Alloc(memory=buffer))
    _move(builder, replace(copy, target=buffer, target_starts=starts, target_axes=axes))
    _move(builder, replace(copy, source=buffer, source_starts=starts, source_axes=axes))


def _shift_in_place(builder: Builder, copy: Copy) -> None:
    """Runs backward if the target lies ahead of the source, so that nothing unread is lost."""
    ahead: Value = constant(0, BOOLEAN)
    places = zip(copy.target_starts, copy.source_starts, copy.target_axes, strict=True)
    for target, source, axis in reversed(list(places)):
        ordered = (source, target) if axis.step > 0 else (target, source)
        same = builder.op("ieq", source, target, type=BOOLEAN)
        further = builder.op("ilt", *ordered, type=BOOLEAN)
        ahead = builder.op("select", same, ahead, further, type=BOOLEAN)
    choice = builder.emit(If(condition=ahead, then=[], otherwise=[]))
    _move(Builder(choice.then, copy.loc), copy, backward=True)
    _move(Builder(choice.otherwise, copy.loc), copy)
