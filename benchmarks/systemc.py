"""The fast engine against SystemC: python benchmarks/systemc.py

All run one 200-unit pipeline of 16-lane vectors, busy and then 90% idle, and must give the same
checksum in the same cycle. There are two SystemC peers: one in the usual, clocked style, and one
tuned by hand. The exit status is 1 unless Tungsten is 1.5 times as fast as both. It needs
a C++ compiler and Debian's libsystemc-dev. docs/simulator-speed.md gives the method.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import NamedTuple

from msgspec.structs import replace

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from tungsten import Simulation, load_arch
from tungsten import netlist as nl

UNITS = 200
LANES = 16
STAGES = 2
LEAD = 1.5
STYLES = ("clocked", "tuned")


class Result(NamedTuple):
    checksum: int
    cycle: int  # of the last unit's last firing
    seconds: float


def stage(number: int, elements: int, interval: int) -> nl.Context:
    counter = nl.Counter(stop=elements * LANES, lanes=LANES, stride=LANES)
    context = nl.Context(
        name=f"unit{number}",
        counters=[counter],
        inputs=[nl.Input(port=nl.Port(link=number - 1), level=1, register="x")],
        ops=[
            nl.Op(opcode="imad", result="t", args=["x", 1664525, number]),
            nl.Op(opcode="xor", result="y", args=["t", "x"]),
        ],
        outputs=[nl.Output(link=number, level=1, value="y")],
    )
    if number == 0:
        counter.index, context.inputs = "x", []
        if interval > 1:  # a carry through a slow op paces it
            context.ops.append(nl.Op(opcode="mov", result="again", args=["pace"]))
            context.carries = [nl.Carry(register="pace", level=1, init=0, next="again")]
    if number == UNITS - 1:
        context.ops = [
            nl.Op(opcode="reduce_iadd", result="lanes", args=["x"]),
            nl.Op(opcode="iadd", result="more", args=["sum", "lanes"]),
        ]
        context.carries = [nl.Carry(register="sum", level=1, init=0, next="more")]
        context.outputs = [nl.Output(link=number, level=0, value="sum")]
    return context


def pipeline(elements: int, interval: int) -> nl.Netlist:
    units = [
        nl.Unit(name=f"pcu{n}", kind="pcu", contexts=[stage(n, elements, interval)])
        for n in range(UNITS)
    ]
    units.append(nl.Unit(name="host", kind="host", host=nl.Host(results=[nl.Port(link=UNITS - 1)])))
    links = [
        nl.Link(id=n, kind="vector", source=n, sinks=[nl.Sink(unit=n + 1)], lanes=LANES)
        for n in range(UNITS)
    ]
    reference = load_arch("reference")
    arch = replace(reference, op_stages=reference.op_stages | {"mov": interval})
    return nl.Netlist(version=nl.VERSION, arch=arch, units=units, links=links)


def _pacing(netlist: nl.Netlist, interval: int) -> int:
    """The cycles that the slow op adds to the first unit, which the peer lacks."""
    plain, paced = (netlist.arch.pipeline_cycles("pcu", STAGES + n) for n in (0, interval))
    return paced - plain


def run_tungsten(netlist: nl.Netlist, interval: int) -> Result:
    simulation = Simulation(netlist)
    began = time.process_time()
    outcome = simulation.run()
    seconds = time.process_time() - began
    last = outcome.state["modules"][f"unit{UNITS - 1}"]["last"] - _pacing(netlist, interval)
    return Result(outcome.results[0] or 0, last, seconds)


def build_peer(folder: Path) -> Path:
    source, program = Path(__file__).with_name("systemc_peer.cpp"), folder / "peer"
    flags = ["-std=c++17", "-O3", "-march=native"]
    subprocess.run(["c++", *flags, source, "-o", program, "-lsystemc"], check=True)
    return program


def run_peer(
    program: Path, style: str, netlist: nl.Netlist, elements: int, interval: int
) -> Result:
    wire = netlist.arch.network.p2p_latency
    delay = netlist.arch.pipeline_cycles("pcu", STAGES)
    numbers = UNITS, elements, interval, delay + wire, wire, netlist.arch.fifo_depth + wire
    environment = os.environ | {"SYSTEMC_DISABLE_COPYRIGHT_MESSAGE": "1"}
    command = [program, style, *map(str, numbers)]
    output = subprocess.check_output(command, env=environment, text=True)
    checksum, cycle, seconds = output.split()
    return Result(int(checksum), int(cycle), float(seconds))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--elements", type=int, default=20_000)
    parser.add_argument(
        "--repeats", type=int, default=21, help="rounds, each of which runs all three"
    )
    options = parser.parse_args()
    passed = True
    with tempfile.TemporaryDirectory() as folder:
        try:
            program = build_peer(Path(folder))
        except (OSError, subprocess.CalledProcessError):
            parser.error("the peer cannot be built: install g++ and libsystemc-dev")
        columns = ["Tungsten", *STYLES, *(f"{style} / ours" for style in STYLES)]
        print(f"{'ns per firing':14}" + "".join(f"{column:>16}" for column in columns))
        for name, interval in (("busy", 1), ("90% idle", 10)):
            netlist = pipeline(options.elements, interval)
            rounds = [
                [run_tungsten(netlist, interval)]
                + [run_peer(program, s, netlist, options.elements, interval) for s in STYLES]
                for _ in range(options.repeats)
            ]
            results = {result[:2] for row in rounds for result in row}
            agree = len(results) == 1
            times = [median(r.seconds for r in column) for column in zip(*rounds, strict=True)]
            # A shared machine changes speed from second to second, so only neighbours compare.
            ratios = [median(row[n].seconds / row[0].seconds for row in rounds) for n in (1, 2)]
            print(
                f"{name:14}"
                + "".join(f"{1e9 * each / (UNITS * options.elements):16.1f}" for each in times)
                + "".join(f"{ratio:16.2f}" for ratio in ratios)
                + (f"  checksum {min(results)[0]:08x}" if agree else f"  DIFFERENT: {results}")
            )
            passed = passed and agree and min(ratios) >= LEAD
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
