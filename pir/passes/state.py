"""What the passes share while one kernel is compiled."""

from dataclasses import dataclass, field

from pir.graph.blueprint import Counts, LoopInfo, MemoryInfo, Parameter, TapSite
from pir.graph.contexts.graph import ContextGraph
from pir.graph.contexts.memory import MemoryLayout, Ordering, Path, Port
from pir.graph.program.nodes import Access, Loc, Memory, Program
from pir.graph.units.demand import BankUse
from tungsten.arch import Arch
from tungsten.netlist import Netlist


@dataclass(frozen=True)
class Options:
    opt_level: int = 2
    retime: bool = True
    merge: bool = True
    keep_listings: bool = False
    skip: tuple[str, ...] = ()  # names of optional passes


@dataclass
class Compilation:
    """Each pass reads the fields of earlier passes, and fills or changes its own."""

    program: Program
    arch: Arch
    options: Options
    frugal: bool = False  # spend no tile on speed alone: the first attempt did not fit
    most_copies: int | None = None  # of scratchpads, beyond the first of each; more did not fit

    loops: list[LoopInfo] = field(default_factory=list)
    memories: list[MemoryInfo] = field(default_factory=list)
    sites: list[TapSite] = field(default_factory=list)
    parallels: list[list[tuple[int, int]]] = field(default_factory=list)
    parameters: list[Parameter] = field(default_factory=list)
    dram_bytes: int = 0
    copies: int = 0  # of scratchpads, beyond the first of each
    layouts: dict[Memory, MemoryLayout] = field(default_factory=dict)
    orderings: list[Ordering] = field(default_factory=list)
    ports: list[Port] = field(default_factory=list)
    paths: dict[Access, Path] = field(default_factory=dict)
    graph: ContextGraph = field(init=False)
    netlist: Netlist = field(init=False)
    counts: Counts = field(default_factory=Counts)
    bank_uses: dict[int, list[BankUse]] = field(default_factory=dict)  # by unit

    decisions: list[str] = field(default_factory=list)  # of the pass that is running
    warnings: list[tuple[str, Loc]] = field(default_factory=list)

    def decide(self, loc: Loc, decision: str) -> None:
        self.decisions.append(f"line {loc.line}: {decision}" if loc.line else decision)
