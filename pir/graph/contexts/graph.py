"""The program as contexts: pieces of straight-line code, each inside its own copy of the loops.

Streams are implicit. A context imports each value that it uses and does not make, once per
iteration of the loop in which that value is made.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from pir.graph.analysis.scopes import Scopes
from pir.graph.contexts.memory import MemoryPlan
from pir.graph.contexts.nodes import Context, Edge, streamed, unfinished
from pir.graph.program.nodes import (
    Access,
    Carry,
    Const,
    Index,
    Load,
    Op,
    Param,
    Program,
    Store,
    Value,
)
from pir.graph.units.demand import Demand, registers_used, widths
from tungsten.arch import Arch
from tungsten.netlist import LinkKind, LinkRole
from tungsten.number_types import BOOLEAN
from tungsten.ops import OPS


class ContextGraph:
    def __init__(self, program: Program, plan: MemoryPlan, arch: Arch) -> None:
        self.program = program
        self.scopes = Scopes(program)
        self.plan = plan
        self.arch = arch
        self.contexts: list[Context] = []
        self.starts: dict[Access, Context] = {}  # where each access begins, and where it is done
        self.ends: dict[Access, Context] = {}
        self.tokens = []
        self.extra_room: dict[Edge, int] = {}  # elements, beyond what the link holds
        # An accumulator that spans loops is one register: each of its carries, innermost first.
        self.accumulators: dict[Value, list[list[Carry]]] = {}  # by the op that updates it

    def held(self, ops: Iterable[Op]) -> list[list[Carry]]:
        return [chain for op in ops for chain in self.accumulators.get(op, [])]

    def sends_data(self, store: Store) -> bool:
        """Whether the request passes on the data, which otherwise goes straight to the port."""
        value = store.value
        at_hand = isinstance(value, Const | Index | Carry | Param)
        return at_hand or self.scopes.depth(value) != self.scopes.depth(store)

    def operands(self, context: Context) -> Iterator[Value | None]:
        access = context.access
        if context.role == "response":
            assert access is not None
            if not self.is_built(context):
                return
        elif access is not None:
            yield from (*access.indices, access.enable)
            if isinstance(access, Store) and (context.role != "request" or self.sends_data(access)):
                yield access.value
        for loop in context.place.loops:
            yield from (*loop.operands(), loop.proceed)
        yield context.takes_if
        for op in context.ops:
            yield from op.args
        for watch in context.watches:
            yield from (*watch.values, watch.enable)

    def is_built(self, context: Context) -> bool:
        return context.role != "response" or bool(context.watches) or context in self._senders

    @property
    def tokens(self) -> list[Edge]:
        return self._tokens

    @tokens.setter
    def tokens(self, tokens: list[Edge]) -> None:
        self._tokens, self._senders = tokens, {token.source for token in tokens}

    def at_request(self, edge: Edge) -> Edge:
        """A token that is aimed at a port is taken by the request, which can wait for it."""
        target = edge.target
        if target and target.access and edge.value is None and edge.role != "request":
            return edge._replace(target=self.starts[target.access])
        return edge

    def made(self, context: Context) -> list[Value]:
        """The values that a context has without importing them."""
        made: list[Value] = list(context.ops)
        for chain in self.held(context.ops):
            made += [chain[0], *(carry.final for carry in chain)]
        if isinstance(context.access, Load) and context.role != "request":
            made.append(context.access)
        return made

    def imports(self, context: Context) -> list[Value]:
        """A carry among these arrives as its `next`, after a first value that is its `init`."""
        made = set(self.made(context))
        needed = [value for value in streamed(self.operands(context)) if value not in made]
        inits = [value.init for value in needed if isinstance(value, Carry)]
        inits += [chain[-1].init for chain in self.held(context.ops)]
        return streamed([*needed, *inits])

    def makers(self) -> dict[Value, Context]:
        return {value: context for context in self.contexts for value in self.made(context)}

    def streams(self) -> Iterator[Edge]:
        """Every stream of data."""
        makers, depth = self.makers(), self.scopes.depth
        for context in self.contexts:
            bounds = {v for loop in context.place.loops for v in loop.operands()}
            for value in self.imports(context):
                role: LinkRole = "bound" if value in bounds else "data"
                role = "carry" if isinstance(value, Carry) else role
                yield Edge(makers.get(value), context, depth(value), role, value)
            access = context.access
            if context.role == "response" and access is not None:
                yield Edge(self.starts[access], context, depth(access), "request")
                if isinstance(access, Store) and not self.sends_data(access):
                    yield Edge(
                        makers.get(access.value), context, depth(access), "request", access.value
                    )
        for value in dict.fromkeys(self.program.results):
            yield Edge(makers.get(value), None, 0, "data", value)

    def link_kind(self, value: Value) -> LinkKind:
        value = value.next if isinstance(value, Carry) else value
        part = unfinished(value)  # half way down a tree, there is still a vector
        if self.scopes.lanes(value) > 1 or (part and OPS[part.opcode].combines):
            return "vector"
        return "control" if value.type is BOOLEAN and not isinstance(value, Load) else "scalar"

    def stages(self, context: Context) -> int:
        lanes = context.place.loops[-1].lanes if context.place.loops else 1
        return sum(
            op.part.stages if op.part else self.arch.stages_of(op.opcode, lanes)
            for op in context.ops
        )

    def registers(self, context: Context, exports: Iterable[Value]) -> int:
        carries = [chain[0] for chain in self.held(context.ops)]
        last = [*(carry.next for carry in carries), *filter(context.ops.__contains__, exports)]
        if access := context.access:
            last += filter(None, [*access.indices[:1], access.enable])
            if isinstance(access, Store) and (context.role != "request" or self.sends_data(access)):
                last.append(access.value)

        def variable(values: Iterable[Value]) -> list[Value]:
            return [value for value in values if not isinstance(value, Const)]

        ops = [(op, variable(op.args)) for op in context.ops]
        return registers_used(ops, variable(last), carries)

    def demand(self, context: Context, exports: Sequence[Value] = ()) -> Demand:
        """What a context needs before it has tokens, with two control ports each way kept free."""
        spare: list[LinkKind] = ["control", "control"]
        return Demand(
            contexts=1,
            stages=self.stages(context),
            counters=len(context.place.loops),
            inputs=widths([*map(self.link_kind, self.imports(context)), *spare]),
            outputs=widths([*map(self.link_kind, exports), *spare]),
            registers=self.registers(context, exports),
        )
