"""Turns contexts and their implicit streams into a netlist, with a unit for each context."""

from collections import defaultdict
from functools import partial
from typing import Literal

import numpy as np

from pir.graph.contexts.graph import ContextGraph
from pir.graph.contexts.memory import MemoryLayout, Port
from pir.graph.contexts.nodes import Context, Edge
from pir.graph.program.nodes import Access, Carry, Load, Memory, Param, Store, Value
from pir.graph.units.demand import BankUse
from pir.passes.contexts.attach_taps import may_be_held_up
from pir.passes.state import ContextState, UnitState
from pir.passes.units.builder import HOST, NetlistBuilder
from pir.passes.units.configure import Configuration
from pir.passes.units.criticality import criticality
from pir.passes.units.wire_ports import Caller, add_port_context, add_stream, merged
from tungsten import netlist
from tungsten.netlist import Input, Link, LinkKind, Output


def wire(state: ContextState) -> UnitState:
    graph, wirer = state.graph, _Wirer(state.graph)
    wirer.run()
    builder = wirer.builder
    wired = netlist.Netlist(
        version=netlist.VERSION,
        arch=state.arch,
        units=builder.units,
        links=builder.links,
        dram_bytes=graph.plan.dram_bytes,
    )
    run_time = builder.times.cycles(graph.program.body)
    return UnitState(state.attempt, wired, builder.counting.counts, builder.bank_uses, run_time)


class _Wirer:
    def __init__(self, graph: ContextGraph) -> None:
        self.graph = graph
        self.builder = NetlistBuilder(graph.program, graph.arch)
        self.units: dict[Context | Memory, int] = {}
        self.configurations: dict[Context, Configuration] = {}
        self.sent: dict[tuple[Context | None, Value | int], Link] = {}  # by value, or token level
        self.replies: dict[Access, Link] = {}
        self.edges = [*self.graph.streams(), *map(self.graph.at_request, self.graph.tokens)]
        self.losses = criticality(self.graph, self.builder.times)
        self.requests: dict[Access | None, list[Edge]] = defaultdict(list)
        for edge in self.edges:
            if edge.role == "request" and edge.target:
                self.requests[edge.target.access].append(edge)

    def run(self) -> None:
        for context in sorted(self.graph.contexts, key=lambda context: context.place.position):
            if self.graph.is_built(context):
                self._add_context(context)
        # Reads go first, since what they give may be what a write takes.
        for port in sorted(
            self.graph.plan.ports, key=lambda port: isinstance(port.members[0], Store)
        ):
            self._add_port(port)
        self._link_fifos()
        results = {}
        for edge in sorted(self.edges, key=lambda edge: self.graph.extra_room.get(edge, 0)):
            if edge.role == "done" and edge.target is None:
                self.builder.host.done.append(self._connect(edge, HOST))
            elif edge.target is None:
                results[edge.value] = edge
            elif edge.role != "request":
                self._add_input(edge, edge.target)
        self.builder.host.results = [
            self._connect(results[v], HOST) for v in self.graph.program.results
        ]
        self.builder.host.lingers_after = _lingers_after(self.graph)
        for configuration in self.configurations.values():
            configuration.hardware.inputs.sort(key=lambda taken: (taken.level, taken.enable != 1))

    def _add_context(self, context: Context) -> None:
        access = context.access
        configuration = Configuration(context, self.builder.name(context.role), self.graph)
        path = self.graph.plan.paths[access] if access else None
        if access and path and not path.port and not path.linked:
            unit = self._memory_unit(access.memory)
            configuration.access(access, self.graph.plan.layouts[access.memory], None)
        else:
            to_dram = context.role == "request" and access and access.memory.space == "dram"
            unit = self.builder.add_unit("dag" if to_dram else "pcu", context.loc)
            if context.role in ("compute", "put", "get") or (context.watches and not to_dram):
                self.builder.units[unit].pin = context.place.pin
        self.builder.units[unit].contexts.append(configuration.hardware)
        self.units[context], self.configurations[context] = unit, configuration

    def _memory_unit(self, memory: Memory) -> int:
        if memory not in self.units:
            self.units[memory] = number = self.builder.add_unit("pmu", memory.loc)
            unit, layout = self.builder.units[number], self.graph.plan.layouts[memory]
            unit.variables.append(memory.name)
            if memory.space == "fifo":
                name, where = self.builder.name("queue"), memory.loc._asdict()
                packed = any(access.lanes != 1 for access in self.graph.scopes.accesses[memory])
                queue = netlist.Queue(
                    name=name,
                    base=0,
                    depth=layout.size,
                    packed=packed,
                    memory=memory.label,
                    **where,
                )
                unit.queues.append(queue)
            elif memory.words is not None:
                unit.tables.append(netlist.Table(base=0, words=_table(memory, layout)))
            for access in self.graph.scopes.accesses[memory]:
                firings = self.builder.times.firings(self.graph.scopes.places[access].loops)
                lanes = self.graph.scopes.lanes(access)
                self.builder.bank_uses[number].append(
                    BankUse(isinstance(access, Store), lanes, firings)
                )
        return self.units[memory]

    def _add_port(self, port: Port) -> None:
        model, first_link = port.members[0], len(self.builder.links)
        caller = merged(self.builder, [self._caller(access) for access in port.members])
        if model.memory.space == "dram":
            unit = add_stream(self.builder, caller, self.graph.plan.paths[model].dense)
            self.builder.units[unit].variables = [*{a.memory.name: 0 for a in port.members}]
        else:
            unit = self._memory_unit(model.memory)
            add_port_context(self.builder, caller, unit, self.graph.plan.layouts[model.memory])
        loss = max(self.losses.get(e, 1.0) for a in port.members for e in self.requests[a])
        for link in self.builder.links[first_link:]:
            link.critical = loss

    def _caller(self, access: Access) -> Caller:
        start, path = self.graph.starts[access], self.graph.plan.paths[access]
        nests, memory = [start.place.loops], access.memory
        lanes = 1 if path.dense else self.graph.scopes.lanes(access)
        kind: LinkKind = "vector" if lanes > 1 else "scalar"
        request = self.builder.add_link(
            self.units[start],
            kind,
            lanes,
            "request",
            f"{memory.name} address",
            access.loc,
            nests,
            memory,
        )
        self.configurations[start].access(access, self.graph.plan.layouts[memory], request.id)
        data = None
        if isinstance(access, Store):
            if self.graph.sends_data(access):
                data = self._source(Edge(start, None, len(nests[0]), "request", access.value))
            else:
                data = self._buffered(self.requests[access][-1])
        return Caller(
            request,
            data,
            self.graph.scopes.lanes(access),
            nests,
            access,
            partial(self._on_reply, access),
        )

    def _on_reply(self, access: Access, reply: Link) -> None:
        self.replies[access] = reply
        response = self.graph.ends[access]
        if response in self.configurations:
            configuration = self.configurations[response]
            register = configuration.register(access) if isinstance(access, Load) else None
            port = self.builder.connect(reply, self.units[response])
            level = len(response.place.loops)
            configuration.hardware.inputs.append(Input(port=port, level=level, register=register))

    def _link_fifos(self) -> None:
        for memory, accesses in self.graph.scopes.accesses.items():
            if not self.graph.plan.paths[accesses[0]].linked:
                continue
            put = next(access for access in accesses if isinstance(access, Store))
            sender = self.graph.starts[put]
            loops, writer = sender.place.loops, self.configurations[sender]
            link = self.builder.add_link(
                self.units[sender],
                "scalar",
                1,
                "fifo",
                memory.name,
                memory.loc,
                [loops],
                memory,
                countable=put.enable is None,
            )
            value, enable = writer.operand(put.value), writer.operand(put.enable)
            writer.hardware.outputs.append(
                Output(link=link.id, level=len(loops), value=value, enable=enable)
            )
            for get in accesses:
                if isinstance(get, Load):
                    receiver = self.graph.starts[get]
                    reader = self.configurations[receiver]
                    reader.hardware.inputs.append(
                        Input(
                            port=self.builder.connect(
                                link, self.units[receiver], depth=memory.shape[0]
                            ),
                            level=len(receiver.place.loops),
                            register=reader.register(get),
                            enable=reader.operand(get.enable),
                        )
                    )

    def _add_input(self, edge: Edge, target: Context) -> None:
        configuration, value = self.configurations[target], edge.value
        configuration.hardware.inputs.append(
            Input(
                port=self._connect(edge, self.units[target]),
                level=edge.level,
                register=configuration.register(value) if value else None,
                init=configuration.operand(value.init) if isinstance(value, Carry) else None,
                enable=configuration.operand(target.takes_if if edge.gated else None),
            )
        )

    def _connect(self, edge: Edge, unit: int) -> netlist.Port:
        return self.builder.connect(self._buffered(edge), unit, edge.initial)

    def _buffered(self, edge: Edge) -> Link:
        link = self._source(edge)
        link.critical = max(link.critical, self.losses.get(edge, 0.0))
        return self.builder.buffered(link, self.graph.extra_room.get(edge, 0))

    def _source(self, edge: Edge) -> Link:
        """The link on which an edge's producer sends; all its consumers share it."""
        source, value = edge.source, edge.value
        if isinstance(value, Carry) and edge.role == "carry":
            value = value.next
        if source is not None and source.role == "response" and isinstance(value, Load):
            return self.replies[value]
        key = source, edge.level if value is None else value
        if key not in self.sent:
            self.sent[key] = self._send(source, value, edge)
        elif edge.role in ("carry", "recurrence"):
            self.sent[key].role = edge.role
        return self.sent[key]

    def _send(self, source: Context | None, value: Value | None, edge: Edge) -> Link:
        if source is None:
            assert isinstance(value, Param)
            loc, kind = self.graph.program.loc, self.graph.link_kind(value)
            link = self.builder.add_link(HOST, kind, 1, edge.role, value.name, loc, [()])
            scalars = [p for p in self.graph.program.parameters if isinstance(p, Param)]
            self.builder.host.arguments.append(
                netlist.Argument(link=link.id, index=scalars.index(value))
            )
            return link
        counted = edge.target if edge.gated and edge.target else source
        unit, nests = self.units[source], [counted.place.loops[: edge.level]]
        if value is None:
            name = f"{edge.memory.name} {edge.role}" if edge.memory else edge.role
            link = self.builder.add_link(
                unit,
                "control",
                1,
                edge.role,
                name,
                source.loc,
                nests,
                edge.memory,
                countable=counted.takes_if is None or not edge.gated,
            )
        else:
            memory = value.memory if isinstance(value, Load) else None
            name = value.name or (memory.name if memory else "")
            loc = value.loc if value.loc.line else source.loc
            kind, lanes = self.graph.link_kind(value), self.graph.scopes.lanes(value)
            link = self.builder.add_link(unit, kind, lanes, edge.role, name, loc, nests, memory)
        configuration = self.configurations[source]
        sent = Output(link=link.id, level=edge.level, value=configuration.operand(value))
        if edge.gated:
            sent.level, sent.enable = len(source.place.loops), configuration.operand(source.gate)
        configuration.hardware.outputs.append(sent)
        return link


def _lingers_after(graph: ContextGraph) -> Literal["done", "error"] | None:
    """A daemon may have input left at the end, and a later check may fail before an earlier one.

    With FIFOs, program order does not tell which check is the earlier.
    """
    if any(each.place.daemon and (each.watches or each.guards) for each in graph.contexts):
        return "done"
    guarded = any(context.guards for context in graph.contexts)
    return "error" if guarded and not may_be_held_up(graph.scopes) else None


def _table(memory: Memory, layout: MemoryLayout) -> list[int]:
    indices = np.indices(memory.shape).reshape(len(memory.shape), -1)
    flat = np.array(layout.pitches, np.int64) @ indices
    where = flat + (flat >> layout.skew if layout.skew else 0) - layout.offset
    held = (where >= 0) & (where < layout.size)
    words = np.zeros(layout.size, np.uint32)
    words[where[held]] = np.array(memory.words, np.uint32)[held]
    return [*map(int, words)]
