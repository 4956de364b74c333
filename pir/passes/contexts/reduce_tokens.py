"""Removes each token whose order other streams already enforce.

A path enforces an order at some level if it climbs out from deeper levels, crosses at that level,
and goes back in. It may not dip into a deeper loop on the way, since that loop may be empty. For
the same reason, a token that such a path replaces cannot help to replace another.
"""

from collections import defaultdict
from typing import NamedTuple

from pir.graph.contexts.graph import ContextGraph
from pir.graph.contexts.nodes import Context, Edge
from pir.graph.contexts.order import Sets, closure, forward_edges, members, topological
from pir.passes.state import ContextState

Arc = tuple[int, int]


class _Token(NamedTuple):
    source: int
    taker: int
    goal: int  # what must wait: for an access through a port, that is the port
    initial: int


def reduce_tokens(state: ContextState) -> None:
    graph = state.graph
    forward = forward_edges(graph)
    # Tokens are aimed at ports, and will be taken by requests; both orders must be respected.
    numbers: dict[Context | None, int] = {
        context: n
        for n, context in enumerate(
            topological(graph.contexts, [graph.at_request(edge) for edge in forward])
        )
    }
    streams: dict[int, set[Arc]] = defaultdict(set)
    for edge in forward:
        if edge.value is not None or edge.role == "request":
            streams[edge.level].add((numbers[edge.source], numbers[edge.target]))
    tokens: dict[int, dict[_Token, Edge]] = defaultdict(dict)
    for edge in (token for token in graph.tokens if not token.gated):
        ends = (edge.source, _taker(edge, graph), edge.target)
        source, taker, goal = map(numbers.__getitem__, ends)
        tokens[edge.level][_Token(source, taker, goal, edge.initial)] = edge

    alone = climbs = descents = [1 << n for n in range(len(numbers))]
    kept = [token for token in graph.tokens if token.gated]
    for level in range(max([0, *streams, *tokens]), -1, -1):
        every = list(tokens[level])
        paths = _Paths(streams[level], every, climbs, descents)
        needed = [token for token in every if not paths.enforce(token)]
        paths = _Paths(streams[level], needed, climbs, descents)
        doubtful = [t for t in every if t not in paths.tokens and not paths.enforce(t)]
        if doubtful:  # paths that stay on this level can stand in for one another safely
            paths = _Paths(streams[level], needed + doubtful, alone, alone)
            needed += [token for token in doubtful if not paths.enforce(token)]
            paths = _Paths(streams[level], needed, climbs, descents)
        kept += [tokens[level][token] for token in needed]
        climbs, descents = paths.onward, paths.backward

    state.decide(None, f"{len(graph.tokens) - len(kept)} tokens are implied by other streams")
    graph.tokens = kept
    for edge in kept:
        assert edge.source is not None and edge.target is not None
        subject = f" for {edge.memory.name}" if edge.memory else ""
        state.decide(
            edge.target.loc,
            f"keeps a {edge.role} from line {edge.source.loc.line}{subject},"
            f" at level {edge.level}, starting with {edge.initial}",
        )


def _taker(token: Edge, graph: ContextGraph) -> Context | None:
    """A port follows its request only in iterations of the loop that they are in."""
    assert token.target is not None
    at_once = token.level == len(token.target.place.loops)
    return token.target if at_once else graph.at_request(token).target


class _Paths:
    """The paths that cross at one level, given who can be reached from deeper ones."""

    def __init__(
        self, streams: set[Arc], tokens: list[_Token], climbs: Sets, descents: Sets
    ) -> None:
        self.streams = streams
        self.tokens = set(tokens)
        self.climbs = climbs
        self.descents = descents
        arcs = streams | {(token.source, token.taker) for token in tokens if not token.initial}
        self.after, self.far = closure(sorted(arcs, reverse=True), len(climbs))
        before, _ = closure(sorted((end, start) for start, end in arcs), len(climbs))
        self.onward = [own | _union(self.after, own) for own in climbs]
        self.backward = [own | _union(before, own) for own in descents]
        self.credits: dict[int, list[_Token]] = defaultdict(list)
        for token in tokens:
            if token.initial:
                self.credits[token.source].append(token)
        self._crossed: dict[tuple[int, int], int] = {}

    def enforce(self, token: _Token) -> bool:
        """Whether some path other than the token itself does its work."""
        source, taker, goal, initial = token
        if (source, taker) in self.streams:
            return True
        own = self._credited(1 << source, initial) if initial else self.after[source]
        arrivals = (self.backward if initial else self.descents)[goal]
        return bool(arrivals & (self._by_others(source, initial) | own & ~(1 << taker)))

    def _by_others(self, source: int, initial: int) -> int:
        if (source, initial) not in self._crossed:
            others = ~(1 << source)
            self._crossed[source, initial] = (
                self._credited(self.onward[source] & others, initial) | self.onward[source]
                if initial
                else _union(self.after, self.climbs[source] & others) | self.far[source]
            )
        return self._crossed[source, initial]

    def _credited(self, sources: int, most: int) -> int:
        """The contexts that wait for any of these, with at most so much slack."""
        credits = (token for source in members(sources) for token in self.credits.get(source, ()))
        return sum({1 << token.taker for token in credits if token.initial <= most})


def _union(sets: Sets, mask: int) -> int:
    total = 0
    for member in members(mask):
        total |= sets[member]
    return total
