"""Logistic regression by full-batch gradient ascent."""

import numpy as np

import pir


@pir.kernel
def logreg(x, y, theta, *, iters, ts, op, mp, ip):
    n, width = x.shape
    weights = pir.sram(pir.f32, width)
    pir.copy(weights[:], theta[:], par=ip)
    for _ in pir.range(iters, sequential=True):
        gradient = pir.sram(pir.f32, width)
        gradient[:] = 0
        for first in pir.range(0, n, ts, par=op):
            m = min(ts, n - first)
            x_tile = pir.sram(pir.f32, ts, width)
            y_tile = pir.sram(pir.f32, ts)
            pir.copy(x_tile[:m, :], x[first : first + m, :], par=ip)
            pir.copy(y_tile[:m], y[first : first + m], par=ip)
            for r in pir.range(m, par=mp):
                score = 0.0
                for j in pir.range(width, par=ip):
                    score += x_tile[r, j] * weights[j]
                error = y_tile[r] - pir.sigmoid(score)
                for j in pir.range(width, par=ip):
                    gradient[j] += error * x_tile[r, j]
        for j in pir.range(width, par=ip):
            weights[j] += gradient[j]
    pir.copy(theta[:], weights[:], par=ip)


BASE = dict(iters=2, D=32, N=256, ts=32, op=1, mp=1, ip=16)


@pir.app(
    {
        0: BASE,
        1: dict(BASE, mp=2),
        3: dict(BASE, op=2, mp=2),
        4: dict(BASE, op=2, mp=4),
        6: dict(BASE, op=3, mp=3),
    }
)
def LogReg(N, D, iters, **tuning):
    rng = np.random.default_rng(0)
    # Small features keep the steps stable and the sigmoid away from saturation.
    x = rng.normal(0, (N + D) ** -0.5, (N, D)).astype(np.float32)
    y = rng.integers(0, 2, N).astype(np.float32)
    theta = rng.normal(0, 1, D).astype(np.float32)
    fitted = theta.astype(np.float64)
    for _ in range(iters):
        fitted += x.T @ (y - 1 / (1 + np.exp(-x @ fitted)))
    return pir.Case(
        logreg,
        args=(x, y, theta),
        params=dict(tuning, iters=iters),
        expect={"theta": fitted},
        atol=1e-5,
    )
