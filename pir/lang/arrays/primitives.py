"""What the other functions are made of. The front end gives these their meaning.

Those that ONNX's operators use also work in plain Python, for the direct call of a model.
"""

from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import numpy as np

from pir.errors import CompileError


def refuse(message: str) -> NoReturn:
    raise CompileError(message)


def _staged() -> NoReturn:
    raise CompileError("this works only in a kernel")


def fixed(value: Any) -> Any:
    """The same number, or tuple of numbers, at compile time."""
    _staged()


def array(value: Any) -> Any:
    """The same array, number or nested lists as a run-time array."""
    return np.asarray(value)


def is_known(value: Any) -> bool:
    """Whether it is a compile-time value."""
    return True


def empty(shape: Any, dtype: Any, filled: bool = False) -> Any:
    """A new array. `filled` promises that each element will be written before it is read."""
    return np.empty(shape, dtype)


def tabulate(shape: Any, dtype: Any, function: Callable[..., Any]) -> Any:
    """A new array, each element of which is the function of its indices."""
    _staged()


def element(a: Any, indices: Sequence[Any]) -> Any:
    """An element, for indices that are surely in range."""
    _staged()


def each(function: Callable[..., Any], dtype: Any, *operands: Any) -> Any:
    """A new array, with a function of the operands' elements once they are broadcast."""
    return np.vectorize(function, [dtype])(*operands)


def fold(operator: str, factors: Sequence[Any], axes: Sequence[int], dtype: Any, keep: Any) -> Any:
    """Reduces the product of arrays that broadcast. With `keep`, the axes stay, with length 1."""
    _staged()


def count(a: Any, axes: Sequence[int]) -> Any:
    """The product of the lengths of these axes."""
    _staged()


def match(a: Any, axis: int, b: Any, other_axis: int, stretches: bool = False) -> None:
    """Requires two axes to have one length. If it `stretches`, either may have length 1."""
    _staged()


def assign(target: Any, value: Any, casts: bool = True) -> Any:
    """`target[...] = value`, giving the target. Unless it `casts`, a float cannot become an int."""
    _staged()


def permute(a: Any, axes: Sequence[int]) -> Any:
    """A view with the axes in this order."""
    _staged()


def reshape(a: Any, shape: Sequence[Any]) -> Any:
    """A view where NumPy gives one, or else a copy."""
    _staged()


def dense(a: Any) -> Any:
    """The same array if its elements follow one another in memory, or else a copy."""
    _staged()


def stretch(a: Any, shape: Sequence[Any]) -> Any:
    """A read-only view, broadcast to a shape."""
    _staged()


def slide(a: Any, axis: int, size: int) -> Any:
    """A read-only view with a new last axis, along a window that slides on `axis`."""
    _staged()


def diagonal(a: Any) -> Any:
    """A read-only view, in which one axis takes the place of the last two."""
    _staged()
