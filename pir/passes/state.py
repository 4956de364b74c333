"""What the passes of each stage work on. A state holds only what its stage can know."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from pir.graph.blueprint import Constant, Counts, LoopInfo, MemoryInfo, Parameter, TapSite
from pir.graph.contexts.graph import ContextGraph
from pir.graph.contexts.memory import MemoryPlan
from pir.graph.program.nodes import Loc, Program
from pir.graph.units.demand import BankUse
from tungsten.arch import Arch
from tungsten.netlist import Netlist


@dataclass(frozen=True)
class Options:
    opt_level: int = 2
    retime: bool = True
    merge: bool = True
    auto: bool = False
    keep_listings: bool = False
    is_loaded: bool = False  # it is a later section, whose load counts in the run
    warns: bool = True  # of each `par` that is refused
    may_be_frugal: bool = True  # or else a design that would have to be is refused
    skip: tuple[str, ...] = ()  # names of optional passes
    progress: Callable[[int, int], None] = lambda section, sections: None
    map: Callable[..., Iterator[Any]] = map  # which may compile sections side by side


@dataclass
class SourceMap:
    """What ties the design to the kernel's source. The `Blueprint` explains each table."""

    loops: list[LoopInfo] = field(default_factory=list)
    memories: list[MemoryInfo] = field(default_factory=list)
    parameters: list[Parameter] = field(default_factory=list)
    result_arrays: dict[int, Parameter] = field(default_factory=dict)
    constants: list[Constant] = field(default_factory=list)
    sites: list[TapSite] = field(default_factory=list)
    parallels: list[list[tuple[int, int]]] = field(default_factory=list)


@dataclass(frozen=True)
class Attempt:
    """One try at fitting the chip: its terms, and what its passes write down for the user."""

    arch: Arch  # that the passes plan for. Until units are packed, it may be less than the chip.
    options: Options
    frugal: bool = False  # spend no tile on speed alone: the first attempt did not fit
    most_copies: int | None = None  # of scratchpads, beyond the first of each; more did not fit
    share: float = 0  # of the chip, that the nests may be spread over
    source: SourceMap = field(default_factory=SourceMap)
    decisions: list[str] = field(default_factory=list)  # of the pass that is running
    warnings: list[tuple[str, Loc]] = field(default_factory=list)


@dataclass
class State:
    attempt: Attempt

    @property
    def arch(self) -> Arch:
        return self.attempt.arch

    @property
    def source(self) -> SourceMap:
        return self.attempt.source

    def decide(self, loc: Loc | None, decision: str) -> None:
        """Writes a line of the pass's log. Without a `loc`, it concerns the whole kernel."""
        self.attempt.decisions.append(
            f"line {loc.line}: {decision}" if loc and loc.line else decision
        )


@dataclass
class ProgramState(State):
    """The program, while it is simplified and given its `par`."""

    program: Program


@dataclass
class MemoryState(ProgramState):
    """The program, while its memories get their places, their ports and their order."""

    plan: MemoryPlan = field(default_factory=MemoryPlan)
    copies: int = 0  # of scratchpads, beyond the first of each


@dataclass
class ContextState(State):
    """The contexts, while they are cut to size and ordered. The program no longer changes."""

    graph: ContextGraph


@dataclass
class UnitState(State):
    """The netlist, while its units are packed into tiles. The program is gone."""

    netlist: Netlist
    counts: Counts
    bank_uses: dict[int, list[BankUse]]  # by unit, before packing
    run_time: int  # a guess at the cycles, against which conflicts are weighed

    @property
    def arch(self) -> Arch:
        return self.netlist.arch
