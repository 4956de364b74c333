"""The dot product of two vectors, a tile at a time."""

import numpy as np

import pir


@pir.kernel
def dot_product(a, b, *, ts, op, ip):
    n = len(a)
    total = 0
    for i in pir.range(0, n, ts, par=op):
        m = min(ts, n - i)
        # Scratchpads made in a loop are multi-buffered: the next tile loads while this one is used.
        tile_a = pir.sram(pir.i32, ts)
        tile_b = pir.sram(pir.i32, ts)
        pir.copy(tile_a[:m], a[i : i + m], par=ip)
        pir.copy(tile_b[:m], b[i : i + m], par=ip)
        for j in pir.range(m, par=ip):
            total += tile_a[j] * tile_b[j]
    return total


BASE = dict(N=1024, ts=32, op=1, ip=16)


@pir.app(
    {
        0: BASE,
        1: dict(BASE, ip=1),
        3: dict(BASE, op=2),
        4: dict(BASE, op=8),
        6: dict(BASE, ip=5),
        7: dict(BASE, op=3, ip=5),
    }
)
def DotProduct(N, ts, op, ip):
    a, b = np.random.default_rng(0).integers(-100, 100, (2, N), dtype=np.int32)
    return pir.Case(
        dot_product, args=(a, b), params=dict(ts=ts, op=op, ip=ip), expect={"return": a @ b}
    )
