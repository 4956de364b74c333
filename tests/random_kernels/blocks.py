"""Blocks of random statements, and the statements that hold no block."""

from dataclasses import replace

from tests.random_kernels.expressions import (
    BINARY,
    TYPES,
    condition,
    element,
    expression,
    literal,
    operand,
    stored,
    subscript,
)
from tests.random_kernels.tree import line, text

MAX_DEPTH = 5
PRODUCTIONS = {}


def production(weight, nests=False, loops=False):
    """Registers a maker of statements. It returns a list of them, or None if it does not apply."""

    def register(function):
        PRODUCTIONS[function] = weight, nests or loops, loops
        return function

    return register


def block(scope, most=3):
    """Some statements, and then one that makes their work show in the kernel's results."""
    outer = replace(scope, variables=list(scope.variables), memories=list(scope.memories))
    statements = some(scope, scope.rng.randint(1, most))
    for memory in scope.memories[len(outer.memories) :]:
        statements += drain(outer, memory)
    outer.variables += [replace(v, writable=False) for v in scope.variables[len(outer.variables) :]]
    return statements + effect(outer)


def some(scope, count):
    statements = []
    while count > 0 and scope.shared.statements_left > 0:
        weights = {
            function: weight
            for function, (weight, nests, loops) in PRODUCTIONS.items()
            if not (nests and scope.depth >= MAX_DEPTH) and not (loops and scope.flat)
        }
        scope.shared.statements_left -= 1
        made = scope.pick(weights)(scope)
        if made is None:
            scope.shared.statements_left += 1
        else:
            statements += made
            count -= 1
    return statements


def effect(scope):
    for make in scope.rng.sample([store, update, reduce], 3):
        if made := make(scope):
            return made
    return []


def drain(scope, memory):
    """Folds one row of a scratchpad into a variable, or copies it out."""
    if not memory.writable:
        return []
    row = [scope.rng.randrange(length) for length in memory.shape[:-1]]
    sums = [v for v in scope.variables if v.writable and v.type == "i32"]
    if sums and scope.chance(0.5):
        total, j = scope.rng.choice(sums).name, scope.name("j")
        add = line(f"{total} += pir.i32({{}}) * ({j} + 1)", subscript(memory, [*row, j]))
        return [line(f"for {j} in pir.range({memory.shape[-1]}, par=16):", body=[add])]
    if targets := scope.targets(1, 2):
        target = scope.rng.choice(targets)
        part = f":{min(memory.shape[-1], target.shape[-1])}"
        where = [scope.rng.randrange(length) for length in target.shape[:-1]]
        return [line("{} = {}", subscript(target, [*where, part]), subscript(memory, [*row, part]))]
    return []


@production(5)
def declare(scope):
    type = scope.pick(TYPES)
    value = literal(scope, type) if scope.chance(0.25) else expression(scope, type)
    if type == "f32" and scope.chance(0.15):
        value = text("0")  # it becomes a float only by what is assigned to it later
    return [line("{} = {}", scope.declare("v", type), value)]


@production(5)
def update(scope):
    writable = [each for each in scope.variables if each.writable]
    if not writable:
        return None
    target = scope.recent(writable)
    return [assignment(scope, target, target.name)]


@production(5)
def store(scope):
    if not scope.targets():
        return None
    target = scope.recent(scope.targets())
    return [assignment(scope, target, element(scope, target, 1))]


def assignment(scope, target, place):
    if target.type == "boolean" or scope.chance(0.4):
        # A store converts, so an element takes any type.
        type = (
            scope.pick(TYPES) if not isinstance(place, str) and scope.chance(0.2) else target.type
        )
        return line("{} = {}", place, stored(target, expression(scope, type)))
    value = operand(scope, target.type, 2)
    if scope.chance(0.6) and not (target.type == "f32" and target.under_par):
        operators = ["+", "+", "+", "-", "*"] + ["^", "|"] * (target.type != "f32")
        return line(f"{{}} {scope.rng.choice(operators)}= {{}}", place, value)
    combined = text(scope.rng.choice(BINARY[target.type]), place, value)
    return line("{} = {}", place, stored(target, combined))


@production(4)
def reduce(scope):
    return [scope.rng.choice(scope.reductions)(scope)] if scope.reductions else None


@production(1)
def swap(scope):
    writable = [each.name for each in scope.variables if each.writable and each.type == "i32"]
    if len(writable) < 2:
        return None
    a, b = scope.rng.sample(writable, 2)
    return [line(f"{a}, {b} = {b}, {a} + {{}}", expression(scope, "i32", 1))]


@production(6)
def leave_loop(scope):
    if not scope.exits:
        return None
    word = scope.rng.choice(scope.exits)
    test = condition(scope)
    before = effect(scope) if scope.chance(0.3) else []
    return [line("if {}:", test, body=[*before, line(word, feature=word)])]


@production(1)
def return_early(scope):
    if not scope.make_return or not scope.depth:
        return None
    test = text("{} and {}", condition(scope), condition(scope, 0))
    return [line("if {}:", test, body=[scope.make_return(scope)])]


@production(1.5)
def watch(scope):
    form = scope.pick({"print": not scope.in_task, "trace": 1, "assert": 0.5})
    if form == "print":
        return [
            line("print({}, {})", repr(scope.name("p")), expression(scope, scope.pick(TYPES), 1))
        ]
    if form == "assert":
        return [line("assert {} % 5 < 5", expression(scope, "i32", 1))]
    name, type = scope.name("t"), scope.rng.choice(["i32", "u32", "f32"])
    return [
        line(f"{name} = pir.trace('{name}', buffer_size=1000)"),
        line(f"{name}.trace_{type}({{}})", expression(scope, type, 1)),
    ]
