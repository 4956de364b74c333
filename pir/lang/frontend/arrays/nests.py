"""Makes nests: those that fill a new array, those that reduce, and copies."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial, reduce
from typing import Any

from pir.graph.program.build import constant, known
from pir.graph.program.nodes import Alloc, Index, Joined, Memory, Nest, Reduce, Term, Value
from pir.lang.frontend.memories import at, load, store
from pir.lang.frontend.shapes import broadcast, length_of, new_dim
from pir.lang.frontend.stager import Stager
from pir.lang.frontend.values import Dim, Scalar, View
from tungsten.number_types import BOOLEAN, F32, I32, NumberType
from tungsten.ops import OPS, operation_for

Point = list[Value]

_ON_INTEGERS = {"minimum": "min", "maximum": "max"}
_ON_BOOLEANS = {"add": "or", "max": "or", "mul": "and", "min": "and"}


def temporary(s: Stager, dims: Sequence[Dim], dtype: NumberType, filled: bool = True) -> View:
    """A new array. An axis of run-time length gets room for the longest."""
    shape = tuple(dim.most for dim in dims) or (1,)
    memory = Memory(name="", space="dram", dtype=dtype, shape=shape, loc=s.loc)
    memory.temporary, memory.filled = True, filled
    s.emit(Alloc(memory=memory))
    s.ledger.regions[memory] = list(s.regions)
    own = [
        Dim(
            k,
            1,
            dim.length,
            dim.most,
            known(dim.length) == dim.most and not dim.mask,
            mask=dim.mask,
        )
        for k, dim in enumerate(dims)
    ]
    return View(memory, [constant(0) for _ in shape], own)


@contextmanager
def _inside(s: Stager, nest: Nest, dims: Sequence[Dim]) -> Iterator[Point]:
    """Gives a nest its axes, but for those of length 1, and stages its body."""
    point: Point = []
    for number, dim in enumerate(dims):
        point.append(constant(0) if known(dim.length) == 1 else Index(type=I32, loc=s.loc))
        if isinstance(index := point[-1], Index):
            index.name = f"{'r' if isinstance(nest, Reduce) else 'k'}{number}"
            nest.indices.append(index)
            nest.extents.append(dim.length)
            nest.most.append(dim.most)
    s.facts.enter(nest)
    outer, s.block = s.block, nest.body if nest.indices else s.block
    yield point
    s.block = outer


def for_each(
    s: Stager, dims: Sequence[Dim], body: Callable[[Point], Any], par: int | None = None
) -> None:
    nest = Nest(indices=[], extents=[], most=[], body=[], par=par)
    with _inside(s, nest, dims) as point:
        body(point)
    if nest.indices and all(nest.most):
        s.emit(nest)


def tabulate(
    s: Stager, dims: Sequence[Dim], dtype: NumberType, item: Callable[[Point], Any]
) -> Any:
    """A new array of these items or, with no axes, the one item."""
    if not dims:
        return as_element(s, item([]), dtype)
    result = temporary(s, dims, dtype)
    for_each(s, dims, lambda point: store(s, item(point), at(s, result, point)))
    return result


def as_element(s: Stager, number: Any, dtype: NumberType) -> Any:
    converted = (
        number if isinstance(number, Scalar) and number.stored is dtype else s.typed(number, dtype)
    )
    return (
        Scalar(converted.word, dtype.word, stored=dtype)
        if isinstance(converted, Scalar)
        else converted
    )


def element(s: Stager, operand: Any, point: Sequence[Value]) -> Any:
    """An operand that is a number is the same everywhere."""
    return load(s, at(s, operand, point)) if isinstance(operand, View) else operand


def selected(s: Stager, dims: Sequence[Dim], point: Point) -> Any:
    """Whether every mask on the axes keeps a point."""
    masked = [(dim.mask, index) for dim, index in zip(dims, point, strict=True) if dim.mask]
    flags = [element(s, mask.flags, [index]) for mask, index in masked]
    return s.operate("and", *flags) if flags else True


def only_if(s: Stager, condition: Any, item: Callable[[], Any], dtype: NumberType) -> Any:
    """An item that is worked out only where a condition holds, since it might fail. Else 0."""
    if not isinstance(condition, Scalar):
        return item()
    words: list[Value] = []
    choice = s.branch(condition.word, lambda: words.append(s.word(item(), dtype)), lambda: None)
    joined = Joined(type=dtype.word, loc=s.loc, then=words[0], otherwise=constant(0, dtype.word))
    choice.joins.append(joined)
    return Scalar(joined, dtype.word, stored=dtype)


def copy_of(s: Stager, view: View, dtype: NumberType | None = None) -> View:
    result = temporary(s, view.dims, dtype or view.memory.dtype)
    for_each(s, view.dims, lambda point: store(s, element(s, view, point), at(s, result, point)))
    return result


def fold(
    s: Stager,
    name: str,
    factors: Sequence[View],
    axes: Sequence[int],
    dtype: NumberType,
    keep: bool,
) -> Any:
    """Reduces the product of some arrays along some axes."""
    dims, word = broadcast(s, *(factor.dims for factor in factors)), dtype.word
    folded = [dims[axis] for axis in sorted(axes)]
    name = name if word is F32 else _ON_INTEGERS.get(name, name)
    name = _ON_BOOLEANS.get(name, name) if word is BOOLEAN else name
    opcode = operation_for(name, word).name
    identity = (
        0 if opcode == "fadd" else (OPS[opcode].identity or 0) & (1 if word is BOOLEAN else -1)
    )
    neutral = constant(identity, word)

    def total(outer: Point) -> Scalar:
        nest = Reduce(
            indices=[], extents=[], most=[], body=[], opcode=opcode, identity=identity, type=word
        )
        with _inside(s, nest, folded) as inner:
            own, others = iter(inner), iter(outer)
            point = [next(own if axis in axes else others) for axis in range(len(dims))]
            terms = [as_element(s, element(s, factor, point), dtype) for factor in factors]
            term = s.word(reduce(partial(s.operate, "mul"), terms), word)
            if isinstance(kept := selected(s, folded, inner), Scalar):
                term = s.op("select", kept.word, term, neutral, type=word)
            if nest.indices:
                s.emit(Term(value=term))
        if not nest.indices:
            return Scalar(s.op(opcode, neutral, term, type=word), word)
        return Scalar(s.emit(nest) if all(nest.most) else neutral, word)

    left = [dim for axis, dim in enumerate(dims) if axis not in axes]
    if not keep:
        return tabulate(s, left, dtype, total)
    shape = [new_dim(1) if axis in axes else dim for axis, dim in enumerate(dims)]
    return tabulate(
        s, shape, dtype, lambda point: total([i for k, i in enumerate(point) if k not in axes])
    )


def count(s: Stager, dim: Dim) -> Any:
    """The length of an axis, which for a selection takes a pass over its mask."""
    return fold(s, "add", [dim.mask.flags], [0], I32, False) if dim.mask else length_of(s, dim)
