"""Turns what a kernel gives an array operation into run-time arrays, and finds its type."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from pir.errors import CompileError
from pir.graph.program.nodes import Load, Memory, Op, Reduce
from pir.lang import library, numbers
from pir.lang.arrays.dtypes import NO_COMPLEX, narrowed
from pir.lang.frontend import memories
from pir.lang.frontend.arrays.nests import copy_of, element, for_each, temporary
from pir.lang.frontend.arrays.twins import making_twin
from pir.lang.frontend.ledger import Birth, NDArray, owner_of
from pir.lang.frontend.shapes import mismatch, new_dim, unify
from pir.lang.frontend.stager import Stager
from pir.lang.frontend.switching import dispatch
from pir.lang.frontend.values import (
    Either,
    Scalar,
    View,
    describe,
    find,
    is_run_time,
    is_scalar,
    parts_of,
)
from pir.lang.notes import ArrayCall
from tungsten.number_types import F32, I32, NumberType

_CHOSEN = (
    "this gives a copy of an array that is chosen at run time, where NumPy gives a view, and a "
    "later write would tell the two apart; write `.copy()`, or make the view before the choice"
)
_BLANK = 0xA5  # each byte of a compile-time `np.empty`, until it is written


def as_operand(s: Stager, value: Any) -> Any:
    """A number as it is, and anything else as a view."""
    if isinstance(value, np.ndarray) and not value.ndim:
        value = value[()]
    return value if is_scalar(value) else as_array(s, value)


def as_array(s: Stager, value: Any) -> View:
    value = memories.as_view(s, value)
    if isinstance(value, View):
        original = s.ledger.originals.get(value.memory)
        if original is not None and value.memory.space == "lut":  # a row of a compile-time array
            return replace(value.part(value.starts, value.dims), memory=_in_dram(s, original))
        return value
    if isinstance(value, Either):
        chosen = temporary(s, value.sample.dims, value.sample.memory.dtype)

        def copy(view: View) -> None:
            with making_twin(s, view, _CHOSEN):
                move(s, view, chosen)

        dispatch(s, value, copy)
        s.ledger.choices[chosen.memory] = value.which.word
        return chosen
    if is_scalar(value):
        boxed = temporary(s, [], narrowed(np.result_type(numpy_type(value))))
        move(s, value, boxed)
        return boxed
    if isinstance(value, list | tuple) and find(value, is_run_time) is not None:
        return _stacked(s, value)
    return _constant(s, value)


def move(s: Stager, source: Any, target: View) -> None:
    """A copy between shapes that are known to fit, with no overlap."""
    for_each(
        s,
        target.dims,
        lambda p: memories.store(s, element(s, source, p), memories.at(s, target, p)),
    )


def _stacked(s: Stager, items: Sequence[Any]) -> View:
    parts = [as_operand(s, item) for item in items]
    shapes = [part.dims if isinstance(part, View) else [] for part in parts]
    dims = shapes[0]
    for shape in shapes[1:]:
        if len(shape) != len(dims):
            raise mismatch((dims, shape))
        dims = [unify(s, *pair, (dims, shape)) for pair in zip(dims, shape, strict=True)]
    dtype = np.result_type(*(np.result_type(numpy_type(part)) for part in parts))
    result = temporary(s, [new_dim(len(parts)), *dims], narrowed(dtype))
    for number, part in enumerate(parts):
        move(s, part, result.part([s.word(number, I32), *result.starts[1:]], result.dims[1:]))
    return result


def _numbers(value: Any) -> NDArray:
    if (
        np.iscomplexobj(value)
        if isinstance(value, np.ndarray)
        else find([value], _is_complex) is not None
    ):
        raise CompileError(NO_COMPLEX)
    if not (
        library.is_table(value) or (isinstance(value, np.ndarray) and value.dtype.kind in "biuf")
    ):
        raise CompileError(f"an array or a number is needed here, not {describe(value)}")
    return np.asarray(value)


def _is_complex(value: Any) -> bool:
    return isinstance(value, complex | np.complexfloating)


def _constant(s: Stager, value: Any) -> View:
    """A compile-time array. One whose elements are all the same needs no memory."""
    array = _numbers(value)
    check_written(s, array)
    dtype = I32 if array.dtype.kind == "O" else narrowed(array.dtype)
    bits = (
        array.view(f"u{array.itemsize}")
        if array.dtype.kind == "f" and array.itemsize <= 8
        else array
    )
    if array.size and (bits != bits.flat[0]).any():
        return memories.whole(_in_dram(s, array))
    number = narrow(array.flat[:1], dtype)[0] if array.size else 0
    view = temporary(s, [new_dim(size) for size in array.shape], dtype)
    move(s, number, view)
    s.ledger.originals[view.memory] = array
    return view


def narrow(array: NDArray, dtype: NumberType) -> NDArray:
    """A 64-bit integer must keep its value."""
    if dtype.limits and array.dtype.kind in "iuO" and array.size:
        for end in (int(array.min()), int(array.max())):
            if not numbers.fits(end, dtype):
                raise CompileError(
                    f"this array holds {end}, which does not fit an {dtype}; give it another type, "
                    "as with `.astype(np.uint32)` or `.astype(np.float32)`"
                )
    return numbers.cast_array(array, dtype)


def _in_dram(s: Stager, array: NDArray) -> Memory:
    dtype = I32 if array.dtype.kind == "O" else narrowed(array.dtype)
    data = owner_of(array)  # a model's weights are not copied
    is_ready = dtype is F32 and array.dtype == dtype.numpy and array.flags.c_contiguous
    if not (is_ready and isinstance(data, bytes) and len(data) == array.nbytes):
        data = narrow(array, dtype).tobytes()
    key = dtype, array.shape, data
    if key not in s.ledger.constants:
        memory = Memory(name="constant", space="dram", dtype=dtype, shape=array.shape, loc=s.loc)
        memory.data = data
        s.ledger.constants[key] = memory
    s.ledger.originals[s.ledger.constants[key]] = array
    return s.ledger.constants[key]


def check_written(s: Stager, array: Any) -> None:
    """If some of an `np.empty` may be unwritten, only the run can tell whether that is read."""
    birth = s.ledger.birth_of(array)
    if birth and birth.is_blank:
        blank = np.full(array.itemsize, _BLANK, np.uint8).view(array.dtype)
        if (array == blank).any():
            s.promote(array)


def created(
    s: Stager, value: Any, site: Hashable, inputs: Sequence[Any], is_blank: bool = False
) -> Any:
    """Notes the arrays that compile-time code has just given, or makes them run-time ones."""
    items = value if type(value) in (list, tuple) else [value]
    if not any(map(_is_ndarray, items)):
        return value
    older = {id(owner_of(part)) for part in parts_of(inputs) if _is_ndarray(part)}
    arrays = [item for item in items if _is_ndarray(item) and id(owner_of(item)) not in older]
    if arrays and site in s.notes.promoted:
        made = [_promoted(s, item, is_blank) if _is_ndarray(item) else item for item in items]
        gives = [item.memory for item in made if isinstance(item, View)]
        s.notes.arrays[site] = ArrayCall([*gives], is_promoted=True)
        return type(value)(made) if items is value else made[0]
    for array in arrays:
        if is_blank and array.dtype.kind in "biuf":
            array[...] = np.full(array.itemsize, _BLANK, np.uint8).view(array.dtype)[0]
        s.ledger.births.setdefault(id(owner_of(array)), Birth(array, s.notes, site, is_blank))
    return value


def _is_ndarray(value: Any) -> bool:
    return isinstance(value, np.ndarray)


def _promoted(s: Stager, array: NDArray, is_blank: bool) -> View:
    if is_blank:
        return temporary(s, [new_dim(n) for n in array.shape], narrowed(array.dtype), filled=False)
    view = _constant(s, array)
    view = view if view.memory.temporary else copy_of(s, view)
    s.ledger.originals.pop(view.memory, None)
    if not array.flags.c_contiguous:
        s.ledger.disordered.add(view.memory)
    return view


def numpy_type(operand: Any) -> Any:
    """What NumPy's rules see: a dtype, or a Python number that takes the type of what it meets."""
    if isinstance(operand, View | Either):
        return (operand.sample if isinstance(operand, Either) else operand).memory.dtype.numpy
    if not isinstance(operand, Scalar):
        return (
            operand.dtype
            if isinstance(operand, np.generic | np.ndarray | library.Table)
            else operand
        )
    if operand.stored or operand.type not in (I32, F32):
        return (operand.stored or operand.type).numpy
    if operand.type is F32:
        return F32.numpy
    return 0 if operand.origin != "conversion" and _is_pythons(operand) else I32.numpy


def _is_pythons(integer: Scalar) -> bool:
    """Whether an integer comes from arguments and indices alone, and not from an array."""
    pending, seen = [integer.word], set()
    while pending:
        seen.add(word := pending.pop())
        if isinstance(word, Load | Reduce):
            return False
        if isinstance(word, Op):
            pending += set(word.args) - seen
    return True


def result_type(s: Stager, *given: Any) -> np.dtype[Any]:
    types = [numpy_type(as_array(s, x) if isinstance(x, list | tuple) else x) for x in given]
    return narrowed(np.result_type(*types)).numpy
