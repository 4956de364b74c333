"""Follows the advice, round after round from `par=1` everywhere, and compares it with a sweep.

    python benchmarks/advice.py [--arch CHIP] [APP ...]

Only advice that `--param` can express is followed. The sweep tries each `par` at every power of two
up to its limit below, as far as the copies come to 32 or fewer, on the ideal network. The exit
status is 1 unless every target holds. docs/debugging.md has the figures.
"""

import argparse
import sys
import time
import warnings
from itertools import pairwise, product
from math import inf, prod
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import pir
from pir.flow.harness.check import check_case
from pir.flow.harness.registry import find_app

MOST_COPIES = 32
LANES = 16
# The sizes, and the most that the sweep gives each `par`. `ip` is that of innermost loops.
KERNELS = {
    "Attention_0": ({"tq": 8}, {"op": 16, "ip": 32}),
    "BlackScholes_0": ({"N": 16384}, {"op": 4, "ip": 32}),
    "ConvInt8_0": ({}, {"op": 16, "ip": 16}),
    "DotProduct_0": ({"N": 65536, "ts": 256}, {"op": 8, "ip": 64}),
    "FFT_0": ({}, {"ip": 64}),
    "GDA_0": ({"C": 64, "R": 128, "ts": 32}, {"op": 4, "mp1": 8, "mp2": 16, "ip": 32}),
    "GEMM_0": (
        {"dim": 64, "ts": 32, "its": 64},
        {"loop_jj": 2, "loop_kk": 2, "loop_i": 16, "loop_j": 16, "ip": 32},
    ),
    "GEMMBlocked_0": ({"N": 32, "block": 16}, {"ip": 32}),
    "GEMMNCubed_0": ({}, {"ip": 64}),
    "Kmeans_0": ({"K": 16, "D": 32, "ts": 64}, {"op": 4, "mp1": 8, "mp2": 8, "mp3": 2, "ip": 16}),
    "LogReg_0": ({"N": 1024, "D": 64}, {"op": 8, "mp": 8, "ip": 32}),
    "MDKNN_0": ({"N": 512, "K": 32}, {"op": 8, "ip": 32}),
    "OuterProduct_0": ({}, {"op1": 2, "op2": 2, "ip1": 16, "ip2": 4, "ip": 16}),
    "PageRankCSR_0": ({}, {"opN": 4, "opts": 8, "ipls": 16, "ip": 16}),
    "SGD_0": ({"N": 512, "D": 64}, {"mp1": 8, "mp2": 8, "ip": 32}),
    "SpMV_0": ({}, {"op": 16, "ip": 16}),
    "Stencil2D_0": ({"rows": 256, "cols": 128}, {"op": 8, "ip": 64}),
    "TPCHQ6_0": ({"N": 32768, "ts": 256}, {"op": 8, "ip": 32}),
}
INNERMOST = ("ip", "ip1", "ipls")


def run(name: str, pars: dict[str, int], config: pir.Config) -> pir.Run:
    return check_case(find_app(name).case(**KERNELS[name][0], **pars), config)


def sweep(name: str, arch: str) -> tuple[float, dict[str, int]]:
    axes = {
        par: [2**n for n in range(7) if (LANES if par in INNERMOST else 1) <= 2**n <= most]
        for par, most in KERNELS[name][1].items()
    }
    best: tuple[float, dict[str, int]] = inf, {}
    unfit: list[tuple[int, ...]] = []
    for point in product(*axes.values()):
        copies = prod(value // axis[0] for value, axis in zip(point, axes.values(), strict=True))
        if copies <= MOST_COPIES and not any(all(map(int.__ge__, point, less)) for less in unfit):
            pars = dict(zip(axes, point, strict=True))
            try:
                cycles = run(name, pars, pir.Config(arch=arch, net="p2p")).cycles
                best = min(best, (cycles, pars), key=lambda each: each[0])
            except pir.FitError:
                unfit.append(point)
    return best


def follow(name: str, arch: str) -> tuple[list[int], list[float], dict[str, int]]:
    """The cycles of each round, the error of each prediction, and the last parameters."""
    pars = dict.fromkeys(KERNELS[name][1], 1)
    cycles, errors, expected = [], [], None
    while True:
        latest = run(name, pars, pir.Config(arch=arch))
        cycles.append(latest.cycles)
        errors += [expected / latest.cycles - 1] if expected else []
        suggestions, expected = latest.report["suggestions"], latest.report["expected_cycles"]
        if not suggestions or not all("parameter" in each for each in suggestions):
            return cycles, errors, pars
        pars |= {each["parameter"]: each["value"] for each in suggestions}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--arch", default="plasticine")
    parser.add_argument("names", nargs="*", default=list(KERNELS), metavar="APP")
    options = parser.parse_args()
    warnings.simplefilter("ignore", pir.ParWarning)
    gains, errors, ratios = [], [], []
    for name in options.names:
        start = time.process_time()
        try:
            cycles, missed_by, pars = follow(name, options.arch)
        except pir.FitError:
            print(f"{name:16} does not fit")
            continue
        seconds = time.process_time() - start
        best, best_pars = sweep(name, options.arch)
        gains += [before / after for before, after in pairwise(cycles)]
        errors += map(abs, missed_by)
        ratios.append(cycles[-1] / best)
        print(
            f"{name:16}{ratios[-1]:5.2f} {seconds:5.1f} s  {' > '.join(map(str, cycles))}  {pars}"
        )
        print(f"{'':31}the sweep's best is {best}  {best_pars}", flush=True)
    good = sum(gain >= 1.1 for gain in gains)
    print(f"\n{good} of {len(gains)} steps gain a tenth or more (limit 90%)")
    print(f"the worst end is {max(ratios):.2f} times the sweep's best (limit 1.5)")
    errors.sort()
    print(f"predictions are off by {errors[len(errors) // 2]:.0%}, and {errors[-1]:.0%} at worst")
    return int(good < 0.9 * len(gains) or max(ratios) > 1.5)


if __name__ == "__main__":
    sys.exit(main())
