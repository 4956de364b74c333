"""Recognises a variable or element that a loop only accumulates into."""

from dataclasses import dataclass, field

from pir.graph.analysis.scopes import Scopes
from pir.graph.program.build import constant
from pir.graph.program.nodes import Carry, Loop, Node, Op, Value
from pir.graph.program.rewrite import Emitter
from tungsten.number_types import BOOLEAN
from tungsten.ops import OPS

_SUBTRACTIONS = {"isub": "iadd", "fsub": "fadd"}


@dataclass
class Reduction:
    """`result` is `seed` combined, by one associative operation, with values free of `seed`."""

    seed: Value
    result: Value
    derived: set[Value]  # everything computed from the seed
    opcode: str = ""
    updates: list[Op] = field(default_factory=list)
    nested: bool = False  # it passes through an inner loop
    seen: set[Value] = field(default_factory=set)

    @property
    def exact(self) -> bool:
        """Whether gathering the contributions first leaves every bit as it was."""
        if not OPS[self.opcode].floating:
            return True
        update, *others = self.updates
        commutes = update.opcode in ("fadd", "fmul")
        return (
            not others and update.opcode != "select" and (commutes or update.args[0] is self.seed)
        )

    def identity(self) -> Value:
        if self.seed.type is BOOLEAN:  # it must stay one bit
            return constant(self.opcode in ("and", "imin", "umin", "imul"), BOOLEAN)
        word = OPS[self.opcode].identity
        assert word is not None
        return constant(word, self.seed.type)

    def contribution(self, emit: Emitter) -> Value:
        """Emits what one iteration adds to the seed. The reduction must not be nested."""
        made: dict[Value, Value | None] = {self.seed: None}

        def build(value: Value) -> Value | None:
            if value not in made:
                assert isinstance(value, Op)
                made[value] = update(value) if value in self.updates else choice(value)
            return made[value]

        def choice(op: Op) -> Value:
            sides = [build(side) or self.identity() for side in op.args[1:]]
            return emit("select", op.args[0], *sides, type=op.type)

        def update(op: Op) -> Value:
            previous, added = self._sides(op)
            if op.opcode == "isub":
                added = emit("isub", 0, added, type=op.type)
            elif op.opcode == "fsub":
                added = emit("fneg", added)
            elif op.opcode == "imad":
                added = emit("imul", *op.args[:2], type=op.type)
            earlier = build(previous)
            return added if earlier is None else emit(self.opcode, earlier, added, type=op.type)

        return build(self.result) or self.identity()

    def _sides(self, op: Op) -> tuple[Value, Value]:
        a, b = op.args[-2:]
        return (a, b) if a in self.derived else (b, a)

    def follow(self, value: Value, scopes: Scopes) -> bool:
        """Whether `value` is the seed after updates of the one kind."""
        if value is self.seed or value in self.seen:
            return True
        if value not in self.derived:
            return False
        self.seen.add(value)
        if value in scopes.carries:
            inner = scopes.carries[value]
            self.nested = True
            self.seen.add(inner)
            return self.follow(inner.init, scopes) and self.follow(inner.next, scopes)
        if not isinstance(value, Op):
            return False
        if value.opcode == "select" and value.args[0] not in self.derived:
            return all(self.follow(side, scopes) for side in value.args[1:])
        opcode = self._update_opcode(value)
        if opcode is None or self.opcode not in ("", opcode):
            return False
        self.opcode = opcode
        self.updates.append(value)
        previous, added = self._sides(value)
        return added not in self.derived and self.follow(previous, scopes)

    def _update_opcode(self, op: Op) -> str | None:
        if op.opcode == "select":  # `if x >= m: m = x` differs from a maximum only on zeros
            test, then, otherwise = op.args
            if not isinstance(test, Op) or test.opcode != "fle" or then in self.derived:
                return None
            self.seen.add(test)
            return {(then, otherwise): "fmin", (otherwise, then): "fmax"}.get(
                (test.args[0], test.args[1])
            )
        if op.opcode in _SUBTRACTIONS:
            return _SUBTRACTIONS[op.opcode] if op.args[0] in self.derived else None
        if op.opcode == "imad":
            return None if self.derived & set(op.args[:2]) else "iadd"
        return None if OPS[op.opcode].identity is None else op.opcode


def find_reduction(seed: Value, result: Value, sink: Node, scopes: Scopes) -> Reduction | None:
    """The reduction from `seed` to `result`, if no partial result is used but by `sink`."""
    reduction = find_updates(seed, result, sink, scopes)
    if reduction is None:
        return None
    parts = reduction.seen | {seed}
    users = ((value, user) for value in parts for user in scopes.users[value])
    private = all(user in parts or (user is sink and value is result) for value, user in users)
    return reduction if private and parts == reduction.derived else None


def find_updates(seed: Value, result: Value, sink: Node, scopes: Scopes) -> Reduction | None:
    """The same, whoever else uses the partial results."""
    derived = {seed}
    pending = [seed]
    while pending:
        for user in scopes.users[pending.pop()]:
            made: list[Value] = [user] if isinstance(user, Value) and user is not sink else []
            if isinstance(user, Loop | Carry) and user is not sink:
                carries = user.carries if isinstance(user, Loop) else [user]
                made += [carry.final for carry in carries]
            pending += [value for value in made if value not in derived]
            derived.update(made)
    reduction = Reduction(seed, result, derived)
    return reduction if reduction.follow(result, scopes) and reduction.opcode else None
