"""A running sum. Through a scratchpad, each iteration waits for the write of the one before."""

import numpy as np

import pir

SIZE = 1024


@pir.kernel
def through_memory(samples, out):
    sums = pir.sram(pir.i32, SIZE)
    sums[:] = samples[:]
    for i in range(1, SIZE):
        sums[i] += sums[i - 1]
    out[:] = sums[:]


@pir.kernel
def through_a_variable(samples, out):
    total = 0
    for i in range(SIZE):
        total += samples[i]
        out[i] = total


@pir.app(dict(variable=False), dict(variable=True))
def TeachRecurrence(variable):
    samples = np.random.default_rng(0).integers(0, 100, SIZE, dtype=np.int32)
    return pir.Case(
        through_a_variable if variable else through_memory,
        args=(samples, np.zeros_like(samples)),
        expect={"out": samples.cumsum()},
    )
