"""Regular loop nests, on which the compiler proves the most and so can be the most wrong."""

from dataclasses import replace

from tests.random_kernels.blocks import block, drain, production, some
from tests.random_kernels.control import recurrence
from tests.random_kernels.expressions import element, expression, stored
from tests.random_kernels.memories import scratchpad
from tests.random_kernels.scope import Memory
from tests.random_kernels.tree import line, text, typed


def loop(name, bounds, par, body):
    plain = text(f"for {name} in range({bounds}):")
    header = f"for {name} in pir.range({bounds}, par={par}):" if par > 1 else str(plain)
    return line(header, body=body, simpler=(plain,), opener=text(f"{name} = 0"))


@production(4, loops=True)
def affine_nest(scope):
    """Updates one array in place, with every index a sum of loop indices."""
    before = scratchpad(scope) if scope.chance(0.5) or not scope.targets(1, 2, 3) else []
    memory = scope.memories[-1] if before else scope.rng.choice(scope.targets(1, 2, 3))
    lengths = [scope.rng.randint(2, 4)] * scope.chance(0.5) + list(memory.shape[-2:])
    return before + nest(scope, replace(memory, under_par=True), lengths, None)


def nest(scope, memory, lengths, outer):
    if not lengths:
        return [affine_update(scope, memory) for _ in range(scope.rng.randint(1, 2))]
    trips = scope.trips(max(2, lengths[0] - scope.rng.randint(0, 3)))
    par = scope.pick({1: 4, 2: 1, 3: 0.3} if lengths[1:] else {1: 2, 4: 1, 16: 2})
    inner = scope.loop(trips, par=True, affine=True, flat=True)
    name = inner.declare("i", "i32", writable=False, span=(0, trips - 1))
    bounds = scope.pick(
        {
            f"{trips}": 6,
            f"{trips - 1}, -1, -1": 1,
            f"0, {trips}, 2": 1,
            f"{outer}, {trips}": bool(outer),
            f"min({outer} + 1, {trips})": bool(outer),
        }
    )
    body = nest(inner, memory, lengths[1:], name)
    if lengths[1:] and scope.chance(0.3):
        body.insert(scope.rng.randint(0, 1), affine_update(inner, memory))
    return [loop(name, bounds, par, body)]


def affine_update(scope, memory):
    target = element(scope, memory)
    reads = [target if scope.chance(0.4) else element(scope, memory) for _ in range(2)]
    a, b = (typed(memory.type, "{}", read) for read in reads)
    other = b if scope.chance(0.5) else expression(scope, memory.type, 1)
    value = typed(memory.type, scope.rng.choice(["({} + {})", "({} * 3 - {})"]), a, other)
    feature = "overlapping DRAM" if memory.space == "dram" else "carried scratchpad"
    return line("{} = {}", target, stored(memory, value), feature=feature * (target in reads))


@production(2.5, loops=True)
def tiled_loop(scope):
    """Loads a tile, works on it and stores it, with a shorter tile at the end."""
    vectors = [memory for memory in scope.targets(1) if memory.shape[0] > 4]
    if not vectors or scope.runs > 12:
        return None
    source, target = scope.rng.choice(vectors), scope.rng.choice(vectors)
    length = min(source.shape[0], target.shape[0])
    size = scope.rng.randint(max(2, length // 6), length - 2)
    par = scope.pick({1: 2, 2: 1})
    inner = scope.loop(-(-length // size), par=True, exits=())
    first, count, j = inner.declare("i", "i32", writable=False), scope.name("n"), scope.name("j")
    tile = Memory(scope.name("s"), source.dtype, (size,), "sram")
    part = f"{first}:{first} + {count}"
    lanes = inner.loop(size, par=True, flat=True)
    lanes.memories = [each for each in lanes.memories if each.name != target.name]
    lanes.memories.append(tile.part(j))
    update = line(f"{tile.name}[{j}] += {{}}", expression(lanes, tile.type))
    body = [
        line(f"{count} = min({size}, {length} - {first})"),
        line(f"{tile.name} = pir.sram(pir.{tile.dtype}, {size})"),
        line(f"{tile.name}[:{count}] = {{}}", text(slice_of(source, part))),
        loop(j, count, scope.pick({1: 1, 4: 1, 16: 1}), [update]),
        line(f"{slice_of(target, part)} = {tile.name}[:{count}]"),
        *some(inner, scope.rng.randint(0, 1)),
    ]
    return [loop(first, f"0, {length}, {size}", par, body)]


def slice_of(memory, part):
    return f"{memory.name}[{', '.join([*memory.prefix, part])}]"


@production(3, loops=True)
def long_loop(scope):
    """More iterations than any buffer or credit covers."""
    if scope.runs > 1:
        return None
    inner = scope.loop(40)
    name = inner.declare("i", "i32", writable=False, span=(0, 39))
    fresh = scratchpad(inner) if scope.chance(0.7) else []
    body = [*fresh, *block(inner, 2), *(drain(scope, inner.memories[-1]) if fresh else [])]
    return [loop(name, "40", 1, body)]


@production(0.15, loops=True)
def large_scratchpad(scope):
    """One that no single PMU can hold."""
    if scope.depth:
        return None
    memory = Memory(scope.name("s"), "i32", (4000, 17), "sram")
    scope.memories.append(memory)
    declaration = line(f"{memory.name} = pir.sram(pir.i32, 4000, 17)")
    return [declaration, line(f"{memory.name}[:, :] = 5"), recurrence(scope, memory, "")]
