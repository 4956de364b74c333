"""The covariance step of Gaussian discriminant analysis: a sum of outer products."""

import numpy as np

import pir


@pir.kernel
def gda(x, labels, mean0, mean1, sigma, *, ts, op, mp1, mp2, ip):
    rows, cols = x.shape
    mu0 = pir.sram(pir.i32, cols)
    mu1 = pir.sram(pir.i32, cols)
    pir.copy(mu0[:], mean0[:], par=ip)
    pir.copy(mu1[:], mean1[:], par=ip)
    total = pir.sram(pir.i32, cols, cols)
    total[:, :] = 0
    for first in pir.range(0, rows, ts, par=op):
        m = min(ts, rows - first)
        x_tile = pir.sram(pir.i32, ts, cols)
        label_tile = pir.sram(pir.i32, ts)
        pir.copy(x_tile[:m, :], x[first : first + m, :], par=ip)
        pir.copy(label_tile[:m], labels[first : first + m], par=ip)
        # Every row adds into `total`, so each copy of this loop gets an accumulator of its own.
        for r in pir.range(m, par=mp1):
            label = label_tile[r]
            d = pir.sram(pir.i32, cols)
            for j in pir.range(cols, par=ip):
                d[j] = x_tile[r, j] - (mu1[j] if label == 1 else mu0[j])
            for i in pir.range(cols, par=mp2):
                scale = d[i]
                for j in pir.range(cols, par=ip):
                    total[i, j] += scale * d[j]
    pir.copy(sigma[:, :], total[:, :], par=ip)


LARGE = dict(C=128, R=256, ts=128, op=1, mp1=1, mp2=1, ip=16)
SMALL = dict(LARGE, C=32, R=64, ts=32)


@pir.app(
    {
        0: LARGE,
        1: SMALL,
        3: dict(SMALL, mp2=2),
        4: dict(SMALL, mp1=2, mp2=2),
        6: dict(LARGE, mp2=4),
        7: dict(LARGE, mp1=2, mp2=2),
    }
)
def GDA(C, R, **tuning):
    rng = np.random.default_rng(0)
    x = rng.integers(-50, 50, (R, C), dtype=np.int32)
    labels = rng.integers(0, 2, R, dtype=np.int32)
    means = rng.integers(-10, 10, (2, C), dtype=np.int32)
    d = x - means[labels]
    return pir.Case(
        gda,
        args=(x, labels, *means, np.zeros((C, C), np.int32)),
        params=tuning,
        expect={"sigma": d.T @ d},
    )
