"""Makes the kernel of a seed. It is valid, it ends, and every mode must give it the same bits."""

import random

# Importing these registers their statements.
from tests.random_kernels import control, nests, tasks  # noqa: F401
from tests.random_kernels.blocks import drain, some
from tests.random_kernels.expressions import DTYPES, TYPES, expression
from tests.random_kernels.memories import random_shape
from tests.random_kernels.scope import Memory, Scope, Shared
from tests.random_kernels.tree import Kernel, line

NUMPY_TYPES = {"i": "np.int", "u": "np.uint", "f": "np.float"}


def generate(seed):
    rng = random.Random(seed)
    scope = Scope(Shared(rng, statements_left=rng.randint(3, 14)))
    arguments = {}
    for dtype in ["i32", *(scope.pick(DTYPES) for _ in range(rng.randint(1, 3)))]:
        array = Memory(scope.name("a"), dtype, random_shape(scope), "dram")
        scope.memories.append(array)
        arguments[array.name] = array_source(scope, array)
    arguments[scope.declare("x", "f32", writable=False)] = str(rng.randint(-20, 20) / 4)
    arguments[scope.declare("x", "i32", writable=False)] = str(rng.randint(-50, 50))
    arguments[scope.declare("x", "i32", writable=False, span=(0, 3))] = str(rng.randint(0, 3))

    body, results = [], []
    for type in ["i32", scope.pick(TYPES)]:
        value = expression(scope, type, 0)
        results.append(scope.declare("v", type))
        body.append(line(f"{results[-1]} = {{}}", value))
    scope.make_return = lambda _: line(f"return {', '.join(results)}")
    arrays, variables = len(scope.memories), len(scope.variables)
    body += some(scope, scope.shared.statements_left)

    # Whatever the top level made shows in the first result, or in an array.
    made, scope.memories = scope.memories[arrays:], scope.memories[:arrays]
    for memory in made:
        body += drain(scope, memory)
    for variable in scope.variables[variables:]:
        body.append(line(f"{results[0]} ^= pir.i32({variable.name})"))
    body.append(scope.make_return(scope))
    return Kernel(seed, arguments, tuple(scope.shared.functions), tuple(body))


def array_source(scope, array):
    source = f"rng({scope.rng.randrange(1000)})"
    if array.dtype == "boolean":
        return f"{source}.random({array.shape}) < 0.5"
    limit = 2**31 if scope.chance(0.15) else 20
    numbers = f"{source}.integers({-limit // 2}, {limit}, {array.shape})"
    if array.dtype == "f32":
        numbers = f"({numbers} / 3)"
    return f"{numbers}.astype({NUMPY_TYPES[array.dtype[0]]}{array.dtype[1:]})"
