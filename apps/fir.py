"""A streaming FIR filter in transposed form: a task for each tap, joined by FIFOs."""

import numpy as np

import pir


@pir.func
def last_tap(weight, samples, downstream):
    while True:
        downstream.put(weight * samples.get())


@pir.func
def tap(weight, samples, upstream, downstream):
    delayed = 0  # what the later taps made of the previous sample
    while True:
        downstream.put(weight * samples.get() + delayed)
        delayed = upstream.get()


@pir.kernel
def fir(x, y, *, weights, depth):
    samples = pir.fifo(pir.i32, depth)  # every tap gets every sample
    sums = [pir.fifo(pir.i32, depth) for _ in weights]

    def source():
        for i in range(len(x)):
            samples.put(x[i])

    def sink():
        for i in range(len(y)):
            y[i] = sums[0].get()

    taps = [
        pir.task(tap, weights[k], samples, sums[k + 1], sums[k], daemon=True)
        for k in range(len(weights) - 1)
    ]
    last = pir.task(last_tap, weights[-1], samples, sums[-1], daemon=True)
    pir.parallel(source, *taps, last, sink)


@pir.app(dict(N=4096, taps=8, depth=16))
def FIR(N, taps, depth):
    rng = np.random.default_rng(0)
    x = rng.integers(-1000, 1000, N, dtype=np.int32)
    weights = rng.integers(-50, 50, taps)
    return pir.Case(
        fir,
        args=(x, np.zeros_like(x)),
        params=dict(weights=tuple(weights.tolist()), depth=depth),
        expect={"y": np.convolve(x, weights)[:N]},
    )
