"""The inputs of one level of a context, as a chain."""

from typing import TYPE_CHECKING

from tungsten.link import Sink
from tungsten.modules.context.register_file import RegisterFile
from tungsten.modules.worker import Cause
from tungsten.runtime import native
from tungsten.runtime.trail import Trail

if TYPE_CHECKING:
    from tungsten.modules.context.context import Context


class Inlet:
    def __init__(self, sink: Sink, cause: Cause, enable: int) -> None:
        self.sink = cause.sink = sink
        self.cause = cause
        self.enable = enable
        self.next: Inlet | None = None

    def connect(self, file: RegisterFile, slot: int, mask: int) -> None:
        """Tells it the slots for an element's words and for its mask, if anything reads them."""
        self.copies_words = slot >= 0 and file.moved.get(slot) is not self.sink.link
        self.copies_mask = mask >= 0
        self.value, self.mask = file.column(slot), file.column(mask)

    def read(self, context: "Context") -> bool:
        """Copies the inputs' next elements into registers. False if it must sleep for one."""
        if self.enable >= 0 and not context.registers[self.enable]:
            if self.copies_mask:
                self.mask.words[0] = 0
            if self.copies_words:
                native.fill(self.value.words, 0, 0, self.sink.link.lanes)
        elif self.arrives(context):
            self.copy(0, self.sink.position)
        else:
            return False
        return self.next is None or self.next.read(context)

    def arrives(self, context: "Context") -> bool:
        return self.sink.head <= context.time or context.wait(self.cause, self.sink.head)

    def copy(self, firing: int, number: int) -> None:
        if self.copies_mask:
            native.row(self.mask, firing)[0] = self.sink.link.mask_of(number)
        if self.copies_words:
            target, start = native.row(self.value, firing), self.sink.link.place(number)
            native.copy(target, 0, self.sink.link.words, start, self.sink.link.lanes)

    def take(self, context: "Context", now: int, trail: Trail) -> None:
        """Removes the elements that `read` has copied."""
        if self.enable < 0 or context.registers[self.enable]:
            self.sink.drop(now, trail)
        if self.next is not None:
            self.next.take(context, now, trail)

    # The rest are for inputs that every firing of the ops takes.

    def await_next(self, context: "Context", most: int) -> int:
        """Waits for the next elements. Gives how many all can tell of, or 0 to sleep."""
        if not self.arrives(context):
            return 0
        most = min(most, self.sink.foreseeable())
        return most if self.next is None else self.next.await_next(context, most)

    def run_from(self, now: int, most: int) -> int:
        most = self.sink.run_from(now, most)
        return most if self.next is None or most == 1 else self.next.run_from(now, most)

    def load(self, firing: int, count: int) -> None:
        if self.copies_words or self.copies_mask:
            for number in range(firing, firing + count):
                self.copy(number, number - self.sink.initial)
        if self.next is not None:
            self.next.load(firing, count)

    def take_run(self, now: int, count: int, trail: Trail) -> None:
        self.sink.drop_run(now, count, trail)
        if self.next is not None:
            self.next.take_run(now, count, trail)
