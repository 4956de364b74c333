"""Stages the elements and views of memories: what subscripts of numbers and slices give."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np

from pir.errors import CompileError
from pir.graph.analysis.flat import unflattened
from pir.graph.program.build import MASK, constant, known
from pir.graph.program.nodes import Bounds, Load, Memory, Op, Store, Value
from pir.graph.program.rewrite import Emitter
from pir.lang import library
from pir.lang.frontend.ledger import Version
from pir.lang.frontend.shapes import length_of, new_dim
from pir.lang.frontend.stager import Stager
from pir.lang.frontend.switching import dispatch
from pir.lang.frontend.values import Dim, Either, Scalar, View, Walk, describe, is_scalar
from pir.lang.notes import BAD_STEP
from pir.lang.numbers import GREATEST
from tungsten.number_types import I32, U32


@dataclass
class Kept:
    """Stands in a subscript for an array that indexes so many axes. They stay whole."""

    count: int
    axis: int = 0  # the first of them in the view that the subscript gives


def whole(memory: Memory) -> View:
    dims = [Dim(axis, 1, constant(n), n, whole=True) for axis, n in enumerate(memory.shape)]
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
    return Walk(length_of(s, view.dims[0]), lambda position: read(s, memory, position, ast.Pass()))


def read(s: Stager, view: View | Either, index: Any, node: ast.AST) -> Any:
    part, is_element = select(s, view, index, node)
    return dispatch(s, part, partial(load, s)) if is_element else part


def at(s: Stager, view: View, point: Sequence[Value]) -> View:
    """The element at a point of a shape to which the view broadcasts. Nothing is checked."""
    starts = list(view.starts)
    for index, dim in zip(reversed(point), reversed(view.dims), strict=False):
        if dim.axis is not None and known(dim.length) != 1:
            starts[dim.axis] = s.offset(starts[dim.axis], _scaled(s, index, dim), dim.step)
    return view.part(starts, [])


def _indices(s: Stager, element: View) -> list[Value]:
    if not element.is_flat:
        return element.starts
    return unflattened(element.starts[0], element.memory.shape, s.facts, Emitter(s.block, s.loc))


def load(s: Stager, element: View) -> Scalar:
    memory, ledger = element.memory, s.ledger
    type, version = memory.dtype.word, Version(len(ledger.stores[memory]), s.loop)
    only = ledger.only_store(memory, version)
    if only and memory.shape == (1,) and known(only.indices[0]) == 0 == known(element.starts[0]):
        return Scalar(only.value, type, stored=memory.dtype)  # a number that became an array
    word = s.emit(Load(memory=memory, indices=_indices(s, element), type=type))
    ledger.versions[word] = version
    loaded, wrapped = Scalar(word, type, stored=memory.dtype), s.wrapped_in_tables.get(memory)
    return s.changed(loaded, wrapped, "table") if wrapped else loaded


def store(s: Stager, value: Any, element: View) -> None:
    check_writable(s, element)
    memory = element.memory
    indices = _indices(s, element)
    is_ready = isinstance(value, Scalar) and value.stored is memory.dtype
    word = value.word if is_ready else s.word(value, memory.dtype)
    s.ledger.stores[memory].append(
        (s.emit(Store(memory=memory, indices=indices, value=word)), s.loop)
    )


def check_writable(s: Stager, view: View) -> None:
    if view.memory in s.ledger.originals:
        s.check_change(s.ledger.originals[view.memory], at_run_time=True)
    if view.memory.space == "lut":
        raise CompileError(f"{describe(view)} is constant; copy it to a pir.sram to change it")
    if view.is_read_only or view.memory.data is not None:
        raise CompileError(f"this view of {describe(view)} is read-only; write to a copy of it")


def select(s: Stager, view: View | Either, index: Any, node: ast.AST) -> tuple[View | Either, bool]:
    """Applies a subscript, and tells whether it names one element."""
    if isinstance(view, View):
        return select_in(s, view, index, node)
    found = {number: select_in(s, option, index, node) for number, option in view.options.items()}
    options = {number: part for number, (part, _) in found.items()}
    return Either(view.which, options), all(is_element for _, is_element in found.values())


def select_in(s: Stager, view: View, index: Any, node: ast.AST) -> tuple[View, bool]:
    parts = index if isinstance(index, tuple) else (index,)
    spanned = sum(p.count if isinstance(p, Kept) else p is not None and p is not ... for p in parts)
    if spanned > len(view.dims) or sum(part is ... for part in parts) > 1:
        raise CompileError(f"{describe(view)} has {len(view.dims)} axes here, and too many indices")
    is_element = len(parts) == len(view.dims) and all(map(is_scalar, parts))
    result, remaining = view.part(list(view.starts), []), list(view.dims)
    for position, part in enumerate(parts):
        if part is None:
            result.dims.append(new_dim(1))
        elif part is ...:
            result.dims += [remaining.pop(0) for _ in range(len(view.dims) - spanned)]
        elif isinstance(part, Kept):
            part.axis = len(result.dims)
            result.dims += [remaining.pop(0) for _ in range(part.count)]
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
        s = self.s
        word = s.integer(index, "an index")
        if not isinstance(index, Scalar) and index < 0:
            self._note(0)
            moved = s.operate("add", length_of(s, self.dim), index)
            word = word if not isinstance(moved, Scalar) and moved < 0 else s.word(moved, I32)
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
        size = length_of(s, dim)
        first, last = (0, size) if step > 0 else (-1, s.operate("sub", size, 1))
        start, stop = (s.word(end, I32) for end in (first, last)[:: 1 if step > 0 else -1])
        if part.start is not None:
            start = self._bound(part.start, 0, size, first, last)
        if part.stop is not None:
            stop = self._bound(part.stop, 1, size, first, last)
        if isinstance(part.start, Scalar):
            self._check(start, is_end=step > 0, implied=True)
        if isinstance(part.stop, Scalar):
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
        most = s.facts.range(length)[1]
        most = max(0, most if known(length) is not None else min(most, -(-dim.most // abs(step))))
        self.view.dims.append(Dim(dim.axis, dim.step * step, length, most, stride=stride))

    def _note(self, field: int) -> None:
        self.s.notes.from_end.setdefault(id(self.node), set()).add((self.position, field))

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
            self._note(2)
        return step, None

    def _bound(self, given: Any, field: int, size: Any, first: int, last: Any) -> Value:
        """An end of a slice. A compile-time one counts from the end if negative, and clips."""
        s = self.s
        if isinstance(given, int | np.integer):
            given = min(max(int(given), -GREATEST), GREATEST)
        word = s.integer(given, "an index")
        if isinstance(given, Scalar):
            return word
        self._note(field)
        if given < 0:
            return s.word(s.operate("max", s.operate("add", size, int(given)), first), I32)
        return s.word(first if given == first else s.operate("min", int(given), last), I32)

    def _check(self, word: Value, is_end: bool, implied: bool) -> None:
        """`implied` says that the check passes if all the selected elements exist."""
        s, memory, length = self.s, self.view.memory, length_of(self.s, self.dim)
        place = known(word)
        if place is not None and isinstance(length, int) and 0 <= place < length + is_end:
            return
        if self.dim.whole:
            limit, axis = length + is_end, self.dim.axis or 0
            check = s.emit(Bounds(value=word, limit=limit, memory=memory, axis=axis))
            self.view.checks += [check] if implied else []
        else:
            require_inside(s, word, length, memory, is_end)

    def _advance(self, count: Value) -> None:
        axis, starts = self.dim.axis, self.view.starts
        if axis is not None:
            starts[axis] = self.s.offset(
                starts[axis], _scaled(self.s, count, self.dim), self.dim.step
            )


def require_inside(
    s: Stager, word: Value, length: Any, memory: Memory, is_end: bool = False
) -> None:
    if isinstance(length, int) and s.facts.within(word, length + is_end):
        return
    inside = s.operate("le" if is_end else "lt", Scalar(word, U32), length)
    what, where = (
        "slice bound" if is_end else "index",
        f"`{memory.name}`" if memory.name else "an array",
    )
    message = f"{what} {{0}} is out of range for a slice of {where}, of size {{1}}"
    s.require(inside, message, word, s.word(length, I32))


def _scaled(s: Stager, count: Value, dim: Dim) -> Value:
    return count if dim.stride is None else s.op("imul", count, dim.stride)


def _distance(s: Stager, start: Value, stop: Value) -> Value:
    gap = s.facts.form(stop).plus(s.facts.form(start), -1)
    for first, second in combinations(list(gap.terms), 2):
        if first in gap.terms and _repeats(s, first, second):
            gap = gap.replacing(first, s.facts.form(second))
    if not gap.terms:
        return constant(gap.offset)
    if isinstance(stop, Op) and stop.opcode == "iadd" and start in stop.args:
        return stop.args[1 - stop.args.index(start)]
    return s.offset(stop, start, -1)


def _repeats(s: Stager, first: Value, second: Value) -> bool:
    """Whether one line works out the same number twice, as in `a[p[i] : p[i] + 4]`."""
    if first is second or s.facts.form(first) == s.facts.form(second):
        return True
    if isinstance(first, Op) and isinstance(second, Op):
        is_alike = first.opcode == second.opcode
    elif isinstance(first, Load) and isinstance(second, Load) and first in s.ledger.versions:
        versions = s.ledger.versions
        is_alike = first.memory is second.memory and versions[first] == versions.get(second)
    else:
        return False
    pairs = zip(first.operands(), second.operands(), strict=False)
    return is_alike and first.loc == second.loc and all(_repeats(s, *pair) for pair in pairs)
