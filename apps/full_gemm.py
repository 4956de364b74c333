"""A matrix product that fills the chip, by keeping a block of sums in registers.

A PMU gives one vector a cycle. If each product had its own two reads, the PMUs would run out long
before the PCUs. But a link multicasts, so `rows` vectors of `a` and `cols` vectors of `b` serve
all `rows * cols` sums of a block. Each of those scratchpads is read once a cycle, by one context.

Adding a vector's lanes takes four of a PCU's six stages. So the shared axis is cut into `parts`,
each in scratchpads of its own, and the parts' products are added lane by lane before one tree.
"""

import numpy as np

import pir


@pir.func
def fetch(source):
    tile = pir.sram(pir.f32, *source.shape)
    tile[:] = source
    return tile


@pir.kernel
def full_gemm(a, bt, c, *, rows, cols, parts):
    """`c = a @ bt.T`. Column `j` of the block works through band `j` of the columns of `c`."""
    size = len(c)
    depth, band = size // parts, size // cols
    cuts = [slice(part * depth, (part + 1) * depth) for part in range(parts)]
    block = [(i, j) for i in range(rows) for j in range(cols)]

    right = [[fetch(bt[j * band : (j + 1) * band, cut]) for cut in cuts] for j in range(cols)]
    for top in range(0, size, rows):
        left = [[fetch(a[top + i, cut]) for cut in cuts] for i in range(rows)]
        results = [pir.sram(pir.f32, size) for _ in range(rows)]
        for column in range(band):
            sums = (0.0,) * len(block)
            for k in pir.range(depth, par=16):
                xs = [[tile[k] for tile in tiles] for tiles in left]
                ys = [[tile[column, k] for tile in tiles] for tiles in right]
                sums = tuple(
                    total + sum(x * y for x, y in zip(xs[i], ys[j], strict=True))
                    for total, (i, j) in zip(sums, block, strict=True)
                )
            for total, (i, j) in pir.static(zip(sums, block, strict=True)):
                results[i][j * band + column] = total
        for i in pir.static(range(rows)):
            c[top + i] = results[i]


@pir.app(dict(dim=512, rows=8, cols=8, parts=4), dict(dim=512, rows=8, cols=4, parts=8))
def FullGEMM(dim, rows, cols, parts):
    if dim % rows or dim % cols or dim % parts:
        raise pir.ConfigError(f"dim={dim} must be a multiple of rows, cols and parts")
    a, b = np.random.default_rng(0).random((2, dim, dim), dtype=np.float32)
    return pir.Case(
        full_gemm,
        args=(a, b.T.copy(), np.zeros_like(a)),
        params=dict(rows=rows, cols=cols, parts=parts),
        expect={"c": a.astype(np.float64) @ b},
    )
