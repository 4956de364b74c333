"""Stages subscripts of memories: element accesses, views, and copies between views."""

from __future__ import annotations

import ast
from dataclasses import replace
from functools import partial, reduce
from typing import Any

import numpy as np

from pir.errors import CompileError
from pir.graph.program.build import MASK, constant, known
from pir.graph.program.nodes import Axis, Bounds, Copy, Load, Memory, Op, Store, Value
from pir.lang import library
from pir.lang.frontend.stager import Stager
from pir.lang.frontend.switching import dispatch
from pir.lang.frontend.values import (
    Dim,
    Either,
    Scalar,
    View,
    Walk,
    describe,
    is_scalar,
    run_time_part,
)
from pir.lang.notes import BAD_STEP
from tungsten.number_types import I32, U32

COPY_PAR = 16


def whole(memory: Memory) -> View:
    dims = [Dim(axis, 1, constant(size), whole=True) for axis, size in enumerate(memory.shape)]
    return View(memory, [constant(0) for _ in dims], dims)


def as_view(s: Stager, value: Any) -> Any:
    """Gives a table its memory, and leaves anything else alone."""
    if not isinstance(value, library.Table):
        return value
    if value not in s.tables:
        array = value.array
        words = array.view(np.uint32) if array.dtype.kind == "f" else array.astype(np.int64) & MASK
        dtype = library.dtype_named(array.dtype)
        table = Memory(
            name=s.table_names.get(value, ""),
            space="lut",
            dtype=dtype,
            shape=array.shape,
            loc=s.loc,
        )
        table.words = words.ravel().tolist()
        s.tables[value], s.wrapped_in_tables[table] = whole(table), value.wrapped
    return s.tables[value]


def walk_of(s: Stager, memory: Any) -> Walk | None:
    """The rows or elements of a memory, in order. None for a whole table, or anything else."""
    view = memory.sample if isinstance(memory, Either) else memory
    if not isinstance(view, View) or not view.dims or any(view is t for t in s.tables.values()):
        return None
    return Walk(_length(s, view.dims[0]), lambda position: read(s, memory, position, ast.Pass()))


def attribute(s: Stager, view: View | Either, name: str) -> Any:
    view = view.sample if isinstance(view, Either) else view
    if name == "dtype":
        return view.memory.dtype.numpy
    if name == "ndim":
        return len(view.dims)
    if name == "itemsize":
        return view.memory.dtype.itemsize
    if name not in ("shape", "size"):
        raise CompileError(
            f"in a kernel, {describe(view)} has shape, size, ndim, dtype and itemsize, but no "
            f"`{name}`; write a loop over its elements"
        )
    shape = tuple(_length(s, dim) for dim in view.dims)
    if name == "shape":
        return shape
    return reduce(lambda product, length: s.operate("mul", product, length), shape, 1)


def _length(s: Stager, dim: Dim) -> Any:
    length = known(dim.length)
    return s.operate("max", Scalar(dim.length, I32) if length is None else length, 0)


def read(s: Stager, view: View | Either, index: Any, node: ast.AST) -> Any:
    part, is_element = _select(s, view, index, node)
    return dispatch(s, part, partial(_load, s)) if is_element else part


def _load(s: Stager, element: View) -> Scalar:
    type = element.memory.dtype.word
    loaded = Scalar(s.emit(Load(memory=element.memory, indices=element.starts, type=type)), type)
    wrapped = s.wrapped_in_tables.get(element.memory)
    return s.changed(loaded, wrapped, "table") if wrapped else loaded


def write(
    s: Stager, view: View | Either, index: Any, value: Any, node: ast.AST, just_sliced: bool
) -> None:
    part, is_element = _select(s, view, index, node)
    if is_element:
        dispatch(s, part, partial(_store, s, as_view(s, value)))
    else:
        copy(s, part, value, COPY_PAR, node, (True, just_sliced))


def _store(s: Stager, value: Any, element: View) -> None:
    _check_writable(element)
    word = s.word(value, element.memory.dtype)
    s.emit(Store(memory=element.memory, indices=element.starts, value=word))


def _check_writable(view: View) -> None:
    if view.memory.space == "lut":
        raise CompileError(f"{describe(view)} is constant; copy it to a pir.sram to change it")


def _select(
    s: Stager, view: View | Either, index: Any, node: ast.AST
) -> tuple[View | Either, bool]:
    """Applies a subscript, and tells whether it names one element."""
    if isinstance(view, View):
        return _select_in(s, view, index, node)
    found = {number: _select_in(s, option, index, node) for number, option in view.options.items()}
    options = {number: part for number, (part, _) in found.items()}
    return Either(view.which, options), all(is_element for _, is_element in found.values())


def _select_in(s: Stager, view: View, index: Any, node: ast.AST) -> tuple[View, bool]:
    parts = index if isinstance(index, tuple) else (index,)
    spanned = sum(part is not None and part is not ... for part in parts)
    if spanned > len(view.dims) or sum(part is ... for part in parts) > 1:
        raise CompileError(f"{describe(view)} has {len(view.dims)} axes here, and too many indices")
    is_element = len(parts) == len(view.dims) and all(map(is_scalar, parts))
    result, remaining = View(view.memory, list(view.starts), []), list(view.dims)
    for position, part in enumerate(parts):
        if part is None:
            result.dims.append(Dim(None, 0, constant(1)))
        elif part is ...:
            result.dims += [remaining.pop(0) for _ in range(len(view.dims) - spanned)]
        else:
            cut = _Cut(s, result, remaining.pop(0), node, position)
            if isinstance(part, slice):
                cut.take_slice(part)
            else:
                cut.take_index(part, is_element)
    result.dims += remaining
    return result, is_element


class _Cut:
    """Applies one part of a subscript to one axis, extending `view`."""

    def __init__(self, s: Stager, view: View, dim: Dim, node: ast.AST, position: int) -> None:
        self.s, self.view, self.dim, self.node, self.position = s, view, dim, node, position

    def take_index(self, index: Any, is_element: bool) -> None:
        word = self._place(index, 0)
        if not (is_element and self.dim.whole):
            self._check(word, is_end=False, implied=True)
        self._advance(word)

    def take_slice(self, part: slice) -> None:
        s, dim = self.s, self.dim
        step, stride = self._step(part.step)
        is_dense = step == 1 and stride is None
        if part.start is None and part.stop is None and is_dense:
            self.view.dims.append(dim)
            return
        size = s.word(_length(s, dim), I32)
        if part.start is None:
            start = constant(0) if step > 0 else s.offset(size, constant(-1))
        else:
            start = self._place(part.start, 0)
            self._check(start, is_end=step > 0, implied=True)
        if part.stop is None:
            stop = size if step > 0 else constant(-1)
        else:
            stop = self._place(part.stop, 1)
            self._check(stop, is_end=True, implied=is_dense)
        length = _distance(s, start, stop) if step > 0 else _distance(s, stop, start)
        if abs(step) > 1:
            count = known(length)
            rounded_up = s.operate(
                "add", Scalar(length, I32) if count is None else count, abs(step) - 1
            )
            length = s.word(s.operate("floordiv", rounded_up, abs(step)), I32)
        if stride is not None:
            length = s.offset(s.op("idiv", s.offset(length, constant(-1)), stride), constant(1))
        self._advance(start)
        stride = dim.stride if stride is None else _scaled(s, stride, dim)
        self.view.dims.append(Dim(dim.axis, dim.step * step, length, stride=stride))

    def _step(self, given: Any) -> tuple[int, Value | None]:
        """The step of a slice, as a compile-time factor and perhaps a run-time one."""
        s = self.s
        word = s.integer(1 if given is None else given, "the step of a slice")
        step = known(word)
        if step is None:
            s.require(s.operate("gt", Scalar(word, I32), 0), BAD_STEP, word)
            return 1, word
        if step == 0:
            raise CompileError("the step of a slice must not be zero")
        if step < 0:
            s.notes.from_end.setdefault(id(self.node), set()).add((self.position, 2))
        return step, None

    def _place(self, index: Any, end: int) -> Value:
        """An index or an end of a slice. A compile-time negative one counts from the end."""
        s = self.s
        word = s.integer(index, "an index")
        if isinstance(index, Scalar) or index >= 0:
            return word
        s.notes.from_end.setdefault(id(self.node), set()).add((self.position, end))
        moved = s.operate("add", _length(s, self.dim), index)
        return word if not isinstance(moved, Scalar) and moved < 0 else s.word(moved, I32)

    def _check(self, word: Value, is_end: bool, implied: bool) -> None:
        """`implied` says that the check passes if all the selected elements exist."""
        s, memory, length = self.s, self.view.memory, _length(self.s, self.dim)
        place = known(word)
        if place is not None and isinstance(length, int) and 0 <= place < length + is_end:
            return
        if self.dim.whole:
            limit, axis = length + is_end, self.dim.axis or 0
            check = s.emit(Bounds(value=word, limit=limit, memory=memory, axis=axis))
            self.view.checks += [check] if implied else []
            return
        inside = s.operate("le" if is_end else "lt", Scalar(word, U32), length)
        what = "slice bound" if is_end else "index"
        message = f"{what} {{0}} is out of range for a slice of `{memory.name}`, of size {{1}}"
        s.require(inside, message, word, s.word(length, I32))

    def _advance(self, count: Value) -> None:
        axis, starts = self.dim.axis, self.view.starts
        if axis is not None:
            starts[axis] = self.s.offset(
                starts[axis], _scaled(self.s, count, self.dim), self.dim.step
            )


def _scaled(s: Stager, count: Value, dim: Dim) -> Value:
    return count if dim.stride is None else s.op("imul", count, dim.stride)


def _distance(s: Stager, start: Value, stop: Value) -> Value:
    if isinstance(stop, Op) and stop.opcode == "iadd" and start in stop.args:
        return stop.args[1 - stop.args.index(start)]
    return s.offset(stop, start, -1)


def copy(
    s: Stager,
    target: View | Either,
    source: Any,
    par: int,
    node: ast.AST,
    just_sliced: tuple[bool, bool],
) -> None:
    """`just_sliced` says, for each side, that the view was made for this copy alone."""

    def into(view: View) -> None:
        dispatch(s, source, lambda chosen: _copy(s, view, chosen, par, node, just_sliced))

    dispatch(s, target, into)


def _copy(
    s: Stager, target: View, source: Any, par: int, node: ast.AST, just_sliced: tuple[bool, bool]
) -> None:
    _check_writable(target)
    dtype = target.memory.dtype
    if isinstance(source, list | tuple | range | np.ndarray):
        if run_time_part(source) is not None:
            raise CompileError("a slice cannot be assigned run-time items; assign them one by one")
        source = _constant_tile(source, target)
    source = as_view(s, source)
    dims = _broadcast(s, target, source, node) if isinstance(source, View) else []
    if any(dim.stride for dim in (*target.dims, *dims)):
        _copy_strided(s, target, source, dims, par)
        return
    statement = Copy(
        target=target.memory,
        target_starts=target.starts,
        target_axes=_axes(target, target.dims),
        extents=[dim.length for dim in target.dims],
        par=par,
    )
    checks = list(target.checks) if just_sliced[0] else []
    if isinstance(source, View):
        statement.source, statement.source_starts = source.memory, source.starts
        statement.source_axes = _axes(source, dims)
        checks += source.checks if just_sliced[1] else []
    else:
        statement.value = s.word(source, dtype)
    checks = [check for check in checks if check in s.block]
    if checks and statement.extents:
        shortest = reduce(lambda a, b: s.op("imin", a, b), statement.extents)
        for check in checks:
            s.block.remove(check)
            s.block.append(replace(check, extent=shortest))
    s.emit(statement)


def _copy_strided(s: Stager, target: View, source: Any, dims: list[Dim], par: int) -> None:
    """A tile has compile-time steps, so a copy with a run-time step is a nest of plain loops."""
    if isinstance(source, View) and source.memory is target.memory:
        raise CompileError(
            f"a copy with a run-time step cannot both read and write {describe(target)}; copy "
            "through another pir.sram"
        )
    outer, counts = s.block, []
    for number, dim in enumerate(target.dims):
        loop = s.counted_loop(dim.length, f"k{number}")
        s.block, loop.kind = loop.body, "copy"
        counts.append(loop.index)
    loop.par = par

    def element(view: View, along: list[Dim]) -> View:
        starts = list(view.starts)
        for count, dim in zip(counts, along, strict=True):
            if dim.axis is not None:
                starts[dim.axis] = s.offset(starts[dim.axis], _scaled(s, count, dim), dim.step)
        return View(view.memory, starts, [])

    value = _load(s, element(source, dims)) if isinstance(source, View) else source
    _store(s, value, element(target, target.dims))
    s.block = outer


def _constant_tile(items: Any, target: View) -> library.Table:
    try:
        array = np.array(items)
    except ValueError as error:
        raise CompileError(f"these items do not form an array: {error}") from None
    if not library.is_table(array):
        raise CompileError("a slice can be assigned only numbers, or another memory")
    return library.Table(library.converted(items, target.memory.dtype))


def _broadcast(s: Stager, target: View, source: View, node: ast.AST) -> list[Dim]:
    """The source's axis for each of the target's, matched from the last as in NumPy."""
    still = Dim(None, 0, constant(1))
    rank = max(len(target.dims), len(source.dims))
    targets, sources = ([still] * (rank - len(v.dims)) + v.dims for v in (target, source))
    stretched = s.notes.stretched.setdefault(id(node), set())
    matched = []
    for position, (to, dim) in enumerate(zip(targets, sources, strict=True)):
        if known(dim.length) == 1 and known(to.length) != 1:
            stretched.add(rank - 1 - position)
            dim = still
        elif to.length is not dim.length:
            lengths = _length(s, dim), _length(s, to)
            same = s.operate("eq", *lengths)
            message = "a slice of length {0} cannot be copied to one of length {1}"
            if same is False and not any(
                known(c.value) is not None for c in target.checks + source.checks
            ):
                raise CompileError(message.format(*lengths))
            s.require(same, message, *(s.word(length, I32) for length in lengths))
        matched.append(dim)
    return matched[rank - len(target.dims) :]


def _axes(view: View, dims: list[Dim]) -> list[Axis]:
    axes = [Axis(None) for _ in view.starts]
    for extent, dim in enumerate(dims):
        if dim.axis is not None:
            axes[dim.axis] = Axis(extent, dim.step)
    return axes
