"""Reruns with one limit lifted at a time, and with the advice, to show what each would gain."""

from msgspec.structs import replace

from pir.diagnose.finding import Suggestion
from pir.diagnose.wording import flags
from pir.flow.options.config import Config
from pir.flow.simulation.setup import Setup
from pir.flow.simulation.variants import Variants, with_ideal_network
from tungsten.netlist import Netlist

DEPTH_FACTOR = 64


def what_if(setup: Setup, cycles: int | None, suggestions: list[Suggestion]) -> list[str]:
    """A table, in lines. `cycles` is that of the design as it is; None if it did not finish."""
    lines = ["what if it had"]
    for label, variant, depth_factor in (
        ("ideal DRAM", with_ideal_dram, 1),
        ("the ideal network", with_ideal_network, 1),
        ("deep buffers", lambda netlist: netlist, DEPTH_FACTOR),
    ):
        outcome = setup.rerun(variant, depth_factor)
        gain = f"{cycles / outcome.cycle:.2f}x" if cycles else "finishes"
        result = gain if outcome.status == "done" else outcome.status
        lines.append(f"  {label:18} {outcome.cycle:10} cycles  {result}")
    if suggestions and (advised := Variants(setup).simulate(suggestions)):
        gain = f"{cycles / advised:.2f}x" if cycles else "finishes"
        lines.append(
            f"  {'the advice':18} {advised:10} cycles  {gain}  {flags(suggestions)}".rstrip()
        )
    elif suggestions:
        lines.append(f"  {'the advice':18} does not fit or does not finish")
    return lines


def with_ideal_dram(netlist: Netlist) -> Netlist:
    ideal = Config(mem_tech="ideal").chip().dram
    return replace(netlist, arch=replace(netlist.arch, dram=ideal))
