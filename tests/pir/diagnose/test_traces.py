"""Trace buffers on the chip."""

import numpy as np
import pytest

import pir
from pir.flow.harness.registry import find_app

P2P = pir.Config(net="p2p")


@pytest.mark.parametrize("net", ["hybrid", "static", "dynamic"])
def test_each_receiver_of_a_broadcast_holds_its_sums_and_later_times(net):
    case = find_app("Broadcast_0").case()
    run = pir.simulate(case.kernel, *case.args, **case.params, config=pir.Config(net=net))
    case.kernel(*case.args, **case.params)
    for x in 1, 2, 3:
        sums = run.read_trace(x, 0, "sums")
        assert (sums[::2], sums[1::2]) == (["sum"] * 5, [0, 2, 6, 12, 20])
        assert sums == pir.traces()[x, 0, "sums"]
    times = np.array([run.read_trace(x, 0, "times") for x in (1, 2, 3)])
    assert (np.diff(times, axis=0) > 0).all() and (np.diff(times, axis=1) > 0).all()


@pir.kernel
def squares(a, n, *, size, par=1):
    def work():
        log = pir.trace("log", buffer_size=max(size, 1))
        for i in pir.range(n, par=par):
            x = a[i]
            y = x * x
            a[i] = y
            if size:
                log.trace_i32(x)
                log.trace_i32(y)

    pir.parallel(pir.task(work, at=(2, 1)))


@pytest.mark.parametrize("par", [1, 4])
def test_a_full_buffer_keeps_its_first_entries_and_counts_the_rest(par):
    run = pir.simulate(squares, np.arange(30, dtype=np.int32), 30, size=7, par=par, config=P2P)
    log = run.read_trace(2, 1, "log")
    assert (log, log.dropped) == ([0, 0, 1, 1, 2, 4, 3], 53)


@pytest.mark.parametrize("net", ["p2p", "hybrid"])
def test_traces_cost_no_cycles(net):
    config = pir.Config(net=net)
    runs = [
        pir.simulate(squares, np.arange(200, dtype=np.int32), 200, size=size, config=config)
        for size in (0, 1000)
    ]
    assert len(runs[1].read_trace(2, 1, "log")) == 400
    assert runs[0].cycles == runs[1].cycles


@pir.kernel
def stops(n, limit):
    q = pir.fifo(pir.i32, 2)

    def send():
        for i in range(4):
            q.put(10 * i)

    def receive():
        log = pir.trace(7)
        for _ in range(n):
            x = q.get()
            log.trace_u32(x)
            assert x < limit

    pir.parallel(send, pir.task(receive, at=(1, 0)))


@pytest.mark.parametrize(
    ("n", "limit", "error", "entries"),
    [(5, 99, pir.Deadlock, [0, 10, 20, 30]), (4, 20, pir.RunError, [0, 10, 20])],
)
def test_traces_survive_a_deadlock_and_an_error(n, limit, error, entries):
    with pytest.raises(error) as caught:
        pir.simulate(stops, n, limit)
    assert caught.value.run.read_trace(1, 0, 7) == entries
    with pytest.raises(error):
        stops(n, limit)
    assert pir.traces()[1, 0, 7] == entries


@pir.kernel
def overruns(a, index):
    def walk():
        log = pir.trace("walk")
        for i in range(6):
            log.trace_i32(i)
            log.trace_i32(a[index[i]])
        log.trace_string("not reached")

    def count():
        pir.trace("count").trace_i32(1)

    pir.parallel(pir.task(walk, at=(0, 0)), pir.task(count, at=(1, 0)))


def test_an_index_out_of_range_keeps_what_came_before_it_and_beside_it():
    a, index = np.arange(10, 14, dtype=np.int32), np.array([0, 1, 9, 2, 2, 2], np.int32)
    with pytest.raises(pir.RunError, match="index 9") as caught:
        pir.simulate(overruns, a, index, config=P2P)
    run = caught.value.run
    assert [entry for entry in run.read_trace(0, 0, "walk") if entry not in (10, 11)] == [0, 1, 2]
    assert run.read_trace(1, 0, "count") == [1]
