"""Counts how often each value occurs. The tutorial builds this file step by step."""

import numpy as np

import pir


@pir.kernel
def histogram(values, counts, *, ts=256):
    bins = pir.sram(pir.i32, len(counts))
    bins[:] = 0
    for i in pir.range(0, len(values), ts):
        m = min(ts, len(values) - i)
        tile = pir.sram(pir.i32, ts)
        tile[:m] = values[i : i + m]
        for j in range(m):
            bins[tile[j]] += 1
    counts[:] = bins[:]


@pir.app(dict(n=1000, ts=256), dict(n=20000, ts=1024))
def Histogram(n, ts):
    values = np.random.default_rng(0).integers(0, 64, n, dtype=np.int32)
    counts = np.zeros(64, np.int32)
    expect = {"counts": np.bincount(values, minlength=64)}
    return pir.Case(histogram, args=(values, counts), params=dict(ts=ts), expect=expect)
