"""The inputs of one level of a context, as a chain."""

from typing import TYPE_CHECKING

from tungsten.link import Sink
from tungsten.modules.worker import Cause
from tungsten.runtime import native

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

    def read(self, context: "Context", now: int) -> int:
        """Copies the inputs' next elements into registers. Gives `now`, or when to retry."""
        if self.enable >= 0 and not context.registers[self.enable]:
            context.masks[self.mask] = 0
            if self.slot >= 0:
                native.fill(context.registers, self.slot, 0, self.sink.link.lanes)
        elif self.sink.head > now:
            return self.block(context)
        elif self.slot >= 0:
            self.load(context)
        return now if self.next is None else self.next.read(context, now)

    def take(self, context: "Context", now: int) -> None:
        """Removes the elements that `read` has copied."""
        if self.enable < 0 or context.registers[self.enable]:
            self.drop(context, now)
        if self.next is not None:
            self.next.take(context, now)

    def have_arrived(self, now: int) -> bool:
        return self.sink.head <= now and (self.next is None or self.next.have_arrived(now))

    def pull(self, context: "Context", now: int) -> None:
        """`read` and `take` at once, for inputs that have arrived and have no enable."""
        if self.slot >= 0:
            self.load(context)
        self.drop(context, now)
        if self.next is not None:
            self.next.pull(context, now)

    def load(self, context: "Context") -> None:
        if self.passes_mask:
            context.masks[self.mask] = self.sink.mask()
        self.sink.copy_words(context.registers, self.slot)

    def drop(self, context: "Context", now: int) -> None:
        if self.sink.has_ample_room():
            self.sink.drop_with_ample_room(now)
        else:
            self.sink.mark(context.trail)
            self.sink.drop(now)

    def foresee(self, context: "Context", cycle: int) -> int:
        """Saves a step in `cycle` that would only find an input missing. Gives when to step."""
        if self.enable >= 0:
            return cycle
        if self.sink.head > cycle:
            return self.block(context)
        if self.next is not None:
            return self.next.foresee(context, cycle)
        if context.blocker is not None:
            context.blocker = None
        return cycle

    def block(self, context: "Context") -> int:
        if context.blocker is not self.cause:
            context.blocker = self.cause
        return self.sink.arrival()
