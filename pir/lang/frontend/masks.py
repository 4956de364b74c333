"""Tells whether two masks are surely the same, as in `a[a > 0] = 1 / a[a > 0]`."""

from __future__ import annotations

from collections.abc import Hashable

from pir.graph.program.nodes import Const, Index, Load, Op, Reduce, Store, Term, Value
from pir.lang.frontend.ledger import Ledger
from pir.lang.frontend.values import Mask

Given = frozenset[tuple[Value, int]]  # the numbers of the indices of the nests around a value


def are_the_same(ledger: Ledger, first: Mask, second: Mask) -> bool:
    numbering = _Numbering(ledger)
    stores = (ledger.stores[mask.flags.memory] for mask in (first, second))
    keys = [[numbering.stored(store, [-1]) for store, _ in each] for each in stores]
    return first.flags.memory.shape == second.flags.memory.shape and keys[0] == keys[1]


class _Numbering:
    """Gives values the same number if they are worked out alike from the same elements."""

    def __init__(self, ledger: Ledger) -> None:
        self.ledger = ledger
        self.numbers: dict[Hashable, int] = {}
        self.found: dict[tuple[Value, Given, int], int] = {}

    def stored(self, store: Store, indices: list[int], depth: int = 0) -> int:
        return self.number(store.value, frozenset(zip(store.indices, indices, strict=True)), depth)

    def number(self, value: Value, given: Given, depth: int) -> int:
        if (value, given, depth) not in self.found:
            number = None if isinstance(value, Const) else dict(given).get(value)
            self.found[value, given, depth] = (
                self._new(value, given, depth) if number is None else number
            )
        return self.found[value, given, depth]

    def _new(self, value: Value, given: Given, depth: int) -> int:
        key: Hashable = value.bits if isinstance(value, Const) else value
        if isinstance(value, Op | Load | Reduce):
            operands = [self.number(operand, given, depth) for operand in value.operands()]
        if isinstance(value, Op):
            key = value.opcode, *operands
        elif isinstance(value, Load) and (which := self.ledger.choices.get(value.memory)):
            stores = self.ledger.stores[value.memory]
            key = which, *(self.stored(store, operands, depth) for store, _ in stores)
        elif isinstance(value, Load) and (version := self.ledger.versions.get(value)):
            store = self.ledger.only_store(value.memory, version)
            if store and all(isinstance(index, Const | Index) for index in store.indices):
                return self.stored(store, operands, depth)
            key = value.memory, version, *operands
        elif isinstance(value, Reduce) and isinstance(term := value.body[-1], Term):
            own = [self._of(("index", depth, axis)) for axis in range(len(value.indices))]
            inside = given | frozenset(zip(value.indices, own, strict=True))
            key = "reduce", value.opcode, self.number(term.value, inside, depth + 1), *operands
        return self._of(key)

    def _of(self, key: Hashable) -> int:
        return self.numbers.setdefault(key, len(self.numbers))
