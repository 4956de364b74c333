"""Lets copies of a loop accumulate into one array: each gets its own, and they are added after."""

from dataclasses import dataclass
from math import prod
from typing import NamedTuple

from pir.cost.loops import LoopTimes
from pir.graph.analysis.dependence import Dependences
from pir.graph.analysis.reductions import Reduction, find_reduction
from pir.graph.analysis.scopes import Scopes
from pir.graph.program.build import constant
from pir.graph.program.form import Form
from pir.graph.program.nodes import (
    Access,
    Alloc,
    Block,
    Hazard,
    Index,
    Load,
    Loop,
    Memory,
    Store,
    Value,
    walk,
)
from pir.graph.program.rewrite import Emitter, hazards_of, section
from tungsten.arch import Arch
from tungsten.number_types import I32, WORD_BITS


class Window(NamedTuple):
    """The indices that a loop can reach on one axis. Loops around it may own the others."""

    first: Form
    length: int
    may_overhang: bool = False


@dataclass
class ArraySum:
    memory: Memory
    reduction: Reduction
    fixed: dict[int, Form]  # the axes on which the loop stays at one index
    windows: dict[int, Window]  # the other axes
    lanes: int
    doubtful: bool  # whether it may add to an element that is unwritten

    def private(self) -> Memory:
        return section(self.memory, list(self.windows))

    def outermost(self, loop: Loop, scopes: Scopes) -> Loop:
        """The loop, or one around it, over all of which the partial sums can keep growing."""
        place, home = scopes.places[loop], scopes.home(self.memory)
        forms = [*self.fixed.values(), *(window.first for window in self.windows.values())]
        depths = [len(home.loops), *(scopes.depth(atom) for form in forms for atom in form.terms)]
        nests = (scopes.places[access].loops for access in scopes.accesses[self.memory])
        used_in = {around for nest in nests if loop not in nest for around in nest}
        for around in place.loops[max(depths) :][::-1]:
            if around in used_in or around.stop is None:
                break
            loop = around
        return loop

    def redirect(self, loop: Loop, private: Memory) -> None:
        for access in walk(loop.body):
            if isinstance(access, Access) and access.memory is self.memory:
                kept = [i for axis, i in enumerate(access.indices) if axis not in self.fixed]
                access.memory, access.indices = private, kept or [constant(0)]
                if isinstance(access, Load):  # the total is checked as the parts are added to it
                    access.hazards = Hazard.NONE

    def clear(self, private: Memory, loop: Loop, block: Block) -> None:
        block.append(Alloc(memory=private, loc=loop.loc))
        body, indices, inside = self._sweep(loop, block)
        zero = self.reduction.identity()
        body.append(Store(memory=private, indices=indices, value=zero, enable=inside, loc=loop.loc))

    def combine(self, privates: list[Memory], loop: Loop, block: Block) -> None:
        loc, type = self.reduction.result.loc, self.reduction.seed.type
        fixed = {axis: Emitter(block, loc).linear(form) for axis, form in self.fixed.items()}
        body, indices, inside = self._sweep(loop, block)
        moving = iter(indices)
        whole = [fixed.get(axis) or next(moving) for axis in range(len(self.memory.shape))]
        parts = [
            Load(memory=memory, indices=indices, enable=inside, type=type, loc=loc)
            for memory in privates
        ]
        total = Load(memory=self.memory, indices=whole, enable=inside, type=type, loc=loc)
        if self.doubtful:
            total.hazards = Hazard.SUM | Hazard.UNWRITTEN
            for part in parts:
                part.hazards = Hazard.SUM
        body += [*parts, total]
        emit, opcode = Emitter(body, loc), self.reduction.opcode
        value = emit(opcode, total, emit.tree(opcode, parts))
        body.append(Store(memory=self.memory, indices=whole, value=value, enable=inside, loc=loc))

    def _sweep(self, loop: Loop, block: Block) -> tuple[Block, list[Value], Value | None]:
        """Appends a nest over the windows. Gives its body, its indices, and their guard."""
        indices: list[Value] = []
        inside = None
        for axis, window in self.windows.items():
            lanes = min(self.lanes, window.length) if axis == max(self.windows) else 1
            sweep = Loop(
                index=Index(type=I32, loc=loop.loc),
                start=constant(0),
                stop=constant(window.length),
                step=constant(1),
                body=[],
                kind="copy",
                lanes=lanes,
                stride=lanes,
                order=loop.order,
                loc=loop.loc,
            )
            block.append(sweep)
            block = sweep.body
            emit = Emitter(block, loop.loc)
            indices.append(emit.linear(window.first.plus(Form({sweep.index: 1}))))
            if window.may_overhang:
                inside = emit.both(inside, emit("ult", indices[-1], self.memory.shape[axis]))
        return block, indices or [constant(0)], inside


def find_array_sum(
    loop: Loop, accesses: list[Access], dependences: Dependences, arch: Arch
) -> ArraySum | None:
    """The array sum that these accesses, all those of a loop to one memory, amount to."""
    scopes, facts, memory = dependences.scopes, dependences.facts, accesses[0].memory
    # Adding the parts touches elements that the loop may not, and another task may own those.
    if memory.dtype.bits < WORD_BITS or (scopes.places[loop].tasks != scopes.home(memory).tasks):
        return None
    hazards = hazards_of(access for access in accesses if isinstance(access, Load))
    if hazards_of(accesses) & (Hazard.RACE | Hazard.SUM):
        return None
    forms = {access: [facts.form(index) for index in access.indices] for access in accesses}
    stores = [access for access in accesses if isinstance(access, Store)]
    reductions = []
    for load in accesses:
        if isinstance(load, Load):
            found = (
                (store, find_reduction(load, store.value, store, scopes))
                for store in stores
                if forms[store] == forms[load] and scopes.depth(store) == scopes.depth(load)
            )
            store, reduction = next((pair for pair in found if pair[1]), (None, None))
            if store is None or reduction is None:
                return None
            if hazards and store.enable is not load.enable:
                return None
            stores.remove(store)
            reductions.append(reduction)
    if stores or len({reduction.opcode for reduction in reductions}) != 1:
        return None

    depth = scopes.depth(loop)
    fixed = {
        axis: form
        for axis, form in enumerate(forms[accesses[0]])
        if all(others[axis] == form for others in forms.values())
        and all(scopes.depth(atom) <= depth for atom in form.terms)
        and facts.within(accesses[0].indices[axis], memory.shape[axis])
    }
    windows = {
        axis: _window([each[axis] for each in forms.values()], length, depth, dependences)
        for axis, length in enumerate(memory.shape)
        if axis not in fixed
    }
    found_sum = ArraySum(memory, reductions[0], fixed, windows, arch.lanes, bool(hazards))
    swept = prod(window.length for window in windows.values())
    if hazards and swept == 1:  # its check needs a loop to itself
        return None
    cycles = LoopTimes(facts, arch).cycles([found_sum.outermost(loop, scopes)])
    worthwhile = swept <= cycles * arch.lanes  # or clearing and adding would outlast the loops
    fits = 0 < prod(found_sum.private().shape) <= arch.sram.words
    return found_sum if fits and worthwhile else None


def _window(forms: list[Form], length: int, depth: int, dependences: Dependences) -> Window:
    """A stretch that moves with what is known inside `depth` loops, or else the whole axis."""
    scopes, facts = dependences.scopes, dependences.facts
    base = Form({atom: n for atom, n in forms[0].terms.items() if scopes.depth(atom) <= depth})
    offsets = [form.plus(base, -1) for form in forms]
    low, high = min(map(facts.lowest, offsets)), max(map(facts.highest, offsets))
    if not base.terms or not 0 <= high - low < length - 1:
        return Window(Form({}), length)
    inside = facts.lowest(base) + low >= 0 and facts.highest(base) + high < length
    return Window(base.shifted(low), high - low + 1, not inside)
