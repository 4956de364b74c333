"""Compares the routers with BookSim 2 on k by k meshes: python benchmarks/mesh.py FILE

FILE is a CSV file with the columns k, vcs, depth, traffic, zero_load_latency and
saturation_throughput. The exit status is 1 unless every latency is within 5% and every
throughput within 10%. docs/reference-figures.md gives the method.
"""

import argparse
import csv
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from tungsten.arch import DynamicSpec
from tungsten.assemble.router_network import SIDES, side_toward
from tungsten.engines import run_modules
from tungsten.link import Link
from tungsten.modules.router import Router, channel_timing, injection_timing
from tungsten.modules.traffic import TrafficNode
from tungsten.netlist import Point
from tungsten.runtime.loader import warn_if_slow

LATENCY_TOLERANCE = 0.05
SATURATION_TOLERANCE = 0.10
ZERO_LOAD = 0.005
ZERO_LOAD_PACKETS = 9600
WARM_UP = 2000
MEASURED = 6000
BISECTIONS = 8

# Where node (x, y) of a k by k mesh sends to.
PATTERNS: dict[str, Callable[[int, int, int], list[Point]]] = {
    "uniform": lambda k, x, y: [(i, j) for j in range(k) for i in range(k)],
    "transpose": lambda k, x, y: [(y, x)],
    "bitcomp": lambda k, x, y: [(k - 1 - x, k - 1 - y)],
    "neighbor": lambda k, x, y: [((x + 1) % k, (y + 1) % k)],
}


class Mesh(NamedTuple):
    k: int
    vcs: int
    depth: int
    traffic: str


class Figures(NamedTuple):
    latency: float  # cycles
    throughput: float  # flits per node per cycle


def x_then_y(here: Point, destination: Point) -> str:
    if destination[0] != here[0]:
        return "east" if destination[0] > here[0] else "west"
    if destination[1] != here[1]:
        return "south" if destination[1] > here[1] else "north"
    return "node"


def simulate(mesh: Mesh, load: float, cycles: int, engine: str = "fast") -> Figures:
    """The mean latency and the accepted throughput, over so many cycles after the warm-up."""
    spec = DynamicSpec(mesh.vcs, mesh.depth, router_stages=4, link_latency=1)
    points = [(x, y) for y in range(mesh.k) for x in range(mesh.k)]
    routers = {point: Router(f"router {point}", spec) for point in points}
    nodes = []
    for (x, y), router in routers.items():
        for neighbour in filter(routers.__contains__, [(x + dx, y + dy) for dx, dy in SIDES]):
            for _ in range(mesh.vcs):
                link = Link(f"{router.name} to {neighbour}", 2, [channel_timing(spec)])
                router.add_output(side_toward((x, y), neighbour), link)
                routers[neighbour].add_input(side_toward(neighbour, (x, y)), link.sinks[0], [])
    for point, router in routers.items():
        destinations = [y * mesh.k + x for x, y in PATTERNS[mesh.traffic](mesh.k, *point)]
        nodes.append(TrafficNode(f"node {point}", load, destinations, WARM_UP))
        for _ in range(mesh.vcs):
            inward = Link(f"into {router.name}", 2, [injection_timing(spec)])
            outward = Link(f"out of {router.name}", 2, [channel_timing(spec)])
            router.add_input("node", inward.sinks[0], [])
            router.add_output("node", outward)
            nodes[-1].attach(inward, outward.sinks[0])
        router.set_table([x_then_y(point, destination) for destination in points])
    run_modules([*routers.values(), *nodes], engine, max_cycles=WARM_UP + cycles)
    packets = sum(node.received for node in nodes)
    latency = sum(node.total_latency for node in nodes) / max(packets, 1)
    return Figures(latency, packets / len(nodes) / cycles)


def measure(mesh: Mesh) -> Figures:
    """The zero-load latency, and the throughput at the highest load within three times that."""
    zero_load = simulate(mesh, ZERO_LOAD, round(ZERO_LOAD_PACKETS / ZERO_LOAD / mesh.k**2)).latency
    low, high, load, saturation = 0.0, 1.0, 1.0, 0.0
    for _ in range(1 + BISECTIONS):
        figures = simulate(mesh, load, MEASURED)
        if figures.latency <= 3 * zero_load:
            low, saturation = load, figures.throughput
        else:
            high = load
        if low == high:
            break
        load = (low + high) / 2
    return Figures(zero_load, saturation)


def read_rows(path: Path) -> list[tuple[Mesh, Figures]]:
    rows = []
    with path.open(encoding="utf-8-sig", newline="") as file:
        reader = csv.DictReader(file, restval="")
        for row in reader:
            cells = {key.strip().lower(): value.strip() for key, value in row.items() if key}
            try:
                rows.append(parse_row(cells))
            except KeyError as error:
                raise ValueError(f"there is no column {error}") from None
            except ValueError as error:
                raise ValueError(f"line {reader.line_num}: {error}") from None
    if not rows:
        raise ValueError("there are no rows")
    return rows


def parse_row(cells: dict[str, str]) -> tuple[Mesh, Figures]:
    mesh = Mesh(int(cells["k"]), int(cells["vcs"]), int(cells["depth"]), cells["traffic"].lower())
    figures = Figures(float(cells["zero_load_latency"]), float(cells["saturation_throughput"]))
    if mesh.traffic not in PATTERNS:
        raise ValueError(f"traffic must be one of {', '.join(PATTERNS)}, not {mesh.traffic!r}")
    if not all(number > 0 for number in (mesh.k, mesh.vcs, mesh.depth, *figures)):
        raise ValueError("every number must be above 0")
    return mesh, figures


def main() -> int:
    parser = argparse.ArgumentParser(description="Compares the routers with BookSim 2.")
    parser.add_argument("file", type=Path, help="a CSV file of BookSim's figures")
    path = parser.parse_args().file
    try:
        rows = read_rows(path)
    except (OSError, ValueError, csv.Error) as error:
        parser.error(f"{path}: {error}")
    warn_if_slow()

    print(f"{'':23} {'zero-load latency':>24}   {'saturation throughput':>24}")
    print(f" k vcs depth {'traffic':10}" + f" {'BookSim':>8} {'ours':>7} {'error':>7}  " * 2)
    misses, worst = 0, [0.0, 0.0]
    with ProcessPoolExecutor() as pool:
        results = pool.map(measure, [mesh for mesh, _ in rows])
        for (mesh, theirs), ours in zip(rows, results, strict=True):
            errors = [mine / reference - 1 for mine, reference in zip(ours, theirs, strict=True)]
            worst = [max(most, abs(error)) for most, error in zip(worst, errors, strict=True)]
            missed = abs(errors[0]) > LATENCY_TOLERANCE or abs(errors[1]) > SATURATION_TOLERANCE
            misses += missed
            print(
                f"{mesh.k:2} {mesh.vcs:3} {mesh.depth:5} {mesh.traffic:10}"
                f" {theirs.latency:8.2f} {ours.latency:7.2f} {errors[0]:+7.1%}  "
                f" {theirs.throughput:8.3f} {ours.throughput:7.3f} {errors[1]:+7.1%}"
                + ("  MISS" if missed else ""),
                flush=True,
            )
    print(f"worst latency error {worst[0]:.1%} (limit {LATENCY_TOLERANCE:.0%})")
    print(f"worst saturation error {worst[1]:.1%} (limit {SATURATION_TOLERANCE:.0%})")
    return 1 if misses else 0


if __name__ == "__main__":
    sys.exit(main())
