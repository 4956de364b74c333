"""Takes pretrained models from file to pages: python benchmarks/models.py FOLDER [NAME ...]

`export_models.py` fills the folder. docs/models.md gives the method.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from benchmarks.roofline import roofline
from pir.flow.harness.registry import find_app
from tungsten import load_arch

MODELS = {"minilm": {"batch_size": 1, "sequence_length": 128}, "distilgpt2": {}, "resnet50": {}}
ROOT = Path(__file__).resolve().parents[1]
MIB = 1 << 20


def measure(file, dims):
    """The status, the state, the seconds and the most memory of one `pir test`."""
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "pir", "test", "-a", file, "--gendir", folder]
        command += [f"--param={name}={size}" for name, size in dims.items()]
        start = time.perf_counter()
        process = subprocess.Popen(command, cwd=ROOT, stdout=subprocess.DEVNULL)
        _, _, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        status = json.loads(Path(folder, "log/status.json").read_text())
        if status["status"] != "passed":
            sys.exit(status["error"])
        state = json.loads(Path(folder, "tungsten/logs/state.json").read_text())
    return status, state, seconds, usage.ru_maxrss * 1024


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", default=list(MODELS))
    options = parser.parse_args()
    files = {name: (options.folder / f"{name}.onnx").resolve() for name in options.names}
    # A child starts with this process's peak of memory, so they all run before that grows.
    runs = {name: measure(file, MODELS.get(name, {})) for name, file in files.items()}
    for name, (status, state, seconds, memory) in runs.items():
        case = find_app(str(files[name])).case(**MODELS.get(name, {}))
        least = roofline(case.kernel, case.args, load_arch())
        weights = sum(array.nbytes for array in case.kernel.graph.weights.values())
        passes = status["passes"] | {"pages": status["pages"]}
        print(
            f"{name}: {state['cycle']:,} cycles in {len(state['sections'])} sections,"
            f" {state['cycle'] / least:.2f} times the roofline of {least:,.0f};"
            f" {state['cost']['joules'] * 1e3:.0f} mJ\n"
            f"  {memory / MIB:,.0f} MiB, for {weights / MIB:,.0f} MiB of weights; {seconds:.0f} s:",
            ", ".join(f"{step} {result['seconds']:.0f}" for step, result in passes.items()),
        )


if __name__ == "__main__":
    main()
