"""A streaming FIR filter: a chain of tasks, one for each tap, joined by FIFOs."""

import numpy as np

import pir


@pir.func
def tap(weight, samples_in, sums_in, samples_out, sums_out):
    """Adds its term to the passing sum, and hands the samples on one step late."""
    previous = 0
    while True:
        sample = samples_in.get()
        total = sums_in.get() + weight * sample
        samples_out.put(previous)
        sums_out.put(total)
        previous = sample


@pir.kernel
def fir(x, y, *, weights, depth):
    samples = [pir.fifo(pir.i32, depth) for _ in range(len(weights) + 1)]
    sums = [pir.fifo(pir.i32, depth) for _ in range(len(weights) + 1)]

    def source():
        for i in range(len(x)):
            samples[0].put(x[i])
            sums[0].put(0)

    def sink():
        for i in range(len(y)):
            samples[-1].get()
            y[i] = sums[-1].get()

    # A daemon runs for as long as data comes, and nothing waits for it.
    taps = [
        pir.task(tap, weight, samples[k], sums[k], samples[k + 1], sums[k + 1], daemon=True)
        for k, weight in enumerate(weights)
    ]
    pir.parallel(source, *taps, sink)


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
