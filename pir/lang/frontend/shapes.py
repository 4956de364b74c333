"""The lengths of axes: which are known, which agree, and how they broadcast."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from pir.errors import CompileError
from pir.graph.program.build import constant, known
from pir.graph.program.form import Form
from pir.graph.program.nodes import Const, Op, Param, Value
from pir.lang.frontend.masks import are_the_same
from pir.lang.frontend.stager import RestageError, Stager
from pir.lang.frontend.values import Dim, RunTime, Scalar, View, describe, parts_of
from pir.lang.notes import BAD_LENGTHS, BAD_SIZE, rebuild
from tungsten.number_types import I32

_LONGEST_OPEN_AXIS = 1 << 24  # a size that may be larger has no useful bound


def new_dim(size: int) -> Dim:
    """An axis that is in no memory yet."""
    return Dim(None, 0, constant(size), size)


def is_unit(dim: Dim) -> bool:
    return known(dim.length) == 1 and dim.mask is None


def length_of(s: Stager, dim: Dim) -> Any:
    if dim.mask:
        raise selection_error(dim)
    if (length := known(dim.length)) is not None:
        return max(length, 0)
    size: Scalar = s.operate("max", Scalar(dim.length, I32), 0)
    s.facts.assume(size.word, 0, dim.most)
    return size


def selection_error(dim: Dim) -> CompileError:
    assert dim.mask
    return CompileError(
        f"the shape of the selection at line {dim.mask.loc.line} depends on data, so it can only "
        "be reduced, or written back under the same mask; or write `np.where(mask, a, 0)`"
    )


def shape_text(dims: Sequence[Dim]) -> str:
    lengths = (None if dim.mask else known(dim.length) for dim in dims)
    parts = ["?" if length is None else str(max(length, 0)) for length in lengths]
    return f"({', '.join(parts)}{',' * (len(parts) == 1)})"


def fixed(s: Stager, value: Any) -> Any:
    """A value at compile time. If it follows from scalar arguments, those become fixed."""
    if isinstance(value, tuple):
        return rebuild(value, [fixed(s, item) for item in value])
    if isinstance(value, list):
        return [fixed(s, item) for item in value]
    if not isinstance(value, RunTime):
        return value
    fix_arguments(s, value)
    raise CompileError(
        f"a shape or an axis depends on {describe(value)}, and must be known at compile time; "
        "make the array as large as it can get, and work on a slice of it, as in `a[:n]`"
    )


def fix_arguments(s: Stager, value: Any, through_loops: bool = False) -> None:
    """Starts again with them fixed, if all that is run-time in a value is from scalar arguments."""
    scalars: list[Any] = [part for part in parts_of(value) if isinstance(part, RunTime)]
    if not all(isinstance(each, Scalar) for each in scalars):
        return
    pending, seen = [scalar.word for scalar in scalars], set()
    while pending:
        seen.add(word := pending.pop())
        if isinstance(word, Op):
            pending += set(word.args) - seen
        elif through_loops and word in s.facts.loops:
            pending += set(s.facts.loops[word].operands()) - seen
        elif not isinstance(word, Const | Param):
            return
    if names := {word.name for word in seen if isinstance(word, Param)}:
        s.findings.fixed |= names
        raise RestageError


def dims_of(s: Stager, shape: Any) -> list[Dim]:
    """The axes of a new array. A run-time size must have a known bound."""
    dims = []
    for size in shape if isinstance(shape, tuple | list) else [shape]:
        if isinstance(size, View):
            fixed(s, size)
        word = s.integer(size, "the size of an array")
        low, high = s.facts.range(word)
        if high > _LONGEST_OPEN_AXIS and isinstance(size, Scalar):
            fix_arguments(s, size, through_loops=True)
            fixed(s, size)
        if high < 0:
            raise CompileError(BAD_SIZE.format(high))
        if low < 0:
            s.require(s.operate("ge", size, 0), BAD_SIZE, word)
        dims.append(new_dim(high) if low == high else Dim(None, 0, word, high))
    return dims


def _form(s: Stager, length: Value) -> Form:
    while isinstance(length, Op) and length.opcode == "imax" and known(length.args[1]) == 0:
        length = length.args[0]
    form = s.facts.form(length)
    return form if form.terms else Form({}, max(form.offset, 0))


def unify(s: Stager, first: Dim, second: Dim, shapes: Sequence[Sequence[Dim]]) -> Dim:
    """Requires two axes to have one length, and gives the better known. `shapes` hold them."""
    if first.mask or second.mask:
        if not (first.mask and second.mask and are_the_same(s.ledger, first.mask, second.mask)):
            raise selection_error(first if first.mask else second)
    elif _form(s, first.length) != _form(s, second.length):
        lengths = length_of(s, first), length_of(s, second)
        if (same := s.operate("eq", *lengths)) is False:
            raise mismatch(shapes)
        s.require(same, BAD_LENGTHS, *(s.word(length, I32) for length in lengths))
    return min(first, second, key=lambda dim: (known(dim.length) is None, dim.most))


def mismatch(shapes: Sequence[Sequence[Dim]]) -> CompileError:
    return CompileError(f"the shapes {' and '.join(map(shape_text, shapes))} do not match")


def broadcast(s: Stager, *shapes: Sequence[Dim]) -> list[Dim]:
    """Only an axis of compile-time length 1 stretches."""
    dims = [new_dim(1)] * max(map(len, shapes), default=0)
    for shape in shapes:
        for axis, dim in enumerate(shape, len(dims) - len(shape)):
            if not is_unit(dim):
                dims[axis] = dim if is_unit(dims[axis]) else unify(s, dims[axis], dim, shapes)
    return dims


def fit(s: Stager, source: Sequence[Dim], target: Sequence[Dim]) -> None:
    """Requires one shape to broadcast to another. It may have more axes, of length 1."""
    padded = [*[new_dim(1)] * (len(source) - len(target)), *target]
    for dim, wanted in zip(reversed(source), reversed(padded), strict=False):
        if not is_unit(dim):
            unify(s, dim, wanted, (source, target))
