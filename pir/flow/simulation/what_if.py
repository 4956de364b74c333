"""Reruns with one limit lifted at a time, to show what lifting it would gain."""

from typing import TYPE_CHECKING

from msgspec.structs import replace

from pir.diagnose.depths import Cure, find_cure
from pir.flow.options.config import Config
from pir.flow.simulation.setup import Setup
from tungsten.netlist import Netlist

if TYPE_CHECKING:
    from tungsten.simulation import Outcome

DEPTH_FACTOR = 64


def what_if(setup: Setup, cycles: int | None) -> list[str]:
    """A table, in lines. `cycles` is that of the design as it is; None if it did not finish."""
    netlist = setup.blueprint.netlist
    lines = ["what if it had"]
    for label, variant, depth_factor in (
        ("ideal DRAM", with_ideal_dram(netlist), 1),
        ("the ideal network", with_ideal_network(netlist), 1),
        ("deep buffers", netlist, DEPTH_FACTOR),
    ):
        outcome = _rerun(setup, variant, depth_factor)
        gain = f"{cycles / outcome.cycle:.2f}x" if cycles else "finishes"
        result = gain if outcome.status == "done" else outcome.status
        lines.append(f"  {label:18} {outcome.cycle:10} cycles  {result}")
    return lines


def ideal_cycles(setup: Setup) -> int | None:
    """On the ideal network; None if it does not finish there."""
    outcome = _rerun(setup, with_ideal_network(setup.blueprint.netlist))
    return outcome.cycle if outcome.status == "done" else None


def cure(setup: Setup) -> Cure | None:
    """The FIFO depths that the direct call needs, if the kernel is at hand."""
    if setup.origin is None:
        return None
    return find_cure(setup.origin.kernel, setup.inputs.unpack(setup.blueprint), setup.origin.params)


def _rerun(setup: Setup, netlist: Netlist, depth_factor: int = 1) -> "Outcome":
    outcome = setup.simulation(netlist, setup.inputs.image.copy(), depth_factor=depth_factor).run()
    if outcome.interrupted:
        raise KeyboardInterrupt
    return outcome


def with_ideal_dram(netlist: Netlist) -> Netlist:
    ideal = Config(mem_tech="ideal").chip().dram
    return replace(netlist, arch=replace(netlist.arch, dram=ideal))


def with_ideal_network(netlist: Netlist) -> Netlist:
    units = [replace(unit, site=None) for unit in netlist.units]
    links = [replace(link, route=None) for link in netlist.links]
    return replace(netlist, net="p2p", units=units, links=links)
