"""What the checks for unwritten reads and races cost: python benchmarks/guards.py [APP ...]

Counts the memories that the compiler proves safe. An app with any other runs with its guards and
without, and must give the same counters. docs/simulation.md gives the method.
"""

import argparse
import sys
import time
from pathlib import Path

from msgspec.structs import replace

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import pir
import tungsten
from pir.flow.harness.registry import find_apps
from pir.flow.simulation.inputs import Inputs
from tungsten.netlist import Netlist

ROUNDS = 5


def without_guards(netlist: Netlist) -> Netlist:
    units = [
        replace(unit, contexts=[replace(context, guards=[]) for context in unit.contexts])
        for unit in netlist.units
    ]
    return replace(netlist, units=units)


def slowdown(netlist: Netlist, inputs: Inputs, cycles: int) -> float:
    """The CPU time with guards over that without, each the best of several runs."""
    seconds: list[float] = []
    counters = []
    for variant in [netlist, without_guards(netlist)] * ROUNDS:
        image = inputs.image.copy()
        simulation = tungsten.Simulation(variant, image, inputs.words, max_cycles=cycles)
        began = time.process_time()
        counters.append(simulation.run().state["modules"])
        seconds.append(time.process_time() - began)
    if counters[0] != counters[1]:
        sys.exit("the guards changed a counter")
    return min(seconds[::2]) / min(seconds[1::2])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("apps", nargs="*", default=["*"])
    parser.add_argument("--cycles", type=int, default=200_000, help="the most to simulate")
    options = parser.parse_args()
    apps, memories, guarded = find_apps(options.apps), 0, 0
    for app in apps:
        case = app.case()
        design = pir.compile(case.kernel, *case.args, config=pir.Config(net="p2p"), **case.params)
        blueprint = design.blueprint
        labels = {
            context.access.memory or 0
            for unit in blueprint.netlist.units
            for context in unit.contexts
            if context.access and context.guards
        }
        memories += sum(memory.space == "sram" for memory in blueprint.memories)
        guarded += sum(blueprint.memories[label].space == "sram" for label in labels)
        if labels:
            ratio = slowdown(blueprint.netlist, Inputs.pack(blueprint, case.args), options.cycles)
            names = ", ".join(sorted(blueprint.memories[label].name for label in labels))
            print(f"{app.name:20}{ratio:6.2f} times as long, for {names}", flush=True)
    print(f"{memories - guarded} of the {memories} scratchpads of {len(apps)} apps need no guard")


if __name__ == "__main__":
    main()
