"""Turns orderings into tokens between contexts, and paces sequential loops and daemons."""

from collections import defaultdict

from pir.graph.contexts.graph import ContextGraph
from pir.graph.contexts.nodes import Context, Edge
from pir.graph.program.nodes import Access, Load, Loop, Task
from pir.passes.state import ContextState


def add_tokens(state: ContextState) -> None:
    graph = state.graph
    tokens = _ordering_tokens(graph)
    tokens += _daemon_tokens(graph)
    for loop in graph.scopes.loops:
        if loop.sequential:
            tokens += _sequential_tokens(loop, graph)
    # Of parallel tokens, the one with the least slack does the work of all.
    tokens.sort(key=lambda token: token.initial)
    graph.tokens = list({token[:3]: token for token in reversed(tokens)}.values())[::-1]


def _ordering_tokens(graph: ContextGraph) -> list[Edge]:
    def is_barrier(access: Access, other: Access, level: int) -> bool:
        here, there = graph.scopes.places[access], graph.scopes.places[other]
        return (access, level) in graph.plan.barriers and here.shared_depth(there) == level

    tokens = []
    joins: dict[tuple[Access, int], Context] = {}
    for first, second, level, *_ in graph.plan.orderings:
        if (first, level) not in joins and is_barrier(first, second, level):
            place = graph.scopes.places[first]
            join = Context("join", place._replace(loops=place.loops[:level]), first.loc)
            joins[first, level] = join
            tokens.append(Edge(graph.ends[first], join, level, "token", memory=first.memory))
    graph.contexts += joins.values()
    for first, second, level, initial, role, _ in graph.plan.orderings:
        source = joins[first, level] if is_barrier(first, second, level) else graph.ends[first]
        token = Edge(source, graph.ends[second], level, role, None, initial, first.memory)
        tokens.append(token)
        if (second, level) in joins and is_barrier(second, first, level):
            tokens.append(token._replace(target=joins[second, level]))
    return tokens


def _sequential_tokens(loop: Loop, graph: ContextGraph) -> list[Edge]:
    inside = [context for context in graph.contexts if loop in context.place.loops]
    if not inside:
        return []
    last = max(context.place.position for context in inside)
    join = Context("join", graph.scopes.places[loop.index]._replace(position=last), loop.loc)
    graph.contexts.append(join)
    level = len(join.place.loops)
    return [
        *(Edge(context, join, level, "token") for context in inside),
        *(Edge(join, c, level, "credit", None, 1) for c in inside if c.role != "response"),
    ]


def _daemon_tokens(graph: ContextGraph) -> list[Edge]:
    """Keeps what can be seen or can fail from running ahead of the daemon's input."""
    daemons: dict[Task, list[Context]] = defaultdict(list)
    for context in graph.contexts:
        if context.place.daemon and context.place.loops:
            daemons[context.place.daemon].append(context)
    tokens = []
    for contexts in daemons.values():
        gets = [
            graph.ends[c.access]
            for c in contexts
            if isinstance(c.access, Load) and c.access.memory.space == "fifo"
        ]
        for context in contexts:
            access = context.access
            seen = bool(context.watches) and (access is not None or not context.ops)
            seen |= any(guard.kind != "defines" for guard in context.guards)
            # Nothing else holds back an access that gives no value, and a run must be able to rest.
            used = isinstance(access, Load) and graph.scopes.users[access]
            free = access is not None and access.memory.space != "fifo" and not used
            for get in gets if seen or free else ():
                level = get.place.shared_depth(context.place)
                if get.place.position < context.place.position:
                    tokens.append(Edge(get, context, level, "token"))
                elif level and get.access is not access:
                    slack = 1 if seen else graph.arch.fifo_depth
                    tokens.append(Edge(get, context, level, "credit", None, slack))
    return tokens
