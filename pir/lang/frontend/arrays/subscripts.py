"""Subscripts of arrays, with integer arrays and masks among them, and assignments to those."""

from __future__ import annotations

import ast
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from math import prod
from typing import Any

import numpy as np

from pir.errors import CompileError
from pir.graph.analysis.flat import pitches_of, unflattened
from pir.graph.program.build import constant
from pir.graph.program.nodes import ALL_LANES, Value
from pir.graph.program.rewrite import Emitter
from pir.lang.frontend import memories
from pir.lang.frontend.arithmetic import require_scalar
from pir.lang.frontend.arrays.copies import copy, source_for
from pir.lang.frontend.arrays.nests import (
    Point,
    copy_of,
    element,
    for_each,
    only_if,
    selected,
    tabulate,
)
from pir.lang.frontend.arrays.operands import as_array
from pir.lang.frontend.memories import Kept, at, load, store
from pir.lang.frontend.shapes import (
    broadcast,
    fit,
    fixed,
    length_of,
    new_dim,
    selection_error,
    unify,
)
from pir.lang.frontend.stager import Stager
from pir.lang.frontend.switching import dispatch
from pir.lang.frontend.values import (
    Dim,
    Either,
    Mask,
    Scalar,
    View,
    is_array,
    is_scalar,
    run_time_part,
)
from tungsten.number_types import BOOLEAN, F32, I32


def has_arrays(index: Any) -> bool:
    return any(map(_is_index_array, index if isinstance(index, tuple) else [index]))


def _is_index_array(part: Any) -> bool:
    return is_array(part) or isinstance(part, np.ndarray | list | tuple | range)


def read(s: Stager, view: View | Either, index: Any, node: ast.AST) -> Any:
    if not has_arrays(index):
        return memories.read(s, view, index, node)
    picked = _pick(s, as_array(s, view), index, node)
    memory = picked.base.memory

    def item(point: Point) -> Any:
        may_fail = (
            not picked.mask or (memory.temporary and not memory.filled) or memory.space == "sram"
        )
        wanted = selected(s, picked.dims, point) if may_fail else True
        return only_if(s, wanted, lambda: load(s, picked.locate(point)), memory.dtype)

    result = tabulate(s, picked.dims, memory.dtype, item)
    if isinstance(result, View):
        s.notes.memories[id(node)] = result.memory
    if len(picked.dims) > 1 and not (picked.at == 0 and len(picked.base.dims) == 1):
        s.ledger.disordered.add(result.memory)
    return result


def write(
    s: Stager, view: View | Either, index: Any, value: Any, node: ast.AST, just_sliced: bool
) -> None:
    if has_arrays(index):
        dispatch(s, view, lambda chosen: _scatter(s, chosen, index, value, node))
        return
    part, is_element = memories.select(s, view, index, node)
    if is_element and is_scalar(value):
        dispatch(s, part, partial(store, s, value))
    elif is_element and as_array(s, value).dims:
        require_scalar(as_array(s, value))
    else:
        copy(s, part, value, None, node, (True, just_sliced))


def _scatter(s: Stager, view: View, index: Any, value: Any, node: ast.AST) -> None:
    memories.check_writable(s, view)
    picked = _pick(s, view, index, node, copies=view.memory)
    source = source_for(s, value, view, node)
    if isinstance(source, View):
        fit(s, source.dims, picked.dims)
        source = copy_of(s, source) if source.memory is view.memory else source

    def put(point: Point, target: Callable[[], View]) -> None:
        def always() -> None:
            store(s, element(s, source, point), target())

        wanted = selected(s, picked.dims, point)
        if isinstance(wanted, Scalar):
            s.branch(wanted.word, always, lambda: None)
        else:
            always()

    if picked.mask:  # over the array's own axes, so that rows stay dense
        for_each(
            s, picked.base.dims, lambda p: put(picked.flatten(p), lambda: at(s, picked.base, p))
        )
    else:  # in order, so that the last of equal indices wins
        for_each(s, picked.dims, lambda p: put(p, lambda: picked.locate(p)), ALL_LANES)


@dataclass
class _Picked:
    """What a subscript with arrays in it selects."""

    s: Stager
    base: View  # with the other parts of the subscript applied
    axes: list[int]  # of the base, that the arrays index
    arrays: list[View]  # an integer array for each of those, unless there is a mask
    mask: Mask | None
    inner: list[Dim]  # the axes that take their place
    at: int  # where those stand in the result

    @property
    def dims(self) -> list[Dim]:
        others = [dim for axis, dim in enumerate(self.base.dims) if axis not in self.axes]
        return [*others[: self.at], *self.inner, *others[self.at :]]

    @property
    def _shape(self) -> list[int]:
        return [self.base.dims[axis].most for axis in self.axes]

    def locate(self, point: Point) -> View:
        s, end = self.s, self.at + len(self.inner)
        inner, others = point[self.at : end], [*point[: self.at], *point[end:]]
        if self.mask:
            indices = unflattened(inner[0], self._shape, s.facts, Emitter(s.block, s.loc))
        else:
            indices = [
                self._index(*pair, inner) for pair in zip(self.axes, self.arrays, strict=True)
            ]
        for axis, index in zip(self.axes, indices, strict=True):
            others.insert(axis, index)
        return at(s, self.base, others)

    def _index(self, axis: int, array: View, point: Point) -> Value:
        s, dim, memory = self.s, self.base.dims[axis], self.base.memory
        word = s.word(element(s, array, point), I32)
        may_fuse = memory.temporary or array.memory.temporary
        if not dim.whole or dim.most == 1 or may_fuse:  # or the access checks it
            memories.require_inside(s, word, length_of(s, dim), memory)
        return word

    def flatten(self, point: Point) -> Point:
        """The point of the selection for one of the base."""
        place: Value = constant(0)
        for axis, pitch in zip(self.axes, pitches_of(self._shape), strict=True):
            place = self.s.offset(place, point[axis], pitch)
        others = [index for axis, index in enumerate(point) if axis not in self.axes]
        return [*others[: self.at], place, *others[self.at :]]


def _pick(s: Stager, view: View, index: Any, node: ast.AST, copies: object = None) -> _Picked:
    """An index array that lies in the memory `copies` is read before anything is written."""
    parts = list(index) if isinstance(index, tuple) else [index]
    given = {n: _index_array(s, part) for n, part in enumerate(parts) if _is_index_array(part)}
    kept = {n: Kept(_rank(array) if _is_mask(array) else 1) for n, array in given.items()}
    base, _ = memories.select_in(s, view, tuple(kept.get(n, p) for n, p in enumerate(parts)), node)
    fancy = [n for n, part in enumerate(parts) if n in given or is_scalar(part)]
    is_adjacent = fancy[-1] - fancy[0] == len(fancy) - 1
    place = min(each.axis for each in kept.values()) if is_adjacent else 0
    axes = [axis for each in kept.values() for axis in range(each.axis, each.axis + each.count)]
    for dim in (base.dims[axis] for axis in axes if base.dims[axis].mask):
        raise selection_error(dim)
    arrays: list[View] = []
    for n, array in given.items():
        dims = base.dims[kept[n].axis : kept[n].axis + kept[n].count]
        if isinstance(array, np.ndarray):
            s.notes.from_end.setdefault(id(node), set()).add((n, 0))
            arrays += [as_array(s, indices) for indices in _constant_indices(s, array, dims)]
        elif not _is_mask(array):
            arrays.append(copy_of(s, array) if array.memory is copies else array)
        elif len(given) > 1:
            raise CompileError(
                "a subscript with a mask can hold no other array; use two subscripts"
            )
        else:
            inner = _masked_axis(s, array, dims)
            return _Picked(s, base, axes, [], inner.mask, [inner], place)
    return _Picked(s, base, axes, arrays, None, broadcast(s, *(a.dims for a in arrays)), place)


def _index_array(s: Stager, part: Any) -> Any:
    """A view, or a compile-time array."""
    array: Any
    if is_array(part) or run_time_part(part) is not None:
        array = as_array(s, part)
        is_real = array.memory.dtype is F32
    else:
        array = np.asarray(part, None if len(np.atleast_1d(part)) else int)
        is_real = array.dtype.kind not in "biu"
    if is_real:
        raise CompileError("an array that indexes must hold integers; use `.astype(np.int32)`")
    return array


def _rank(array: Any) -> int:
    return len(array.dims if isinstance(array, View) else array.shape)


def _is_mask(array: Any) -> bool:
    return bool(array.memory.dtype is BOOLEAN if isinstance(array, View) else array.dtype == bool)


def _constant_indices(s: Stager, array: Any, dims: list[Dim]) -> tuple[Any, ...]:
    """As in NumPy, a negative one counts from the end."""
    if array.dtype == bool:
        shape = [new_dim(size) for size in array.shape]
        for pair in zip(shape, dims, strict=True):
            unify(s, *pair, (shape, dims))
        return np.nonzero(array)
    if array.min(initial=0) >= 0:
        return (array,)
    size = fixed(s, length_of(s, dims[0]))
    return (np.where((array < 0) & (array >= -size), array.astype(int) + size, array),)


def _masked_axis(s: Stager, flags: View, dims: list[Dim]) -> Dim:
    """One axis for all of the mask's."""
    for own, dim in zip(flags.dims, dims, strict=True):
        unify(s, own, dim, (flags.dims, dims))
    shape = [dim.most for dim in dims]
    axis = dims[0] if len(dims) == 1 else new_dim(prod(fixed(s, [length_of(s, d) for d in dims])))

    def flag(point: Point) -> Any:
        return element(s, flags, unflattened(point[0], shape, s.facts, Emitter(s.block, s.loc)))

    return replace(axis, mask=Mask(tabulate(s, [axis], BOOLEAN, flag), s.loc))
