"""One attempt at running the pipeline, verifying after each pass."""

import time
from collections.abc import Sequence
from typing import Any, Literal, TypeVar

from pir.errors import Error
from pir.graph.blueprint import Blueprint, Line, PassRecord
from pir.graph.contexts.verify import Invariant, verify_contexts
from pir.graph.program.invalid import InvalidGraphError
from pir.graph.program.nodes import Program
from pir.graph.program.text import program_listing
from pir.graph.program.verify import verify_program
from pir.graph.units.text import contexts_listing, units_listing
from pir.passes import pipeline
from pir.passes.pipeline import Pass
from pir.passes.schedule.sites import has_arrays
from pir.passes.state import Attempt, ContextState, MemoryState, ProgramState, State, UnitState
from tungsten.arch import Arch
from tungsten.grid import site_counts

_NEAR_MISS = 1.5  # times the chip's tiles; with more, fewer copies are unlikely to be enough

Before = TypeVar("Before", bound=State)
After = TypeVar("After", bound=State | None)
Form = Literal["program", "contexts", "units"]


class Lowering:
    """One attempt. If it fails, `memory` and `units` show how far it came."""

    def __init__(self, program: Program, attempt: Attempt, chip: Arch) -> None:
        self.program = program
        self.chip = chip
        self.attempt = attempt
        self.memory = MemoryState(attempt, program)
        self.units: UnitState | None = None
        self.records: list[PassRecord] = []
        self.invariants: list[Invariant] = []

    def prepare(self) -> list[PassRecord]:
        """Runs the passes that come before the program is cut."""
        self._run_all(pipeline.WHOLE, ProgramState(self.attempt, self.program), "program")
        return self.records

    def run(self) -> Blueprint:
        program, source = self.program, self.attempt.source
        state, schedules = ProgramState(self.attempt, program), has_arrays(program)
        self._run_all(pipeline.SCHEDULE, state, "program")
        scheduled = program_listing(program) if schedules else []
        self._run_all(pipeline.PROGRAM, state, "program")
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
            scheduled=scheduled,
            contexts=wired,
            passes=self.records,
            sources=program.sources,
        )

    def nearly_fits(self) -> bool:
        tiles = sum(site_counts(self.chip).values())
        return self.units is not None and len(self.units.netlist.units) <= _NEAR_MISS * tiles

    def _run_all(self, steps: Sequence[Pass[Before, None]], state: Before, form: Form) -> None:
        """A model is large, so it is verified after each pass only if the listings are kept."""
        wanted = list(filter(self._is_wanted, steps))
        is_thorough = self.program.model is None or self.attempt.options.keep_listings
        for number, step in enumerate(wanted, 1):
            self._run(step, state, form, verifies=is_thorough or number == len(wanted))

    def _is_wanted(self, step: Pass[Any, Any]) -> bool:
        options = self.attempt.options
        switches = {"Retime": options.retime, "RaiseLoops": options.auto}
        if step.name in options.skip or not switches.get(step.name, True):
            return False
        if self.attempt.frugal and (step.costly or step.name == "ReduceTokens"):
            return not step.costly
        return step.level <= options.opt_level

    def _run(
        self, step: Pass[Before, After], state: Before, form: Form, verifies: bool = True
    ) -> After:
        """`form` is that in which the pass's result is listed."""
        started = time.perf_counter()
        self.attempt.decisions.clear()
        following = step.run(state)
        left: State = following if isinstance(following, State) else state
        self.invariants += filter(None, [step.ensures])
        if verifies:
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
