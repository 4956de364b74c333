"""Keeps a FIFO's order where a loop with lanes puts into it, or gets from it, several times.

The elements of one iteration lie next to each other in the FIFO, not those of one statement. So
each vector of iterations passes them through a small scratchpad:

    for i in range(n, lanes=16):        for first in range(0, n, 16):
        q.put(a[i])                         for j in range(count, lanes=16):
        q.put(b[i])                             s[2 * j], s[2 * j + 1] = a[first + j], b[first + j]
                                            for k in range(2 * count, lanes=16):
                                                q.put(s[k])
"""

from dataclasses import replace

from pir.graph.program.build import constant, known, new_carry
from pir.graph.program.nodes import (
    Access,
    Alloc,
    Block,
    Effect,
    Index,
    Load,
    Loop,
    Memory,
    Store,
    Value,
)
from pir.graph.program.rewrite import Emitter
from pir.passes.program.label import label_memory
from pir.passes.state import SourceMap
from tungsten.number_types import BOOLEAN, I32, NumberType


def interleaved(
    loop: Loop, ends: list[list[Access]], source: SourceMap, replacements: dict[Value, Value]
) -> Loop:
    """The loop over vectors that takes the place of `loop`, which is now inside it."""
    outer = _over_vectors(loop, replacements)
    interleaver = _Interleaver(outer, loop, source)
    for end in ends:
        if isinstance(end[0], Load):
            interleaver.gets(end)
    outer.body.append(loop)
    for end in ends:
        if puts := [access for access in end if isinstance(access, Store)]:
            interleaver.puts(puts)
    return outer


def _over_vectors(loop: Loop, replacements: dict[Value, Value]) -> Loop:
    """Makes `loop` run over one vector, and gives a loop whose body only counts its lanes."""
    step, index = known(loop.step), loop.index
    assert step is not None and loop.stop is not None
    outer = replace(loop, body=[], carries=[], lanes=1, stride=1, step=constant(step * loop.lanes))
    outer.index, loop.index = replace(index), Index(type=I32, name="lane", loc=index.loc)
    for carry in loop.carries:
        around = new_carry(outer, carry.init, carry.type, carry.name)
        around.final, carry.final = carry.final, around.final
        around.next, carry.init = carry.final, around

    emit = Emitter(outer.body, loop.loc)
    ends = (loop.stop, outer.index) if step > 0 else (outer.index, loop.stop)
    left = emit("idiv", emit("iadd", emit("isub", *ends), abs(step) - 1), abs(step))
    loop.start, loop.stop, loop.step = constant(0), emit("imin", left, loop.lanes), constant(1)
    loop.enable, loop.sequential, outer.label = None, False, None
    loop.order = (*loop.order, 0)
    for effect in loop.body:
        if isinstance(effect, Effect):
            effect.order = (*effect.order[:-1], 0, *effect.order[-1:])
    opening = Emitter([], loop.loc)
    replacements[index] = opening("imad", loop.index, step, outer.index, name=index.name)
    loop.body[:0] = opening.block
    return outer


class _Interleaver:
    def __init__(self, outer: Loop, inner: Loop, source: SourceMap) -> None:
        self.outer = outer
        self.inner = inner
        self.source = source

    def gets(self, gets: list[Access]) -> None:
        words = self._scratchpad(gets[0], gets[0].memory.dtype, len(gets))
        emit, place = self._transfer(gets[0], len(gets))
        assert isinstance(gets[0], Load)
        emit.emit(Store(memory=words, indices=[place], value=emit.emit(replace(gets[0]))))
        for turn, get in enumerate(gets):
            get.memory, get.indices = words, [self._place(get, turn, len(gets))]
            get.lanes = None

    def puts(self, puts: list[Store]) -> None:
        fifo = puts[0].memory
        words = self._scratchpad(puts[0], fifo.dtype, len(puts))
        flags = None
        if any(put.enable is not None for put in puts):
            flags = self._scratchpad(puts[0], BOOLEAN, len(puts))
        emit, place = self._transfer(puts[0], len(puts))
        value = emit.emit(Load(memory=words, indices=[place], type=fifo.dtype.word))
        enable = emit.emit(Load(memory=flags, indices=[place], type=BOOLEAN)) if flags else None
        emit.emit(replace(puts[0], value=value, enable=enable))
        for turn, put in enumerate(puts):
            put.memory, put.indices = words, [self._place(put, turn, len(puts))]
            if flags:
                flag = put.enable or constant(1, BOOLEAN)
                self.inner.body.append(
                    Store(memory=flags, indices=[*put.indices], value=flag, loc=put.loc)
                )
            put.enable = put.lanes = None

    def _scratchpad(self, access: Access, dtype: NumberType, turns: int) -> Memory:
        name, shape = f"{access.memory.name}_lanes", (self.inner.lanes * turns,)
        memory = Memory(name=name, space="sram", dtype=dtype, shape=shape, loc=access.loc)
        label_memory(memory, self.inner, self.source)
        self.outer.body.insert(0, Alloc(memory=memory, loc=access.loc))
        return memory

    def _transfer(self, access: Access, turns: int) -> tuple[Emitter, Value]:
        """A loop over the elements of one vector of iterations: its body, and its index."""
        emit = Emitter(self.outer.body, access.loc)
        assert self.inner.stop is not None
        loop = emit.counted_loop(emit("imul", self.inner.stop, turns), "element")
        loop.label, loop.lanes, loop.stride = self.inner.label, self.inner.lanes, self.inner.lanes
        return Emitter(loop.body, access.loc), loop.index

    def _place(self, access: Access, turn: int, turns: int) -> Value:
        block: Block = []
        place = Emitter(block, access.loc)("imad", self.inner.index, turns, turn)
        self.inner.body[:0] = block
        return place
