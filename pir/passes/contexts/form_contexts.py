"""Gives each access a context, and groups the other ops so that no context waits for itself.

Ops of one block that depend on the same accesses, loops and carries can all run right after the
last of those, and so form a context. A context that feeds only one other then joins it.
"""

from collections import defaultdict

import networkx as nx

from pir.graph.contexts.graph import ContextGraph
from pir.graph.contexts.nodes import Context
from pir.graph.program.nodes import Carry, Node, Op, Store, Tap, Value
from pir.passes.contexts.access_contexts import access_contexts
from pir.passes.contexts.attach_taps import may_be_held_up, watched_values
from pir.passes.state import ContextState, MemoryState

Group = list[Op]


def form_contexts(state: MemoryState) -> ContextState:
    graph = access_contexts(state)
    grouper = _Grouper(graph)
    for group in grouper.groups():
        last = group[-1]
        graph.contexts.append(Context("compute", graph.scopes.places[last], last.loc, ops=group))
    return ContextState(state.attempt, graph)


class _Grouper:
    def __init__(self, graph: ContextGraph) -> None:
        self.graph = graph
        self.places = graph.scopes.places
        self.uses: nx.DiGraph[Value] = nx.DiGraph()  # from each value to its users in its block
        self.uses.add_nodes_from(node for node in self.places if isinstance(node, Value))
        # For a value used by something that is no op of its block: the first such position.
        self.exported: dict[Value, int] = {}
        self.ops = self._live_ops()
        self.forced: dict[Value, frozenset[Value]] = {}
        self.sources = self._find_sources()

    def _live_ops(self) -> list[Op]:
        graph, scopes = self.graph, self.graph.scopes
        live: set[Value] = set()
        pending: list[Value] = []

        def export(values: list[Value], position: int) -> None:
            pending.extend(values)
            for value in values:
                self.exported[value] = min(position, self.exported.get(value, position))

        cautious = may_be_held_up(scopes)
        export(graph.program.results, len(self.places))
        for context in graph.contexts:
            export(graph.imports(context), context.place.position)
            if context.role == "response" and isinstance(context.access, Store):
                export([context.access.value], context.place.position)
        for node, place in list(self.places.items()):
            if isinstance(node, Tap) and cautious:
                export(watched_values(node), place.position)
            elif isinstance(node, Tap):
                pending += watched_values(node)
        for loop in scopes.loops:
            export([*loop.operands(), *(c.init for c in loop.carries)], self.places[loop].position)
            pending += filter(None, [loop.proceed])
        while pending:
            value = pending.pop()
            if value in live:
                continue
            live.add(value)
            if isinstance(value, Op):
                for arg in value.args:
                    if self._same_block(arg, value):
                        self.uses.add_edge(arg, value)
                        pending.append(arg)
                    else:
                        export([arg], self.places[value].position)
            elif carry := value if isinstance(value, Carry) else scopes.carries.get(value):
                pending.append(carry.next)
        return [op for op in self.places if isinstance(op, Op) and op in live]

    def _same_block(self, a: Node, b: Node) -> bool:
        return a in self.places and self.places[a][:2] == self.places[b][:2]

    def _find_sources(self) -> dict[Value, frozenset[Value]]:
        sources: dict[Value, frozenset[Value]] = {}
        depth = self.graph.scopes.depth
        for op in self.ops:
            found = self.forced.get(op, frozenset())
            for arg in op.args:
                if isinstance(arg, Op) and self._same_block(arg, op):
                    found |= sources[arg]
                elif arg in self.places and depth(arg) == depth(op) and not self._is_index(arg):
                    found |= {arg}
            sources[op] = found
        return sources

    def _is_index(self, value: Value) -> bool:
        loop = self.graph.scopes.owners.get(value)
        return loop is not None and value in (loop.index, loop.first)

    def _close_recurrences(self) -> None:
        """Delays the ops on a carry's cycle to its last one, so that the cycle is one context."""
        for update, chains in self.graph.accumulators.items():
            for chain in chains:
                after = nx.descendants(self.uses, chain[0])
                if update not in after:
                    continue
                cycle = {update}
                for op in reversed(self.ops):
                    if op in after and any(user in cycle for user in self.uses[op]):
                        cycle.add(op)
                sources = self.sources[update]
                if all(self.sources[op] == sources for op in cycle):
                    continue
                delayed = cycle.union(*(nx.descendants(self.uses, op) for op in cycle))
                ready = max(self.places[source].position for source in sources)
                if all(self.exported.get(op, ready + 1) > ready for op in delayed):
                    self.forced.update(dict.fromkeys(cycle, sources))
                    self.sources = self._find_sources()

    def groups(self) -> list[Group]:
        self._close_recurrences()
        together: nx.utils.UnionFind[Value] = nx.utils.UnionFind(self.ops)
        firsts: dict[object, Op] = {}
        for op in self.ops:
            if self.sources[op]:
                together.union(op, firsts.setdefault((self.places[op][:2], self.sources[op]), op))
            else:
                together.union(op, *(user for user in self.uses[op] if not self.sources[user]))
        groups: dict[Value, Group] = defaultdict(list)
        for op in self.ops:
            groups[together[op]].append(op)

        owner: dict[Value, Group] = {op: group for group in groups.values() for op in group}
        # A group has more sources than those that feed it, so consumers are settled first.
        ordered = sorted(groups.values(), key=lambda group: -len(self.sources[group[0]]))
        for group in ordered:
            if (target := self._only_consumer(group, owner)) is not None:
                owner.update(dict.fromkeys(group, target))
                target += group
                group.clear()
        return [sorted(g, key=lambda op: self.places[op].position) for g in groups.values() if g]

    def _only_consumer(self, group: Group, owner: dict[Value, Group]) -> Group | None:
        carries = [chain[0] for chain in self.graph.held(group)]
        if any(value in self.exported for value in (*group, *carries)):
            return None
        users = [user for value in (*group, *carries) for user in self.uses[value]]
        others = {id(owner[user]): owner[user] for user in users if owner[user] is not group}
        forward = any(owner[user] is not group for op in group for user in self.uses[op])
        proceeds = any(carry is self.graph.scopes.owners[carry].proceed for carry in carries)
        return (
            next(iter(others.values())) if len(others) == 1 and forward and not proceeds else None
        )
