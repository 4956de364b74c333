"""Lower bounds on the cycles of our apps for the reference families, worked out by hand.

A bound is the larger of two times: that of the busiest hardware copy of the busiest loop, added up
over the phases that must follow each other, and that of the DRAM traffic at peak bandwidth.
Latencies count only where they lie on a recurrence. Copy 0 of a loop is its busiest.
"""

from collections.abc import Callable, Mapping
from itertools import pairwise
from math import ceil
from types import SimpleNamespace
from typing import Any

from tungsten.arch import Arch

WORD_BYTES = 4


class Chip:
    def __init__(self, arch: Arch) -> None:
        self.arch = arch
        # An update of a scratchpad word: a read, an add and a write, and a link after each.
        self.round_trip = 2 * (1 + arch.sram.latency) + 2 + 3 * arch.network.p2p_latency

    def vectors(self, elements: int, par: int) -> int:
        return ceil(elements / min(par, self.arch.lanes))

    def dram_cycles(self, words: int) -> int:
        return ceil(WORD_BYTES * words * self.arch.clock_ghz / self.arch.peak_gbps)


def tiles(length: int, size: int, par: int = 1) -> list[int]:
    """The sizes of the tiles that the first of `par` copies gets."""
    return [min(size, length - start) for start in range(0, length, size * par)]


def share(iterations: int, par: int) -> int:
    return ceil(iterations / par)


# Each of these gives the cycles of work, and the words that must cross the DRAM bus.
Demand = tuple[int, int]


def columns(count: int) -> Callable[[Any, Chip], Demand]:
    def demand(p: Any, chip: Chip) -> Demand:
        return sum(chip.vectors(m, p.ip) for m in tiles(p.N, p.ts, p.op)), count * p.N

    return demand


def outer_product(p: Any, chip: Chip) -> Demand:
    blocks = [(r, c) for r in tiles(p.M, p.ts1, p.op1) for c in tiles(p.N, p.ts2, p.op2)]
    fill = sum(chip.vectors(rows * cols, p.ip1 * p.ip2) for rows, cols in blocks)
    store = sum(rows * chip.vectors(cols, p.ip) for rows, cols in blocks)
    return max(fill, store), p.M + p.N + p.M * p.N


def gda(p: Any, chip: Chip) -> Demand:
    rows = sum(share(m, p.mp1) for m in tiles(p.R, p.ts, p.op))
    row = chip.vectors(p.C, p.ip)
    outer_products = rows * max(share(p.C, p.mp2) * row, chip.round_trip)
    return outer_products + p.C * row, p.R * p.C + p.R + 2 * p.C + p.C**2


def gemm(p: Any, chip: Chip) -> Demand:
    rows = sum(share(m, p.loop_i) for m in tiles(p.dim, p.its, p.loop_ii))
    cols = sum(share(m, p.loop_j) for m in tiles(p.dim, p.ts, p.loop_jj))
    depth = sum(chip.vectors(m, p.ip) for m in tiles(p.dim, p.ts, p.loop_kk))
    return rows * cols * depth, 3 * p.dim**2


def kmeans(p: Any, chip: Chip) -> Demand:
    points = sum(share(m, p.mp1) for m in tiles(p.N, p.ts, p.op))
    centroid = chip.vectors(p.D - 1, p.ip)
    per_point = max(share(p.K, p.mp2) * centroid, chip.vectors(p.K, p.ip), chip.round_trip)
    per_round = points * per_point + share(p.K, p.mp3) * centroid
    load_and_store = 2 * p.K * chip.vectors(p.D, p.ip)
    return p.iters * per_round + load_and_store, (2 * p.K + p.iters * p.N) * p.D


def logreg(p: Any, chip: Chip) -> Demand:
    rows = sum(share(m, p.mp) for m in tiles(p.N, p.ts, p.op))
    per_row = max(chip.vectors(p.D, p.ip), chip.round_trip)
    return p.iters * rows * per_row, 2 * p.D + p.iters * p.N * (p.D + 1)


def sgd(p: Any, chip: Chip) -> Demand:
    row = chip.vectors(p.D, p.ip)
    epoch = sum(
        (m + share(m, p.mp1)) * row + share(m, p.mp2) * max(row, chip.round_trip)
        for m in tiles(p.N, p.ts)
    )
    return p.E * epoch, p.D + p.E * p.N * (p.D + 1)


def mlp(p: Any, chip: Chip) -> Demand:
    dims, *factors = ([int(n) for n in str(v).split(":")] for v in (p.dims, p.ops, p.mps, p.ips))
    ops, mps, ips = (each * (len(dims) - 1) if len(each) == 1 else each for each in factors)
    per_row = max(
        share(outputs, op) * sum(chip.vectors(m, ip) for m in tiles(inputs, ip, mp))
        for (inputs, outputs), op, mp, ip in zip(pairwise(dims), ops, mps, ips, strict=True)
    )
    rows = sum(share(m, p.opb) for m in tiles(p.N, p.batch))
    return rows * per_row, p.N * (dims[0] + dims[-1])


def pagerank(p: Any, chip: Chip) -> Demand:
    # Degrees differ, so any copy may be the busiest. Each gathers an edge a cycle.
    edges = [[0] * p.opts for _ in range(p.opN)]
    for node in range(p.N):
        edges[node // p.ts % p.opN][node % p.ts % p.opts] += node % 99 + 1
    return p.iters * max(map(max, edges)), p.iters * (sum(map(sum, edges)) + 3 * p.N)


DEMANDS: dict[str, Callable[[Any, Chip], Demand]] = {
    "DotProduct": columns(2),
    "OuterProduct": outer_product,
    "BlackScholes": columns(7),
    "TPCHQ6": columns(4),
    "GDA": gda,
    "GEMM": gemm,
    "Kmeans": kmeans,
    "LogReg": logreg,
    "SGD": sgd,
    "MLP": mlp,
    "PageRankCSR": pagerank,
}


def lower_bound(family: str, params: Mapping[str, Any], arch: Arch) -> int:
    chip = Chip(arch)
    work, words = DEMANDS[family](SimpleNamespace(**params), chip)
    return max(work, chip.dram_cycles(words))
