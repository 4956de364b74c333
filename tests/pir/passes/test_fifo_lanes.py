"""Loops with `put` or `get` take lanes, keep the order of the elements, and add no deadlock."""

import pytest

import pir
from tests.pir.passes.chip import agree, ints, zeros

CONFIGS = [{}, {"opt_level": 0}, {"fifo_depth": 1}, {"jitter": 2}, {"net": "hybrid"}]


def lanes_of(run):
    return [loop.lanes for loop in run.design.blueprint.loops if loop.kind == "for"]


@pir.kernel
def pipeline(a, out, n, *, pars, depth=64):
    p, q = pir.fifo(pir.i32, depth), pir.fifo(pir.i32, depth)

    def source():
        for i in pir.range(n, par=pars[0]):
            p.put(a[i])

    def square():
        for i in pir.range(n, par=pars[1]):
            q.put(p.get() ** 2 + i)

    def sink():
        for i in pir.range(n, par=pars[2]):
            out[i] = q.get()

    pir.parallel(source, square, sink)


@pytest.mark.parametrize("config", CONFIGS)
@pytest.mark.parametrize(("pars", "depth"), [((16, 16, 16), 1), ((3, 16, 1), 5), ((1, 4, 7), 64)])
def test_each_end_has_its_own_lanes(pars, depth, config):
    run = agree(pipeline, ints(53), zeros(53), 53, pars=pars, depth=depth, config=config)
    assert lanes_of(run) == list(pars)
    assert all(module.get("peak", 0) <= depth for module in run.state["modules"].values())


@pytest.mark.compiled
def test_a_fifo_passes_a_vector_in_every_cycle():
    run = agree(pipeline, ints(4099), zeros(4099), 4099, pars=(16, 16, 16))
    assert run.cycles < 4099 // 16 + 250


@pir.kernel
def filtered(a, out, *, par):
    kept, marks = pir.fifo(pir.i32, 8), pir.fifo(pir.boolean, 3)

    def choose():
        for i in pir.range(len(a), par=par):
            if a[i] > 0:
                kept.put(a[i])
            marks.put(a[i] > 0)

    def spread():
        for i in pir.range(len(a), par=par):
            out[i] = kept.get() if a[i] > 0 else -1
            assert marks.get() == (a[i] > 0)

    pir.parallel(choose, spread)


@pytest.mark.parametrize("config", CONFIGS)
def test_only_the_enabled_lanes_move(config):
    assert lanes_of(agree(filtered, ints(70), zeros(70), par=16, config=config)) == [16, 16]


@pir.kernel
def regrouped(a, out, first, n, *, par, step):
    q, total = pir.fifo(pir.i16, 40), 0

    def in_threes():
        for i in pir.range(first, first + n * step, step, par=par):
            q.put(a[i])
            if a[i] & 1:
                q.put(i)
            else:
                q.put(-i)
            q.put(7)

    def in_pairs():
        nonlocal total
        for i in pir.range(3 * n // 2, par=par):
            x, y = q.get(), q.get()
            out[i] = x * 100 + y
            total += x - y
            print(i, x, y)

    pir.parallel(in_threes, in_pairs)
    return total


@pytest.mark.parametrize("config", CONFIGS)
@pytest.mark.parametrize(("first", "n", "step"), [(1, 38, 1), (60, 18, -3), (0, 0, 2)])
def test_several_puts_or_gets_alternate_as_in_the_source(first, n, step, config, capsys):
    run = agree(regrouped, ints(64), zeros(64), first, n, par=16, step=step, config=config)
    assert lanes_of(run) == [16, 16]
    assert capsys.readouterr().out == 2 * run.printed


@pir.kernel
def fork_and_join(a, out, *, pars):
    shared, doubled = pir.fifo(pir.i32, 1), pir.fifo(pir.i32, 1)

    def source():
        for i in pir.range(len(a), par=pars[0]):
            shared.put(a[i])

    def double():
        for _ in pir.range(len(a), par=pars[1]):
            doubled.put(2 * shared.get())

    def join():
        for i in pir.range(len(a), par=pars[2]):
            out[i] = doubled.get() + shared.get()

    pir.parallel(source, double, join)


@pytest.mark.parametrize("config", CONFIGS)
@pytest.mark.parametrize("pars", [(1, 16, 1), (16, 5, 16)])
def test_a_bypass_holds_what_the_lanes_of_the_other_path_keep_waiting(pars, config):
    run = agree(fork_and_join, ints(70), zeros(70), pars=pars, config=config)
    assert lanes_of(run) == list(pars)


@pir.kernel
def ping_pong(a, out, *, par):
    there, back = pir.fifo(pir.i32, 1), pir.fifo(pir.i32, 1)

    def ask():
        for i in pir.range(len(a), par=par):
            there.put(a[i])
            out[i] = back.get()

    def answer():
        for _ in pir.range(len(a), par=par):
            back.put(there.get() + 1)

    pir.parallel(ask, answer)


@pir.kernel
def blocks(a, out, *, par):
    there, back = pir.fifo(pir.i32, 64), pir.fifo(pir.i32, 64)

    def serve():
        while True:
            for _ in pir.range(16, par=par):
                back.put(there.get() + 1)

    pir.parallel(pir.task(serve, daemon=True))
    for i in pir.range(len(a), par=par):
        there.put(a[i])
    for i in pir.range(len(a), par=par):
        out[i] = back.get()


@pir.kernel
def peeking(a, out, *, par):
    q = pir.fifo(pir.i32, 64)
    for i in pir.range(len(a), par=par):
        q.put(a[i])
    for i in pir.range(len(a), par=par):
        out[i] = q.peek() * q.get()


@pytest.mark.parametrize(
    ("kernel", "lanes", "reason"),
    [
        (ping_pong, [16, 1], "vector from there, whose producer may be waiting"),
        (blocks, [1, 16, 16], "a daemon's input may end"),
        (peeking, [16, 1], "peeks at q"),
    ],
)
def test_a_loop_that_cannot_have_lanes_says_why(kernel, lanes, reason):
    with pytest.warns(pir.ParWarning, match=reason):
        run = agree(kernel, ints(21), zeros(21), par=16)
    assert lanes_of(run) == lanes
    assert any(reason in line for step in run.blueprint.passes for line in step.decisions)


@pir.kernel
def late(n, *, depth):
    q, go = pir.fifo(pir.i32, depth), pir.fifo(pir.i32, 1)
    total = 0

    def produce():
        for i in pir.range(n, par=16):
            q.put(i)
        go.put(n)

    def consume():
        nonlocal total
        for _ in pir.range(go.get(), par=16):
            total += q.get()

    pir.parallel(produce, consume)
    return total


def test_the_depth_counts_elements():
    with pytest.raises(pir.Deadlock, match="`q`, which is full: 99 sent, 0 taken") as caught:
        pir.simulate(late, 100, depth=99)
    assert [each["value"] for each in caught.value.run.report["suggestions"]] == [100]
    assert agree(late, 100, depth=100).value == 4950
