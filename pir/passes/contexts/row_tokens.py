"""Replaces the tokens that mark the end of a loop by one for each of its rows."""

from pir.graph.analysis.affine import static_range
from pir.graph.contexts.graph import ContextGraph
from pir.graph.contexts.nodes import Context, Edge
from pir.graph.program.build import known
from pir.graph.program.nodes import Loop, Op
from pir.graph.program.rewrite import Emitter


def follow_in_step(leader: Loop, follower: Loop, tokens: list[Edge], graph: ContextGraph) -> None:
    """The leader stalls when it is a link's depth ahead."""
    if follower.stride == leader.stride:
        finer = [token._replace(level=token.level + 1) for token in tokens]
    else:
        relay = _sender(leader, follower, tokens, graph)
        finer = [*_into(relay, tokens), *_out_of(relay, tokens)]
    _replace(tokens, finer, graph)


def follow_loosely(
    leader: Loop, follower: Loop, tokens: list[Edge], room: int, graph: ContextGraph
) -> None:
    """A buffer holds the tokens of all the leader's rows, so that it never stalls."""
    sender = _sender(leader, follower, tokens, graph)
    place = graph.scopes.places[follower.index]
    receiver = Context("join", place, follower.loc)
    graph.contexts.append(receiver)
    if not leader.covers(follower):
        # An input's enable must itself be an input.
        test = Context("join", place, follower.loc)
        receiver.takes_if = _add_ops(test, _is_turn_of(leader, follower), graph)
        graph.contexts.append(test)
    crossing = tokens[0]._replace(source=sender, target=receiver, level=len(place.loops))
    graph.extra_room[crossing] = max(0, room - graph.arch.fifo_depth)
    _replace(tokens, [*_into(sender, tokens), crossing, *_out_of(receiver, tokens)], graph)


def _sender(leader: Loop, follower: Loop, tokens: list[Edge], graph: ContextGraph) -> Context:
    """Passes on the tokens of the leader's last pass, for the rows that this follower has."""
    last = max(token.source.place.position for token in tokens if token.source)
    place = graph.scopes.places[leader.index]._replace(position=last)
    sender = Context("join", place, follower.loc)
    ops = [] if follower.covers(leader) else _is_turn_of(follower, leader)
    if (around := place.loops[tokens[0].level]) is not leader:
        indices = static_range(around)
        assert indices is not None
        emit = Emitter([], follower.loc)
        is_last = emit("ieq", around.index, indices[around.skip :: around.stride][-1])
        ops += [is_last, emit("and", ops[-1], is_last)] if ops else [is_last]
    sender.gate = _add_ops(sender, ops, graph) if ops else None
    graph.contexts.append(sender)
    return sender


def _is_turn_of(copy: Loop, inside: Loop) -> list[Op]:
    """Ops for the body of `inside`. The last tells whether the copy has this iteration too."""
    start, step = known(copy.start), known(copy.step)
    assert start is not None and step is not None
    emit, period = Emitter([], copy.loc), step * copy.stride
    turn = emit("imod", inside.index, period)
    return [turn, emit("ieq", turn, (start + step * copy.skip) % period)]


def _add_ops(context: Context, ops: list[Op], graph: ContextGraph) -> Op:
    context.ops += ops
    graph.scopes.places.update(dict.fromkeys(ops, context.place))
    return ops[-1]


def _into(relay: Context, tokens: list[Edge]) -> list[Edge]:
    level = len(relay.place.loops)
    return [*{t.source: t._replace(target=relay, level=level) for t in tokens}.values()]


def _out_of(relay: Context, tokens: list[Edge]) -> list[Edge]:
    return [*{t.target: t._replace(source=relay, level=t.level + 1) for t in tokens}.values()]


def _replace(old: list[Edge], new: list[Edge], graph: ContextGraph) -> None:
    replaced = set(old)
    graph.tokens = [token for token in graph.tokens if token not in replaced] + new
