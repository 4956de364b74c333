"""Everyday Python idioms, each against an answer that plain Python or NumPy gives."""

import math
import zlib

import numpy as np
import pytest

import pir
from tests.pir.lang.harness import agreed, fails, floats, ints, refused


@pytest.mark.parametrize("steps", [0, 1, 4])
def test_swapping_scratchpads(steps):
    @pir.kernel
    def k(a, steps):
        now, then = pir.sram(pir.i32, 5), pir.sram(pir.i32, 5)
        now[:] = a
        for _ in range(steps):
            then[0] = now[-1] + 1
            then[1:] = now[: len(now) - 1]
            now, then = then, now
        a[:] = now

    a, want = ints(1, 2, 3, 4, 5), [1, 2, 3, 4, 5]
    for _ in range(steps):
        want = [want[-1] + 1, *want[:-1]]
    agreed(k, a, steps)
    assert a.tolist() == want


def test_choosing_a_memory():
    @pir.kernel
    def k(a, b, c, n):
        for t in range(n):
            [a, b, c][t][0] += 10  # here
        chosen = a if n > 2 else b
        if n == 1:
            chosen = c
        return chosen[0]

    assert [agreed(k, ints(1), ints(2), ints(3), n) for n in range(4)] == [2, 3, 12, 11]
    fails(k, ints(1), ints(2), ints(3), 4, match="index 3 is out of range for a list of 3")


def test_a_choice_is_between_like_memories_that_still_exist():
    @pir.kernel
    def unlike(a, b, n):
        return (a if n else b)[0]  # here

    @pir.kernel
    def outlived(a, n):
        last = a
        for i in range(n):  # here
            fresh = pir.sram(pir.i32, 1)
            fresh[0] = last[0] + i
            last = fresh

    refused(unlike, ints(1), ints(1, 2), 0, match="differ in type or shape")
    refused(outlived, ints(1), 3, match="does not exist here")


def test_run_time_slice_steps():
    @pir.kernel
    def k(a, b, step):
        a[1::step] = 0  # here
        b[:2] = a[::step][1:3]
        return len(a[2::step])

    a, b = np.arange(10, dtype=np.int32), ints(0, 0)
    assert agreed(k, a, b, 3) == 3
    assert (a.tolist(), b.tolist()) == ([0, 0, 2, 3, 0, 5, 6, 0, 8, 9], [3, 6])
    fails(k, a, b, -1, match="must be positive, not -1")


def test_iterating_over_memories():
    @pir.kernel
    def crc(data):
        c = 0xFFFFFFFF
        for byte in data:
            c ^= byte
            for _ in range(8):
                c = (c >> 1) ^ (0xEDB88320 & -(c & 1))
        return ~c

    @pir.kernel
    def weigh(pairs, w):
        total = 0
        for i, ((x, y), z) in enumerate(zip(pairs, w), 1):  # noqa: B905
            total += i * (x - y) * z
        return total

    assert agreed(crc, np.frombuffer(b"chip", np.uint8)) == zlib.crc32(b"chip")
    assert agreed(weigh, ints(5, 1, 9, 2).reshape(2, 2), ints(10, 100, 7)) == 1440


def test_constants_indexed_at_run_time():
    moves, weights = [(0, 1), (2, -3)], np.array([0.5, 0.25])

    @pir.kernel
    def k(i):
        dx, dy = moves[i]  # here
        return dx + dy * weights[i]

    assert agreed(k, 1) == 1.25
    fails(k, 2, match="index 2 is out of range")


def test_sizes_from_compile_time_loops():
    @pir.kernel
    def k(a):
        n, extra = 1, 0
        while n < len(a):
            n *= 2
        for i in range(3):
            extra += i
        return len(pir.sram(pir.i32, n + extra + math.floor(len(a) / 2)))

    assert agreed(k, ints(*range(5))) == 8 + 3 + 2


@pytest.mark.parametrize("x", [-2.5, -0.4, 0.5, 1.5, 2.75])
def test_rounding(x):
    @pir.kernel
    def k(a, x, n):
        place = math.floor(x) + 3
        if place > 5:
            place = 5
        return a[place], round(x), math.ceil(x), math.trunc(x), round(n), math.ceil(n)

    big = 2**30 + 1
    want = math.floor(x) + 3, round(x), math.ceil(x), math.trunc(x), big, big
    assert agreed(k, floats(*range(6)), x, big) == want


def test_a_daemon_that_never_gets_does_not_hang():
    @pir.kernel
    def k(n):
        q = pir.fifo(pir.i32, 1)

        def drain():
            while True:
                for _ in range(n):
                    q.get()

        def fill():
            for i in range(50):
                q.put(i)

        pir.parallel(pir.task(drain, daemon=True), fill)

    with pytest.raises(pir.RunError, match="`drain` must `get`"):
        k(0)
    design = pir.compile(k, 0, config=pir.Config(max_cycles=100_000))
    with pytest.raises(pir.RunError, match="`drain` must `get`"):
        design.run(0)
    assert design.run(2).state["status"] == "done"


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("limit", [0, 40, 10**6])
def test_a_swapped_stencil_keeps_its_par(limit):
    @pir.kernel
    def k(a, b, limit):
        for _ in range(5):
            row = pir.sram(pir.i32, 4)
            for i in pir.range(4, par=4):
                row[i] = a[i] + a[3 - i] + i
            for i in pir.range(4, par=4):
                b[i] = row[i] + a[0]
            if b[0] > limit:
                break
            a, b = b, a
        last, other = pir.sram(pir.i32, 4), pir.sram(pir.i32, 4)
        last[:], other[:] = a, b
        while limit > 1:
            last, other, limit = other, last, limit // 40
        return last[1]

    a, b, left = np.arange(4), None, limit
    for _ in range(5):
        b = a + a[::-1] + np.arange(4) + a[0]
        if b[0] > limit:
            break
        a, b = b, a
    while left > 1:
        a, b, left = b, a, left // 40
    assert agreed(k, ints(0, 1, 2, 3), ints(0, 0, 0, 0), limit) == a[1]
