"""Writes one context in the netlist's terms, all but its inputs and outputs."""

from collections import Counter as Tally

from pir.graph.contexts.graph import ContextGraph
from pir.graph.contexts.memory import MemoryLayout, access_kind
from pir.graph.contexts.nodes import Context, Watch
from pir.graph.program.nodes import Access, Carry, Const, Load, Loop, Store, Value
from tungsten import netlist


class Configuration:
    """A context of the netlist, and the registers in which it keeps the program's values."""

    def __init__(self, context: Context, name: str, graph: ContextGraph) -> None:
        self._graph = graph
        self._registers: dict[Value, str] = {}
        self._taken: Tally[str] = Tally()
        self.hardware = netlist.Context(name=name, role=context.role, **context.loc._asdict())
        for chain in graph.held(context.ops):
            self._registers |= dict.fromkeys((c.final for c in chain), self.register(chain[0]))
        carried = [value for value in graph.imports(context) if isinstance(value, Carry)]
        carried += [chain[-1] for chain in graph.held(context.ops)]
        used = {*graph.operands(context), *(carry.init for carry in carried)}

        self.hardware.counters = [self._counter(loop, used) for loop in context.place.loops]
        self.hardware.ops = [
            netlist.Op(
                opcode=op.opcode,
                args=[*map(self.operand, op.args)],
                result=self.register(op),
                part=op.part,
                **op.loc._asdict(),
            )
            for op in context.ops
        ]
        self.hardware.carries = [
            netlist.Carry(
                register=self.register(chain[0]),
                level=graph.scopes.depth(chain[-1]),
                init=self.operand(chain[-1].init),
                next=self.operand(chain[0].next),
                **chain[0].next.loc._asdict(),
            )
            for chain in graph.held(context.ops)
        ]
        self.hardware.taps = [*map(self._tap, context.watches)]
        self.hardware.guards = context.guards

    def register(self, value: Value) -> str:
        if value not in self._registers:
            stem = value.name or (value.memory.name if isinstance(value, Load) else "t")
            self._taken[stem] += 1
            again = self._taken[stem] > 1 or stem == "t"
            self._registers[value] = f"{stem}.{self._taken[stem]}" if again else stem
        return self._registers[value]

    def operand(self, value: Value | None) -> netlist.Operand:
        """No value is a condition that always holds."""
        if value is None:
            return 1
        return value.bits if isinstance(value, Const) else self.register(value)

    def access(self, access: Access, layout: MemoryLayout, link: int | None) -> None:
        """Gives the context its access: a request on `link`, or else one to its own PMU."""
        path = self._graph.plan.paths[access]
        data = None
        if link is None and isinstance(access, Load | Store):
            data = self.operand(access.value if isinstance(access, Store) else access)
        self.hardware.access = netlist.Access(
            kind=access_kind(access) if link is None else "request",
            address=self.operand(access.indices[0]) if access.indices else 0,
            data=data,
            enable=self.operand(access.enable),
            lanes=self._graph.scopes.lanes(access),
            dense=path.dense,
            base=layout.base,
            size=layout.size,
            buffers=layout.buffers,
            buffer_level=layout.level if layout.buffers > 1 else 0,
            link=link,
            queue=0 if link is None and access.memory.space == "fifo" else None,
            memory=access.memory.label,
        )

    def _counter(self, loop: Loop, used: set[Value | None]) -> netlist.Counter:
        return netlist.Counter(
            start=self.operand(loop.start),
            stop=None if loop.stop is None else self.operand(loop.stop),
            step=self.operand(loop.step),
            lanes=loop.lanes,
            skip=loop.skip,
            stride=loop.stride,
            enable=self.operand(loop.enable),
            proceed=self.operand(loop.proceed),
            index=self.register(loop.index) if loop.index in used else None,
            first=self.register(loop.first) if loop.first and loop.first in used else None,
            loop=loop.label,
        )

    def _tap(self, watch: Watch) -> netlist.Tap:
        return netlist.Tap(
            kind=watch.kind,
            site=watch.site,
            level=watch.level,
            values=[*map(self.operand, watch.values)],
            enable=self.operand(watch.enable),
            limit=watch.limit,
            dense=watch.dense,
            order=list(watch.order) or [0] * (watch.level + 1),
            piece=watch.piece,
            **watch.loc._asdict(),
        )
