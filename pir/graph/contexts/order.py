"""The order in which contexts act within one iteration."""

from collections.abc import Iterator

import networkx as nx

from pir.graph.contexts.graph import ContextGraph
from pir.graph.contexts.nodes import Context, Edge
from pir.graph.program.invalid import InvalidGraphError

Sets = list[int]  # a bit mask of contexts for each context, all numbered in topological order


def forward_edges(graph: ContextGraph) -> list[Edge]:
    """The streams between contexts that a context waits for within the same iteration."""
    return [edge for edge in (*graph.streams(), *graph.tokens) if edge.is_forward]


def topological(contexts: list[Context], forward: list[Edge]) -> list[Context]:
    """As near to program order as the streams allow. They must form no cycle."""
    numbers: dict[Context | None, int] = {context: n for n, context in enumerate(contexts)}
    waits: nx.DiGraph[int] = nx.DiGraph()
    waits.add_nodes_from(range(len(contexts)))
    waits.add_edges_from((numbers[edge.source], numbers[edge.target]) for edge in forward)
    try:
        order = nx.lexicographical_topological_sort(waits, lambda n: contexts[n].place.position)
        return [contexts[number] for number in order]
    except nx.NetworkXUnfeasible:
        lines = sorted({contexts[edge[0]].loc.line for edge in nx.find_cycle(waits)})
        raise InvalidGraphError(f"the contexts of lines {lines} wait for one another") from None


def closure(arcs: list[tuple[int, int]], count: int) -> tuple[Sets, Sets]:
    """What each context reaches in one arc or more, and in two or more. Far ends come first."""
    near, far = [0] * count, [0] * count
    for start, end in arcs:
        far[start] |= near[end]
        near[start] |= near[end] | 1 << end
    return near, far


def members(mask: int) -> Iterator[int]:
    while mask:
        lowest = mask & -mask
        yield lowest.bit_length() - 1
        mask ^= lowest
