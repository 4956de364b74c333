"""Makes a design one section of several, in its netlist and in all that speaks of that."""

import re

from msgspec.structs import replace

from pir.graph.blueprint import Blueprint, Line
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
