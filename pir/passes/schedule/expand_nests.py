"""Turns each nest into loops, with lanes on the axis that suits its accesses best."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from math import prod

from pir.graph.analysis.affine import Facts
from pir.graph.program.build import constant, known, new_carry
from pir.graph.program.nodes import (
    ALL_LANES,
    Alloc,
    Block,
    Index,
    Load,
    Loop,
    Memory,
    Nest,
    Op,
    Reduce,
    Store,
    Term,
    Value,
)
from pir.graph.program.rewrite import Cloner, Emitter, nodes, substitute
from pir.passes.schedule.lanes import Chooser
from pir.passes.state import ProgramState

# The most floats that are added one after another. Longer sums go in blocks, and blocks of blocks,
# so that no term is rounded as much as 1e-4 * 2**24 times.
_CHAIN = 512
_VECTOR_CHAIN = 32  # short blocks cost little here, and come near to NumPy's sums in pairs
_LONGEST_ROW = 4096  # of partial results

Level = tuple[Loop, int]  # a loop, and the most iterations that it has
Finish = Callable[[Value, Value, Emitter], None]  # is given a term and its index


def expand_nests(state: ProgramState) -> None:
    expander = _Expander(state)
    expander.expand_in(state.program.body)
    substitute(state.program, expander.results)


class _Expander:
    def __init__(self, state: ProgramState) -> None:
        self.state = state
        self.chooser = Chooser(state.arch, Facts(state.program.body))
        self.results: dict[Value, Value] = {}

    def expand_in(self, block: Block) -> None:
        statements, block[:] = list(block), []
        for statement in statements:
            if isinstance(statement, Nest):
                self._expand(statement, block)
                continue
            block.append(statement)
            for inner in statement.blocks():
                self.expand_in(inner)

    def _expand(self, nest: Nest, block: Block) -> None:
        choice, arch = self.chooser.best(nest), self.state.arch
        levels = list(zip(nest.loops(), nest.most, strict=True))
        along = levels.pop(choice.axis)
        longest = [min(_LONGEST_ROW, arch.sram.words // 2)] * bool(choice.by_rows)
        if _rounds(nest):
            longest.append(_VECTOR_CHAIN * arch.lanes if choice.has_lanes else _CHAIN)
        *levels, (row, length) = [*_in_chains(nest, levels), *_in_blocks(nest, along, longest)]
        outer = [loop for loop, _ in levels]
        row.par = ALL_LANES if nest.par is None else nest.par
        terms: list[Value] = []
        start: Block = []
        inside = _string(outer, start)
        last = self._row(nest, [], row, length, inside, lambda term, *_: terms.append(term))
        if not choice.has_lanes:
            last.par = 1
        if isinstance(nest, Reduce):
            self.results[nest] = _combine(nest, [*outer, last], terms[0])
        for statement in start:
            if isinstance(statement, Loop):
                statement.enable = nest.enable
        block += start
        if nest.par is None:
            lanes = f"lanes on axis {choice.axis}" if choice.has_lanes else "no lanes of its own"
            rows = ", and reduces by rows" * bool(choice.by_rows)
            self.state.decide(nest.loc, f"a nest of shape {tuple(nest.most)} has {lanes}{rows}")

    def _row(
        self, nest: Nest, ops: Block, row: Loop, length: int, block: Block, finish: Finish
    ) -> Loop:
        """Adds a nest's body for each index of a row. It may use `ops`, from the bodies around."""
        _, by_rows, has_lanes = self.chooser.row(nest, row.index, length)
        partials = {}
        for position, inner in enumerate(nest.body):
            if isinstance(inner, Reduce) and inner in by_rows:
                levels = _in_chains(inner, list(zip(inner.loops(), inner.most, strict=True)))
                before = _needed_by(inner, [*ops, *nest.body[:position]])
                partials[inner] = self._by_rows(inner, before, levels, row, length, block)
        clone, emit = self._repeat(row, block)
        loop, index = block[-1], clone.value(row.index)
        assert isinstance(loop, Loop)
        for statement in (*ops, *nest.body):
            emit.loc = statement.loc
            if isinstance(statement, Reduce) and statement in partials:
                clone.values[statement] = _load(partials[statement], row, index, emit)
            elif isinstance(statement, Term):
                finish(clone.value(statement.value), index, emit)
            else:
                emit.block.append(clone(statement))
        self.expand_in(loop.body)
        loop.par = loop.par if has_lanes else 1
        return loop

    def _by_rows(
        self, nest: Reduce, ops: Block, levels: list[Level], row: Loop, length: int, block: Block
    ) -> Memory:
        """Adds what works out a reduction for each index of a row, into a scratchpad."""
        name = nest.name or "partial"
        memory = Memory(name=name, space="sram", dtype=nest.type, shape=(length,), loc=nest.loc)
        memory.filled = True
        block.append(Alloc(memory=memory, loc=nest.loc))
        clone, emit = self._repeat(row, block)
        _store(memory, row, clone.value(row.index), constant(nest.identity, nest.type), emit)

        def add(term: Value, index: Value, emit: Emitter) -> None:
            total = emit(nest.opcode, _load(memory, row, index, emit), term, type=nest.type)
            _store(memory, row, index, total, emit)

        count = len(levels)
        while _rounds(nest) and count > 1 and prod(n for _, n in levels[:count]) > _CHAIN:
            count -= 1
        inside = _string([loop for loop, _ in levels[:count]], block)
        if levels[count:]:
            part = self._by_rows(nest, ops, levels[count:], row, length, inside)
            clone, emit = self._repeat(row, inside)
            add(_load(part, row, clone.value(row.index), emit), clone.value(row.index), emit)
        else:
            self._row(nest, ops, row, length, inside, add)
        return memory

    def _repeat(self, row: Loop, block: Block) -> tuple[Cloner, Emitter]:
        """Adds an empty loop like `row`."""
        clone = Cloner()
        block.append(loop := clone(row))
        return clone, Emitter(loop.body, row.loc)


def _rounds(nest: Nest) -> bool:
    return isinstance(nest, Reduce) and nest.opcode == "fadd"


def _in_chains(nest: Nest, levels: list[Level]) -> list[Level]:
    longest = [_CHAIN] * _rounds(nest)
    return [part for level in levels for part in _in_blocks(nest, level, longest)]


def _in_blocks(nest: Nest, level: Level, longest: list[int]) -> list[Level]:
    """Splits a loop into loops over blocks and a loop within one, if it has more iterations."""
    (loop, most), size, step = level, min(longest, default=level[1]), known(level[0].step) or 1
    if most <= size:
        return [level]
    assert loop.stop is not None
    first = Index(type=loop.index.type, name=f"{loop.index.name}_block", loc=loop.loc)
    blocks = replace(loop, index=first, step=constant(size * step), body=[], carries=[])
    *outer, (last, count) = _in_blocks(nest, (blocks, -(-most // size)), [_CHAIN] * _rounds(nest))
    emit = Emitter(last.body, loop.loc)
    stop = emit("imin", emit("iadd", first, size * step), loop.stop)
    return [*outer, (last, count), (replace(loop, start=first, stop=stop), size)]


def _string(loops: Sequence[Loop], block: Block) -> Block:
    """Puts each loop inside the one before, and gives the innermost body."""
    for loop in loops:
        block.append(loop)
        block = loop.body
    return block


def _combine(nest: Reduce, loops: list[Loop], term: Value) -> Value:
    """Each loop combines the results of the one inside it."""
    for loop in reversed(loops):
        total = new_carry(loop, constant(nest.identity, nest.type), nest.type, nest.name)
        total.next = Emitter(loop.body, nest.loc)(nest.opcode, total, term, type=nest.type)
        term = total.final
    return term


def _needed_by(nest: Nest, earlier: Block) -> Block:
    """The operations among `earlier` that the indices of a nest's accesses come from."""
    wanted = {value for node in nodes([nest]) for value in node.operands()}
    needed: Block = []
    for statement in reversed(earlier):
        if isinstance(statement, Op) and statement in wanted:
            needed.insert(0, statement)
            wanted.update(statement.args)
    return needed


def _place(row: Loop, index: Value, emit: Emitter) -> list[Value]:
    return [index if known(row.start) == 0 else emit("isub", index, row.start)]


def _load(memory: Memory, row: Loop, index: Value, emit: Emitter) -> Load:
    return emit.emit(Load(memory=memory, indices=_place(row, index, emit), type=memory.dtype))


def _store(memory: Memory, row: Loop, index: Value, value: Value, emit: Emitter) -> None:
    emit.emit(Store(memory=memory, indices=_place(row, index, emit), value=value))
