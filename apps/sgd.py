"""Linear regression by minibatch stochastic gradient descent."""

import numpy as np

import pir

RATE = 0.0001


@pir.kernel
def sgd(x, y, model, *, epochs, ts, mp1, mp2, ip):
    n, width = x.shape
    weights = pir.sram(pir.f32, width)
    weights[:] = 0
    for _ in pir.range(epochs, sequential=True):
        for first in pir.range(0, n, ts, sequential=True):
            m = min(ts, n - first)
            x_tile = pir.sram(pir.f32, ts, width)
            y_tile = pir.sram(pir.f32, ts)
            pir.copy(y_tile[:m], y[first : first + m], par=ip)
            pir.copy(x_tile[:m, :], x[first : first + m, :], par=ip)
            errors = pir.sram(pir.f32, ts)
            for r in pir.range(m, par=mp1):
                guess = 0.0
                for j in pir.range(width, par=ip):
                    guess += x_tile[r, j] * weights[j]
                errors[r] = y_tile[r] - guess
            for r in pir.range(m, par=mp2):
                step = RATE * errors[r]
                for j in pir.range(width, par=ip):
                    weights[j] += step * x_tile[r, j]
    pir.copy(model[:], weights[:], par=ip)


BASE = dict(D=32, N=128, E=2, ts=32, mp1=1, mp2=1, ip=16)


@pir.app({0: BASE, 1: dict(BASE, mp2=2), 3: dict(BASE, mp1=2, mp2=2), 4: dict(BASE, mp1=3, mp2=3)})
def SGD(N, D, E, ts, **tuning):
    rng = np.random.default_rng(0)
    x = rng.normal(0, 3, (N, D)).astype(np.float32)
    y = (x @ rng.uniform(-2, 2, D)).astype(np.float32)
    weights = np.zeros(D)
    for _ in range(E):
        for first in range(0, N, ts):
            batch = slice(first, first + ts)
            weights += RATE * (y[batch] - x[batch] @ weights) @ x[batch]
    return pir.Case(
        sgd,
        args=(x, y, np.zeros(D, np.float32)),
        params=dict(tuning, epochs=E, ts=ts),
        expect={"model": weights},
        atol=1e-5,
    )
