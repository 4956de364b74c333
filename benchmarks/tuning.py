"""How near `bin/sweep --tune` comes to the best point of a grid, and in how many simulations.

    python benchmarks/tuning.py [FOLDER]

It sweeps each grid in full, into FOLDER (default gen/tuning), and then replays the search, which
is repeatable, on those rows. Exits with 1 unless every search ends within 5% of the best.
"""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import pir
from pir.flow.sweep.grid import Grid
from pir.flow.sweep.tune import Tuner

TOLERANCE = 1.05
STUDIES = {
    "GEMM_0": (
        {"dim": 64},
        {
            "ts": [16, 32, 64],
            "its": [16, 64],
            "ip": [4, 8, 16],
            "loop_j": [1, 2, 4],
            "loop_i": [1, 2],
            "loop_kk": [1, 2],
        },
    ),
    "Kmeans_0": (
        {"N": 64, "K": 16, "D": 32},
        {"ts": [8, 16, 64], "ip": [2, 4, 8, 16], "mp2": [1, 2, 4], "mp1": [1, 2, 3], "op": [1, 2]},
    ),
}


def fewest_cycles(rows):
    return min(row["cycles"] for row in rows if row["status"] == "passed")


def main(folder):
    config = pir.Config(row=8, col=10, net="p2p")
    worst = 0.0
    print(f"{'app':10} {'points':>6} {'fit':>5} {'best':>8} {'tried':>6} {'found':>8} {'ratio':>6}")
    for app, (params, axes) in STUDIES.items():
        rows = pir.sweep(app, axes, folder / f"{app}.csv", params=params, config=config)
        grid = Grid(axes, dict.fromkeys(axes, 1))
        known, tried, tuner = dict(zip(grid.points, rows, strict=True)), {}, Tuner(grid)
        while points := tuner.propose(tried):
            tried |= {point: known[point] for point in points}
        best, found = fewest_cycles(rows), fewest_cycles(tried.values())
        fit = sum(row["status"] == "passed" for row in rows)
        print(
            f"{app:10} {len(rows):6} {fit:5} {best:8} {len(tried):6} {found:8} {found / best:6.3f}"
        )
        worst = max(worst, found / best)
    return int(worst > TOLERANCE)


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1] if sys.argv[1:] else "gen/tuning")))
