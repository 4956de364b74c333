"""What something needs of a tile, in a form that adds up."""

from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from tungsten.arch import Arch, Ports
from tungsten.netlist import LinkKind, Unit
from tungsten.number_types import WORD_BYTES

Widths = tuple[int, int, int]  # vector, scalar, control


def widths(kinds: Iterable[LinkKind]) -> Widths:
    listed = list(kinds)
    return listed.count("vector"), listed.count("scalar"), listed.count("control")


def stages_used(unit: Unit, arch: Arch) -> int:
    return len(unit.merges) + sum(
        op.stages(arch, context.counters[-1].lanes if context.counters else 1)
        for context in unit.contexts
        for op in context.ops
    )


def registers_used(
    ops: Sequence[tuple[Hashable, Iterable[Hashable]]],
    used_last: Iterable[Hashable],
    carries: Collection[Hashable],
) -> int:
    """The carries, and the most other values that are live between two ops.

    Each op is its result and its operands, without immediates.
    """
    live, most = set(used_last), 0
    for result, operands in reversed(ops[1:]):
        live = (live - {result}).union(operands)
        most = max(most, len(live.difference(carries)))
    return len(carries) + most


class BankUse(NamedTuple):
    """How one access loads the banks of a PMU."""

    writes: bool
    lanes: int
    firings: int


class Shortage(NamedTuple):
    name: str
    need: int
    have: int
    key: str  # of the architecture file
    enough: int  # for that key


@dataclass(frozen=True, slots=True)
class Demand:
    contexts: int = 0
    stages: int = 0
    counters: int = 0
    words: int = 0
    inputs: Widths = (0, 0, 0)
    outputs: Widths = (0, 0, 0)
    registers: int = 0  # in one stage, and contexts share no stage

    def __add__(self, other: "Demand") -> "Demand":
        return Demand(
            self.contexts + other.contexts,
            self.stages + other.stages,
            self.counters + other.counters,
            self.words + other.words,
            _add(self.inputs, other.inputs),
            _add(self.outputs, other.outputs),
            max(self.registers, other.registers),
        )

    def fits(self, arch: Arch, kind: str) -> bool:
        return next(self.shortages(arch, kind), None) is None

    def shortages(self, arch: Arch, kind: str) -> Iterator[Shortage]:
        """Each resource that a tile of this kind lacks."""
        tile = arch.tile(kind)
        for name, need, have in (
            ("contexts", self.contexts, tile.contexts),
            ("stages", self.stages, tile.stages),
            ("counters", self.counters, tile.counters),
            ("registers", self.registers, tile.registers),
        ):
            if need > have:
                yield Shortage(name, need, have, f"{kind}.{name}", need)
        if self.words > (have := arch.sram.words if kind == "pmu" else 0):
            enough = WORD_BYTES * -(-self.words // arch.sram.banks) * arch.sram.banks
            yield Shortage("scratchpad words", self.words, have, "sram.bytes", enough)
        yield from _port_shortages(kind, "inputs", self.inputs, tile.inputs)
        yield from _port_shortages(kind, "outputs", self.outputs, tile.outputs)

    def misfit(self, arch: Arch, kind: str, what: str, advice: str = "") -> str:
        """What a tile lacks, and the keys that would give it enough."""
        first, *_ = lacking = list(self.shortages(arch, kind))
        holder = "the host" if kind == "host" else f"each {kind.upper()}"
        keys = " and ".join(f"`{each.key}` to {each.enough}" for each in lacking)
        return (
            f"out of {first.name}: {what} needs {first.need}, and {holder} has {first.have}; "
            f"{advice}{', or ' if advice else ''}set {keys} in the architecture file"
        )


def _add(a: Widths, b: Widths) -> Widths:
    return a[0] + b[0], a[1] + b[1], a[2] + b[2]


def _port_shortages(kind: str, side: str, needs: Widths, ports: Ports) -> Iterator[Shortage]:
    need = have = 0  # a link may take a wider port
    offered = {"vector": ports.vector, "scalar": ports.scalar, "control": ports.control}
    for name, count, (width, offer) in zip(
        ("vector ", "data ", ""), needs, offered.items(), strict=True
    ):
        need, have = need + count, have + offer
        if need > have:
            yield Shortage(name + side, need, have, f"{kind}.{side}.{width}", offer + need - have)
            have = need
