import itertools

import numpy as np
import pytest

import pir
from tests.pir.lang.harness import agreed, fails, floats, ints, refused

SQUARES = pir.lut([k * k for k in range(6)])


def grid(*shape, dtype=np.int32):
    return np.arange(np.prod(shape)).reshape(shape).astype(dtype)


def same_as_numpy(function, *args):
    expected = [arg.copy() if isinstance(arg, np.ndarray) else arg for arg in args]
    assert agreed(pir.kernel(function), *args) == function(*expected)
    np.testing.assert_equal(args, tuple(expected))


@pytest.mark.parametrize(("i", "n"), [(0, 0), (1, 3), (2, 4)])
def test_slices_mean_what_they_do_in_numpy(i, n):
    def copies(a, b, i, n):
        b[0, 0, :n] = a[i, i : i + n]
        b[1, :, 1] = a[:4, i]
        b[1, 1:3, 2 : 2 + n] = a[i : i + 2, :n]
        b[2, ...] = a[0]
        b[2, 0, ::2] = a[1, ::-2]
        b[2, 1, i : i + n : 3] = -1
        b[2, 2, n:i:-1] = -2
        b[-1, -2:, :-4] = a[-1:, -2:]
        b[0, 1:, 4:] = a[2:, 0, None]
        b[0, 1, n:i] = 9
        b[0, 2, :3] = [7, 8, 9]

    same_as_numpy(copies, grid(5, 6), np.zeros((3, 4, 6), np.int32), i, n)


def test_views_are_indexed_sliced_and_passed():
    @pir.func
    def total(row):
        result = 0
        for k in range(len(row)):
            result += row[k]
        return result

    def views(a, i, n):
        row, window = a[i], a[1:, i : i + n]
        row[0], a[0][1] = a[0][1], row[0]
        window[1][-1] += 100
        window[0, 1:][:] = 0
        return total(row), total(a[:, 2]), total(window[2, ::-1]), window.size, *window.shape

    same_as_numpy(views, grid(4, 6), 2, 3)


@pytest.mark.parametrize(("to", "start"), [(0, 1), (2, 0), (1, 1)])
def test_overlapping_copies_read_before_they_write(to, start):
    def shift(a, to, start):
        a[0, to : to + 3] = a[0, start : start + 3]
        a[to : to + 2, start : start + 3] = a[start : start + 2, to : to + 3]
        a[3, :] = a[3, ::-1]
        a[:, to] = a[start, :4]
        a[1, 4:0:-1] = a[1, 3::-1]
        a[:2] = a[2:]
        a[0, :: to + 1] = a[0, ::-1][:: to + 1]

    same_as_numpy(shift, grid(4, 5), to, start)


DTYPES = [np.int8, np.uint16, np.int32, np.uint32, np.float32, np.bool_]


@pytest.mark.parametrize(("source", "target"), [*itertools.permutations(DTYPES, 2)])
def test_copies_convert_as_stores_do(source, target):
    @pir.kernel
    def convert(a, tiled, single):
        pir.copy(tiled, a, par=2)
        for i in range(len(a)):
            single[i] = a[i]

    a = (
        floats(0, -1.5, 200.7, -7e4, 5e9, np.nan)
        if source is np.float32
        else ints(0, -1, 200, 70000)
    )
    tiled, single = np.zeros((2, len(a)), target)
    agreed(convert, a.astype(source), tiled, single)
    assert tiled.any()
    np.testing.assert_equal(tiled, single)


def test_tables():
    @pir.kernel
    def look_up(out, i, *, weights):
        table = pir.lut(weights)
        out[:] = table[i]
        halves = pir.lut(np.arange(len(SQUARES)) / 2)
        return SQUARES[i + 1], SQUARES[-1], table[i, 0], halves[i], pir.lut([0xFFFFFFFF])[0]

    out = floats(0, 0)
    weights = np.array([[1, 2], [-3, 4]], np.int8)
    assert agreed(look_up, out, 1, weights=weights) == (4, 25, -3, 0.5, 2**32 - 1)
    assert out.tolist() == [-3, 4]


def test_lists_of_scratchpads_and_empty_arrays():
    @pir.kernel
    def banks(a, empty):
        parts = [pir.sram(a.dtype, (2,)) for _ in range(2)]
        for k, part in pir.static(enumerate(parts)):
            part[:] = a[2 * k : 2 * k + 2]
        empty[:] = 1
        for i in range(len(empty)):
            parts[0][0] += empty[i]
        return parts[0][0] + parts[1][-1]

    assert agreed(banks, ints(1, 2, 3, 4), ints()) == 5


@pytest.mark.parametrize("i", [-1, 4])
def test_an_index_out_of_range(i):
    @pir.kernel
    def element(a, i):
        return a[0, i]  # here

    @pir.kernel
    def inside_a_view(a, i):
        window = a[1, 1:3]
        window[i] = 0  # here

    @pir.kernel
    def inside_a_run_time_view(a, i):
        return a[1, : a[0, 2]][i - 1]  # here

    @pir.kernel
    def empty_row(a, i):
        a[i, :0] = 1  # here

    for kernel in (element, inside_a_view, inside_a_run_time_view, empty_row):
        fails(kernel, grid(4, 4), i, match="index .* is out of range for .*`a`")


@pytest.mark.parametrize(("start", "stop"), [(0, 5), (-1, 2), (5, 5), (2, -1), (6, 0)])
def test_a_slice_out_of_range(start, stop):
    @pir.kernel
    def fill(a, start, stop):
        a[start:stop] = 0  # here

    @pir.kernel
    def strided(a, start, stop):
        a[start:stop:3] = 0  # here

    for kernel in (fill, strided):
        fails(kernel, grid(4), start, stop, match="out of range for `a`, of size 4")


def test_only_compile_time_negatives_count_from_the_end():
    @pir.func
    def at(a, i):
        return a[i]  # here

    assert agreed(pir.kernel(lambda a: at(a, -1) + at(a, 1 - 3)), ints(1, 2, 4)) == 6
    fails(pir.kernel(lambda a, i: at(a, -1) + at(a, i)), grid(3), -1, match="only a compile-time")
    fails(pir.kernel(lambda a: at(a, -4)), grid(3), match="index -4")


def test_slices_must_have_one_length():
    @pir.kernel
    def run_time(a, b, n):
        a[:2] = b[:n]  # here

    @pir.kernel
    def compile_time(a, b, n):
        a[:2] = b[:3]  # here

    for n in (1, 3):
        fails(run_time, grid(4), grid(4), n, match=f"length {n} does not match one of length 2")
    refused(compile_time, grid(4), grid(4), 0, match=r"shapes \(3,\) and \(2,\)")


def test_the_direct_call_catches_undefined_elements():
    @pir.kernel
    def stale(out, tiled):
        for i in range(2):
            s = pir.sram(pir.i32, 2)
            s[i] = 1
            if tiled:
                out[:] = s
            out[i] = s[0]

    with pytest.raises(pir.RunError, match=r"`s\[0\]` is read before it is written"):
        stale(ints(0, 0), False)
    with pytest.raises(pir.RunError, match=r"`s\[1\]` is read before it is written"):
        stale(ints(0, 0), True)


def test_misused_memories():
    table = {0: 1, 1: 2}

    @pir.kernel
    def float_index(a, n):
        return a[n / 2]  # here

    @pir.kernel
    def global_dict(a, n):
        return table[n]  # here

    @pir.kernel
    def run_time_size(a, n):
        pir.sram(pir.f32, n)  # here

    @pir.kernel
    def writes_table(a, n):
        SQUARES[n] = 0  # here

    @pir.kernel
    def too_many(a, n):
        return a[n, n]  # here

    @pir.kernel
    def double(a, n):
        pir.sram(np.float64, 4)  # here

    for kernel, advice in (
        (float_index, "use // or int"),
        (global_dict, "use pir.lut"),
        (run_time_size, "keyword-only"),
        (writes_table, "is constant"),
        (too_many, "too many indices"),
        (double, "not a type of the chip"),
    ):
        refused(kernel, grid(4), 2, match=advice)
