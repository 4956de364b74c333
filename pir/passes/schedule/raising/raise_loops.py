"""Turns plain loops into nests, from the inside out, with a nest for each thing that one writes.

for i in range(n):                  nest i < n, j < m: c[i, j] = 0
    for j in range(m):
        c[i, j] = 0         ->      nest i < n, j < m: c[i, j] += sum k < p: a[i, k] * b[k, j]
        for k in range(p):
            c[i, j] += a[i, k] * b[k, j]
"""

from collections.abc import Iterable
from dataclasses import replace

from pir.graph.analysis.affine import INT_MAX, Facts
from pir.graph.analysis.reductions import Reduction
from pir.graph.program.build import constant, known
from pir.graph.program.form import Form
from pir.graph.program.nodes import (
    Access,
    Alloc,
    Block,
    Carry,
    Effect,
    Index,
    Load,
    Loop,
    Memory,
    Nest,
    Op,
    Reduce,
    Statement,
    Store,
    Term,
    Value,
    walk,
)
from pir.graph.program.rewrite import Cloner, Emitter, nodes, substitute
from pir.passes.program.simplify import simplify
from pir.passes.schedule.raising.fills import forward_fills
from pir.passes.schedule.raising.verdict import RefusedError, Verdict, examine
from pir.passes.state import ProgramState
from tungsten.number_types import I32

_LONGEST_PRIVATE = 1 << 22  # iterations, for each to keep a temporary of its own


def raise_loops(state: ProgramState) -> None:
    simplify(state)  # so that a value which is read twice is one value
    _raise_in(state.program.body, state)


def _raise_in(block: Block, state: ProgramState) -> None:
    for statement in list(block):
        for inner in statement.blocks() if not isinstance(statement, Nest) else ():
            _raise_in(inner, state)
        if isinstance(statement, Loop) and statement.kind == "for":
            _drop_unused(statement)
            facts = Facts(state.program.body)
            try:
                raiser = _Raiser(statement, examine(statement, facts), facts)
            except RefusedError as refusal:
                state.decide(statement.loc, f"the loop is not scheduled: {refusal}")
                continue
            at = block.index(statement)
            block[at : at + 1], finals = raiser.run()
            substitute(state.program, finals)
            state.decide(statement.loc, "the loop is scheduled")
    forward_fills(block, Facts(state.program.body))


def _drop_unused(loop: Loop) -> None:
    others = [each for each in loop.body if not isinstance(each, Op)]
    used = {*_needed(loop.body, [*others, *(carry.next for carry in loop.carries)]), *others}
    loop.body = [each for each in loop.body if each in used]


def _needed(block: Block, users: Iterable[Statement | Value]) -> Block:
    """The statements of a block that some others, or some values, come from."""
    wanted: set[object] = set()
    for user in users:
        inside = nodes([user]) if isinstance(user, Statement) else ()
        wanted |= {value for node in inside for value in node.operands()}
        wanted |= {user} if isinstance(user, Value) else set()
    for statement in reversed(block):
        if statement in wanted:
            wanted.update(value for node in nodes([statement]) for value in node.operands())
    return [statement for statement in block if statement in wanted]


class _Raiser:
    def __init__(self, loop: Loop, verdict: Verdict, facts: Facts) -> None:
        self.loop, self.verdict, self.facts = loop, verdict, facts
        self.most = self._most_trips()
        self.spilt = self._to_spill()
        has_temporaries = self.spilt or any(isinstance(each, Alloc) for each in loop.body)
        if has_temporaries and self.most > _LONGEST_PRIVATE:
            raise RefusedError("its iterations would need a temporary array of no known length")
        if not self.most:
            raise RefusedError("it is empty")
        self.out: Block = []
        self.private: dict[Memory, Memory] = {}

    def _most_trips(self) -> int:
        """An index that leaves its array ends the run, and so bounds the loop too."""
        loop, step = self.loop, abs(known(self.loop.step) or 1)
        bounds = [self.facts.most_trips(loop) or 0, INT_MAX]
        for access in walk(loop.body) if None in map(known, (loop.start, loop.stop)) else ():
            if isinstance(access, Access) and access.enable is None:
                for index, size in zip(access.indices, access.memory.shape, strict=True):
                    if factor := abs(self.facts.form(index).terms.get(loop.index, 0)):
                        bounds.append(-(-size // (factor * step)))
        return min(bounds)

    def _sinks(self) -> list[Statement | Carry]:
        writers = (
            x for x in self.loop.body if isinstance(x, Store | Nest) and not isinstance(x, Reduce)
        )
        return [*writers, *self.loop.carries]

    def _to_spill(self) -> Block:
        """What a nest cannot simply work out again: it takes long, or its memory has changed."""
        body, found, seen = self.loop.body, Block(), set[Statement]()
        for sink in self._sinks():
            end = (
                len(body) if isinstance(sink, Carry) else body.index(sink) + isinstance(sink, Nest)
            )
            for each in _needed(body, [sink.next if isinstance(sink, Carry) else sink]):
                read = {x.memory for x in walk([each]) if isinstance(x, Load)}
                between = walk(body[body.index(each) : end])
                is_stale = any(isinstance(x, Store) and x.memory in read for x in between)
                is_slow = isinstance(each, Reduce) and (each in seen or isinstance(sink, Nest))
                found += [each] * (is_stale or is_slow)
                seen.add(each)
        return list(dict.fromkeys(found))

    def run(self) -> tuple[Block, dict[Value, Value]]:
        loop, emit = self.loop, Emitter(self.out, self.loop.loc)
        self.out += [
            op for op in loop.body if isinstance(op, Op) and op not in self.verdict.varying
        ]
        loop.body = [each for each in loop.body if each not in self.out]
        self.count = self._count(emit)
        for value in self.spilt:
            self._spill(value)
        for alloc in (each for each in walk(loop.body) if isinstance(each, Alloc)):
            self.private[alloc.memory] = replace(
                alloc.memory, shape=(self.most, *alloc.memory.shape)
            )
            emit.emit(Alloc(memory=self.private[alloc.memory]))
        finals: dict[Value, Value] = {}
        for sink in self._sinks():
            if isinstance(sink, Carry):
                total = self.verdict.sums[sink]
                added = self._reduce(total, [], None, emit)
                added.enable = loop.enable
                after = emit(total.opcode, sink.init, added, name=sink.name, type=sink.type)
                finals[sink.final] = (
                    emit("select", loop.enable, after, sink.init, type=sink.type)
                    if loop.enable
                    else after
                )
            elif store := next((x for x in walk([sink]) if x in self.verdict.sums), None):
                assert isinstance(store, Store)
                self._add_up(sink, store, emit)
            else:
                self._spread(sink, emit)
        return self.out, finals

    def _count(self, emit: Emitter) -> Value:
        loop, step = self.loop, known(self.loop.step) or 1
        assert loop.stop
        span = (
            self.facts.form(loop.stop)
            .plus(self.facts.form(loop.start), -1)
            .scaled(1 if step > 0 else -1)
        )
        if not span.terms:
            return constant(-(-span.offset // abs(step)))
        count = emit.linear(span.shifted(abs(step) - 1))
        return count if abs(step) == 1 else emit("idiv", count, abs(step))

    def _spill(self, value: Statement) -> None:
        assert isinstance(value, Value)
        body, at, loc = self.loop.body, [constant(0)], value.loc
        memory = Memory(
            name=value.name or "temporary", space="dram", dtype=value.type, shape=(1,), loc=loc
        )
        memory.temporary = memory.filled = memory.is_named = True
        load, after = (
            Load(memory=memory, indices=[*at], type=value.type, loc=loc),
            body.index(value) + 1,
        )
        for node in (*nodes(body[after:]), *self.loop.carries):
            node.map_operands(lambda old: load if old is value else old)
        body[after:after] = (
            Alloc(memory=memory, loc=loc),
            Store(memory=memory, indices=[*at], value=value, loc=loc),
            load,
        )

    def _axis(self, statements: Block) -> tuple[Index, Block, Cloner]:
        """A new index that counts from 0, and copies of some of the loop's statements under it."""
        loop, clone = self.loop, Cloner()
        index, emit = Index(type=I32, name=loop.index.name, loc=loop.loc), Emitter([], loop.loc)
        form = self.facts.form(loop.start).plus(Form({index: known(loop.step) or 1}))
        clone.values[loop.index] = emit.linear(form)
        emit.block += map(clone, statements)
        for access in walk(emit.block):
            if isinstance(access, Access) and access.memory in self.private:
                access.memory, access.indices = (
                    self.private[access.memory],
                    [index, *access.indices],
                )
        return index, emit.block, clone

    def _spread(self, sink: Statement, emit: Emitter) -> None:
        """Gives a store, or a nest, one more axis."""
        index, body, _ = self._axis([*_needed(self.loop.body, [sink]), sink])
        nest = Nest(indices=[index], extents=[self.count], most=[self.most], body=body)
        nest.enable = self.loop.enable
        if isinstance(inner := body[-1], Nest):
            nest.enable = emit.both(nest.enable, inner.enable) if inner.enable else nest.enable
            _absorb(nest, inner)
        emit.block.append(replace(nest, loc=sink.loc))

    def _reduce(self, total: Reduction, own: Block, only_if: Value | None, emit: Emitter) -> Reduce:
        """The sum of the loop's terms. They may come from `own`, the body of a nest in the loop."""
        extra = Emitter([], total.updates[0].loc)
        term, identity = total.contribution(extra), total.identity()
        if only_if:
            term = extra("select", only_if, term, identity, type=term.type)
        index, body, clone = self._axis(_needed([*self.loop.body, *own, *extra.block], [term]))
        nest = Reduce(
            indices=[index],
            extents=[self.count],
            most=[self.most],
            body=body,
            opcode=total.opcode,
            identity=(known(identity) or 0) & 0xFFFFFFFF,
            type=total.seed.type,
        )
        inner = clone.value(term)
        is_box = isinstance(inner, Reduce) and {index, *body}.isdisjoint(inner.operands())
        if (
            isinstance(inner, Reduce)
            and is_box
            and inner is body[-1]
            and inner.opcode == nest.opcode
            and not inner.enable
        ):
            _absorb(nest, inner)
        else:
            body.append(Term(value=inner, loc=extra.loc))
        nest.loc = extra.loc
        emit.block.append(nest)
        return nest

    def _add_up(self, sink: Statement, store: Store, emit: Emitter) -> None:
        """Moves the loop inside an update, which is then made just once."""
        total, own = self.verdict.sums[store], sink.body if isinstance(sink, Nest) else []
        happens = self.loop.enable
        if not (known(self.count) or 0) > 0:
            happens = emit.both(happens, emit("ilt", 0, self.count))
        place = Emitter([], store.loc)
        indices = [place.linear(self.facts.form(index)) for index in store.indices]
        before = place.emit(Load(memory=store.memory, indices=indices, type=total.seed.type))
        after = place(
            total.opcode, before, self._reduce(total, own, store.enable, place), type=before.type
        )
        place.emit(Store(memory=store.memory, indices=[*indices], value=after))
        if isinstance(sink, Nest):
            enable = emit.both(happens, sink.enable) if sink.enable else happens
            emit.block.append(Cloner()(replace(sink, body=place.block, enable=enable)))
            return
        for each in place.block:
            if isinstance(each, Effect):
                each.enable = self.loop.enable if isinstance(each, Reduce) else happens
        emit.block += place.block


def _absorb(outer: Nest, inner: Nest) -> None:
    """Makes one nest of two, of which the inner is the outer's last statement."""
    outer.indices += inner.indices
    outer.extents += inner.extents
    outer.most += inner.most
    outer.body[-1:] = inner.body
