"""Holds a netlist to its architecture, sharing no code with the compiler, placer or router."""

from pir.errors import Error, FitError
from pir.placement.checker.problem import Problem
from pir.placement.checker.routes import route_problems
from pir.placement.checker.sites import pin_problems, site_problems
from pir.placement.checker.spans import span_problems
from pir.placement.checker.tiles import tile_problems
from pir.placement.checker.wiring import wiring_problems
from tungsten.formats.renumber import netlist_as
from tungsten.grid import Grid
from tungsten.netlist import Netlist

MOST_SHOWN = 8


class NetlistError(Error):
    """The netlist asks for hardware that its chip does not have, or is not wired up."""

    def __init__(self, problems: list[Problem]) -> None:
        lines = [f"\n  {problem}" for problem in problems[:MOST_SHOWN]]
        if len(problems) > MOST_SHOWN:
            lines.append(f"\n  and {len(problems) - MOST_SHOWN} more")
        message = "the netlist breaks the chip's rules:" + "".join(lines)
        super().__init__(message, problems[0].file or None, problems[0].line or None)
        self.problems = problems

    def __reduce__(self) -> tuple[type["NetlistError"], tuple[list[Problem]]]:
        return NetlistError, (self.problems,)


def check_netlist(netlist: Netlist) -> None:
    """Raises FitError for a task's bad `at`, and NetlistError for any other fault.

    Sites and routes are checked unless the network is p2p.
    """
    netlist, grid = netlist_as(0, netlist), Grid(netlist.arch)
    if pin := next(pin_problems(netlist, grid), None):
        raise FitError(pin.message, pin.file or None, pin.line or None)
    stages = [wiring_problems(netlist), tile_problems(netlist, grid), span_problems(netlist)]
    if netlist.net != "p2p":
        stages += [site_problems(netlist, grid), route_problems(netlist, grid)]
    for stage in stages:  # each relies on what the ones before it found
        if problems := list(stage):
            raise NetlistError(problems)
