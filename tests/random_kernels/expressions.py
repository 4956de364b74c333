"""Random expressions of a given type. Every index is in bounds."""

from tests.random_kernels.tree import Expr, text, typed

TYPES = {"i32": 12, "f32": 4, "u32": 2, "boolean": 1}
DTYPES = {"i32": 10, "f32": 5, "u32": 2, "i8": 1, "u8": 1, "i16": 1, "u16": 1, "boolean": 1}
NARROWER = {"i32": ["boolean"], "u32": ["i32", "boolean"], "f32": ["i32", "u32", "boolean"]}

ARITHMETIC = ["({} + {})"] * 5 + ["({} - {})", "({} * {})"] * 2
ARITHMETIC += ["({} // {})", "({} % {})", "min({}, {})", "max({}, {})"]
BITWISE = ["({} & {})", "({} | {})", "({} ^ {})", "({} << {})", "({} >> {})", "({} ** ({} & 3))"]
BINARY = {
    "i32": [*ARITHMETIC, *BITWISE, "({} or {})", "({} and {})"],
    "u32": [*ARITHMETIC, *BITWISE],
    "f32": [*ARITHMETIC, "({} / {})", "({} / {})", "({} ** {})", "np.minimum({}, {})"],
}
FUNCTIONS = [
    f"pir.{name}({{}})" for name in ["exp", "log", "sqrt", "tanh", "sigmoid", "sin", "cos", "floor"]
]
UNARY = {
    "i32": ["(-{})", "(~+{})", "abs({})", *(f"pir.{t}({{}})" for t in ("i8", "u8", "i16", "u16"))],
    "u32": ["(-{})", "(~{})"],
    "f32": [
        "(-{})",
        "abs({})",
        "math.tanh({})",
        "np.cos({})",
        "np.rint({})",
        "math.erf({})",
        *FUNCTIONS,
    ],
}
CONVERSIONS = {
    "i32": ["pir.i32({})", "pir.i32(int({}))"],
    "u32": ["pir.u32({})"],
    "f32": ["pir.f32({})", "float({})"],
    "boolean": ["pir.boolean({})", "bool({})"],
}
COMPARISONS = ["<", "<=", ">", ">=", "==", "!="]


def expression(scope, type, size=2):
    """`size` bounds the depth of the tree."""
    if size <= 0 or scope.chance(0.2):
        return leaf(scope, type, size)
    if type == "boolean":
        return condition(scope, size)
    form = scope.pick({"binary": 10, "unary": 2, "convert": 2, "choose": 1})
    if form == "convert":
        return converted(scope, type, expression(scope, scope.pick(TYPES), size - 1))
    first = expression(scope, type, size - 1)
    if form == "unary":
        return typed(type, scope.rng.choice(UNARY[type]), first)
    second = operand(scope, type, size - 1)
    if form == "choose":
        return typed(type, "({} if {} else {})", first, condition(scope, size - 1), second)
    template = scope.rng.choice(BINARY[type])
    if type == "u32":  # beside an i32, some operators give an i32, or refuse a negative one
        second = converted(scope, type, second)
    if scope.chance(0.3) and template in ARITHMETIC:
        first, second = second, first
    return typed(type, template, first, second)


def operand(scope, type, size):
    """What is combined with a value of this type: a literal, or a value that is no wider."""
    if scope.chance(0.3):
        return literal(scope, type)
    if type in NARROWER and scope.chance(0.15):
        type = scope.rng.choice(NARROWER[type])
    return expression(scope, type, size)


def condition(scope, size=1):
    form = scope.pick({"compare": 6, "bits": 4, "chain": 1, "logic": 2 * (size > 0), "guard": 1})
    if form == "logic":
        template = scope.rng.choice(["({} and {})", "({} or {})", "(not {} or {})"])
        return typed("boolean", template, condition(scope, size - 1), condition(scope, size - 1))
    vectors = [m for m in scope.memories if len(m.shape) == 1]
    if form == "guard" and vectors:
        # Only the short circuit keeps this read in bounds.
        memory, at = scope.rng.choice(vectors), variable(scope, "i32")
        read = subscript(memory, [at])
        return typed("boolean", f"(0 <= {at} < {memory.shape[0]} and {read} > 1)")
    if form == "bits":
        modulus = scope.rng.randint(2, 4)
        return typed("boolean", f"({{}} % {modulus} == 1)", expression(scope, "i32", size))
    type = scope.pick(TYPES)
    left, right = expression(scope, type, size - 1), operand(scope, type, size - 1)
    if form == "chain":
        return typed("boolean", "(-3 < {} <= {})", left, right)
    return typed("boolean", f"({{}} {scope.rng.choice(COMPARISONS)} {{}})", left, right)


def leaf(scope, type, size):
    memories = [memory for memory in scope.memories if memory.type == type]
    if memories and size >= 0 and scope.chance(0.45):
        return typed(type, "{}", element(scope, scope.recent(memories), size - 1))
    return variable(scope, type)


def variable(scope, type):
    matching = [each for each in scope.variables if each.type == type]
    chosen = scope.recent(matching or scope.variables)
    value = typed(chosen.type, chosen.name)
    return value if matching else converted(scope, type, value)


def converted(scope, type, value):
    return typed(type, scope.rng.choice(CONVERSIONS[type]), value)


def literal(scope, type):
    if type == "boolean":
        return typed(type, str(scope.chance(0.5)))
    if type == "f32":
        return typed(type, f"({scope.rng.choice([0.0, 0.1, 0.5, 1.0, -1.5, 2.0, 3.25, 1e10])})")
    if scope.chance(0.1):
        number = scope.rng.choice([31, 32, 33, 255, 65537, 2**31 - 1, -(2**31) + 1])
    else:
        number = scope.rng.randint(-3, 9)
    if type == "i32" and abs(number) < 10:
        return typed(type, f"({number})")
    return typed(type, f"pir.{type}({number})")


def index(scope, length, size=0):
    """A value in 0..length-1: affine in a loop's index, constant, or anything at all."""
    fitting = [v for v in scope.variables if v.span and v.span[1] - v.span[0] < length]
    if fitting and scope.chance(0.9 if scope.affine else 0.65):
        terms, low, high = [], 0, 0
        for each in dict.fromkeys([scope.recent(fitting), scope.recent(fitting)]):
            scale = scope.rng.choice([1, 1, 1, 1, -1, 2, 3])
            least, most = sorted(scale * end for end in each.span)
            if (high + most) - (low + least) < length and (not terms or scope.chance(0.4)):
                terms.append(each.name if scale == 1 else f"{scale} * {each.name}")
                low, high = low + least, high + most
        if terms:
            offset = scope.rng.choice([0, scope.rng.randrange(length - (high - low))]) - low
            return text(f"({' + '.join(terms + [str(offset)] * (offset != 0))})")
    if scope.affine or scope.chance(0.25):
        return text(str(scope.rng.randrange(length)))
    return below(scope, length, size)


def below(scope, limit, size=0):
    return text(f"({{}} % {limit})", expression(scope, "i32", size))


def element(scope, memory, size=0):
    if scope.chance(0.02):
        return subscript(memory, [-scope.rng.randint(1, length) for length in memory.shape])
    return subscript(memory, [index(scope, length, size) for length in memory.shape])


def subscript(memory, indices) -> Expr:
    slots = [*memory.prefix, *["{}"] * len(indices)]
    return text(f"{memory.name}[{', '.join(slots)}]", *indices)


def stored(target, value):
    """Negates a float that a loop with `par` might otherwise take for an inexact reduction."""
    return text("(-{})", value) if target.type == "f32" and target.under_par else value
