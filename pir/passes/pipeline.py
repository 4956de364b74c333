"""The passes from a staged program to a netlist, in order."""

import sys
import time
import warnings
from collections.abc import Callable
from copy import deepcopy
from typing import Literal, NamedTuple

from pir.errors import ConfigError, Error, FitError, ParWarning
from pir.graph.blueprint import Blueprint, Line, PassRecord
from pir.graph.contexts.order import forward_edges, topological
from pir.graph.program.nodes import Program
from pir.graph.program.text import program_listing
from pir.graph.program.verify import InvalidProgramError, verify_program
from pir.graph.recursion import deep_recursion
from pir.graph.units.context_text import context_listing
from pir.graph.units.text import units_listing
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
from pir.passes.program.dead_code import remove_dead_code
from pir.passes.program.expand_copies import expand_copies
from pir.passes.program.fuse_ops import fuse_ops
from pir.passes.program.isolate_carries import isolate_carries
from pir.passes.program.keep_on_chip import keep_on_chip
from pir.passes.program.label import label
from pir.passes.program.limit_bounds import limit_bounds
from pir.passes.program.par.parallelize import parallelize
from pir.passes.program.predicate import predicate
from pir.passes.program.promote import promote
from pir.passes.program.refuse_oversize import refuse_oversize
from pir.passes.program.simplify import simplify
from pir.passes.program.sink_allocs import sink_allocs
from pir.passes.state import Compilation, Options
from pir.passes.units.fit import fit
from pir.passes.units.pack import pack
from pir.passes.units.wire import wire
from tungsten.arch import Arch
from tungsten.grid import site_counts

__all__ = ["OPTIONAL_PASSES", "Options", "lower"]

_PYTHON_FRAMES = 100_000
_EAGER_ATTEMPTS = 3
_NEAR_MISS = 1.5  # times the chip's tiles; with more, fewer copies are unlikely to be enough


class Pass(NamedTuple):
    name: str
    run: Callable[[Compilation], None]
    stage: Literal["program", "contexts", "units"] = "program"  # the form that it leaves
    level: int = 0  # the lowest opt_level that runs it
    costly: bool = False  # it spends tiles on speed, so it is left out if the design does not fit

    @property
    def purpose(self) -> str:
        text = self.run.__doc__ or sys.modules[self.run.__module__].__doc__ or ""
        return text.partition("\n")[0]


def _expand_copies(work: Compilation) -> None:
    """Turns each tile copy into a nest of loops over its elements."""
    expand_copies(work.program)


_TIDY = [Pass("Simplify", simplify, level=1), Pass("DeadCode", remove_dead_code)]

FRONT_END = [
    Pass("ExpandCopies", _expand_copies),
    Pass("Predicate", predicate),
    Pass("Label", label),
    *_TIDY,
    Pass("RefuseOversize", refuse_oversize),
    Pass("Promote", promote, level=2),
    *_TIDY,
    Pass("KeepOnChip", keep_on_chip, level=2, costly=True),
    Pass("SinkAllocs", sink_allocs, level=2),
    Pass("Parallelize", parallelize),
    Pass("Accumulate", accumulate, level=1),
    *_TIDY,
]
BACK_END = [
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
    Pass("IsolateCarries", isolate_carries),
    Pass("FormContexts", form_contexts, "contexts"),
    Pass("Partition", partition, "contexts"),
    Pass("AttachTaps", attach_taps, "contexts"),
    Pass("Tokens", add_tokens, "contexts"),
    Pass("OverlapLoops", overlap_loops, "contexts", level=2, costly=True),
    Pass("ReduceTokens", reduce_tokens, "contexts", level=1),
    Pass("Finish", finish, "contexts"),
    Pass("Retime", retime, "contexts", level=1, costly=True),
    Pass("Wire", wire, "contexts"),
    Pass("Pack", pack, "units"),
    Pass("Fit", fit, "units"),
]
OPTIONAL_PASSES = tuple(dict.fromkeys(step.name for step in FRONT_END + BACK_END if step.level))


def lower(program: Program, arch: Arch, options: Options | None = None) -> Blueprint:
    """Compiles a program to an unplaced netlist. Uses the program up."""
    options = options or Options()
    if unknown := [name for name in options.skip if name not in OPTIONAL_PASSES]:
        raise ConfigError(f"{unknown[0]} is not one of the optional passes {OPTIONAL_PASSES}")
    with deep_recursion(_PYTHON_FRAMES):
        work, blueprint = _first_that_fits(program, arch, options)
    for message, loc in dict.fromkeys(work.warnings):
        warnings.warn_explicit(message, ParWarning, loc.file, loc.line)
    return blueprint


def _first_that_fits(
    program: Program, arch: Arch, options: Options
) -> tuple[Compilation, Blueprint]:
    """Tries for speed, then with fewer copies of scratchpads, and last with none."""
    most_copies = None
    for _ in range(_EAGER_ATTEMPTS):
        work = Compilation(deepcopy(program), arch, options, most_copies=most_copies)
        try:
            return work, _run(work)
        except FitError:
            if not work.layouts:  # it failed before any choice that thrift could change
                raise
        if not work.copies or not _nearly_fits(work):
            break
        most_copies = work.copies * 2 // 3
    work = Compilation(program, arch, options, frugal=True, most_copies=0)
    return work, _run(work)


def _nearly_fits(work: Compilation) -> bool:
    tiles = sum(site_counts(work.arch).values())
    return hasattr(work, "netlist") and len(work.netlist.units) <= _NEAR_MISS * tiles


def _is_wanted(step: Pass, work: Compilation) -> bool:
    options = work.options
    if step.name in options.skip or (step.run is retime and not options.retime):
        return False
    if work.frugal and (step.costly or step.run is reduce_tokens):
        return not step.costly
    return step.level <= options.opt_level


def _run(work: Compilation) -> Blueprint:
    program = work.program
    source = program_listing(program)
    contexts: list[Line] = []
    records = []
    for number, step in enumerate(FRONT_END + BACK_END):
        if not _is_wanted(step, work):
            continue
        started, work.decisions = time.perf_counter(), []
        step.run(work)
        _verify(step, work)
        record = PassRecord(
            name=step.name,
            purpose=step.purpose,
            stage=step.stage,
            seconds=time.perf_counter() - started,
            front_end=number < len(FRONT_END),
            decisions=work.decisions,
        )
        if work.options.keep_listings or step.run is wire:
            listing = _listing(step, work)
            record.listing = listing if work.options.keep_listings else None
            contexts = listing if step.run is wire else contexts
        records.append(record)
    return Blueprint(
        kernel=program.name,
        file=program.loc.file,
        line=program.loc.line,
        parameters=work.parameters,
        result_types=program.result_types,
        returns_tuple=program.returns_tuple,
        netlist=work.netlist,
        loops=work.loops,
        memories=work.memories,
        sites=work.sites,
        parallels=work.parallels,
        counts=work.counts,
        program=source,
        contexts=contexts,
        passes=records,
        sources=program.sources,
    )


def _verify(step: Pass, work: Compilation) -> None:
    """Units need no verifier here: the netlist checker holds every design to the chip."""
    try:
        if step.stage == "program":
            verify_program(work.program, addressed=bool(work.paths))
        elif step.stage == "contexts":
            topological(work.graph.contexts, forward_edges(work.graph))
    except (ValueError, InvalidProgramError) as fault:
        message = f"the pass {step.name} broke an invariant, which is a bug in pir: {fault}"
        raise Error(message, *work.program.loc) from fault


def _listing(step: Pass, work: Compilation) -> list[Line]:
    if step.stage == "program":
        return program_listing(work.program)
    if step.stage == "units":
        return units_listing(work.netlist)
    if step.run is not wire:
        wire(work)
    units = work.netlist.units
    return [line for unit in units for c in unit.contexts for line in context_listing(c)]
