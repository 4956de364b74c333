"""How many elements each link should carry, wherever the arguments alone decide that."""

from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

from pir.graph.analysis.scopes import Loops
from pir.graph.blueprint import Counts, Formula, Repeat
from pir.graph.program.nodes import Const, Loop, Op, Param, Program, Value
from tungsten.netlist import Operand
from tungsten.runtime.lanes import evaluate

_CHUNK = 2**15  # outer iterations worked out at once
_MOST_ROWS = 2**24  # beyond this, counting would take longer than it is worth

Numbers = NDArray[np.int64]
Rows = dict[str, NDArray[np.uint32]]


class CountsBuilder:
    def __init__(self, program: Program) -> None:
        self.counts = Counts()
        scalars = [p for p in program.parameters if isinstance(p, Param)]
        self._names: dict[Value, str | None] = {p: f"arg{n}" for n, p in enumerate(scalars)}
        self._repeats: dict[Loop, int | None] = {}

    def expect(self, link: int, nests: Sequence[Loops]) -> None:
        """The link carries an element for each iteration of each nest."""
        repeats = [self._repeat(nest) if nest else None for nest in nests]
        if all(repeat is not None or not nest for repeat, nest in zip(repeats, nests, strict=True)):
            self.counts.links[link] = repeats

    def _repeat(self, nest: Loops) -> int | None:
        loop = nest[-1]
        if loop not in self._repeats:
            self._repeats[loop] = None
            parent = self._repeat(nest[:-1]) if len(nest) > 1 else None
            start, stop, step = map(self._operand, (loop.start, loop.stop, loop.step))
            enable = 1 if loop.enable is None else self._operand(loop.enable)
            if start is None or stop is None or step is None or enable is None:
                return None
            if parent is not None or len(nest) == 1:
                self._repeats[loop] = number = len(self.counts.repeats)
                self._names[loop.index] = index = f"i{number}"
                self.counts.repeats.append(
                    Repeat(
                        parent=parent,
                        index=index,
                        start=start,
                        stop=stop,
                        step=step,
                        enable=enable,
                        skip=loop.skip,
                        stride=loop.stride,
                    )
                )
        return self._repeats[loop]

    def _operand(self, value: Value | None) -> Operand | None:
        if value is None or isinstance(value, Const):
            return value.bits if value else None
        if value not in self._names and isinstance(value, Op):
            args = [arg for arg in map(self._operand, value.args) if arg is not None]
            self._names[value] = None
            if len(args) == len(value.args):
                self._names[value] = name = f"v{len(self.counts.formulas)}"
                self.counts.formulas.append(Formula(name=name, opcode=value.opcode, args=args))
        return self._names.get(value)


def expected_counts(counts: Counts, arguments: Sequence[int]) -> dict[int, int]:
    """By link, given the words of the scalar arguments. Counts that need others are left out."""
    iterations = cache(_Counter(counts, arguments).iterations)
    expected = {}
    for link, repeats in counts.links.items():
        parts = [1 if repeat is None else iterations(repeat) for repeat in repeats]
        if None not in parts:
            expected[link] = sum(filter(None, parts))
    return expected


class _TooLongError(Exception):
    pass


class _Counter:
    """Enumerates only the loops whose indices inner bounds use; the others just multiply."""

    def __init__(self, counts: Counts, arguments: Sequence[int]) -> None:
        self.repeats = counts.repeats
        self.formulas = {formula.name: formula for formula in counts.formulas}
        self.arguments = {f"arg{n}": bits % 2**32 for n, bits in enumerate(arguments)}
        self.rows_left = 0

    def iterations(self, number: int | None) -> int | None:
        chain: list[Repeat] = []
        while number is not None:
            chain.insert(0, self.repeats[number])
            number = chain[0].parent
        used: set[Operand] = set()
        pending = [v for r in chain for v in (r.start, r.stop, r.step, r.enable)]
        while pending:
            if (name := pending.pop()) not in used:
                used.add(name)
                pending += self.formulas[name].args if name in self.formulas else []
        known = {*self.arguments, *self.formulas, *(repeat.index for repeat in chain)}
        if any(isinstance(name, str) and name not in known for name in used):
            return None
        self.rows_left = _MOST_ROWS
        try:
            total = self._sum(chain, used, {}, np.ones(1))
        except _TooLongError:
            return None
        return int(total) if total < 2**53 else None

    def _sum(
        self, chain: list[Repeat], used: set[Operand], rows: Rows, weights: NDArray[np.float64]
    ) -> float:
        if not chain:
            return float(weights.sum())
        loop, *inner = chain
        values = dict(rows)
        start, stop, step, enable = (
            self._value(operand, values, len(weights)).view(np.int32).astype(np.int64)
            for operand in (loop.start, loop.stop, loop.step, loop.enable)
        )
        trips = -((start - stop) // np.where(step, step, 1)) * ((step != 0) & (enable != 0))
        firings = np.maximum(0, -((loop.skip - trips) // loop.stride))
        if loop.index not in used:
            return self._sum(inner, used, rows, weights * firings)
        total = 0.0
        for row, turn in self._enumerate(firings):
            index = start[row] + (loop.skip + turn * loop.stride) * step[row]
            spread = {name: column[row] for name, column in rows.items()}
            spread[loop.index] = index.astype(np.uint32)
            total += self._sum(inner, used, spread, weights[row])
        return total

    def _enumerate(self, firings: Numbers) -> Iterator[tuple[Numbers, Numbers]]:
        """Each firing's row, and its number within that row."""
        ends = np.cumsum(firings)
        self.rows_left -= int(ends[-1])
        if self.rows_left < 0:
            raise _TooLongError
        for first in range(0, int(ends[-1]), _CHUNK):
            numbers = np.arange(first, min(first + _CHUNK, int(ends[-1])))
            row = np.searchsorted(ends, numbers, side="right")
            yield row, numbers - (ends - firings)[row]

    def _value(self, operand: Operand, values: Rows, length: int) -> NDArray[np.uint32]:
        if isinstance(operand, int):
            return np.full(length, operand, np.uint32)
        if operand in self.arguments:
            return np.full(length, self.arguments[operand], np.uint32)
        if operand not in values:
            formula = self.formulas[operand]
            args = (self._value(arg, values, length) for arg in formula.args)
            values[operand] = evaluate(formula.opcode, *args)
        return values[operand]
