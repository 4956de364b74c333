"""Proves that reads of scratchpads, and of arrays from `np.empty`, find their elements written.

It follows the program in order, and keeps the boxes of each scratchpad that are written for
certain. A store adds one element, neighbouring boxes join, and a loop sweeps a box along an axis.
"""

from collections import defaultdict
from typing import NamedTuple

from pir.graph.analysis.affine import Facts, static_range
from pir.graph.analysis.conditions import Conditions, conjuncts
from pir.graph.analysis.scopes import Scopes
from pir.graph.program.build import known, surely_iterates
from pir.graph.program.form import Form
from pir.graph.program.nodes import (
    Access,
    Block,
    Load,
    Loop,
    Memory,
    Op,
    Parallel,
    Program,
)

_MOST_BOXES = 16  # for each scratchpad and block, which keeps unrolled code linear to analyse


class _Span(NamedTuple):
    """The indices from `low` to `high`, both included. It may be empty."""

    low: Form
    high: Form


class _Box(NamedTuple):
    """Elements that are written if all the conditions hold."""

    spans: tuple[_Span, ...]
    conditions: Conditions


Boxes = dict[Memory, list[_Box]]


def doubtful_reads(program: Program, scopes: Scopes, facts: Facts) -> list[Load]:
    """The reads that may find an element unwritten. No loop may have its `par` yet."""
    prover = _Prover(scopes, facts)
    prover.block(program.body, frozenset())
    return prover.doubtful


class _Prover:
    def __init__(self, scopes: Scopes, facts: Facts) -> None:
        self.scopes = scopes
        self.facts = facts
        self.open: list[Boxes] = []  # what each block around the present statement has written
        self.doubtful: list[Load] = []

    def block(self, block: Block, given: Conditions) -> Boxes:
        self.open.append(defaultdict(list))
        for statement in block:
            if isinstance(statement, Access) and self._starts_unwritten(statement.memory):
                self._access(statement, given)
            elif isinstance(statement, Loop):
                inside = self.block(statement.body, given | conjuncts(statement.enable))
                for memory, boxes in inside.items():
                    for box in filter(None, (self._swept(box, statement) for box in boxes)):
                        self._add(memory, box)
            elif isinstance(statement, Parallel):
                ends = [(task, self.block(task.body, given)) for task in statement.tasks]
                for inside in (inside for task, inside in ends if not task.daemon):
                    for memory, boxes in inside.items():
                        for box in boxes:
                            self._add(memory, box)
        return self.open.pop()

    def _starts_unwritten(self, memory: Memory) -> bool:
        return memory in self.scopes.allocs and memory.space != "fifo" and not memory.filled

    def _access(self, access: Access, given: Conditions) -> None:
        spans = tuple(_Span(index, index) for index in map(self.facts.exact, access.indices))
        conditions = conjuncts(access.enable)
        if self._is_written(access.memory, _Box(spans, conditions | given)):
            return
        if isinstance(access, Load):
            self.doubtful.append(access)
        else:
            self._add(access.memory, _Box(spans, conditions))

    def _is_written(self, memory: Memory, wanted: _Box) -> bool:
        return any(
            box.conditions <= wanted.conditions
            and all(map(self._holds, box.spans, wanted.spans, memory.shape))
            for boxes in self.open
            for box in boxes.get(memory, ())
        )

    def _holds(self, outer: _Span, inner: _Span, length: int) -> bool:
        """What lies outside the axis does not count, since it fails its bounds check."""
        lowest, highest = self.facts.lowest, self.facts.highest
        return (highest(outer.low) <= 0 or lowest(inner.low.plus(outer.low, -1)) >= 0) and (
            lowest(outer.high) >= length - 1 or highest(inner.high.plus(outer.high, -1)) <= 0
        )

    def _add(self, memory: Memory, box: _Box) -> None:
        boxes = self.open[-1][memory]
        for other in boxes:
            if joined := _joined(other, box) or _joined(box, other):
                boxes.remove(other)
                return self._add(memory, joined)
        boxes[:] = [*boxes[1 - _MOST_BOXES :], box]

    def _swept(self, box: _Box, loop: Loop) -> _Box | None:
        """What a loop has written at its end, if each iteration writes `box`."""
        spans = list(box.spans)
        moving = [axis for axis, span in enumerate(spans) if loop.index in span.low.terms]
        if moving and (swept := self._swept_span(spans[moving[0]], loop)):
            spans[moving[0]] = swept
        elif not surely_iterates(loop):
            return None
        atoms = [*box.conditions, *(atom for span in spans for end in span for atom in end.terms)]
        if any(self.scopes.variance(atom) > self.scopes.depth(loop) for atom in atoms):
            return None
        return _Box(tuple(spans), box.conditions | conjuncts(loop.enable))

    def _swept_span(self, span: _Span, loop: Loop) -> _Span | None:
        """Each iteration must go on where the one before it ended."""
        step, width = known(loop.step), span.high.plus(span.low, -1)
        if not step or loop.stop is None or width.terms:
            return None
        pace = span.low.terms[loop.index] * step
        if indices := static_range(loop):
            last = Form({}, indices[-1])
        elif abs(step) == 1:
            last = self.facts.exact(loop.stop).shifted(-step)
        else:
            return None
        if abs(pace) != width.offset + 1:
            return None
        first = self.facts.exact(loop.start)
        bottom, top = (first, last) if pace > 0 else (last, first)
        return _Span(span.low.replacing(loop.index, bottom), span.high.replacing(loop.index, top))


def _joined(first: _Box, second: _Box) -> _Box | None:
    """One box for both, if the second is the `else` of the first, or lies just after it."""
    differing = [k for k, span in enumerate(first.spans) if span != second.spans[k]]
    if not differing:
        match [*first.conditions - second.conditions], [*second.conditions - first.conditions]:
            case [condition], [Op(opcode="ieq", args=[negated, zero])]:
                if negated is condition and known(zero) == 0:
                    return first._replace(conditions=first.conditions & second.conditions)
    if len(differing) != 1 or first.conditions != second.conditions:
        return None
    axis, spans = differing[0], list(first.spans)
    if spans[axis].high.shifted(1) != second.spans[axis].low:
        return None
    spans[axis] = _Span(spans[axis].low, second.spans[axis].high)
    return first._replace(spans=tuple(spans))
