"""Loops that keep the place of a maximum, or a flag, have their lanes and Python's result."""

import math
import warnings

import numpy as np
import pytest

import pir
from tests.pir.passes.chip import agree, ints

N = 203


def first_largest(a, b, n, *, p):
    best, where = -math.inf, -1
    for i in pir.range(n, par=p):
        if a[i] > best:
            best, where = a[i], i
    return best, where


def last_least(a, b, n, *, p):
    best, where = a[0], 0
    for i in pir.range(1, n, par=p):
        if a[i] <= best:
            best = a[i]
            where = i
    return best, where


def backwards(a, b, n, *, p):
    best, where = a[0], 0
    for i in pir.range(n - 1, -1, -2, par=p):
        if best < a[i]:
            where = i
        best = max(best, a[i])
    return best, where


def by_a_run_time_step(a, b, n, *, p):
    best, where = a[0], 0
    for i in pir.range(n - 1, 0, -1 - n % 2, par=p):
        if a[i] > best:
            best, where = a[i], i
    return where


def both_ends(a, b, n, *, p):
    low, high, at_low, at_high, label = a[0], a[0], 0, 0, -1
    for i in pir.range(n, par=p):
        if a[i] < low:
            low, at_low = a[i], i
        if a[i] >= high:
            high, at_high, label = a[i], i, b[i]
    return at_low, at_high, label


def among_the_chosen(a, b, n, *, p):
    best, where = a[0], -1
    for i in pir.range(n, par=p):
        if b[i] > 2 and a[i] >= best:
            best, where = a[i], i
    return best, where


def chosen_afterwards(a, b, n, *, p):
    best, where = a[0], -1
    for i in pir.range(n, par=p):
        if a[i] > best and b[i] > 2:
            best, where = a[i], i
    return best, where


def by_expressions(a, b, n, *, p):
    best, where = a[0], 0
    for i in pir.range(n, par=p):
        where = i if a[i] < best else where
        best = min(best, a[i])
    return where


def place_alone(a, b, n, *, p):
    where = 0
    for i in pir.range(n, par=p):
        if a[i] > a[where]:
            where = i
    return where


def pivot(a, b, n, *, p):
    where = 0
    for i in pir.range(n, par=p):
        if abs(a[i] - 3) > abs(a[where] - 3):
            where = i
    return where


def all_with_and(a, b, n, *, p):
    ok = True
    for i in pir.range(n, par=p):
        ok = ok and a[i] > -9
    return ok


def any_with_or(a, b, n, *, p):
    found = 0
    for i in pir.range(n, par=p):
        found = found or a[i] == 8 or b[i] > 100
    return found


def both_with_and(a, b, n, *, p):
    ok, seen = True, False
    for i in pir.range(1, n, par=p):
        ok = a[i] < 20 and ok and b[b[i]] >= 0
        seen = seen or (i > 5 and a[i - 1] == a[i])
    return ok, seen


def turned_off(a, b, n, *, p):
    ok = True
    for i in pir.range(n, par=p):
        if ok and not a[i] < 8:
            ok = False
    return ok


def first_match(a, b, n, *, p):
    found, where, before = False, -1, 0
    for i in pir.range(n, par=p):
        before += not found
        if not found and a[i] == 7:
            found, where = True, i
    return found, where, before


LEADERS = [first_largest, last_least, backwards, by_a_run_time_step, both_ends, among_the_chosen]
LEADERS += [chosen_afterwards, by_expressions, place_alone, pivot]
FLAGS = [all_with_and, any_with_or, both_with_and, turned_off, first_match]


def datasets(dtype):
    ties = ints(N, low=-9, high=9).astype(dtype)
    yield from (ties, np.sort(ties), np.sort(ties)[::-1].copy(), np.full(N, 7, dtype))
    if dtype is np.float32:
        yield np.where(ints(N, seed=1) > 0, ties, np.nan).astype(dtype)
        yield from (np.full(N, odd, dtype) for odd in (np.nan, -np.inf))


def hold_to_python(function, dtype, p):
    b = ints(N, low=0, high=6, seed=2)
    with warnings.catch_warnings():
        warnings.simplefilter("error", pir.ParWarning)
        design = pir.compile(pir.kernel(function), np.zeros(N, dtype), b, N, p=p)
    (loop,) = design.blueprint.loops
    assert loop.lanes * loop.copies >= p
    for a in datasets(dtype):
        for n in (0, 1, 17, N - 1, N):
            wanted = np.array(function(a, b, n, p=p), float)
            np.testing.assert_array_equal(np.array(design.run(a, b, n).value, float), wanted)


@pytest.mark.parametrize("dtype", [np.int32, np.float32])
@pytest.mark.parametrize("function", LEADERS + FLAGS)
def test_with_lanes(function, dtype):
    hold_to_python(function, dtype, 16)


@pytest.mark.parametrize("function", LEADERS)
@pytest.mark.thorough
def test_with_lanes_and_copies(function):
    hold_to_python(function, np.float32, 48)


def test_the_nearest_row_with_copies_of_the_outer_loop():
    @pir.kernel
    def nearest(rows, x):
        best, where = 1 << 30, -1
        for r in pir.range(len(rows), par=3):
            distance = 0
            for j in pir.range(len(x), par=4):
                distance += abs(rows[r, j] - x[j])
            if distance < best:
                best, where = distance, r
        return where

    rows, x = ints(20, 4, low=0, high=2), ints(4, low=0, high=2, seed=3)
    run = agree(nearest, rows, x)
    assert run.value == abs(rows - x).sum(axis=1).argmin()
    assert run.design.blueprint.loops[0].copies == 3


@pytest.mark.parametrize("function", [first_largest, place_alone, all_with_and, first_match])
def test_a_vector_takes_about_a_cycle(function):
    a = ints(8192, low=0, high=7)
    assert agree(pir.kernel(function), a, a, len(a), p=16).cycles < 2 * len(a) / 16 + 300


def test_a_flag_does_not_wait_for_dram_with_one_lane_either():
    a = ints(1000, low=0, high=7)
    assert agree(pir.kernel(all_with_and), a, a, len(a), p=1).cycles < 1300


@pytest.mark.parametrize("p", [1, 16])
def test_a_load_that_goes_ahead_fails_only_where_python_would(p):
    kernel, a = pir.kernel(all_with_and), np.ones(20, np.int32)
    with pytest.raises(pir.RunError, match=r"index 20 .* `?a`?"):
        pir.simulate(kernel, a, a, 40, p=p)
    a[19] = -50
    assert not pir.simulate(kernel, a, a, 40, p=p).value


def test_a_variable_that_depends_on_every_leader_keeps_the_loop_in_order():
    @pir.kernel
    def records(a):
        best, count = -99, 0
        for i in pir.range(len(a), par=16):
            if a[i] > best:
                best, count = a[i], count + 1
        return count

    with pytest.warns(pir.ParWarning):
        agree(records, ints(100))
