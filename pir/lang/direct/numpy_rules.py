"""NumPy's functions as a 32-bit chip has them. The caller converts what they give.

Operands are narrowed, and a function is rounded from double precision. Sums are made in double
precision, so that they are a sound reference at any length.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from pir.lang import library, numbers
from pir.lang.arrays.dtypes import loop_of, narrowed
from tungsten.runtime.real_functions import REAL_FUNCTIONS

Function = Callable[..., Any]

_SUMS = (
    *(np.sum, np.nansum, np.trace, np.mean, np.average, np.var, np.std, np.cov, np.corrcoef, sum),
    *(np.matmul, np.dot, np.vdot, np.inner, np.tensordot, np.einsum, np.convolve, np.bincount),
    *(np.linalg.norm, np.linalg.cholesky),
    *(getattr(np.ndarray, name) for name in ("sum", "trace", "mean", "var", "std", "dot")),
)
_COMPARISONS = (np.less, np.less_equal, np.greater, np.greater_equal, np.equal, np.not_equal)
# These lose nothing by staying in single precision.
_IN_SINGLE = (
    *(np.add, np.subtract, np.multiply, np.divide, np.sqrt, np.square, np.negative, np.absolute),
    *(np.nextafter, np.spacing, *_COMPARISONS),
)
_WORST_ROUNDING = 1e-4  # of a sum on the chip, as a share of the sum of magnitudes


def narrow_version(function: Any, rounding: np.random.Generator | None) -> Function:
    """With `rounding`, sums are off by as much as another order could make them."""
    if function in _SUMS:
        return partial(_summed, _OWN.get(function, function), rounding)
    if isinstance(function, np.ufunc):
        return partial(_ufunc, function)
    if function is np.ufunc.reduce:
        return lambda ufunc, array, axis=0, **options: narrow_version(
            _REDUCERS.get(ufunc, ufunc.reduce), rounding
        )(array, axis, **options)
    if function is np.ufunc.outer:
        return lambda ufunc, a, b, **options: _ufunc(
            ufunc, np.asarray(a)[(..., *[None] * np.ndim(b))], b, **options
        )
    if function is np.histogram:
        return partial(_histogram, rounding)
    if function in _LIBRARY:
        return lambda x: _rounded(REAL_FUNCTIONS[function.__name__], x)
    if isinstance(function, library.ScalarType) or (
        isinstance(function, type) and issubclass(function, np.generic)
    ):
        return partial(_as_array, dtype=function)
    return partial(_with_arguments, in_32_bits, _OWN.get(function, function))


def _with_arguments(convert: Function, function: Function, /, *args: Any, **options: Any) -> Any:
    return function(*map(convert, args), **{key: convert(x) for key, x in options.items()})


def in_32_bits(value: Any) -> Any:
    """Of an operand, or a type. Python's own floats take the type of what they meet."""
    if isinstance(value, type | np.dtype) and np.dtype(value).kind == "f":
        return np.float32
    if isinstance(value, list) and not any(isinstance(item, np.ndarray) for item in value):
        array = np.asarray(value) if library.is_table(value) else None
        return array.astype(np.float32) if array is not None and array.dtype.kind == "f" else value
    if type(value) in (list, tuple):
        return type(value)(map(in_32_bits, value))
    is_real = isinstance(value, np.ndarray | np.generic) and value.dtype.kind == "f"
    return value.astype(np.float32, copy=False) if is_real else value


def _summed(
    function: Function, rounding: np.random.Generator | None, /, *args: Any, **options: Any
) -> Any:
    def disturbed(value: Any) -> Any:
        if (
            rounding is None
            or not isinstance(value, np.ndarray | np.floating)
            or value.dtype.kind != "f"
        ):
            return value
        return value * (1 + _WORST_ROUNDING * rounding.uniform(-1, 1, value.shape))

    def widened(value: Any) -> Any:
        value = in_32_bits(value)
        is_real = isinstance(value, np.ndarray) and value.dtype.kind == "f"
        return (
            np.float64
            if value is np.float32
            else disturbed(value.astype(float))
            if is_real
            else value
        )

    if (
        function is np.einsum
        and len(args) == 2
        and np.may_share_memory(view := function(*args), args[1])
    ):
        return view
    return disturbed(_with_arguments(widened, function, *args, **options))


def _rounded(function: Function, *operands: Any) -> Any:
    return np.float32(function(*(np.float32(x).astype(float) for x in operands)))


def _ufunc(ufunc: np.ufunc, /, *args: Any, dtype: Any = None, **_: Any) -> Any:
    operands = [x if type(x) in (int, float) else np.asarray(x) for x in args[: ufunc.nin]]
    types = [type(x) if type(x) in (int, float) else x.dtype for x in operands]
    loop = loop_of(ufunc, types, dtype)[: ufunc.nin]
    if all(each.kind != "f" for each in loop):
        return (
            _ON_INTEGERS.get(ufunc, ufunc)(*operands)
            if dtype is None
            else ufunc(*operands, dtype=dtype)
        )
    if ufunc in _COMPARISONS and any(np.ndim(x) and x.dtype.kind != "f" for x in operands):
        return ufunc(*(in_32_bits(x) if np.ndim(x) else x for x in operands))  # by value
    if ufunc is np.power and type(operands[1]) in (int, float) and operands[1] in (2, 0.5):
        ufunc, operands = np.square if operands[1] == 2 else np.sqrt, operands[:1]
    singles = [
        np.float32(x) if to.kind == "f" else x for x, to in zip(operands, loop, strict=False)
    ]
    if ufunc in _IN_SINGLE or ufunc in _ON_FLOATS:
        return _ON_FLOATS.get(ufunc, ufunc)(*singles)
    return ufunc(
        *(x.astype(float) if to.kind == "f" else x for x, to in zip(singles, loop, strict=False))
    )


def _minimum(a: Any, b: Any) -> Any:
    return np.where((b < a) | (b != b), b, a)  # of two zeros, the first


def _maximum(a: Any, b: Any) -> Any:
    return np.where((b > a) | (b != b), b, a)


def _log_add(exp: Function, scale: float, x: Any, y: Any) -> Any:
    term = np.where(x == y, np.float32(1), _rounded(exp, -abs(x - y)))
    return _maximum(x, y) + _rounded(np.log1p, term) / scale


def _sinc(x: Any) -> Any:
    angle = math.pi * np.float32(x)
    return np.where(x == 0, 1, _rounded(np.sin, angle) / angle)


def _clip(
    a: Any,
    a_min: Any = None,
    a_max: Any = None,
    out: None = None,
    *,
    min: Any = None,
    max: Any = None,
) -> Any:
    low, high = min if a_min is None else a_min, max if a_max is None else a_max
    if np.result_type(*(x for x in (a, low, high) if x is not None)).kind != "f":
        return np.clip(a, low, high)
    raised = np.float32(a) if low is None else _maximum(np.float32(a), np.float32(low))
    return raised.copy() if high is None else _minimum(raised, np.float32(high))


def _as_array(a: Any, dtype: Any = None, *, copy: Any = None, ndmin: int = 0) -> Any:
    array = np.array(a, copy=copy or None, ndmin=ndmin)
    is_ready = dtype is None or array.dtype == narrowed(dtype).numpy
    return array if is_ready else numbers.cast_array(array, narrowed(dtype))


def _python_sum(items: Any, start: Any = 0) -> Any:
    return start + items.sum(0) if isinstance(items, np.ndarray) else sum(items, start)


def _histogram(
    rounding: Any,
    a: Any,
    bins: Any = 10,
    range: Any = None,
    density: Any = False,
    weights: Any = None,
) -> Any:
    def totals(weights: Any) -> Any:
        return np.histogram(values, bins if np.ndim(bins) == 0 else edges, range, weights=weights)[
            0
        ]

    values = np.float32(a)
    edges = np.histogram_bin_edges(values, in_32_bits(bins), range)
    found = _summed(totals, rounding, weights)
    return found / np.diff(edges) / found.sum() if density else found, edges


def _bin_count(x: Any, weights: Any = None, minlength: int = 0) -> Any:
    if x.max(initial=0) >= minlength:
        raise ValueError("an item of `np.bincount` is outside its `minlength`")
    return np.bincount(x, weights, minlength)


_REDUCERS = {np.add: np.sum, np.multiply: np.prod}
_LIBRARY = (
    *(library.exp, library.log, library.sqrt, library.tanh),
    *(library.sigmoid, library.sin, library.cos, library.floor),
)
_ON_INTEGERS: dict[Any, Function] = {np.reciprocal: lambda x: x * (abs(x) == 1)}
# What the chip works out in several steps.
_ON_FLOATS: dict[Any, Function] = {
    **dict.fromkeys((np.degrees, np.rad2deg), lambda x: x * (180 / math.pi)),
    **dict.fromkeys((np.radians, np.deg2rad), lambda x: x * (math.pi / 180)),
    np.logaddexp: partial(_log_add, np.exp, 1),
    np.logaddexp2: partial(_log_add, np.exp2, math.log(2)),
    np.minimum: _minimum,
    np.maximum: _maximum,
}
_OWN: dict[Any, Function] = {
    **dict.fromkeys((np.asarray, np.asanyarray), _as_array),
    **dict.fromkeys((np.array, np.astype, np.ndarray.astype), partial(_as_array, copy=True)),
    **dict.fromkeys((np.clip, np.ndarray.clip), _clip),
    **dict.fromkeys(
        (np.prod, np.ndarray.prod),
        lambda a, *args, **options: np.prod(np.array(a, order="C"), *args, **options),
    ),
    np.full: lambda shape, fill_value, dtype=None: np.full(shape, fill_value),
    np.full_like: lambda a, fill_value, dtype=None, *, shape=None: np.full(
        a.shape if shape is None else shape, fill_value
    ),
    np.linspace: lambda start, stop, *args, **options: np.linspace(
        np.float32(start), np.float32(stop), *args, **options
    ),
    np.sinc: _sinc,
    np.bincount: _bin_count,
    sum: _python_sum,
    min: lambda items: items[0] if items[0] != items[0] else np.fmin.reduce(items),
    max: lambda items: items[0] if items[0] != items[0] else np.fmax.reduce(items),
    any: np.any,
    all: np.all,
    abs: partial(_ufunc, np.absolute),
    pow: partial(_ufunc, np.power),
    divmod: partial(_ufunc, np.divmod),
}
