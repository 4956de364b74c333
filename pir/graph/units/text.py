"""The netlist as text: the `units` stage, and the `device` stage, which adds tiles and routes."""

from collections.abc import Iterator
from typing import Protocol

from pir.graph.blueprint import Line
from pir.graph.units.context_text import context_listing, link_text, port_text
from pir.graph.units.demand import stages_used
from tungsten.netlist import Client, Host, Link, Merge, Netlist, Point, Stream, Table, Unit

WORDS_PER_LINE = 8
DIRECTIONS = {(0, -1): "N", (1, 0): "E", (0, 1): "S", (-1, 0): "W"}


class _Located(Protocol):
    file: str
    line: int


def contexts_listing(netlist: Netlist) -> list[Line]:
    contexts = (context for unit in netlist.units for context in unit.contexts)
    return [line for context in contexts for line in context_listing(context)]


def units_listing(netlist: Netlist) -> list[Line]:
    """Each virtual unit with its contexts, then the links between them."""
    lines: list[Line] = []
    for unit in netlist.units:
        pin = f" pinned at {point_text(unit.pin)}" if unit.pin else ""
        lines.append(_line(f"unit {unit.name}: {unit.kind}{pin}{_variables(unit)}", 0, unit))
        lines += _contents(unit)
    ends = [unit.name for unit in netlist.units]
    return lines + [_link(link, ends) for link in netlist.links]


def device_listing(netlist: Netlist) -> list[Line]:
    """Each tile's configuration, row by row, then each link's buffers and route."""
    arch = netlist.arch
    lines = [Line(text=f"chip {arch.name}: rows={arch.rows} cols={arch.cols} net={netlist.net}")]
    for unit in sorted(netlist.units, key=lambda unit: (unit.site or (0, 0))[::-1]):
        site = point_text(unit.site) if unit.site else "unplaced"
        lines.append(_line(f"tile {site} {unit.name}: {unit.kind}{_variables(unit)}", 0, unit))
        if unit.contexts or unit.merges:
            lines.append(_line(_occupancy(unit, netlist), 1, unit))
        lines += _contents(unit, with_words=True)
    ends = [point_text(unit.site) if unit.site else unit.name for unit in netlist.units]
    for link in netlist.links:
        lines.append(_link(link, ends))
        lines += (_line(text, 1, link) for text in _route(link, ends))
    return lines


def point_text(point: Point) -> str:
    return f"({point[0]}, {point[1]})"


def _line(text: str, depth: int, origin: _Located) -> Line:
    return Line(text=text, depth=depth, file=origin.file, line=origin.line)


def _variables(unit: Unit) -> str:
    return f"  # {', '.join(unit.variables)}" if unit.variables else ""


def _occupancy(unit: Unit, netlist: Netlist) -> str:
    tile = netlist.arch.tile(unit.kind)
    return (
        f"uses contexts={len(unit.contexts) + len(unit.merges)}/{tile.contexts}"
        f" stages={stages_used(unit, netlist.arch)}/{tile.stages}"
        f" counters={sum(len(context.counters) for context in unit.contexts)}/{tile.counters}"
    )


def _contents(unit: Unit, with_words: bool = False) -> Iterator[Line]:
    if unit.host is not None:
        yield from (_line(text, 1, unit) for text in _host(unit.host))
    if unit.stream is not None:
        yield from _stream(unit.stream)
    for number, queue in enumerate(unit.queues):
        shape = (
            f"base={queue.base} depth={queue.depth} lanes={queue.lanes}" + " packed" * queue.packed
        )
        yield _line(f"queue{number} {queue.name}: {shape}", 1, queue)
    for table in unit.tables:
        yield _line(f"table base={table.base} size={len(table.words)}", 1, unit)
        if with_words:
            yield from (_line(text, 2, unit) for text in _words(table))
    for merge in unit.merges:
        yield from _merge(merge)
    for context in unit.contexts:
        yield from context_listing(context, 1)


def _host(host: Host) -> Iterator[str]:
    for argument in host.arguments:
        yield f"send {link_text(argument.link)}, arg{argument.index}"
    for number, port in enumerate(host.results):
        yield f"result{number} = take {port_text(port)}"
    for port in host.done:
        yield f"wait {port_text(port)}"


def _words(table: Table) -> Iterator[str]:
    for start in range(0, len(table.words), WORDS_PER_LINE):
        yield " ".join(f"0x{word:08x}" for word in table.words[start : start + WORDS_PER_LINE])


def _client(client: Client) -> str:
    data = f" data={port_text(client.data)}" if client.data else ""
    return f"client request={port_text(client.request)}{data} reply={link_text(client.reply)}"


def _stream(stream: Stream) -> Iterator[Line]:
    yield _line(
        f"stream {stream.name}: {'write' if stream.client.data else 'read'}"
        f" {'dense' if stream.dense else 'sparse'} lanes={stream.lanes}"
        f" itemsize={stream.itemsize}{' signed' if stream.signed else ''}",
        1,
        stream,
    )
    yield _line(_client(stream.client), 2, stream)


def _merge(merge: Merge) -> Iterator[Line]:
    data = "" if merge.data is None else f" data={link_text(merge.data)}"
    port = f"request={link_text(merge.request)}{data} reply={port_text(merge.reply)}"
    yield _line(f"merge {merge.name}: {port}", 1, merge)
    yield from (_line(_client(client), 2, merge) for client in merge.clients)


def _link(link: Link, ends: list[str]) -> Line:
    """`ends` says how to write each unit."""
    sinks = ", ".join(
        ends[sink.unit]
        + (f" depth={sink.depth}" if sink.depth is not None else "")
        + (f" initial={sink.initial}" if sink.initial else "")
        for sink in link.sinks
    )
    lanes = f" lanes={link.lanes}" if link.lanes > 1 else ""
    name = f"  # {link.name}" if link.name else ""
    heading = f"link {link_text(link.id)}: {link.kind} {link.role}{lanes}"
    return _line(f"{heading} {ends[link.source]} -> {sinks}{name}", 0, link)


def _route(link: Link, ends: list[str]) -> Iterator[str]:
    """A line for each sink: its first switch, then each step's direction and wire or channel."""
    if link.route is None:
        return
    hops = link.route.hops
    for sink, position in zip(link.sinks, link.route.exits, strict=True):
        if position is None:  # the sink is in the source's own tile
            continue
        steps = []
        while (parent := hops[position].parent) is not None:
            (x0, y0), (x1, y1) = hops[parent].switch, hops[position].switch
            steps.append(f" {DIRECTIONS[x1 - x0, y1 - y0]}{hops[position].channel}")
            position = parent
        way = f"switch {point_text(hops[position].switch)}{''.join(reversed(steps))}"
        yield f"route {link.route.layer} {way} -> {ends[sink.unit]}"
