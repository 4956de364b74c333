"""Scratchpads, tables, tile transfers, and accesses that depend on each other."""

from tests.random_kernels.blocks import production
from tests.random_kernels.control import recurrence
from tests.random_kernels.expressions import (
    DTYPES,
    below,
    expression,
    index,
    subscript,
)
from tests.random_kernels.scope import Memory
from tests.random_kernels.tree import line, text


def random_shape(scope):
    rank = scope.pick({1: 12, 2: 7, 3: 1})
    last = scope.rng.choice([4, 7, 16, 17, 20, 35][: 6 if rank == 1 else 5])
    return (*(scope.rng.randint(2, 5) for _ in range(rank - 1)), last)


@production(3, loops=True)
def scratchpad(scope):
    """Every element is written at once, so that any later read is defined."""
    memory = Memory(scope.name("s"), scope.pick(DTYPES), random_shape(scope), "sram")
    shape = ", ".join(map(str, memory.shape))
    statements = [line(f"{memory.name} = pir.sram(pir.{memory.dtype}, {shape})")]
    if len(memory.shape) == 1 and scope.chance(0.4):
        inner = scope.loop(1)
        j = inner.declare("j", "i32", writable=False, span=(0, memory.shape[0] - 1))
        write = line(f"{memory.name}[{j}] = {{}}", expression(inner, memory.type, 1))
        statements.append(line(f"for {j} in pir.range({shape}, par=8):", body=[write]))
    else:
        whole = subscript(memory, [":"] * len(memory.shape))
        statements.append(line("{} = {}", whole, expression(scope, memory.type, 0)))
        statements += copy_into(scope, memory) if scope.chance(0.7) else []
    scope.memories.append(memory)
    return statements


@production(0.7)
def table(scope):
    dtype, numpy_type = scope.rng.choice([("i32", "int32"), ("f32", "float32"), ("u8", "uint8")])
    values = [scope.rng.randrange(20) for _ in range(scope.rng.randint(2, 18))]
    scope.memories.append(Memory(scope.name("lut"), dtype, (len(values),), "lut", writable=False))
    return [line(f"{scope.memories[-1].name} = pir.lut(np.array({values}, np.{numpy_type}))")]


@production(3, loops=True)
def transfer(scope):
    targets = [memory for memory in scope.targets() if memory.shape]
    return copy_into(scope, scope.recent(targets)) if targets else None


def copy_into(scope, target):
    """Copies or fills a slice. The source may be the target itself, and overlap it."""
    sources = [memory for memory in scope.memories if memory.shape]
    source = scope.rng.choice(sources or [target])
    rank = scope.rng.randint(1, min(len(source.shape), len(target.shape)))
    axes = [sliced_axes(scope, memory, rank) for memory in (target, source)]
    limits = [min(target.shape[t], source.shape[s]) for t, s in zip(*axes, strict=True)]
    before, extents = [], []
    for limit in limits:
        most = scope.rng.choice([limit, scope.rng.randint(1, limit)])
        extent = most if scope.chance(0.5) else named(scope, before, below(scope, most + 1))
        extents.append((extent, most))
    into = region(scope, before, target, dict(zip(axes[0], extents, strict=True)))
    if not sources or scope.chance(0.15):
        return [*before, line("{} = {}", into, expression(scope, target.type, 1))]
    out_of = region(scope, before, source, dict(zip(axes[1], extents, strict=True)))
    plain = text("{} = {}", into, out_of)
    if scope.chance(0.7):
        return [*before, line("{}", plain)]
    par = scope.rng.choice([1, 3, 4, 16])
    return [*before, line(f"pir.copy({{}}, {{}}, par={par})", into, out_of, simpler=(plain,))]


def sliced_axes(scope, memory, rank):
    axes = range(len(memory.shape))
    return axes[-rank:] if scope.chance(0.75) else sorted(scope.rng.sample(axes, rank))


def region(scope, before, memory, extents):
    """`extents` gives each sliced axis its extent, and the most that this can be."""
    indices = []
    for axis, length in enumerate(memory.shape):
        if axis not in extents:
            indices.append(index(scope, length))
            continue
        extent, most = extents[axis]
        step = 2 if 2 * most <= length and scope.chance(0.15) else 1
        room = length - step * most
        start = named(scope, before, index(scope, room + 1)) if room else 0
        stop = f"{start} + {extent}" if step == 1 else f"{start} + 2 * {extent}:2"
        indices.append(text(f"{start}:{stop}"))
    return subscript(memory, indices)


def named(scope, before, value):
    if not value.parts:
        return str(value)
    name = scope.name("n")
    before.append(line(f"{name} = {{}}", value))
    return name


@production(2, loops=True)
def partial_tile(scope):
    """Loads the front of a fresh scratchpad, and reads only that."""
    sources = [memory for memory in scope.memories if len(memory.shape) == 1]
    if not sources:
        return None
    source = scope.rng.choice(sources)
    tile, count, j = scope.name("s"), scope.name("n"), scope.name("j")
    size = source.shape[0]
    extent = below(scope, size + 1)
    total = scope.declare("v", "i32")
    add = line(f"{total} += pir.i32({tile}[{j}]) ^ {j}")
    return [
        line(f"{count} = {{}}", extent),
        line(f"{tile} = pir.sram(pir.{source.dtype}, {size})"),
        line(f"{tile}[:{count}] = {{}}", subscript(source, [f"{size} - {count}:"])),
        line(f"{total} = 0"),
        line(f"for {j} in pir.range({count}, par={scope.rng.choice([1, 4, 16])}):", body=[add]),
    ]


@production(2.5, loops=True)
def overlapping_dram(scope):
    arrays = [m for m in scope.targets(1, 2, 3) if m.space == "dram" and m.dtype != "boolean"]
    return [recurrence(scope, scope.rng.choice(arrays), "overlapping DRAM")] if arrays else None


@production(2.5, loops=True)
def carried_scratchpad(scope):
    def candidates():
        return [m for m in scope.targets(1, 2, 3) if m.space == "sram" and m.dtype != "boolean"]

    before = [] if candidates() else scratchpad(scope)
    if not candidates():
        return before
    return [*before, recurrence(scope, scope.recent(candidates()), "carried scratchpad")]
