"""Works out a netlist's loop bounds and addresses, at a sample of its iterations.

All that follows from the arguments and the indices is exact. Loaded and carried values are noise.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from math import ceil
from operator import or_
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pir.cost.work import UNKNOWN_TRIPS
from tungsten.netlist import Context, Input, Netlist, Operand
from tungsten.ops import OPS
from tungsten.runtime.lanes import evaluate

_SAMPLES = 128

Numbers = NDArray[np.int64]
Flags = NDArray[np.bool_]

_NOISE = np.random.default_rng(0).integers(0, 2**31, 16 * _SAMPLES, np.uint32)
_SPREAD = (np.arange(_SAMPLES) + _NOISE[:_SAMPLES] / 2**31) / _SAMPLES  # in step with no loop


@dataclass(eq=False, slots=True)
class _Formula:
    opcode: str  # or `index`, or `noise`
    args: tuple[Term, ...]
    levels: int  # a bit for each loop that changes it
    is_known: bool

    @property
    def level(self) -> int:
        """Of the innermost of those."""
        return max(0, self.levels.bit_length() - 1)


Term = _Formula | int


def _is_known(term: Term) -> bool:
    return isinstance(term, int) or term.is_known


class Addresses(NamedTuple):
    """A row for each firing, and a column for each lane."""

    words: Numbers
    taking_part: Flags
    are_known: bool  # or else they are noise


class Samples:
    def __init__(
        self,
        netlist: Netlist,
        arguments: Sequence[int] | None,
        relayed: Mapping[int, int],
        iterations: Mapping[int, float],
    ) -> None:
        """`relayed` gives, for each link from a buffer, the link that goes into that buffer."""
        self._relayed = relayed
        self._guesses: dict[int | None, int] = {loop: ceil(n) for loop, n in iterations.items()}
        self._senders: dict[int, tuple[Context, Operand]] = {}
        self._arguments: dict[int, int] = {}
        self._terms: dict[str, dict[str, Term]] = {}  # by context and register
        self._shared: dict[tuple[Any, ...], Any] = {}  # most contexts repeat another's formulas
        self._outside = _Nest(None, (0, 1, 1, 1), 0, 1, 1)
        self._nests: dict[str, list[_Nest]] = {}
        for unit in netlist.units:
            if unit.host and arguments is not None:
                self._arguments = {
                    a.link: arguments[a.index] % 2**32
                    for a in unit.host.arguments
                    if a.index < len(arguments)
                }
            for context in unit.contexts:
                self._senders |= {sent.link: (context, sent.value) for sent in context.outputs}

    def trips(self, context: Context) -> list[tuple[float | None, bool]]:
        """For each counter, its firings at an average entry, and whether the data has no say.

        They are None if the data ends the loop. If it only enables it, it is taken to do so.
        """
        return [
            (nest.trips, nest.trips is not None and _is_known(nest.bounds[3]))
            for nest in self._nests_of(context)[1:]
        ]

    def addresses(self, context: Context, in_a_row: bool) -> Addresses:
        """Of the first firings if `in_a_row`, and otherwise of some from all over the run."""
        access, nest = context.access, self._nests_of(context)[-1]
        assert access
        address, enable = self._term(context, access.address), self._term(context, access.enable)
        enable = enable if _is_known(enable) else 1
        key = nest, address, enable, access.size, access.lanes, in_a_row
        if key not in self._shared:
            rows = (nest.first_rows if in_a_row else nest.rows).by_lane(access.lanes)
            words = rows.numbers(address)
            if not (are_known := nest.is_known and _is_known(address)):
                words %= access.size
            taking_part = rows.is_on & (rows.words(enable) != 0)
            taking_part &= (words >= 0) & (words < access.size)
            shape = -1, access.lanes
            self._shared[key] = Addresses(
                words.reshape(shape), taking_part.reshape(shape), are_known
            )
        found: Addresses = self._shared[key]
        return found

    def repeating(self, context: Context) -> list[int]:
        """The levels of the loops in whose iterations its access has the same addresses."""
        assert context.access
        terms = [self._term(context, context.access.address)]
        terms += [nest.bounds[0] for nest in self._nests_of(context)]
        levels = reduce(or_, (term.levels for term in terms if isinstance(term, _Formula)), 0)
        return [level for level in range(1, len(context.counters) + 1) if not levels >> level & 1]

    def _nests_of(self, context: Context) -> list[_Nest]:
        if context.name not in self._nests:
            nests = self._nests[context.name] = [self._outside]
            for counter in context.counters:
                operands = counter.start, counter.stop, counter.step, counter.enable
                bounds = tuple([self._term(context, operand) for operand in operands])
                guess = self._guesses.get(counter.loop, UNKNOWN_TRIPS)
                key = nests[-1], bounds, counter.skip, counter.stride, guess
                if key not in self._shared:
                    self._shared[key] = _Nest(*key)
                nests.append(self._shared[key])
        return self._nests[context.name]

    def _term(self, context: Context, operand: Operand | None) -> Term:
        if not isinstance(operand, str):
            return self._formula("noise", (), 0) if operand is None else operand
        terms = self._terms.setdefault(context.name, {})
        if operand not in terms:
            terms[operand] = self._derive(context, operand)
        return terms[operand]

    def _derive(self, context: Context, register: str) -> Term:
        for level, counter in enumerate(context.counters, 1):
            if register in (counter.index, counter.first):
                return self._formula("index", (), level)
        for op in context.ops:
            if op.result == register and not OPS[op.opcode].combines:
                args = tuple([self._term(context, arg) for arg in op.args])
                return self._formula(op.opcode, args, 0)
        for taken in context.inputs:
            if taken.register == register:
                return self._received(context, taken)
        return self._formula("noise", (), len(context.counters))

    def _received(self, context: Context, taken: Input) -> Term:
        link = taken.port.link
        while link in self._relayed:
            link = self._relayed[link]
        if taken.init is None and context.role != "get":  # a FIFO's sender is in other loops
            if link in self._arguments:
                return self._arguments[link]
            if link in self._senders:
                sent = self._term(*self._senders[link])
                if _level(sent) <= taken.level:
                    return sent
        return self._formula("noise", (), taken.level)

    def _formula(self, opcode: str, args: tuple[Term, ...], level: int) -> Term:
        key = opcode, args, level
        if key not in self._shared:
            if formulas := [arg for arg in args if isinstance(arg, _Formula)]:
                levels = reduce(or_, (formula.levels for formula in formulas))
                self._shared[key] = _Formula(opcode, args, levels, all(map(_is_known, formulas)))
            elif args:
                self._shared[key] = int(evaluate(opcode, *np.array(args, np.uint32))[0])
            else:
                levels = 1 << level if opcode == "index" else (2 << level) - 1
                self._shared[key] = _Formula(opcode, args, levels, opcode == "index")
        term: Term = self._shared[key]
        return term


@dataclass(eq=False)
class _Nest:
    """A counter, within those around it."""

    outer: _Nest | None
    bounds: tuple[Term, ...]  # start, stop, step and enable
    skip: int
    stride: int
    guess: int  # its iterations, if the data ends it

    @cached_property
    def is_counted(self) -> bool:
        return all(map(_is_known, self.bounds[:3]))

    @cached_property
    def is_known(self) -> bool:
        return self.is_counted and (self.outer is None or self.outer.is_known)

    @cached_property
    def trips(self) -> float | None:
        if not self.is_counted:
            return None
        if len(fixed := [b - (b >> 31 << 32) for b in self.bounds if isinstance(b, int)]) == 4:
            start, stop, step, enable = fixed
            return len(range(start, stop, step)[self.skip :: self.stride]) if step and enable else 0
        assert self.outer
        if not self.outer.is_known and any(_level(bound) for bound in self.bounds[:3]):
            return None
        return float(self._firings(self._entries(self.outer.rows)[2]).mean())

    @cached_property
    def rows(self) -> _Rows:
        return self._within(self.outer.rows, False) if self.outer else _Rows()

    @cached_property
    def first_rows(self) -> _Rows:
        return self._within(self.outer.first_rows, True) if self.outer else _Rows()

    def _entries(self, outer: _Rows) -> tuple[Numbers, Numbers, Numbers]:
        """The start, the step and the number of iterations, at each of these entries."""
        start, stop, step = map(outer.numbers, self.bounds[:3])
        if not self.is_counted:
            step = step if _is_known(self.bounds[2]) else np.ones_like(step)
            stop = start + self.guess * step
        count = -((start - stop) // np.where(step, step, 1)) * (step != 0)
        if self.bounds[3] != 1 and _is_known(self.bounds[3]):
            count *= outer.words(self.bounds[3]) != 0
        return start, step, count

    def _firings(self, count: Numbers) -> Numbers:
        return np.maximum(0, -((self.skip - count) // self.stride))

    def _within(self, outer: _Rows, in_a_row: bool) -> _Rows:
        start, step, count = self._entries(outer)
        firings = self._firings(count)
        ends = firings.cumsum()
        total = int(ends[-1])
        if in_a_row or total <= _SAMPLES:
            picked = np.arange(max(1, min(total, _SAMPLES)))
        else:
            picked = (_SPREAD * total).astype(np.int64)
        entry = ends[:-1].searchsorted(picked, "right")
        iteration = self.skip + (picked - (ends - firings)[entry]) * self.stride
        step = step[entry]
        return _Rows(outer, entry, start[entry] + iteration * step, step, count[entry] - iteration)


def _level(term: Term) -> int:
    return 0 if isinstance(term, int) else term.level


class _Rows:
    """Some firings of a loop, each of which lies in one of the `outer` rows."""

    def __init__(self, outer: _Rows | None = None, *columns: Numbers) -> None:
        self.outer = outer
        self.level: int = outer.level + 1 if outer else 0
        # `left` counts the iterations from this one to the end of the loop.
        self.entry, self.index, self.step, self.left = columns or np.ones((4, 1), np.int64)
        self.is_on = self.left > 0
        self._words: dict[Term, NDArray[np.uint32]] = {}
        self._by_lane: _Rows | None = None

    def by_lane(self, lanes: int) -> _Rows:
        """With a row for each lane of each firing."""
        if lanes > 1 and self._by_lane is None:
            lane = np.arange(lanes)
            index = self.index[:, None] + self.step[:, None] * lane
            left = self.left[:, None] - lane
            entry = self.entry.repeat(lanes)
            self._by_lane = _Rows(self.outer, entry, index.ravel(), self.step, left.ravel())
        return self._by_lane if self._by_lane and lanes > 1 else self

    def numbers(self, term: Term) -> Numbers:
        return self.words(term).view(np.int32).astype(np.int64)

    def words(self, term: Term) -> NDArray[np.uint32]:
        if term not in self._words:
            self._words[term] = self._work_out(term)
        return self._words[term]

    def _work_out(self, term: Term) -> NDArray[np.uint32]:
        if isinstance(term, int):
            return np.full(len(self.index), term, np.uint32)
        if self.outer and term.level < self.level:
            return self.outer.words(term)[self.entry]
        if term.opcode == "index":
            return self.index.astype(np.uint32)
        if term.opcode == "noise":
            return _NOISE[: len(self.index)]
        return evaluate(term.opcode, *map(self.words, term.args))
