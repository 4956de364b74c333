"""Guesses how many cycles a run loses for each cycle that a stream takes, to guide placement."""

from collections import defaultdict

from pir.cost.latency import across_chip
from pir.cost.loops import LoopTimes
from pir.graph.contexts.graph import ContextGraph
from pir.graph.contexts.nodes import Context, Edge
from pir.graph.contexts.order import closure, forward_edges, members, topological


def criticality(graph: ContextGraph, times: LoopTimes) -> dict[Edge, float]:
    """For the streams that lie on a recurrence."""
    forward = forward_edges(graph)
    numbers: dict[Context | None, int] = {
        context: n for n, context in enumerate(topological(graph.contexts, forward))
    }
    arcs = [(numbers[edge.source], numbers[edge.target]) for edge in forward]
    after, _ = closure(sorted(arcs, reverse=True), len(numbers))
    before, _ = closure(sorted((b, a) for a, b in arcs), len(numbers))

    leaving: dict[int, list[tuple[Edge, int]]] = defaultdict(list)
    for edge, (start, end) in zip(forward, arcs, strict=True):
        leaving[start].append((edge, end))

    losses: dict[Edge, float] = defaultdict(float)
    for back in (*graph.streams(), *graph.tokens):
        if back.target is None or not (back.initial or back.role == "carry"):
            continue
        first, last = numbers[back.target], numbers[back.source]
        cycle = (after[first] | 1 << first) & (before[last] | 1 << last)
        nest, turns = back.target.place.loops[: back.level], max(1, back.initial)
        if cycle and (turns - 1) * times.period(nest[-1]) < across_chip(graph.arch):
            on_it = (e for n in members(cycle) for e, end in leaving[n] if cycle >> end & 1)
            for edge in (back, *on_it):
                losses[edge] = max(losses[edge], times.firings(nest) / turns)
    return losses
