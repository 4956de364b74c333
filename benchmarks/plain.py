"""Untiled loops with one `par=16`, against their bounds: python benchmarks/plain.py

Each kernel has run-time bounds and runs on `reference`, and its result is checked. Its bound is the
larger of its iterations over the lanes and its arrays' bytes over DRAM's peak bandwidth. The exit
status is 1 unless each is within 1.25 times its bound.
"""

import argparse
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import numpy as np

import pir
from benchmarks.bounds import Chip
from pir.flow.harness.check import check_case

LIMIT = 1.25


@pir.kernel
def dot(x, y, n):
    total = 0.0
    for i in pir.range(n, par=16):
        total += x[i] * y[i]
    return total


@pir.kernel
def axpy(a, x, y, n):
    for i in pir.range(n, par=16):
        y[i] += a * x[i]


@pir.kernel
def matvec(matrix, x, y, rows, cols):
    for i in range(rows):
        total = 0.0
        for j in pir.range(cols, par=16):
            total += matrix[i, j] * x[j]
        y[i] = total


def cases(side: int) -> list[tuple[str, pir.Case, int]]:
    """Each kernel's name, its case over `side ** 2` elements, and the words that it must move."""
    n = side * side
    # Small whole numbers add up exactly, in any order.
    x, y = np.random.default_rng(0).integers(-3, 4, (2, n)).astype(np.float32)
    matrix, vector = x.reshape(side, side), y[:side]
    product = matrix, vector, np.zeros_like(vector), side, side
    return [
        ("dot", pir.Case(dot, (x, y, n), expect={"return": x @ y}), 2 * n),
        ("axpy", pir.Case(axpy, (2.0, x, y, n), expect={"y": 2 * x + y}), 3 * n),
        ("matvec", pir.Case(matvec, product, expect={"y": matrix @ vector}), n + 2 * side),
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--side", type=int, default=1024, help="the square root of the elements")
    parser.add_argument("--net", default="p2p", help="the network")
    options = parser.parse_args()
    config = pir.Config(arch="reference", net=options.net)
    chip = Chip(config.chip())
    print(f"{'kernel':8}{'cycles':>10}{'bound':>10}{'ratio':>7}")
    worst = 0.0
    for name, case, words in cases(options.side):
        cycles = check_case(case, config).cycles
        bound = max(chip.vectors(options.side**2, 16), chip.dram_cycles(words))
        print(f"{name:8}{cycles:10,}{bound:10,}{cycles / bound:7.2f}", flush=True)
        worst = max(worst, cycles / bound)
    print(f"\nThe worst {'meets' if worst <= LIMIT else 'MISSES'} {LIMIT}.")
    return 0 if worst <= LIMIT else 1


if __name__ == "__main__":
    sys.exit(main())
