"""The conditions under which a statement happens, or a variable is assigned."""

from collections.abc import Sequence
from typing import NamedTuple

from pir.graph.program.build import constant
from pir.graph.program.nodes import Carry, Op, Value
from pir.graph.program.rewrite import Emitter
from tungsten.number_types import BOOLEAN

Conditions = frozenset[Value]


class Assignment(NamedTuple):
    """A carry takes `value` where all the conditions hold, and otherwise stays as it is."""

    value: Value
    conditions: list[Value]
    selections: list[Op]  # the operations that choose between the two


def terms(enable: Value | None) -> list[Value]:
    """The conditions that all hold just where `enable` does, in the order of the source."""
    both = isinstance(enable, Op) and enable.opcode == "and"
    if enable is not None and both and all(arg.type is BOOLEAN for arg in enable.operands()):
        return list(dict.fromkeys(term for arg in enable.operands() for term in terms(arg)))
    return list(filter(None, [enable]))


def conjuncts(enable: Value | None) -> Conditions:
    return frozenset(terms(enable))


def implies(enable: Value | None, other: Value | None) -> bool:
    return other in (None, enable) or conjuncts(other) <= conjuncts(enable)


def all_of(conditions: Sequence[Value], emit: Emitter) -> Value:
    return emit.tree("and", conditions or [constant(1, BOOLEAN)])


def assignment(carry: Carry) -> Assignment:
    value, selections = carry.next, []
    while isinstance(value, Op) and value.opcode == "select" and value.args[2] is carry:
        selections.append(value)
        value = value.args[1]
    conditions = dict.fromkeys(term for choice in selections for term in terms(choice.args[0]))
    return Assignment(value, list(conditions), selections)
