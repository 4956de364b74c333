"""Takes the differences of neighbouring samples. `TeachMiscount_0` deadlocks on purpose.

There is one difference fewer than there are samples, so a reader that wants as many waits for ever.
"""

import numpy as np

import pir


@pir.kernel
def differences(samples, out, wanted):
    steps = pir.fifo(pir.i32, 4)

    def subtract():
        for i in range(1, len(samples)):
            steps.put(samples[i] - samples[i - 1])

    def store():
        for i in range(wanted):
            out[i] = steps.get()

    pir.parallel(subtract, store)


@pir.app(dict(wanted=100), dict(wanted=99))
def TeachMiscount(wanted):
    samples = np.random.default_rng(0).integers(0, 100, 100, dtype=np.int32)
    return pir.Case(differences, args=(samples, np.zeros(100, np.int32), wanted))
