"""Numbers a netlist's links, and names its modules, as those of one section."""

from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from tungsten import netlist as nl

_LINKS: dict[type, tuple[str, ...]] = {
    **dict.fromkeys((nl.Port, nl.Output, nl.Access, nl.Argument), ("link",)),
    nl.Client: ("reply",),
    nl.Merge: ("request", "data"),
    nl.Link: ("id",),
}
_MODULES = nl.Unit, nl.Context, nl.Merge, nl.Stream, nl.Queue


def netlist_as(section: int, netlist: nl.Netlist) -> nl.Netlist:
    """In section 0 a link's id is its position, as the placer and the checker need."""
    new = replace(netlist, section=section)
    shift = new.first_link - netlist.first_link

    def moved(part: Any) -> Any:
        if isinstance(part, list):
            return list(map(moved, part))
        if not isinstance(part, Struct) or isinstance(part, nl.Route):
            return part
        fields = {name: moved(getattr(part, name)) for name in part.__struct_fields__}
        fields |= {
            n: fields[n] + shift for n in _LINKS.get(type(part), ()) if fields[n] is not None
        }
        if isinstance(part, _MODULES):
            fields["name"] = new.prefix + part.name.removeprefix(netlist.prefix)
        return type(part)(**fields)

    return (
        replace(new, units=moved(netlist.units), links=moved(netlist.links)) if shift else netlist
    )
