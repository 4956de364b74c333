"""A design of any size: a chain of stages, each of which fills a PCU and has its own scratchpad."""

import numpy as np

import pir

STEP = 2**-8


@pir.func
def stage(tile, force):
    """One Euler step of x' = force - x - x**3, in six operations."""
    result = pir.sram(pir.f32, len(tile))
    for j in pir.range(len(tile), par=16):
        x = tile[j]
        result[j] = (1 - STEP) * x + STEP * (force - x * x * x)
    return result


@pir.kernel
def full_chip(x, y, *, forces):
    tiles, size = x.shape
    for t in range(tiles):
        tile = pir.sram(pir.f32, size)
        tile[:] = x[t, :]
        for force in pir.static(forces):
            tile = stage(tile, force)
        y[t, :] = tile[:]


@pir.app(dict(stages=180, tiles=64, ts=256))
def FullChip(stages, tiles, ts):
    rng = np.random.default_rng(0)
    x = y = rng.uniform(1, 2, (tiles, ts)).astype(np.float32)
    forces = rng.uniform(0, 4, stages)
    for force in forces:
        y = y + STEP * (force - y - y**3)
    return pir.Case(
        full_chip,
        args=(x, np.zeros_like(x)),
        params=dict(forces=tuple(forces.tolist())),
        expect={"y": y},
    )
