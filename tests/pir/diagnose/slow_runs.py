"""Planted slow runs; see `planted.py`."""

import numpy as np

import pir
from tests.pir.diagnose.planted import floats, ints, planted

N = 2048
BIG = 2**15


@planted("dram-bound", floats(BIG), floats(BIG), floats(BIG))
def vector_add(a, b, out):
    for i in pir.range(BIG, par=16):
        out[i] = a[i] + b[i]  # first


@planted("dram-bound", floats(BIG), mem_channels=1)
def tiles_through_one_channel(a):
    total = pir.f32(0)
    for i in range(0, BIG, 1024):
        tile = pir.sram(pir.f32, 1024)
        tile[:] = a[i : i + 1024]  # first
        for j in pir.range(1024, par=16):
            total += tile[j]
    return total


@planted("dram-bound", floats(N, 32), floats(N))
def column_beside_a_stream(a, decoy):
    total = pir.f32(0)
    for i in pir.range(N, par=16):
        weight = decoy[i]
        x = a[i, 3]  # first
        total += weight * x
    return total


@planted("dram-bound", ints(N, below=BIG * 4), ints(BIG * 4), ints(N))
def random_gather(index, table, out):
    for i in pir.range(N, par=16):
        k = index[i]
        x = table[k]  # first
        out[i] = x


@planted("dram-bound", ints(N, below=BIG * 4), ints(BIG * 4))
def random_scatter(index, table):
    for i in pir.range(N, par=16):
        k = index[i]
        table[k] = i  # first


@planted("dram-bound", np.random.default_rng(0).permutation(BIG).astype(np.int32))
def pointer_chase(following):
    at, total = 0, 0
    for _ in range(128):
        at = following[at]  # first
        total += at
    return total


@planted("dram-bound", floats(BIG))
def small_tiles_in_sequence(a):
    total = pir.f32(0)
    for i in pir.range(0, BIG, 512, sequential=True):
        tile = pir.sram(pir.f32, 16)
        tile[:] = a[i : i + 16]  # first
        for j in pir.range(16, par=16):
            total += tile[j]
    return total


@planted("retiming", floats(N), floats(N), retime=False)
def long_function_of_a_stream(a, out):
    for i in range(N):
        x = a[i]
        y = pir.exp(pir.sin(pir.sqrt(x)))
        z = pir.tanh(pir.cos(y))
        out[i] = x + z  # first


@planted("retiming", floats(N), floats(N), retime=False)
def long_function_of_a_tile(a, out):
    tile, result = pir.sram(pir.f32, N), pir.sram(pir.f32, N)
    tile[:] = a[:]
    for i in range(N):
        x = tile[i]
        y = x
        for _ in pir.static(range(14)):
            y = y * y - 0.25
        z = y * x  # first
        result[i] = z * 3 + 1
    out[:] = result[:]


@planted("retiming", ints(N, below=N), ints(N), retime=False)
def index_waits_for_its_gather(index, table):
    total = 0
    for i in range(N):
        k = index[i]
        x = table[k]
        total += x * k  # first
    return total


@planted("retiming", floats(N))
def shallow_bypass_fifo(out):
    work = pir.fifo(pir.f32, 16)
    bypass = pir.fifo(pir.f32, 4)
    done = pir.fifo(pir.f32, 16)

    def fork():
        for i in range(N):
            work.put(i)
            bypass.put(i)

    def slow():
        for _ in range(N):
            done.put(pir.cos(pir.sin(pir.sqrt(work.get()))))

    def join():
        for i in range(N):
            out[i] = done.get() + bypass.get()  # first

    pir.parallel(fork, slow, join)


@planted("imbalanced", floats(N * 4), floats(N * 4))
def scalar_loop_between_transfers(a, out):
    for i in range(0, N * 4, 512):
        tile, result = pir.sram(pir.f32, 512), pir.sram(pir.f32, 512)
        tile[:] = a[i : i + 512]
        for j in range(512):  # first
            result[j] = tile[j] * 2 + 1
        out[i : i + 512] = result[:]


@planted("imbalanced", floats(N * 4))
def slow_middle_stage(a):
    total = pir.f32(0)
    for i in range(0, N * 4, 256):
        x, y, z = pir.sram(pir.f32, 256), pir.sram(pir.f32, 256), pir.sram(pir.f32, 256)
        x[:] = a[i : i + 256]
        for j in pir.range(256, par=8):
            y[j] = x[j] * x[j]
        for j in pir.range(256, par=2):  # first
            z[j] = y[255 - j] + 1
        for j in pir.range(256, par=8):
            total += z[j]
    return total


@planted("imbalanced", ints(256))
def slow_task_behind_a_full_fifo(out):
    decoy, results = pir.fifo(pir.i32, 4), pir.fifo(pir.i32, 4)

    def produce():
        for i in range(256):
            decoy.put(i)

    def work():
        for _ in range(256):
            x, total = decoy.get(), 0
            for k in range(24):  # first
                total += x ^ k
            results.put(total)

    def consume():
        for i in range(256):
            out[i] = results.get()

    pir.parallel(produce, work, consume)


@planted("imbalanced", ints(N * 2), ints(2))
def slow_stage_beside_a_busy_task(a, out):
    def pipeline():
        total = 0
        for i in range(0, N * 2, 256):
            tile = pir.sram(pir.i32, 256)
            tile[:] = a[i : i + 256]
            for j in range(256):  # first
                total += tile[j] * j
        out[0] = total

    def decoy():
        total = 0
        for i in range(N * 2 - 300):
            total += i * i
        out[1] = total

    pir.parallel(pipeline, decoy)


@planted("imbalanced", ints(N), ints(256))
def bank_conflicts(a, out):
    tile, spread = pir.sram(pir.i32, N), pir.sram(pir.i32, 256)
    tile[:] = a[:]
    for j in pir.range(256, par=16):
        spread[j] = (j * 16) % N
    total = 0
    for r in range(16):
        for j in pir.range(256, par=16):  # first
            total += tile[spread[j]] + r
    out[0] = total


@planted("imbalanced", floats(32, 32), floats(32, 32), floats(32, 32))
def scalar_matrix_product(a, b, out):
    x, y, z = pir.sram(pir.f32, 32, 32), pir.sram(pir.f32, 32, 32), pir.sram(pir.f32, 32, 32)
    x[:, :] = a[:, :]
    y[:, :] = b[:, :]
    for i in range(8):
        for j in range(32):
            total = pir.f32(0)
            for k in range(32):  # first
                total += x[i, k] * y[k, j]
            z[i, j] = total
    out[:8, :] = z[:8, :]


@planted("recurrence", floats(N), floats(N))
def smoothing_filter(a, out):
    y = pir.f32(0)
    for i in range(N):
        x = a[i]
        y = pir.sqrt(0.5 * y + x)  # first
        out[i] = y


@planted("recurrence", N)
def random_numbers(n):
    seed, total = 1, 0
    for _ in range(n):
        seed = (seed * 1103515245 + 12345) >> 3  # first
        total += seed & 7
    return total


@planted("recurrence", floats(512))
def chain_across_tiles(a):
    y = pir.f32(0)
    for i in range(512):
        x = a[i] * 2
        y = pir.tanh(pir.sin(y + x) * pir.exp(y))  # first
    return y


@planted("recurrence", ints(N, below=16), ints(16))
def histogram(keys, out):
    bins = pir.sram(pir.i32, 16)
    bins[:] = 0
    for i in range(512):
        k = keys[i]
        bins[k] = bins[k] + 1  # first
    out[:] = bins[:]


@planted("recurrence", ints(512), ints(512))
def prefix_sum_with_a_refused_par(a, out):
    w = pir.sram(pir.i32, 512)
    w[:] = a[:]
    for i in pir.range(1, 512, par=4):
        w[i] = w[i - 1] * 3 + w[i]  # first
    out[:] = w[:]


@planted("recurrence", ints(512), ints(512))
def distance_four(a, out):
    w = pir.sram(pir.i32, 512)
    w[:] = a[:]
    for i in range(4, 512):
        w[i] = w[i - 4] + 1  # first
    out[:] = w[:]


@planted("recurrence", ints(128, below=16), ints(16))
def histogram_in_dram(keys, bins):
    for i in range(128):
        k = keys[i]
        bins[k] += 1  # first


@planted("recurrence", 27)
def collatz(x):
    steps = 0
    while x != 1:  # first
        x = x // 2 if x % 2 == 0 else 3 * x + 1  # first
        steps += 1
    return steps


@planted("recurrence", ints(256, below=256), ints(2))
def table_walk_beside_a_busy_task(a, out):
    def walk():
        table = pir.sram(pir.i32, 256)
        table[:] = a[:]
        at = 0
        for i in range(400):
            at = table[(at + i) & 255]  # first
        out[0] = at

    def decoy():
        total = 0
        for i in range(1500):
            total += i * i
        out[1] = total

    pir.parallel(walk, decoy)


@planted("network", ints(1))
def ping_pong_across_the_chip(out):
    ping, pong = pir.fifo(pir.i32, 2), pir.fifo(pir.i32, 2)

    def left():
        x = 0
        for _ in range(64):
            ping.put(x)  # first
            x = pong.get()
        out[0] = x

    def right():
        for _ in range(64):
            pong.put(ping.get() + 1)  # first

    pir.parallel(pir.task(left, at=(0, 0)), pir.task(right, at=(9, 19)))


@planted("network", ints(1), net="dynamic")
def requests_to_a_far_server(out):
    requests, replies = pir.fifo(pir.i32, 2), pir.fifo(pir.i32, 2)

    def client():
        x = 1
        for i in range(64):
            requests.put(x + i)  # first
            x = replies.get()
        out[0] = x

    def server():
        while True:
            replies.put(requests.get() ^ 5)  # first

    def decoy():
        total = 0
        for i in range(N):
            total += i * i
        assert total != 1

    pir.parallel(pir.task(client, at=(0, 3)), pir.task(server, at=(9, 3), daemon=True), decoy)


@planted("network", ints(1))
def short_message_along_far_tasks(out):
    queues = [pir.fifo(pir.i32, 4) for _ in range(4)]

    def send():
        for i in range(8):
            queues[0].put(i)  # first

    def relay(k):
        for _ in range(8):
            queues[k + 1].put(queues[k].get())  # first

    def receive():
        total = 0
        for _ in range(8):
            total += queues[3].get()
        out[0] = total

    corners = [(9, 19), (0, 1), (9, 18)]
    relays = [pir.task(relay, k, at=corners[k]) for k in range(3)]
    pir.parallel(pir.task(send, at=(0, 0)), *relays, pir.task(receive, at=(1, 0)))


@planted("balanced", 4 * N)
def one_loop(n):
    total = 0
    for i in range(n):  # first
        total += i * i
    return total


@planted("balanced", floats(N), floats(N))
def one_scalar_stream(a, out):
    for i in range(N):  # first
        out[i] = a[i] * 2


@planted("balanced", floats(N * 4))
def equal_stages(a):
    total = pir.f32(0)
    for i in range(0, N * 4, 256):
        x, y = pir.sram(pir.f32, 256), pir.sram(pir.f32, 256)
        x[:] = a[i : i + 256]
        for j in pir.range(256, par=2):  # first
            y[j] = x[j] * x[j]
        for j in pir.range(240, par=2):
            total += y[255 - j]
    return total


@planted("balanced", ints(1))
def equal_tasks(out):
    first, second = pir.fifo(pir.i32, 8), pir.fifo(pir.i32, 8)

    def produce():
        for i in range(N):  # first
            first.put(i)

    def square():
        for _ in range(N):  # first
            x = first.get()
            second.put(x * x)

    def consume():
        total = 0
        for _ in range(N):  # first
            total += second.get()
        out[0] = total

    pir.parallel(produce, square, consume)


@planted("balanced", floats(1024))
def full_width_reuse_of_a_tile(a):
    tile, total = pir.sram(pir.f32, 1024), pir.f32(0)
    tile[:] = a[:]
    for r in range(64):
        for j in pir.range(1024, par=16):  # first
            total += tile[j] * r
    return total


@planted("recurrence", ints(N))
def carried_through_a_branch(a):
    m = 0
    for i in range(N):
        if a[i] > m:  # noqa: SIM108
            m = m * 3 + a[i]  # first
        else:
            m = m // 2 - 1  # first
    return m


@planted("retiming", floats(N))
def multicast_to_a_short_and_a_long_path(out):
    src = pir.fifo(pir.f32, 8)
    mid = pir.fifo(pir.f32, 8)

    def gen():
        for i in range(N):
            src.put(i)

    def slow():
        for _ in range(N):
            mid.put(pir.tanh(pir.exp(pir.sin(pir.cos(src.get())))))

    def join():
        for i in range(N):
            out[i] = src.get() + mid.get()  # first

    pir.parallel(gen, slow, join)


@planted("dram-bound", np.arange(2**16, dtype=np.int32))
def binary_search(a):
    t = 0
    for k in range(20):
        lo, hi = 0, 2**16
        while lo < hi:
            m = (lo + hi) // 2
            if a[m] < k * 3000:  # first
                lo = m + 1
            else:
                hi = m
        t += lo
    return t


@planted("recurrence", floats(N))
def sequential_loop(a):
    t = pir.sram(pir.f32, 256)
    t[:] = a[:256]
    s = pir.f32(0)
    for i in pir.range(256, sequential=True):  # first
        s += t[i]  # first
    return s


@planted("dram-bound", floats(256, 256), floats(256, 256))
def transpose(a, b):
    for i in range(16):
        for j in pir.range(256, par=16):
            x = a[i, j]
            b[j, i] = x  # first


@planted("dram-bound", floats(BIG))
def one_stream_fills_its_mc(a):
    largest = pir.f32(0)
    for i in pir.range(BIG, par=16):
        largest = max(largest, a[i])  # first
    return largest


@planted("retiming", ints(1), net="p2p")
def fifo_too_shallow_to_stream(out):
    q = pir.fifo(pir.i32, 1)

    def produce():
        for i in range(N):
            q.put(i)

    def consume():
        total = 0
        for _ in range(N):
            total ^= q.get()  # first
        out[0] = total

    pir.parallel(pir.task(produce, at=(0, 0)), pir.task(consume, at=(1, 0)))


@planted("retiming", 64, opt_level=0)
def stages_share_one_buffer(n):
    total = 0
    for r in range(n):
        tile = pir.sram(pir.i32, 32)
        for j in range(32):
            tile[j] = j ^ r
        for j in range(32):
            total += tile[31 - j]  # first
    return total


@planted("recurrence", ints(1))
def ring_with_one_element(out):
    there, back = pir.fifo(pir.i32, 8), pir.fifo(pir.i32, 8)

    def start_and_step():
        there.put(1)
        for _ in range(200):
            there.put(3 * back.get())  # first

    def relay():
        for _ in range(200):
            x = there.get()
            back.put(x + 1)  # first
        out[0] = there.get()

    pir.parallel(start_and_step, relay)
