"""Where each statement of a program with nests stands. Fusion keeps this up to date."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import count
from math import prod
from typing import NamedTuple

from msgspec import Struct

from pir.graph.analysis.affine import Facts
from pir.graph.program.nodes import (
    Access,
    Alloc,
    Block,
    Load,
    Loop,
    Memory,
    Nest,
    Op,
    Parallel,
    Program,
    Statement,
    Store,
    walk,
)
from tungsten.arch import Arch
from tungsten.grid import site_counts

_MANY = 1000  # a guess at the iterations of a loop with no known bound


def has_arrays(program: Program) -> bool:
    """Whether it has anything to schedule. A plain copy is not."""
    return any(isinstance(each, Nest) and each.par is None for each in walk(program.body))


def pmus_for(memory: Memory, arch: Arch) -> int:
    return -(-prod(memory.shape) // arch.sram.words)


class Tiles(Struct, frozen=True):
    pcus: float = 0
    pmus: float = 0

    def __add__(self, other: "Tiles") -> "Tiles":
        return Tiles(self.pcus + other.pcus, self.pmus + other.pmus)

    def __sub__(self, other: "Tiles") -> "Tiles":
        return Tiles(self.pcus - other.pcus, self.pmus - other.pmus)

    @property
    def count(self) -> float:
        return self.pcus + self.pmus

    def share(self, chip: "Tiles") -> float:
        """Of the kind that is scarcest."""
        return max(self.pcus / max(chip.pcus, 1), self.pmus / max(chip.pmus, 1))


def tiles_on(arch: Arch) -> Tiles:
    return Tiles(site_counts(arch)["pcu"], site_counts(arch)["pmu"])


def share_of(block: Block, arch: Arch) -> float:
    return tiles_for(block, arch).share(tiles_on(arch))


def tiles_for(block: Block, arch: Arch) -> Tiles:
    """About how many some statements take as they stand."""
    inside = list(walk(block))
    stages = sum(arch.stages_of(x.opcode, 1) if isinstance(x, Op) else 1 for x in inside)
    scratchpads = sum(
        pmus_for(x.memory, arch)
        for x in inside
        if isinstance(x, Alloc) and x.memory.space == "sram"
    )
    return Tiles(stages / arch.pcu.stages, scratchpads)


class Site(NamedTuple):
    block: Block
    around: tuple[Statement, ...]  # outermost first
    task: Block
    position: int  # in program order; what is fused takes that of the load that it replaces


class Sites(dict[Statement, Site]):
    def __init__(self, program: Program) -> None:
        self.facts = Facts()
        self.allocs: dict[Memory, Alloc] = {}
        self.loads: dict[Memory, list[Load]] = defaultdict(list)
        self.stores: dict[Memory, list[Store]] = defaultdict(list)
        self.add(program.body, Site(program.body, (), program.body, 0), count())

    def add(self, statements: Block, site: Site, positions: Iterator[int]) -> None:
        for statement in statements:
            self[statement] = site._replace(position=next(positions))
            if isinstance(statement, Access):
                self._like(statement).append(statement)
            elif isinstance(statement, Alloc):
                self.allocs[statement.memory] = statement
            elif isinstance(statement, Loop | Nest):
                self.facts.enter(statement)
            for block in statement.blocks():
                task = block if isinstance(statement, Parallel) else site.task
                self.add(block, Site(block, (*site.around, statement), task, 0), positions)

    def remove(self, statement: Statement) -> None:
        self[statement].block.remove(statement)
        for each in walk([statement]):
            del self[each]
            if isinstance(each, Access):
                self._like(each).remove(each)

    def _like(self, access: Access) -> list[Access]:
        accesses = self.loads if isinstance(access, Load) else self.stores
        return accesses[access.memory]  # type: ignore[return-value]

    def nest_of(self, statement: Statement) -> Nest | None:
        """The outermost nest around a statement."""
        return next((outer for outer in self[statement].around if isinstance(outer, Nest)), None)

    def beyond(self, statement: Statement, other: Statement) -> tuple[Statement, ...]:
        """What is around a statement and not around another, which stands further out."""
        return self[statement].around[len(self[other].around) :]

    def end_of(self, statement: Statement) -> int:
        return max(self[each].position for each in walk([statement]))

    def repeats(self, around: tuple[Statement, ...]) -> int:
        """About how often these run what is inside them all."""
        trips = (self.facts.most_trips(each) for each in around if isinstance(each, Loop))
        points = (prod(each.most) for each in around if isinstance(each, Nest))
        return prod(_MANY if n is None else min(n, _MANY) for n in trips) * prod(points)
