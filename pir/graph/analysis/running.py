"""Recognises the variables, other than plain reductions, that let iterations go side by side."""

from dataclasses import dataclass

from pir.graph.analysis.conditions import assignment
from pir.graph.analysis.reductions import Reduction, find_updates
from pir.graph.analysis.scopes import Scopes
from pir.graph.program.nodes import Access, Carry, Op, Value
from pir.graph.program.rewrite import computed_from
from tungsten.number_types import BOOLEAN, NumberType
from tungsten.ops import OPS, operation_for


@dataclass
class Leader:
    """`if guards and key > best: best, *followers = key, ...`, or the same with >=, < or <=."""

    best: Carry
    test: Op
    guards: list[Value]
    followers: list[Carry]

    @property
    def key(self) -> Value:
        return self.test.args[self.test.args[0] is self.best]

    @property
    def keeps_first(self) -> bool:
        """Whether the first of equal keys wins, and not the last."""
        return OPS[self.test.opcode].function == "lt"

    @property
    def type(self) -> NumberType:
        return OPS[self.test.opcode].operands[0][0]

    @property
    def extreme(self) -> str:
        return operation_for("max" if self.test.args[0] is self.best else "min", self.type).name

    def sides(self, best: Value, key: Value) -> list[Value]:
        """The operands with which the test says whether a key beats the best."""
        return [best if arg is self.best else key for arg in self.test.args]


def is_only_assigned(carry: Carry, scopes: Scopes) -> bool:
    """Whether the loop may overwrite the variable, and never looks at it."""
    value, conditions, selections = assignment(carry)
    own = {carry, *selections}
    users = [user for node in own for user in scopes.users[node]]
    return own.issuperset(users) and own.isdisjoint([value, *conditions])


def find_leader(best: Carry, scopes: Scopes) -> Leader | None:
    loop = scopes.owners[best]
    users = (user for user in scopes.users[best] if isinstance(user, Op))
    test = next((user for user in users if OPS[user.opcode].function in ("lt", "le")), None)
    dependent = computed_from(best, loop.body) if test else set()
    followers = [carry for carry in loop.carries if carry is not best and carry.next in dependent]
    if test is None or not followers:
        return None
    value, conditions, _ = assignment(best)
    leader = Leader(best, test, [each for each in conditions if each is not test], followers)
    if isinstance(value, Op) and value.opcode == leader.extreme:
        updates = value.args in ([best, leader.key], [leader.key, best])
        updates &= value.args[0] is best or not OPS[value.opcode].floating  # a NaN must not win
        if updates:
            value, conditions = leader.key, [*conditions, test]
    given = [assignment(follower) for follower in followers]
    inputs = [value, *leader.guards, *(each.value for each in given)]
    is_private = all(
        user in loop.carries or (user in dependent and isinstance(user, Op))
        for node in dependent
        if isinstance(node, Value)
        for user in scopes.users[node]
    )
    go_together = test in conditions and all(
        set(each.conditions) == set(conditions) for each in given
    )
    if value is not leader.key or not (is_private and go_together and dependent.isdisjoint(inputs)):
        return None
    return leader if all(is_only_assigned(follower, scopes) for follower in followers) else None


def find_latch(flag: Carry, scopes: Scopes) -> Reduction | None:
    """A boolean that can only turn on, or only off. The loop may read it, but not in an access."""
    reduction = find_updates(flag, flag.next, flag, scopes)
    if reduction is None or reduction.opcode not in ("and", "or") or flag.type is not BOOLEAN:
        return None
    readers = computed_from(flag, scopes.owners[flag].body)
    return None if any(isinstance(reader, Access) for reader in readers) else reduction
