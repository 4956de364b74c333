"""Tools for passes that change a program."""

import copy
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import reduce
from operator import or_
from typing import TypeVar, cast

from pir.graph.program.build import Builder, constant
from pir.graph.program.form import Form
from pir.graph.program.nodes import (
    Access,
    Alloc,
    Block,
    Hazard,
    Loop,
    Memory,
    Nest,
    Node,
    Op,
    Parallel,
    Program,
    Statement,
    Task,
    Value,
    walk,
)
from tungsten.number_types import I32, NumberType
from tungsten.ops import OPS

N = TypeVar("N", bound=Node)


class Emitter(Builder):
    """A builder that takes numbers as operands, and works out each result's type."""

    def __call__(
        self, opcode: str, *operands: Value | int, name: str = "", type: NumberType | None = None
    ) -> Op:
        args = [constant(arg) if isinstance(arg, int) else arg for arg in operands]
        type = type or OPS[opcode].result_type([arg.type for arg in args])
        return self.emit(Op(opcode=opcode, args=args, type=type, name=name))

    def both(self, first: Value | None, second: Value) -> Value:
        """`first and second`, where None is true."""
        return second if first is None else self("and", first, second)

    def negation(self, condition: Value) -> Value:
        return self("ieq", condition, 0)

    def tree(self, opcode: str, values: Sequence[Value], name: str = "") -> Value:
        if len(values) == 1:
            return values[0]
        half = (len(values) + 1) // 2
        left, right = self.tree(opcode, values[:half]), self.tree(opcode, values[half:])
        return self(opcode, left, right, name=name)

    def linear(self, form: Form) -> Value:
        """The value of a form, in as few operations as its terms allow."""
        terms = list(form.terms.items())
        total: Value | None = constant(form.offset) if form.offset or not terms else None
        plain = next((atom for atom, factor in terms if factor == 1), None)
        if total is None and plain is not None:
            total = plain
            terms.remove((plain, 1))
        for atom, factor in terms:
            if total is None:
                total = self("imul", atom, factor, type=I32)
            elif factor == 1:
                total = self("iadd", total, atom, type=I32)
            else:
                total = self("imad", atom, factor, total, type=I32)
        assert total is not None
        return total


def section(memory: Memory, axes: list[int]) -> Memory:
    """A scratchpad for the elements of a memory whose indices are fixed, but on these axes."""
    shape = tuple(memory.shape[axis] for axis in axes)
    originals = tuple(memory.axes[axis] if memory.axes else axis for axis in axes)
    return replace(memory, space="sram", shape=shape or (1,), axes=originals)


def hazards_of(accesses: Iterable[Access]) -> Hazard:
    """Those of an access that stands for all of these."""
    return reduce(or_, (access.hazards for access in accesses), Hazard.NONE)


def nodes(block: Block) -> Iterator[Node]:
    """Everything in a block that has operands."""
    for statement in walk(block):
        yield statement
        if isinstance(statement, Loop):
            yield from statement.carries


def computed_from(value: Value, block: Block) -> set[Node]:
    """A value, and the block's own statements that depend on it."""
    found: set[Node] = {value}
    for statement in block:
        if not found.isdisjoint(statement.operands()):
            found.add(statement)
    return found


def substitute(program: Program, replacements: dict[Value, Value]) -> None:
    """Makes every user of a key use its value instead."""

    def resolve(value: Value) -> Value:
        while value in replacements:
            value = replacements[value]
        return value

    if replacements:
        for node in nodes(program.body):
            node.map_operands(resolve)
        program.results = [resolve(value) for value in program.results]


def expand(block: Block, change: Callable[[Statement, Block], None]) -> None:
    """Rebuilds a block and all below it, inner blocks first. `change` appends each replacement."""
    rebuilt: Block = []
    for statement in block:
        for inner in statement.blocks():
            expand(inner, change)
        change(statement, rebuilt)
    block[:] = rebuilt


class Cloner:
    """Copies statements. What they define is new; what they use from outside is shared."""

    def __init__(self, memories: dict[Memory, Memory] | None = None) -> None:
        self.values: dict[Value, Value] = {}
        self.memories = dict(memories or {})

    def value(self, value: Value) -> Value:
        return self.values.get(value, value)

    def form(self, form: Form) -> Form:
        copied = Form({}, form.offset)
        for atom, factor in form.terms.items():
            copied = copied.plus(Form({self.value(atom): factor}))
        return copied

    def __call__(self, original: N) -> N:
        clone = copy.copy(original)
        clone.map_operands(self.value)
        if isinstance(original, Value):
            self.values[original] = cast(Value, clone)
        if isinstance(clone, Alloc):
            self.memories[clone.memory] = replace(clone.memory)
        if isinstance(clone, Alloc | Access):
            clone.memory = self.memories.get(clone.memory, clone.memory)
        elif isinstance(clone, Parallel):
            clone.tasks = [replace(task, body=[*map(self, task.body)]) for task in clone.tasks]
        elif isinstance(clone, Loop):
            self._fill(clone)
        elif isinstance(clone, Nest):
            clone.indices = [*map(self, clone.indices)]
            clone.body = [*map(self, clone.body)]
        return clone

    def _fill(self, loop: Loop) -> None:
        proceeds = None if loop.proceed is None else loop.carries.index(loop.proceed)
        nexts = [carry.next for carry in loop.carries]
        loop.index = self(loop.index)
        loop.carries = [*map(self, loop.carries)]
        loop.proceed = None if proceeds is None else loop.carries[proceeds]
        loop.body = [*map(self, loop.body)]
        for carry, following in zip(loop.carries, nexts, strict=True):
            carry.next, carry.final = self.value(following), self(carry.final)


def take_in_turn(loop: Loop, count: int) -> tuple[list[Loop], Parallel]:
    """Copies of a loop that share out its firings, and the statement that runs them at once."""
    copies = [Cloner()(loop) for _ in range(count)]
    for number, own in enumerate(copies):
        own.skip, own.stride = number * loop.lanes, count * loop.lanes
    tasks = [Task(name=f"copy {n}", body=[own], loc=loop.loc) for n, own in enumerate(copies)]
    return copies, Parallel(tasks=tasks, of_copies=True, loc=loop.loc)
