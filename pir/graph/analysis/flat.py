"""Goes between an element's indices and its place in a row-major array."""

from collections.abc import Sequence
from itertools import permutations
from math import prod

from pir.graph.analysis.affine import Facts
from pir.graph.program.build import known
from pir.graph.program.form import Form
from pir.graph.program.nodes import Access, Op, Value
from pir.graph.program.rewrite import Emitter


def pitches_of(shape: Sequence[int]) -> list[int]:
    return [prod(shape[axis + 1 :]) for axis in range(len(shape))]


def division(quotient: Value, remainder: Value) -> tuple[Value, int] | None:
    """`k` and `n`, if the two are `k // n` and `k % n` for a constant n."""
    if not isinstance(quotient, Op) or not isinstance(remainder, Op):
        return None
    if (quotient.opcode, remainder.opcode) != ("idiv", "imod"):
        return None
    dividend, divisor = quotient.args[0], known(quotient.args[1])
    alike = remainder.args[0] is dividend and known(remainder.args[1]) == divisor
    return (dividend, divisor) if alike and divisor else None


def flattened(indices: Sequence[Form], pitches: Sequence[int], facts: Facts) -> Form:
    flat = Form({})
    for form, pitch in zip(indices, pitches, strict=True):
        flat = flat.plus(form, pitch)
    return _recombined(flat, facts)


def place_of(access: Access, facts: Facts) -> Form:
    forms = [facts.form(index) for index in access.indices]
    return flattened(forms, pitches_of(access.memory.shape), facts)


def _recombined(flat: Form, facts: Facts) -> Form:
    """`k // n * n + k % n` is k."""
    for quotient, remainder in permutations(flat.terms, 2):
        if found := division(quotient, remainder):
            (dividend, divisor), factor = found, flat.terms[remainder]
            if flat.terms[quotient] == factor * divisor:
                rest = flat.plus(Form({quotient: divisor, remainder: 1}), -factor)
                return _recombined(rest.plus(facts.form(dividend), factor), facts)
    return flat


def divided(value: Value, divisor: int, facts: Facts) -> tuple[Form, Form] | None:
    """The quotient and the remainder, if the value's terms show them with no division."""
    form = facts.form(value)
    whole = {atom: n // divisor for atom, n in form.terms.items() if not n % divisor}
    rest = Form({atom: n for atom, n in form.terms.items() if atom not in whole}, form.offset)
    carried = facts.lowest(rest) // divisor
    if facts.highest(rest) // divisor != carried:
        return None
    return Form(whole, carried), rest.shifted(-carried * divisor)


def unflattened(place: Value, shape: Sequence[int], facts: Facts, emit: Emitter) -> list[Value]:
    indices: list[Value] = []
    for size in (max(size, 1) for size in reversed(shape[1:])):
        if forms := divided(place, size, facts):
            place, index = map(emit.linear, forms)
        else:
            place, index = emit("idiv", place, size), emit("imod", place, size)
        indices.append(index)
    return [place, *reversed(indices)]
