"""Our cycles and units beside the published ones: python benchmarks/hardware.py FILE [NAME ...]

Each row of FILE runs on `reference` with the ideal network, and its result is checked. Units are
PCUs, PMUs and DAGs. The exit status is 1 unless every row is right and every target holds.
docs/apps.md gives the method.
"""

import argparse
import sys
from concurrent.futures import ProcessPoolExecutor
from itertools import groupby
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import pir
from benchmarks import published
from benchmarks.bounds import lower_bound
from benchmarks.ratio_plot import ratio_plot
from pir.flow.harness.check import check_case

# Shorter runs are mostly DRAM latency, and their published figures move by a third.
COMPARABLE_CYCLES = 1_000
STEADY_CYCLES = 10_000
GEMM_0_PRODUCTS = 128**3 // 16  # in cycles of one PCU


class Result(NamedTuple):
    row: published.Row
    cycles: int
    units: int
    bound: int

    @property
    def cycle_ratio(self) -> float:
        return self.cycles / self.row.cycles

    @property
    def unit_ratio(self) -> float:
        return self.units / self.row.units

    @property
    def bound_ratio(self) -> float:
        return self.cycles / self.bound


def measure(row: published.Row) -> Result | str:
    """The row's figures, or why there are none."""
    config = pir.Config(arch="reference", net="p2p")
    try:
        run = check_case(row.app.case(**row.params), config)
    except pir.Error as error:
        return f"{type(error).__name__}: {error}"
    units = sum(run.design.resources[kind] for kind in ("pcu", "pmu", "dag"))
    bound = lower_bound(row.family, row.app.parameters() | row.params, config.chip())
    return Result(row, run.cycles, units, bound)


def describe(result: Result) -> str:
    row = result.row
    return (
        f"{row.name:20}{result.cycles:9,}{row.cycles:11,}{result.cycle_ratio:7.2f}"
        f"{result.bound:11,}{result.bound_ratio:7.2f}"
        f"{result.units:8}{row.units:11}{result.unit_ratio:7.2f}"
    )


def print_families(results: list[Result]) -> None:
    print(f"\nGeometric means over rows published at {COMPARABLE_CYCLES:,} cycles or more")
    print(f"{'family':20}{'rows':>5}{'cycles':>8}{'units':>8}")
    by_family = groupby(sorted(results), lambda result: result.row.family)
    for family, members in [*((name, list(group)) for name, group in by_family), ("all", results)]:
        cycles = geometric_mean(result.cycle_ratio for result in members)
        units = geometric_mean(result.unit_ratio for result in members)
        print(f"{family:20}{len(members):5}{cycles:8.2f}{units:8.2f}")


def targets(comparable: list[Result], results: list[Result]) -> list[tuple[str, float, float]]:
    """Each target's description, its figure and its limit."""
    found = []
    if comparable:
        slowest = max(comparable, key=lambda result: result.cycle_ratio)
        found += [
            ("mean cycles over published", geometric_mean(r.cycle_ratio for r in comparable), 0.80),
            (f"worst cycles over published ({slowest.row.name})", slowest.cycle_ratio, 1.10),
            ("mean units over published", geometric_mean(r.unit_ratio for r in comparable), 0.75),
        ]
    if steady := [result for result in results if result.cycles >= STEADY_CYCLES]:
        loosest = max(steady, key=lambda result: result.bound_ratio)
        found.append((f"worst long run over bound ({loosest.row.name})", loosest.bound_ratio, 1.15))
    if results:  # a bound that is beaten is wrong
        tightest = min(results, key=lambda result: result.bound_ratio)
        found.append((f"bound over cycles ({tightest.row.name})", 1 / tightest.bound_ratio, 1.0))
    for result in results:
        if result.row.name == "GEMM_0":
            found.append(("GEMM_0 over its products", result.cycles / GEMM_0_PRODUCTS, 1.02))
    return found


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    published.add_arguments(parser)
    parser.add_argument("--jobs", type=int, default=1, help="rows to run at once")
    parser.add_argument("--plot", type=Path, help="an SVG file to draw the ratios in")
    options = parser.parse_args()
    rows = published.chosen_rows(parser, options)

    print(
        f"{'app':20}{'cycles':>9}{'published':>11}{'ratio':>7}{'bound':>11}{'ratio':>7}"
        f"{'units':>8}{'published':>11}{'ratio':>7}"
    )
    results = []
    with ProcessPoolExecutor(options.jobs) as pool:
        for row, result in zip(rows, pool.map(measure, rows), strict=True):
            if isinstance(result, str):
                print(f"{row.name:20}FAILED  {result}", flush=True)
            else:
                print(describe(result), flush=True)
                results.append(result)
    if options.plot:
        panels = {
            "Cycles, ours over published": [result.cycle_ratio for result in results],
            "Units, ours over published": [result.unit_ratio for result in results],
        }
        options.plot.write_text(ratio_plot([result.row.name for result in results], panels))
    comparable = [result for result in results if result.row.cycles >= COMPARABLE_CYCLES]
    if comparable:
        print_families(comparable)
    print()
    met = len(results) == len(rows)
    for name, figure, limit in targets(comparable, results):
        print(f"{name:56}{figure:7.3f}  {'meets' if figure <= limit else 'MISSES'} {limit:.2f}")
        met &= figure <= limit
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
