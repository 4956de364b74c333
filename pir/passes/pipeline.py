"""The passes from a staged program to a netlist, stage by stage. `lower.py` runs them."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from pir.graph.contexts.verify import Invariant, ends_are_seen, ops_fit_tiles, orders_are_kept
from pir.passes.contexts.add_guards import add_guards
from pir.passes.contexts.add_tokens import add_tokens
from pir.passes.contexts.attach_taps import attach_taps
from pir.passes.contexts.finish import finish
from pir.passes.contexts.form_contexts import form_contexts
from pir.passes.contexts.overlap_loops import overlap_loops
from pir.passes.contexts.partition import partition
from pir.passes.contexts.reduce_tokens import reduce_tokens
from pir.passes.contexts.retime import retime
from pir.passes.memory.address import address
from pir.passes.memory.assign_ports import assign_ports
from pir.passes.memory.copy_memories import copy_memories
from pir.passes.memory.lay_out import lay_out
from pir.passes.memory.order_accesses import order_accesses
from pir.passes.memory.split_memories import split_memories
from pir.passes.program.accumulate import accumulate
from pir.passes.program.carry_elements import carry_elements
from pir.passes.program.dead_code import remove_dead_code
from pir.passes.program.find_hazards import find_hazards
from pir.passes.program.fold_flags import fold_flags
from pir.passes.program.fuse_ops import fuse_ops
from pir.passes.program.isolate_carries import isolate_carries
from pir.passes.program.keep_on_chip import keep_on_chip
from pir.passes.program.label import label
from pir.passes.program.limit_bounds import limit_bounds
from pir.passes.program.par.parallelize import parallelize
from pir.passes.program.predicate import predicate
from pir.passes.program.promote import promote
from pir.passes.program.read_ahead import read_ahead
from pir.passes.program.refuse_oversize import refuse_oversize
from pir.passes.program.simplify import simplify
from pir.passes.program.sink_allocs import sink_allocs
from pir.passes.program.span_tiles import span_tiles
from pir.passes.schedule.blocking.block_nests import block_nests
from pir.passes.schedule.expand_nests import expand_nests
from pir.passes.schedule.fuse import fuse_expressions, fuse_statements
from pir.passes.schedule.place_temporaries import place_temporaries
from pir.passes.schedule.raising.raise_loops import raise_loops
from pir.passes.schedule.rows.stream_rows import stream_rows
from pir.passes.schedule.stack_nests import stack_nests
from pir.passes.state import ContextState, MemoryState, ProgramState, UnitState
from pir.passes.units.fit import fit
from pir.passes.units.pack import pack
from pir.passes.units.wire import wire

Before = TypeVar("Before", contravariant=True)
After = TypeVar("After", covariant=True)


@dataclass(frozen=True)
class Pass(Generic[Before, After]):
    """A pass changes its state in place, or gives the state of the next stage."""

    name: str
    run: Callable[[Before], After]
    level: int = 0  # the lowest opt_level that runs it
    costly: bool = False  # it spends tiles on speed, so it is left out if the design does not fit
    ensures: Invariant | None = None  # what the contexts are also held to, from this pass on

    @property
    def purpose(self) -> str:
        text = self.run.__doc__ or sys.modules[self.run.__module__].__doc__ or ""
        return text.partition("\n")[0]


_TIDY = [Pass("Simplify", simplify, level=1), Pass("DeadCode", remove_dead_code)]

# These see the whole program. It is then cut into sections, and the rest see one at a time.
WHOLE: list[Pass[ProgramState, None]] = [
    Pass("Predicate", predicate),
    Pass("RaiseLoops", raise_loops),  # only with `auto`
    Pass("FuseExpressions", fuse_expressions),
    Pass("FuseStatements", fuse_statements, level=1),
    Pass("StackNests", stack_nests, level=2),
    Pass("StreamRows", stream_rows, level=2),
]
SCHEDULE: list[Pass[ProgramState, None]] = [
    Pass("PlaceTemporaries", place_temporaries, level=1),
    Pass("BlockNests", block_nests, level=2, costly=True),
    Pass("ExpandNests", expand_nests),
]
PROGRAM: list[Pass[ProgramState, None]] = [
    Pass("Label", label),
    Pass("FindHazards", find_hazards),
    *_TIDY,
    Pass("RefuseOversize", refuse_oversize),
    Pass("Promote", promote, level=2),
    *_TIDY,
    Pass("CarryElements", carry_elements, level=1),
    Pass("ReadAhead", read_ahead, level=1),
    Pass("FoldFlags", fold_flags, level=1),
    *_TIDY,
    Pass("KeepOnChip", keep_on_chip, level=2, costly=True),
    Pass("SinkAllocs", sink_allocs, level=2),
    Pass("Parallelize", parallelize),
    Pass("Accumulate", accumulate, level=1),
    *_TIDY,
]
MEMORY: list[Pass[MemoryState, None]] = [
    Pass("RefuseOversize", refuse_oversize),
    Pass("SplitMemories", split_memories, level=2, costly=True),
    Pass("CopyMemories", copy_memories),
    Pass("LayOut", lay_out),
    Pass("OrderAccesses", order_accesses),  # the last to need each axis's index
    Pass("LimitBounds", limit_bounds),
    Pass("AssignPorts", assign_ports),
    Pass("Address", address),
    Pass("DeadCode", remove_dead_code),
    Pass("FuseOps", fuse_ops, level=1),
    Pass("DeadCode", remove_dead_code),
    Pass("SpanTiles", span_tiles),
    Pass("IsolateCarries", isolate_carries),
    Pass("SpanTiles", span_tiles),  # for the moves that have just been added
]
TO_CONTEXTS = Pass("FormContexts", form_contexts)
CONTEXTS: list[Pass[ContextState, None]] = [
    Pass("Partition", partition, ensures=ops_fit_tiles),
    Pass("AttachTaps", attach_taps),
    Pass("AddGuards", add_guards),
    Pass("Tokens", add_tokens, ensures=orders_are_kept),
    Pass("OverlapLoops", overlap_loops, level=2, costly=True),
    Pass("ReduceTokens", reduce_tokens, level=1),
    Pass("Finish", finish, ensures=ends_are_seen),
    Pass("Retime", retime, level=1, costly=True),
]
TO_UNITS = Pass("Wire", wire)
UNITS: list[Pass[UnitState, None]] = [Pass("Pack", pack), Pass("Fit", fit)]

_ALL: list[Pass[Any, None]] = [*WHOLE, *SCHEDULE, *PROGRAM, *MEMORY, *CONTEXTS, *UNITS]
OPTIONAL_PASSES = tuple(dict.fromkeys(step.name for step in _ALL if step.level))
