"""The functions on numbers that take several operations, written in the kernel language.

Both modes inline them, and blame the caller's line for all that they do.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from pir.lang import numbers, operators
from pir.lang.library import u32
from pir.lang.marks import func
from tungsten.number_types import F32, U32


@dataclass(frozen=True)
class Operator:
    """One of `operators.operate`'s, as a function."""

    name: str

    def __call__(self, *operands: Any) -> Any:
        return operators.operate(numbers, self.name, *operands)


# By the function that each stands for.
COMPOSED: dict[Any, Callable[..., Any]] = {}


def _stands_for(*functions: Any) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    def register(composed: Callable[..., Any]) -> Callable[..., Any]:
        COMPOSED.update(dict.fromkeys(filter(None, functions), func(composed)))
        return composed

    return register


def _short(composed: Callable[..., Any], *functions: Any) -> None:
    _stands_for(*functions)(composed)


type_of, whole, logb = map(Operator, ("type_of", "whole", "logb"))
floor, ceil, trunc, rint = map(Operator, ("floor", "ceil", "trunc", "rint"))
add, mul, both, either, hypot = map(Operator, ("add", "mul", "and", "or", "hypot"))
least, greatest, minimum, maximum = map(Operator, ("min", "max", "minimum", "maximum"))

# Over sequences

_short(lambda *given: least(*(given if given[1:] else given[0])), min)
_short(lambda *given: greatest(*(given if given[1:] else given[0])), max)
_short(lambda items: minimum(*items), np.min, np.amin)
_short(lambda items: maximum(*items), np.max, np.amax)
_short(lambda items, start=0: add(start, *items), sum)
_short(lambda items: add(0, *items), np.sum)
_short(lambda items: add(0.0, *items), math.fsum)
_short(lambda items, *, start=1: mul(start, *items), math.prod, np.prod)
_short(lambda items: either(False, *[bool(x) for x in items]), any, np.any)
_short(lambda items: both(True, *[bool(x) for x in items]), all, np.all)
_short(lambda p, q: math.hypot(*[float(x) - y for x, y in zip(p, q, strict=True)]), math.dist)
_short(
    lambda p, q: add(0, *[x * y for x, y in zip(p, q, strict=True)]), getattr(math, "sumprod", None)
)
OVER_SEQUENCES = frozenset(COMPOSED)


# Rounding. It leaves an integer alone, which may have more bits than an f32.


@func
def _rounded(rounding: Operator, x: Any) -> Any:
    return rounding(x) if type_of(x) is F32 else x


_short(lambda x: _rounded(floor, x), np.floor)
_short(lambda x: _rounded(ceil, x), np.ceil)
_short(lambda x: _rounded(trunc, x), np.trunc, np.fix)
_short(lambda x: whole(_rounded(floor, x)), math.floor)
_short(lambda x: whole(_rounded(ceil, x)), math.ceil)
_short(lambda x: whole(x), math.trunc)


@_stands_for(np.round, np.around)
def _to_decimals(x: Any, decimals: Any = 0) -> Any:
    if type_of(x) is F32:
        if decimals < 0:
            return rint(x / 10.0**-decimals) * 10.0**-decimals
        return rint(x * 10.0**decimals) / 10.0**decimals
    if decimals >= 0:
        return x
    step = 10**-decimals
    count, rest = x // step, x % step
    return (count + (rest + count % 2 > step // 2)) * step


@_stands_for(round)
def _round(number: Any, ndigits: Any = None) -> Any:
    return whole(_rounded(rint, number)) if ndigits is None else _to_decimals(number, ndigits)


@_stands_for(math.modf, np.modf)
def _modf(x: Any) -> Any:
    return np.copysign(0.0 if math.isinf(x) else x - trunc(x), x), trunc(x)


# Signs, classes and the parts of a float

_short(lambda x: abs(float(x)), math.fabs, np.fabs)
_short(lambda x: x != x, math.isnan, np.isnan)
_short(lambda x: abs(x) == math.inf, math.isinf, np.isinf)
_short(lambda x: abs(x) < math.inf, math.isfinite, np.isfinite)
_short(lambda x: x == math.inf, np.isposinf)
_short(lambda x: x == -math.inf, np.isneginf)
_short(lambda x: np.copysign(1.0, x) < 0, np.signbit)
_short(lambda x: x, np.real, np.conjugate)
_short(lambda x: 0.0 if type_of(x) is F32 else 0, np.imag)
_short(lambda x: x if type_of(x) is F32 and x != x else (x > 0) - (x < 0), np.sign)
_short(lambda x, at_zero: float(at_zero if x == 0 else x if x != x else x > 0), np.heaviside)
_short(lambda x: np.nextafter(x, -math.inf if x < 0 else math.inf) - x, np.spacing)
_short(lambda x: math.inf if math.isinf(x) else np.spacing(abs(x)), math.ulp)
_LARGEST = float(np.finfo(np.float32).max)


@_stands_for(math.frexp, np.frexp)
def _frexp(x: Any) -> Any:
    exponent = int(logb(x)) + 1 if x != 0 and math.isfinite(x) else 0
    return np.ldexp(x, -exponent), exponent


@_stands_for(np.nan_to_num)
def _finite(x: Any, *, nan: Any = 0.0, posinf: Any = _LARGEST, neginf: Any = -_LARGEST) -> Any:
    if type_of(x) is not F32:
        return x
    return nan if x != x else posinf if x == math.inf else neginf if x == -math.inf else x


# Choosing and comparing

_short(lambda condition, x, y: x if condition else y, np.where)
_short(lambda x, y: y if type_of(x) is F32 and x != x else min(x, y), np.fmin)
_short(lambda x, y: y if type_of(x) is F32 and x != x else max(x, y), np.fmax)
_short(lambda x: not x, np.logical_not)
_short(lambda x, y: bool(x) & bool(y), np.logical_and)
_short(lambda x, y: bool(x) | bool(y), np.logical_or)
_short(lambda x, y: bool(x) ^ bool(y), np.logical_xor)


@_stands_for(np.clip)
def _clip(x: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None) -> Any:
    raised = maximum(x, *[low for low in (a_min, min) if low is not None])
    return minimum(raised, *[high for high in (a_max, max) if high is not None])


@_stands_for(math.isclose)
def _is_close(a: Any, b: Any, *, rel_tol: Any = 1e-9, abs_tol: Any = 0.0) -> Any:
    gap = _gap(a, b)
    return a == b or (gap < math.inf and gap <= max(rel_tol * max(abs(a), abs(b)), abs_tol))


@_stands_for(np.isclose)
def _is_near(a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8, equal_nan: Any = False) -> Any:
    near = math.isfinite(b) and _gap(a, b) <= atol + rtol * abs(float(b))
    return a == b or near or (bool(equal_nan) and a != a and b != b)


@func
def _gap(a: Any, b: Any) -> Any:
    if type_of(a) is F32 or type_of(b) is F32:
        return abs(a - b)
    return u32(max(a, b) - min(a, b))


# Arithmetic

_short(lambda x: x * x, np.square)
_short(lambda x: 1 / x if type_of(x) is F32 else x * (abs(x) == 1), np.reciprocal)
_short(lambda x, y: (x // y, x % y), divmod, np.divmod)
_short(lambda x, y: float(x) ** y, math.pow, np.float_power)
_short(lambda x, y, z: float(x) * y + z, getattr(math, "fma", None))
_short(lambda x, base: math.log2(x) / math.log2(base), math.log)
_short(lambda *sides: hypot(0.0, *sides), math.hypot)
_short(lambda x: x * (180 / math.pi), math.degrees, np.degrees, np.rad2deg)
_short(lambda x: x * (math.pi / 180), math.radians, np.radians, np.deg2rad)
_short(lambda x: 1.0 if x == 0 else np.sin(math.pi * x) / (math.pi * x), np.sinc)


@_stands_for(np.logaddexp)
def _log_add_exp(x: Any, y: Any) -> Any:
    return maximum(x, y) + np.log1p(1.0 if x == y else np.exp(-abs(float(x) - y)))


@_stands_for(np.logaddexp2)
def _log_add_exp2(x: Any, y: Any) -> Any:
    return maximum(x, y) + np.log1p(1.0 if x == y else np.exp2(-abs(float(x) - y))) / math.log(2)


# Integers


@func
def _magnitude(integer: Any) -> Any:
    return abs(integer) | u32(0)


@_stands_for(np.fmod)
def _truncated_remainder(x: Any, y: Any) -> Any:
    if type_of(x) is F32 or type_of(y) is F32:
        return math.fmod(x, y)
    rest = _magnitude(x) % _magnitude(y)
    return rest if type_of(x) is U32 else np.int32(rest) * np.sign(x)


@_stands_for(math.gcd, np.gcd)
def _gcd(*integers: Any) -> Any:
    divisor = _magnitude(integers[0])
    for integer in integers[1:]:
        rest = _magnitude(integer)
        while rest:
            divisor, rest = rest, divisor % rest
    return int(divisor)


@_stands_for(math.lcm, np.lcm)
def _lcm(*integers: Any) -> Any:
    multiple = _magnitude(integers[0])
    for integer in integers[1:]:
        multiple *= _magnitude(integer) // _gcd(multiple, integer)
    return int(multiple)


@_stands_for(math.isqrt)
def _isqrt(n: Any) -> Any:
    assert n >= 0, "isqrt takes no negative number"
    square = _magnitude(n)
    root = min(u32(math.sqrt(square)), 0xFFFF)  # an f32's root may be one too large
    return np.int32(root - (root * root > square))


@_stands_for(math.perm, math.factorial)
def _permutations(n: Any, k: Any = None) -> Any:
    k = n if k is None else k
    assert n >= 0 and k >= 0, "a negative number has no factorial"
    count = u32(k <= n)
    for i in range(min(k, n)):
        count *= n - i
    return int(count)


@_stands_for(math.comb)
def _combinations(n: Any, k: Any) -> Any:
    assert n >= 0 and k >= 0, "a negative number has no factorial"
    count = u32(k <= n)
    for i in range(min(k, n - k) if k <= n else 0):
        # In two parts, so that no product is much larger than the result.
        count = count // (i + 1) * (n - i) + count % (i + 1) * (n - i) // (i + 1)
    return int(count)


@_stands_for(np.bitwise_count)
def _bit_count(integer: Any) -> Any:
    x = _magnitude(integer)
    pairs = x - (x >> 1 & 0x55555555)
    fours = (pairs & 0x33333333) + (pairs >> 2 & 0x33333333)
    return np.int32((fours + (fours >> 4) & 0x0F0F0F0F) * 0x01010101 >> 24)
