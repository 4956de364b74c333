"""Tiled matrix multiplication, with a parallel factor on every loop."""

import numpy as np

import pir
from pir_apps._machsuite import read_answers, read_inputs


@pir.kernel
def gemm(a, b, c, *, number, ts, its, loop_ii, loop_jj, loop_kk, loop_i, loop_j, ip):
    dim = len(c)
    for ii in pir.range(0, dim, its, par=loop_ii):
        rows = min(its, dim - ii)
        for jj in pir.range(0, dim, ts, par=loop_jj):
            cols = min(ts, dim - jj)
            block = pir.sram(number, its, ts)
            block[:, :] = 0
            for kk in pir.range(0, dim, ts, par=loop_kk):
                depth = min(ts, dim - kk)
                b_tile = pir.sram(number, ts, ts)
                pir.copy(b_tile[:depth, :cols], b[kk : kk + depth, jj : jj + cols], par=ip)
                for i in pir.range(rows, par=loop_i):
                    a_row = pir.sram(number, ts)
                    pir.copy(a_row[:depth], a[ii + i, kk : kk + depth], par=ip)
                    for j in pir.range(cols, par=loop_j):
                        # A sum in a variable is a reduction tree, and takes a vector every cycle.
                        dot = number(0)
                        for k in pir.range(depth, par=ip):
                            dot += a_row[k] * b_tile[k, j]
                        block[i, j] += dot
            pir.copy(c[ii : ii + rows, jj : jj + cols], block[:rows, :cols], par=ip)


LARGE = dict(dim=128, ts=64, its=64, loop_ii=1, loop_jj=1, loop_kk=1, loop_i=1, loop_j=1, ip=16)
MEDIUM = dict(LARGE, dim=64, ts=32, its=32)
SMALL = dict(LARGE, dim=32, ts=16, its=16, ip=1)


@pir.app(
    {
        0: LARGE,
        1: dict(MEDIUM, ip=1),
        3: dict(LARGE, loop_kk=2),
        4: dict(LARGE, loop_i=2),
        7: dict(SMALL, loop_j=2),
        8: dict(SMALL, loop_j=2, ip=8),
        10: dict(SMALL, loop_i=2, loop_j=2),
        11: dict(SMALL, loop_kk=2, loop_i=2),
        13: dict(SMALL, loop_ii=2, loop_jj=2),
        14: dict(SMALL, loop_ii=2, loop_kk=2),
        16: dict(SMALL, loop_ii=2, loop_jj=2, loop_kk=2),
        17: dict(MEDIUM, loop_kk=2, loop_i=2, loop_j=2),
        19: dict(LARGE, loop_i=3),
        20: dict(LARGE, loop_i=3, loop_j=3),
        22: dict(LARGE, loop_ii=3, loop_kk=3),
        23: dict(LARGE, loop_j=3, ip=5),
    }
)
def GEMM(dim, data=None, **tuning):
    if data:
        matrix = (np.float32, 64, 64)
        a, b = read_inputs(data, matrix, matrix)
        (product,) = read_answers(data, matrix)
    else:
        a, b = np.random.default_rng(0).integers(-100, 100, (2, dim, dim), dtype=np.int32)
        product = a @ b
    return pir.Case(
        gemm,
        args=(a, b, np.zeros_like(a)),
        params=dict(tuning, number=pir.f32 if data else pir.i32),
        expect={"c": product},
        rtol=2e-6,
        atol=0,
    )
