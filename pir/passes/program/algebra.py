"""Rules that give an operation's result more cheaply. Every one keeps each bit of it."""

from collections.abc import Callable

import numpy as np

from pir.graph.analysis.affine import Facts
from pir.graph.program.build import constant, known
from pir.graph.program.nodes import Const, Op, Value
from tungsten.number_types import BOOLEAN, F32, I32, U32
from tungsten.ops import OPS, operation_for
from tungsten.runtime.lanes import evaluate

# Makes an operation, itself simplified, of the same type as the one that it replaces.
Make = Callable[..., Value]

# The type in which each comparison is a test for a minimum. `fle` is none, because of -0.0.
_EXTREMES = {"ilt": I32, "ile": I32, "ult": U32, "ule": U32, "flt": F32}
_NEGATIONS = {"ieq": "ine", "ine": "ieq", "ilt": "ile", "ile": "ilt", "ult": "ule", "ule": "ult"}


def cheaper(op: Op, facts: Facts, make: Make) -> Value | None:
    """A value that equals `op` and costs less, if a rule knows one."""
    if OPS[op.opcode].combines:
        return None
    words = [arg.bits for arg in op.args if isinstance(arg, Const)]
    if len(words) == len(op.args):
        result = evaluate(op.opcode, *(np.array([bits], np.uint32) for bits in words))
        return constant(int(result[0]), op.type)
    if op.opcode == "mov":
        return op.args[0]
    if op.opcode == "select":
        return _selection(op, make)
    if OPS[op.opcode].floating:
        return None
    low, high = facts.range(op)
    if low == high:
        return constant(low, op.type)
    return _linear(op, facts, make) or _by_range(op, facts) or _logical(op, facts, make)


def _linear(op: Op, facts: Facts, make: Make) -> Value | None:
    form = facts.form_of(op.opcode, op.args)
    if form is None or list(form.terms.values()) != [1]:
        return None
    (atom,) = form.terms
    if not form.offset:
        return atom
    return None if atom in op.args else make("iadd", atom, constant(form.offset))


def _by_range(op: Op, facts: Facts) -> Value | None:
    a, b = op.args[0], op.args[-1]
    if op.opcode in ("imin", "imax", "ilt", "ile", "ieq", "ine"):
        difference = facts.exact(b).plus(facts.exact(a), -1)
        least, most = facts.lowest(difference), facts.highest(difference)
        if op.opcode in ("imin", "imax"):
            smaller, larger = (a, b) if least >= 0 else (b, a) if most <= 0 else (None, None)
            return smaller if op.opcode == "imin" else larger
        same, apart = least == most == 0, least > 0 or most < 0
        always, never = {
            "ilt": (least > 0, most <= 0),
            "ile": (least >= 0, most < 0),
            "ieq": (same, apart),
            "ine": (apart, same),
        }[op.opcode]
        return constant(always, BOOLEAN) if always or never else None
    limit = known(b)
    unchanged = (
        (op.opcode == "imod" and limit is not None and facts.within(a, limit))
        or (
            op.opcode == "and" and limit and limit & (limit + 1) == 0 and facts.within(a, limit + 1)
        )
        or (op.opcode in ("sext8", "sext16") and _inside(facts.range(a), facts.range(op)))
        or (op.opcode == "iabs" and facts.range(a)[0] >= 0)
    )
    return a if unchanged else None


def _inside(inner: tuple[int, int], outer: tuple[int, int]) -> bool:
    return outer[0] <= inner[0] and inner[1] <= outer[1]


def _logical(op: Op, facts: Facts, make: Make) -> Value | None:
    if len(op.args) != 2:
        return None
    a, b = op.args
    if isinstance(a, Const) and op.opcode in ("and", "or", "xor", "ieq", "ine"):
        return make(op.opcode, b, a)
    if a is b and op.opcode in ("and", "or"):
        return a
    if op.opcode == "or" and (_negates(a, b) or _negates(b, a)):
        return constant(1, op.type)
    if not isinstance(b, Const):
        return None
    neutral = {"idiv": 1, "udiv": 1, "ipow": 1, "shl": 0, "sshr": 0, "ushr": 0}
    if b.bits == neutral.get(op.opcode, OPS[op.opcode].identity):
        return a
    if not facts.within(a, 2):
        return None
    if (op.opcode, b.bits) in (("ine", 0), ("ieq", 1)):
        return a
    if (op.opcode, b.bits) == ("or", 1):
        return b
    negates = (op.opcode, b.bits) in (("ieq", 0), ("xor", 1))
    if negates and (opposite := _opposite(a)):
        return make(*opposite)
    return None


def _opposite(test: Value) -> tuple[str, Value, Value] | None:
    """The comparison that holds when this one does not. Floats have none, because of NaN."""
    if not isinstance(test, Op) or test.opcode not in _NEGATIONS:
        return None
    a, b = test.args
    opcode = _NEGATIONS[test.opcode]
    return (opcode, a, b) if opcode in ("ieq", "ine") else (opcode, b, a)


def _negates(test: Value, other: Value) -> bool:
    if not isinstance(other, Op) or test.type is not BOOLEAN:
        return False
    ways = [("ieq", test, constant(0)), *filter(None, [_opposite(test)])]
    return any(
        other.opcode == opcode and _same(other.args[0], a) and _same(other.args[1], b)
        for opcode, a, b in ways
    )


def _same(a: Value, b: Value) -> bool:
    return a is b or (isinstance(a, Const) and known(a) == known(b))


def _selection(op: Op, make: Make) -> Value | None:
    condition, then, otherwise = op.args
    if isinstance(condition, Const):
        return then if condition.bits else otherwise
    if _same(then, otherwise):
        return then
    if condition.type is BOOLEAN:
        if known(then) == 1 and known(otherwise) == 0 and op.type is not F32:
            return condition
        if then.type is BOOLEAN and (known(otherwise) == 0 or otherwise is condition):
            return make("and", condition, then)
        if otherwise.type is BOOLEAN and (known(then) == 1 or then is condition):
            return make("or", condition, otherwise)
    if extreme := _extreme(condition, then, otherwise):
        return make(extreme, otherwise, then)
    if isinstance(condition, Op) and condition.opcode == "and" and condition.type is BOOLEAN:
        for test, guard in (condition.args, condition.args[::-1]):
            if extreme := _extreme(test, then, otherwise):
                return make("select", guard, make(extreme, otherwise, then), otherwise)
    return None


def _extreme(test: Value, then: Value, otherwise: Value) -> str | None:
    """The minimum or maximum that a selection between the two sides of a comparison amounts to."""
    if not isinstance(test, Op) or test.opcode not in _EXTREMES:
        return None
    smaller, larger = test.args
    if _same(smaller, then) and _same(larger, otherwise):
        return operation_for("min", _EXTREMES[test.opcode]).name
    if _same(larger, then) and _same(smaller, otherwise):
        return operation_for("max", _EXTREMES[test.opcode]).name
    return None
