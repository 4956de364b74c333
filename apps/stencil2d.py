"""A 3 by 3 filter over an image: MachSuite's `stencil_stencil2d`."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

import pir
from pir_apps._machsuite import read_answers, read_inputs


@pir.kernel
def stencil2d(image, weights, out, *, ts, op, ip):
    """The filter is neither flipped nor centred: the last two rows and columns are not written."""
    rows, cols = len(image) - 2, image.shape[1] - 2
    w = pir.sram(pir.i32, 3, 3)
    w[:, :] = weights[:, :]
    for first in pir.range(0, rows, ts, par=op):
        m = min(ts, rows - first)
        band = pir.sram(pir.i32, ts + 2, cols + 2)
        band[: m + 2, :] = image[first : first + m + 2, :]
        for r in range(m):
            for c in pir.range(cols, par=ip):
                total = 0
                for p in pir.static(range(3)):
                    for q in pir.static(range(3)):
                        total += w[p, q] * band[r + p, c + q]
                out[first + r, c] = total


@pir.app(dict(rows=128, cols=64, ts=16, op=1, ip=16))
def Stencil2D(rows, cols, data=None, **tuning):
    if data:
        image, weights = read_inputs(data, (np.int32, 128, 64), (np.int32, 3, 3))
        (filtered,) = read_answers(data, (np.int32, 128, 64))
    else:
        rng = np.random.default_rng(0)
        image = rng.integers(0, 1000, (rows, cols), dtype=np.int32)
        weights = rng.integers(-1000, 1000, (3, 3), dtype=np.int32)
        windows = sliding_window_view(image, (3, 3))
        filtered = np.pad(np.einsum("rcpq,pq->rc", windows, weights), (0, 2))
    return pir.Case(
        stencil2d,
        args=(image, weights, np.zeros_like(image)),
        params=tuning,
        expect={"out": filtered},
    )
