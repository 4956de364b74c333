"""Runs the pipeline, verifying after each pass, and tries again if the design does not fit."""

import time
import warnings
from collections.abc import Sequence
from copy import deepcopy
from itertools import chain
from typing import Any, Literal, TypeVar

from pir.errors import ConfigError, Error, FitError, ParWarning
from pir.graph.blueprint import Blueprint, Line, PassRecord
from pir.graph.contexts.verify import Invariant, verify_contexts
from pir.graph.program.invalid import InvalidGraphError
from pir.graph.program.nodes import Program
from pir.graph.program.text import program_listing
from pir.graph.program.verify import verify_program
from pir.graph.recursion import deep_recursion
from pir.graph.units.text import contexts_listing, units_listing
from pir.passes import pipeline
from pir.passes.lesser_chips import lesser_chips
from pir.passes.pipeline import OPTIONAL_PASSES, Pass
from pir.passes.state import (
    Attempt,
    ContextState,
    MemoryState,
    Options,
    ProgramState,
    State,
    UnitState,
)
from tungsten.arch import Arch
from tungsten.grid import site_counts

_PYTHON_FRAMES = 100_000
_SHARES = 0.88, 0.72, 0.5, 0.25, 0  # of the chip, that nests are spread over in each attempt
_EAGER_ATTEMPTS = 3
_NEAR_MISS = 1.5  # times the chip's tiles; with more, fewer copies are unlikely to be enough
_MOST_LINKS = 2_000  # in frugal attempts, after which only one lesser chip is tried

Before = TypeVar("Before", bound=State)
After = TypeVar("After", bound=State | None)
Form = Literal["program", "contexts", "units"]


def lower(program: Program, arch: Arch, options: Options | None = None) -> Blueprint:
    """Compiles a program to an unplaced netlist. Uses the program up."""
    options = options or Options()
    if unknown := [name for name in options.skip if name not in OPTIONAL_PASSES]:
        raise ConfigError(f"{unknown[0]} is not one of the optional passes {OPTIONAL_PASSES}")
    with deep_recursion(_PYTHON_FRAMES):
        attempt, blueprint = _first_that_fits(program, arch, options)
    for message, loc in dict.fromkeys(attempt.warnings) if options.warns else ():
        warnings.warn_explicit(message, ParWarning, loc.file, loc.line)
    return blueprint


def _first_that_fits(program: Program, arch: Arch, options: Options) -> tuple[Attempt, Blueprint]:
    """Tries for speed, then with smaller nests and fewer copies of scratchpads, then frugally."""
    most_copies, shares, attempts = None, list(_SHARES), 0
    while attempts < _EAGER_ATTEMPTS:
        attempt = Attempt(arch, options, most_copies=most_copies, share=shares[0])
        lowering = _Lowering(deepcopy(program), attempt, arch)
        try:
            return attempt, lowering.run()
        except FitError as error:
            failure = error
            if any(record.name == "BlockNests" and record.decisions for record in lowering.records):
                shares.pop(0)
                continue
            if not lowering.memory.plan.layouts:  # no choice was made that thrift could change
                raise
        if not lowering.memory.copies or not lowering.nearly_fits():
            break
        most_copies, attempts = lowering.memory.copies * 2 // 3, attempts + 1
    if not options.may_be_frugal:
        raise failure
    return _frugally(program, arch, options)


def _frugally(program: Program, arch: Arch, options: Options) -> tuple[Attempt, Blueprint]:
    """Larger tiles lead to larger contexts, which may pack worse. So it plans for smaller too."""
    errors, spent = [], 0
    for plan in chain([arch], lesser_chips(arch)):
        attempt = Attempt(plan, options, frugal=True, most_copies=0)
        lowering = _Lowering(deepcopy(program), attempt, arch)
        try:
            return attempt, lowering.run()
        except FitError as error:
            errors.append(error)
        if lowering.units is None or (plan is arch and not lowering.nearly_fits()):
            break
        spent += len(lowering.units.netlist.links)
        if plan is not arch and spent > _MOST_LINKS:
            break
    raise errors[0]


class _Lowering:
    """One attempt. If it fails, `memory` and `units` show how far it came."""

    def __init__(self, program: Program, attempt: Attempt, chip: Arch) -> None:
        self.program = program
        self.chip = chip
        self.attempt = attempt
        self.memory = MemoryState(attempt, program)
        self.units: UnitState | None = None
        self.records: list[PassRecord] = []
        self.invariants: list[Invariant] = []

    def run(self) -> Blueprint:
        program, source = self.program, self.attempt.source
        staged = program_listing(program)
        self._run_all(pipeline.PROGRAM, ProgramState(self.attempt, program), "program")
        self._run_all(pipeline.MEMORY, self.memory, "program")
        contexts = self._run(pipeline.TO_CONTEXTS, self.memory, "contexts")
        self._run_all(pipeline.CONTEXTS, contexts, "contexts")
        units = self.units = self._run(pipeline.TO_UNITS, contexts, "contexts")
        units.netlist.arch = self.chip
        wired = contexts_listing(units.netlist)
        self._run_all(pipeline.UNITS, units, "units")
        return Blueprint(
            kernel=program.name,
            file=program.loc.file,
            line=program.loc.line,
            parameters=source.parameters,
            result_types=program.result_types,
            returns_tuple=program.returns_tuple,
            result_arrays=source.result_arrays,
            constants=source.constants,
            netlist=units.netlist,
            loops=source.loops,
            memories=source.memories,
            sites=source.sites,
            parallels=source.parallels,
            counts=units.counts,
            program=staged,
            contexts=wired,
            passes=self.records,
            sources=program.sources,
        )

    def nearly_fits(self) -> bool:
        tiles = sum(site_counts(self.chip).values())
        return self.units is not None and len(self.units.netlist.units) <= _NEAR_MISS * tiles

    def _run_all(self, steps: Sequence[Pass[Before, None]], state: Before, form: Form) -> None:
        for step in filter(self._is_wanted, steps):
            self._run(step, state, form)

    def _is_wanted(self, step: Pass[Any, Any]) -> bool:
        options = self.attempt.options
        if step.name in options.skip or (step.name == "Retime" and not options.retime):
            return False
        if self.attempt.frugal and (step.costly or step.name == "ReduceTokens"):
            return not step.costly
        return step.level <= options.opt_level

    def _run(self, step: Pass[Before, After], state: Before, form: Form) -> After:
        """`form` is that in which the pass's result is listed."""
        started = time.perf_counter()
        self.attempt.decisions.clear()
        following = step.run(state)
        left: State = following if isinstance(following, State) else state
        self._verify(step, left)
        record = PassRecord(
            name=step.name,
            purpose=step.purpose,
            stage=form,
            seconds=time.perf_counter() - started,
            front_end=type(state) is ProgramState,
            decisions=list(self.attempt.decisions),
        )
        if self.attempt.options.keep_listings:
            record.listing = _listing(left, form)
        self.records.append(record)
        return following

    def _verify(self, step: Pass[Any, Any], state: State) -> None:
        """Units need no verifier here: the netlist checker holds every design to the chip."""
        self.invariants += filter(None, [step.ensures])
        try:
            if isinstance(state, ProgramState):
                verify_program(state.program, addressed=bool(self.memory.plan.paths))
            elif isinstance(state, ContextState):
                verify_contexts(state.graph, self.invariants)
        except InvalidGraphError as fault:
            message = f"the pass {step.name} broke an invariant, which is a bug in pir: {fault}"
            raise Error(message, *self.program.loc) from fault


def _listing(state: State, form: Form) -> list[Line]:
    if isinstance(state, ProgramState):
        return program_listing(state.program)
    units = pipeline.TO_UNITS.run(state) if isinstance(state, ContextState) else state
    assert isinstance(units, UnitState)
    return (units_listing if form == "units" else contexts_listing)(units.netlist)
