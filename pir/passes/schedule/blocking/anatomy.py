"""Takes a nest apart into its axes, the operands that it reads, and the core that joins them.

In `c[i, j] = sum(2 * a[i, k] * b[k, j]) + d[j]`, the operands are `2 * a[i, k]` and `b[k, j]`. Each
lacks an axis, and so can be reused along it. The core is their product, and the rest is the end.
"""

from collections import Counter
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

from pir.graph.analysis.affine import Facts
from pir.graph.program.build import known
from pir.graph.program.form import Form
from pir.graph.program.nodes import (
    Access,
    Block,
    Const,
    Index,
    Load,
    Nest,
    Op,
    Param,
    Reduce,
    Statement,
    Store,
    Term,
    Value,
    walk,
)
from pir.passes.schedule.lanes import lane_step

_LONGEST = 1 << 30  # an axis that may be longer has no known bound
_SUMS_OF_PRODUCTS = {"fadd": "fmul", "iadd": "imul"}


class Axis(NamedTuple):
    variable: Index
    extent: int  # or the most that it is expected to be
    reduces: bool
    length: Value | None  # if only the run knows it


class Reading(NamedTuple):
    """One value that the core takes from an operand."""

    value: Value
    statements: Block  # that work it out
    axes: tuple[int, ...]  # on which it depends
    shifts: dict[int, Form]  # by axis: how far into the operand's halo it lies


@dataclass(eq=False)
class Operand:
    """A window has several readings, or one that slides: `x[i - 1]` and `x[i + 1]`, `x[i + k]`."""

    readings: list[Reading]
    axes: tuple[int, ...]  # of a tile of it; the last is that along which it is best fetched
    halo: dict[int, int]  # by axis: how much longer a tile is than the points that it serves

    @property
    def loads(self) -> list[Load]:
        return [each for each in self.readings[0].statements if isinstance(each, Load)]

    @property
    def is_stageable(self) -> bool:
        return bool(self.axes and self.loads)


class Anatomy:
    def __init__(self, nest: Nest, facts: Facts) -> None:
        """For a nest that `is_regular`."""
        self.nest, self.facts = nest, facts
        self.end: Block = [nest] if isinstance(nest, Reduce) else nest.body
        self.reduce = next((each for each in self.end if isinstance(each, Reduce)), None)
        self.axes = [
            Axis(index, most, part is self.reduce, extent if known(extent) is None else None)
            for part in dict.fromkeys(filter(None, [nest, self.reduce]))
            for index, most, extent in zip(part.indices, part.most, part.extents, strict=True)
        ]
        self.numbers: dict[Value, int] = {axis.variable: n for n, axis in enumerate(self.axes)}
        self.parallel = tuple(n for n, axis in enumerate(self.axes) if not axis.reduces)
        self.reducing = tuple(n for n, axis in enumerate(self.axes) if axis.reduces)
        self.inside = list(walk(nest.body))
        self.steps = {
            access: [lane_step(access, axis.variable, facts) for axis in self.axes]
            for access in self.inside
            if isinstance(access, Access)
        }
        self.in_range: set[Statement] = {each for each in self.steps if facts.stays_inside(each)}
        last = (self.reduce or nest).body[-1]
        assert isinstance(last, Term | Store)
        self.root = last.value

        self._axes = {index: frozenset([n]) for index, n in self.numbers.items()}
        for statement in self.inside:
            if isinstance(statement, Op | Load):
                self._axes[statement] = self._axes_of(statement.operands())
        self.addressing = set(self.needed_for(i for access in self.steps for i in access.indices))
        self.core, values = self._core()
        self.operands = self._operands(values)
        self.end_axes = self._fetch_order(self.parallel, self.end)
        self.may_pad_sums = self._zeros_add_nothing()

    def reuses(self, operand: Operand) -> bool:
        return len(operand.axes) < len(self.axes) or bool(operand.halo)

    def _axes_of(self, values: Iterable[Value]) -> frozenset[int]:
        return frozenset().union(*(self._axes.get(value, ()) for value in values))

    def needed_for(self, values: Iterable[Value]) -> Block:
        wanted: set[object] = set(values)
        for statement in reversed(self.inside):
            if statement in wanted:
                wanted.update(statement.operands())
        return [statement for statement in self.inside if statement in wanted]

    def _core(self) -> tuple[list[Op], list[Value]]:
        """The operations that depend on every axis, and the values that they start from."""
        wanted, core = {self.root: None}, []
        for op in reversed(self.inside):
            if isinstance(op, Op) and op in wanted and len(self._axes[op]) == len(self.axes):
                core.append(op)
                del wanted[op]
                wanted |= dict.fromkeys(op.args)
        return core[::-1], [value for value in wanted if value in self._axes]

    def _operands(self, values: list[Value]) -> list[Operand]:
        groups: dict[Hashable, list[Value]] = {}
        for value in values:
            groups.setdefault(self._window_of(value), []).append(value)
        return [self._operand(group) for group in groups.values()]

    def _leaders(self, value: Value) -> dict[int, Form]:
        """For a plain load: the indices that a window may move in, by the axis that leads each."""
        if not isinstance(value, Load) or value.enable:
            return {}
        forms = [self.facts.form(index) for index in value.indices]
        atoms = Counter(atom for form in forms for atom in form.terms if atom in self._axes)
        if any(atom not in self.numbers or count > 1 for atom, count in atoms.items()):
            return {}
        leaders = {}
        for form in forms:
            plain = [
                self.numbers[a] for a, factor in form.terms.items() if a in atoms and factor == 1
            ]
            moving = [self.axes[self.numbers[atom]] for atom in form.terms if atom in atoms]
            if len(moving) > 1 and any(axis.length for axis in moving):
                continue
            if parallel := [n for n in plain if n in self.parallel]:
                leader = max(parallel, key=lambda n: self.axes[n].extent)
                # In `x[128 * i + j]`, with j below 128, nothing overlaps.
                steps = [abs(factor) for atom, factor in form.terms.items() if atom in atoms]
                if len(steps) == 1 or max(steps) < self.axes[leader].extent:
                    leaders[leader] = form
        return leaders

    def _window_of(self, value: Value) -> Hashable:
        if not (isinstance(value, Load) and (leaders := self._leaders(value))):
            return value
        forms = map(self.facts.form, value.indices)
        corner = (form.shifted(-form.offset * (form in leaders.values())) for form in forms)
        return value.memory, *(form.key() for form in corner)

    def _operand(self, group: list[Value]) -> Operand:
        readings = [
            Reading(value, self.needed_for([value]), tuple(sorted(self._axes[value])), {})
            for value in group
        ]
        halo, axes = {}, set(readings[0].axes)
        for axis in self._leaders(group[0]):
            forms = [self._leaders(value)[axis] for value in group]
            sliding = {a: n for a, n in forms[0].terms.items() if self.numbers.get(a, axis) != axis}
            shifts = [Form(sliding, form.offset) for form in forms]
            lowest = min(map(self.facts.lowest, shifts))
            if extra := max(map(self.facts.highest, shifts)) - lowest:
                halo[axis] = extra
                axes -= {self.numbers[atom] for atom in sliding}
                for reading, shift in zip(readings, shifts, strict=True):
                    reading.shifts[axis] = shift.shifted(-lowest)
        return Operand(readings, self._fetch_order(axes, readings[0].statements), halo)

    def _fetch_order(self, axes: Iterable[int], statements: Block) -> tuple[int, ...]:
        """The axes, with last the one along which these statements move least in memory."""
        steps = [self.steps[each] for each in statements if isinstance(each, Access)]

        def stride(axis: int) -> float:
            moves = (step[axis] for step in steps if step[axis] != 0)
            return max((float("inf") if move is None else abs(move) for move in moves), default=2)

        return tuple(sorted(sorted(axes), key=stride, reverse=True))

    def _zeros_add_nothing(self) -> bool:
        """Whether the terms past the end of a reducing axis vanish, once the operands there do."""
        product = self.reduce and _SUMS_OF_PRODUCTS.get(self.reduce.opcode)
        factors = [arg for op in self.core for arg in op.args] or [self.root]
        return (
            bool(product)
            and all(op.opcode == product for op in self.core)
            and all(self._axes_of([x]) >= set(self.reducing) for x in factors)
            and not any(operand.halo for operand in self.operands)
        )


def _is_steady(value: Value) -> bool:
    return isinstance(value, Const | Param) or (
        isinstance(value, Op) and all(map(_is_steady, value.args))
    )


def is_regular(nest: Nest) -> bool:
    """Whether its shape follows from the arguments, and it has one store and one sum at most."""
    reductions = [each for each in walk([nest]) if isinstance(each, Reduce)]
    (*statements, last), inside = nest.body, set[object](walk(nest.body))

    def is_plain(statement: Statement) -> bool:
        return isinstance(statement, Op | Load | Reduce | Term)

    return (
        nest.par is None
        and len(reductions) <= 1
        and all(each.opcode != "fmul" and (each is nest or not each.enable) for each in reductions)
        and all(_is_steady(x) for each in (nest, *reductions) for x in each.extents)
        and all(0 < most < _LONGEST for each in (nest, *reductions) for most in each.most)
        and not any(x in inside for each in reductions for x in each.extents)
        and all(map(is_plain, walk(statements)))
        and isinstance(last, Term | Store)
    )
