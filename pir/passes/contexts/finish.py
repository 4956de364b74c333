"""Has the host wait for all work, and gathers tokens where a context would get too many."""

from collections import defaultdict

from pir.graph.analysis.affine import static_firings
from pir.graph.analysis.scopes import Place
from pir.graph.contexts.graph import ContextGraph
from pir.graph.contexts.nodes import Context, Edge
from pir.graph.contexts.order import forward_edges, topological
from pir.passes.state import ContextState

_MOST_TOKENS = 4  # into a context that shares its tile


def finish(state: ContextState) -> None:
    graph = state.graph
    # Tokens were aimed at ports, which reduces best; it is the request that can wait for them.
    incoming: dict[Context | None, list[Edge]] = defaultdict(list)
    for token in map(graph.at_request, graph.tokens):
        incoming[token.target].append(token)
    gathered = []
    for target, tokens in incoming.items():
        levels = sorted({token.level for token in tokens})
        if target and target.role == "join" and len(levels) == 1:
            gathered += _gather_early_ones(tokens, state)
            continue
        for level in levels:
            own = [token for token in tokens if token.level == level]
            gathered += _gather(own, 1 if len(tokens) > _MOST_TOKENS else len(own), state)
    graph.tokens = gathered

    done = [Edge(context, None, 0, "done") for context in _unobserved(graph)]
    graph.tokens += _gather(done, state.arch.host.inputs.control, state)
    state.decide(None, f"the host waits for {len(done)} contexts")


def _fan_in(state: ContextState) -> int:
    return max(2, state.arch.pcu.inputs.control // 2)


def _gather_early_ones(tokens: list[Edge], state: ContextState) -> list[Edge]:
    """Each join adds to a sequential iteration, so the tokens that come last pass through none."""
    if len(tokens) <= _fan_in(state):
        return tokens
    tokens = sorted(tokens, key=lambda token: token.source.place.position if token.source else 0)
    direct = _fan_in(state) - 1
    return _gather(tokens[:-direct], 1, state) + tokens[-direct:]


def _gather(tokens: list[Edge], most: int, state: ContextState) -> list[Edge]:
    """Leads tokens of one target and level through a tree of joins, if there are too many."""
    gathered = []
    fan_in = _fan_in(state)
    while len(tokens) > max(most, 1):
        joined, tokens = tokens[:fan_in], tokens[fan_in:]
        model = joined[0]
        if model.target is None:
            join = Context(
                "join", Place(position=len(state.graph.scopes.places)), state.graph.program.loc
            )
        else:
            place = model.target.place
            join = Context(
                "join", place._replace(loops=place.loops[: model.level]), model.target.loc
            )
        state.graph.contexts.append(join)
        gathered += [token._replace(target=join) for token in joined]
        tokens.append(Edge(join, model.target, model.level, "token" if model.target else "done"))
    return gathered + tokens


def _unobserved(graph: ContextGraph) -> list[Context]:
    """The contexts whose end does not follow from the end of others.

    A context is settled from some level inward if, when the host is done, it must have taken and
    sent everything at those levels. That passes backward along streams.
    """
    outgoing: dict[Context | None, list[Edge]] = defaultdict(list)
    looks_back: set[tuple[Context | None, int]] = set()
    for edge in (*graph.streams(), *graph.tokens):
        if not edge.gated:  # its last element need not come from the source's last iteration
            outgoing[edge.source].append(edge)
        if edge.role == "carry":
            looks_back.add((edge.target, edge.level))

    settled: dict[Context | None, float] = {None: 0}
    unobserved = []
    for context in reversed(topological(graph.contexts, forward_edges(graph))):
        settled[context] = float("inf")
        if context.place.daemon:
            continue
        loops, edges = context.place.loops, outgoing[context]
        if context.role == "response" and graph.is_built(context):
            edges = [edge for edge in edges if edge.value is None]  # data bypasses it
        level = min(
            (
                edge.level
                for edge in edges
                if not edge.initial and edge.role != "carry" and settled[edge.target] <= edge.level
            ),
            default=len(loops) + 1,
        )
        while 0 < level <= len(loops) and static_firings(loops[level - 1]):
            if (context, level) in looks_back:
                break
            level -= 1
        visible = [len(loops), *(e.level for e in edges), *(w.level for w in context.watches)]
        if level > min(visible):
            unobserved.append(context)
            level = 0
        settled[context] = level
    return unobserved[::-1]
