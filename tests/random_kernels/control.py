"""Branches, loops, reductions and calls."""

from dataclasses import replace

from tests.random_kernels.blocks import block, production, some
from tests.random_kernels.expressions import (
    TYPES,
    below,
    condition,
    element,
    expression,
    index,
    subscript,
)
from tests.random_kernels.scope import Memory, Scope, read_only
from tests.random_kernels.tree import Statement, line, text, typed


@production(5, nests=True)
def branch(scope):
    test = condition(scope)
    body = block(scope.inner(), 2)
    otherwise = block(scope.inner(), 2) if scope.chance(0.4) else []
    if otherwise and scope.chance(0.4):  # a variable that only the branches define
        types = [scope.pick(TYPES) for _ in range(2)]
        values = [expression(scope, type, 1) for type in types]
        name = scope.declare("v", max(types, key=["boolean", "i32", "u32", "f32"].index))
        given = "pir.u32({})" if set(types) == {"i32", "u32"} else "{}"  # a u32 holds no negatives
        for side, value in zip((body, otherwise), values, strict=True):
            side.append(line(f"{name} = {given}", value))
    return [line("if {}:", test, body=body, otherwise=otherwise, opener=text("pass"))]


def for_loop(scope, inner, trips, make_body, options=""):
    """A loop whose index stays within `trips` values from 0. `make_body` takes the index's name."""
    count = text(str(trips)) if scope.chance(0.5) else below(scope, trips + 1)
    form = scope.pick({"plain": 10, "from": 2, "stride": 2, "down": 2})
    step = scope.rng.choice([text("2"), text("3"), text("(1 + {})", below(scope, 2))])
    bounds = {
        "plain": count,
        "from": text("{}, {}", below(scope, 3), count),
        "stride": text("0, {}, {}", count, step),
        "down": text("{} - 1, -1, -{}", count, scope.rng.choice([1, 1, step])),
    }[form]
    name = inner.declare("i", "i32", writable=False, span=(0, trips - 1))
    plain = text(f"for {name} in range({{}}):", bounds)
    fixed = text(f"for {name} in pir.range({trips}, {options}):")
    return Statement(
        text(f"for {name} in pir.range({{}}, {options}):", bounds) if options else plain,
        tuple(make_body(name)),
        feature="loop",
        simpler=(plain, fixed, text(f"for {name} in range(2):")),
        opener=text(f"{name} = 0"),
    )


@production(8, loops=True)
def counted_loop(scope):
    """Any body at all, so a `par` here is often refused."""
    trips = scope.trips(5)
    options = scope.pick({"": 6, "sequential=True": 1, "par=2": 1.5, "par=4": 0.5 * (trips > 3)})
    inner = scope.loop(trips, par="par" in options, flat=options == "par=4")
    return [for_loop(scope, inner, trips, lambda _: block(inner), options)]


@production(4, loops=True)
def while_loop(scope):
    trips = scope.trips(5)
    count = scope.declare("w", "i32", writable=False)
    inner = scope.loop(trips)
    first = [line(f"{count} += 1", essential=True)]
    if scope.chance(0.25):
        header = text("while True:")
        stop = line("break", feature="break", essential=True)
        first.append(
            line(f"if {count} > {{}}:", below(scope, trips + 1), body=[stop], essential=True)
        )
    elif scope.chance(0.5):
        header = text(f"while {count} < {{}}:", below(scope, trips + 1))
    else:
        header = text(f"while {count} < {trips} and ({count} < 1 or {{}}):", condition(scope))
    loop = Statement(header, (*first, *block(inner)), feature="while", opener=text("pass"))
    return [line(f"{count} = 0"), loop]


@production(0.7, nests=True)
def static_loop(scope):
    if scope.depth > 2:
        return None
    inner = scope.loop(2, exits=())
    name = inner.declare("k", "i32", writable=False, span=(0, 1))
    body = block(inner, 1)
    return [line(f"for {name} in pir.static(range(2)):", body=body, opener=text(f"{name} = 0"))]


# A float reduction takes only small whole numbers, so that its order cannot change a bit.
REDUCTIONS = [
    *[("i32", "0", "{0} += {{}}")] * 4,
    ("i32", "1", "{0} *= {{}} | 1"),
    ("i32", "7", "{0} -= {{}}"),
    ("i32", "7", "{0} ^= {{}}"),
    ("i32", "-1", "{0} = {{}}"),
    ("boolean", "False", "{0} = {0} or {{}} % 5 == 0"),
    ("i32", "99", "{0} = min({0}, {{}})"),
    ("i32", "-99", "{0} = max({{}}, {0})"),
    ("u32", "pir.u32(0)", "{0} = max({0}, pir.u32({{}}))"),
    *[("f32", "0.0", "{0} += pir.f32({{}} % 8)")] * 2,
    ("f32", "3.0", "{0} *= pir.f32(1 - {{}} % 2 * 2)"),
    ("f32", "-99.0", "{0} = max({0}, pir.f32({{}} % 8 - 9))"),
    ("f32", "99.0", "{0} = min({0}, pir.f32({{}} % 8 + 1))"),
]


def independent_loop(scope, trips, par, flat):
    """A loop whose iterations share only reductions, so that it can have its `par`."""
    inner = scope.loop(trips, par=True, flat=flat, exits=("continue",), make_return=None)
    inner.variables = read_only(inner.variables)
    fitting = [m for m in inner.targets() if m.shape and m.shape[0] >= trips]
    owned = scope.rng.choice(fitting) if fitting and scope.chance(0.7) else None
    inner.memories = read_only(m for m in inner.memories if m is not owned)
    before = []
    if not owned or scope.chance(0.5):
        type, start, template = scope.rng.choice(REDUCTIONS)
        total = scope.declare("r", type, writable=False)
        before.append(line(f"{total} = {start}"))
        inner.reductions.append(lambda s: line(template.format(total), expression(s, "i32", 1)))
    if not flat and scope.chance(0.3):
        before += array_sum(scope, inner)

    def body(name):
        if owned:
            inner.memories.append(owned.part(name))
        last = [inner.reductions[-1](inner)] if before else []
        return block(inner, 2) + last

    return [*before, for_loop(scope, inner, trips, body, f"par={par}")]


def array_sum(scope, inner):
    """Declares a scratchpad that the loop of `inner` only adds to."""
    dtype, length = scope.rng.choice(["i32", "f32"]), scope.rng.randint(2, 20)
    sums = Memory(scope.name("s"), dtype, (length,), "sram")
    scope.memories.append(sums)
    inner.reductions.append(lambda s: line("{} += {}", element(s, sums), below(s, 8, 1)))
    return [line(f"{sums.name} = pir.sram(pir.{dtype}, {length})"), line(f"{sums.name}[:] = 0")]


@production(5, loops=True)
def inner_par_loop(scope):
    par = scope.rng.choice([2, 3, 4, 5, 8, 16, 16])
    return independent_loop(scope, scope.trips(20), par, flat=True)


@production(6, loops=True)
def outer_par_loop(scope):
    if any(each.under_par for each in scope.variables) and scope.chance(0.7):
        return None  # copies of copies soon fill the chip
    return independent_loop(scope, scope.trips(5), scope.rng.choice([2, 2, 3]), flat=False)


@production(1.5, nests=True)
def nested_function(scope):
    inner = scope.function()
    return call(scope, inner, [], lambda definition: [definition])


@production(1, nests=True)
def shared_function(scope):
    """A `pir.func`, which sees only its parameters. One is a memory."""
    whole = [memory for memory in scope.memories if not memory.prefix]
    if not whole:
        return None
    memory = scope.recent(whole)
    inner = Scope(
        scope.shared,
        memories=[replace(memory, name=scope.name("m"))],
        depth=scope.depth + 1,
        runs=scope.runs,
        in_task=scope.in_task,
        flat=scope.flat,
    )

    def define(definition):
        scope.shared.functions.append(definition)
        return []

    return call(scope, inner, [(inner.memories[0].name, memory.name)], define)


def call(scope, inner, bindings, define):
    name = scope.name("f")
    for type in ("i32", scope.pick(TYPES)):
        bindings.append((inner.declare("p", type), expression(scope, type, 1)))
    types = [scope.pick(TYPES) for _ in range(scope.rng.randint(1, 2))]

    def make_return(where):
        values = [expression(where, type, 1) for type in types]
        return line("return " + ", ".join(["{}"] * len(types)), *values)

    inner.make_return = make_return
    body = [*some(inner, 2), make_return(inner)]
    parameters, arguments = zip(*bindings, strict=True)
    definition = line(f"def {name}({', '.join(parameters)}):", body=body)
    results = ", ".join(scope.declare("v", type) for type in types)
    slots = ", ".join(["{}"] * len(arguments))
    return [*define(definition), line(f"{results} = {name}({slots})", *arguments)]


def recurrence(scope, memory, feature):
    """A loop in which iterations read elements of `memory` that earlier ones wrote."""
    *outer, length = memory.shape
    distance = scope.rng.choice([d for d in (1, 1, 2, 3, 8) if d < length - 1] or [0])
    trips = scope.trips(length - distance)
    inner = scope.loop(trips, par=True)
    row = [index(scope, each) for each in outer]

    def body(i):
        if scope.chance(0.3):
            source = target = subscript(memory, [*row, below(inner, min(3, length))])
        else:
            source = subscript(memory, [*row, i])
            target = subscript(memory, [*row, f"{i} + {distance}"])
        value = typed(memory.type, "{} + {}", source, expression(inner, memory.type, 1))
        return [line("{} = 1 - ({})", target, value, feature=feature), *some(inner, 1)]

    return for_loop(scope, inner, trips, body, scope.pick({"": 3, "par=2": 1}))
