"""Makes one design of the designs of its sections."""

from math import prod

from msgspec.structs import replace

from pir.graph.analysis.affine import static_firings
from pir.graph.blueprint import Blueprint, Constant, Parameter
from pir.graph.program.nodes import Memory, Program, Store, walk
from pir.graph.sections import blueprint_as
from pir.passes.schedule.sections.likeness import Shape
from pir.passes.schedule.sections.split import Split


def join(
    program: Program, split: Split, designs: list[Blueprint], shapes: list[Shape]
) -> Blueprint:
    written = {each.memory for each in walk(program.body) if isinstance(each, Store)}
    dram_bytes = max(design.netlist.dram_bytes for design in designs)
    parameters = [
        replace(own, written=given in written)
        for given, own in zip(program.parameters, designs[0].parameters, strict=False)
    ]

    def address(memory: Memory) -> int:
        return split.placed[memory].address or 0

    sections, firsts = [], dict[str, int]()
    for number, (section, design) in enumerate(zip(split.sections, designs, strict=True)):
        design.netlist.dram_bytes, turn = dram_bytes, section.turn
        for host in filter(None, (unit.host for unit in design.netlist.units)):
            host.keeps, host.test = turn.keeps, turn.test
            host.following, host.otherwise = turn.following, turn.otherwise
        turns = prod(static_firings(loop) or 1 for loop in section.around)
        bare = replace(design, parameters=parameters, constants=[], sources={}, turns=turns)
        # The first section has other schedules, since its load is free.
        first = number and firsts.setdefault(shapes[number].key, number)
        bare.likeness = shapes[number].likeness(shapes[first], first) if first < number else None
        sections.append(blueprint_as(number, bare))
    return replace(
        sections[0],
        result_types=program.result_types,
        returns_tuple=program.returns_tuple,
        result_arrays={
            n: Parameter(name=m.name, dtype=m.dtype, shape=[*m.shape], address=address(m))
            for n, m in enumerate(program.returned)
            if m
        },
        constants=[Constant(address=address(m), data=m.data) for m in split.placed if m.data],
        sources=program.sources,
        later=sections[1:],
    )
