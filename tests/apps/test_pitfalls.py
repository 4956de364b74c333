"""Faults that users of other accelerator compilers have met. Answers come from plain Python."""

import itertools
import os
import subprocess
import sys

import numpy as np
import pytest

import pir
from tests.conftest import ROOT

P2P = pir.Config(net="p2p")


@pytest.fixture(params=[0, 2], ids=["plain", "optimised"])
def config(request):
    return pir.Config(net="p2p", opt_level=request.param)


def ints(values):
    return np.array(values, np.int32)


def test_a_scratchpad_that_carries_state_is_not_rotated(config):
    @pir.kernel
    def kernel(values, sums):
        state = pir.sram(pir.i32, 4)
        state[:] = 0
        for i in range(len(values)):
            state[i % 4] = values[i]
            total = 0
            for j in pir.range(4, par=4):
                total += state[j]
            sums[i] = total

    values, sums = ints(range(1, 12)) ** 2, ints([0] * 11)
    pir.simulate(kernel, values, sums, config=config)
    assert sums.tolist() == np.convolve(values, [1, 1, 1, 1])[:11].tolist()


@pytest.mark.parametrize("distance", [1, 3, 8])
def test_a_recurrence_waits_for_its_write(config, distance):
    @pir.kernel
    def kernel(out, *, d):
        w = pir.sram(pir.i32, 24)
        w[:] = 0
        for i in range(d, 24):
            w[i] = w[i - d] + 1
        for i in range(d, 24):
            w[i] = w[i - d] + w[i]
        out[:] = w[:]
        for i in range(d, 24):
            out[i] = out[i - d] + out[i]

    out = ints([0] * 24)
    pir.simulate(kernel, out, d=distance, config=config)
    k = np.arange(24) // distance
    assert out.tolist() == (k * (k + 1) * (k + 2) // 6).tolist()


@pytest.mark.filterwarnings("ignore::pir.ParWarning")
@pytest.mark.parametrize("par", [1, 4])
def test_a_histogram_counts_repeated_bins(config, par):
    @pir.kernel
    def kernel(samples, on_chip, in_dram, *, par):
        bins = pir.sram(pir.i32, 4)
        bins[:] = 0
        for i in pir.range(len(samples), par=par):
            bins[samples[i]] += 1
            in_dram[samples[i]] += 1
        on_chip[:] = bins[:]

    samples, on_chip, in_dram = ints([2, 2, 2, 0, 2, 1, 1, 0, 2]), ints([0] * 4), ints([0] * 4)
    pir.simulate(kernel, samples, on_chip, in_dram, par=par, config=config)
    assert on_chip.tolist() == in_dram.tolist() == [2, 2, 5, 0]


def test_the_names_of_indices_do_not_matter(config):
    @pir.kernel
    def reused(n):
        total = 0
        for i in range(n):
            total += i
        for i in range(n):
            for i in range(i):  # noqa: B020
                total = 2 * total + i
        return total

    @pir.kernel
    def renamed(n):
        total = 0
        for i in range(n):
            total += i
        for j in range(n):
            for k in range(j):
                total = 2 * total + k
        return total

    # 0 + 1 + 2 + 3, then doubled and added to with each of 0; 0, 1; 0, 1, 2.
    answer = 6 * 2**6 + 1 * 2**3 + 1 * 2 + 2
    assert [pir.simulate(k, 4, config=config).value for k in (reused, renamed)] == [answer] * 2


def test_appending_in_a_run_time_loop_is_an_error_at_its_line():
    @pir.kernel
    def kernel(n):
        items = []
        for _ in range(n):
            items.append(1)
        return len(items)

    with pytest.raises(pir.CompileError) as caught:
        pir.compile(kernel, 3, config=P2P)
    assert caught.value.line == kernel.function.__code__.co_firstlineno + 4


LOWEST, HIGHEST = -(2**31), 2**31 - 1
PAIRS = [(7, 2), (-7, 2), (7, -2), (7, 0), (LOWEST, -1), (HIGHEST, HIGHEST)]
PAIRS += [(value, count) for value in (5, -5) for count in (-1, 31, 32, 33)]


def by_the_rules(a, b):
    shift = b if 0 <= b < 32 else 32
    exact = [a // b if b else 0, a % b if b else 0, a << shift, a >> shift, a + b, a * b]
    return [(value - LOWEST) % 2**32 + LOWEST for value in exact]


@pir.func
def operate(a, b, out, row):
    out[row, 0], out[row, 1], out[row, 2] = a // b, a % b, a << b
    out[row, 3], out[row, 4], out[row, 5] = a >> b, a + b, a * b


def test_loaded_values_follow_the_rules(config):
    @pir.kernel
    def kernel(pairs, out):
        for row in range(len(pairs)):
            operate(pairs[row, 0], pairs[row, 1], out, row)

    out = np.zeros((len(PAIRS), 6), np.int32)
    pir.simulate(kernel, ints(PAIRS), out, config=config)
    assert out.tolist() == [by_the_rules(*pair) for pair in PAIRS]


@pytest.mark.parametrize("pair", PAIRS, ids=str)
def test_folded_values_follow_the_rules(pair):
    @pir.kernel
    def kernel(*, a, b):
        return a // b, a % b, a << b, a >> b, a + b, a * b

    a, b = map(pir.i32, pair)
    assert list(pir.simulate(kernel, a=a, b=b, config=P2P).value) == by_the_rules(*pair)


def test_literals_follow_the_rules():
    @pir.kernel
    def kernel():
        return -7 // 2, 7 % 0, 5 << -1, pir.i32(5) << 31, -5 >> 32, 5 >> 33, 2147483647 + 1

    assert kernel() == pir.simulate(kernel, config=P2P).value == (-4, 0, 0, LOWEST, -1, 0, 2**31)


def test_an_empty_loop_passes_on_its_initial_value_and_its_token(config):
    @pir.kernel
    def kernel(counts, out):
        for i in range(len(counts)):
            seen = pir.sram(pir.i32, 1)
            seen[0] = -1
            total = 100
            for j in pir.range(counts[i], par=2):
                total += j + 1
            for j in range(counts[i]):
                seen[0] = j
            out[i, 0], out[i, 1] = total, seen[0]

    out = np.zeros((3, 2), np.int32)
    pir.simulate(kernel, ints([3, 0, 2]), out, config=config)
    assert out.tolist() == [[106, 2], [100, -1], [103, 1]]


@pytest.mark.parametrize("par", [2, 4, 16])
def test_a_remainder_masks_only_its_own_lanes(config, par):
    @pir.kernel
    def kernel(values, lengths, peaks, copies, *, par):
        for row in pir.range(len(lengths), par=2):
            peak = -1000
            for j in pir.range(lengths[row], par=par):
                peak = max(peak, values[row, j])
            for j in pir.range(18 - lengths[row], par=par):
                copies[row, j] = peak
            peaks[row] = peak

    values = np.random.default_rng(0).integers(-99, -1, (5, 17), dtype=np.int32)
    lengths, peaks, copies = ints([1, 3, 17, 1, 17]), ints([0] * 5), np.zeros((5, 17), np.int32)
    pir.simulate(kernel, values, lengths, peaks, copies, par=par, config=config)
    wanted = ints([row[:length].max() for row, length in zip(values, lengths, strict=True)])
    assert peaks.tolist() == wanted.tolist()
    assert np.array_equal(copies, wanted[:, None] * (np.arange(17) < 18 - lengths[:, None]))


@pytest.mark.parametrize("dtype", [np.int32, np.int8])
def test_an_unaligned_tile_moves_exactly_its_elements(dtype):
    @pir.kernel
    def kernel(source, target, offset, length):
        tile = pir.sram(pir.i32, 17)
        tile[:length] = source[offset : offset + length]
        target[offset : offset + length] = tile[:length]

    source = np.arange(1, 49, dtype=dtype)
    design = pir.compile(kernel, source, source.copy(), 0, 0, config=P2P)
    for offset, length in itertools.product([0, 1, 15], [1, 15, 17]):
        target = np.full(48, -7, dtype)
        design.run(source, target, offset, length)
        assert target.tolist() == [k + 1 if 0 <= k - offset < length else -7 for k in range(48)]


def test_fifo_operations_keep_their_order(config):
    @pir.kernel
    def kernel(out):
        queue = pir.fifo(pir.i32, 2)

        def producer():
            for value in range(10):
                queue.put(value)

        def consumer():
            for i in range(5):
                out[i] = 100 * queue.peek() + 10 * queue.get() + queue.get()

        pir.parallel(producer, consumer)

    out = ints([0] * 5)
    pir.simulate(kernel, out, config=config)
    assert out.tolist() == [1, 223, 445, 667, 889]


def test_a_bound_read_past_the_end_is_an_error_in_every_mode(config):
    @pir.kernel
    def kernel(starts):
        total = 0
        for i in range(len(starts)):
            for j in range(starts[i], starts[i + 1]):
                total += j
        return total

    line = kernel.function.__code__.co_firstlineno + 4
    for call in (kernel, lambda starts: pir.simulate(kernel, starts, config=config)):
        with pytest.raises(pir.RunError, match="starts") as caught:
            call(ints([0, 2, 5]))
        assert caught.value.line == line


@pytest.mark.compiled
def test_a_long_chain_of_shallow_fifos_finishes_until_one_get_is_too_many():
    @pir.func
    def relay(source, target):
        for _ in range(3):
            target.put(source.get() + 1)

    @pir.kernel
    def kernel(out, gets):
        fifos = [pir.fifo(pir.i32, 1) for _ in range(63)]

        def first():
            for value in range(3):
                fifos[0].put(value)

        def last():
            for i in range(gets):
                out[i] = fifos[-1].get()

        pir.parallel(first, *[pir.task(relay, fifos[k], fifos[k + 1]) for k in range(62)], last)

    out = ints([0] * 4)
    design = pir.compile(kernel, out, 3, config=P2P)
    design.run(out, 3)
    assert out.tolist() == [62, 63, 64, 0]
    with pytest.raises(pir.Deadlock) as caught:
        design.run(out, 4)
    assert caught.value.run.report["verdict"] == "deadlock"
    lines = [each["line"] for each in caught.value.run.report["lines"]]
    assert kernel.function.__code__.co_firstlineno + 10 in lines


LISTING = """
import pir
from tests.apps.sizes import small_case

for name in "Kmeans_7", "FIR_0":
    case = small_case(name)
    print(pir.ir_string(case.kernel, *case.args, stage="device", **case.params))
"""


@pytest.mark.compiled
def test_the_hash_seed_changes_nothing():
    def listing(seed):
        environment = os.environ | {"PYTHONHASHSEED": seed}
        command = [sys.executable, "-c", LISTING]
        return subprocess.check_output(command, cwd=ROOT, env=environment, text=True)

    first = listing("0")
    assert first and first == listing("1") == listing("2")
