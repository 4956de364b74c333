"""A matrix product, left wholly to the compiler."""

import numpy as np

import pir


@pir.kernel
def matmul(a, b):
    return a @ b


@pir.app(dict(M=128, K=128, N=128), dict(M=100, K=110, N=120))
def MatMul(M, K, N):
    rng = np.random.default_rng(0)
    a, b = rng.random((M, K), np.float32), rng.random((K, N), np.float32)
    return pir.Case(matmul, args=(a, b), expect={"return": a.astype(np.float64) @ b})
