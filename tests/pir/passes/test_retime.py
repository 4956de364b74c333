import numpy as np
import pytest

import pir
from tests.pir.passes.chip import agree


@pir.kernel
def tiled_stream(a, b, out, *, ts):
    for tile in range(0, len(a), ts):
        for i in pir.range(tile, min(tile + ts, len(a)), par=16):
            out[i] = pir.sqrt(pir.exp(a[i]) + pir.sin(b[i]))


@pytest.mark.compiled
@pytest.mark.parametrize("ts", [32, 64])
def test_the_bounds_of_small_tiles_do_not_tie_reads_to_the_writes_that_follow(ts):
    a, b = np.ones((2, 1 << 15), np.float32)
    small, whole = (agree(tiled_stream, a, b, np.zeros_like(a), ts=n) for n in (ts, len(a)))
    assert small.cycles < 1.03 * whole.cycles
