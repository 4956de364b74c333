"""Planted deadlocks; see `planted.py`."""

import pir
from tests.pir.diagnose.planted import ints, planted


@planted("deadlock", ints(1), 100)
def two_phases(out, n):
    early = pir.fifo(pir.i32, 4)  # first
    late = pir.fifo(pir.i32, 4)

    def produce():
        for i in range(n):
            early.put(i)
        for i in range(n):
            late.put(i)

    def consume():
        total = 0
        for _ in range(n):
            total += late.get()
        for _ in range(n):
            total -= early.get()
        out[0] = total

    pir.parallel(produce, consume)


@planted("deadlock", ints(512), ints(512))
def window_behind_an_innocent_full_fifo(a, out):
    decoy = pir.fifo(pir.i32, 2)
    to_sum = pir.fifo(pir.i32, 4)
    bypass = pir.fifo(pir.i32, 8)  # first
    sums = pir.fifo(pir.i32, 2)

    def source():
        for i in range(512):
            decoy.put(a[i])

    def fork():
        for _ in range(512):
            x = decoy.get()
            to_sum.put(x)
            bypass.put(x)

    def add_up():
        for _ in range(4):
            total = 0
            for _ in range(128):
                total += to_sum.get()
            sums.put(total)

    def join():
        for i in range(4):
            total = sums.get()
            for j in range(128):
                out[128 * i + j] = total - bypass.get()

    pir.parallel(source, fork, add_up, join)


@planted("deadlock", ints(256))
def multicast_with_a_late_reader(out):
    both = pir.fifo(pir.i32, 32)  # first
    sums = pir.fifo(pir.i32, 1)

    def source():
        for i in range(256):
            both.put(i)

    def add_up():
        total = 0
        for _ in range(256):
            total += both.get()
        sums.put(total)

    def subtract():
        total = sums.get()
        for i in range(256):
            out[i] = total - both.get()

    pir.parallel(source, add_up, subtract)


@planted("deadlock", ints(200))
def send_all_then_receive(out):
    there = pir.fifo(pir.i32, 4)  # first
    back = pir.fifo(pir.i32, 4)  # first

    def double():
        while True:
            back.put(2 * there.get())

    def client():
        for i in range(200):
            there.put(i)
        for i in range(200):
            out[i] = back.get()

    pir.parallel(client, pir.task(double, daemon=True))


@planted("deadlock", ints(1), 40)
def one_get_too_many(out, n):
    q = pir.fifo(pir.i32, 4)

    def produce():
        for i in range(n):
            q.put(i)

    def consume():
        total = 0
        for _ in range(n + 1):
            total += q.get()  # first
        out[0] = total

    pir.parallel(produce, consume)


@planted("deadlock", ints(1))
def one_get_too_many_after_daemons(out):
    chain = [pir.fifo(pir.i32, 1) for _ in range(7)]

    def produce():
        for i in range(20):
            chain[0].put(i)

    def relay(k):
        while True:
            chain[k + 1].put(chain[k].get() + 1)

    def consume():
        total = 0
        for _ in range(21):
            total += chain[6].get()  # first
        out[0] = total

    pir.parallel(produce, consume, *[pir.task(relay, k, daemon=True) for k in range(6)])


@planted("deadlock", ints(64), ints(64))
def filter_starves_the_middle(a, out):
    kept = pir.fifo(pir.i32, 32)
    doubled = pir.fifo(pir.i32, 4)

    def keep():
        for i in range(64):
            if a[i] > 50:
                kept.put(a[i])

    def double():
        for _ in range(64):
            x = kept.get()  # first
            doubled.put(2 * x)

    def store():
        for i in range(64):
            out[i] = doubled.get()

    pir.parallel(keep, double, store)


@planted("deadlock", ints(1))
def reader_stops_early(out):
    q = pir.fifo(pir.i32, 4)

    def produce():
        for i in range(100):
            q.put(i)  # first

    def consume():
        total = 0
        for _ in range(10):
            total += q.get()
        out[0] = total

    pir.parallel(produce, consume)


@planted("deadlock", ints(2))
def both_get_first(out):
    ping = pir.fifo(pir.i32, 4)
    pong = pir.fifo(pir.i32, 4)

    def left():
        for _ in range(8):
            x = pong.get()  # first
            ping.put(x + 1)
            out[0] = x

    def right():
        for _ in range(8):
            x = ping.get()  # first
            pong.put(x + 1)
            out[1] = x

    pir.parallel(left, right)


@planted("deadlock", ints(1))
def miscount_behind_a_full_fifo(out):
    header = pir.fifo(pir.i32, 4)
    decoy = pir.fifo(pir.i32, 4)

    def produce():
        for i in range(3):
            header.put(i)
        for i in range(100):
            decoy.put(i)
        header.put(100)

    def consume():
        total = 0
        for _ in range(5):
            total += header.get()  # first
        for _ in range(100):
            total += decoy.get()
        out[0] = total

    pir.parallel(produce, consume)


@planted("deadlock", ints(64))
def one_stream_of_two_is_short(out):
    decoy = pir.fifo(pir.i32, 2)
    short = pir.fifo(pir.i32, 2)

    def plenty():
        for i in range(64):
            decoy.put(i)

    def few():
        for i in range(8):
            short.put(i)  # first

    def add():
        for i in range(64):
            x = decoy.get()
            y = short.get()  # first
            out[i] = x + y

    pir.parallel(plenty, few, add)


@planted("deadlock", ints(1))
def many_uses_share_ports(out):
    q = pir.fifo(pir.i32, 4)

    def produce():
        for i in range(10):
            for k in pir.static(range(4)):
                q.put(i + k)

    def consume():
        total = 0
        for _ in range(14):
            total += q.peek()
            total += q.get()
            total += q.get()  # first
            total += q.get()
        for _ in range(2):
            total += q.get()
        out[0] = total

    pir.parallel(produce, consume)


@planted("deadlock", ints(50))
def one_task_fills_its_own_fifo(out):
    q = pir.fifo(pir.i32, 8)  # first
    for i in range(50):
        q.put(i)
    for i in range(50):
        out[i] = q.get()


@planted("deadlock", ints(1))
def two_fifos_too_small(out):
    first = pir.fifo(pir.i32, 2)  # first
    second = pir.fifo(pir.i32, 2)
    last = pir.fifo(pir.i32, 2)

    def produce():
        for i in range(60):
            first.put(i)
        for i in range(3):
            second.put(i)
        last.put(1)

    def consume():
        total = last.get()
        for _ in range(3):
            total += second.get()
        for _ in range(60):
            total += first.get()
        out[0] = total

    pir.parallel(produce, consume)


@planted("deadlock", ints(1))
def one_get_too_many_after_64_tasks(out):
    chain = [pir.fifo(pir.i32, 1) for _ in range(63)]

    def produce():
        for i in range(10):
            chain[0].put(i)

    def relay(k):
        for _ in range(10):
            chain[k + 1].put(chain[k].get() + 1)

    def sink():
        total = 0
        for _ in range(11):
            total += chain[62].get()  # first
        out[0] = total

    pir.parallel(produce, *[pir.task(relay, k) for k in range(62)], sink)


@planted("deadlock", ints(8))
def fresh_fifos_in_a_loop(out):
    def one_round(r):
        items = pir.fifo(pir.i32, 4)  # first
        ready = pir.fifo(pir.i32, 4)

        def produce():
            for i in range(r * 10):
                items.put(i)
            ready.put(1)

        def consume():
            total = ready.get()
            for _ in range(r * 10):
                total += items.get()
            out[r] = total

        pir.parallel(produce, consume)

    for r in range(8):
        one_round(r)


@planted("deadlock", ints(3))
def one_greedy_reader_of_three(out):
    q = pir.fifo(pir.i32, 4)

    def produce():
        for i in range(20):
            q.put(i)

    def consume(k):
        total = 0
        for _ in range(20):
            total += q.get()
        out[k] = total

    def greedy():
        total = 0
        for _ in range(25):
            total += q.get()  # first
        out[2] = total

    pir.parallel(produce, pir.task(consume, 0), pir.task(consume, 1), greedy)


@planted("deadlock", ints(3))
def one_lazy_reader_of_two(out):
    q = pir.fifo(pir.i32, 4)

    def produce():
        for i in range(200):
            q.put(i)  # first

    def consume():
        total = 0
        for _ in range(200):
            total += q.get()
        out[0] = total

    def lazy():
        total = 0
        for _ in range(5):
            total += q.get()
        out[2] = total

    pir.parallel(consume, produce, lazy)


@planted("deadlock", ints(3))
def missing_end_marker(out):
    q = pir.fifo(pir.i32, 4)

    def produce():
        for i in range(20):
            q.put(i)

    def consume():
        total = 0
        while True:
            v = q.get()  # first
            if v < 0:
                break
            total += v
        out[0] = total

    pir.parallel(produce, consume)


@planted("deadlock", ints(3))
def nothing_puts(out):
    q = pir.fifo(pir.i32, 4)
    out[0] = q.get()  # first


@planted("deadlock", ints(300))
def a_list_of_fifos(out):
    chain = [pir.fifo(pir.i32, 2) for _ in range(3)]  # first

    def produce():
        for k in pir.static(range(3)):
            for i in range(100):
                chain[k].put(i)

    def consume():
        for i in range(100):
            out[i] = chain[0].get() + chain[1].get() + chain[2].get()

    pir.parallel(produce, consume)


@planted("deadlock", ints(20))
def daemon_takes_two_for_one(out):
    items, sums = pir.fifo(pir.i32, 4), pir.fifo(pir.i32, 4)

    def produce():
        for i in range(20):
            items.put(i)

    def add_pairs():
        while True:
            sums.put(items.get() + items.get())

    def consume():
        for i in range(20):
            out[i] = sums.get()  # first

    pir.parallel(produce, consume, pir.task(add_pairs, daemon=True))
