"""Products of matrices that fit on the chip: MachSuite's `gemm_ncubed` and `gemm_blocked`."""

import numpy as np

import pir
from pir_apps._machsuite import read_answers, read_inputs


@pir.func
def on_chip(matrix):
    values = pir.sram(pir.f32, *matrix.shape)
    values[:, :] = matrix[:, :]
    return values


@pir.kernel
def gemm_ncubed(a, b, c, *, ip):
    n = len(c)
    left, right = on_chip(a), on_chip(b)
    for i in range(n):
        for j in range(n):
            dot = 0.0
            for k in pir.range(n, par=ip):
                dot += left[i, k] * right[k, j]
            c[i, j] = dot


@pir.kernel
def gemm_blocked(a, b, c, *, block, ip):
    n = len(c)
    left, right = on_chip(a), on_chip(b)
    product = pir.sram(pir.f32, n, n)
    product[:, :] = 0
    for jj in range(0, n, block):
        for kk in range(0, n, block):
            for i in range(n):
                for j in range(jj, min(jj + block, n)):
                    dot = 0.0
                    for k in pir.range(kk, min(kk + block, n), par=ip):
                        dot += left[i, k] * right[k, j]
                    product[i, j] += dot
    c[:, :] = product[:, :]


def product_case(kernel, N, data, tuning):
    if data:
        matrix = (np.float32, 64, 64)
        a, b = read_inputs(data, matrix, matrix)
        (c,) = read_answers(data, matrix)
    else:
        a, b = np.random.default_rng(0).random((2, N, N), dtype=np.float32)
        c = a.astype(np.float64) @ b
    args = a, b, np.zeros_like(a)
    return pir.Case(kernel, args=args, params=tuning, expect={"c": c}, rtol=2e-6, atol=0)


@pir.app(dict(N=64, ip=16))
def GEMMNCubed(N, data=None, **tuning):
    return product_case(gemm_ncubed, N, data, tuning)


@pir.app(dict(N=64, block=8, ip=8))
def GEMMBlocked(N, data=None, **tuning):
    return product_case(gemm_blocked, N, data, tuning)
