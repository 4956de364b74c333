"""Writes out the loops of a nest under a schedule.

for each tile:                      # an operand is fetched inside only the loops that it needs
    fetch the parts of each staged operand
    for each point of a part:
        every copy works out its term, and those along reducing axes add theirs to one total
    run the end of the nest on the totals, once the tiles of the reducing axes are through
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial, reduce
from itertools import product

from pir.graph.program.build import constant, new_carry
from pir.graph.program.form import Form
from pir.graph.program.nodes import (
    ALL_LANES,
    Access,
    Block,
    Effect,
    Load,
    Loop,
    Memory,
    Reduce,
    Statement,
    Store,
    Value,
)
from pir.graph.program.rewrite import Cloner, Emitter
from pir.passes.schedule.blocking.anatomy import Anatomy, Operand, Reading
from pir.passes.schedule.blocking.parts import Parts
from pir.passes.schedule.blocking.schedule import Schedule
from tungsten.arch import Arch
from tungsten.number_types import NumberType

Copy = Mapping[int, int]  # by axis: which of the copies along it
Moves = dict[Statement, tuple[Memory, list[Form]]]  # where accesses go instead
Point = dict[int, Form]  # by axis
Chosen = list[tuple[Memory, Value | None]]  # scratchpads, each with whether an element is in it


def build(
    anatomy: Anatomy,
    schedule: Schedule,
    arch: Arch,
    outermost: Loop | None = None,
    moves: Moves | None = None,
) -> tuple[Block, Value | None]:
    """The statements that replace the nest, and its value if it is a reduction.

    A pipeline gives it the `outermost` loop over tiles to add to, and `moves` some accesses.
    """
    builder, block = _Builder(anatomy, schedule, arch, outermost, moves or {}), Block()
    builder.tile(0, block)
    emit = Emitter([], builder.loc)
    for statement in block:
        if isinstance(statement, Effect) and anatomy.nest.enable:
            statement.enable = emit.both(statement.enable, anatomy.nest.enable)
        emit.block.append(statement)
    return emit.block, builder.total if anatomy.nest is anatomy.reduce else None


class _Builder:
    def __init__(
        self, anatomy: Anatomy, schedule: Schedule, arch: Arch, outermost: Loop | None, moves: Moves
    ) -> None:
        self.outermost, self.moves = outermost, moves
        self.anatomy, self.schedule, self.cuts, self.arch = anatomy, schedule, schedule.cuts, arch
        self.loc = (anatomy.reduce or anatomy.nest).loc
        self.corner: Point = {axis: Form({}) for axis in schedule.order}  # of the tile
        self.parts: dict[Operand, Parts] = {}
        self.total: Value | None = None

    def tile(self, depth: int, block: Block) -> None:
        anatomy, schedule = self.anatomy, self.schedule
        for number, operand in enumerate(anatomy.operands):
            if number in schedule.staged and schedule.depth_of(operand.axes) == depth:
                self.fetch(operand, block)
        ends_here = anatomy.reduce and schedule.depth_of(anatomy.parallel) == depth
        if anatomy.reduce and ends_here:
            self.totals = self.new_totals(anatomy.reduce, block)
        if depth < len(schedule.tile_loops):
            axis = schedule.tile_loops[depth]
            given = None if depth else self.outermost
            loop = given or self.loop(f"{self.name(axis)}_tile", self.cuts[axis].tiles)
            if length := anatomy.axes[axis].length:  # a sum of nothing must still be started
                emit, least = Emitter(block, self.loc), int(axis in anatomy.reducing)
                last = emit(
                    "idiv", emit("isub", emit("imax", length, least), 1), self.cuts[axis].span
                )
                loop.stop = emit("iadd", last, 1)
            block.append(loop)
            self.corner[axis] = Form({loop.index: self.cuts[axis].span})
            self.tile(depth + 1, loop.body)
        else:
            self.compute(block)
        if ends_here:
            self.drain(block)

    # Pieces

    def name(self, axis: int) -> str:
        return self.anatomy.axes[axis].variable.name

    def loop(self, name: str, count: int, has_lanes: bool = False) -> Loop:
        loop = Emitter([], self.loc).counted_loop(constant(count), name)
        loop.kind, loop.par = "array", ALL_LANES if has_lanes else 1
        return loop

    def part(self, name: str, type: NumberType, shape: Iterable[int]) -> Memory:
        return Memory(name=name, space="sram", dtype=type, shape=(*shape,), loc=self.loc)

    def copies(self, axes: Sequence[int]) -> Iterator[dict[int, int]]:
        for numbers in product(*(range(self.cuts[axis].copies) for axis in axes)):
            yield dict(zip(axes, numbers, strict=True))

    def counts(self, axes: Sequence[int]) -> dict[int, int]:
        return {axis: self.cuts[axis].copies for axis in axes}

    def place(self, inner: Point, copy: Copy) -> Point:
        return {a: self.corner[a].plus(inner[a]).shifted(copy[a] * self.cuts[a].size) for a in copy}

    def exists(self, place: Point, emit: Emitter, halo: Mapping[int, int]) -> Value | None:
        """Whether a point is not in the padding. None if there is none."""
        test = None
        for axis, form in place.items():
            cut, (_, extent, _, length) = self.cuts[axis], self.anatomy.axes[axis]
            if length or cut.tiles * cut.span > extent:
                inside = emit(
                    "ilt", emit.linear(form.shifted(-halo.get(axis, 0))), length or extent
                )
                test = emit.both(test, inside)
        return test

    def repeat(
        self, statements: Block, place: Point, emit: Emitter, enable: Value | None, clone: Cloner
    ) -> Cloner:
        """Adds some of the nest's statements, for one point."""
        for axis, form in place.items():
            clone.values[self.anatomy.axes[axis].variable] = emit.linear(form)
        for original in statements:
            statement = clone(original)
            if isinstance(statement, Access):  # only the padding could take it out of range
                statement.is_in_range = original in self.anatomy.in_range
            if isinstance(statement, Access) and original in self.moves:
                statement.memory, forms = self.moves[original]
                statement.indices = [emit.linear(clone.form(each)) for each in forms]
            if isinstance(statement, Effect) and enable:
                statement.enable = emit.both(statement.enable, enable)
            emit.block.append(statement)
        return clone

    def evaluate(
        self, reading: Reading, place: Point, emit: Emitter, enable: Value | None
    ) -> Value:
        """It is 0 where it is not enabled, if a sum needs that."""
        value = self.repeat(reading.statements, place, emit, enable, Cloner()).value(reading.value)
        return _chosen(value, enable, emit) if self.anatomy.may_pad_sums else value

    # Transfers

    def sweep(
        self,
        parts: Parts,
        block: Block,
        visit: Callable[[Point, list[Value], Chosen, Emitter], None],
    ) -> None:
        """Visits each element of some parts, with its place and which scratchpad it is in."""
        for first, memories in parts.by_corner.items():
            emit, number, place = Emitter(block, self.loc), Form({}), Point()
            for (axis, count), start in zip(parts.box.items(), first, strict=True):
                copy = Form({})
                if count > 1:
                    emit.block.append(loop := self.loop(f"{self.name(axis)}_part", count))
                    emit.block, copy = loop.body, Form({loop.index: 1})
                number = number.scaled(count).plus(copy)
                place[axis] = self.corner[axis].plus(copy.shifted(start), self.cuts[axis].size)
            own, indices = emit.linear(number), list[Value]()
            which, seat = (emit(opcode, own, parts.together) for opcode in ("idiv", "imod"))
            for axis, size in zip(parts.box, parts.shape, strict=True):
                has_lanes = axis == [*parts.box][-1]
                index: Value = constant(0)
                if size > 1 or has_lanes:
                    emit.block.append(loop := self.loop(self.name(axis), size, has_lanes))
                    emit.block, index = loop.body, loop.index
                    place[axis] = place[axis].plus(Form({index: 1}))
                indices.append(index)
            chosen: Chosen = [
                (memory, emit("ieq", which, n) if memories[1:] else None)
                for n, memory in enumerate(memories)
            ]
            visit(place, parts.indices(seat, indices), chosen, emit)

    def fetch(self, operand: Operand, block: Block) -> None:
        reading, dealing = operand.readings[0], self.schedule.operand_dealing(operand, self.arch)
        name = f"{operand.loads[0].memory.name}_tile"
        part = self.part(name, reading.value.type, self.schedule.shape_of(operand))
        self.parts[operand] = Parts(part, self.counts(operand.axes), dealing, block)

        def visit(place: Point, at: list[Value], chosen: Chosen, emit: Emitter) -> None:
            exists = self.exists(place, emit, operand.halo)
            source = dict.fromkeys(reading.axes, Form({})) | place
            for axis, shift in reading.shifts.items():
                source[axis] = source[axis].shifted(-shift.offset)
            value = self.evaluate(reading, source, emit, exists)
            for memory, enable in chosen:
                emit.emit(Store(memory=memory, indices=list(at), value=value, enable=enable))

        self.sweep(self.parts[operand], block, visit)

    def new_totals(self, nest: Reduce, block: Block) -> Parts:
        axes, end = self.anatomy.end_axes, self.anatomy.end
        on_chip = any(isinstance(x, Store) and x.memory.space != "dram" for x in end)
        part = self.part(nest.name or "partial", nest.type, (self.cuts[a].size for a in axes))
        part.is_single = not self.schedule.copies_totals
        return Parts(part, self.counts(axes), self.schedule.totals_dealing(axes, on_chip), block)

    def drain(self, block: Block) -> None:
        anatomy = self.anatomy

        def visit(place: Point, at: list[Value], chosen: Chosen, emit: Emitter) -> None:
            assert anatomy.reduce
            loads = [_load(part, at, emit, enable) for part, enable in chosen]
            clone, self.total = Cloner(), emit.tree("or", loads, anatomy.reduce.name)
            clone.values[anatomy.reduce] = self.total
            rest = [statement for statement in anatomy.end if statement is not anatomy.reduce]
            self.repeat(rest, place, emit, self.exists(place, emit, {}), clone)

        self.sweep(self.totals, block, visit)

    # The block of copies

    def compute(self, block: Block) -> None:
        anatomy, schedule = self.anatomy, self.schedule
        order = schedule.inner_order(anatomy)
        loops = {
            axis: self.loop(self.name(axis), self.cuts[axis].size, axis == schedule.lane_axis)
            for axis in order
            if self.cuts[axis].size > 1 or axis == schedule.lane_axis
        }
        inner = {a: Form({loops[a].index: 1} if a in loops else {}) for a in order}
        # By depth: what comes before the next loop, and after it.
        heads, tails = ([Block() for _ in range(len(loops) + 1)] for _ in "ht")
        found: dict[tuple[Value, tuple[int, ...]], Value] = {}

        def depth_of(axes: Sequence[int]) -> int:
            return max((n for n, axis in enumerate(loops, 1) if axis in axes), default=0)

        def term(copy: Copy) -> Value:
            clone = Cloner()
            for operand in anatomy.operands:
                for reading in operand.readings:
                    own = {axis: copy[axis] for axis in reading.axes}
                    if (key := (reading.value, (*own.values(),))) not in found:
                        emit = Emitter(heads[depth_of(reading.axes)], reading.value.loc)
                        found[key] = self.read(operand, reading, inner, own, emit)
                    clone.values[reading.value] = found[key]
            heads[-1] += map(clone, anatomy.core)
            if anatomy.reduce is None or anatomy.may_pad_sums:
                return clone.value(anatomy.root)
            emit, along = Emitter(heads[-1], self.loc), {a: copy[a] for a in anatomy.reducing}
            exists = self.exists(self.place(inner, along), emit, {})
            return _chosen(clone.value(anatomy.root), exists, emit, anatomy.reduce.identity)

        for copy in self.copies(anatomy.parallel):
            emit = Emitter(heads[-1], (anatomy.reduce or anatomy.nest).loc)
            if anatomy.reduce is None:
                self.store(term(copy), self.place(inner, copy), emit)
                continue
            add = partial(emit, anatomy.reduce.opcode, type=anatomy.reduce.type)
            total = reduce(add, (term(copy | along) for along in self.copies(anatomy.reducing)))
            earlier = [self.corner[axis] for axis in anatomy.reducing]
            if schedule.lane_axis in anatomy.reducing:
                for depth in range(len(loops), depth_of(anatomy.parallel), -1):
                    identity = constant(anatomy.reduce.identity, total.type)
                    carry = new_carry([*loops.values()][depth - 1], identity, total.type)
                    carry.next = add(carry, total)
                    total, emit.block = carry.final, tails[depth - 1]
            else:
                earlier += [inner[axis] for axis in anatomy.reducing]
            self.update(
                total, [emit.linear(inner[a]) for a in anatomy.end_axes], copy, earlier, emit
            )

        for head, loop, tail in zip(heads, [*loops.values(), None], tails, strict=True):
            block += [*head, *filter(None, [loop]), *tail]
            block = loop.body if loop else block

    def read(
        self, operand: Operand, reading: Reading, inner: Point, copy: Copy, emit: Emitter
    ) -> Value:
        place = self.place(inner, copy)
        if operand not in self.parts:
            return self.evaluate(reading, place, emit, self.exists(place, emit, {}))
        indices = []
        for axis in operand.axes:
            form = inner[axis].plus(reading.shifts.get(axis, Form({})))
            for atom in [atom for atom in form.terms if atom in self.anatomy.numbers]:
                form = form.replacing(atom, place[self.anatomy.numbers[atom]])
            indices.append(emit.linear(form))
        # The halo has no room for the padding of an axis that slides the window.
        exists = self.exists({a: place[a] for a in place if a not in operand.axes}, emit, {})
        return _load(*self.parts[operand].element(copy, indices), emit, exists)

    def store(self, value: Value, place: Point, emit: Emitter) -> None:
        anatomy, clone, store = self.anatomy, Cloner(), self.anatomy.end[-1]
        assert isinstance(store, Store)
        statements = anatomy.needed_for([*store.indices, *filter(None, [store.enable])])
        self.repeat([*statements, store], place, emit, self.exists(place, emit, {}), clone)
        emit.block[-1] = replace(emit.block[-1], value=value)  # type: ignore[call-arg]

    def update(
        self, term: Value, at: list[Value], copy: Copy, earlier: list[Form], emit: Emitter
    ) -> None:
        """Adds to a total. It starts afresh where all the `earlier` indices are 0."""
        nest, (part, at) = self.anatomy.reduce, self.totals.element(copy, at)
        assert nest
        if steps := {atom: 1 for form in earlier for atom in form.terms}:
            goes_on = emit("ine", emit.linear(Form(steps)), 0)
            before = _load(part, at, emit, goes_on, nest.identity)
            term = emit(nest.opcode, before, term, type=nest.type)
        emit.emit(Store(memory=part, indices=list(at), value=term))


def _load(
    memory: Memory, at: list[Value], emit: Emitter, enable: Value | None, otherwise: int = 0
) -> Value:
    load = emit.emit(Load(memory=memory, indices=list(at), type=memory.dtype, enable=enable))
    return _chosen(load, enable, emit, otherwise)


def _chosen(value: Value, enable: Value | None, emit: Emitter, otherwise: int = 0) -> Value:
    """`FuseOps` later drops the choice between a load and 0."""
    other = constant(otherwise, value.type)
    return emit("select", enable, value, other, type=value.type) if enable else value
