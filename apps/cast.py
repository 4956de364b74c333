"""Widens int8 to int32. At 132 elements, the last tile and the last burst are both partial."""

import numpy as np

import pir


@pir.kernel
def cast(narrow, wide, *, ts, ip):
    n = len(narrow)
    for i in range(0, n, ts):
        m = min(ts, n - i)
        source = pir.sram(pir.i8, ts)
        source[:m] = narrow[i : i + m]
        for j in pir.range(m, par=ip):
            wide[i + j] = pir.i32(source[j])


@pir.app(dict(N=128, ts=64, ip=16), dict(N=132, ts=64, ip=16))
def Cast(N, **tuning):
    narrow = np.random.default_rng(0).integers(-128, 128, N, dtype=np.int8)
    return pir.Case(
        cast,
        args=(narrow, np.zeros(N, np.int32)),
        params=tuning,
        expect={"wide": narrow.astype(np.int32)},
    )
