"""How NumPy's types map to the chip's. Both modes use these rules."""

from typing import Any

import numpy as np

from pir.errors import CompileError
from pir.lang.library import dtype_named
from tungsten.number_types import F32, NumberType

NO_COMPLEX = (
    "the chip has no complex numbers; keep the real and the imaginary parts in separate arrays"
)


def narrowed(dtype: Any) -> NumberType:
    """A 64-bit type stands for the 32-bit one, and `float16` for `float32`."""
    try:
        given = np.dtype(dtype)
    except TypeError:
        raise CompileError(f"{dtype!r} is not a type of number") from None
    if given.kind == "c":
        raise CompileError(NO_COMPLEX)
    if given.kind in "iu" and given.itemsize > 4:
        given = np.dtype(f"{given.kind}4")
    return F32 if given.kind == "f" else dtype_named(given)


def loop_of(ufunc: np.ufunc, operands: list[Any], asked: Any) -> tuple[np.dtype[Any], ...]:
    """NumPy's types for the operands and the results. `asked` is the call's `dtype`."""
    signature = (None,) * ufunc.nin + (None if asked is None else np.dtype(asked),) * ufunc.nout
    return ufunc.resolve_dtypes((*operands, *[None] * ufunc.nout), signature=signature)


def summed(dtype: np.dtype[Any], asked: Any = None) -> np.dtype[Any]:
    """The type of a sum or a product of elements."""
    return np.result_type(np.zeros(1, dtype).sum(dtype=asked))


def real(asked: Any = None) -> np.dtype[Any]:
    """The type of a mean."""
    return np.dtype(float if asked is None else asked)
