"""Shares units out over the tiles that the chip has, as tightly as it can.

That is bin packing. It goes first fit, in a few orders, and keeps the outcome that lacks least.
"""

from collections import Counter
from collections.abc import Container, Iterator
from dataclasses import dataclass
from random import Random

from pir.graph.units.demand import Demand
from pir.passes.units.footprint import Footprint
from tungsten.arch import Arch
from tungsten.grid import site_counts
from tungsten.netlist import UnitKind

_ORDERS = 50
_MOST_TRIALS = 50_000  # of a unit in a tile, after which no further order is begun
_MOST_OPEN = 256  # unfilled tiles that a unit is tried in, which keeps each order linear


@dataclass(eq=False)
class _Bin:
    kind: UnitKind
    demand: Demand
    members: list[int]


def fill_tiles(
    units: list[Footprint], alone: Container[int], arch: Arch
) -> list[tuple[UnitKind, list[int]]]:
    """Each tile's kind, and its units. There are more than the chip has if they do not fit."""
    kinds = [unit.fitting(arch) or [unit.kinds[0]] for unit in units]
    outcomes, trials = [], 0
    for order in _orders(units, kinds, arch):
        free = Counter(site_counts(arch))
        bins: list[_Bin] = []
        unfilled: list[_Bin] = []
        for number in order:
            demand = units[number].demand
            trials += min(len(unfilled), _MOST_OPEN)
            able = (
                each
                for each in unfilled[-_MOST_OPEN:]
                if each.kind in kinds[number] and (each.demand + demand).fits(arch, each.kind)
            )
            if home := None if number in alone else next(able, None):
                home.demand += demand
                home.members.append(number)
                if home.demand.contexts == arch.tile(home.kind).contexts:
                    unfilled.remove(home)
            else:
                kind = max(kinds[number], key=lambda k: (k == "dag" and free[k] > 0, free[k]))
                free[kind] -= 1
                bins.append(_Bin(kind, demand, [number]))
                if number not in alone and demand.contexts < arch.tile(kind).contexts:
                    unfilled.append(bins[-1])
        outcomes.append(((-free).total(), bins))
        if not -free or trials > _MOST_TRIALS:
            break
    best = min(outcomes, key=lambda outcome: outcome[0])[1]
    return [(each.kind, each.members) for each in best]


def _orders(units: list[Footprint], kinds: list[list[UnitKind]], arch: Arch) -> Iterator[list[int]]:
    """Those with least choice go first. Among equals, the largest do, and then ever less so."""

    def size(demand: Demand, kind: UnitKind) -> float:
        tile = arch.tile(kind)
        needs = demand.contexts, demand.stages, demand.words, demand.inputs[0], demand.outputs[0]
        has = tile.contexts, tile.stages, arch.sram.words, tile.inputs.vector, tile.outputs.vector
        return sum(need / max(1, have) for need, have in zip(needs, has, strict=True))

    sizes = [size(unit.demand, own[0]) for unit, own in zip(units, kinds, strict=True)]
    rng = Random(0)
    for noise in (number / _ORDERS for number in range(_ORDERS)):
        yield sorted(
            range(len(units)), key=lambda n: (len(kinds[n]), rng.gauss(0, noise) - sizes[n])
        )
