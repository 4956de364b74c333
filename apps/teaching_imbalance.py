"""Three stages over tiles. With few lanes in the middle one, the other two mostly wait."""

import numpy as np

import pir

TILE = 256


@pir.kernel
def three_stages(samples, *, lanes):
    total = 0
    for start in range(0, len(samples), TILE):
        squares = pir.sram(pir.i32, TILE)
        mixed = pir.sram(pir.i32, TILE)
        for i in pir.range(TILE, par=4):
            x = samples[start + i]
            squares[i] = x * x
        for i in pir.range(TILE, par=lanes):
            mixed[i] = squares[i] ^ i
        for i in pir.range(TILE, par=4):
            total += mixed[i]
    return total


def case(lanes):
    samples = np.random.default_rng(0).integers(0, 100, (32, TILE), dtype=np.int32)
    expected = (samples**2 ^ np.arange(TILE)).sum()
    return pir.Case(
        three_stages, args=(samples.ravel(),), params=dict(lanes=lanes), expect={"return": expected}
    )


@pir.app(dict(lanes=1), dict(lanes=4))
def TeachImbalanced(lanes):
    return case(lanes)


@pir.app(dict())
def TeachBalanced():
    return case(lanes=4)
