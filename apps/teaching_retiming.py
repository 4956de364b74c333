"""Adds a long function of each sample to the sample, which has to wait for it.

The compiler would buffer the short path by itself, so number 0 turns retiming off.
"""

import numpy as np

import pir


@pir.app(dict(retime=False), dict(retime=True))
def TeachRetiming(retime):
    @pir.kernel_config(retime=retime)
    @pir.kernel
    def residual(samples, out):
        for i in range(len(samples)):
            x = samples[i]
            y = pir.exp(pir.sin(pir.sqrt(x)))
            y = pir.tanh(pir.cos(y))
            out[i] = x + y

    samples = np.random.default_rng(0).random(4096, dtype=np.float32)
    expected = samples + np.tanh(np.cos(np.exp(np.sin(np.sqrt(samples)))))
    return pir.Case(residual, args=(samples, np.zeros_like(samples)), expect={"out": expected})
