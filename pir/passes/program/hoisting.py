"""What a pass needs in order to move an access out of a loop."""

from pir.graph.analysis.affine import static_range
from pir.graph.analysis.scopes import Scopes
from pir.graph.program.build import known
from pir.graph.program.nodes import Block, Loop, Op, Value
from pir.graph.program.rewrite import Cloner, Emitter


def is_hoistable(value: Value, depth: int, scopes: Scopes) -> bool:
    """Whether the value can be computed inside `depth` loops only."""
    if scopes.depth(value) <= depth:
        return True
    return isinstance(value, Op) and all(is_hoistable(arg, depth, scopes) for arg in value.args)


def hoist(value: Value, depth: int, scopes: Scopes, block: Block, clone: Cloner) -> Value:
    """Computes a value again at the end of a block, from what is known inside `depth` loops."""
    if isinstance(value, Op) and scopes.depth(value) > depth and value not in clone.values:
        for arg in value.args:
            hoist(arg, depth, scopes, block, clone)
        block.append(clone(value))
    return clone.value(value)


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
