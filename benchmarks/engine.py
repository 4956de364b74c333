"""The simulator's speed on routed apps: python benchmarks/engine.py [--against CHECKOUT]

With another checkout of PIR, each compiles the same apps and simulates them in turn, and a speed-up
is the ratio of their cycles a second. docs/simulator-speed.md gives the method.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
# Each app's file, and the parameters that differ from its own.
APPS = {
    "FullGEMM_0": ("full_gemm.py", []),
    "FullGEMM_1": ("full_gemm.py", []),
    "GEMM_0": ("gemm.py", []),
    "Kmeans_0": ("kmeans.py", []),
    "FullChip_0": ("full_chip.py", []),
    "DotProduct_0": ("dot_product.py", ["N=2097152", "ts=512", "op=8"]),
}


def command(checkout: Path, name: str, *arguments: Any) -> None:
    words = [str(checkout / "bin" / name), *map(str, arguments)]
    done = subprocess.run(words, cwd=checkout, stdout=subprocess.PIPE, text=True)
    if done.returncode:
        sys.exit(f"{done.stdout}{' '.join(words)} failed")


def generate(checkout: Path, app: str, folder: Path) -> None:
    file, parameters = APPS[app]
    options = [word for parameter in parameters for word in ("--param", parameter)]
    name = app if (checkout / "apps" / file).exists() else f"{ROOT / 'apps' / file}:{app}"
    command(checkout, "test", "-a", name, "--gendir", folder, *options)


def simulate(checkout: Path, folder: Path) -> dict[str, Any]:
    command(checkout, "sim", folder)
    state: dict[str, Any] = json.loads((folder / "tungsten/logs/state.json").read_text())
    return state


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("apps", nargs="*", default=APPS, metavar="APP")
    parser.add_argument("--against", type=Path, help="another checkout, such as a release")
    parser.add_argument("--rounds", type=int, default=3, help="the fastest of them counts")
    options = parser.parse_args()
    if unknown := set(options.apps) - set(APPS):
        parser.error(f"{min(unknown)} is not one of {', '.join(APPS)}")
    if options.against and not (options.against / "bin/test").exists():
        parser.error(f"{options.against} is no checkout of PIR")
    checkouts = [ROOT, *([options.against.resolve()] if options.against else [])]
    columns = ["cycles", "cycles a second", "ns a firing", "speed-up"][: 2 + len(checkouts)]
    print(f"{'app':14}" + "".join(f"{column:>17}" for column in columns))
    for app in options.apps:
        with tempfile.TemporaryDirectory() as scratch:
            places = [(each, Path(scratch, str(n))) for n, each in enumerate(checkouts)]
            for checkout, folder in places:
                generate(checkout, app, folder)
            rounds = [[simulate(*place) for place in places] for _ in range(options.rounds)]
        states = [min(each, key=lambda s: s["seconds"]) for each in zip(*rounds, strict=True)]
        ours, *others = (state["cycle"] / state["seconds"] for state in states)
        firings = sum(module.get("firings", 0) for module in states[0]["modules"].values())
        print(
            f"{app:14}{states[0]['cycle']:17,}{ours:17,.0f}"
            f"{1e9 * states[0]['seconds'] / firings:17.0f}"
            + "".join(f"{ours / other:17.2f}" for other in others),
            flush=True,
        )


if __name__ == "__main__":
    main()
