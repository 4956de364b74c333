"""Each function on numbers means what its namesake in `math` or NumPy means."""

import itertools
import math
import operator

import numpy as np
import pytest

import pir
from pir.lang.functions import is_numeric_function
from tests.pir.lang.harness import agreed, fails, floats, ints, refused

REALS = floats(0, -0.0, 0.25, -0.75, 1, 2.5, -3.5, 7, 30, math.inf, math.nan)
INTEGERS = ints(0, 1, -1, 2, -7, 12, 2**30 + 3)
UFUNCS = {f for f in vars(np).values() if isinstance(f, np.ufunc) and not f.signature} - {np.isnat}
MATH = [f for name, f in vars(math).items() if callable(f) and not name.startswith("_")]
OVER_SEQUENCES = ("dist", "fsum", "prod", "sumprod")
OF_TWO = "atan2 comb copysign fmod gcd hypot isclose lcm ldexp log nextafter perm pow remainder"
# Of a large integer, these would overflow, or turn its rounding to an f32 into another result.
OF_SMALL_NUMBERS = ["factorial", "perm", "comb", "pow", "power", "float_power", "left_shift"]
OF_SMALL_NUMBERS += ["sinc", "sin", "cos", "tan", "remainder", "fmod"]
CASES = [
    *((f, f.nin) for f in sorted(UFUNCS, key=str)),
    *((f, 1) for f in MATH if f.__name__ not in (*OF_TWO.split(), *OVER_SEQUENCES, "fma")),
    *((getattr(math, name), 2) for name in OF_TWO.split()),
    *((f, 1) for f in (round, np.round, np.fix, np.sinc, np.real, np.imag, np.isposinf, math.log)),
    *((f, 2) for f in (divmod, np.isclose, operator.sub, min, max)),
    *((f, 3) for f in (np.clip, np.where)),
]


def wanted_of(function, operands):
    """The namesake's results, or None where it has none in 32 bits, or the chip has its own."""
    try:
        with np.errstate(all="ignore", divide="raise" if operands[0].dtype.kind == "i" else None):
            if max(map(abs, operands)) > 99 and function.__name__ in OF_SMALL_NUMBERS:
                return None
            results = np.array(function(*(x.item() for x in operands)), float, ndmin=1)
    except (ArithmeticError, TypeError, ValueError):
        return None
    return None if np.any(np.isfinite(results) & (abs(results) >= 2**31)) else results


STEPS = ("nextafter", "spacing", "ulp")  # these are of an f32, and have their own test


@pytest.mark.usefixtures("off_chip")
@pytest.mark.parametrize(
    ("function", "count"),
    [case for case in CASES if case[0].__name__ not in STEPS],
    ids=lambda x: getattr(x, "__name__", x),
)
def test_a_function_gives_what_its_namesake_gives(function, count):
    @pir.kernel
    def apply(first, last, out, *, count):
        for i in range(len(out)):
            results = function(*[first[i, k] for k in range(count - 1)], last[i])
            for k, result in enumerate(results if out.shape[1] > 1 else [results]):
                out[i, k] = result

    compared = 0
    for first, last in {1: [(REALS, REALS), (INTEGERS, INTEGERS)]}.get(
        count, [(REALS, REALS), (REALS[::2], INTEGERS), (INTEGERS, INTEGERS)]
    ):
        rows = itertools.product(*[first[:: count - 1 or 1]] * (count - 1), last)
        known = [(row, w) for row in rows if (w := wanted_of(function, row)) is not None]
        if known:
            wanted = np.array([w for _, w in known])
            given = np.array([row[:-1] for row, _ in known], first.dtype)
            out = np.zeros(wanted.shape, np.float32)
            agreed(apply, given, np.array([row[-1] for row, _ in known]), out, count=count)
            np.testing.assert_allclose(out, wanted, rtol=2e-6, atol=1e-6)
            compared += len(known)
    assert compared


def test_none_is_missing():
    assert all(map(is_numeric_function, [*UFUNCS, *MATH]))


def test_steps_are_those_of_an_f32():
    kernel = pir.kernel(lambda x: (np.nextafter(x, 0), np.spacing(-x), math.ulp(x)))
    assert agreed(kernel, 1.0) == (1 - 2**-24, -(2**-23), 2**-23)


def test_types_of_results():
    kernel = pir.kernel(lambda x: (math.floor(x), np.floor(x), pir.floor(x), round(x), round(x, 0)))
    assert [item.dtype.kind for item in agreed(kernel, 2.5)] == [*"iffif"]


def test_over_sequences():
    @pir.kernel
    def several(a):
        row = [a[k] for k in range(3)]
        extremes = np.min(row), np.max([*row, math.nan]), min(x for x in row)
        return math.prod(row, start=2), math.fsum(row), math.dist(row[:2], (0, 0)), *extremes

    np.testing.assert_equal(agreed(several, ints(3, -4, 2)), (-48, 1, 5, -4, math.nan, -4))


def test_options():
    @pir.kernel
    def options(x, n):
        rounded = round(x, 1), round(n, -1), round(n + 10, -1), np.round(x, decimals=-1)
        near = math.isclose(x, 12.3, abs_tol=0.1), np.isclose(n, 26, atol=1)
        return *rounded, *near, np.clip(n, None, 9), np.nan_to_num(x * math.nan, nan=3)

    assert agreed(options, 12.25, 25) == (np.float32(12.2), 20, 40, 10, True, True, 9, 3)


def test_integer_functions_at_their_limits():
    @pir.kernel
    def large(a, u):
        return math.isqrt(a[0]), math.isqrt(a[1]), math.isqrt(u[0]), math.comb(a[2], 16)

    a, u = ints(2**31 - 1, 46340**2 - 1, 33), np.uint32([2**32 - 1])
    assert agreed(large, a, u) == (46340, 46339, 65535, math.comb(33, 16))


def test_mistakes_are_at_the_callers_line():
    @pir.kernel
    def root(n):
        return math.isqrt(n)  # here

    fails(root, -1, match="isqrt takes no negative number")
    refused(root, 2.0, match="takes integers")
    assert "composed" not in pir.ir_string(root, 1)
