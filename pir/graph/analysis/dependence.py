"""Which executions of two memory accesses can touch the same element."""

from collections.abc import Iterable
from itertools import product
from math import gcd

from pir.graph.analysis.affine import ANY_WORD, Facts
from pir.graph.analysis.flat import division
from pir.graph.analysis.scopes import Scopes
from pir.graph.program.build import known
from pir.graph.program.form import Form
from pir.graph.program.nodes import Access, Loop, Op, Program, Value

Subscripts = list[tuple[Form, Form]]  # per axis, the index of one access and of the other

_LEAP = 2**16  # an index that moves further at each iteration soon wraps round


class Dependences:
    """Conservative: it may report an overlap that cannot happen.

    It assumes only that an index does not leave its memory in small steps, while its access is
    disabled, and go all the way round the 2**32 words to come back in.
    """

    def __init__(self, program: Program) -> None:
        self.scopes = Scopes(program)
        self.facts = Facts(program.body)
        self._extremes: dict[tuple[object, int, Value | None], tuple[list[Form], list[Form]]] = {}

    def lie_apart(self, first: Access, second: Access) -> bool:
        """A quick test: on some axis, the ranges of their indices have no value in common."""
        ranges = zip(*(map(self.facts.range, a.indices) for a in (first, second)), strict=True)
        return any(a[1] < b[0] or b[1] < a[0] for a, b in ranges)

    def never_meet(self, first: Access, second: Access) -> bool:
        """Whether they lie apart or, as the copies of a loop do, interleave on some axis."""
        pairs = zip(*(map(self.facts.by_firing, a.indices) for a in (first, second)), strict=True)
        return self.lie_apart(first, second) or any(self._gcd_test(a, b) is None for a, b in pairs)

    def subscripts(self, first: Access, second: Access) -> Subscripts:
        pairs = zip(*([*a.indices, *_dividends(a)] for a in (first, second)), strict=True)
        forms = [(self._form(a, first), self._form(b, second)) for a, b in pairs if a and b]
        return forms + [pair for a, b in forms for pair in self._unflattened(a, b)]

    def _form(self, index: Value, access: Access) -> Form:
        """The index's form, unless it leaps out of the memory and may wrap back in."""
        form, furthest = self.facts.form(index), max(_LEAP, *access.memory.shape)
        for atom, factor in form.terms.items():
            loop = self.facts.loops.get(atom)
            step = (loop and known(loop.step)) or 1
            if abs(factor * step) > furthest and self.facts.range(index) == ANY_WORD:
                return Form({index: 1})
        return form

    def _unflattened(self, a: Form, b: Form) -> Subscripts:
        """Rows and columns, if both are `row * length + column` with one run-time length."""
        for length, (row, column) in self._rows(a).items():
            if other := self._rows(b).get(length):
                return [(row, other[0]), (column, other[1])]
        return []

    def _rows(self, form: Form) -> dict[Value, tuple[Form, Form]]:
        found = {}
        for atom, factor in form.terms.items():
            if factor == 1 and isinstance(atom, Op) and atom.opcode == "imul":
                column = form.plus(Form({atom: 1}), -1)
                for row, length in (atom.args, atom.args[::-1]):
                    over = self.facts.highest(column.plus(self.facts.exact(length), -1))
                    argument = known(length) is None and not self.scopes.variance(length)
                    if argument and over < 0 <= self.facts.lowest(column):
                        found[length] = self.facts.form(row), column
        return found

    def overlap(self, subscripts: Subscripts, depth: int) -> bool:
        """Whether they can meet within one iteration of the `depth` loops around both."""
        return all(
            self.facts.highest(top.plus(bottom, -1)) >= 0
            for pair in subscripts
            for _, top, bottom in self._crossings(pair, depth + 1, None)
        )

    def never_ahead(self, subscripts: Subscripts, leader: Loop, follower: Loop) -> bool:
        """Whether no iteration of the follower meets one of the leader that has a higher index.

        They are around the first access and the second, and count up. The follower is the
        outermost loop that the two do not share.
        """
        level = self.scopes.depth(follower) + 1
        for a, b in subscripts:
            bottoms = self._bounds(a, level, leader.index)[1]
            tops = self._bounds(b, level, follower.index)[0]
            for bottom, top in product(bottoms, tops):
                slope = bottom.terms.get(leader.index, 0) * (known(leader.step) or 0)
                lead = bottom.plus(top.replacing(follower.index, Form({leader.index: 1})), -1)
                steady = leader.index not in lead.terms
                if slope > 0 and steady and self.facts.lowest(lead) + slope > 0:
                    return True
        return False

    def row_for_row(self, subscripts: Subscripts, leader: Loop, follower: Loop) -> bool:
        """Whether the iterations of two such loops meet only where their indices are equal."""
        level = self.scopes.depth(follower) + 1
        return any(
            leader.index in a.terms
            and a.replacing(leader.index, Form({follower.index: 1})) == b
            and all(atom is leader.index or self.scopes.variance(atom) < level for atom in a.terms)
            for a, b in subscripts
        )

    def distance(self, first: Access, subscripts: Subscripts, level: int) -> int | None:
        """The fewest iterations of loop number `level` from `first` to a later meeting.

        Outer loops stay in one iteration. None means that no later iteration meets it.
        """
        loop = self.scopes.places[first].loops[level - 1]
        step, trips = known(loop.step), self.facts.most_trips(loop)
        nearest, farthest = 1, 2**32 if trips is None else trips - 1
        for a, b in subscripts:
            if step is None:
                steady = all(t is loop.index or self.scopes.variance(t) < level for t in a.terms)
                if a == b and loop.index in a.terms and steady and loop.stop is not None:
                    return None
                continue
            for later_on_top, top, bottom in self._crossings((a, b), level, loop.index):
                # They meet only if gap + slope * distance >= 0.
                gap = self.facts.highest(top.plus(bottom, -1))
                later = top if later_on_top else bottom.scaled(-1)
                slope = later.terms.get(loop.index, 0) * step
                if slope > 0:
                    nearest = max(nearest, -(gap // slope))
                elif slope < 0:
                    farthest = min(farthest, gap // -slope)
                elif gap < 0:
                    return None
        for a, b in subscripts if step is not None else ():
            if (wait := self._gcd_test(a, b, level, loop, nearest)) is None:
                return None
            nearest += wait
        return nearest if nearest <= farthest and self.overlap(subscripts, level - 1) else None

    def _gcd_test(
        self, a: Form, b: Form, level: int = 0, loop: Loop | None = None, distance: int = 0
    ) -> int | None:
        """How many iterations of `loop` further than `distance` two indices can first be equal.

        Their difference is `gap + slope * distance`, plus an unknown multiple of `modulus` from
        all else that varies at `level` or deeper. None means that they are never equal.
        """
        index = loop.index if loop else None
        slope = b.terms.get(loop.index, 0) * (known(loop.step) or 0) if loop else 0
        difference = b.plus(a, -1)
        moving = (
            factor
            for atom, factor in (*a.terms.items(), *b.terms.items())
            if atom is not index and self.scopes.variance(atom) >= level
        )
        modulus = gcd(*difference.terms.values(), *moving)
        if modulus < 2:
            return 0
        gap, common = difference.offset + slope * distance, gcd(slope, modulus)
        if gap % common:
            return None
        period = modulus // common
        return -gap // common * pow(slope // common, -1, period) % period

    def _crossings(
        self, pair: tuple[Form, Form], level: int, index: Value | None
    ) -> Iterable[tuple[bool, Form, Form]]:
        """Upper bounds of one index with lower bounds of the other; True if the second is upper."""
        (tops, bottoms), (later_tops, later_bottoms) = (
            self._bounds(form, level, index) for form in pair
        )
        yield from ((False, top, bottom) for top in tops for bottom in later_bottoms)
        yield from ((True, top, bottom) for top in later_tops for bottom in bottoms)

    def _bounds(self, form: Form, level: int, index: Value | None) -> tuple[list[Form], list[Form]]:
        key = form.key(), level, index
        if key not in self._extremes:

            def keep(atom: Value) -> bool:
                return atom is index or self.scopes.variance(atom) < level

            bottoms = [top.scaled(-1) for top in self.facts.ceilings(form.scaled(-1), keep)]
            self._extremes[key] = self.facts.ceilings(form, keep), bottoms
        return self._extremes[key]


def _dividends(access: Access) -> list[Value | None]:
    """For each two neighbouring axes, `k` if they are `k // n, k % n` and n is the row length."""
    divisions = map(division, access.indices, access.indices[1:])
    return [
        found[0] if found and found[1] == length else None
        for found, length in zip(divisions, access.memory.shape[1:], strict=True)
    ]
