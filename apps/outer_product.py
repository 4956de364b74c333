"""The outer product of two vectors, a block at a time. The stores set its pace."""

import numpy as np

import pir


@pir.kernel
def outer_product(a, b, out, *, ts1, ts2, op1, op2, ip, lanes):
    for i in pir.range(0, len(a), ts1, par=op1):
        rows = min(ts1, len(a) - i)
        tile_a = pir.sram(pir.i32, ts1)
        pir.copy(tile_a[:rows], a[i : i + rows], par=ip)
        for j in pir.range(0, len(b), ts2, par=op2):
            cols = min(ts2, len(b) - j)
            tile_b = pir.sram(pir.i32, ts2)
            pir.copy(tile_b[:cols], b[j : j + cols], par=ip)
            block = pir.sram(pir.i32, ts1, ts2)
            # One loop over the whole block, so that its lanes may span several rows.
            for k in pir.range(rows * cols, par=lanes):
                row, col = k // cols, k % cols
                block[row, col] = tile_a[row] * tile_b[col]
            pir.copy(out[i : i + rows, j : j + cols], block[:rows, :cols], par=ip)


BASE = dict(M=256, N=256, ts1=64, ts2=32, ip=16, ip1=16, ip2=1, op1=1, op2=1)


@pir.app(
    {
        0: BASE,
        1: dict(BASE, ip=1),
        3: dict(BASE, ip=1, op1=2),
        4: dict(BASE, ip=1, op1=2, op2=2),
        6: dict(BASE, ip1=2, ip2=8),
        7: dict(BASE, ip1=2, ip2=8, op2=2),
        9: dict(BASE, op2=3),
        10: dict(BASE, op1=3),
    }
)
def OuterProduct(M, N, ip1, ip2, **tuning):
    rng = np.random.default_rng(0)
    a = rng.integers(-100, 100, M, dtype=np.int32)
    b = rng.integers(-100, 100, N, dtype=np.int32)
    return pir.Case(
        outer_product,
        args=(a, b, np.zeros((M, N), np.int32)),
        params=dict(tuning, lanes=ip1 * ip2),
        expect={"out": np.outer(a, b)},
    )
