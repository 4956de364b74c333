"""Folds constants, shares repeated work, and drops checks that cannot fail."""

from collections import ChainMap
from collections.abc import Hashable

from pir.graph.analysis.affine import Facts, static_firings, static_range
from pir.graph.analysis.conditions import implies
from pir.graph.program.build import constant, known
from pir.graph.program.nodes import (
    Access,
    Assert,
    Block,
    Bounds,
    Carry,
    Const,
    Effect,
    Hazard,
    Load,
    Loop,
    Memory,
    Nest,
    Op,
    Parallel,
    Reduce,
    Statement,
    Store,
    Tap,
    Value,
    walk,
)
from pir.graph.program.rewrite import Emitter, nodes
from pir.passes.program.algebra import cheaper
from pir.passes.state import ProgramState

_COMMUTATIVE = {"iadd", "imul", "and", "or", "xor", "imin", "imax", "ieq", "ine"}

Recent = dict[Memory, list[Load | Store]]  # the accesses that tell what an element holds now


def simplify(state: ProgramState) -> None:
    simplifier = _Simplifier()
    state.program.body = simplifier.block(state.program.body, {})
    state.program.results = [simplifier.resolve(value) for value in state.program.results]


class _Simplifier:
    def __init__(self) -> None:
        self.facts = Facts()
        self.replacements: dict[Value, Value] = {}
        self.available: ChainMap[Hashable, Value] = ChainMap()

    def resolve(self, value: Value) -> Value:
        return self.replacements.get(value, value)

    def block(self, block: Block, recent: Recent) -> Block:
        self.available = self.available.new_child()
        out: Block = []
        unread: list[Store] = []
        for statement in block:
            self._statement(statement, out, recent, unread)
        self.available = self.available.parents
        return out

    def _statement(
        self, statement: Statement, out: Block, recent: Recent, unread: list[Store]
    ) -> None:
        statement.map_operands(self.resolve)
        if isinstance(statement, Effect) and isinstance(statement.enable, Const):
            if not statement.enable.bits:
                return self._never_happens(statement)
            statement.enable = None
        if isinstance(statement, Op):
            self.replacements[statement] = self._op(statement, out)
        elif isinstance(statement, Load | Store) and statement.memory.space != "fifo":
            self._access(statement, out, recent, unread)
        elif isinstance(statement, Loop | Parallel | Nest):
            inside = [inner for inner in walk([statement]) if isinstance(inner, Access)]
            for access in inside:
                # A daemon's read must stay, to be checked against the writes that follow it.
                if isinstance(access, Store) or Hazard.RACE in access.hazards:
                    recent.pop(access.memory, None)
            touched = {access.memory for access in inside}
            unread[:] = [store for store in unread if store.memory not in touched]
            if isinstance(statement, Loop):
                return self._loop(statement, out, recent)
            for node in nodes(statement.body) if isinstance(statement, Nest) else ():
                node.map_operands(self.resolve)
            for task in statement.tasks if isinstance(statement, Parallel) else ():
                task.body = self.block(task.body, dict(recent))
            out.append(statement)
        elif not self._cannot_fail(statement):
            out.append(statement)

    def _never_happens(self, statement: Statement) -> None:
        if isinstance(statement, Load | Reduce):
            self.replacements[statement] = constant(0, statement.type)
        elif isinstance(statement, Loop):
            self.replacements.update({c.final: self.resolve(c.init) for c in statement.carries})

    def _cannot_fail(self, check: Statement) -> bool:
        if isinstance(check, Bounds):
            covered = check.extent is not None and self.facts.range(check.extent)[0] > 0
            return covered or self.facts.within(check.value, check.limit)
        return isinstance(check, Assert) and bool(known(check.condition))

    def _op(self, op: Op, out: Block) -> Value:
        def make(opcode: str, *args: Value) -> Value:
            new = Op(opcode=opcode, args=list(args), type=op.type, name=op.name, loc=op.loc)
            return self._op(new, out)

        if (value := cheaper(op, self.facts, make)) is not None:
            return value
        form = self.facts.form_of(op.opcode, op.args)
        args = [arg.bits if isinstance(arg, Const) else arg for arg in op.args]
        key = form.key() if form else (op.opcode, *args)
        if not form and op.opcode in _COMMUTATIVE:
            key = op.opcode, frozenset(args)
        if key not in self.available:
            self.available[key] = op
            out.append(op)
        return self.available[key]

    def _access(
        self, access: Load | Store, out: Block, recent: Recent, unread: list[Store]
    ) -> None:
        memory = access.memory
        relations = [(e, self._relation(e, access)) for e in recent.get(memory, [])]
        if isinstance(access, Load):
            value = self._table_entry(access)
            for earlier in (earlier for earlier, relation in relations if relation == "same"):
                if implies(access.enable, earlier.enable):
                    value = earlier.value if isinstance(earlier, Store) else earlier
                elif isinstance(earlier, Store) and earlier.enable and value:
                    choice = Emitter([], access.loc)("select", earlier.enable, earlier.value, value)
                    value = self._op(choice, out)
            if value is not None:
                self.replacements[access] = value
                return
            recent[memory] = [*recent.get(memory, []), access]
            unread[:] = [store for store in unread if store.memory is not memory]
        else:
            for earlier, relation in relations:
                if relation == "same" and isinstance(earlier, Store) and earlier in unread:
                    out.remove(earlier)
                    unread.remove(earlier)
                    self._take_over(access, earlier, out)
            lasting = ("apart",) if access.enable is None else ("apart", "same")
            recent[memory] = [*(e for e, relation in relations if relation in lasting), access]
            unread.append(access)
        out.append(access)

    def _take_over(self, store: Store, earlier: Store, out: Block) -> None:
        """Makes a store also write what an earlier one did, where it writes nothing itself."""
        if store.enable is None:
            return
        emit = Emitter([], store.loc)
        store.value = self._op(emit("select", store.enable, store.value, earlier.value), out)
        either = earlier.enable and self._op(emit("or", earlier.enable, store.enable), out)
        store.enable = None if known(either) else either

    def _relation(self, first: Access, second: Access) -> str:
        gaps = [
            self.facts.form(a).plus(self.facts.form(b), -1)
            for a, b in zip(first.indices, second.indices, strict=True)
        ]
        if any(not gap.terms and gap.offset for gap in gaps):
            return "apart"
        return "unknown" if any(gap.terms for gap in gaps) else "same"

    @staticmethod
    def _table_entry(load: Load) -> Value | None:
        if load.memory.words is None:
            return None
        flat = 0
        for index, length in zip(map(known, load.indices), load.memory.shape, strict=True):
            if index is None or not 0 <= index < length:
                return None
            flat = flat * length + index
        return constant(load.memory.words[flat], load.type)

    def _loop(self, loop: Loop, out: Block, recent: Recent) -> None:
        for carry in loop.carries:
            carry.init = self.resolve(carry.init)
        indices = static_range(loop)
        if (indices is not None and len(indices) <= loop.skip) or (
            loop.proceed is not None and known(loop.proceed.init) == 0
        ):
            return self._never_happens(loop)
        self.facts.enter(loop)
        if indices is not None and loop.lanes == 1 and len(indices[loop.skip :: loop.stride]) == 1:
            self.replacements[loop.index] = constant(indices[loop.skip])
            # A tap's place in program order is counted in its loops.
            if loop.enable is None and not any(isinstance(s, Tap) for s in walk(loop.body)):
                return self._inline(loop, out, recent)
        loop.carries = [carry for carry in loop.carries if self._must_carry(carry, loop, out)]
        loop.body = self.block(loop.body, dict(recent))
        for carry in loop.carries:
            carry.next = self.resolve(carry.next)
        out.append(loop)

    def _inline(self, loop: Loop, out: Block, recent: Recent) -> None:
        self.replacements.update({carry: carry.init for carry in loop.carries})
        unread: list[Store] = []
        for statement in loop.body:
            self._statement(statement, out, recent, unread)
        self.replacements.update({carry.final: self.resolve(carry.next) for carry in loop.carries})

    def _must_carry(self, carry: Carry, loop: Loop, out: Block) -> bool:
        """Replaces a carry that never changes, or that only counts, by a formula."""
        following = self.resolve(carry.next)
        steady = following is carry or following is carry.init
        if steady or (isinstance(following, Const) and known(carry.init) == known(following)):
            if carry is loop.proceed:
                if not isinstance(carry.init, Const):
                    return True
                loop.proceed = None
            self.replacements[carry] = self.replacements[carry.final] = carry.init
            return False

        step, amount = known(loop.step), _increment(carry)
        if amount is None or not step or amount % step or loop.stride != 1 or loop.stop is None:
            return True
        opening: Block = []
        emit = Emitter(opening, carry.next.loc)
        done = emit("isub", loop.index, loop.start, type=carry.type)
        counted = emit("imad", done, amount // step, carry.init, name=carry.name, type=carry.type)
        for node in nodes([loop]):
            node.map_operands(lambda value: counted if value is carry else value)
        loop.body[:0] = opening
        firings = static_firings(loop)
        if firings is None:
            emit = Emitter(loop.body, emit.loc)
            carry.next = emit("iadd", carry, amount, name=carry.name)
            return True
        total = Emitter([], emit.loc)("iadd", carry.init, amount * firings, type=carry.type)
        self.replacements[carry.final] = self._op(total, out)
        return False


def _increment(carry: Carry) -> int | None:
    following = carry.next
    if not isinstance(following, Op) or following.opcode not in ("iadd", "isub"):
        return None
    amount = known(following.args[1])
    if following.args[0] is not carry or amount is None:
        return None
    return amount if following.opcode == "iadd" else -amount
