"""Works out, on the finished program, who reads and writes each FIFO.

Tasks that get at the same time are different readers, and each sees every element. Code that
has a FIFO to itself gets for all of its readers, so that what runs next goes on from there.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

from pir.errors import CompileError
from pir.graph.program.build import Builder, constant, known, new_carry
from pir.graph.program.nodes import (
    Access,
    Alloc,
    Block,
    If,
    Joined,
    Load,
    Loop,
    Memory,
    Parallel,
    Statement,
    Store,
    Task,
    Value,
    walk,
)
from tungsten.number_types import I32

T = TypeVar("T")


class _Demand(NamedTuple):
    peak: int = 0  # how many tasks use one end of a FIFO at the same time
    kept: int = 0  # how many of them are daemons, which go on after the code at hand


@dataclass
class _End:
    """The puts or the gets of one FIFO."""

    accesses: list[Access] = field(default_factory=list)
    # By the `id` of a block or a list of tasks: the members that are, or hold, an access.
    holders: dict[int, dict[Any, None]] = field(default_factory=dict)

    def among(self, members: list[T]) -> list[T]:
        return list(self.holders.get(id(members), ()))

    def demand(self, block: Block) -> _Demand:
        peak = kept = 0
        for statement in self.among(block):
            if isinstance(statement, Parallel):
                parts = [self.task_demand(task) for task in self.among(statement.tasks)]
                inner = _Demand(*map(sum, zip(*parts, strict=True)))
            else:
                parts = [self.demand(inner) for inner in statement.blocks()] or [_Demand(1)]
                inner = _Demand(*map(max, zip(*parts, strict=True)))
            peak, kept = max(peak, kept + inner.peak), kept + inner.kept
        return _Demand(peak, kept)

    def task_demand(self, task: Task) -> _Demand:
        demand = self.demand(task.body)
        return _Demand(demand.peak, demand.peak) if task.daemon else demand

    def share(
        self, block: Block, pool: list[int], found: dict[Load | Memory, list[int]]
    ) -> list[int]:
        """Gives each get in a block its readers from `pool`. Returns those no daemon has kept."""
        for statement in self.among(block):
            if isinstance(statement, Load):
                found[statement] += pool
                _read_for_all(block, statement, pool)
            elif isinstance(statement, Parallel):
                pool = self._share_among(self.among(statement.tasks), pool, found)
            else:
                left = [self.share(inner, pool, found) for inner in statement.blocks()]
                pool = [reader for reader in pool if all(reader in rest for rest in left)]
        return pool

    def _share_among(
        self, tasks: list[Task], pool: list[int], found: dict[Load | Memory, list[int]]
    ) -> list[int]:
        demands = [(task, self.task_demand(task)) for task in tasks]
        spare = len(pool) - sum(demand.peak for _, demand in demands)
        left = []
        for task, demand in demands:
            count = demand.peak
            if demand.peak > demand.kept:
                count, spare = count + spare, 0
            rest = self.share(task.body, pool[:count], found)
            left += [] if task.daemon else rest
            pool = pool[count:]
        return left + pool


def _read_for_all(block: Block, load: Load, readers: list[int]) -> None:
    load.reader = readers[0]
    if readers[1:] and not load.peek:
        after = block.index(load) + 1
        block[after:after] = [
            Load(memory=load.memory, type=load.type, reader=reader, loc=load.loc)
            for reader in readers[1:]
        ]


def connect_fifos(body: Block, found: dict[Load | Memory, list[int]]) -> None:
    """Numbers the readers, in the program and in the lists of `found`, and checks the writers."""
    puts: dict[Memory, _End] = {}
    gets: dict[Memory, _End] = {}
    homes: list[tuple[Memory, Block, bool]] = []

    def survey(block: Block, outer: list[tuple[int, Statement | Task]]) -> None:
        for statement in block:
            path = [*outer, (id(block), statement)]
            if isinstance(statement, Alloc) and statement.memory.space == "fifo":
                puts[statement.memory], gets[statement.memory] = _End(), _End()
                homes.append((statement.memory, block, any(isinstance(s, Loop) for _, s in path)))
            elif isinstance(statement, Access) and statement.memory.space == "fifo":
                end = (puts if isinstance(statement, Store) else gets)[statement.memory]
                end.accesses.append(statement)
                for members, holder in path:
                    end.holders.setdefault(members, {})[holder] = None
            elif isinstance(statement, Parallel):
                for task in statement.tasks:
                    survey(task.body, [*path, (id(statement.tasks), task)])
            else:
                for inner in statement.blocks():
                    survey(inner, path)

    survey(body, [])
    for fifo, block, repeats in homes:
        if puts[fifo].demand(block).peak > 1:
            first, last = puts[fifo].accesses[0], puts[fifo].accesses[-1]
            raise CompileError(
                f"two tasks put into the FIFO `{fifo.name}` at once, here and at line "
                f"{first.loc.line}; give each its own FIFO",
                *last.loc,
            )
        found[fifo] += range(max(1, gets[fifo].demand(block).peak))
        gets[fifo].share(block, found[fifo], found)
        if repeats:
            _drain(fifo, block, found[fifo])


def _drain(fifo: Memory, block: Block, readers: list[int]) -> None:
    """A FIFO made in a loop starts each iteration empty, so its block takes what is left."""

    def is_put(statement: Statement) -> bool:
        return isinstance(statement, Store) and statement.memory is fifo

    for reader in readers:

        def is_get(statement: Statement, reader: int = reader) -> bool:
            if not isinstance(statement, Load) or statement.peek:
                return False
            return statement.memory is fifo and statement.reader == reader

        trips = _trips(block, is_put)
        if trips is not None and trips == _trips(block, is_get):
            continue
        put, got = (count_runs(block, wanted, constant(0)) for wanted in (is_put, is_get))
        builder = Builder(block, fifo.loc)
        loop = builder.counted_loop(builder.op("isub", put, got), "leftover")
        Builder(loop.body, fifo.loc).emit(Load(memory=fifo, type=fifo.dtype.word, reader=reader))


def _trips(block: Block, wanted: Callable[[Statement], bool]) -> Counter[Hashable] | None:
    """The bounds of the loops around each wanted statement, or None if one is conditional."""
    trips: Counter[Hashable] = Counter()
    for statement in block:
        if wanted(statement):
            trips[()] += 1
        for inner in statement.blocks():
            nested = _trips(inner, wanted)
            if nested is None:
                return None
            if isinstance(statement, Parallel):
                trips += nested
            elif isinstance(statement, Loop) and statement.stop is not None:
                bounds = statement.start, statement.stop, statement.step
                key = tuple(bound if known(bound) is None else known(bound) for bound in bounds)
                trips += Counter({(key, rest): count for rest, count in nested.items()})
            elif nested:
                return None
    return trips


def count_runs(block: Block, wanted: Callable[[Statement], bool], total: Value) -> Value:
    """Adds code to a block that counts the wanted statements as they run, on from `total`."""
    for statement in list(block):
        if not any(map(wanted, walk([statement]))):
            continue
        builder = Builder(block, statement.loc)
        if isinstance(statement, Loop):
            carry = new_carry(statement, constant(0), I32, "count")
            carry.next = count_runs(statement.body, wanted, carry)
            parts: list[Value] = [carry.final]
        elif isinstance(statement, If):
            then, otherwise = (
                count_runs(inner, wanted, constant(0)) for inner in statement.blocks()
            )
            joined = Joined(type=I32, loc=statement.loc, then=then, otherwise=otherwise)
            statement.joins.append(joined)
            parts = [joined]
        else:
            parts = [count_runs(inner, wanted, constant(0)) for inner in statement.blocks()]
        for part in parts or [constant(1)]:
            total = builder.offset(total, part)
    return total
