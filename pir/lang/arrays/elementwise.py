"""The functions that work element by element, and are not ufuncs."""

from typing import Any

import numpy as np

from pir.lang.arrays.primitives import assign, each, refuse
from pir.lang.arrays.registry import Array, Fixed, short, stands_for
from pir.lang.library import SCALAR_TYPES
from pir.lang.marks import func


@func
def into(out: Any, result: Any) -> Any:
    """Does what `out=` asks for."""
    return (
        result if out is None else assign(out[0] if isinstance(out, tuple) else out, result, False)
    )


@func
def converted(a: Any, dtype: Any) -> Any:
    """A new array."""
    return each(lambda x: x, dtype, a)


@stands_for(np.astype, "astype")
def _as_type(a: Array, dtype: Any, *, copy: Fixed = True) -> Any:
    return converted(a, dtype) if copy or a.dtype != dtype else a


def _as_a_conversion(dtype: Any) -> None:
    short(lambda a: np.asarray(a, dtype), dtype)


for _dtype in (*SCALAR_TYPES, *(t.dtype.type for t in SCALAR_TYPES), np.int64, np.uint64):
    _as_a_conversion(_dtype)
_as_a_conversion(np.float64)
_as_a_conversion(np.float16)


@stands_for(np.where)
def _where(condition: Any, x: Any = None, y: Any = None) -> Any:
    if x is None or y is None:
        refuse(
            "the shape of `np.where(condition)` depends on data; write `np.where(condition, x, y)`"
            ", or assign under the mask, as in `a[condition] = 0`"
        )
    dtype = np.result_type(x, y)
    return each(np.where, dtype, condition, converted(x, dtype), converted(y, dtype))


@stands_for(np.select)
def _select(condlist: Any, choicelist: Any, default: Any = 0) -> Any:
    chosen = default
    for condition, choice in zip(condlist[::-1], choicelist[::-1], strict=True):
        chosen = np.where(condition, choice, chosen)
    return chosen


@stands_for(np.clip, "clip")
def _clip(
    a: Array,
    a_min: Any = None,
    a_max: Any = None,
    out: Any = None,
    *,
    min: Any = None,
    max: Any = None,
) -> Any:
    low, high = min if a_min is None else a_min, max if a_max is None else a_max
    dtype = np.result_type(a, *[end for end in (low, high) if end is not None])
    raised = a if low is None else each(np.maximum, dtype, a, low)
    return into(
        out, converted(raised, dtype) if high is None else each(np.minimum, dtype, raised, high)
    )


@stands_for(np.round, np.around, "round")
def _round(a: Array, decimals: Fixed = 0, out: Any = None) -> Any:
    return into(out, each(lambda x: np.round(x, decimals), a.dtype, a))


@stands_for(np.nan_to_num)
def _finite(x: Array, *, nan: Any = 0.0, posinf: Any = None, neginf: Any = None) -> Any:
    largest = float(np.finfo(np.float32).max)
    top, bottom = largest if posinf is None else posinf, -largest if neginf is None else neginf
    return each(lambda item: np.nan_to_num(item, nan=nan, posinf=top, neginf=bottom), x.dtype, x)


@stands_for(np.isclose)
def _is_close(a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8, equal_nan: Fixed = False) -> Any:
    return each(lambda x, y: np.isclose(x, y, rtol, atol, equal_nan), bool, a, b)


short(lambda *args, **options: np.all(np.isclose(*args, **options)), np.allclose)
short(lambda a1, a2: np.shape(a1) == np.shape(a2) and np.all(np.equal(a1, a2)), np.array_equal)
short(lambda x: each(np.isposinf, bool, x), np.isposinf)
short(lambda x: each(np.isneginf, bool, x), np.isneginf)
short(lambda x: each(np.sinc, float, x), np.sinc)
short(lambda x: np.trunc(x), np.fix)
short(lambda x: np.absolute(x), abs)
short(lambda base, exp: np.power(base, exp), pow)
short(lambda x, y: np.divmod(x, y), divmod)
short(lambda val: val, np.real)


@stands_for(np.polyval)
def _polynomial(p: Array, x: Any) -> Any:
    value = np.zeros_like(x)
    for coefficient in list(p):
        value = value * x + coefficient
    return value
