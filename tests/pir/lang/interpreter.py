"""Runs a program statement by statement, with the simulator's arithmetic.

It shares nothing with the direct call, so the two check each other and the front end between.
"""

from collections import defaultdict, deque
from itertools import count, product

import numpy as np

from pir.errors import Deadlock, RunError
from pir.graph.program import nodes as ir
from pir.graph.program.build import MASK, signed
from pir.lang.numbers import from_word
from pir.lang.text import render
from tungsten.number_types import F32
from tungsten.runtime.lanes import evaluate


class Interpreter:
    def __init__(self, program, arguments):
        self.program = program
        self.words = {}
        self.arrays = {}
        self.queues = defaultdict(lambda: defaultdict(deque))
        self.readers = defaultdict(set)
        self.printed = ""
        self.traces = {}
        self.moves = 0
        self.threads = []
        for statement in ir.walk(program.body):
            if isinstance(statement, ir.Load):
                self.readers[statement.memory].add(statement.reader)
        for parameter, given in zip(program.parameters, arguments, strict=True):
            if given.array is None:
                self.words[parameter] = given.word
            else:
                self.arrays[parameter] = given.array

    def run(self):
        main = self.block(self.program.body)
        self.threads.append(main)
        while main in self.threads:
            before = self.moves
            for thread in list(self.threads):
                if next(thread, "done") == "done":
                    self.threads.remove(thread)
                    self.moves += 1
            if self.moves == before:
                raise Deadlock("nothing moves")
        program = self.program
        numbers = map(from_word, map(self.word, program.results), program.result_types)
        values = tuple(self.array(m).copy() if m else next(numbers) for m in program.returned)
        return values if program.returns_tuple else next(iter(values), None)

    def array(self, memory):
        if memory.data is None:
            return self.arrays[memory]
        return np.frombuffer(memory.data, memory.dtype.numpy).reshape(memory.shape)

    def word(self, value):
        return value.bits if isinstance(value, ir.Const) else self.words[value]

    def element(self, access):
        memory = access.memory
        index = tuple(signed(self.word(part)) for part in access.indices)
        if not all(0 <= part < size for part, size in zip(index, memory.shape, strict=True)):
            raise RunError(f"index {index} is out of range", *access.loc)
        return index

    def text(self, message):
        words = map(self.word, message.values)
        return render(message.template, list(map(from_word, words, message.types)))

    def block(self, block):
        for statement in block:
            match statement:
                case ir.If():
                    taken = self.word(statement.condition)
                    assert taken in (0, 1)
                    yield from self.block(statement.then if taken else statement.otherwise)
                    for join in statement.joins:
                        self.words[join] = self.word(join.then if taken else join.otherwise)
                case ir.Loop():
                    yield from self.loop(statement)
                case ir.Nest():
                    yield from self.nest(statement)
                case ir.Parallel(tasks=tasks):
                    started = {self.block(task.body): task for task in tasks}
                    self.threads += started
                    self.moves += 1
                    while any(t in self.threads and not started[t].daemon for t in started):
                        yield
                case ir.Load(memory=memory) if memory.space == "fifo":
                    queue = self.queues[memory][statement.reader]
                    while not queue:
                        yield
                    self.words[statement] = queue[0] if statement.peek else queue.popleft()
                    self.moves += 1
                case ir.Store(memory=memory) if memory.space == "fifo":
                    while any(len(q) >= memory.shape[0] for q in self.queues[memory].values()):
                        yield
                    for reader in self.readers[memory] or [0]:
                        self.queues[memory][reader].append(self.word(statement.value))
                    self.moves += 1
                case _:
                    self.simple(statement)

    def loop(self, loop):
        start, step = signed(self.word(loop.start)), signed(self.word(loop.step))
        bounded = loop.stop is not None
        held = [self.word(carry.init) for carry in loop.carries]
        for index in (
            range(start, signed(self.word(loop.stop)), step) if bounded else count(start, step)
        ):
            if loop.proceed and not held[loop.carries.index(loop.proceed)]:
                break
            self.words |= dict(zip(loop.carries, held, strict=True))
            self.words[loop.index] = index & MASK
            yield from self.block(loop.body)
            held = [self.word(carry.next) for carry in loop.carries]
        self.words |= {carry.final: word for carry, word in zip(loop.carries, held, strict=True)}

    def nest(self, nest):
        points = list(product(*(range(signed(self.word(extent))) for extent in nest.extents)))
        reduces = isinstance(nest, ir.Reduce)
        total = nest.identity if reduces else None
        # Backward where the order is free, to show that it is.
        for point in points if reduces or nest.par is not None else points[::-1]:
            self.words |= dict(zip(nest.indices, point, strict=True))
            yield from self.block(nest.body[:-1] if reduces else nest.body)
            if reduces:
                pair = (np.array([x], np.uint32) for x in (total, self.word(nest.body[-1].value)))
                total = int(evaluate(nest.opcode, *pair)[0])
        self.words[nest] = total

    def simple(self, statement):
        match statement:
            case ir.Op(opcode=opcode, args=args):
                lanes = (np.array([self.word(arg)], np.uint32) for arg in args)
                self.words[statement] = int(evaluate(opcode, *lanes)[0])
            case ir.Alloc(memory=memory) if memory.space == "fifo":
                assert not any(self.queues[memory].values()), "a FIFO is reused before it is empty"
            case ir.Alloc(memory=memory):
                self.arrays[memory] = np.full(memory.shape, 77, memory.dtype.numpy)
            case ir.Load(memory=memory) if memory.space == "lut":
                position = np.ravel_multi_index(self.element(statement), memory.shape)
                self.words[statement] = memory.words[position]
            case ir.Load(memory=memory):
                item = self.array(memory)[self.element(statement)]
                bits = item.view(np.uint32) if memory.dtype is F32 else item
                self.words[statement] = int(bits) & MASK
            case ir.Store(memory=memory, value=value):
                word = self.word(value)
                item = from_word(word, memory.dtype)
                assert memory.dtype is F32 or int(item) & MASK == word, "a store must be narrow"
                self.arrays[memory][self.element(statement)] = item
            case ir.Bounds(value=value, limit=limit, extent=extent):
                implied = extent is not None and signed(self.word(extent)) > 0
                if not implied and not 0 <= signed(self.word(value)) < limit:
                    raise RunError("a slice is out of range", *statement.loc)
            case ir.Assert(condition=condition):
                if not self.word(condition):
                    raise RunError(self.text(statement), *statement.loc)
            case ir.Print():
                self.printed += self.text(statement)
            case ir.Trace(key=key):
                self.traces.setdefault(key, []).append(self.text(statement))
            case _:
                raise AssertionError(f"cannot run {statement}")
