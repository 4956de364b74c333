"""K-means clustering. A point's last word is 1, so a sum of points also counts them."""

import numpy as np

import pir

FAR = 2**31 - 1


@pir.func
def nearest(tile, point, centroids, mp2, ip):
    """The last of the centroids that are closest to `tile[point]`."""
    k, width = centroids.shape
    distances = pir.sram(pir.i32, k)
    for c in pir.range(k, par=mp2):
        distance = 0
        for d in pir.range(width - 1, par=ip):
            gap = tile[point, d] - centroids[c, d]
            distance += gap * gap
        distances[c] = distance
    # An argmin is two reductions: the least value, then the highest index that has it.
    least = FAR
    for c in pir.range(k, par=ip):
        least = min(least, distances[c])
    winner = 0
    for c in pir.range(k, par=ip):
        if distances[c] == least:
            winner = max(winner, c)
    return winner


@pir.kernel
def kmeans(points, result, *, iters, ts, op, mp1, mp2, mp3, ip):
    n, width = points.shape
    k = len(result)
    centroids = pir.sram(pir.i32, k, width)
    pir.copy(centroids[:, :], points[:k, :], par=ip)
    for _ in pir.range(iters, sequential=True):
        sums = pir.sram(pir.i32, k, width)
        sums[:, :] = 0
        for first in pir.range(0, n, ts, par=op):
            m = min(ts, n - first)
            tile = pir.sram(pir.i32, ts, width)
            pir.copy(tile[:m, :], points[first : first + m, :], par=ip)
            for point in pir.range(m, par=mp1):
                winner = nearest(tile, point, centroids, mp2, ip)
                for d in pir.range(width, par=ip):
                    sums[winner, d] += tile[point, d]
        for c in pir.range(k, par=mp3):
            count = sums[c, width - 1]
            for d in pir.range(width - 1, par=ip):
                centroids[c, d] = sums[c, d] // count  # an empty cluster divides by 0, giving 0
    pir.copy(result[:, :], centroids[:, :], par=ip)


def lloyd(points, k, iters):
    centroids = points[:k].copy()
    for _ in range(iters):
        distances = ((points[:, None, :-1] - centroids[None, :, :-1]) ** 2).sum(axis=2)
        winners = k - 1 - distances[:, ::-1].argmin(axis=1)
        for c in range(k):
            members = points[winners == c, :-1]
            centroids[c, :-1] = members.sum(axis=0) // max(len(members), 1)
    return centroids


BASE = dict(K=64, D=64, ts=128, ip=16, op=1, mp1=1, mp2=1, mp3=1, N=256, iters=2)


@pir.app(
    {
        0: BASE,
        1: dict(BASE, ip=1),
        3: dict(BASE, mp2=2),
        4: dict(BASE, mp3=2),
        6: dict(BASE, mp2=2, mp3=2),
        7: dict(BASE, mp1=2, mp3=2),
        9: dict(BASE, mp1=3, mp2=3, mp3=3),
    }
)
def Kmeans(N, K, D, iters, **tuning):
    if K > N:
        raise pir.ConfigError(f"the centroids start as the first K={K} points, but N is only {N}")
    points = np.random.default_rng(0).integers(0, 100, (N, D), dtype=np.int32)
    points[:, -1] = 1
    return pir.Case(
        kmeans,
        args=(points, np.zeros((K, D), np.int32)),
        params=dict(tuning, iters=iters),
        expect={"result": lloyd(points, K, iters)},
    )
