"""Ties the parts of a design to the lines of the source, in both directions."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from pir.graph.blueprint import Blueprint, Line
from tungsten.netlist import Context

SourceLine = tuple[str, int]


def places_of_context(context: Context, blueprint: Blueprint) -> Iterator[SourceLine]:
    loops = [blueprint.loops[each.loop] for each in context.counters if each.loop is not None]
    parts: list[Any] = [context, *context.ops, *context.carries, *context.taps, *loops]
    if context.access and context.access.memory is not None and context.access.kind != "request":
        parts.append(blueprint.memories[context.access.memory])
    return ((part.file, part.line) for part in parts)


def places_of_units(blueprint: Blueprint) -> list[list[SourceLine]]:
    """For each unit: its own line, and then those of all that it does, holds, sends or takes."""
    units, found = blueprint.netlist.units, []
    for unit in units:
        parts: list[Any] = [unit, *unit.merges, *unit.queues, *filter(None, [unit.stream])]
        found.append([(part.file, part.line) for part in parts])
        found[-1] += (x for context in unit.contexts for x in places_of_context(context, blueprint))
    for link in blueprint.netlist.links:
        found[link.source].append((link.file, link.line))
        if link.memory is not None and link.role == "fifo":
            memory = blueprint.memories[link.memory]
            for end in (link.source, *(sink.unit for sink in link.sinks)):
                found[end].append((memory.file, memory.line))
    return [[place for place in dict.fromkeys(places) if place[1]] for places in found]


def insides(program: list[Line]) -> dict[SourceLine, set[SourceLine]]:
    """For the line of each loop, branch or task, the other lines that run inside it."""
    inside, around = defaultdict(set), list[Line]()
    for line in program:
        around[:] = [each for each in around if each.depth < line.depth]
        for outer in around:
            if line.line and (outer.file, outer.line) != (line.file, line.line):
                inside[outer.file, outer.line].add((line.file, line.line))
        around.append(line)
    return inside


def program_of_section(section: Blueprint) -> list[Line]:
    """The program's heading, and those of its statements that the section has a part in."""
    used = {place for places in places_of_units(section) for place in places}
    statements: list[list[Line]] = []
    for line in section.program:
        if line.depth <= 1:
            statements.append([])
        statements[-1].append(line)
    return [
        line
        for lines in statements
        if not lines[0].depth or any((each.file, each.line) in used for each in lines)
        for line in lines
    ]
