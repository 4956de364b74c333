"""Heat spreading over a plate whose edges keep their temperature: a five-point stencil."""

import numpy as np

import pir


@pir.kernel
def heat(plate, steps, rate):
    inner = plate[1:-1, 1:-1]
    for _ in range(steps):
        around = plate[:-2, 1:-1] + plate[2:, 1:-1] + plate[1:-1, :-2] + plate[1:-1, 2:]
        inner += rate * (around - 4 * inner)


@pir.app(dict(rows=128, cols=256, steps=10))
def Heat(rows, cols, steps, rate=0.2):
    plate = np.random.default_rng(0).uniform(0, 100, (rows, cols)).astype(np.float32)
    wanted = plate.astype(np.float64)
    for _ in range(steps):
        curvature = np.diff(wanted, 2, 0)[:, 1:-1] + np.diff(wanted, 2, 1)[1:-1]
        wanted += rate * np.pad(curvature, 1)
    return pir.Case(heat, args=(plate, steps, rate), expect={"plate": wanted})
