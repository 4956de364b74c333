"""Finds the sections that differ from an earlier one only in their lines and their addresses."""

from dataclasses import replace

from pir.graph.blueprint import Likeness
from pir.graph.program.nodes import Loc, Memory, Program
from pir.graph.program.outline import outline


class Shape:
    """A section's program, with each line and address replaced by its order of appearance."""

    def __init__(self, program: Program) -> None:
        self.lines = {0: 0}
        self.addresses: dict[int, int] = {}
        self.key = repr(outline(replace(program, model=None), self._of_loc, self._of_memory))

    def _of_loc(self, loc: Loc) -> object:
        return loc.file, self.lines.setdefault(loc.line, len(self.lines))

    def _of_memory(self, memory: Memory) -> Memory:
        if memory.address is None:
            return memory
        rank = self.addresses.setdefault(memory.address, len(self.addresses))
        return replace(memory, address=rank, data=memory.data and b"data")

    def likeness(self, earlier: "Shape", section: int = 0) -> Likeness:
        return Likeness(
            section=section,
            lines=dict(zip(earlier.lines, self.lines, strict=True)),
            addresses=dict(zip(earlier.addresses, self.addresses, strict=True)),
        )
