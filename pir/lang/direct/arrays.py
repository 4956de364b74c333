"""Memories in the direct call: NumPy arrays with the chip's bounds and conversions."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from functools import cache
from operator import attrgetter
from typing import Any

import numpy as np

from pir.errors import RunError
from pir.lang import library, numbers
from pir.lang.direct.casts import CASTS
from pir.lang.direct.races import Marks
from pir.lang.notes import BAD_STEP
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
    """A memory, or a view of one. In a debugger it indexes and prints as a NumPy array does."""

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

    def checked(self, index: Any, from_end: Collection[tuple[int, int]]) -> tuple[Any, ...]:
        """A subscript that NumPy may apply: in range, and with no negative number in it."""
        parts = list(index) if isinstance(index, tuple) else [index]
        spanned = sum(part is not None and part is not ... for part in parts)
        axis = 0
        for position, part in enumerate(parts):
            if part is ...:
                axis += self.data.ndim - spanned
            elif part is not None:
                negative = (position, 0) in from_end, (position, 1) in from_end
                if isinstance(part, slice):
                    step = 1 if part.step is None else numbers.cast(part.step, I32)
                    if step <= 0 and (position, 2) not in from_end:
                        raise RunError(BAD_STEP.format(step))
                    start = self._place(part.start, axis, negative[0], is_end=step > 0)
                    parts[position] = slice(
                        start, self._place(part.stop, axis, negative[1], True), step
                    )
                else:
                    parts[position] = self._place(part, axis, negative[0], is_end=False)
                axis += 1
        return tuple(parts)

    def _place(self, index: Any, axis: int, from_end: bool, is_end: bool) -> int | None:
        if index is None:
            return None
        size, given = self.data.shape[axis], int(numbers.cast(index, I32))
        place = given + size if from_end else given
        if not 0 <= place < size + is_end:
            where = f"a slice of `{self.name}`" if self.is_view else f"`{self.name}`"
            where = f"axis {axis} of {where}" if self.data.ndim > 1 else where
            what = "slice bound" if is_end else "index"
            hint = "; only a compile-time negative index counts from the end"
            raise RunError(
                f"{what} {given} is out of range for {where}, of size {size}"
                + hint * (given < 0 and not from_end)
            )
        return place

    def view(self, index: tuple[Any, ...]) -> Array:
        written = None if self.written is None else self.written[index]
        view = Array(self.name, self.data[index], written, self.marks and self.marks.view(index))
        view.is_view = True
        return view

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

    def fill(self, source: Any, stretched: Collection[int]) -> None:
        """`self[...] = source`. `stretched` holds the axes, from the last, that may broadcast."""
        if numbers.is_number(source):
            values = numbers.cast(source, self.element)
        else:
            if not isinstance(source, Array):
                items = source.array if isinstance(source, library.Table) else source
                source = Array("table", library.converted(items, self.element))
            self._check_shape(source, stretched)
            if not self.data.size:
                return
            if source.marks:
                source.marks.touch(..., source.name, writes=False)
            if source.written is not None and not source.written.all():
                raise source._undefined(tuple(np.argwhere(~source.written)[0].tolist()))
            values = numbers.cast_array(source.data, self.element)
        if self.marks:
            self.marks.touch(..., self.name, writes=True)
        self.data[...] = values
        if self.written is not None:
            self.written[...] = True

    def _check_shape(self, source: Array, stretched: Collection[int]) -> None:
        for axis in range(max(self.data.ndim, source.data.ndim)):
            have, want = (
                a.data.shape[-1 - axis] if axis < a.data.ndim else 1 for a in (source, self)
            )
            if have != want and axis not in stretched:
                raise RunError(f"a slice of length {have} cannot be copied to one of length {want}")


# A `__getattr__` would do this too, but would slow down the reading of every other attribute.
for _name in dir(np.ndarray):
    if not _name.startswith("_") and not hasattr(Array, _name):
        setattr(Array, _name, property(attrgetter(f"data.{_name}")))
