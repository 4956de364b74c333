import warnings

import numpy as np
import pytest

import pir
from tests.pir.passes.chip import agree, ints, zeros


@pir.kernel
def deep(b, out):
    total = 0
    for i in range(b[0], b[1], b[2]):
        for j in range(b[3] + i, b[4], b[5]):
            for k in range(b[6], b[7] - j, b[8]):
                for m in range(b[9], b[10], b[11]):
                    for n in pir.range(b[12], b[13] + m, b[14], par=4):
                        total += i * j + k - m * n
                        out[n & 15] = k
    return total


def test_more_run_time_bounds_than_a_tile_has_ports():
    bounds = np.array([0, 3, 2, 1, 6, 2, 5, 4, -2, -1, 3, 3, 9, 0, -1], np.int32)
    assert agree(deep, bounds, zeros(16)).value != 0


@pir.kernel
def collatz(starts, steps):
    longest = 0
    for i in range(len(starts)):
        x, count = starts[i], 0
        while x != 1:
            x = x // 2 if x % 2 == 0 else 3 * x + 1
            count += 1
            if count > 15:
                break
        steps[i] = count
        longest = max(longest, count)
    return longest


@pytest.mark.parametrize("config", [{}, {"opt_level": 0}, {"fifo_depth": 1}, {"arch": "tiny"}])
def test_while_loops(config):
    agree(collatz, ints(6, low=1, high=30), zeros(6), config=config)


@pir.kernel
def long_expression(x, y, *, terms):
    for i in pir.range(len(x), par=16):
        first = value = x[i]
        for k in pir.static(range(terms)):
            value = value * 0.5 + first * (k % 7)
        y[i] = value


@pytest.mark.compiled
def test_hundreds_of_operations_stream_at_full_rate_once_retimed():
    x = np.linspace(0, 1, 16 * 600, dtype=np.float32)
    retimed, plain = (
        agree(long_expression, x, np.zeros_like(x), terms=60, config={"retime": retime})
        for retime in (True, False)
    )
    assert retimed.cycles < 600 + 700
    assert plain.cycles > 3 * retimed.cycles


@pir.kernel
def reductions(a, n, *, op, ip):
    total, product, low, high, odd, last, found = 0, 1, 99, -99, 0, -1, False
    for i in pir.range(len(a), par=op):
        for j in pir.range(n, par=ip):
            total -= a[i, j]
            product *= a[i, j] | 1
            if a[i, j] < low:
                low = a[i, j]
            if j > 2 and a[i, j] > high:
                high = a[i, j]
            if a[i, j] & 1:
                odd += 1
            found = found or a[i, j] == 7
    for j in pir.range(n, par=min(ip, 16)):
        if a[0, j] > 0:
            last = j
    return total, product, low, high, odd, last, found


@pytest.mark.parametrize(("op", "ip", "n"), [(1, 16, 37), (3, 4, 37), (2, 32, 37), (2, 16, 0)])
def test_reductions_keep_their_par(op, ip, n):
    with warnings.catch_warnings(action="error"):
        loops = agree(reductions, ints(5, 40), n, op=op, ip=ip).design.blueprint.loops
    assert [loop.lanes * loop.copies for loop in loops[:2]] == [op, ip]


@pir.kernel
def histogram(keys, out):
    bins = pir.sram(pir.i32, 8)
    bins[:] = 0
    for tile in pir.range(0, len(keys), 16, par=2):
        for i in pir.range(tile, tile + 16, par=4):
            bins[keys[i]] += 1
    out[:] = bins[:]


def test_an_array_sum_gets_copies_but_no_lanes():
    with pytest.warns(pir.ParWarning, match=r"line \d+ may read an element of bins") as caught:
        loops = agree(histogram, ints(64, low=0, high=8), zeros(8)).design.blueprint.loops
    assert len(caught) == 1
    assert [(loop.copies, loop.lanes) for loop in loops if loop.kind == "for"] == [(2, 1), (1, 1)]


@pir.kernel
def steps(out, *, sequential):
    for i in pir.range(len(out), sequential=sequential):
        s = pir.sram(pir.i32, 32)
        for j in range(32):
            s[j] = i + j
        total = 0
        for j in range(32):
            total += s[j]
        out[i] = total


def test_iterations_overlap_unless_sequential():
    overlapped, one_by_one = (agree(steps, zeros(8), sequential=s).cycles for s in (False, True))
    assert overlapped < 8 * 32 + 120
    assert one_by_one > 8 * 64


@pir.kernel
def swap(n):
    a, b, c = 0, 1, 2
    for i in range(n):
        for _ in range(a & 3):
            c += b
        a, b = b, a + b + i
    return a, b, c, n, 5


@pytest.mark.parametrize("n", [0, 1, 9])
def test_carries_that_feed_one_another(n):
    agree(swap, n)


@pir.kernel
def steps_in_turn(a, early, rounds, *, width):
    late = pir.sram(pir.i32, len(a))
    for i in pir.range(rounds, sequential=True):
        for k in pir.static(range(width)):
            early[k] = i
        for j in range(len(a)):
            late[j] = i + j
    a[:] = late[:]


def test_a_sequential_iteration_ends_with_its_last_step_however_many_came_before():
    few, many = (agree(steps_in_turn, zeros(1000), zeros(23), 10, width=n).cycles for n in (1, 23))
    assert many <= few + 2 * 10  # the last step may no longer share a tile with the join
