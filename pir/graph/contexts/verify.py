"""States the invariants of contexts, and checks them.

Those of `verify_contexts` hold from the start. Each `Invariant` holds once a pass has ensured it.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import NamedTuple

from pir.graph.contexts.graph import ContextGraph
from pir.graph.contexts.memory import Ordering
from pir.graph.contexts.nodes import Context, Edge
from pir.graph.contexts.order import closure, members, topological
from pir.graph.program.invalid import require
from pir.graph.program.nodes import Index, Param, Value


class Flow(NamedTuple):
    """A graph with its edges worked out, each aimed at the context that takes it."""

    graph: ContextGraph
    edges: list[Edge]
    numbers: dict[Context | None, int]  # each context comes after those that it waits for


Invariant = Callable[[Flow], None]


def verify_contexts(graph: ContextGraph, ensured: Iterable[Invariant] = ()) -> None:
    known = set(graph.contexts)
    _check_accesses(graph, known)
    _check_ops(graph)
    edges = [*graph.streams(), *map(graph.at_request, graph.tokens)]
    for edge in edges:
        _check_edge(edge, graph, known)
    order = topological(graph.contexts, [edge for edge in edges if edge.is_forward])
    flow = Flow(graph, edges, {context: number for number, context in enumerate(order)})
    for invariant in ensured:
        invariant(flow)


def _check_accesses(graph: ContextGraph, known: set[Context]) -> None:
    for accesses in graph.scopes.accesses.values():
        for access in accesses:
            start, end = graph.starts.get(access), graph.ends.get(access)
            require(start in known and end in known, "an access has no context", access.loc)
            through_port = graph.plan.paths[access].port is not None
            require(
                through_port == (start is not end),
                "an access has a request and a response just if it goes through a port",
                access.loc,
            )


def _check_ops(graph: ContextGraph) -> None:
    seen: set[Value] = set()
    for context in graph.contexts:
        loops, ahead = context.place.loops, set[Value](context.ops)
        for op in context.ops:
            require(op not in seen, "an op is in two contexts", op.loc)
            inside = graph.scopes.places[op].loops == loops
            require(inside, "an op is in a context of other loops", op.loc)
            require(ahead.isdisjoint(op.args), "an op comes before its operand", op.loc)
            seen.add(op)
            ahead.remove(op)
        counted = {index for loop in loops for index in (loop.index, loop.first)}
        used = {value for value in graph.operands(context) if isinstance(value, Index)}
        require(used <= counted, "a context uses the index of a loop that it lacks", context.loc)
        for watch in context.watches:
            require(watch.level <= len(loops), "a tap is deeper than its context", watch.loc)


def _check_edge(edge: Edge, graph: ContextGraph, known: set[Context]) -> None:
    ends = [end for end in (edge.source, edge.target) if end]
    loc = ends[-1].loc if ends else graph.program.loc
    require(known.issuperset(ends), "an edge joins a context that is not in the graph", loc)
    from_host = isinstance(edge.value, Param)
    require(from_host == (edge.source is None), "no context makes a value that is used", loc)
    nests = [end.place.loops if end else () for end in (edge.source, edge.target)]
    require(edge.level <= min(map(len, nests)), "an edge is deeper than one of its ends", loc)
    # Tokens may join two loops of which one follows the other row by row.
    shared = max(0, edge.level - (edge.role == "token"))
    require(nests[0][:shared] == nests[1][:shared], "an edge joins different loops", loc)
    fits = 0 <= edge.initial <= graph.arch.fifo_depth
    require(fits, "an edge starts with more tokens than a buffer holds", loc)


def ops_fit_tiles(flow: Flow) -> None:
    """No context that computes has more stages than a PCU."""
    for context in flow.graph.contexts:
        fits = context.role != "compute" or flow.graph.stages(context) <= flow.graph.arch.pcu.stages
        require(fits, "a context has more stages than a PCU", context.loc)


def orders_are_kept(flow: Flow) -> None:
    """For each ordering of two accesses, a path makes the second wait, with no more slack."""
    by_level: dict[int, list[Ordering]] = defaultdict(list)
    for ordering in flow.graph.plan.orderings:
        by_level[ordering.level].append(ordering)
    for level, orderings in by_level.items():
        reach = _reach(flow, level)
        credits: dict[int, list[Edge]] = defaultdict(list)
        for edge in flow.edges:
            if edge.initial and edge.level == level:
                credits[flow.numbers[edge.source]].append(edge)
        crediting = sum(1 << number for number in credits)
        for first, second, _, slack, *_ in orderings:
            source, goal = (flow.numbers[flow.graph.ends[access]] for access in (first, second))
            kept = bool(reach[source] >> goal & 1) or any(
                credit.initial <= slack and reach[flow.numbers[credit.target]] >> goal & 1
                for sender in members(reach[source] & crediting)
                for credit in credits[sender]
            )
            require(kept, f"nothing makes this access wait for line {first.loc.line}", second.loc)


def ends_are_seen(flow: Flow) -> None:
    """The host waits, through some path, for every context but those of daemons."""
    reach = _reach(flow, 0)
    awaited = sum({1 << flow.numbers[edge.source] for edge in flow.edges if edge.target is None})
    for context in flow.graph.contexts:
        seen = bool(context.place.daemon or reach[flow.numbers[context]] & awaited)
        require(seen, "the run can end before a context has", context.loc)


def _reach(flow: Flow, level: int) -> list[int]:
    """For each context, itself and all that wait for it within an iteration of this level."""
    forward = (edge for edge in flow.edges if edge.is_forward and edge.level >= level)
    arcs = {(flow.numbers[edge.source], flow.numbers[edge.target]) for edge in forward}
    after, _ = closure(sorted(arcs, reverse=True), len(flow.numbers))
    return [mask | 1 << number for number, mask in enumerate(after)]
