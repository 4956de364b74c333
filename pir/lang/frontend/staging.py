"""Walks a kernel's syntax tree and builds its program.

Compile-time values are evaluated on the way. A variable's type depends on assignments that come
later, so the walk is repeated until no type widens; most kernels take one or two rounds.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from pir.errors import CompileError, Error
from pir.graph.program.nodes import Access, Alloc, Memory, Param, Program, walk
from pir.graph.recursion import deep_recursion
from pir.lang.arguments import Argument, bind_arguments, check_written
from pir.lang.frontend import memories
from pir.lang.frontend.arrays.rebinding import join_arrays
from pir.lang.frontend.arrays.results import add_result
from pir.lang.frontend.arrays.twins import check_twins
from pir.lang.frontend.early_loops import TooLongError
from pir.lang.frontend.fifos import connect_fifos
from pir.lang.frontend.scripts import stage_script
from pir.lang.frontend.sharing import writes
from pir.lang.frontend.stager import Findings, RestageError, Stager
from pir.lang.frontend.values import Scalar
from pir.lang.frontend.walk import calls
from pir.lang.library import Table
from pir.lang.limits import MAX_TYPING_ROUNDS, PYTHON_FRAMES
from pir.lang.marks import MarkedKernel, Script
from pir.lang.notes import Notes
from pir.lang.source import source_of


@dataclass(frozen=True)
class Staged:
    """A program, with what the direct call needs to run the same kernel."""

    program: Program
    notes: Notes
    arguments: list[Argument]
    params: dict[str, Any]
    table_names: dict[Table, str]


def stage(kernel: MarkedKernel, args: Sequence[Any], params: Mapping[str, Any]) -> Program:
    """The program of a kernel, for arguments of these types and shapes."""
    return stage_call(kernel, args, params).program


def stage_call(kernel: MarkedKernel, args: Sequence[Any], params: Mapping[str, Any]) -> Staged:
    arguments, params = bind_arguments(kernel, args, params)
    script = kernel.script([each.value for each in arguments])
    return _settle(_Call(kernel, arguments, params, script), Findings(), False, Notes())


class _Call(NamedTuple):
    kernel: MarkedKernel
    arguments: list[Argument]
    params: dict[str, Any]
    script: Script | None


def _settle(call: _Call, findings: Findings, runs_loops_early: bool, notes: Notes) -> Staged:
    arguments, params, loc = call.arguments, call.params, call.kernel.location
    rounds = 0
    while rounds < MAX_TYPING_ROUNDS:
        notes.start_round()
        findings.switchboard.start_round()
        s = Stager(loc, findings, runs_loops_early, join_arrays)
        try:
            with deep_recursion(PYTHON_FRAMES), np.errstate(all="ignore"):
                program = _attempt(s, call, notes)
        except RestageError:
            continue
        except CompileError as error:
            if s.ledger.has_array_calls and (
                swapped := {*findings.switchboard.held} - findings.rebound
            ):
                # It is easier to see what a copy holds than what a choice between arrays does.
                copying = Findings(fixed={*findings.fixed}, rebound=findings.rebound | swapped)
                with suppress(CompileError):
                    return _settle(call, copying, runs_loops_early, notes)
            if runs_loops_early or not s.has_early_loops:
                raise
            try:
                return _settle(call, Findings(fixed=findings.fixed), True, Notes())
            except TooLongError:
                raise error from None
        if program:
            written = {memory for memory, _ in writes(program.body)}
            check_written(arguments, {p.name for p in program.parameters if p in written}, loc)
            names = {table: view.memory.name for table, view in s.tables.items()}
            return Staged(program, notes, arguments, params, names)
        rounds += 1
    raise CompileError(
        "the types of the variables do not settle; start each in its final type, as in pir.f32(0)",
        *loc,
    )


def _attempt(s: Stager, call: _Call, notes: Notes) -> Program | None:
    """One round. It gives None if types widened, since even its errors may then be false."""
    try:
        program = _build(s, call, notes)
    except RecursionError:
        raise CompileError("the kernel is nested too deeply; split this line up", *s.loc) from None
    except Error as error:
        if s.merger.stale:
            return None
        first = s.refusal or error
        first.file, first.line = first.file or s.loc.file, first.line or s.loc.line
        raise first.with_traceback(None) from first.__cause__
    if s.merger.stale:
        return None
    if s.refusal:
        raise s.refusal
    return None if s.signs.review(program.body) else program


def _build(s: Stager, call: _Call, notes: Notes) -> Program:
    kernel, arguments, params, script = call
    if script:
        s.sources[s.loc.file] = script.listing
    else:
        source = source_of(kernel.declaration)
        s.sources[source.file] = source.text
        s.loc = s.loc._replace(line=source.definition.lineno)
    loc = s.loc
    parameters = [_parameter(s, given) for given in arguments]
    values = [
        s.switchboard.declare(memories.whole(p), p.name, [])
        if isinstance(p, Memory)
        else Scalar(p, p.type)
        if p.fixed is None
        else p.fixed
        for p in parameters
    ]
    if script:
        result = stage_script(s, script, values, notes)
    else:
        closure = calls.closure_of(s, kernel.function)
        result = calls.inline(s, closure, [*kernel.receiver, *values], params, notes)
    program = Program(name=kernel.__name__, loc=loc, parameters=parameters, body=s.block)
    program.sources, program.returns_tuple = s.sources, isinstance(result, tuple)
    program.model = script.model if script else None
    for item in result if isinstance(result, tuple) else [] if result is None else [result]:
        add_result(s, program, item)
    check_twins(program, s.ledger)
    for memory in filter(None, program.returned):
        memory.name, memory.temporary = memory.name or "result", False
    _name_memories(program)
    connect_fifos(program.body, s.reader_lists)
    return program


def _parameter(s: Stager, given: Argument) -> Param | Memory:
    if given.array is None:
        fixed = given.number if given.name in s.findings.fixed else None
        return Param(
            name=given.name, type=given.dtype.word, dtype=given.dtype, fixed=fixed, loc=s.loc
        )
    memory = Memory(
        name=given.name, space="dram", dtype=given.dtype, shape=given.array.shape, loc=s.loc
    )
    if not given.array.flags.c_contiguous:
        s.ledger.disordered.add(memory)
    return memory


def _name_memories(program: Program) -> None:
    """Names the memories that no variable ever held."""
    for statement in walk(program.body):
        if isinstance(statement, Alloc | Access) and not (memory := statement.memory).name:
            memory.name = "temporary" if memory.temporary else memory.space
