"""Breadth-first search with no queue, a level at a time: MachSuite's `bfs_bulk`."""

import numpy as np

import pir
from pir_apps._machsuite import read_answers, read_inputs

UNSEEN = -1
LEVELS = 10


@pir.kernel
def bfs(nodes, edges, start, counts):
    """Counts the nodes at each distance from `start`."""
    n = len(nodes)
    spans = pir.sram(pir.i32, n, 2)
    spans[:, :] = nodes[:, :]
    level = pir.sram(pir.i32, n)
    level[:] = UNSEEN
    level[start] = 0
    counts[0] = 1
    for depth in range(1, len(counts)):
        # A node of this level is never relabelled, so the scan can read a snapshot and run ahead.
        before = pir.sram(pir.i32, n)
        before[:] = level[:]
        found = 0
        for node in range(n):
            if before[node] == depth - 1:
                for e in range(spans[node, 0], spans[node, 1]):
                    neighbour = edges[e]
                    if level[neighbour] == UNSEEN:
                        level[neighbour] = depth
                        found += 1
        if found == 0:
            break
        counts[depth] = found


def level_sizes(nodes, edges, start):
    counts, frontier, seen = [], {start}, {start}
    for _ in range(LEVELS):
        counts.append(len(frontier))
        frontier = {v for u in frontier for v in edges[slice(*nodes[u])].tolist()} - seen
        seen |= frontier
    return counts


@pir.app(dict(N=256, E=4096))
def BFS(N, E, data=None):
    if data:
        layout = (np.int32,), (np.int32, 256, 2), (np.int32, 4096)
        start, nodes, edges = read_inputs(data, *layout)
        (counts,) = read_answers(data, (np.int32, LEVELS))
    else:
        rng = np.random.default_rng(0)
        cuts = np.concatenate([[0], np.sort(rng.integers(0, E, N - 1)), [E]])
        nodes = np.stack([cuts[:-1], cuts[1:]], axis=1).astype(np.int32)
        edges = rng.integers(0, N, E, dtype=np.int32)
        start = np.diff(cuts).argmax()
        counts = level_sizes(nodes, edges, int(start))
    return pir.Case(
        bfs, args=(nodes, edges, int(start), np.zeros(LEVELS, np.int32)), expect={"counts": counts}
    )
