"""Builds memory ports: MCs, port contexts in PMUs, and the merges that share them."""

from collections.abc import Callable
from typing import NamedTuple

from pir.graph.analysis.scopes import Loops
from pir.graph.contexts.memory import MemoryLayout, access_kind
from pir.graph.program.nodes import Access, Store
from pir.graph.units.demand import Demand, widths
from pir.passes.units.builder import NetlistBuilder
from tungsten import netlist
from tungsten.netlist import Client, Link, LinkKind


class Caller(NamedTuple):
    """The links on which an access, or a merge of several, uses a port."""

    request: Link
    data: Link | None
    lanes: int
    nests: list[Loops]
    access: Access  # one of those that it stands for
    on_reply: Callable[[Link], None]


def _reply_kind(caller: Caller) -> LinkKind:
    if caller.data is not None:
        return "control"
    return "vector" if caller.lanes > 1 else "scalar"


def _serve(builder: NetlistBuilder, caller: Caller, unit: int) -> Client:
    access, kind = caller.access, _reply_kind(caller)
    lanes = caller.lanes if kind == "vector" else 1
    name = access.memory.name if caller.data is None else f"{access.memory.name} written"
    reply = builder.add_link(
        unit, kind, lanes, "reply", name, access.loc, caller.nests, access.memory
    )
    caller.on_reply(reply)
    return Client(
        request=builder.connect(caller.request, unit),
        data=builder.connect(caller.data, unit) if caller.data else None,
        reply=reply.id,
    )


def merged(builder: NetlistBuilder, callers: list[Caller]) -> Caller:
    """One caller that stands for all, through a tree of merges that each fit a tile."""
    while len(callers) > 1:
        count = 2
        while count < len(callers) and _fits(builder, callers[: count + 1]):
            count += 1
        callers = [*callers[count:], _merge(builder, callers[:count])]
    return callers[0]


def _widest(links: list[Link]) -> LinkKind:
    return "vector" if any(link.kind == "vector" for link in links) else "scalar"


def _fits(builder: NetlistBuilder, callers: list[Caller]) -> bool:
    requests = [caller.request for caller in callers]
    data = [caller.data for caller in callers if caller.data]
    replies = [_reply_kind(caller) for caller in callers]
    demand = Demand(
        contexts=1,
        stages=1,
        inputs=widths([*(link.kind for link in requests + data), max(replies)]),
        outputs=widths([*replies, "vector", "vector"]),
    )
    return demand.fits(builder.arch, "pcu") or demand.fits(builder.arch, "pmu")


def _merge(builder: NetlistBuilder, callers: list[Caller]) -> Caller:
    access, lanes = callers[0].access, max(caller.lanes for caller in callers)
    unit = builder.add_unit("pcu", access.loc)
    nests = [nest for caller in callers for nest in caller.nests]

    def onward(links: list[Link], name: str) -> Link:
        kind = _widest(links)
        width = lanes if kind == "vector" else 1
        return builder.add_link(
            unit, kind, width, "request", name, access.loc, nests, access.memory
        )

    request = onward([caller.request for caller in callers], f"{access.memory.name} address")
    written = [caller.data for caller in callers if caller.data]
    data = onward(written, access.memory.name) if written else None
    clients = [_serve(builder, caller, unit) for caller in callers]

    def on_reply(reply: Link) -> None:
        builder.units[unit].merges.append(
            netlist.Merge(
                name=builder.name("merge"),
                clients=clients,
                request=request.id,
                data=data.id if data else None,
                reply=builder.connect(reply, unit),
                **access.loc._asdict(),
            )
        )

    return Caller(request, data, lanes, nests, access, on_reply)


def add_stream(builder: NetlistBuilder, caller: Caller, dense: bool) -> int:
    memory, loc = caller.access.memory, caller.access.loc
    unit = builder.add_unit("mc", loc)
    builder.units[unit].stream = netlist.Stream(
        name=builder.name("stream"),
        client=_serve(builder, caller, unit),
        lanes=caller.lanes,
        dense=dense,
        itemsize=memory.dtype.itemsize,
        signed=memory.dtype.extends_sign,
        memory=memory.label,
        **loc._asdict(),
    )
    return unit


def add_port_context(
    builder: NetlistBuilder, caller: Caller, unit: int, layout: MemoryLayout
) -> None:
    access, client = caller.access, _serve(builder, caller, unit)
    inputs = [netlist.Input(port=client.request, level=1, register="address")]
    if client.data is not None:
        inputs.append(netlist.Input(port=client.data, level=1, register="data"))
    answer = 1 if isinstance(access, Store) else "data"
    builder.units[unit].contexts.append(
        netlist.Context(
            name=builder.name("port"),
            role="port",
            counters=[netlist.Counter()],
            inputs=inputs,
            access=netlist.Access(
                kind=access_kind(access),
                address="address",
                data="data",
                lanes=caller.lanes,
                masked=True,
                size=layout.size * layout.buffers,
                queue=0 if access.memory.space == "fifo" else None,
                memory=access.memory.label,
            ),
            outputs=[netlist.Output(link=client.reply, level=1, value=answer)],
            **access.loc._asdict(),
        )
    )
