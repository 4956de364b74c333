"""Keeps what staging found for recent direct calls, so that a repeated call need not stage."""

from __future__ import annotations

import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pir.graph.program.nodes import Access, Memory, Param, Program, walk
from pir.lang import library, numbers
from pir.lang.arguments import Argument, bind_arguments, check_written
from pir.lang.direct.fingerprint import Fingerprint, fingerprint
from pir.lang.direct.hints import Hints, hints_of
from pir.lang.frontend.sharing import contested_memories, writes
from pir.lang.frontend.staging import Staged, stage_call
from pir.lang.marks import MarkedKernel
from pir.lang.notes import CallResult, Notes

MOST_PLANS = 64

_recent: list[Plan] = []  # the latest first
_lock = threading.Lock()


@dataclass(frozen=True, eq=False)
class Plan:
    """A staging, without the arguments of the call that made it. No call changes it."""

    staged: Staged
    fingerprint: Fingerprint | None
    forms: list[Any]  # of the arguments
    hints: Hints
    written: set[str]
    contested: set[Memory]
    has_fifos: bool

    def serves(self, found: Fingerprint, arguments: list[Argument]) -> bool:
        """Whether staging for this call would give the same."""
        return self.fingerprint == found and self.forms == _forms(self.staged.program, arguments)


def plan_for(
    kernel: MarkedKernel, args: Sequence[Any], params: Mapping[str, Any]
) -> tuple[Plan, Staged]:
    """The plan, and its staging with the arguments of this call and notes of its own."""
    arguments, bound = bind_arguments(kernel, args, params)
    found = fingerprint(kernel, bound)
    plan = _recall(found, arguments) if found else None
    if plan:
        check_written(arguments, plan.written, kernel.location)
    else:
        plan = _plan(stage_call(kernel, args, params), found, arguments)
        # A staging that changed what it reads, as by counting its calls, must happen again.
        if found and _holds_only_data(plan.staged.notes) and found == fingerprint(kernel, bound):
            with _lock:
                _recent[:] = [plan, *_recent[: MOST_PLANS - 1]]
    notes = _copied(plan.staged.notes)
    return plan, replace(plan.staged, notes=notes, arguments=arguments, params=bound)


def _recall(found: Fingerprint, arguments: list[Argument]) -> Plan | None:
    with _lock:
        for position, plan in enumerate(_recent):
            if plan.serves(found, arguments):
                _recent.insert(0, _recent.pop(position))
                return plan
    return None


def _forms(program: Program, arguments: list[Argument]) -> list[Any]:
    """All that staging has asked of the arguments."""
    fixed = {p.name for p in program.parameters if isinstance(p, Param) and p.fixed is not None}
    return [
        (x.name, x.dtype, x.name in fixed and repr(x.number))
        if x.array is None
        else (x.name, x.dtype, x.array.shape, x.array.flags.c_contiguous)
        for x in arguments
    ]


def _plan(staged: Staged, found: Fingerprint | None, arguments: list[Argument]) -> Plan:
    body = staged.program.body
    return Plan(
        replace(staged, notes=_copied(staged.notes), arguments=[], params={}),
        found,
        _forms(staged.program, arguments),
        hints_of(staged.notes),
        {memory.name for memory, _ in writes(body) if memory in staged.program.parameters},
        contested_memories(body),
        any(isinstance(s, Access) and s.memory.space == "fifo" for s in walk(body)),
    )


def _copied(notes: Notes) -> Notes:
    """Without what only the front end needs, and without what a direct call has added."""
    return replace(
        notes,
        results={site: CallResult([], result.value) for site, result in notes.results.items()},
        earlier_results={},
        carried={},
        visited=set(),
        stand_ins={},
        iterations={},
        children={key: _copied(child) for key, child in notes.children.items()},
    )


def _holds_only_data(notes: Notes) -> bool:
    """An object in the result of a compile-time call would be the user's own, and not a copy."""
    results = [result.value for result in notes.results.values()]
    return _is_data(results) and all(map(_holds_only_data, notes.children.values()))


def _is_data(value: Any) -> bool:
    if type(value) in (list, tuple, set, dict):
        return all(map(_is_data, value.items() if type(value) is dict else value))
    if type(value) is np.ndarray:
        return not value.dtype.hasobject
    return value is None or isinstance(value, (*numbers.NUMBERS, str, bytes, library.Table))
