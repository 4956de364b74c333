"""A linear combination of a program's values."""

from __future__ import annotations

from collections.abc import Hashable
from typing import NamedTuple

from pir.graph.program.nodes import Value


class Form(NamedTuple):
    """`offset` plus each atom times its factor."""

    terms: dict[Value, int]
    offset: int = 0

    def plus(self, other: Form, times: int = 1) -> Form:
        terms = dict(self.terms)
        for atom, factor in other.terms.items():
            terms[atom] = terms.get(atom, 0) + factor * times
            if not terms[atom]:
                del terms[atom]
        return Form(terms, self.offset + other.offset * times)

    def scaled(self, factor: int) -> Form:
        return Form({}).plus(self, factor)

    def shifted(self, by: int) -> Form:
        return Form(self.terms, self.offset + by)

    def replacing(self, atom: Value, by: Form) -> Form:
        rest = Form({a: f for a, f in self.terms.items() if a is not atom}, self.offset)
        return rest.plus(by, self.terms.get(atom, 0))

    def key(self) -> Hashable:
        return frozenset(self.terms.items()), self.offset
