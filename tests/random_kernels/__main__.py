"""Runs random kernels in every mode, or replays the files of earlier failures."""

import argparse
import sys
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from tests.random_kernels import coverage
from tests.random_kernels.campaign import attempt, check, reduced_source
from tests.random_kernels.modes import MODES
from tests.random_kernels.sabotage import deletions


def replay(files, modes):
    failures = 0
    for file in files:
        failure, _ = check(file.read_text(), modes or MODES, str(file))
        print(f"{file}: {f'{failure.mode}: {failure.detail}' if failure else 'agrees'}")
        failures += failure is not None
    return failures


def bite(seeds, role):
    outcomes = list(deletions(seeds, role))
    print(f"{sum(outcomes)} of {len(outcomes)} deleted {role} links made their kernel fail.")
    return not any(outcomes)


def explore(seeds, options):
    trials, by_kind = [], defaultdict(list)
    with ProcessPoolExecutor(options.jobs) as pool:
        for trial in pool.map(partial(attempt, modes=options.modes, arrays=options.arrays), seeds):
            trials.append(trial)
            if trial.failure:
                by_kind[trial.failure[:2]].append(trial)
                print(f"seed {trial.seed}, {trial.failure.mode}: {trial.failure.kind}", flush=True)
        if not options.arrays:
            print(coverage.report([trial.features for trial in trials]))
        failures = sum(map(len, by_kind.values()))
        print(f"{len(trials) - failures} of {len(trials)} kernels agree in every mode.", flush=True)

        chosen = [
            trial
            for alike in by_kind.values()
            for trial in sorted(alike, key=lambda trial: trial.length)[: options.shrink]
        ]
        for trial, source in zip(chosen, pool.map(reduced_source, chosen), strict=True):
            options.out.mkdir(parents=True, exist_ok=True)
            file = options.out / f"random_{trial.seed}.py"
            file.write_text(source)
            alike = len(by_kind[trial.failure[:2]])
            print(f"{file}: {trial.failure.mode}: {trial.failure.kind} ({alike} alike)", flush=True)
    return failures


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.random_kernels", description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, help="failures to replay")
    parser.add_argument("--arrays", action="store_true", help="NumPy programs, not loops")
    parser.add_argument("--count", type=int, default=100, help="how many kernels")
    parser.add_argument("--seed", type=int, default=0, help="the first kernel's seed")
    parser.add_argument("--jobs", type=int, default=1, help="kernels to run at once")
    parser.add_argument("--modes", nargs="*", choices=MODES, help="only these modes")
    parser.add_argument("--shrink", type=int, default=3, help="failures of each kind to shrink")
    parser.add_argument("--out", type=Path, default=Path("gen/random"), help="where they go")
    parser.add_argument("--delete", choices=["token", "credit"], help="show that the test bites")
    options = parser.parse_args()
    seeds = range(options.seed, options.seed + options.count)
    if options.files:
        failures = replay(options.files, options.modes)
    else:
        failures = bite(seeds, options.delete) if options.delete else explore(seeds, options)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
