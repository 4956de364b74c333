"""Finds how tasks share memories, and refuses those that plainly race on an element."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

from pir.errors import CompileError
from pir.graph.analysis.affine import Facts
from pir.graph.program.build import known
from pir.graph.program.nodes import (
    Access,
    Block,
    Load,
    Loc,
    Loop,
    Memory,
    Nest,
    Parallel,
    Statement,
    Store,
    Task,
    Value,
    walk,
)

# Footprints are compared in pairs. Past this many on one memory, the direct call does the checking.
_MOST_FOOTPRINTS = 400


def writes(block: Block) -> Iterator[tuple[Memory, Statement]]:
    """Each write to an array or a scratchpad."""
    for statement in walk(block):
        if isinstance(statement, Store) and statement.memory.space != "fifo":
            yield statement.memory, statement


def reads(block: Block) -> Iterator[tuple[Memory, Statement]]:
    """Each read of an array, a scratchpad or a table."""
    for statement in walk(block):
        if isinstance(statement, Load) and statement.memory.space != "fifo":
            yield statement.memory, statement


def contested_memories(body: Block) -> set[Memory]:
    """The memories that one task may write while another uses them."""
    contested: set[Memory] = set()
    read_by_daemons: set[Memory] = set()
    for statement in walk(body):
        if isinstance(statement, Parallel):
            written: set[Memory] = set()
            used: set[Memory] = set()
            for task in statement.tasks:
                writing = {memory for memory, _ in writes(task.body)}
                using = writing | {memory for memory, _ in reads(task.body)}
                contested |= (writing & used) | (using & written)
                written |= writing
                used |= using
                read_by_daemons |= using - writing if task.daemon else set()
        elif isinstance(statement, Store):
            contested |= read_by_daemons & {memory for memory, _ in writes([statement])}
    return contested


class _Footprint(NamedTuple):
    """Elements that an access touches for certain, unless one of the `trusted` loops is empty."""

    memory: Memory
    axes: list[range]
    writes: bool
    loc: Loc
    trusted: frozenset[Value]  # the run-time bounds of those loops

    def meets(self, other: _Footprint) -> bool:
        related = self.trusted <= other.trusted or other.trusted <= self.trusted
        pairs = zip(self.axes, other.axes, strict=True)
        return related and all(a[0] in b or b[0] in a for a, b in pairs)


def check_sharing(tasks: list[Task]) -> None:
    by_memory: dict[Memory, list[tuple[Task, _Footprint]]] = {}
    for task in tasks:
        for footprint in _footprints(task.body, {}, frozenset()):
            by_memory.setdefault(footprint.memory, []).append((task, footprint))
    for memory, found in by_memory.items():
        for (task, first), (other, second) in combinations(found[:_MOST_FOOTPRINTS], 2):
            if task is not other and (first.writes or second.writes) and first.meets(second):
                verbs = ["writes" if side.writes else "reads" for side in (first, second)]
                raise CompileError(
                    f"task `{other.name}` {verbs[1]} an element of `{memory.name}` that task "
                    f"`{task.name}` {verbs[0]} at line {first.loc.line}, in the same pir.parallel; "
                    "pass the values through a pir.fifo, or use them after it",
                    *second.loc,
                )


def _footprints(
    block: Block, indices: dict[Value, range], trusted: frozenset[Value]
) -> Iterator[_Footprint]:
    for statement in block:
        if isinstance(statement, Loop) and statement.stop is not None:
            start, stop, step = map(known, (statement.start, statement.stop, statement.step))
            if start is not None and step:
                span = range(start, start + step if stop is None else stop, step)
                more = trusted | {statement.stop} if stop is None else trusted
                if span:
                    yield from _footprints(statement.body, indices | {statement.index: span}, more)
        elif isinstance(statement, Nest):
            spans = [range(known(extent) or 0) for extent in statement.extents]
            if all(spans):
                inside = indices | dict(zip(statement.indices, spans, strict=True))
                yield from _footprints(statement.body, inside, trusted)
        elif isinstance(statement, Access) and statement.memory.space != "fifo":
            unused = dict(indices)  # an index that moves two axes covers only a diagonal
            axes = [_values(index, unused) for index in statement.indices]
            if all(axes):
                memory, is_write = statement.memory, isinstance(statement, Store)
                yield _Footprint(memory, [*filter(None, axes)], is_write, statement.loc, trusted)


def _values(index: Value, unused: dict[Value, range]) -> range | None:
    form = Facts().form(index)
    if not form.terms:
        return range(form.offset, form.offset + 1)
    (atom, factor), *others = form.terms.items()
    if others or (span := unused.pop(atom, None)) is None:
        return None
    start, stop = (end * factor + form.offset for end in (span.start, span.stop))
    return range(start, stop, span.step * factor)
