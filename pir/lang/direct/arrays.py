"""Memories in the direct call: NumPy arrays with the chip's bounds and conversions."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from operator import attrgetter, itemgetter
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from pir.errors import RunError
from pir.lang import library, numbers
from pir.lang.direct.casts import CASTS
from pir.lang.direct.races import Marks
from pir.lang.notes import BAD_LENGTHS, BAD_STEP
from tungsten.number_types import BOOLEAN, F32, I32, U32, NumberType

NDArray = np.ndarray[Any, Any]


# The classes of the numbers that NumPy stores as the chip does, or refuses.
_STORED_AS_GIVEN = {F32: np.float32, U32: np.uint32, I32: int, BOOLEAN: bool}
_element_of = cache(library.dtype_named)


class _Items:
    """Elements as Python's own numbers, where a `memoryview` cannot give them."""

    def __init__(self, data: NDArray) -> None:
        self.data = data

    def __getitem__(self, index: Any) -> Any:
        return self.data.item(index)


class Array:
    """A memory, or a view of one. In a debugger it works and prints as a NumPy array does."""

    __slots__ = (
        *("cast", "data", "defined", "element", "elements", "is_view", "length"),
        *("marks", "name", "rank", "rows", "scalar", "written"),
    )

    def __init__(
        self, name: str, data: NDArray, written: NDArray | None = None, marks: Marks | None = None
    ) -> None:
        self.name = name
        self.data = data
        self.is_view = False
        self.written = written  # of a scratchpad: which elements are defined
        self.marks = marks  # of a memory that tasks share: who touched each element
        self.element: NumberType = _element_of(data.dtype)
        self.cast, self.scalar = CASTS[self.element], _STORED_AS_GIVEN.get(self.element)
        # The quickest ways to read an element of `data`, and of `written`.
        self.elements: Any = data
        if self.element not in (F32, U32):
            view = data.data
            self.elements = view if view.format in ("i", "h", "H", "b", "B") else _Items(data)
        self.defined: Any = None if written is None else written.data
        # For short cuts, which leave no marks: the bound of a lone index, and the number of axes.
        self.length = len(data) if data.ndim == 1 and not marks else 0
        self.rank = -1 if marks else data.ndim
        self.rows: dict[int, Array] = {}  # the views that `m[i][j]` has made lately

    def __len__(self) -> int:
        return len(self.data)

    def __bool__(self) -> bool:
        return bool(self.gather(...))

    def __iter__(self) -> Iterator[Any]:
        return self._items(range(len(self.data)))

    def __reversed__(self) -> Iterator[Any]:
        return self._items(reversed(range(len(self.data))))

    def _items(self, positions: Iterable[int]) -> Iterator[Any]:
        if self.data.ndim != 1:
            return map(self.view, zip(positions))
        return map(
            self.load if self.marks or self.defined is not None else self.elements.__getitem__,
            positions,
        )

    def __getitem__(self, index: Any) -> Any:
        return self.data[index]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray:
        return np.array(self.data, dtype, copy=copy)

    def __repr__(self) -> str:
        shown = self.data if self.written is None else np.ma.array(self.data, mask=~self.written)
        return f"{self.name}: {self.element}{list(self.data.shape)} = {shown}"

    def is_element(self, index: Any) -> bool:
        """Whether `index` is the usual case: plain integers that name an element."""
        shape = self.data.shape
        if type(index) is int:
            return len(shape) == 1 and 0 <= index < shape[0]
        if type(index) is not tuple or len(index) != len(shape):
            return False
        for axis, part in enumerate(index):
            if type(part) is not int or not 0 <= part < shape[axis]:
                return False
        return True

    def checked(self, index: Any, literal: Collection[tuple[int, int]]) -> tuple[Any, ...]:
        """A subscript that NumPy may apply. Only its `literal` parts may be negative, or clip."""
        parts = [_as_indices(part) for part in (index if isinstance(index, tuple) else [index])]
        spans = [_axes_spanned(part) for part in parts]
        axis = 0
        for position, part in enumerate(parts):
            own = [(position, field) in literal for field in range(3)]
            if isinstance(part, slice):
                step = 1 if part.step is None else numbers.cast(part.step, I32)
                if step <= 0 and not own[2]:
                    raise RunError(BAD_STEP.format(step))
                start = self._place(part.start, axis, own[0], step > 0, clips=True)
                parts[position] = slice(
                    start, self._place(part.stop, axis, own[1], True, True), step
                )
            elif isinstance(part, np.ndarray):
                self._check_indices(part, axis, own[0])
            elif part is not ...:
                parts[position] = self._place(part, axis, own[0])
            axis += self.data.ndim - sum(spans) if part is ... else spans[position]
        return tuple(parts)

    def _check_indices(self, indices: NDArray, axis: int, is_literal: bool) -> None:
        if indices.dtype == bool:
            shape = self.data.shape[axis : axis + indices.ndim]
            check_open_axes(indices.shape, shape, range(indices.ndim))
        elif indices.size:
            for end in (indices.min(), indices.max()):
                self._place(end, axis, is_literal and end < 0)

    def _place(
        self, index: Any, axis: int, is_literal: bool, is_end: bool = False, clips: bool = False
    ) -> int | None:
        if index is None or (is_literal and clips):
            return index and int(index)
        size, given = self.data.shape[axis], int(numbers.cast(index, I32))
        place = given + size if is_literal else given
        if not 0 <= place < size + is_end:
            where = f"a slice of `{self.name}`" if self.is_view else f"`{self.name}`"
            where = f"axis {axis} of {where}" if self.data.ndim > 1 else where
            what = "slice bound" if is_end else "index"
            hint = "; only a compile-time negative index counts from the end"
            raise RunError(
                f"{what} {given} is out of range for {where}, of size {size}"
                + hint * (given < 0 and not is_literal)
            )
        return place

    def view(self, index: tuple[Any, ...]) -> Array:
        return self.through(itemgetter(index))

    def through(self, make: Callable[[NDArray], NDArray], data: NDArray | None = None) -> Array:
        """The view that a function makes. `data` is what it gives for the data, if known."""
        written = None if self.written is None else make(self.written)
        data = make(self.data) if data is None else data
        view = Array(self.name, data, written, self.marks and self.marks.through(make))
        view.is_view = True
        return view

    T = property(lambda self: self.through(np.transpose))
    mT = property(lambda self: self.through(np.matrix_transpose))

    def load(self, index: Any) -> Any:
        if self.marks:
            self.marks.touch(index, self.name, writes=False)
        if self.defined is not None and not self.defined[index]:
            raise self._undefined(index)
        return self.elements[index]

    def store(self, index: Any, value: Any) -> None:
        if self.marks:
            self.marks.touch(index, self.name, writes=True)
        self.data[index] = self.cast(value)
        if self.defined is not None:
            self.defined[index] = True

    def _undefined(self, index: Any) -> RunError:
        place = ", ".join(map(str, index)) if isinstance(index, tuple) else index
        element = f"`{self.name}[{place}]`"
        if self.is_view:
            element = f"element [{place}] of this slice of `{self.name}`"
        return RunError(f"{element} is read before it is written")

    def check_read(self, index: Any = ...) -> None:
        if self.marks:
            self.marks.touch(index, self.name, writes=False)
        if self.written is not None and not self.written[index].all():
            missing = np.zeros_like(self.written)
            missing[index] = ~self.written[index]
            raise self._undefined(tuple(np.argwhere(missing)[0].tolist()))

    def gather(self, index: Any) -> Any:
        with _as_run_errors():
            self.check_read(index)
            return self.data[index]

    def scatter(self, index: Any, source: Any, open_axes: Collection[int] = ()) -> None:
        """`self[index] = source`. Its `open_axes`, counted from the last, do not stretch."""
        if numbers.is_number(source):
            values = numbers.cast(source, self.element)
        else:
            values = _values_of(source, self.element, reads=bool(self.data.size))
        with _as_run_errors():
            if open_axes or (index is ... and np.ndim(values)):
                shape = self.data[index].shape
                longer = {n for n, size in enumerate(np.shape(values)[::-1]) if size != 1}
                check_open_axes(np.shape(values), shape, {*open_axes, *longer})
            if self.marks:
                self.marks.touch(index, self.name, writes=True)
            self.data[index] = values
        if self.written is not None:
            self.written[index] = True


def check_open_axes(shape: Sequence[int], wanted: Sequence[int], axes: Iterable[int]) -> None:
    """An axis of run-time length does not stretch. The axes count from the last."""
    for axis in axes:
        have, want = (each[-1 - axis] if axis < len(each) else 1 for each in (shape, wanted))
        if have != want:
            raise RunError(BAD_LENGTHS.format(have, want))


@contextmanager
def _as_run_errors() -> Iterator[None]:
    try:
        yield
    except (ValueError, IndexError) as error:
        raise RunError(str(error)) from None


def _values_of(source: Any, dtype: NumberType, reads: bool = True) -> NDArray:
    if isinstance(source, Array):
        if reads:
            source.check_read()
        return numbers.cast_array(source.data, dtype)
    if isinstance(source, list | tuple) and any(
        isinstance(x, Array | list | tuple) for x in source
    ):
        return np.array([_values_of(item, dtype, reads) for item in source])
    return library.converted(source.array if isinstance(source, library.Table) else source, dtype)


def _as_indices(part: Any) -> Any:
    """An array, if a part of a subscript holds several indices."""
    if isinstance(part, Array):
        return part.gather(...)
    if isinstance(part, library.Table):
        return part.array
    if isinstance(part, list | tuple | range):
        return np.array([_as_indices(item) for item in part], None if len(part) else int)
    return part


def _axes_spanned(part: Any) -> int:
    is_mask = isinstance(part, np.ndarray) and part.dtype == bool
    return part.ndim if is_mask else int(part is not None and part is not ...)


# A `__getattr__` would do this too, but would slow down the reading of every other attribute.
_OPERATORS = [name for name, member in vars(NDArrayOperatorsMixin).items() if callable(member)]
for _name in (*_OPERATORS, *dir(np.ndarray)):
    if _name in _OPERATORS or not (_name.startswith("_") or hasattr(Array, _name)):
        setattr(Array, _name, property(attrgetter(f"data.{_name}")))
