"""Buffers that are added for the latencies of routes."""

import numpy as np
import pytest

import pir
from tests.pir.passes.chip import agree, chip_file, ints


@pir.kernel
def crossed_products(a, b, out, *, rows):
    """Each vector goes to several sums, which lie at different distances from its PMU."""
    tiles = [pir.sram(pir.i32, 64) for _ in range(2 * rows)]
    for r in pir.static(range(rows)):
        tiles[r][:], tiles[rows + r][:] = a[r], b[r]
    sums = (0,) * rows**2
    for _ in range(200):
        for k in pir.range(64, par=16):
            x = [tile[k] for tile in tiles]
            sums = tuple(s + x[n // rows] * x[rows + n % rows] for n, s in enumerate(sums))
    for n in pir.static(range(rows**2)):
        out[n] = sums[n]


@pytest.mark.compiled
@pytest.mark.parametrize("net", ["hybrid", "dynamic"])
def test_slow_routes_cost_little_more_than_their_filling(net, tmp_path):
    chip = chip_file(tmp_path, "network: {static: {hop_latency: 2, hop_buffer: 4}}")
    args = ints(5, 64), ints(5, 64, seed=1), np.zeros(25, np.int32)
    ideal, bare, buffered = (
        agree(crossed_products, *args, rows=5, config={"arch": chip} | options)
        for options in ({}, dict(net=net, retime=False), dict(net=net))
    )
    assert bare.cycles > 1.3 * ideal.cycles and buffered.cycles < 1.2 * ideal.cycles
