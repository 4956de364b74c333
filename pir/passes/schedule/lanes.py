"""Chooses the axis of a nest that gets the lanes, by the firings and bursts that each would take.

A reduction inside a nest can go two ways. It has lanes of its own, and gives one element at a time.
Or it goes *by rows*: it keeps a row of partial results, and adds a whole vector of terms to them.
"""

from math import prod
from typing import NamedTuple

from pir.cost.latency import update_in_place
from pir.graph.analysis.affine import Facts
from pir.graph.analysis.flat import place_of
from pir.graph.program.nodes import Access, Index, Load, Loop, Nest, Op, Reduce, Value
from tungsten.arch import Arch


class Choice(NamedTuple):
    cost: float
    axis: int
    by_rows: frozenset[Reduce]
    has_lanes: bool


def lane_step(access: Access, index: Index, facts: Facts) -> int | None:
    """How many elements further an access is at the next index, if that is constant."""
    place = place_of(access, facts)
    if any(atom is not index and _depends(atom, index) for atom in place.terms):
        return None
    return place.terms.get(index, 0)


def _depends(value: Value, index: Index) -> bool:
    pending, seen = [value], set()
    while pending and index not in seen:
        seen.add(value := pending.pop())
        if isinstance(value, Op | Load):
            pending += set(value.operands()) - seen
    return index in seen


class Chooser:
    def __init__(self, arch: Arch, facts: Facts) -> None:
        self.arch, self.facts = arch, facts

    def best(self, nest: Nest) -> Choice:
        """Of equal axes, the last."""
        # A product of floats is not reordered, so that both modes give the same bits.
        in_order = isinstance(nest, Reduce) and nest.opcode == "fmul"
        choices = []
        for axis in reversed(range(len(nest.most))):
            length = max(1, nest.most[axis])
            cost, by_rows, has_lanes = self.row(nest, nest.indices[axis], length, not in_order)
            choices.append(Choice(cost * prod(nest.most) / length, axis, by_rows, has_lanes))
        return (
            choices[0] if in_order or nest.par is not None else min(choices, key=lambda c: c.cost)
        )

    def row(
        self, nest: Nest, index: Index, length: int, has_lanes: bool = True
    ) -> tuple[float, frozenset[Reduce], bool]:
        """The cost of a nest's body for all values of an index, and how it is best done."""
        cost, by_rows = 0.0, set()
        for inner in nest.body:
            if isinstance(inner, Reduce):
                alone = length * self.best(inner).cost
                each_row = max(self.row(inner, index, length)[0], update_in_place(self.arch))
                together = (prod(inner.most) + 1) * each_row
                cost += min(alone, together)
                by_rows |= {inner} if together < alone else set()
            has_lanes &= inner in by_rows or not isinstance(inner, Reduce | Loop)
        lanes = min(length, self.arch.lanes) if has_lanes else 1
        accesses = (each for each in nest.body if isinstance(each, Access))
        firing = 1 + sum(self._bursts(access, index, lanes) for access in accesses)
        return cost + -(-length // lanes) * firing, frozenset(by_rows), has_lanes

    def _bursts(self, access: Access, index: Index, lanes: int) -> float:
        step = lane_step(access, index, self.facts)
        if step in (0, 1):
            return step
        if access.memory.space != "dram":
            return 1.5  # its addresses take a PCU
        return 1 + (lanes if step is None else min(lanes, abs(step)))
