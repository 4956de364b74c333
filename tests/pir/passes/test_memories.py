import numpy as np
import pytest

import pir
from tests.pir.passes.chip import agree, bank_stalls, ints, memory, zeros


@pir.kernel
def transpose(a, out):
    n = len(a)
    s = pir.sram(pir.i32, n, n)
    s[:, :] = a[:, :]
    for i in range(n):
        for j in pir.range(n, par=16):
            out[i, j] = s[j, i] + s[i, j]


@pir.kernel
def flat_transpose(a, out, *, n):
    s = pir.sram(pir.i32, n * n)
    s[:] = a[:]
    for i in range(n):
        for j in pir.range(n, par=16):
            out[i, j] = s[j * n + i]


def test_rows_and_columns_are_read_without_bank_conflicts():
    assert bank_stalls(agree(transpose, ints(32, 32), zeros(32, 32))) == 0
    assert bank_stalls(agree(flat_transpose, ints(32 * 32), zeros(32, 32), n=32)) == 0


@pir.kernel
def large(where, out, *, size):
    s = pir.sram(pir.i32, size)
    for i in pir.range(len(where), par=16):
        s[where[i]] = i
    for i in pir.range(len(where), par=16):
        out[i] = s[where[i]]


def test_a_scratchpad_larger_than_a_pmu_is_divided():
    size = 200_000
    where = np.array([0, 65535, 65536, 131071, 131072, size - 1, *range(7, size, 9973)], np.int32)
    run = agree(large, where, zeros(len(where)), size=size)
    assert memory(run, "s").instances == 4


@pir.kernel
def busy(a, out, *, places):
    s = pir.sram(pir.i32, 16)
    s[:] = a[:16]
    for r in range(3):
        for k in pir.static(range(places)):
            s[(a[k] + r) & 15] += s[(k * 7 + r) & 15]
    out[:] = s[:]


@pytest.mark.parametrize("config", [{}, {"opt_level": 0}, {"fifo_depth": 1}, {"jitter": 1}])
def test_dozens_of_accesses_share_one_scratchpad(config):
    agree(busy, ints(16), zeros(16), places=12, config=config)


@pir.kernel
def many_streams(a, out):
    for j in pir.range(a.shape[1], par=16):
        total = 0
        for k in pir.static(range(len(a))):
            total += a[k, j]
            out[k, j] = total


@pytest.mark.compiled
def test_more_streams_than_mcs():
    run = agree(many_streams, ints(30, 40), zeros(30, 40))
    assert run.design.resources["mc"] == 40


@pir.kernel
def hoisted(a, out, n):
    tile = pir.sram(pir.i32, 64)
    for i in range(0, n, 64):
        m = min(64, n - i)
        tile[:m] = a[i : i + m]
        for j in pir.range(m, par=16):
            out[i + j] = tile[m - 1 - j]


@pir.kernel
def partly_rewritten(a, out):
    tile = pir.sram(pir.i32, 8)
    tile[:] = 0
    for i in range(8):
        tile[: i % 3 + 1] = a[i : i + i % 3 + 1]
        out[i, :] = tile[:]


def test_only_a_scratchpad_that_carries_nothing_is_multi_buffered():
    assert memory(agree(hoisted, ints(300), zeros(300), 300), "tile").buffers > 1
    assert memory(agree(partly_rewritten, ints(16), zeros(8, 8)), "tile").buffers == 1


@pir.kernel
def recurrence(out, *, d):
    w = pir.sram(pir.i32, len(out))
    w[:d] = 1
    for i in range(d, len(out)):
        w[i] = w[i - d] + 1
    out[:] = w[:]


def test_a_recurrence_runs_as_fast_as_its_distance_allows():
    cycles = {d: agree(recurrence, zeros(400), d=d).cycles - 100 for d in (1, 4, 16)}
    assert cycles[4] < cycles[1] / 3.5
    assert cycles[16] < cycles[1] / 14


@pir.kernel
def scale_rows(a, out, *, op):
    rows, cols = a.shape
    s = pir.sram(pir.i32, rows, cols)
    for i in pir.range(rows, par=op):
        for _ in range(8):
            for j in pir.range(cols, par=16):
                s[i, j] = i * j
    out[:, :] = s[:, :]


def test_copies_of_a_loop_write_their_own_parts():
    run = agree(scale_rows, ints(16, 128), zeros(16, 128), op=4)
    assert memory(run, "s").instances == 4
    assert run.cycles < 16 * 8 * 8 // 4 + 16 * 8 + 100  # fill, then store


@pir.kernel
def matvec(a, x, y, n):
    for i in range(len(y)):
        for j in pir.range(n, par=16):
            y[i] += a[i, j] * x[j]


@pytest.mark.parametrize("n", [0, 1, 64])
def test_an_element_that_a_loop_sums_into_becomes_a_reduction(n):
    run = agree(matvec, ints(20, 64), ints(64), ints(20), n)
    assert run.design.blueprint.loops[1].lanes == 16
    assert run.cycles < 400


@pir.kernel
def row_sums(a, sums, rows, cols):
    for i in range(rows):
        for j in pir.range(cols, par=16):
            sums[1, j + 2] += a[i, j]


@pytest.mark.parametrize(("rows", "cols"), [(40, 37), (0, 99), (3, 0)])
def test_a_row_that_every_iteration_updates_stays_on_the_chip(rows, cols):
    run = agree(row_sums, ints(40, 40), ints(2, 42), rows, cols)
    assert run.state["dram"]["write_bytes"] <= 4 * 64
    assert run.cycles < 40 * 40  # a round trip to DRAM takes 60


@pir.kernel
def flattened(a, rows, cols):
    for i in pir.range(rows, par=2):
        for j in pir.range(cols, par=16):
            if a[i * cols + j] > 0:
                a[i * cols + j] = 1
            else:
                a[i * cols + j] *= 2


def test_rows_of_a_run_time_length_are_independent_and_both_branches_share_a_store():
    run = agree(flattened, ints(7 * 21), 7, 21)
    assert run.design.blueprint.loops[0].copies == 2
    assert run.design.resources["mc"] == 4


@pir.kernel
def wide_updates(out, *, ip):
    s = pir.sram(pir.i32, len(out))
    for r in range(8):
        for j in pir.range(len(out), par=ip):
            s[j] = j * r
    out[:] = s[:]


@pytest.mark.parametrize("ip", [24, 64])
def test_more_lanes_than_a_pmu_has_banks(ip):
    assert agree(wide_updates, zeros(1000), ip=ip).cycles < 8 * 1000 / ip + 1000 / 16 + 100


@pir.kernel
def rewritten_table(a, out, *, readers, writers):
    rows, cols = a.shape
    table = pir.sram(pir.i32, rows, cols)
    table[:, :] = a[:, :]
    for step in pir.range(2, sequential=True):
        for k in pir.range(out.shape[1], par=readers):
            total = 0
            for i in range(rows):
                for j in pir.range(cols, par=16):
                    total += table[i, j] ^ k
            out[step, k] = total
        for i in pir.range(rows, par=writers):
            for j in pir.range(cols, par=16):
                table[i, j] = i + j


def test_busy_readers_get_copies_however_many_idle_writers_there_are():
    run = agree(rewritten_table, ints(8, 64), zeros(2, 320), readers=8, writers=2)
    assert run.cycles < 1.15 * 2 * 320 // 8 * 8 * 4


@pir.kernel
def wide_and_narrow(a, out, *, op):
    wide, narrow = pir.sram(pir.i32, 256), pir.sram(pir.i32, 32)
    wide[:] = a[:]
    narrow[:] = a[:32]
    for k in pir.range(len(out), par=op):
        total = 0
        for j in pir.range(16 * 15, par=16):
            total += wide[j] ^ k
        for j in pir.range(2 * 16, par=2):
            total += narrow[j] ^ k
        out[k] = total


def test_scarce_pmus_go_to_the_copies_that_would_be_missed_most():
    run = agree(wide_and_narrow, ints(256), zeros(600), op=6, config={"row": 4, "col": 5})
    assert run.cycles < 1.15 * 600 // 6 * 16


@pir.kernel
def tiled_sum(a, out, *, op, mp):
    total = pir.sram(pir.i32, 32, 64)
    total[:, :] = 0
    for tile in pir.range(len(a), par=op):
        for r in pir.range(a.shape[1], par=mp):
            for i in range(32):
                for j in pir.range(64, par=16):
                    total[i, j] += a[tile, r] * (i + j)
    out[:, :] = total[:, :]


def test_nested_copies_clear_and_add_their_partial_sums_once():
    run = agree(tiled_sum, ints(2, 6), zeros(32, 64), op=2, mp=3, config={"opt_level": 1})
    sweep = 32 * 64 // 16
    assert run.cycles < (1 + 2 + 1 + 1) * sweep + 150  # clear, sum, add up, store


@pir.kernel
def costly_histogram(a, out, *, op):
    counts = pir.sram(pir.i32, len(out))
    counts[:] = 0
    for i in pir.range(len(a), par=op):
        key = 0
        for k in range(200):
            key += a[i] ^ k
        counts[key % len(out)] += 1
    out[:] = counts[:]


def test_few_updates_of_a_large_array_do_not_keep_a_long_loop_in_order():
    run = agree(costly_histogram, ints(32), zeros(1024), op=4)
    assert run.cycles < 32 * 200 // 4 + 400


@pir.kernel
def rows_in_parallel(a, out, *, op, mp):
    total = pir.sram(pir.i32, *out.shape)
    total[:, :] = 0
    for r in pir.range(len(a), par=op):
        for i in pir.range(len(out), par=mp):
            for j in pir.range(out.shape[1], par=16):
                total[i, j] += a[r] * (i + j)
    out[:, :] = total[:, :]


def test_the_parts_of_a_partial_sum_are_cleared_side_by_side():
    run = agree(rows_in_parallel, ints(8), zeros(64, 128), op=2, mp=4)
    sweep = 64 * 128 // 16
    assert run.cycles < (1 + 4) * sweep // 4 + sweep + 200  # clear and sum, then store


@pir.kernel
def column_sums(a, out):
    s = pir.sram(pir.i32, *a.shape)
    s[:, :] = a[:, :]
    for k in pir.range(len(out), par=2):
        total = 0
        for i in range(len(a)):
            total += s[i, k % 2 * 16]
        out[k] = total


def test_scalar_reads_down_columns_do_not_stay_in_one_bank():
    assert agree(column_sums, ints(64, 32), zeros(64)).cycles < 64 // 2 * 64 + 400


def test_a_design_that_nearly_fits_keeps_most_of_its_copies():
    arguments, chip = (ints(8, 64), zeros(2, 320)), {"row": 4, "col": 6}
    run = agree(rewritten_table, *arguments, readers=8, writers=3, config=chip)
    assert run.cycles < 1.15 * 2 * 320 // 4 * 8 * 4  # two readers to a copy
