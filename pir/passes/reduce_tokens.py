"""Removes each token whose order other streams already enforce.

A path enforces an order at some level if it climbs out from deeper levels, crosses at that level,
and goes back in. It may not dip into a deeper loop on the way, since that loop may be empty.
Sets of contexts are bit masks.
"""

from collections import defaultdict

from pir.graph.contexts import Edge
from pir.graph.flow_order import Sets, closure, forward_edges, members, topological
from pir.passes.state import Compilation


def reduce_tokens(work: Compilation) -> None:
    graph = work.graph
    forward = forward_edges(graph)
    numbers = {context: n for n, context in enumerate(topological(graph.contexts, forward))}
    arcs: dict[int, list[tuple[int, int]]] = defaultdict(list)
    for edge in forward:
        assert edge.source is not None and edge.target is not None
        arcs[edge.level].append((numbers[edge.source], numbers[edge.target]))

    count = len(numbers)
    climbs = descents = [1 << n for n in range(count)]  # from a context, and down to one
    needless: set[Edge] = set()
    for level in range(max((e.level for e in (*forward, *graph.tokens)), default=0), -1, -1):
        after, far = closure(sorted(arcs[level], reverse=True), count)
        before, _ = closure(sorted((b, a) for a, b in arcs[level]), count)
        ends = {
            token: (numbers[token.source], numbers[token.target])
            for token in graph.tokens
            if token.level == level and token.source and token.target
        }
        slack: dict[int, list[tuple[int, int]]] = defaultdict(list)
        for token, (source, target) in ends.items():
            if token.initial:
                slack[source].append((token.initial, target))
        reach = [own | _union(after, own) for own in climbs]
        origins = [own | _union(before, own) for own in descents]

        crossed: dict[tuple[int, int], int] = {}
        for token, (source, target) in ends.items():
            others = ~(1 << source)
            if (source, token.initial) not in crossed:
                if token.initial:
                    via = (slack[n] for n in members(reach[source] & others))
                    targets = {b for arcs_out in via for d, b in arcs_out if d <= token.initial}
                    crossed[source, token.initial] = sum(1 << b for b in targets) | reach[source]
                else:
                    crossed[source, 0] = _union(after, climbs[source] & others) | far[source]
            own = after[source]
            if token.initial:
                own = sum(1 << b for d, b in slack[source] if d <= token.initial)
            arrivals = (origins if token.initial else descents)[target]
            if arrivals & (crossed[source, token.initial] | (own & ~(1 << target))):
                needless.add(token)
        climbs, descents = reach, origins

    graph.tokens = [token for token in graph.tokens if token not in needless]
    work.decisions.append(f"{len(needless)} tokens are implied by other streams")
    for token in graph.tokens:
        assert token.source is not None and token.target is not None
        subject = f" for {token.memory.name}" if token.memory else ""
        work.decide(
            token.target.loc,
            f"keeps a {token.role} from line {token.source.loc.line}{subject},"
            f" at level {token.level}, starting with {token.initial}",
        )


def _union(sets: Sets, mask: int) -> int:
    total = 0
    for member in members(mask):
        total |= sets[member]
    return total
