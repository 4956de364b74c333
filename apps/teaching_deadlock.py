"""Subtracts each window's mean from its samples. `TeachDeadlock_0` deadlocks on purpose.

`centre` can take nothing from `bypass` until the mean has come, so `bypass` must hold a window.
"""

import numpy as np

import pir

WINDOW = 64


@pir.kernel
def centred(samples, out, *, depth):
    incoming = pir.fifo(pir.i32, 4)
    to_mean = pir.fifo(pir.i32, 4)
    bypass = pir.fifo(pir.i32, depth)
    means = pir.fifo(pir.i32, 4)

    def read():
        for i in range(len(samples)):
            incoming.put(samples[i])

    def fork():
        while True:
            x = incoming.get()
            bypass.put(x)
            to_mean.put(x)

    def average():
        while True:
            total = 0
            for _ in range(WINDOW):
                total += to_mean.get()
            means.put(total // WINDOW)

    def centre():
        for start in range(0, len(out), WINDOW):
            mean = means.get()
            for i in range(WINDOW):
                out[start + i] = bypass.get() - mean

    pir.parallel(read, pir.task(fork, daemon=True), pir.task(average, daemon=True), centre)


@pir.app(dict(depth=8), dict(depth=64))
def TeachDeadlock(depth):
    samples = np.random.default_rng(0).integers(0, 100, (8, WINDOW), dtype=np.int32)
    expected = samples - samples.sum(axis=1, keepdims=True) // WINDOW
    return pir.Case(
        centred,
        args=(samples.ravel(), np.zeros(samples.size, np.int32)),
        params=dict(depth=depth),
        expect={"out": expected.ravel()},
    )
