"""Linear forms of integer values, and the ranges that they can take."""

from __future__ import annotations

from collections.abc import Callable

from pir.graph.program.build import known, signed
from pir.graph.program.form import Form
from pir.graph.program.nodes import Access, Block, Const, Index, Load, Loop, Nest, Op, Value, walk
from tungsten.number_types import BOOLEAN, F32, NumberType
from tungsten.ops import OPS

INT_MIN, INT_MAX = -(2**31), 2**31 - 1
ANY_WORD = (INT_MIN, INT_MAX)

_MOST_TERMS = 8  # longer sums stay opaque, which keeps unrolled code linear to analyse
_MOST_CANDIDATES = 8


class Facts:
    """What is known of the values in a block. Forms hold modulo 2**32; ranges are signed."""

    def __init__(self, block: Block | None = None) -> None:
        self.loops: dict[Value, Loop] = {}  # by index
        self._forms: dict[Value, Form] = {}
        self._ranges: dict[Value, tuple[int, int]] = {}
        self._heights: dict[Value, int] = {}
        for statement in walk(block or []):
            if isinstance(statement, Loop | Nest):
                self.enter(statement)

    def enter(self, statement: Loop | Nest) -> None:
        for loop in statement.loops() if isinstance(statement, Nest) else [statement]:
            self.loops[loop.index] = loop

    def assume(self, atom: Value, low: int, high: int) -> None:
        self._ranges[atom] = low, high

    def form(self, value: Value) -> Form:
        if value not in self._forms:
            if isinstance(value, Const):
                form: Form | None = Form({}, signed(value.bits))
            else:
                form = self.form_of(value.opcode, value.args) if isinstance(value, Op) else None
            self._forms[value] = form or Form({value: 1})
        return self._forms[value]

    def form_of(self, opcode: str, args: list[Value]) -> Form | None:
        """The form of an operation's result, if it is linear."""
        if opcode not in ("iadd", "isub", "imul", "imad", "shl"):
            return None
        a, b = self.form(args[0]), self.form(args[1])
        if opcode in ("iadd", "isub"):
            form = a.plus(b, 1 if opcode == "iadd" else -1)
        elif opcode == "shl":
            if b.terms or not 0 <= b.offset < 31:
                return None
            form = a.scaled(1 << b.offset)
        elif a.terms and b.terms:
            return None
        else:
            form = a.scaled(b.offset) if a.terms else b.scaled(a.offset)
            if opcode == "imad":
                form = form.plus(self.form(args[2]))
        if len(form.terms) > _MOST_TERMS or any(abs(f) >= 2**28 for f in form.terms.values()):
            return None
        return Form(form.terms, signed(form.offset))

    def exact(self, value: Value) -> Form:
        """A form that equals the value's signed word, with no wrapping."""
        return Form({value: 1}) if self.range(value) == ANY_WORD else self.form(value)

    def range(self, value: Value) -> tuple[int, int]:
        if value not in self._ranges:
            form = self.form(value)
            if value in form.terms:
                low, high = self._atom_range(value)
            else:
                low, high = self.lowest(form), self.highest(form)
            self._ranges[value] = (low, high) if low >= INT_MIN and high <= INT_MAX else ANY_WORD
        return self._ranges[value]

    def within(self, value: Value, limit: int) -> bool:
        low, high = self.range(value)
        return low >= 0 and high < limit

    def stays_inside(self, access: Access) -> bool:
        return all(map(self.within, access.indices, access.memory.shape))

    def highest(self, form: Form) -> int:
        return min(top.offset for top in self.ceilings(form, lambda _: False))

    def lowest(self, form: Form) -> int:
        return -self.highest(form.scaled(-1))

    def ceilings(self, form: Form, keep: Callable[[Value], bool]) -> list[Form]:
        """Forms over the kept atoms alone, each of them at least `form`."""
        done: list[Form] = []
        pending = [form]
        while pending:
            form = pending.pop()
            loose = [atom for atom in form.terms if not keep(atom)]
            if not loose:
                done.append(form)
                continue
            # Bounds speak of lower atoms only, so the highest goes first and terms can cancel.
            atom = max(loose, key=self._height)
            upward = form.terms[atom] > 0
            bounds = self._symbolic_bounds(atom, upward)
            if not bounds or len(done) + len(pending) + len(bounds) > _MOST_CANDIDATES:
                bounds = [Form({}, self.range(atom)[upward])]
            pending += [form.replacing(atom, bound) for bound in bounds]
        return done

    def most_trips(self, loop: Loop) -> int | None:
        """An upper bound on the iterations of the source loop."""
        step = known(loop.step)
        if loop.stop is None or not step:
            return None
        last = self._one_sided(loop.stop, step > 0)
        span = last.plus(self._one_sided(loop.start, step < 0), -1).scaled(1 if step > 0 else -1)
        return max(0, -(-self.highest(span) // abs(step)))

    def by_firing(self, value: Value) -> Form:
        """The exact form, with each index standing for a count of its loop's steps from 0."""
        form = self.exact(value)
        counted = Form({}, form.offset)
        for atom, factor in form.terms.items():
            term = Form({atom: 1})
            if (loop := self.loops.get(atom)) and (step := known(loop.step)):
                steps = term.scaled(loop.stride if loop.lanes == 1 else 1).shifted(loop.skip)
                term = self.by_firing(loop.start).plus(steps, step)
            counted = counted.plus(term, factor)
        return counted

    def residue(self, form: Form, modulus: int) -> int | None:
        """`form % modulus` in lane 0, if it is the same in every firing of this copy."""
        while loose := [atom for atom, factor in form.terms.items() if factor % modulus]:
            atom = max(loose, key=self._height)
            loop = self.loops.get(atom)
            if loop is None or (step := known(loop.step)) is None:
                return None
            if form.terms[atom] * step * loop.stride % modulus:
                return None
            form = form.replacing(atom, self.exact(loop.start).shifted(loop.skip * step))
        return form.offset % modulus

    def _one_sided(self, value: Value, upward: bool) -> Form:
        """A form on one side of the value. Wrapping past the other side does not spoil it."""
        form = self.form(value)
        if self.range(value) != ANY_WORD or value in form.terms:
            return form
        safe = self.lowest(form) >= INT_MIN if upward else self.highest(form) <= INT_MAX
        return form if safe else Form({value: 1})

    def _symbolic_bounds(self, atom: Value, upward: bool) -> list[Form]:
        if atom not in self.form(atom).terms:
            return []
        if isinstance(atom, Op) and atom.opcode == ("imin" if upward else "imax"):
            return [self._one_sided(arg, upward) for arg in atom.args]
        loop = self.loops.get(atom)
        if loop is None or not (step := known(loop.step)):
            return []
        if upward != (step > 0):
            return [self._one_sided(loop.start, upward)]
        if loop.stop is None:
            return []
        if (indices := static_range(loop)) is not None:
            return [Form({}, indices[-1] if indices else indices.start)]
        return [self._one_sided(loop.stop, upward).shifted(-1 if upward else 1)]

    def _height(self, value: Value) -> int:
        if value not in self._heights:
            below = list(value.args) if isinstance(value, Op) else []
            if value in self.loops:
                below = list(self.loops[value].operands())
            self._heights[value] = 1 + max(map(self._height, below), default=0)
        return self._heights[value]

    def _atom_range(self, atom: Value) -> tuple[int, int]:
        if atom.type is BOOLEAN:
            return 0, 1
        if isinstance(atom, Load):
            return _stored_range(atom.memory.dtype)
        if isinstance(atom, Index):
            lows = [self.lowest(bound) for bound in self._symbolic_bounds(atom, False)]
            highs = [self.highest(bound) for bound in self._symbolic_bounds(atom, True)]
            return max([INT_MIN, *lows]), min([INT_MAX, *highs])
        if isinstance(atom, Op) and atom.type is not F32:
            return _op_range(atom.opcode, [self.range(arg) for arg in atom.args])
        return ANY_WORD


def _stored_range(dtype: NumberType) -> tuple[int, int]:
    return dtype.limits if dtype.is_narrow and dtype.limits else ANY_WORD


def _op_range(opcode: str, args: list[tuple[int, int]]) -> tuple[int, int]:
    (low, high), (other_low, other_high) = args[0], args[-1]
    by_constant = other_low == other_high
    match opcode:
        case "mov":
            return low, high
        case "imin":
            return min(low, other_low), min(high, other_high)
        case "imax":
            return max(low, other_low), max(high, other_high)
        case "select":
            return min(args[1][0], other_low), max(args[1][1], other_high)
        case "imul":
            corners = [a * b for a in args[0] for b in args[1]]
            return min(corners), max(corners)
        case "and" if low >= 0 or other_low >= 0:
            return 0, min(top for bottom, top in args if bottom >= 0)
        case "or" | "xor" if low >= 0 and other_low >= 0:
            return 0, (1 << max(high, other_high).bit_length()) - 1
        case "imod" | "umod" if other_low >= 0:
            return 0, max(0, other_high - 1)
        case "idiv" if by_constant and other_low > 0:
            return low // other_low, high // other_low
        case "sshr" if by_constant and 0 <= other_low < 32:
            return low >> other_low, high >> other_low
        case "ushr" if by_constant and 0 < other_low < 32:
            return 0, (high if low >= 0 else 2**32 - 1) >> other_low
        case "sext8" | "sext16":
            return _stored_range(NumberType[OPS[opcode].function])
    return ANY_WORD


def static_range(loop: Loop) -> range | None:
    """The indices of the source loop, if its bounds are constants."""
    start, stop, step = known(loop.start), known(loop.stop), known(loop.step)
    if start is None or stop is None or step is None:
        return None
    return range(start, stop, step) if step else range(0)


def static_firings(loop: Loop) -> int | None:
    """How often this hardware loop runs its body, if that never varies."""
    indices = static_range(loop)
    if indices is None or loop.enable is not None:
        return None
    return len(range(loop.skip, len(indices), loop.stride))
