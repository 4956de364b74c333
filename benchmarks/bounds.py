"""Lower bounds on the cycles of our apps for the reference families, worked out by hand.

A bound is the larger of two times: that of the busiest hardware copy of the busiest loop or
transfer, and that of the DRAM traffic at peak bandwidth. Loops add up only where one cannot follow
the other row by row. Latencies count only where they lie on a recurrence, as they do in each
iteration of a sequential loop. Copy 0 of a loop is its busiest.
"""

from collections.abc import Callable, Mapping
from itertools import pairwise
from math import ceil
from types import SimpleNamespace
from typing import Any

from tungsten.arch import Arch
from tungsten.assemble.links import LOCAL_LATENCY

WORD_BYTES = 4


class Chip:
    def __init__(self, arch: Arch) -> None:
        self.arch = arch
        # A write, and a read in the same PMU that waits for it. A tile's addresses take arithmetic.
        self.through_sram = 1 + LOCAL_LATENCY + self.hop(0) + 2 * arch.sram.latency
        self.through_tile = self.through_sram + 2 * (arch.pmu.stages - 1)
        self.round_trip = self.through_sram + self.hop(1)  # of an update in place
        self.dram_access = self.hop(0) + arch.dram.latency + arch.network.p2p_latency
        if device := arch.dram.device:  # a read of an open row, in an idle channel
            clocks = device.timing.cl + device.burst_clocks
            self.dram_access += int(clocks * device.tck_ns * arch.clock_ghz)

    def hop(self, stages: int) -> int:
        """The cycles from a firing, through PCUs with so many stages in all, to the next."""
        pcus = max(1, ceil(stages / self.arch.pcu.stages))
        return self.arch.pipeline_cycles("pcu", stages) + pcus * self.arch.network.p2p_latency

    def tile_to_scalar(self, par: int) -> int:
        """From asking DRAM for a row to a value made of its dot product."""
        tree = (min(par, self.arch.lanes) - 1).bit_length()
        address = self.arch.dag.stages - 1
        return address + self.dram_access + self.through_tile + self.hop(1 + tree + 2)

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
    one_pass = max(share(p.C, p.mp2) * row, chip.round_trip)
    # The store can follow only the last pass.
    work = (rows - 1) * one_pass + max(one_pass, p.C * row)
    load = sum(tiles(p.R, p.ts, p.op)) * row
    return max(work, load), p.R * p.C + p.R + 2 * p.C + p.C**2


def gemm(p: Any, chip: Chip) -> Demand:
    rows = sum(share(m, p.loop_i) for m in tiles(p.dim, p.its, p.loop_ii))
    cols = sum(share(m, p.loop_j) for m in tiles(p.dim, p.ts, p.loop_jj))
    depth = sum(chip.vectors(m, p.ip) for m in tiles(p.dim, p.ts, p.loop_kk))
    # The first dot product reads down a column, so it waits for the last row of the first tile.
    side = min(p.ts, p.dim)
    first_tile = (side - 1) * chip.vectors(side, p.ip)
    return first_tile + rows * cols * depth - chip.vectors(side, p.ip), 3 * p.dim**2


def kmeans(p: Any, chip: Chip) -> Demand:
    points = sum(share(m, p.mp1) for m in tiles(p.N, p.ts, p.op))
    centroid = chip.vectors(p.D - 1, p.ip)
    per_point = max(share(p.K, p.mp2) * centroid, chip.vectors(p.K, p.ip), chip.round_trip)
    # A point may go to any row, so the averages wait for all. The first load and the last store
    # can run beside a pass.
    averages = share(p.K, p.mp3) * centroid
    transfer = p.K * chip.vectors(p.D, p.ip)
    ends = max(0, transfer - per_point) + max(0, transfer - averages)
    load = sum(tiles(p.N, p.ts, p.op)) * chip.vectors(p.D, p.ip)
    per_round = chip.tile_to_scalar(p.ip) + max(points * per_point, load) + averages
    return p.iters * per_round + ends, (2 * p.K + p.iters * p.N) * p.D


def logreg(p: Any, chip: Chip) -> Demand:
    row, own = chip.vectors(p.D, p.ip), tiles(p.N, p.ts, p.op)
    updates = sum(share(m, p.mp) for m in own) * max(row, chip.round_trip)
    busiest = max(updates, sum(own) * row, chip.dram_cycles(p.N * (p.D + 1)))
    # The last row is scored, added to the gradient, and that to the weights.
    latency = chip.tile_to_scalar(p.ip) + row + chip.round_trip
    return p.iters * (busiest + latency), 2 * p.D + p.iters * p.N * (p.D + 1)


def sgd(p: Any, chip: Chip) -> Demand:
    row = chip.vectors(p.D, p.ip)
    latency = chip.tile_to_scalar(p.ip) + chip.through_sram + chip.hop(1) + 2 * chip.hop(0)
    epoch = 0
    for m in tiles(p.N, p.ts):
        load, updates = m * row, share(m, p.mp2) * max(row, chip.round_trip)
        if p.mp2 == 1:  # in place, so only once every row has read the weights
            epoch += latency + load + updates
        else:  # into partial sums, which are then added
            epoch += latency + max(load, updates) + row + chip.round_trip
    return p.E * epoch, p.D + p.E * p.N * (p.D + 1)


def mlp(p: Any, chip: Chip) -> Demand:
    dims, *factors = ([int(n) for n in str(v).split(":")] for v in (p.dims, p.ops, p.mps, p.ips))
    ops, mps, ips = (each * (len(dims) - 1) if len(each) == 1 else each for each in factors)
    per_row = max(
        share(outputs, op) * sum(chip.vectors(m, ip) for m in tiles(inputs, ip, mp))
        for (inputs, outputs), op, mp, ip in zip(pairwise(dims), ops, mps, ips, strict=True)
    )
    rows = sum(share(m, p.opb) for m in tiles(p.N, p.batch))
    transfer = p.N * chip.vectors(max(dims[0], dims[-1]), p.ipls)
    return max(rows * per_row, transfer), p.N * (dims[0] + dims[-1])


def pagerank(p: Any, chip: Chip) -> Demand:
    # Degrees differ, so any copy may be the busiest. Each gathers an edge a cycle.
    edges = [[0] * p.opts for _ in range(p.opN)]
    for node in range(p.N):
        edges[node // p.ts % p.opN][node % p.ts % p.opts] += node % 99 + 1
    # A round reads offsets, then edges, then ranks, and writes; each passes through DRAM.
    per_round = max(map(max, edges)) + 4 * chip.dram_access + 3 * chip.through_sram
    return p.iters * per_round, p.iters * (sum(map(sum, edges)) + 3 * p.N)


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
