import pytest

import pir
from tests.pir.passes.chip import agree, ints, zeros


def overlaps(run):
    passes = run.design.blueprint.passes
    return sum(len(record.decisions) for record in passes if record.name == "OverlapLoops")


@pir.kernel
def load_then_use(a, out, rows, *, op, ahead=0):
    tile = pir.sram(pir.i32, *a.shape)
    m = min(rows, len(a))
    tile[:m, :] = a[:m, :]
    for r in pir.range(m, par=op):
        total = 0
        for j in pir.range(a.shape[1], par=16 // op):
            total += tile[min(r + ahead, m - 1) if ahead else r, j]
        out[r] = total


@pytest.mark.parametrize("op", [1, 2, 4])
def test_a_loop_starts_on_the_first_rows_while_the_others_load(op):
    run = agree(load_then_use, ints(64, 256), zeros(64), 64, op=op)
    assert run.cycles < 64 * 256 // 16 + 250


@pytest.mark.parametrize("config", [{}, {"fifo_depth": 1}, {"jitter": 1}])
@pytest.mark.parametrize("rows", [0, 1, 2, 40])
def test_copies_follow_any_number_of_rows(rows, config):
    assert overlaps(agree(load_then_use, ints(64, 48), zeros(64), rows, op=3, config=config)) == 3


def test_a_loop_that_reads_later_rows_waits_for_them_all():
    assert not overlaps(agree(load_then_use, ints(64, 48), zeros(64), 64, op=1, ahead=1))


@pir.kernel
def subtract_total(a, out):
    rows, cols = a.shape
    tile = pir.sram(pir.i32, rows, cols)
    tile[:, :] = a[:, :]
    total = 0
    for r in range(rows):
        for j in pir.range(cols, par=16):
            total += tile[r, j]
    for r in range(rows):
        for j in pir.range(cols, par=16):
            out[r, j] = tile[r, j] - total


def test_a_loop_that_needs_the_end_of_a_follower_does_not_hold_up_the_leader():
    run = agree(subtract_total, ints(64, 256), zeros(64, 256))
    assert run.cycles < 2 * 64 * 256 // 16 + 250


@pir.kernel
def update_then_store(out, *, rounds):
    rows, cols = out.shape
    s = pir.sram(pir.i32, rows, cols)
    s[:, :] = 1
    scale = 0
    for k in range(rounds):
        scale ^= k
    for r in range(rows):
        for j in pir.range(cols, par=16):
            s[r, j] += scale * j
    out[:, :] = s[:, :]


def test_a_follower_does_not_share_banks_with_its_leader():
    run = agree(update_then_store, zeros(32, 256), rounds=3001)
    assert run.cycles < 3001 + 32 * 256 // 16 + 200


@pir.kernel
def short_rounds(a, out):
    sums = pir.sram(pir.i32, a.shape[1])
    sums[:] = 0
    for _ in pir.range(8, sequential=True):
        tile = pir.sram(pir.i32, *a.shape)
        pir.copy(tile[:, :], a[:, :], par=1)
        for r in range(len(a)):
            for j in pir.range(a.shape[1], par=16):
                sums[j] += tile[r, j]
    out[:] = sums[:]


def test_a_follower_that_only_its_recurrence_makes_long_is_worth_overlapping():
    assert agree(short_rounds, ints(24, 12), zeros(12)).cycles < 8 * (24 * 17 + 120)


@pir.kernel
def passes_then_store(out, rows, *, passes, op):
    s = pir.sram(pir.i32, *out.shape)
    s[:, :] = 0
    m = min(rows, len(out))
    for k in range(passes):
        for r in pir.range(m, par=op):
            for j in range(out.shape[1]):
                s[r, j] += r * j + k
    pir.copy(out[:m, :], s[:m, :], par=1)


@pytest.mark.parametrize(("passes", "op"), [(1, 2), (2, 1), (2, 3)])
def test_a_store_follows_the_last_pass_of_the_copies_that_fill_its_tile(passes, op):
    run = agree(passes_then_store, zeros(60, 64), 60, passes=passes, op=op)
    assert run.cycles < 1.15 * ((passes - 1) * 60 * 64 // op + 60 * 64)


@pytest.mark.parametrize("config", [{}, {"fifo_depth": 1}, {"jitter": 1}])
@pytest.mark.parametrize("rows", [0, 1, 2, 59])
def test_a_store_follows_copies_for_any_number_of_rows(rows, config):
    assert overlaps(agree(passes_then_store, zeros(60, 16), rows, passes=2, op=3, config=config))


@pir.kernel
def two_phases(a, out, *, first, second, behind=0):
    rows, cols = a.shape
    totals = pir.sram(pir.i32, rows)
    for r in pir.range(rows, par=first):
        total = 0
        for j in range(cols):
            total += a[r, j]
        totals[r] = total
    for r in pir.range(rows, par=second):
        total = totals[max(r - behind, 0) if behind else r]
        for j in range(cols):
            out[r, j] = total + j


@pytest.mark.compiled
@pytest.mark.parametrize(("first", "second"), [(2, 2), (2, 3), (4, 2), (2, 4)])
def test_copies_follow_copies_whatever_their_numbers(first, second):
    run = agree(two_phases, ints(48, 128), zeros(48, 128), first=first, second=second)
    assert run.cycles < 48 * 128 // min(first, second) + 800


def test_copies_that_need_rows_which_send_them_no_token_wait_for_the_end():
    assert overlaps(agree(two_phases, ints(12, 64), zeros(12, 64), first=2, second=3))
    assert not overlaps(agree(two_phases, ints(12, 64), zeros(12, 64), first=2, second=3, behind=1))
