"""Numbers a netlist's links, and names its modules, as those of one section."""

from collections.abc import Iterator
from typing import Any

from tungsten import netlist as nl


def netlist_as(section: int, netlist: nl.Netlist) -> nl.Netlist:
    """In section 0 a link's id is its position, as the placer and the checker need."""
    if section == netlist.section:
        return netlist
    new = netlist.copy()
    new.section = section
    for part, field in _link_fields(new):
        if (link := getattr(part, field)) is not None:
            setattr(part, field, link + new.first_link - netlist.first_link)
    for unit in new.units:
        for module in filter(None, (unit, *unit.contexts, *unit.merges, *unit.queues, unit.stream)):
            module.name = new.prefix + module.name.removeprefix(netlist.prefix)
    return new


def _link_fields(netlist: nl.Netlist) -> Iterator[tuple[Any, str]]:
    yield from ((link, "id") for link in netlist.links)
    for unit in netlist.units:
        ends: list[Any] = [merge.reply for merge in unit.merges]
        for context in unit.contexts:
            ends += (*(each.port for each in context.inputs), *context.outputs, context.access)
        if unit.host:
            ends += (*unit.host.arguments, *unit.host.results, *unit.host.done)
        clients = [client for merge in unit.merges for client in merge.clients]
        for client in clients + ([unit.stream.client] if unit.stream else []):
            ends += (client.request, client.data)
            yield client, "reply"
        yield from ((merge, field) for merge in unit.merges for field in ("request", "data"))
        yield from ((end, "link") for end in ends if end)
