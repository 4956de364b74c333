"""The views that no subscript gives: transposed, reshaped, broadcast, sliding and diagonal."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from math import prod
from typing import Any

from pir.errors import CompileError
from pir.graph.analysis.flat import pitches_of
from pir.graph.program.build import constant, known
from pir.lang.frontend.arrays.nests import copy_of
from pir.lang.frontend.arrays.twins import making_twin
from pir.lang.frontend.shapes import dims_of, fit, fixed, is_unit, length_of, new_dim, shape_text
from pir.lang.frontend.stager import Stager
from pir.lang.frontend.values import Dim, View

_EITHER_WAY = (
    "whether NumPy gives a view or a copy here depends on how the array lies in memory, and a "
    "later write would tell the two apart; reshape a `.copy()` of it"
)


def permute(_: Stager, view: View, axes: Sequence[int]) -> View:
    return view.part(view.starts, [view.dims[axis] for axis in axes])


def shape_of(s: Stager, view: View) -> list[int]:
    shape: list[int] = fixed(s, [length_of(s, dim) for dim in view.dims])
    return shape


def reshape(s: Stager, view: View, shape: Sequence[Any]) -> View:
    long = [dim for dim in view.dims if not is_unit(dim)]
    sizes: list[int] = [known(s.integer(size, "a size")) or 0 for size in fixed(s, list(shape))]
    if len(long) == 1 and [size for size in sizes if size != 1] == [-1]:  # of any length
        return view.part(view.starts, [long[0] if size == -1 else new_dim(1) for size in sizes])
    total, given = prod(shape_of(s, view)), prod(size for size in sizes if size != -1)
    wanted = [total // given if size == -1 and given else size for size in sizes]
    if prod(wanted) != total or min(wanted, default=0) < 0 or sizes.count(-1) > 1:
        asked = shape_text([new_dim(size) for size in wanted]) if -1 not in sizes else tuple(sizes)
        raise CompileError(f"the shape {shape_text(view.dims)} cannot become {asked}")
    if not total:
        return view.part(view.starts, [new_dim(size) for size in wanted])
    if (dims := _split(long, wanted)) is not None:
        return view.part(view.starts, dims)
    if view.memory in s.ledger.disordered:
        return reshape(s, _view_or_copy(s, view), wanted)
    if not any(dim.stride for dim in long):
        flat = _flat(s, view)
        if (dims := _split(_merged(flat.dims), wanted)) is not None:
            return flat.part(flat.starts, dims)
    return reshape(s, copy_of(s, view), wanted)


def _split(dims: Sequence[Dim], shape: Sequence[int]) -> list[Dim] | None:
    """Axes of this shape, if each is a part of one of the given."""
    left, made = list(dims), []
    for size in reversed(shape):
        if size == 1:
            made.append(new_dim(1))
            continue
        dim = left.pop()
        if dim.most % size:
            return None
        made.append(dim if dim.most == size else _resized(dim, size))
        if dim.most > size:
            left.append(replace(_resized(dim, dim.most // size), step=dim.step * size))
    return made[::-1]


def _resized(dim: Dim, size: int) -> Dim:
    return replace(dim, length=constant(size), most=size, whole=False)


def _merged(dims: Sequence[Dim]) -> list[Dim]:
    """Joins each axis of a flat view to the one before, where that goes on from its end."""
    merged: list[Dim] = []
    for dim in (dim for dim in dims if not is_unit(dim)):
        goes_on = merged and merged[-1].step == dim.step * dim.most
        merged.append(_resized(dim, merged.pop().most * dim.most) if goes_on else dim)
    return merged


def _flat_steps(view: View) -> list[int]:
    pitches = [1] if view.is_flat else pitches_of(view.memory.shape)
    return [0 if dim.axis is None else dim.step * pitches[dim.axis] for dim in view.dims]


def _flat(s: Stager, view: View) -> View:
    if view.is_flat:
        return view
    start = constant(0)
    for index, pitch in zip(view.starts, pitches_of(view.memory.shape), strict=True):
        start = s.offset(start, index, pitch)  # type: ignore[assignment]
    steps = zip(view.dims, _flat_steps(view), strict=True)
    dims = [replace(dim, axis=0 if step else None, step=step, whole=False) for dim, step in steps]
    return replace(view.part([start], dims), is_flat=True)


def is_in_order(s: Stager, view: View) -> bool:
    """Whether what NumPy makes from a view is surely row-major."""
    steps = [
        abs(n) for n, dim in zip(_flat_steps(view), view.dims, strict=True) if n and dim.most > 1
    ]
    return steps == sorted(steps, reverse=True) and (
        len(steps) < 2 or view.memory not in s.ledger.disordered
    )


def dense(s: Stager, view: View) -> View:
    if view.memory in s.ledger.disordered:
        return _view_or_copy(s, view)
    steps = zip(
        _flat_steps(view), pitches_of([dim.most for dim in view.dims]), view.dims, strict=True
    )
    if not all(dim.most == 1 or (step == pitch and not dim.stride) for step, pitch, dim in steps):
        return copy_of(s, view)
    return view


def _view_or_copy(s: Stager, view: View) -> View:
    with making_twin(s, view, _EITHER_WAY):
        return copy_of(s, view)


def stretch(s: Stager, view: View, shape: Sequence[Any]) -> View:
    dims = dims_of(s, shape)
    if len(dims) < len(view.dims):
        raise CompileError(f"the shape {shape_text(view.dims)} cannot become {shape_text(dims)}")
    fit(s, view.dims, dims)
    for axis, dim in enumerate(view.dims, len(dims) - len(view.dims)):
        dims[axis] = dims[axis] if is_unit(dim) else dim
    return replace(view.part(view.starts, dims), is_read_only=True)


def slide(s: Stager, view: View, axis: int, size: int) -> View:
    dim, length = view.dims[axis], fixed(s, length_of(s, view.dims[axis]))
    if not 0 <= size <= length:
        raise CompileError(f"a window of {size} does not fit the shape {shape_text(view.dims)}")
    dims = [*view.dims, _resized(dim, size)]
    dims[axis] = _resized(dim, length - size + 1)
    return replace(view.part(view.starts, dims), is_read_only=True)


def diagonal(s: Stager, view: View) -> View:
    size = min(shape_of(s, view)[-2:])
    flat = _flat(s, copy_of(s, view) if any(dim.stride for dim in view.dims) else view)
    *dims, rows, columns = flat.dims
    dims.append(Dim(0, rows.step + columns.step, constant(size), size))
    return replace(flat.part(flat.starts, dims), is_read_only=True)
