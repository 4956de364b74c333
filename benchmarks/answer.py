"""The time from source to annotated graph: python benchmarks/answer.py FILE [NAME ...]

Runs `bin/test` afresh, with default options, on each row of FILE and on a design that fills the
chip, and prints the seconds that each pass takes. Then it compiles, places and routes two designs
for the 64 by 64 chip, one ten times the size of the other. docs/apps.md gives the method.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import pir
from benchmarks import published
from pir.flow.harness.registry import find_app

ROOT = Path(__file__).resolve().parents[1]
PASSES = ["genpir", "gentst", "runp2p", "runproute", "runhybrid"]
SIMULATIONS = ["runp2p", "runhybrid"]
COLUMNS = [*PASSES, "other", "not simulating"]
GROWTH_STAGES = 150, 1500


def time_app(name: str, params: dict[str, object]) -> dict[str, float]:
    """Seconds by column. `other` is the rest of the process: start-up, and drawing the pages."""
    command = [sys.executable, "-m", "pir"]
    overrides = [f"--param={key}={value}" for key, value in params.items()]
    with tempfile.TemporaryDirectory() as folder:
        gendir = str(Path(folder, name))
        start = time.perf_counter()
        test = subprocess.run(
            [*command, "test", "-a", name, "--gendir", gendir, *overrides],
            cwd=ROOT,
            capture_output=True,
            text=True,
        )
        total = time.perf_counter() - start
        if test.returncode:
            sys.exit(f"{name} failed:\n{test.stdout}{test.stderr}")
        (record,) = json.loads(
            subprocess.check_output([*command, "log", "--json", gendir], cwd=ROOT)
        )
    seconds = {each: record["seconds"][each] for each in PASSES}
    return seconds | {
        "other": total - sum(seconds.values()),
        "not simulating": total - sum(seconds[each] for each in SIMULATIONS),
    }


def print_row(name: str, seconds: dict[str, float]) -> None:
    print(
        f"{name:20}" + "".join(f"{seconds[each]:{len(each) + 2}.2f}" for each in COLUMNS),
        flush=True,
    )


def time_growth() -> float:
    """How many times as long the larger design takes."""
    print(f"\n{'units':>6}{'seconds':>9}  to compile, place and route for the 64 by 64 chip")
    times = []
    for stages in GROWTH_STAGES:
        case = find_app("FullChip_0").case(stages=stages)
        start = time.process_time()
        design = pir.compile(
            case.kernel, *case.args, config=pir.Config(arch="large"), **case.params
        )
        times.append(time.process_time() - start)
        print(f"{sum(design.resources.values()):6}{times[-1]:9.2f}", flush=True)
    return times[-1] / times[0]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    published.add_arguments(parser)
    rows = published.chosen_rows(parser, parser.parse_args())

    print(f"{'app':20}" + "".join(f"  {each}" for each in COLUMNS))
    times = []
    for row in rows:
        times.append(time_app(row.app.name, row.params))
        print_row(row.name, times[-1])
    medians = {each: median(seconds[each] for seconds in times) for each in COLUMNS}
    print_row("median", medians)
    full = time_app("FullChip_0", {})
    print_row("FullChip_0", full)
    print(
        f"Published medians, on other machines: {median(row.compile_seconds for row in rows):.0f} s"
        f" to compile and {median(row.build_seconds for row in rows):.0f} s to build a simulator."
    )

    targets = [
        ("median seconds, not simulating", medians["not simulating"], 3),
        ("seconds for a full chip, not simulating", full["not simulating"], 30),
        ("time for ten times the units", time_growth(), 15),
    ]
    print()
    for name, figure, limit in targets:
        print(f"{name:42}{figure:7.2f}  {'meets' if figure <= limit else 'MISSES'} {limit}")
    return 0 if all(figure <= limit for _, figure, limit in targets) else 1


if __name__ == "__main__":
    sys.exit(main())
