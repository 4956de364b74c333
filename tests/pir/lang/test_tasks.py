import threading

import numpy as np
import pytest

import pir
from pir.lang.direct.call import DirectCall
from pir.lang.direct.scheduler import BudgetError
from tests.pir.lang.harness import agreed, fails, ints, refused


@pytest.fixture(autouse=True)
def no_thread_is_left():
    before = threading.active_count()
    yield
    assert threading.active_count() == before


def send(q, n):
    for i in range(n):
        q.put(i)


def receive(q, out, first, n):
    for i in range(first, first + n):
        out[i] = q.get()


def double(source, sink):
    while True:
        sink.put(2 * source.get())


@pir.kernel
def chain(out, n, *, stages=3):
    qs = [pir.fifo(pir.i32, 1) for _ in range(stages + 1)]
    daemons = [pir.task(double, qs[k], qs[k + 1], daemon=True) for k in range(stages)]
    pir.parallel(pir.task(send, qs[0], n), *daemons, pir.task(receive, qs[-1], out, 0, n))


def test_a_chain_of_daemons():
    agreed(chain, out := np.zeros(5, np.int32), 5)
    assert out.tolist() == [0, 8, 16, 24, 32]


def test_free_threads_give_the_same_result():
    with pir.free_threads():
        chain(out := np.zeros(200, np.int32), 200, stages=6)
    assert out.tolist() == [64 * i for i in range(200)]


def test_a_daemon_serves_what_follows_its_parallel():
    @pir.kernel
    def served(n):
        requests, replies = pir.fifo(pir.i32, 1), pir.fifo(pir.i32, 1)
        pir.parallel(pir.task(double, requests, replies, daemon=True))
        x = 1
        for _ in range(n):
            requests.put(x)
            x += replies.get()
        return x

    assert agreed(served, 3) == 27


def test_concurrent_gets_multicast_and_later_ones_go_on():
    @pir.kernel
    def phases(a, b):
        q = pir.fifo(pir.i32, 8)
        for i in range(7):
            q.put(10 + i)
        first = q.get()
        pir.parallel(pir.task(receive, q, a, 0, 2), pir.task(receive, q, b, 0, 2))
        pir.parallel(pir.task(receive, q, a, 2, 1), lambda: None)
        return first, q.peek(), q.get(), q.get()

    a, b = np.zeros((2, 3), np.int32)
    assert agreed(phases, a, b) == (10, 14, 14, 15)
    assert (a.tolist(), b.tolist()) == ([11, 12, 13], [11, 12, 0])


def test_a_fifo_made_in_a_loop_starts_empty():
    @pir.kernel
    def leftovers(out):
        for i in range(3):
            q = pir.fifo(pir.i8, 4)

            def fill():
                for k in range(3):
                    if k >= i - 1:  # noqa: B023
                        q.put(100 * i + k)  # noqa: B023

            pir.parallel(fill, pir.task(receive, q, out, i, 1), lambda: q.get() + q.get())  # noqa: B023

    agreed(leftovers, out := ints(0, 0, 0))
    assert out.tolist() == [0, 100, -55]


def test_tasks_hand_back_variables_and_share_a_memory_in_parts():
    @pir.kernel
    def halves(a):
        low = high = 0
        s = pir.sram(pir.i32, 4)

        def first():
            nonlocal low
            for i in range(2):
                s[i] = a[i]
                low += s[i]

        def second():
            nonlocal high
            s[2:] = a[2:]
            high = s[2] / 2

        for _ in range(2):
            pir.parallel(first, lambda: pir.parallel(second))
        return low, high, s[0] + s[3]

    assert agreed(halves, ints(1, 2, 3, 4)) == (6, 1.5, 5)


def test_tasks_take_turns_repeatably(capsys):
    @pir.kernel
    def chatter():
        q = pir.fifo(pir.i32, 2)

        def sender():
            for i in range(3):
                q.put(i)
                print("put", i, end=" ")

        def receiver():
            for _ in range(3):
                print("got", q.get(), end=" ")

        pir.parallel(sender, receiver)

    chatter()
    assert capsys.readouterr().out == "put 0 put 1 got 0 got 1 put 2 got 2 "


@pir.kernel
def crossed(out, n):
    early = pir.fifo(pir.i32, 2)
    late = pir.fifo(pir.i32, 2)

    def producer():
        for i in range(n):
            early.put(i)  # here
        late.put(n)

    def consumer():
        receive_all(early, out, late.get())

    pir.parallel(producer, consumer)


@pir.func
def receive_all(q, out, n):
    for i in range(n):
        out[i] = q.get()


def test_a_fifo_holds_exactly_its_depth():
    agreed(crossed, ints(9, 9), 2)
    fails(crossed, ints(9, 9, 9), 3, error=pir.Deadlock, match="`early` .* is full at depth 2")
    with pir.free_threads(), pytest.raises(pir.Deadlock):
        crossed(ints(9, 9, 9), 3)


def test_a_direct_call_reports_its_waits_and_takes_other_depths():
    call = DirectCall(crossed, (ints(9, 9, 9), 3), {})
    with pytest.raises(pir.Deadlock):
        call.run()
    waits = [(w.task, w.operation, w.fifo.name, w.put, w.got) for w in call.waits]
    assert waits == [("producer", "put", "early", 2, 0), ("consumer", "get", "late", 0, 0)]
    depths = {tuple(call.waits[0].fifo.loc): 3}
    DirectCall(crossed, (out := ints(9, 9, 9), 3), {}, depths=depths).run()
    assert out.tolist() == [0, 1, 2]
    with pytest.raises(BudgetError):
        DirectCall(crossed, (out, 3), {}, depths=depths, max_steps=5).run()


@pytest.mark.parametrize("mode", [pir.free_threads, threading.Lock])
def test_an_error_in_a_task_ends_the_call(mode):
    with mode(), pytest.raises(pir.RunError, match="index 2 is out of range for `out`"):
        chain(ints(0, 0), 100)


@pytest.mark.parametrize("reader_first", [False, True])
def test_the_direct_call_catches_a_race(reader_first):
    @pir.kernel
    def racy(a, i):
        def write():
            a[:2] = a[1] + 1

        tasks = [write, lambda: a[i]]
        pir.parallel(*(tasks[::-1] if reader_first else tasks))

    racy(ints(0, 0, 0), 2)
    with pytest.raises(pir.RunError, match=r"`a.*which task .* at the same time"):
        racy(ints(0, 0, 0), 1)


def test_the_direct_call_catches_a_write_under_a_daemon():
    @pir.kernel
    def retuned(gain):
        requests, replies = pir.fifo(pir.i32, 1), pir.fifo(pir.i32, 1)

        def scale():
            while True:
                replies.put(requests.get() * gain[0])

        gain[0] = 2
        pir.parallel(pir.task(scale, daemon=True))
        requests.put(5)
        gain[0] = replies.get()

    with pytest.raises(pir.RunError, match="which task `scale` reads"):
        retuned(ints(0))


def test_what_tasks_may_not_do():
    @pir.kernel
    def plain_race(a):
        def fill():
            for i in range(1):
                a[i] = 1

        pir.parallel(fill, lambda: a[0])  # here

    @pir.kernel
    def two_putters(a):
        q = pir.fifo(pir.i32, 4)
        pir.parallel(lambda: q.put(1), lambda: q.put(2))  # here

    @pir.kernel
    def shared_variable(a):
        x = 0

        def write():
            nonlocal x
            x = 1

        pir.parallel(write, lambda: x + 1)  # here

    @pir.kernel
    def daemon_in_loop(a):
        q, r = pir.fifo(pir.i32, 1), pir.fifo(pir.i32, 1)
        for _ in range(2):
            pir.parallel(pir.task(double, q, r, daemon=True))  # here

    @pir.kernel
    def restless_daemon(a):
        q = pir.fifo(pir.i32, 1)

        def spin():
            while True:  # here
                if a[0]:
                    q.get()

        pir.parallel(pir.task(spin, daemon=True))

    @pir.kernel
    def writing_daemon(a):
        q = pir.fifo(pir.i32, 1)

        def store():
            while True:
                a[0] = q.get()  # here

        pir.parallel(pir.task(store, daemon=True))

    @pir.kernel
    def called_task(a):
        def work():
            a[0] = 1

        pir.parallel(work())  # here

    for kernel, advice in (
        (plain_race, "reads an element of `a` that task `fill` writes"),
        (two_putters, "two tasks put into the FIFO `q`"),
        (shared_variable, "assigns `x` while"),
        (daemon_in_loop, "cannot start inside a run-time loop"),
        (restless_daemon, "must `get` from a FIFO in every iteration"),
        (writing_daemon, "writes `a`"),
        (called_task, "not the results of calls"),
    ):
        refused(kernel, ints(0), match=advice)
