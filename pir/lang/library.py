"""What kernels import from `pir`.

The front end and the direct call each recognise these functions and give them their meaning.
Those that need a running kernel only carry a signature and a description here.
"""

from __future__ import annotations

import builtins
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NoReturn

import numpy as np

from pir.errors import CompileError
from pir.lang import numbers, operators
from pir.lang.limits import MAX_ELEMENTS
from tungsten.number_types import F32, I32, U32, NumberType


@dataclass(frozen=True, eq=False)
class ScalarType:
    """A number type as kernels name it. Calling it converts; NumPy takes it as a dtype."""

    type: NumberType

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.type.numpy

    def __call__(self, number: Any) -> Any:
        if not numbers.is_number(number):
            raise CompileError(f"{self} converts one number, not a {type(number).__name__}")
        with np.errstate(all="ignore"):
            return self.dtype.type(numbers.cast(number, self.type))

    def __or__(self, other: Any) -> Any:
        """For annotations such as `pir.f32 | None`."""
        return self.dtype.type | other

    def __repr__(self) -> str:
        return f"pir.{self.type}"


SCALAR_TYPES = i32, u32, f32, boolean, i8, i16, u8, u16 = tuple(map(ScalarType, NumberType))
_BY_DTYPE = {type.numpy: type for type in NumberType}


def dtype_named(dtype: Any) -> NumberType:
    """The chip's type for a `pir` type, a NumPy dtype, `int`, `float` or `bool`."""
    if dtype is int or dtype is float:
        return I32 if dtype is int else F32
    if isinstance(dtype, ScalarType | np.dtype | type) and np.dtype(dtype).kind in "biuf":
        name = _BY_DTYPE.get(np.dtype(dtype).newbyteorder("="))
        if name:
            return name
    choices = ", ".join(map(repr, SCALAR_TYPES))
    raise CompileError(f"{dtype!r} is not a type of the chip; use one of {choices}")


def _math_function(name: str) -> Callable[[Any], Any]:
    def function(x: Any) -> Any:
        with np.errstate(all="ignore"):
            return numbers.ON_FLOATS[name](np.float32(x))

    function.__name__ = function.__qualname__ = name
    function.__doc__ = f"The double-precision `{name}` of an `f32`, rounded to `f32`."
    return function


exp, log, sqrt, tanh, sigmoid, sin, cos, floor = map(
    _math_function, ("exp", "log", "sqrt", "tanh", "sigmoid", "sin", "cos", "floor")
)


def _only_in_kernels(name: str) -> NoReturn:
    raise CompileError(
        f"{name} works only in a kernel; mark the function that calls it with @pir.kernel or "
        "@pir.func"
    )


Par = int | Literal["lanes"]  # "lanes": as many as the chip has


def range(*bounds: Any, par: Par = 1, sequential: bool = False) -> Iterable[int]:
    """Python's `range`, as a loop of the chip.

    `par` gives an innermost loop SIMD lanes, and an outer loop copies of its body. With
    `sequential`, an iteration starts only after the one before it has ended.
    """
    return builtins.range(*bounds)


@dataclass(frozen=True)
class Static:
    items: Iterable[Any]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.items)


def static(iterable: Iterable[Any]) -> Static:
    """Unrolls the `for` loop over `iterable` at compile time."""
    return Static(iterable)


def sram(dtype: Any, *shape: int) -> Any:
    """A fresh scratchpad, whose elements are undefined until they are written."""
    _only_in_kernels("pir.sram")


@dataclass(frozen=True, eq=False)
class Table:
    """The elements of a `pir.lut`."""

    array: np.ndarray[Any, Any]
    wrapped: int = 0  # a negative number that a table of u32s was given, if there is one

    def __getattr__(self, name: str) -> Any:
        if name not in ("shape", "size", "ndim", "dtype", "itemsize"):
            raise AttributeError(f"a table has no attribute `{name}`")
        return getattr(self.array, name)

    def __len__(self) -> int:
        return len(self.array)

    @cached_property
    def T(self) -> Table:
        return Table(self.array.T)


def is_table(items: Any) -> bool:
    """Whether it is an array, or nested lists, of numbers."""
    try:
        array = np.asarray(items)
    except ValueError:
        return False
    huge = array.dtype.kind == "O" and all(map(numbers.is_number, array.flat))
    return array.ndim > 0 and (array.dtype.kind in "biuf" or huge)


def _as_array(items: Any) -> np.ndarray[Any, Any]:
    if np.ma.isMaskedArray(items):
        raise CompileError("a table cannot be a masked array; give its filled(value)")
    array = np.asarray(items)
    if array.dtype.kind in "Of" and not isinstance(items, np.ndarray):
        # NumPy makes objects of huge integers, and floats of huge ones beside negative ones.
        objects = np.array(items, object)
        is_whole = not any(isinstance(x, float | np.floating) for x in objects.flat)
        return objects if is_whole and objects.size else array.astype(np.float64)
    return array


def converted(items: Any, dtype: NumberType) -> np.ndarray[Any, Any]:
    """An array, or nested lists, of numbers as stores would convert them."""
    array = _as_array(items)
    if dtype.limits and array.dtype.kind in "iuO":
        for end in (array.min(initial=0), array.max(initial=0)):
            operators.check_size(numbers, int(end))
    return numbers.cast_array(array.astype(float) if array.dtype.kind == "O" else array, dtype)


def lut(array: Any) -> Any:
    """A constant table. Floats become `f32`, and 64-bit integers `i32` or, if need be, `u32`."""
    if not is_table(array):
        raise CompileError("pir.lut takes an array, or nested lists, of compile-time numbers")
    table = _as_array(array)
    if table.size > MAX_ELEMENTS:
        raise CompileError(f"a table may have {MAX_ELEMENTS:,} elements, not {table.size:,}")
    if table.dtype.kind == "f":
        return Table(converted(table, F32))
    if table.dtype.itemsize < 8:
        return Table(converted(table, dtype_named(table.dtype)))
    dtype = numbers.type_of(table.max(initial=0))
    return Table(converted(table, dtype), int(table.min(initial=0)) if dtype is U32 else 0)


def copy(dst: Any, src: Any, par: Par = 16) -> None:
    """`dst[...] = src`, moving up to `par` elements a cycle."""
    _only_in_kernels("pir.copy")


class Fifo:
    """A queue between tasks. One task puts, and each task that gets sees every element."""

    def put(self, value: Any) -> None:
        """Adds an element, waiting for room."""
        _only_in_kernels("put")

    def get(self) -> Any:
        """Takes the oldest element, waiting for one."""
        _only_in_kernels("get")

    def peek(self) -> Any:
        """Reads the oldest element and leaves it, waiting for one."""
        _only_in_kernels("peek")


def fifo(dtype: Any, depth: int) -> Fifo:
    """An empty FIFO that holds `depth` elements."""
    _only_in_kernels("pir.fifo")


@dataclass(frozen=True, eq=False)
class TaskCall:
    function: Callable[..., Any]
    args: tuple[Any, ...]
    keywords: dict[str, Any]
    at: tuple[int, int] | None
    daemon: bool


def task(
    fn: Callable[..., Any],
    /,
    *args: Any,
    at: tuple[int, int] | None = None,
    daemon: bool = False,
    **keywords: Any,
) -> TaskCall:
    """The call `fn(*args, **keywords)`, for `pir.parallel` to run.

    `at` pins its computation to the PCU at (x, y). A `daemon` streams from FIFOs to FIFOs for
    the rest of the kernel, and is not waited for.
    """
    if not callable(fn):
        raise CompileError("a task is a function; write pir.task(f, x), not pir.task(f(x))")
    if at is not None:
        pair = isinstance(at, tuple | list) and len(at) == 2
        if not pair or not all(isinstance(part, int | np.integer) and part >= 0 for part in at):
            raise CompileError("`at` must be (x, y): two compile-time integers, 0 or more")
        at = int(at[0]), int(at[1])
    return TaskCall(fn, args, keywords, at, bool(daemon))


def as_task(given: Any) -> TaskCall:
    """An argument of `pir.parallel`."""
    if isinstance(given, TaskCall):
        return given
    if isinstance(given, list | tuple | Iterator):
        raise CompileError("pir.parallel takes tasks one by one; write pir.parallel(*tasks)")
    if not callable(given):
        raise CompileError(
            "pir.parallel takes functions and pir.task(f, x), not the results of calls such as f(x)"
        )
    return task(given)


def parallel(*tasks: Callable[[], Any] | TaskCall) -> None:
    """Runs tasks at once, and waits for all but the daemons."""
    _only_in_kernels("pir.parallel")


@dataclass(frozen=True)
class Tracer:
    """Adds entries to a trace buffer on the tile that runs each statement."""

    key: str | int
    buffer_size: int

    def trace_string(self, s: str) -> None:
        _only_in_kernels("trace_string")

    def trace_u32(self, v: Any) -> None:
        _only_in_kernels("trace_u32")

    def trace_i32(self, v: Any) -> None:
        _only_in_kernels("trace_i32")

    def trace_f32(self, v: Any) -> None:
        _only_in_kernels("trace_f32")

    def trace_timestamp(self) -> None:
        _only_in_kernels("trace_timestamp")


def trace(key: str | int, buffer_size: int = 100) -> Tracer:
    """A trace buffer that keeps its first `buffer_size` entries."""
    if not isinstance(key, str | int | np.integer):
        raise CompileError("a trace's key must be a compile-time string or integer")
    if not isinstance(buffer_size, int | np.integer) or buffer_size < 1:
        raise CompileError("a trace's buffer_size must be a compile-time integer, 1 or more")
    return Tracer(key if isinstance(key, str) else int(key), int(buffer_size))
