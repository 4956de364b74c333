"""A quantised convolution layer: int8 in and out, with sums in 32 bits."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

import pir


@pir.kernel
def conv_int8(image, filters, biases, out, *, shift, op, ip):
    """`image` and `out` are (row, column, channel); `filters` is (output, row, column, input)."""
    outputs, size, _, channels = filters.shape
    rows, cols, _ = out.shape
    weights = pir.sram(pir.i8, *filters.shape)
    weights[:, :, :, :] = filters[:, :, :, :]
    offsets = pir.sram(pir.i32, outputs)
    offsets[:] = biases[:]
    for r in pir.range(rows, par=op):
        band = pir.sram(pir.i8, size, cols + size - 1, channels)
        band[:, :, :] = image[r : r + size, :, :]
        line = pir.sram(pir.i8, cols, outputs)
        for c in range(cols):
            for o in range(outputs):
                total = 0
                for p in range(size):
                    for q in range(size):
                        for i in pir.range(channels, par=ip):
                            total += weights[o, p, q, i] * band[p, c + q, i]
                # A store to int8 would wrap, so saturate first.
                line[c, o] = max(-128, min((total + offsets[o]) >> shift, 127))
        out[r, :, :] = line[:, :]


@pir.app(dict(H=16, W=16, inputs=16, outputs=8, size=3, shift=10, op=2, ip=16))
def ConvInt8(H, W, inputs, outputs, size, shift, **tuning):
    rng = np.random.default_rng(0)
    image = rng.integers(-128, 128, (H, W, inputs), dtype=np.int8)
    filters = rng.integers(-128, 128, (outputs, size, size, inputs), dtype=np.int8)
    biases = rng.integers(-10000, 10000, outputs, dtype=np.int32)
    windows = sliding_window_view(image.astype(np.int32), (size, size), axis=(0, 1))
    sums = np.einsum("rcipq,opqi->rco", windows, filters) + biases
    return pir.Case(
        conv_int8,
        args=(image, filters, biases, np.zeros(sums.shape, np.int8)),
        params=dict(tuning, shift=shift),
        expect={"out": np.clip(sums >> shift, -128, 127)},
    )
