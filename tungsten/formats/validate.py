"""Checks that a netlist means something, before compiled code that trusts it gets to run.

Whether it fits the chip is another question, which the simulator does not ask.
"""

from collections.abc import Iterator

import msgspec

from tungsten import netlist as nl
from tungsten.formats.arch_rules import arch_faults
from tungsten.formats.validate_context import WORDS, context_problems


class InvalidNetlist(ValueError):
    """A netlist, or the data given with it, cannot be simulated."""


def validated(netlist: nl.Netlist) -> nl.Netlist:
    """A private copy of the netlist, which nobody can edit during a run."""
    try:
        netlist = nl.Netlist.copy(netlist)
    except (msgspec.MsgspecError, TypeError, OverflowError) as error:
        raise InvalidNetlist(f"invalid netlist: {error}") from None
    # Each check relies on those before it, so only the first problem is sure to be found safely.
    for problem in _problems(netlist):
        raise InvalidNetlist(f"invalid netlist: {problem}")
    return netlist


def _problems(netlist: nl.Netlist) -> Iterator[str]:
    if not 1 <= netlist.version <= nl.VERSION:
        yield f"its version is {netlist.version}, and this simulator reads 1 to {nl.VERSION}"
    for fault in arch_faults(netlist.arch):
        yield f"{fault.key} {fault.problem}"
    if sum(unit.host is not None for unit in netlist.units) != 1:
        yield "it needs exactly one host"
    for position, link in enumerate(netlist.links, netlist.first_link):
        for problem in _link_problems(netlist, position, link):
            yield f"link {position} {problem}"
    yield from _connection_problems(netlist)
    guards = [guard for unit in netlist.units for each in unit.contexts for guard in each.guards]
    racing = {guard.shadow for guard in guards if guard.kind in nl.RACES}
    if mixed := racing & {guard.shadow for guard in guards if guard.kind not in nl.RACES}:
        yield f"shadow {min(mixed)} has guards of both races and unwritten elements"
    for unit in netlist.units:
        for problem in _unit_problems(netlist, unit):
            yield f"in unit {unit.name}, {problem}"


def _link_problems(netlist: nl.Netlist, position: int, link: nl.Link) -> Iterator[str]:
    arch = netlist.arch
    if link.id != position:
        yield f"has the id {link.id}"
    if not 1 <= link.lanes <= arch.lanes:
        yield f"has {link.lanes} lanes, not 1 to {arch.lanes}"
    if not link.sinks:
        yield "has no sink"
    for unit in (link.source, *(sink.unit for sink in link.sinks)):
        if not 0 <= unit < len(netlist.units):
            yield f"touches unit {unit}, which does not exist"
    for sink in link.sinks:
        depth = arch.fifo_depth if sink.depth is None else sink.depth
        if not 1 <= depth <= arch.fifo_depth:
            yield f"has a buffer of depth {depth}, not 1 to {arch.fifo_depth}"
        if not 0 <= sink.initial <= depth:
            yield f"starts with {sink.initial} tokens in a buffer of depth {depth}"
    if link.route is not None:
        yield from _route_problems(link, link.route)


def _route_problems(link: nl.Link, route: nl.Route) -> Iterator[str]:
    for position, hop in enumerate(route.hops):
        if hop.parent is None:
            continue
        if not 0 <= hop.parent < position:
            yield f"has a route whose hop {position} follows no earlier hop"
        (x, y), (from_x, from_y) = hop.switch, route.hops[hop.parent].switch
        if abs(x - from_x) + abs(y - from_y) != 1:
            yield f"has a route that jumps to the switch {hop.switch}"
    if route.layer == "dynamic" and sum(hop.parent is None for hop in route.hops) != 1:
        yield "must enter the routers at exactly one switch"
    if len(route.exits) != len(link.sinks):
        yield f"has a route with {len(route.exits)} exits for {len(link.sinks)} sinks"
    for sink, last in zip(link.sinks, route.exits, strict=True):
        if sink.unit != link.source if last is None else not 0 <= last < len(route.hops):
            yield f"has a route that does not reach unit {sink.unit}"


def _ends(unit: nl.Unit) -> tuple[list[int], list[nl.Port]]:
    """The links that a unit sends on, and the ports that it reads."""
    sends: list[int | None] = []
    reads: list[nl.Port | None] = []
    clients = [unit.stream.client] if unit.stream else []
    for context in unit.contexts:
        sends += [output.link for output in context.outputs]
        reads += [item.port for item in context.inputs]
        if context.access and context.access.kind == "request":
            sends.append(context.access.link)
    for merge in unit.merges:
        clients += merge.clients
        sends += (merge.request, merge.data)
        reads.append(merge.reply)
    for client in clients:
        sends.append(client.reply)
        reads += (client.request, client.data)
    if unit.host:
        sends += [argument.link for argument in unit.host.arguments]
        reads += unit.host.results + unit.host.done
    return [link for link in sends if link is not None], [port for port in reads if port]


def _connection_problems(netlist: nl.Netlist) -> Iterator[str]:
    unsent = {(link.id, link.source) for link in netlist.links}
    unread = {
        (link.id, position, sink.unit)
        for link in netlist.links
        for position, sink in enumerate(link.sinks)
    }
    for number, unit in enumerate(netlist.units):
        sends, reads = _ends(unit)
        for link in sends:
            if (link, number) not in unsent:
                yield f"unit {unit.name} sends twice on link {link}, or is not its source"
            unsent.remove((link, number))
        for port in reads:
            if (port.link, port.sink, number) not in unread:
                place = f"sink {port.sink} of link {port.link}"
                yield f"unit {unit.name} reads {place} twice, or does not hold it"
            unread.remove((port.link, port.sink, number))
    if unsent:
        yield f"nothing sends on link {min(unsent)[0]}"
    if unread:
        yield f"nothing reads sink {min(unread)[1]} of link {min(unread)[0]}"


def _unit_problems(netlist: nl.Netlist, unit: nl.Unit) -> Iterator[str]:
    arch = netlist.arch
    words = arch.sram.words if unit.kind == "pmu" else 0
    for table in unit.tables:
        if not 0 <= table.base <= words - len(table.words):
            yield f"a table lies outside the {words} words of scratchpad"
        if table.words and not (min(table.words) in WORDS and max(table.words) in WORDS):
            yield "a table holds something that is no 32-bit word"
    for queue in unit.queues:
        if queue.depth < 1 or not 1 <= queue.lanes <= (1 if queue.packed else arch.lanes):
            yield f"queue {queue.name} has depth {queue.depth} and {queue.lanes} lanes"
        if not 0 <= queue.base <= words - queue.depth * queue.lanes:
            yield f"queue {queue.name} lies outside the {words} words of scratchpad"
    for merge in unit.merges:
        if not merge.clients:
            yield f"merge {merge.name} has no client"
        if any((client.data is None) != (merge.data is None) for client in merge.clients):
            yield f"merge {merge.name} mixes reads and writes"
    stream = unit.stream
    if stream and (stream.itemsize not in (1, 2, 4) or not 1 <= stream.lanes <= arch.lanes):
        yield f"stream {stream.name} has {stream.lanes} lanes of {stream.itemsize} bytes"
    if unit.host and any(argument.index < 0 for argument in unit.host.arguments):
        yield "an argument has a negative index"
    for context in unit.contexts:
        for problem in context_problems(context, unit, netlist, words):
            yield f"context {context.name}: {problem}"
