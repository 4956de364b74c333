"""The functions behind the operations that compute in double precision, on scalars or arrays."""

import ctypes
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np


def _from_c(name: str, arity: int = 1) -> Callable[..., Any]:
    """One that NumPy lacks. Python's `math` raises on some operands, and rounds others apart."""

    @cache
    def found() -> Callable[..., float]:
        prototype = ctypes.CFUNCTYPE(ctypes.c_double, *[ctypes.c_double] * arity)
        return prototype((name, ctypes.CDLL(None)))

    return np.vectorize(lambda *args: found()(*args), [np.float64])


def _ldexp(x: Any, exponent: Any) -> Any:
    return np.ldexp(x, np.fmin(np.fmax(exponent, -4096), 4096).astype(np.int32))


_NUMPY = """floor ceil trunc rint copysign sqrt cbrt hypot exp exp2 expm1 log log2 log10 log1p
sin cos tan asin acos atan atan2 sinh cosh tanh asinh acosh atanh"""

# By the `function` of each operation.
REAL_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: getattr(np, name) for name in _NUMPY.split()},
    **{name: _from_c(name) for name in ("erf", "erfc", "lgamma", "logb")},
    "gamma": _from_c("tgamma"),
    "floordiv": np.floor_divide,
    "mod": np.remainder,
    "truncmod": np.fmod,
    "nearmod": _from_c("remainder", 2),
    "pow": np.power,
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "ldexp": _ldexp,
    "nextafter": lambda x, toward: np.nextafter(np.float32(x), np.float32(toward)),
}
