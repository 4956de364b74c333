"""The simulator's speed: python benchmarks/simulator.py [APP ...]

Times the fast engine against `TUNGSTEN_PURE=1 --engine simpy` on each app, holding the two to the
same counters. Then it shows what the windows of time cost, and how time and memory grow with the
length of a run. The exit status is 1 unless every target holds. docs/simulator-speed.md gives the
method.
"""

import argparse
import gc
import hashlib
import json
import multiprocessing
import os
import re
import sys
import time
from pathlib import Path
from statistics import median
from typing import NamedTuple
from unittest import mock

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import pir
import tungsten
from pir.flow.harness.check import check_case
from pir.flow.harness.registry import find_app

APPS = ["GEMM_0", "Kmeans_0", "FullChip_0"]
SPEED_UP = 100
GROWTH = 11  # in time, for ten times the cycles
MEMORY_SLACK = 1.02
WINDOWS_SLACK = 1.05
WINDOW_ROUNDS = 41


class Measurement(NamedTuple):
    seconds: float  # of CPU
    cycles: int
    firings: int
    digest: str  # of the results and every counter
    peak_kib: int


def simulate(netlist, image, words, engine: str, cycles: int | None, repeats: int) -> Measurement:
    seconds = []
    for _ in range(repeats):
        memory = image.copy()
        simulation = tungsten.Simulation(netlist, memory, words, engine=engine, max_cycles=cycles)
        began = time.process_time()
        outcome = simulation.run()
        seconds.append(time.process_time() - began)
    modules = outcome.state["modules"]
    digest = hashlib.sha256(json.dumps([outcome.results, modules]).encode() + memory.tobytes())
    firings = sum(module.get("firings", 0) for module in modules.values())
    peak = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]
    return Measurement(min(seconds), outcome.cycle, firings, digest.hexdigest(), int(peak))


def measure(run: pir.Run, engine: str, pure: bool, cycles: int | None = None) -> Measurement:
    """Simulates a design again in a new process, because a process loads only one form."""
    repeats = 5 if engine == "fast" else 1
    design = run.design.blueprint.netlist, run.setup.inputs.image, run.setup.inputs.words
    with (
        mock.patch.dict(os.environ, TUNGSTEN_PURE=str(int(pure))),
        multiprocessing.get_context("spawn").Pool(1) as pool,
    ):
        return pool.apply(simulate, (*design, engine, cycles, repeats))


def compare_engines(names: list[str], config: pir.Config, cycles: int | None) -> bool:
    columns = ("cycles", "firings", "pure simpy", "simpy", "fast", "speed-up")
    print(f"{'ns per firing':14}" + "".join(f"{column:>12}" for column in columns))
    passed = True
    for name in names:
        run = check_case(find_app(name).case(), config)
        forms = [("simpy", True), ("simpy", False), ("fast", False)]
        results = slow, _, fast = [measure(run, *form, cycles) for form in forms]
        agree = len({result.digest for result in results}) == 1
        print(
            f"{name:14}{fast.cycles:12,}{fast.firings:12,}"
            + "".join(f"{1e9 * result.seconds / result.firings:12,.0f}" for result in results)
            + f"{slow.seconds / fast.seconds:12.0f}{'' if agree else '  COUNTERS DIFFER'}",
            flush=True,
        )
        passed = passed and agree and slow.seconds >= SPEED_UP * fast.seconds
    return passed


def show_windows(names: list[str], config: pir.Config) -> bool:
    """A run that is expected to be endless has one window, and so takes no samples."""

    def seconds(run: pir.Run, cycles: int) -> float:
        inputs, netlist = run.setup.inputs, run.design.blueprint.netlist
        image, expected = inputs.image.copy(), {0: cycles}
        simulation = tungsten.Simulation(netlist, image, inputs.words, expected=expected)
        gc.collect()
        return float(simulation.run().state["seconds"])

    print(f"\n{'':14}{'time with windows, over that without':>40}")
    ratios = []
    for name in names:
        run = check_case(find_app(name).case(), config)
        least = max(module.get("expected", 0) for module in run.state["modules"].values())
        rounds = [seconds(run, least) / seconds(run, 1 << 60) for _ in range(WINDOW_ROUNDS)]
        ratios.append(median(rounds))
        print(f"{name:14}{ratios[-1]:40.3f}", flush=True)
    return max(ratios) <= WINDOWS_SLACK


@pir.kernel
def relax(a, rounds):
    for _ in range(rounds):
        for i in pir.range(0, len(a), 256):
            tile = pir.sram(pir.f32, 256)
            tile[:] = a[i : i + 256]
            for j in pir.range(256, par=16):
                a[i + j] = tile[j] * 0.5 + 1


def show_growth(config: pir.Config) -> bool:
    data = np.zeros(1 << 16, np.float32)
    design = pir.compile(relax, data, 1, config=config)
    short, long = (measure(design.run(data, rounds), "fast", False) for rounds in (20, 200))
    print(f"\n{'cycles':>14}{'seconds':>12}{'peak MiB':>12}")
    for result in (short, long):
        print(f"{result.cycles:14,}{result.seconds:12.3f}{result.peak_kib / 1024:12.1f}")
    time_ratio, memory_ratio = long.seconds / short.seconds, long.peak_kib / short.peak_kib
    print(f"{long.cycles / short.cycles:13.2f}x{time_ratio:11.2f}x{memory_ratio:11.2f}x")
    return time_ratio <= GROWTH and memory_ratio <= MEMORY_SLACK


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("apps", nargs="*", default=APPS, metavar="APP")
    parser.add_argument("--net", default="p2p")
    parser.add_argument("--cycles", type=int, help="simulate only so many of each app's")
    options = parser.parse_args()
    if not tungsten.COMPILED:
        parser.error("the simulator is not compiled, so there is nothing to compare")
    try:
        config = pir.Config(arch="reference", net=options.net)
        verdicts = [compare_engines(options.apps, config, options.cycles)]
        verdicts += [show_windows(options.apps, config), show_growth(config)]
    except pir.ConfigError as error:
        parser.error(str(error))
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
