"""Finds where reading a word as an i32 or as a u32 would change a value that the kernel sees.

That depends on code that comes later, so a round of staging gathers the questions, and `review`
answers them at its end.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field

from pir.errors import CompileError
from pir.graph.program.build import known, surely_iterates
from pir.graph.program.nodes import (
    Block,
    Carry,
    Const,
    If,
    Joined,
    Load,
    Loop,
    Op,
    Reduce,
    Value,
    walk,
)
from tungsten.number_types import BOOLEAN, I32, NumberType

Reading = tuple[Value, NumberType]  # a word, taken as a number of some type
Answer = tuple[set[Hashable], Hashable]  # a set in the notes, and the key that a yes adds to it

# The operands of an operation that must not be negative for its result not to be.
_NEVER_NEGATIVE_IF = {
    **dict.fromkeys(("iadd", "imul", "idiv", "or", "xor", "imin"), slice(None)),
    **dict.fromkeys(("shl", "sshr", "ipow"), slice(1)),
    **dict.fromkeys(("imod", "select"), slice(1, None)),
    "iabs": slice(0),
}


@dataclass
class Signs:
    # The words whose values matter, and not only their low 32 bits.
    seen: set[Reading] = field(default_factory=set)
    # Each i32 that meets a u32. Can it be negative only by wrapping?
    meetings: list[tuple[Value, Answer]] = field(default_factory=list)
    # Each constant that the type of a variable or a table changes.
    constants: list[tuple[Reading, CompileError]] = field(default_factory=list)
    # Each run-time value that the type of a variable may change. Must that be checked?
    conversions: list[tuple[Reading, Answer]] = field(default_factory=list)
    # The integers that an f32 variable has rounded, and each f32 that is compared with an integer.
    rounded: set[Reading] = field(default_factory=set)
    comparisons: list[tuple[Reading, Answer]] = field(default_factory=list)

    def review(self, body: Block) -> bool:
        """Gives whether the notes have grown, so that there must be another round."""
        if not (self.meetings or self.constants or self.conversions or self.rounded):
            return False
        flow = _Flow(body)
        natural = flow.is_natural
        answers = [answer for word, answer in self.meetings if natural(word)]
        # In `if x > best: best = x`, an x must not beat its own rounded self.
        answers += [
            answer
            for reading, answer in self.comparisons
            if self.rounded & flow.sources({reading}, passes_recurrences=True)
        ]
        if _answer_yes(answers):
            return True
        seen = flow.sources(self.seen, passes_recurrences=True)
        for reading, error in self.constants:
            if reading in seen:
                raise error
        # The seed of a hash or of a generator is meant to wrap.
        seen = flow.sources(self.seen, passes_recurrences=False)
        return _answer_yes(
            [
                answer
                for (word, type), answer in self.conversions
                if (word, type) in seen and not natural(word) and not _is_scrambled(word)
            ]
        )


def _answer_yes(answers: list[Answer]) -> bool:
    new = [(keys, key) for keys, key in answers if key not in keys]
    for keys, key in new:
        keys.add(key)
    return bool(new)


def _is_scrambled(word: Value) -> bool:
    if not isinstance(word, Op):
        return False
    mixes = word.opcode in ("iadd", "or") and any(map(_is_scrambled, word.args))
    return mixes or word.opcode in ("imul", "shl", "xor")


class _Flow:
    """How the values of a program come from one another."""

    def __init__(self, body: Block) -> None:
        words: list[Value] = []
        self.finals: dict[Value, tuple[Loop, Carry]] = {}
        self.indices: dict[Value, Loop] = {}
        for statement in walk(body):
            if isinstance(statement, Value):
                words.append(statement)
            elif isinstance(statement, If):
                words += statement.joins
            elif isinstance(statement, Loop):
                self.indices[statement.index] = statement
                self.finals |= {carry.final: (statement, carry) for carry in statement.carries}
                words += [statement.index, *statement.carries]
        # All are taken for natural until they are shown not to be, which settles the loops.
        self.natural, count = {*words, *self.finals}, -1
        while count != len(self.natural):
            count = len(self.natural)
            for word in (*words, *self.finals):
                if word in self.natural and not self._follows_from_naturals(word):
                    self.natural.remove(word)

    def sources(self, readings: set[Reading], passes_recurrences: bool) -> set[Reading]:
        """The readings, and those whose words reach them unchanged."""
        found, pending = set(readings), list(readings)
        while pending:
            word, type = pending.pop()
            new = {(source, type) for source in self._copied(word, passes_recurrences)} - found
            found |= new
            pending += new
        return found

    def _copied(self, word: Value, passes_recurrences: bool) -> Iterator[Value]:
        if isinstance(word, Carry | Joined):
            yield from word.operands()
        elif isinstance(word, Op) and word.opcode == "select":
            yield from word.args[1:]
        elif word in self.finals:
            loop, carry = self.finals[word]
            yield carry.next
            if not surely_iterates(loop) and (passes_recurrences or not isinstance(carry.next, Op)):
                yield carry.init

    def is_natural(self, word: Value) -> bool:
        """Whether Python's value of an i32 word is surely not negative, though it may wrap."""
        if word.type is not I32:
            return word.type is BOOLEAN
        return word.bits < 1 << 31 if isinstance(word, Const) else word in self.natural

    def _follows_from_naturals(self, word: Value) -> bool:
        if isinstance(word, Load):
            return bool(word.memory.dtype.limits and word.memory.dtype.limits[0] == 0)
        if word in self.indices:
            loop = self.indices[word]
            step, stop = known(loop.step) or 0, known(loop.stop)
            if step < 0:
                return stop is not None and stop >= -1
            return step > 0 and self.is_natural(loop.start)
        if word in self.finals:
            return self.is_natural(self.finals[word][1])
        if isinstance(word, Reduce):
            return False
        if not isinstance(word, Op):
            return all(map(self.is_natural, word.operands()))
        if word.opcode in ("and", "imax"):
            return any(map(self.is_natural, word.args))
        needed = _NEVER_NEGATIVE_IF.get(word.opcode)
        return needed is not None and all(map(self.is_natural, word.args[needed]))
