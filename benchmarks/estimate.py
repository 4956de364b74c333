"""The error of `Design.estimate`, and its time beside that of compiling.

    python benchmarks/estimate.py [APP ...]

Every app whose trip counts follow from its arguments runs at up to three sizes on three chips,
placed and routed. The exit status is 1 unless every target holds. docs/cost.md has the figures.
"""

import sys
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import pir
from pir.flow.harness.registry import find_app

CHIPS = ("reference", "plasticine", "hbm")
# Each app runs as it ships, and with each of these changes.
SIZES = {
    "AES_0": [],
    "Attention_0": [{"N": 48, "D": 64}, {"N": 100, "D": 24, "tk": 48, "op": 2}],
    "BlackScholes_0": [{"N": 5000}, {"N": 32768, "op": 2}],
    "Cast_0": [{"N": 5000}, {"N": 100_000, "ts": 1024}],
    "ConvInt8_0": [{"H": 9, "W": 30, "op": 1}, {"inputs": 40, "outputs": 4, "op": 4}],
    "DotProduct_0": [{"N": 20_000, "ip": 5, "op": 3}, {"N": 2**18, "ts": 1024, "op": 4}],
    "FFT_0": [{"N": 128}, {"N": 512, "ip": 4}],
    "FIR_0": [{"N": 300, "taps": 20}, {"N": 10_000, "taps": 3}],
    "FullGEMM_0": [{"dim": 64, "rows": 2, "cols": 2}, {"dim": 256, "rows": 4, "cols": 4}],
    "GDA_0": [{"C": 32, "R": 200, "mp1": 2, "mp2": 4}, {"C": 48, "R": 100, "ts": 16, "op": 2}],
    "GEMM_0": [{"dim": 50, "ts": 16, "its": 16, "loop_j": 4}, {"loop_i": 4, "loop_j": 4}],
    "GEMMBlocked_0": [{"N": 20}, {"N": 48, "block": 16, "ip": 16}],
    "GEMMNCubed_0": [{"N": 20, "ip": 4}, {"N": 96}],
    "Heat_0": [{"rows": 40, "cols": 50}, {"rows": 256, "cols": 512, "steps": 4}],
    "Kmeans_0": [{"N": 100, "K": 8, "D": 20}, {"K": 32, "mp1": 2, "mp2": 4}],
    "LogReg_0": [{"N": 100, "D": 100}, {"N": 2048, "D": 64, "op": 2, "mp": 2}],
    "MatMul_0": [{"M": 100, "K": 110, "N": 120}, {"M": 256, "K": 512, "N": 256}],
    "MDKNN_0": [{"N": 64, "ip": 4}, {"N": 512, "K": 32, "op": 2}],
    "MLP_0": [{"N": 200, "dims": "16:32:16:8"}, {"N": 256, "batch": 8, "ops": "2:2:2"}],
    "OuterProduct_0": [{"M": 100, "N": 70}, {"M": 512, "N": 512, "op1": 2, "op2": 2}],
    "SGD_0": [{"N": 1024, "D": 64, "mp1": 2, "mp2": 4}, {"N": 300, "D": 200, "E": 1}],
    "Softmax_0": [{"rows": 32, "cols": 100}, {"rows": 1024, "cols": 256}],
    "SortRadix_0": [{"N": 100}, {"N": 512}],
    "Stencil2D_0": [{"rows": 30, "cols": 200}, {"rows": 256, "cols": 256, "op": 2}],
    "TPCHQ6_0": [{"N": 10_000, "ip": 4}, {"N": 2**17, "ts": 512, "op": 4}],
}


def cases(names: list[str]) -> Iterator[tuple[str, pir.Case, pir.Config]]:
    for name in names:
        for size in ({}, *SIZES[name]):
            case = find_app(name).case(**size)
            for chip in CHIPS:
                label = " ".join([name, chip, *(f"{key}={value}" for key, value in size.items())])
                yield label, case, pir.Config(arch=chip)


def main(names: list[str]) -> int:
    errors, shares = [], []
    print(f"{'cycles':>9} {'estimate':>9}  error   time")
    for label, case, config in cases(names):
        start = time.process_time()
        try:
            design = pir.compile(case.kernel, *case.args, config=config, **case.params)
        except pir.FitError:
            print(f"{'does not fit':>33}  {label}")
            continue
        compiled = time.process_time()
        estimate = design.estimate(*case.args)
        shares.append((time.process_time() - compiled) / (compiled - start))
        cycles = design.run(*(np.copy(a) if np.ndim(a) else a for a in case.args)).cycles
        errors.append(estimate / cycles - 1)
        print(f"{cycles:9} {estimate:9} {errors[-1]:+6.0%} {shares[-1]:6.1%}  {label}", flush=True)
    print(f"\n{len(errors)} designs; the worst error is {max(errors, key=abs):+.0%}")
    targets = [
        ("median error", np.median(np.abs(errors)), 0.1),
        ("90th percentile", np.percentile(np.abs(errors), 90), 0.3),
        ("median time, over that of compiling", np.median(shares), 0.1),
        ("90th percentile", np.percentile(shares, 90), 0.1),
    ]
    for name, figure, limit in targets:
        print(f"{name:38}{figure:6.1%}  {'meets' if figure <= limit else 'MISSES'} {limit:.0%}")
    return int(any(figure > limit for _, figure, limit in targets))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:] or list(SIZES)))
