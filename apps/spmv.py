"""A matrix in compressed sparse rows times a vector: MachSuite's `spmv_crs`."""

import numpy as np

import pir
from pir_apps._machsuite import read_answers, read_inputs


@pir.kernel
def spmv(values, columns, starts, x, y, *, op, ip):
    vector = pir.sram(pir.f32, len(x))
    vector[:] = x[:]
    for row in pir.range(len(y), par=op):
        total = 0.0
        for k in pir.range(starts[row], starts[row + 1], par=ip):
            total += values[k] * vector[columns[k]]
        y[row] = total


@pir.app(dict(N=494, nonzeros=1666, op=1, ip=16))
def SpMV(N, nonzeros, data=None, **tuning):
    if data:
        layout = (np.float32, 1666), (np.int32, 1666), (np.int32, 495), (np.float32, 494)
        values, columns, starts, x = read_inputs(data, *layout)
        (y,) = read_answers(data, (np.float32, 494))
    else:
        rng = np.random.default_rng(0)
        values, x = rng.random(nonzeros, dtype=np.float32), rng.random(N, dtype=np.float32)
        rows, columns = rng.integers(0, N, (2, nonzeros), dtype=np.int32)
        rows.sort()
        starts = np.searchsorted(rows, np.arange(N + 1)).astype(np.int32)
        y = np.bincount(rows, weights=values * x[columns], minlength=N)
    return pir.Case(
        spmv,
        args=(values, columns, starts, x, np.zeros_like(x)),
        params=tuning,
        expect={"y": y},
        rtol=5e-5,
        atol=0,
    )
