"""Checks where units are, and where the user asked for them to be."""

from collections.abc import Iterator

from pir.placement.checker.problem import Problem, problem
from tungsten.grid import Grid
from tungsten.netlist import Netlist, Point, Unit


def pin_problems(netlist: Netlist, grid: Grid) -> Iterator[Problem]:
    pinned: dict[Point, Unit] = {}
    for unit in netlist.units:
        if unit.pin is None:
            continue
        if grid.pcu_site(unit.pin) is None:
            message = f"at={unit.pin} is not a PCU: {_pcu_range(grid, unit.pin[1])}"
            yield Problem(message, unit.file, unit.line)
        elif (first := pinned.setdefault(unit.pin, unit)) is not unit:
            message = (
                f"at={unit.pin} is already taken, at {first.file}:{first.line}; "
                "give each task a PCU of its own"
            )
            yield Problem(message, unit.file, unit.line)


def _pcu_range(grid: Grid, y: int) -> str:
    rows = grid.pcu_rows
    if not rows:
        return "the chip has none"
    row = rows[min(max(y, 0), len(rows) - 1)]
    return f"x runs from 0 to {len(row) - 1} and y from 0 to {len(rows) - 1}"


def site_problems(netlist: Netlist, grid: Grid) -> Iterator[Problem]:
    holders: dict[Point, Unit] = {}
    for unit in netlist.units:
        if unit.site is None:
            yield problem(unit, "is not placed")
        elif grid.kinds.get(unit.site) != unit.kind:
            yield problem(unit, f"is at {unit.site}, where there is no such tile")
        elif (first := holders.setdefault(unit.site, unit)) is not unit:
            yield problem(unit, f"shares {unit.site} with {first.name}")
        elif unit.pin is not None and unit.site != grid.pcu_site(unit.pin):
            yield problem(unit, f"is at {unit.site}, which is not its pin, PCU {unit.pin}")
