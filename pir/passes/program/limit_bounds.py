"""Makes loops count from zero where their run-time bounds would take too many ports."""

from pir.graph.analysis.scopes import Scopes
from pir.graph.contexts.nodes import streamed
from pir.graph.program.build import constant
from pir.graph.program.nodes import Block, Index, Loop, Statement, Value
from pir.graph.program.rewrite import Emitter, expand, substitute
from pir.passes.state import ProgramState
from tungsten.number_types import I32


def limit_bounds(state: ProgramState) -> None:
    scopes = Scopes(state.program)
    crowded: set[Loop] = set()
    for loop in scopes.loops:
        nest = (*scopes.places[loop].loops, loop)
        if (
            len(streamed(v for outer in nest for v in _bounds(outer)))
            > state.arch.pcu.inputs.scalar
        ):
            crowded.update(o for o in nest if len(streamed(_bounds(o))) > (o.stop is not None))
    replacements: dict[Value, Value] = {}

    def visit(statement: Statement, block: Block) -> None:
        if isinstance(statement, Loop) and statement in crowded:
            index, opening = statement.index, Emitter([], statement.loc)
            statement.index = Index(type=I32, name=f"{index.name}_count", loc=index.loc)
            replacements[index] = opening(
                "imad", statement.index, statement.step, statement.start, name=index.name
            )
            statement.body[:0] = opening.block
            if statement.stop is not None:
                statement.stop = _trips(statement, statement.stop, Emitter(block, statement.loc))
            statement.start, statement.step = constant(0), constant(1)
            state.decide(statement.loc, "the loop is sent only its number of iterations")
        block.append(statement)

    expand(state.program.body, visit)
    substitute(state.program, replacements)


def _bounds(loop: Loop) -> list[Value | None]:
    return [loop.start, loop.stop, loop.step]


def _trips(loop: Loop, stop: Value, emit: Emitter) -> Value:
    """A step of 0 may give 1, which does no harm: its check ends the run."""
    rising = emit("ilt", 0, loop.step)
    low, high = emit("select", rising, loop.start, stop), emit("select", rising, stop, loop.start)
    # Unsigned, since the span may not fit a signed word.
    steps = emit("udiv", emit("isub", emit("isub", high, low), 1), emit("iabs", loop.step))
    return emit("select", emit("ilt", low, high), emit("iadd", steps, 1), 0, type=I32)
