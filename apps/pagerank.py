"""PageRank on a graph in compressed sparse rows, with gathers from DRAM."""

import numpy as np

import pir


@pir.kernel
def pagerank(offsets, edges, ranks, *, damp, maxEdge, ts, opN, opts, ipls, ip):
    """Each round reads one row of `ranks` and writes the next."""
    rounds, n = len(ranks) - 1, ranks.shape[1]
    for step in pir.range(rounds, sequential=True):
        for first in pir.range(0, n, ts, par=opN):
            m = min(ts, n - first)
            starts = pir.sram(pir.i32, ts + 1)
            pir.copy(starts[: m + 1], offsets[first : first + m + 1], par=ipls)
            new_ranks = pir.sram(pir.f32, ts)
            for u in pir.range(m, par=opts):
                start = starts[u]
                count = starts[u + 1] - start
                their_ranks = pir.sram(pir.f32, maxEdge)
                their_degrees = pir.sram(pir.i32, maxEdge)
                for e in range(count):
                    v = edges[start + e]
                    their_ranks[e] = ranks[step, v]
                    their_degrees[e] = offsets[v + 1] - offsets[v]
                inflow = 0.0
                for e in pir.range(count, par=ip):
                    inflow += their_ranks[e] / their_degrees[e]
                new_ranks[u] = (1 - damp) / n + damp * inflow
            pir.copy(ranks[step + 1, first : first + m], new_ranks[:m], par=ipls)


def pagerank_case(N, edges, iters, damp, **tuning):
    degrees = np.arange(N) % 99 + 1
    offsets = np.concatenate([[0], degrees.cumsum()]).astype(np.int32)
    neighbours = np.concatenate([2 * np.arange(1, degree + 1) % min(N, 128) for degree in degrees])
    # The graph follows from N alone. `edges` is the least room that its list gets.
    edge_list = np.pad(neighbours, (0, max(0, edges - len(neighbours)))).astype(np.int32)
    history = [np.full(N, 1 / N)]
    for _ in range(iters):
        inflow = np.add.reduceat((history[-1] / degrees)[neighbours], offsets[:-1])
        history.append((1 - damp) / N + damp * inflow)
    ranks = np.zeros((iters + 1, N), np.float32)
    ranks[0] = 1 / N
    return pir.Case(
        pagerank,
        args=(offsets, edge_list, ranks),
        params=dict(tuning, damp=damp),
        expect={"ranks": np.array(history)},
        atol=0,
    )


BASE = dict(N=128, edges=5385, maxEdge=100, iters=1, damp=0.125, ts=32, opN=1, opts=1, ipls=1, ip=1)
ROWS = {
    0: BASE,
    1: dict(BASE, ipls=16, ip=16),
    3: dict(BASE, opN=3, opts=2, ipls=16, ip=16),
    4: dict(BASE, iters=2),
}


@pir.app(ROWS)
def PageRankCSR(**params):
    return pagerank_case(**params)


@pir.app(ROWS)
def NaivePageRankCSR(**params):
    """The same apps, under the name that the published results use."""
    return pagerank_case(**params)
