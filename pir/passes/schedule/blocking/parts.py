"""The scratchpads that hold a tile, of an operand or of totals. Each copy has a part of it."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import product
from math import gcd

from pir.graph.program.build import constant
from pir.graph.program.nodes import Alloc, Block, Memory, Value
from pir.passes.schedule.blocking.schedule import Dealing


class Parts:
    """Each stream serves a box of them, so that its indices are linear and surely its own."""

    def __init__(
        self, part: Memory, copies: Mapping[int, int], dealing: Dealing, block: Block
    ) -> None:
        """Adds their `Alloc`s to the block. `part` is a model of one, and `copies` go by axis."""
        self.shape, self.together = part.shape, dealing.together
        self.box, streams = dict[int, int](), dealing.streams
        for axis, count in copies.items():
            self.box[axis], streams = count // gcd(count, streams), streams // gcd(count, streams)
        shape = (self.together,) * (self.together > 1) + part.shape or (1,)
        self.by_corner = {
            corner: [replace(part, shape=shape, filled=True) for _ in range(dealing.scratchpads)]
            for corner in product(*(range(0, copies[a], n) for a, n in self.box.items()))
        }
        memories = [memory for own in self.by_corner.values() for memory in own]
        for memory in memories:
            memory.first_part = memories[0]
            block.append(Alloc(memory=memory, loc=part.loc))

    def indices(self, seat: Value, inside: list[Value]) -> list[Value]:
        """`seat` tells the parts in one scratchpad apart."""
        return [seat] * (self.together > 1) + inside or [constant(0)]

    def element(self, copy: Mapping[int, int], inside: list[Value]) -> tuple[Memory, list[Value]]:
        number = 0
        for axis, count in self.box.items():
            number = number * count + copy[axis] % count
        corner = tuple(copy[axis] - copy[axis] % count for axis, count in self.box.items())
        scratchpad, seat = divmod(number, self.together)
        return self.by_corner[corner][scratchpad], self.indices(constant(seat), inside)
