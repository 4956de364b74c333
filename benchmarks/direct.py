"""The direct call against plain Python: python benchmarks/direct.py [LOOP ...]

Plain Python is the same function, undecorated, on the same arguments. docs/performance.md gives
the method.
"""

import argparse
import math
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import pir

ROUNDS = 7
SIDE = 160
SIZE = SIDE * SIDE
SQUARES = np.arange(256, dtype=np.int32) ** 2
LOOPS: dict[str, tuple[Callable[..., Any], tuple[Any, ...]]] = {}

_random = np.random.default_rng(0)
REALS = _random.uniform(0.1, 2, SIZE).astype(np.float32)
INTEGERS = _random.integers(0, 256, SIZE, np.int32)
GRID = REALS.reshape(SIDE, SIDE)


def loop(*args: Any) -> Callable[[Callable[..., Any]], Any]:
    def register(function: Callable[..., Any]) -> Callable[..., Any]:
        LOOPS[function.__name__] = function, args
        return function

    return register


@loop(REALS, REALS)
def f32_dot(a, b):
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@loop(INTEGERS, INTEGERS)
def i32_arithmetic(a, out):
    for i in range(len(a)):
        out[i] = (a[i] * 3 + i) // 2 - a[i] % 7


@loop(GRID, GRID)
def stencil_2d(a, out):
    for i in range(1, SIDE - 1):
        for j in range(1, SIDE - 1):
            out[i, j] = 0.25 * (a[i - 1, j] + a[i + 1, j] + a[i, j - 1] + a[i, j + 1])


@loop(REALS.reshape(40, 40, -1), REALS.reshape(40, 40, -1))
def transpose_3d(a, out):
    for i in range(len(a)):
        for j in range(len(a)):
            for k in range(a.shape[2]):
                out[j, i, k] += a[i, j, k]


@loop(GRID, GRID)
def rows_of_rows(a, out):
    for i in range(SIDE):
        for j in range(SIDE):
            out[j][i] = a[i][j]


@loop(REALS, REALS)
def elements(a, b):
    total = 0.0
    for x, y in zip(a, b):  # noqa: B905
        total += (x - y) ** 2
    return total


@loop(REALS, REALS)
def short_inner_loop(a, out):
    for i in range(len(a) - 3):
        total = 0.0
        for k in range(3):
            total += a[i + k]
        out[i] = total / 3


@loop(REALS, REALS)
def unrolled(a, out):
    for i in range(len(a) - 3):
        out[i] = sum(w * a[i + k] for k, w in enumerate((1, 2, 1)))


@loop(INTEGERS)
def branches(a):
    count = 0
    for i in range(len(a)):
        if 10 <= a[i] < 100 and i % 2 == 0:
            count += 1
        elif a[i] > 200:
            count += 2 if i & 4 else -1
    return count


@loop(INTEGERS, INTEGERS)
def scratchpad(a, out):
    counts = pir.sram(pir.i32, 256)
    counts[:] = 0
    for i in range(len(a)):
        counts[a[i]] += 1
    out[:256] = counts


@loop(INTEGERS, INTEGERS)
def table(a, out):
    for i in range(len(a)):
        out[i] = SQUARES[a[i]]


@loop(INTEGERS.astype(np.uint32))
def u32_hash(a):
    h = np.uint32(2166136261)
    for i in range(len(a)):
        h = (h ^ a[i]) * 16777619
        h ^= h >> 15
    return h


@loop(INTEGERS.astype(np.uint8), INTEGERS[:256].astype(np.uint32))
def u32_index(a, table):
    crc = np.uint32(0xFFFFFFFF)
    for byte in a:
        crc = table[(crc ^ byte) & 0xFF] ^ (crc >> 8)
    return crc


@loop(np.ones(SIZE, bool))
def boolean_sieve(is_prime):
    count = 0
    for i in range(2, len(is_prime)):
        count += is_prime[i]
        if is_prime[i]:
            for j in range(2 * i, len(is_prime), i):
                is_prime[j] = False
    return count


@loop(SIZE)
def masked_hash(n):
    h = 0
    for i in range(n):
        h = (h * 31 + i) & 0xFFFFFFFF
        h ^= h >> 7
    return h


@loop(INTEGERS.astype(np.uint8), INTEGERS.astype(np.int16))
def narrow_types(a, out):
    for i in range(1, len(a)):
        out[i] = (a[i] >> 1) + (a[i - 1] & 15)


@loop(REALS, INTEGERS)
def conversions(a, out):
    for i in range(len(a)):
        out[i] = int(a[i] * 10 + float(i))


@loop(REALS, REALS)
def math_functions(a, out):
    for i in range(len(a)):
        out[i] = math.sqrt(a[i]) + math.exp(-a[i])


@loop(REALS, INTEGERS)
def min_and_max(a, b):
    best, least = 0.0, 0
    for i in range(len(a)):
        best = max(best, abs(a[i]))
        least = min(least, b[i] - i)
    return best, least


def mix(x, y, share):
    return x + (y - x) * share


@loop(REALS, REALS)
def inlined_helper(a, out):
    for i in range(1, len(a)):
        out[i] = mix(a[i - 1], a[i], 0.25)


@loop(SIZE)
def pure_integers(n):
    total = 0
    for i in range(n):
        total += (i * 3 + 1) % 7 - (i >> 2 & 3)
    return total


@loop(SIZE)
def wrapping_integers(n):
    x = 1
    for _ in range(n):
        x = (x * 1103515245 + 12345) & 0x7FFFFFFF
    return x


@loop(600)
def while_loop(n):
    steps = 0
    for start in range(1, n):
        x = start
        while x != 1:
            x = x // 2 if x % 2 == 0 else 3 * x + 1
            steps += 1
    return steps


@loop(SIZE, 0.01)
def pure_floats(n, step):
    x, v = 1.0, 0.0
    for _ in range(n):
        v -= x * step
        x += v * step * 0.5
    return x


def seconds(function: Callable[..., Any], args: tuple[Any, ...], calls: int = 1) -> float:
    copies = [arg.copy() if isinstance(arg, np.ndarray) else arg for arg in args]
    began = time.process_time()
    for _ in range(calls):
        function(*copies)
    return (time.process_time() - began) / calls


def plainly(function: Callable[..., Any], args: tuple[Any, ...]) -> float:
    """Outside a kernel, a NumPy array stands for a scratchpad."""
    sram = mock.patch.object(pir, "sram", lambda dtype, *shape: np.zeros(shape, dtype))
    with sram, np.errstate(all="ignore"):
        return seconds(function, args)


def best_of(*timers: Callable[[], float]) -> list[float]:
    """The timers take turns, so that a busy moment costs them alike."""
    rounds = [[timer() for timer in timers] for _ in range(ROUNDS)]
    return [min(times) for times in zip(*rounds, strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("loops", nargs="*", default=list(LOOPS))
    print(f"{'Loop':20}{'Plain ms':>10}{'Direct ms':>11}{'Ratio':>7}")
    for name in parser.parse_args().loops:
        function, args = LOOPS[name]
        plain, direct = best_of(
            partial(plainly, function, args), partial(seconds, pir.kernel(function), args)
        )
        print(f"{name:20}{plain * 1e3:10.2f}{direct * 1e3:11.2f}{direct / plain:7.1f}", flush=True)
    dot, lengths = pir.kernel(f32_dot), iter(range(2, SIZE))
    first, repeated = best_of(
        lambda: seconds(dot, (REALS[: next(lengths)],) * 2),
        partial(seconds, dot, (REALS[:1],) * 2, calls=100),
    )
    print(f"A tiny call takes {first * 1e6:.0f} us at first, and {repeated * 1e6:.0f} us repeated")


if __name__ == "__main__":
    main()
