"""The time that the verdict takes, beside that of the simulation, on the long published rows.

Exits with 1 if it is a tenth or more on any of them. Reruns are left out. The time of the whole
report, which compiles its advice, is printed beside it.
"""

import argparse
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import pir
from benchmarks import published
from pir.diagnose.loops import paces
from pir.diagnose.measured import Measured
from pir.diagnose.slow import Causes
from pir.diagnose.workshop import Workshop

MOST = 0.1
REPEATS = 3


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    published.add_arguments(parser)
    parser.add_argument("--least", type=int, default=20_000, help="published cycles of a long row")
    options = parser.parse_args()
    print(
        f"{'row':22} {'cycles':>9} {'verdict':11} {'simulation':>11} {'verdict':>10} ratio report"
    )
    worst = 0.0
    for row in published.chosen_rows(parser, options):
        if row.cycles < options.least:
            continue
        case = row.app.case(**row.params)
        design = pir.compile(case.kernel, *case.args, **case.params)
        simulating, diagnosing = [], []
        for _ in range(REPEATS):
            run = design.run(*case.args)
            start = time.perf_counter()
            measured = Measured(design.blueprint, run.state)
            Causes(measured, paces(measured)).verdict(Workshop())
            diagnosing.append(time.perf_counter() - start)
            simulating.append(run.state["seconds"])
        start = time.perf_counter()
        report, advising = run.report, time.perf_counter() - start
        ratio = min(diagnosing) / min(simulating)
        worst = max(worst, ratio)
        print(
            f"{row.name:22} {run.cycles:9} {report['verdict']:11} {min(simulating) * 1e3:8.1f} ms"
            f" {min(diagnosing) * 1e3:7.1f} ms {ratio:5.3f} {advising:4.1f} s",
            flush=True,
        )
    print(f"largest ratio: {worst:.3f}")
    return int(worst >= MOST)


if __name__ == "__main__":
    sys.exit(main())
