"""Runs NPBench's NumPy programs unmodified on the chip, and compares them with NumPy.

    python benchmarks/numpy_programs.py CHECKOUT [NAME ...]

CHECKOUT is a clone of https://github.com/spcl/npbench. Some of its inputs need SciPy.
Seconds are CPU time, and `roofline` is the cycles over those of benchmarks/roofline.py.
The last column is the distance between NumPy's own results in 32 and 64 bits.
"""

import argparse
import importlib
import json
import sys
import time
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import pir
from benchmarks.roofline import roofline

# The most that a result may differ from NumPy's, as a share of its norm.
TOLERANCE = 1e-4
# At size S, NumPy's own results for these differ between 32 and 64 bits.
STABLE_SIZES = {"durbin": {"N": 12}, "channel_flow": {"ny": 11, "nx": 11}, "nbody": {"tEnd": 0.25}}


def narrowed(value):
    if not isinstance(value, np.ndarray | np.generic) or value.dtype.kind not in "iuf":
        return value
    return value.astype(f"{value.dtype.kind}{min(value.itemsize, 4)}")


def widened(value):
    is_real = isinstance(value, np.ndarray | np.generic) and value.dtype.kind == "f"
    return value.astype(np.float64) if is_real else copied(value)


def copied(value):
    return value.copy() if isinstance(value, np.ndarray) else value


def load(checkout, name):
    """A program's function, and its arguments in 32 bits."""
    info = json.loads((checkout / "bench_info" / f"{name}.json").read_text())["benchmark"]
    module = f"npbench.benchmarks.{info['relative_path'].replace('/', '.')}.{info['module_name']}"
    data = info["parameters"]["S"] | STABLE_SIZES.get(name, {})
    if init := info.get("init"):
        made = getattr(importlib.import_module(module), init["func_name"])(
            *(data[key] for key in init["input_args"])
        )
        names = init["output_args"]
        data |= zip(names, made if len(names) > 1 else [made], strict=True)
    function = getattr(importlib.import_module(f"{module}_numpy"), info["func_name"])
    return function, [narrowed(data[key]) for key in info["input_args"]]


def results(value, args):
    returned = value if isinstance(value, tuple) else [] if value is None else [value]
    return [np.asarray(x, float) for x in (*returned, *args)]


def in_numpy(function, args, convert):
    given = [convert(arg) for arg in args]
    with np.errstate(all="ignore"):
        return results(function(*given), given)


def distance(found, wanted):
    """The largest relative error of any result. NaNs and infinities must be in the same places."""
    worst = 0.0
    for got, want in zip(found, wanted, strict=True):
        finite = np.isfinite(want)
        if got.shape != want.shape or not np.array_equal(got[~finite], want[~finite], True):
            return np.inf
        error = np.linalg.norm(got[finite] - want[finite])
        worst = max(
            worst, error / (np.linalg.norm(want[finite]) or 1) if error == error else np.inf
        )
    return worst


def run(checkout, name, config, simulates):
    """Whether a program matches, and its row of the table."""
    function, args = load(checkout, name)
    given, start = [copied(arg) for arg in args], time.process_time()
    try:
        design = pir.compile(pir.kernel(function), *given, config=config)
        compiled = time.process_time()
        units = f"{sum(design.resources.values()):5} {compiled - start:9.1f}"
        if not simulates:
            return True, units
        outcome = design.run(*given)
    except pir.Error as error:
        return False, f"{type(error).__name__}: {error}"
    found, seconds = results(outcome.value, given), time.process_time() - compiled
    ratio = outcome.cycles / roofline(pir.kernel(function), args, config.chip())
    narrow, wide = (in_numpy(function, args, each) for each in (copied, widened))
    error = min(distance(found, narrow), distance(found, wide))
    errors = f"{error:8.0e} {distance(narrow, wide):8.0e}"
    told = f"{ratio:.2f}" if ratio >= 1 else "-"  # a run-time bound makes the roofline too high
    row = f"{units} {seconds:10.1f} {outcome.cycles:12,} {told:>8} {errors}"
    return error <= TOLERANCE, row + "  DIFFERS" * (not error <= TOLERANCE)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--net", default="hybrid")
    parser.add_argument("--arch", default="reference")
    parser.add_argument("--compile-only", action="store_true")
    options = parser.parse_intermixed_args()
    sys.path.insert(0, str(options.checkout))
    names = options.names or sorted(p.stem for p in options.checkout.glob("bench_info/*.json"))
    print(f"{'':26}units compile s simulate s       cycles roofline    error  NumPy's")
    matching = 0
    for name in names:
        config = pir.Config(net=options.net, arch=options.arch)
        matches, row = run(options.checkout, name, config, not options.compile_only)
        print(f"{name:25} {row}", flush=True)
        matching += matches
    print(f"{matching} of {len(names)} {'compile' if options.compile_only else 'match NumPy'}")


if __name__ == "__main__":
    main()
