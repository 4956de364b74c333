"""Cuts compute contexts into pieces that each fit a PCU, keeping recurrences whole if they fit."""

from collections import defaultdict

import networkx as nx

from pir.errors import FitError
from pir.graph.contexts.graph import ContextGraph
from pir.graph.contexts.nodes import Context, streamed
from pir.graph.program.nodes import Carry, Op, Store, Tap, Value
from pir.graph.units.demand import Demand
from pir.passes.contexts.attach_taps import values_that_may_travel
from pir.passes.state import ContextState


def partition(state: ContextState) -> None:
    graph = state.graph
    cutter = _Cutter(graph)
    contexts: list[Context] = []
    for context in graph.contexts:
        pieces = cutter.cut(context) if context.role == "compute" else [context]
        contexts += pieces
        if len(pieces) > 1:
            sizes = " + ".join(str(graph.stages(piece)) for piece in pieces)
            state.decide(context.loc, f"a context is cut into {sizes} stages")
    graph.contexts = contexts


class _Cutter:
    def __init__(self, graph: ContextGraph) -> None:
        self.graph = graph
        # The ops that use each value; None stands for a user that no cut can bring near.
        self.users: dict[Value, list[Op | None]] = defaultdict(list)
        elsewhere = list(graph.program.results)
        for context in graph.contexts:
            if context.role == "compute":
                for op in context.ops:
                    for arg in op.args:
                        self.users[arg].append(op)
            else:
                elsewhere += graph.imports(context)
                if isinstance(context.access, Store):
                    elsewhere.append(context.access.value)
        for loop in graph.scopes.loops:
            elsewhere += [*loop.operands(), *(carry.init for carry in loop.carries)]
            elsewhere += filter(None, [loop.proceed])
        for node in graph.scopes.places:
            if isinstance(node, Tap):
                elsewhere += values_that_may_travel(node, graph.scopes)
        for value in elsewhere:
            self.users[value].append(None)

    def cut(self, context: Context) -> list[Context]:
        return [piece for strand in self._strands(context) for piece in self._cut_strand(strand)]

    def _strands(self, context: Context) -> list[Context]:
        """Long chains that only share their inputs are cut apart, so that all keep one pace."""
        own = set(context.ops)
        joined: nx.utils.UnionFind[Value] = nx.utils.UnionFind(context.ops)
        for op in context.ops:
            makers = (arg.next if isinstance(arg, Carry) else arg for arg in op.args)
            joined.union(op, *own.intersection(makers))
        strands: dict[Value, list[Op]] = defaultdict(list)
        for op in context.ops:
            strands[joined[op]].append(op)
        found = [self._piece(ops, context) for ops in strands.values()]
        least = self.graph.arch.pcu.stages / (2 if len(found) > 2 else 1)
        are_long = all(self.graph.stages(each) > least for each in found)
        return found if are_long and len(found) > 1 else [context]

    def _cut_strand(self, context: Context) -> list[Context]:
        clusters = self._clusters(context)
        pieces: list[Context] = []
        while clusters:
            taken = self._longest_fit(clusters, context)
            if taken:
                pieces.append(self._piece([op for c in clusters[:taken] for op in c], context))
                clusters = clusters[taken:]
            elif len(clusters[0]) > 1:
                clusters[:1] = [[op] for op in clusters[0]]
            else:
                raise self._misfit(self._piece(clusters[0], context))
        return pieces

    def _clusters(self, context: Context) -> list[list[Op]]:
        """Single ops and whole recurrences, each soon after what it uses."""
        numbers: dict[Value, int] = {op: number for number, op in enumerate(context.ops)}
        uses: nx.DiGraph[int] = nx.DiGraph()
        uses.add_nodes_from(numbers.values())
        for number, op in enumerate(context.ops):
            makers = (arg.next if isinstance(arg, Carry) else arg for arg in op.args)
            uses.add_edges_from((number, numbers[maker]) for maker in makers if maker in numbers)
        members = {n: sorted(part) for part in nx.strongly_connected_components(uses) for n in part}
        heights: dict[int, int] = {}
        for number in numbers.values():
            heights[number] = 1 + max((heights.get(n, 0) for n in uses[number]), default=0)

        clusters: list[list[Op]] = []
        visited: set[int] = set()

        def visit(number: int) -> None:
            if number not in visited:
                visited.update(members[number])
                makers = [maker for member in members[number] for maker in uses[member]]
                for maker in sorted(makers, key=lambda n: -heights[n]):
                    visit(maker)
                clusters.append([context.ops[member] for member in members[number]])

        needed = {maker for user, maker in uses.edges if user not in members[maker]}
        for number in sorted(numbers.values(), key=lambda n: not needed.isdisjoint(members[n])):
            visit(number)
        return clusters

    def _longest_fit(self, clusters: list[list[Op]], context: Context) -> int:
        """A longer piece may need fewer ports than a shorter one, so every length is tried."""
        arch, longest, ops = self.graph.arch, 0, []
        for count, cluster in enumerate(clusters, 1):
            ops += cluster
            piece = self._piece(list(ops), context)
            if self.graph.stages(piece) > arch.pcu.stages:
                break
            if self._demand(piece).fits(arch, "pcu"):
                longest = count
        return longest

    def _piece(self, ops: list[Op], whole: Context) -> Context:
        return Context("compute", self.graph.scopes.places[ops[-1]], ops[-1].loc, ops=ops)

    def _demand(self, piece: Context) -> Demand:
        exports = [
            value.next if isinstance(value, Carry) else value
            for value in self.graph.made(piece)
            if any(user not in piece.ops for user in self.users[value])
        ]
        return self.graph.demand(piece, streamed(exports))

    def _misfit(self, piece: Context) -> FitError:
        demand, arch = self._demand(piece), self.graph.arch
        advice = "nest fewer loops here" if demand.counters > arch.pcu.counters else ""
        return FitError(demand.misfit(arch, "pcu", piece.ops[0].opcode, advice), *piece.loc)
