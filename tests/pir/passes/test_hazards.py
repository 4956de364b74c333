"""The chip raises just where the direct call does: on an unwritten element, and on a race."""

import linecache

import numpy as np
import pytest

import pir
from pir.passes.program import find_hazards
from tests.pir.passes.chip import agree, ints, zeros

CONFIGS = [{}, {"opt_level": 0}, {"engine": "simpy", "jitter": 3}, {"net": "hybrid"}]
every_way = pytest.mark.parametrize("config", CONFIGS)


def both_raise(kernel, *args, says, config=None, **params):
    """At the line marked `# here`. Gives the chip's run."""
    options = pir.Config(**{"net": "p2p", **(config or {})})
    for call in (kernel, lambda *a, **k: pir.simulate(kernel, *a, config=options, **k)):
        with pytest.raises(pir.RunError) as caught:
            call(*(a.copy() if isinstance(a, np.ndarray) else a for a in args), **params)
        assert "# here" in linecache.getline(caught.value.file, caught.value.line), caught.value
    assert says in caught.value.message
    return caught.value.run


def guards(run):
    contexts = [context for unit in run.blueprint.netlist.units for context in unit.contexts]
    return [guard.kind for context in contexts for guard in context.guards]


def decided(run, words):
    return any(words in line for step in run.blueprint.passes for line in step.decisions)


@pir.kernel
def histograms(a, cleared, out, *, par=1):
    for t in pir.range(len(a), par=par):
        bins = pir.sram(pir.i32, 4)
        bins[: cleared[t]] = 0
        for i in range(a.shape[1]):
            bins[a[t, i]] += 1  # here
        out[t, :3] = bins[:3]


@every_way
@pytest.mark.parametrize("par", [1, 3])
def test_a_scratchpad_is_fresh_in_each_iteration(par, config):
    a, cleared = ints(40, 5, low=0, high=4), np.full(40, 4, np.int32)
    a[33], cleared[33] = 2, 3
    agree(histograms, a, cleared, zeros(40, 4), par=par, config=config)
    a[33, 4] = 3
    says = "`bins[3]` is read before it is written"
    both_raise(histograms, a, cleared, zeros(40, 4), par=par, config=config, says=says)


@pir.kernel
def stores_a_tile(out, rows, columns, *, shape):
    tile = pir.sram(pir.i32, *shape)
    for j in range(columns):
        for i in pir.range(rows, par=16):
            tile[i, j] = i + j
    out[:] = tile[-3:]  # here


@pytest.mark.parametrize(
    "shape", [(20, 16), pytest.param((600, 128), marks=pytest.mark.compiled)], ids=["padded", "cut"]
)
def test_a_tile_store_names_the_element(shape):
    rows, columns = shape
    agree(stores_a_tile, zeros(3, columns), rows, columns, shape=shape)
    says = f"`tile[{rows - 3}, {columns - 1}]`"
    both_raise(stores_a_tile, zeros(3, columns), rows, columns - 1, shape=shape, says=says)


@pir.kernel
def strided(out, n):
    s = pir.sram(pir.i32, 256)
    s[:n] = 1
    for i in pir.range(16, par=16):
        out[i] = s[16 * i + 5]  # here


def test_a_skewed_scratchpad_names_the_element():
    assert decided(both_raise(strided, zeros(16), 200, says="`s[213]`"), "skew")


@pir.kernel
def masked(a, out, n):
    s = pir.sram(pir.i32, 32)
    for i in pir.range(n, par=16):
        if a[i] > 0:
            s[i] = a[i]
    for i in pir.range(n, par=16):
        out[i] = s[i] if a[i] > 0 and s[i] > 9 else -1


@every_way
def test_a_lane_that_is_off_reads_nothing(config):
    assert "needs" in guards(agree(masked, ints(32), zeros(32), 21, config=config))


@pir.kernel
def in_a_register(a, start, n):
    s = pir.sram(pir.i32, len(a))
    for j in range(len(a)):
        for k in range(n):
            before = s[j] if k + start > 0 else 0  # here
            s[j] = before + a[j] * k
        if n:
            a[j] = s[j]


def test_an_element_in_a_register_is_checked_only_if_it_is_read():
    assert decided(agree(in_a_register, ints(5), 0, 4), "stays in a register")
    agree(in_a_register, ints(5), 1, 0)
    both_raise(in_a_register, ints(5), 1, 4, says="`s[0]`")


@pir.kernel
def read_if_asked(asked):
    s, total = pir.sram(pir.i32, 2), 0
    for k in range(len(asked)):
        if asked[k]:
            total += s[1]  # here
        s[1] = k
    return total


def test_a_read_that_depends_on_data_is_checked_too():
    agree(read_if_asked, np.array([False, True, True]))
    both_raise(read_if_asked, np.array([True, False]), says="`s[1]`")


@pir.kernel
def summed_apart(a, n):
    bins = pir.sram(pir.i32, 24)
    bins[:n] = 0
    for t in pir.range(len(a), par=2):
        for i in range(a.shape[1]):
            bins[a[t, i]] += 1  # here
    return bins[1]


@pir.kernel
def read_after_the_sum(a, n):
    bins = pir.sram(pir.i32, 24)
    bins[:n] = 0
    for t in pir.range(len(a), par=2):
        for i in range(a.shape[1]):
            bins[a[t, i]] += 1
    return bins[n]  # here


@every_way
def test_partial_sums_need_only_the_elements_that_they_add_to(config):
    a = ints(4, 8, low=0, high=6)
    assert decided(agree(summed_apart, a, 6, config=config), "a bins of its own")
    both_raise(read_after_the_sum, a, 6, config=config, says="`bins[6]`")
    a[3, 2] = 19
    both_raise(summed_apart, a, 6, config=config, says="`bins[19]`")


@pir.kernel
def unused(n):
    s = pir.sram(pir.i32, 4)
    s[0] = 1
    s[n] * 0  # here


def test_a_read_counts_even_if_nothing_uses_it():
    both_raise(unused, 2, says="`s[2]`")


@pir.kernel
def overtaken(a, i, j):
    """The write's address is ready long before the read's, and only its data waits."""
    s = pir.sram(pir.i32, 8)
    s[0] = 0
    for k in pir.static(range(1, 6)):
        s[i * k & 3] = k
    value = s[a[0]]  # here
    s[j] = value + 1
    return s[j & 7]


@every_way
def test_a_later_write_does_not_hide_the_read(config):
    agree(overtaken, np.int32([2]), 1, 7, config=config)
    both_raise(overtaken, np.int32([7]), 1, 7, config=config, says="`s[7]`")


@pir.kernel
def looks_up(n, asked):
    table, (there, back) = pir.sram(pir.i32, 8), (pir.fifo(pir.i32, 2), pir.fifo(pir.i32, 2))
    table[:n] = 5

    def serve():
        count = 0
        while True:
            back.put(there.get() + table[count & 7])  # here
            count += 1

    pir.parallel(pir.task(serve, daemon=True))
    total = 0
    for i in range(asked):
        there.put(i)
        total += back.get()
    return total


@every_way
def test_a_daemon_reads_nothing_for_input_that_never_comes(config):
    agree(looks_up, 3, 3, config=config)
    both_raise(looks_up, 3, 4, config=config, says="`table[3]`")


@pir.kernel
def scatters(out, index, *, space):
    target = out if space == "dram" else pir.sram(pir.i32, len(out))

    def scatter(t, half):
        for i in pir.range(index.shape[2], par=4):
            target[index[t, half, i]] = t  # here

    for t in range(len(index)):
        pir.parallel(pir.task(scatter, t, 0), pir.task(scatter, t, 1))


@every_way
@pytest.mark.parametrize("space", ["dram", "sram"])
def test_tasks_race_only_within_one_parallel(space, config):
    rng = np.random.default_rng(0)
    index = np.int32([rng.permutation(12).reshape(2, 6) for _ in range(9)])
    agree(scatters, zeros(12), index, space=space, config=config)
    index[7, 1, 5] = index[7, 0, 0]
    says = f"[{index[7, 0, 0]}]`, which task `scatter` writes at the same time"
    both_raise(scatters, zeros(12), index, space=space, config=config, says=says)


@pir.kernel
def handed_over(a, at, *, space, consumer_first):
    shared = a if space == "dram" else pir.sram(pir.i32, len(a))
    go, got = pir.fifo(pir.i32, 1), 0

    def produce():
        shared[at] = 1
        go.put(at)

    def consume():
        nonlocal got
        go.get()
        got = shared[2]  # here

    pir.parallel(*([consume, produce] if consumer_first else [produce, consume]))
    return got


@pytest.mark.parametrize("space", ["dram", "sram"])
@pytest.mark.parametrize("consumer_first", [False, True])
def test_a_fifo_does_not_order_memory(space, consumer_first):
    says = "at the same time; pass the values through a pir.fifo"
    both_raise(handed_over, zeros(4), 2, space=space, consumer_first=consumer_first, says=says)


@pir.kernel
def nested(a, i, j):
    def reader():
        print(a[i])

    def writer():
        a[j] = 1  # here

    pir.parallel(reader, lambda: pir.parallel(lambda: a[i], lambda: None), reader, writer)


def test_readers_race_only_with_a_writer():
    agree(nested, zeros(4), 1, 2)
    both_raise(nested, zeros(4), 2, 2, says="task `writer` writes `a[2]`, which task")


@pir.kernel
def updated_in_place(a, first, second):
    def scale(row):
        for k in range(3):
            for j in pir.range(a.shape[1], par=16):
                a[row, j] = a[row, j] * 2 + k  # here

    pir.parallel(pir.task(scale, first), pir.task(scale, second))


def test_a_row_that_stays_on_the_chip_still_races():
    assert decided(agree(updated_in_place, ints(3, 20), 0, 2), "stays on the chip")
    both_raise(updated_in_place, ints(3, 20), 1, 1, says="`a[1, 0]`")


@pir.kernel
def rewrites_a_table(table, at):
    there, back = pir.fifo(pir.i32, 1), pir.fifo(pir.i32, 1)

    def serve():
        while True:
            back.put(table[there.get()])  # here

    pir.parallel(pir.task(serve, daemon=True))
    table[at] = 9  # here
    there.put(1)
    return back.get()


def test_a_daemon_races_with_what_is_written_once_it_runs():
    agree(rewrites_a_table, ints(4), 2)
    both_raise(rewrites_a_table, ints(4), 1, says="`table[1]`")


@pir.kernel
def plainly_safe(a, out, n):
    for first in range(0, n, 8):
        count = min(8, n - first)
        tile, signs, pairs = pir.sram(pir.i32, 2, 8), pir.sram(pir.i32, 9), pir.sram(pir.i32, 16)
        tile[:, :count] = a[:, first : first + count]
        signs[0] = 0
        for i in range(8):
            pairs[2 * i], pairs[2 * i + 1] = i, -i
            if first > i:
                signs[8 - i] = 1
            else:
                signs[8 - i] = -1

        def half(row):
            for i in range(count):  # noqa: B023
                out[row, first + i] = tile[row, i] * signs[i + row] + pairs[a[0, i] & 15]  # noqa: B023

        pir.parallel(pir.task(half, 0), pir.task(half, 1))


def test_what_is_proved_safe_has_no_guard():
    assert guards(agree(plainly_safe, ints(2, 20), zeros(2, 20), 19)) == []


def test_guards_take_no_cycles_and_no_units(monkeypatch):
    args = ints(40, 5, low=0, high=4), np.full(40, 4, np.int32), zeros(40, 4)
    guarded = agree(histograms, *args, config={"net": "hybrid"})
    monkeypatch.setattr(find_hazards, "doubtful_reads", lambda *_: [])
    bare = agree(histograms, *args, config={"net": "hybrid"})
    assert guards(guarded) and not guards(bare)
    assert guarded.state["modules"] == bare.state["modules"]
    assert guarded.design.resources == bare.design.resources


def test_a_saved_design_keeps_its_guards(tmp_path):
    pir.compile(unused, 0).save(tmp_path / "unused.pir")
    with pytest.raises(pir.RunError, match=r"`s\[3\]` is read before it is written, in cycle"):
        pir.load(tmp_path / "unused.pir").run(3)


@pir.kernel
def audited(a):
    q, r = pir.fifo(pir.i32, 64), pir.fifo(pir.i32, 64)

    def forward():
        while True:
            r.put(q.get())

    def audit():
        while True:
            x = r.get()
            print(x)
            assert x < 100, "too large"  # here

    pir.parallel(pir.task(forward, daemon=True), pir.task(audit, daemon=True))
    for i in pir.range(len(a), par=16):
        q.put(a[i])


@every_way
def test_a_daemon_is_heard_after_the_kernel_has_returned(config):
    a = ints(32)
    assert agree(audited, a, config=config).printed.split() == [*map(str, a)]
    a[-1] = 100
    assert both_raise(audited, a, config=config, says="too large").state["status"] == "error"


@pir.kernel
def twice_wrong(a, out):
    s = pir.sram(pir.i32, 64)
    s[:60] = 1
    for i in range(len(a)):
        print(i)
        out[i] = s[a[i]]  # here
    return s[63]


@every_way
def test_the_first_fault_in_program_order_is_the_one_raised(config):
    a = np.arange(62, dtype=np.int32)
    run = both_raise(twice_wrong, a, zeros(62), config=config, says="`s[60]`")
    assert run.printed.split() == [*map(str, range(61))]
