"""Lets copies of a loop accumulate into one array: each gets its own, and they are added after."""

from dataclasses import dataclass
from math import prod

from pir.graph.affine import Form
from pir.graph.build import constant
from pir.graph.dependence import Dependences
from pir.graph.estimates import Estimates
from pir.graph.program import Access, Alloc, Block, Index, Load, Loop, Memory, Store, Value, walk
from pir.graph.reductions import Reduction, find_reduction
from pir.graph.rewrite import Emitter, section


@dataclass
class ArraySum:
    memory: Memory
    reduction: Reduction
    fixed: dict[int, Form]  # the axes on which the loop stays at one index
    lanes: int

    def private(self) -> Memory:
        axes = range(len(self.memory.shape))
        return section(self.memory, [axis for axis in axes if axis not in self.fixed])

    def redirect(self, loop: Loop, private: Memory) -> None:
        for access in walk(loop.body):
            if isinstance(access, Access) and access.memory is self.memory:
                kept = [i for axis, i in enumerate(access.indices) if axis not in self.fixed]
                access.memory, access.indices = private, kept or [constant(0)]

    def clear(self, private: Memory, loop: Loop, block: Block) -> None:
        block.append(Alloc(memory=private, loc=loop.loc))
        body, indices = self._sweep(private, loop, block)
        identity = self.reduction.identity()
        body.append(Store(memory=private, indices=indices, value=identity, loc=loop.loc))

    def combine(self, privates: list[Memory], loop: Loop, block: Block) -> None:
        loc, type = self.reduction.result.loc, self.reduction.seed.type
        fixed = {axis: Emitter(block, loc).linear(form) for axis, form in self.fixed.items()}
        body, indices = self._sweep(privates[0], loop, block)
        moving = iter(indices)
        whole = [fixed.get(axis) or next(moving) for axis in range(len(self.memory.shape))]
        parts = [Load(memory=memory, indices=indices, type=type, loc=loc) for memory in privates]
        total = Load(memory=self.memory, indices=whole, type=type, loc=loc)
        body += [*parts, total]
        emit, opcode = Emitter(body, loc), self.reduction.opcode
        value = emit(opcode, total, emit.tree(opcode, parts))
        body.append(Store(memory=self.memory, indices=whole, value=value, loc=loc))

    def _sweep(self, private: Memory, loop: Loop, block: Block) -> tuple[Block, list[Value]]:
        """Appends a nest over every element, and gives its innermost body and its indices."""
        indices: list[Value] = []
        for axis, length in enumerate(private.shape):
            lanes = min(self.lanes, length) if axis == len(private.shape) - 1 else 1
            sweep = Loop(
                index=Index(type="i32", loc=loop.loc),
                start=constant(0),
                stop=constant(length),
                step=constant(1),
                body=[],
                kind="copy",
                lanes=lanes,
                stride=lanes,
                loc=loop.loc,
            )
            block.append(sweep)
            block = sweep.body
            indices.append(sweep.index)
        return block, indices


def find_array_sum(
    loop: Loop, accesses: list[Access], dependences: Dependences, lanes: int, most_words: int
) -> ArraySum | None:
    """The array sum that these accesses, all those of a loop to one memory, amount to."""
    scopes, facts, memory = dependences.scopes, dependences.facts, accesses[0].memory
    # Adding the parts touches every element, which another task may own.
    if memory.dtype not in ("i32", "u32", "f32") or (
        scopes.places[loop].tasks != scopes.home(memory).tasks
    ):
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
    found_sum = ArraySum(memory, reductions[0], fixed, lanes)
    words = prod(found_sum.private().shape)
    updates = Estimates(facts).firings(scopes.places[accesses[0]].loops[depth:])
    worthwhile = words <= updates * lanes  # or clearing and adding would outlast the loop
    return found_sum if 0 < words <= most_words and worthwhile else None
