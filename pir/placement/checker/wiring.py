"""Checks that every link has one sender, and every sink one reader, in the units that it names."""

from collections import Counter
from collections.abc import Iterator

from pir.placement.checker.problem import Problem, problem
from tungsten.netlist import Client, Link, Netlist, Port, Unit


def wiring_problems(netlist: Netlist) -> Iterator[Problem]:
    senders: Counter[tuple[int, int]] = Counter()  # by unit and link
    readers: Counter[tuple[int, int, int]] = Counter()  # by unit, link and sink
    for position, unit in enumerate(netlist.units):
        for end in _link_ends(unit):
            if isinstance(end, Port):
                readers[position, end.link, end.sink] += 1
            elif end is not None:
                senders[position, end] += 1

    for position, link in enumerate(netlist.links):
        if link.id != position:
            yield problem(link, f"is at position {position}")
        if (count := senders.pop((link.source, position), 0)) != 1:
            yield problem(link, f"has {count} senders in its source unit")
        for number, sink in enumerate(link.sinks):
            if (count := readers.pop((sink.unit, position, number), 0)) != 1:
                yield problem(link, f"has {count} readers of sink {number} in that sink's unit")
        yield from _size_problems(netlist, link)

    for position, link_id in senders:
        yield problem(netlist.units[position], f"sends on link {link_id}, which is not its own")
    for position, link_id, number in readers:
        fault = f"reads sink {number} of link {link_id}, which does not end there"
        yield problem(netlist.units[position], fault)


def _link_ends(unit: Unit) -> Iterator[Port | int | None]:
    """The ports that a unit reads, and the numbers of the links on which it sends."""
    clients: list[Client] = [unit.stream.client] if unit.stream else []
    for context in unit.contexts:
        yield from (taken.port for taken in context.inputs)
        yield from (output.link for output in context.outputs)
        if context.access:
            yield context.access.link
    for merge in unit.merges:
        clients += merge.clients
        yield from (merge.request, merge.data, merge.reply)
    for client in clients:
        yield from (client.request, client.data, client.reply)
    if unit.host:
        yield from (argument.link for argument in unit.host.arguments)
        yield from unit.host.results + unit.host.done


def _size_problems(netlist: Netlist, link: Link) -> Iterator[Problem]:
    arch = netlist.arch
    most_lanes = arch.lanes if link.kind == "vector" else 1
    if not 1 <= link.lanes <= most_lanes:
        yield problem(link, f"has {link.lanes} lanes, and a {link.kind} link has {most_lanes}")
    if not link.sinks:
        yield problem(link, "has no sink")
    for sink in link.sinks:
        depth = arch.fifo_depth if sink.depth is None else sink.depth
        if not 1 <= depth <= arch.fifo_depth:
            yield problem(link, f"has a buffer of {depth}, and inputs hold {arch.fifo_depth}")
        if not 0 <= sink.initial <= depth:
            yield problem(link, f"starts with {sink.initial} tokens in a buffer of {depth}")
