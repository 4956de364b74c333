"""Makes a design one section of several, in its netlist and in all that speaks of that."""

import re
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from pir.graph.blueprint import Blueprint, Likeness, Line
from pir.graph.units.text import contexts_listing
from tungsten import netlist as nl
from tungsten.arch import Arch
from tungsten.formats.renumber import netlist_as

_NAMES = re.compile(r"\b(?:go(\d+)|(?:s\d+_)?(\w+))\b")


def blueprint_as(section: int, blueprint: Blueprint) -> Blueprint:
    old, new = blueprint.netlist, netlist_as(section, blueprint.netlist)
    shift = new.first_link - old.first_link
    if not shift:
        return blueprint
    names = {unit.name for unit in old.units}
    for unit in old.units:
        parts = (*unit.contexts, *unit.merges, *unit.queues, unit.stream)
        names |= {part.name for part in parts if part}

    def renamed(match: re.Match[str]) -> str:
        if match[1]:
            return f"go{int(match[1]) + shift}"
        return new.prefix + match[2] if match[0] in names else match[0]

    def relisted(lines: list[Line]) -> list[Line]:
        return [replace(line, text=_NAMES.sub(renamed, line.text)) for line in lines]

    counts = {link + shift: repeats for link, repeats in blueprint.counts.links.items()}
    passes = [
        replace(each, listing=relisted(each.listing))
        if each.listing and each.stage != "program"
        else each
        for each in blueprint.passes
    ]
    return replace(
        blueprint,
        netlist=new,
        counts=replace(blueprint.counts, links=counts),
        contexts=relisted(blueprint.contexts),
        passes=passes,
    )


def repeated(earlier: Blueprint, likeness: Likeness) -> Blueprint:
    """The design of a section, from that of the one which it is like."""

    def moved(part: Any) -> Any:
        if isinstance(part, list):
            return list(map(moved, part))
        if not isinstance(part, Struct) or isinstance(part, nl.Route | Arch):
            return part
        fields = {name: moved(getattr(part, name)) for name in part.__struct_fields__}
        if "line" in fields:
            fields["line"] = likeness.lines[fields["line"]]
        if isinstance(part, nl.Access) and part.memory is not None:
            memory = earlier.memories[part.memory]
            if memory.space == "dram":
                address = part.base * memory.dtype.itemsize
                fields["base"] = likeness.addresses.get(address, address) // memory.dtype.itemsize
        return type(part)(**fields)

    def retold(text: str) -> str:
        return re.sub(r"(?<=\bline )\d+", lambda line: str(likeness.lines[int(line[0])]), text)

    netlist, loops = moved(earlier.netlist), moved(earlier.loops)
    for loop in loops:
        loop.obstacle_lines = [(file, likeness.lines[line]) for file, line in loop.obstacle_lines]
        loop.obstacle = retold(loop.obstacle)
    return replace(
        earlier,
        netlist=netlist,
        loops=loops,
        memories=moved(earlier.memories),
        sites=moved(earlier.sites),
        scheduled=moved(earlier.scheduled),
        contexts=earlier.contexts and contexts_listing(netlist),
        passes=[
            replace(each, seconds=0, decisions=[*map(retold, each.decisions)])
            for each in earlier.passes
        ],
    )
