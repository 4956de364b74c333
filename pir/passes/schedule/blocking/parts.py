"""The scratchpads that hold a tile, of an operand or of totals. Each copy has a part of it."""

from collections.abc import Sequence
from dataclasses import replace

from pir.graph.program.build import constant
from pir.graph.program.nodes import Alloc, Block, Memory, Value
from pir.passes.schedule.blocking.schedule import Dealing


class Parts:
    def __init__(self, part: Memory, axes: Sequence[int], dealing: Dealing, block: Block) -> None:
        """Adds their `Alloc`s to the block. `part` is a model of one."""
        self.axes, self.shape, self.dealing = axes, part.shape, dealing
        shape = (dealing.together,) * (dealing.together > 1) + part.shape
        self.by_stream = [
            [replace(part, shape=shape or (1,), filled=True) for _ in range(dealing.scratchpads)]
            for _ in range(dealing.streams)
        ]
        for memories in self.by_stream:
            for memory in memories:
                memory.first_part = self.by_stream[0][0]
                block.append(Alloc(memory=memory, loc=part.loc))

    def indices(self, seat: Value, inside: list[Value]) -> list[Value]:
        """`seat` tells the parts in one scratchpad apart."""
        return [seat] * (self.dealing.together > 1) + inside or [constant(0)]

    def element(self, number: int, inside: list[Value]) -> tuple[Memory, list[Value]]:
        stream, own = divmod(number, self.dealing.each)
        scratchpad, seat = divmod(own, self.dealing.together)
        return self.by_stream[stream][scratchpad], self.indices(constant(seat), inside)
