"""What a pass needs in order to move an access out of a loop."""

from collections.abc import Container

from pir.graph.analysis.affine import static_range
from pir.graph.analysis.scopes import Scopes
from pir.graph.program.build import known
from pir.graph.program.nodes import Block, Loop, Op, Value
from pir.graph.program.rewrite import Cloner, Emitter


def is_hoistable(value: Value, depth: int, scopes: Scopes, given: Container[Value] = ()) -> bool:
    """Whether the value can be computed inside `depth` loops only, with the `given` values."""
    if scopes.depth(value) <= depth or value in given:
        return True
    return isinstance(value, Op) and all(is_hoistable(a, depth, scopes, given) for a in value.args)


def hoist(value: Value, depth: int, scopes: Scopes, block: Block, clone: Cloner) -> Value:
    """Computes a value again at the end of a block, from what is known inside `depth` loops."""
    if isinstance(value, Op) and scopes.depth(value) > depth and value not in clone.values:
        for arg in value.args:
            hoist(arg, depth, scopes, block, clone)
        block.append(clone(value))
    return clone.value(value)


def first_values(loop: Loop) -> dict[Value, Value]:
    """What the index and the carries are in a loop's first iteration."""
    return {loop.index: loop.start, **{carry: carry.init for carry in loop.carries}}


def can_tell_if_entered(loop: Loop) -> bool:
    return loop.proceed is not None or (loop.stop is not None and bool(known(loop.step)))


def entered(loop: Loop, emit: Emitter) -> Value | None:
    """Whether the loop has an iteration; None if it always has."""
    if loop.proceed is not None:
        return emit.both(loop.enable, loop.proceed.init)
    if static_range(loop):
        return loop.enable
    assert loop.stop is not None
    ends = (loop.start, loop.stop) if (known(loop.step) or 0) > 0 else (loop.stop, loop.start)
    return emit.both(loop.enable, emit("ilt", *ends))
