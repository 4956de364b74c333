"""The inputs of one level of a context, as a chain."""

from typing import TYPE_CHECKING

from tungsten.link import Sink
from tungsten.modules.worker import Cause
from tungsten.runtime import native
from tungsten.runtime.native import Ints, Words
from tungsten.runtime.trail import Trail

if TYPE_CHECKING:
    from tungsten.modules.context.context import Context


class Inlet:
    def __init__(self, sink: Sink, cause: Cause, slot: int, enable: int, mask: int) -> None:
        self.sink = cause.sink = sink
        self.cause = cause
        self.slot = slot
        self.enable = enable
        self.mask = mask  # the position in the masks that keeps its element's
        self.passes_mask = False  # whether anything reads that
        self.next: Inlet | None = None
        # What a firing needs of the link, so that it does not have to look there.
        self.is_vector = False  # whether it takes all of a vector, and no mask
        self.words, self.wrap, self.skew = self.sink.link.words, self.sink.link.wrap, sink.position

    def read(self, context: "Context") -> bool:
        """Copies the inputs' next elements into registers. False if it must sleep for one."""
        if self.enable >= 0 and not context.registers[self.enable]:
            context.masks[self.mask] = 0
            if self.slot >= 0:
                native.fill(context.registers, self.slot, 0, self.sink.link.lanes)
        elif self.arrives(context):
            self.copy(context, self.sink.position)
        else:
            return False
        return self.next is None or self.next.read(context)

    def arrives(self, context: "Context") -> bool:
        return self.sink.head <= context.time or context.wait(self.cause, self.sink.head)

    def copy(self, context: "Context", number: int) -> None:
        if self.passes_mask:
            context.masks[self.mask] = self.sink.link.mask_of(number)
        if self.slot >= 0:
            start = self.sink.link.place(number)
            native.copy(context.registers, self.slot, self.words, start, self.sink.link.lanes)

    def take(self, context: "Context", now: int, trail: Trail) -> None:
        """Removes the elements that `read` has copied."""
        if self.enable < 0 or context.registers[self.enable]:
            self.sink.drop(now, trail)
        if self.next is not None:
            self.next.take(context, now, trail)

    # The rest are for inputs that every firing of the ops takes.

    def await_next(self, context: "Context") -> int:
        """Waits for the next elements. Gives how many each can tell of, or 0 to sleep."""
        if not self.arrives(context):
            return 0
        most = native.NEVER if self.next is None else self.next.await_next(context)
        return min(most, self.sink.foreseeable())

    def foresee(self, keys: Ints, count: int) -> None:
        self.sink.foresee(keys, count, self.cause.tag)
        if self.next is not None:
            self.next.foresee(keys, count)

    def load(self, context: "Context", registers: Words, firing: int) -> None:
        if self.is_vector:
            start = ((firing + self.skew) & self.wrap) * native.VECTOR
            native.copy_vector(registers, self.slot, self.words, start)
        else:
            self.copy(context, firing + self.skew)
        if self.next is not None:
            self.next.load(context, registers, firing)

    def take_run(self, now: int, count: int, trail: Trail) -> None:
        self.sink.drop_run(now, count, trail)
        if self.next is not None:
            self.next.take_run(now, count, trail)
