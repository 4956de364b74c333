"""What routing costs: python benchmarks/routed.py FILE [NAME ...]

Runs each row of FILE on `p2p` and on `hybrid`, and on `dynamic` too if it has 30 units or fewer,
checking every result. Then it routes a design that takes 90% of the PCUs with 20 seeds, and
compares the networks on designs that fill the chip. The exit status is 1 unless every target holds.
docs/network.md gives the method.
"""

import argparse
import sys
from pathlib import Path
from statistics import median
from typing import NamedTuple

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import pir
from benchmarks import published
from pir.flow.harness.check import check_case
from pir.flow.harness.registry import find_app
from pir.placement.place_route import place_and_route

SMALL_DESIGN = 30  # PCUs, PMUs and DAGs
TIMED_CYCLES = 10_000  # shorter runs are over too soon to time
SEEDS = 20
FILLING = [  # over 70% of the PCUs
    ("FullGEMM_0", "reference", {}),
    ("FullGEMM_0", "hbm", {}),
    ("FullGEMM_1", "reference", {}),
    ("FullGEMM_1", "hbm", {}),
    ("FullGEMM_0", "plasticine", {"dim": 240, "rows": 4, "cols": 5}),
    ("FullChip_0", "reference", {}),
    ("GEMM_0", "reference", {"dim": 256, "ip": 64, "loop_j": 16}),
    ("LogReg_0", "reference", {"N": 4096, "op": 8, "mp": 8}),
    ("FIR_0", "reference", {"taps": 80}),
    ("BlackScholes_0", "plasticine", {"op": 3}),
]


class Result(NamedTuple):
    units: int
    p2p: int  # cycles
    hybrid: int
    dynamic: int | None
    cost: float  # of simulating a cycle on hybrid, over that on p2p
    dynamic_cost: float | None


def measure(row: published.Row, seed: int, fast: bool) -> Result:
    case = row.app.case(**row.params)

    def run(net: str) -> pir.Run:
        return check_case(case, pir.Config(arch="reference", net=net, seed=seed, fast=fast))

    p2p, hybrid = run("p2p"), run("hybrid")
    units = sum(p2p.design.resources[kind] for kind in ("pcu", "pmu", "dag"))

    def cost(routed: pir.Run) -> float:
        return (routed.state["seconds"] / routed.cycles) / (p2p.state["seconds"] / p2p.cycles)

    if units > SMALL_DESIGN:
        return Result(units, p2p.cycles, hybrid.cycles, None, cost(hybrid), None)
    dynamic = run("dynamic")
    return Result(units, p2p.cycles, hybrid.cycles, dynamic.cycles, cost(hybrid), cost(dynamic))


def describe(result: Result) -> str:
    text = f"{result.units:6}{result.p2p:11,}{result.hybrid:11,}{result.hybrid / result.p2p:7.3f}"
    text += f"{result.cost:7.2f}" if result.p2p >= TIMED_CYCLES else " " * 7
    if result.dynamic:
        text += f"{result.dynamic:11,}{result.dynamic / result.p2p:7.3f}"
        text += f"{result.dynamic_cost:7.2f}" if result.p2p >= TIMED_CYCLES else ""
    return text.rstrip()


def failures_on_a_full_chip(fast: bool) -> int:
    case = find_app("FullChip_0").case()
    config = pir.Config(arch="reference", net="p2p")
    design = pir.compile(case.kernel, *case.args, config=config, **case.params)
    failures = 0
    for seed in range(SEEDS):
        try:
            place_and_route(design.blueprint.netlist, "hybrid", seed=seed, fast=fast)
        except pir.FitError:
            failures += 1
    print(f"\n{SEEDS - failures} of {SEEDS} seeds route {design.resources}")
    return failures


def worst_on_a_full_chip(seed: int, fast: bool) -> float:
    ratios = []
    for name, chip, params in FILLING:
        case = find_app(name).case(**params)
        p2p, hybrid = (
            check_case(case, pir.Config(arch=chip, net=net, seed=seed, fast=fast))
            for net in ("p2p", "hybrid")
        )
        ratios.append(hybrid.cycles / p2p.cycles)
        figures = f"{p2p.design.resources['pcu']:6}{p2p.cycles:11,}{hybrid.cycles:11,}"
        print(f"{name:20}{figures}{ratios[-1]:7.3f}  {chip} {params or ''}", flush=True)
    return max(ratios)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    published.add_arguments(parser)
    parser.add_argument("--seed", type=int, default=0, help="of place and route")
    parser.add_argument("--fast", action="store_true", help="place quickly")
    options = parser.parse_args()
    rows = published.chosen_rows(parser, options)

    print(f"{'app':20} units        p2p     hybrid  ratio   cost    dynamic  ratio   cost")
    results = []
    for row in rows:
        try:
            results.append(measure(row, options.seed, options.fast))
            print(f"{row.name:20}{describe(results[-1])}", flush=True)
        except pir.Error as error:
            print(f"{row.name:20}FAILED  {type(error).__name__}: {error}", flush=True)

    targets: list[tuple[str, float, float]] = [
        ("rows that fail", len(rows) - len(results), 0),
        ("seeds that fail on a full chip", failures_on_a_full_chip(options.fast), 0),
        ("worst of those that fill it", worst_on_a_full_chip(options.seed, options.fast), 1.10),
    ]
    if ratios := [result.hybrid / result.p2p for result in results]:
        targets.append(("median hybrid over p2p cycles", median(ratios), 1.05))
        targets.append(("90th percentile", float(np.percentile(ratios, 90)), 1.20))
    if costs := [result.cost for result in results if result.p2p >= TIMED_CYCLES]:
        targets.append(("median cost of a cycle, hybrid over p2p", median(costs), 2))
    for name, figure, limit in targets:
        print(f"{name:42}{figure:7.4g}  {'meets' if figure <= limit else 'MISSES'} {limit}")
    return 0 if all(figure <= limit for _, figure, limit in targets) else 1


if __name__ == "__main__":
    sys.exit(main())
