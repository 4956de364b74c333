"""A design of any size: a chain of stages, each of which fills a PCU and has its own scratchpad."""

import numpy as np

import pir


@pir.func
def stage(latest, earlier, bias):
    """Six operations, on the last stage's tile and the one before: a slowly damped oscillator."""
    size = len(latest)
    result = pir.sram(pir.f32, size)
    for j in pir.range(size, par=16):
        x = latest[j]
        result[j] = (0.25 * x * x - earlier[j]) * 0.99 + x * bias
    return result


@pir.kernel
def full_chip(x, y, *, biases):
    tiles, size = x.shape
    for t in range(tiles):
        latest = pir.sram(pir.f32, size)
        latest[:] = x[t, :]
        earlier = latest
        for bias in pir.static(biases):
            latest, earlier = stage(latest, earlier, bias), latest
        y[t, :] = latest[:]


@pir.app(dict(stages=180, tiles=64, ts=256))
def FullChip(stages, tiles, ts):
    rng = np.random.default_rng(0)
    x = rng.uniform(-0.5, 0.5, (tiles, ts)).astype(np.float32)
    biases = rng.uniform(0.1, 0.3, stages).astype(np.float32)
    latest = earlier = x
    for bias in biases:
        latest, earlier = (latest**2 / 4 - earlier) * 0.99 + latest * bias, latest
    return pir.Case(
        full_chip,
        args=(x, np.zeros_like(x)),
        params=dict(biases=tuple(biases.tolist())),
        expect={"y": latest},
    )
