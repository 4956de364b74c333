"""The outputs of one level of a context, as a chain."""

from typing import TYPE_CHECKING

from tungsten.link import Link
from tungsten.modules.context.register_file import RegisterFile
from tungsten.modules.worker import Cause
from tungsten.runtime import native
from tungsten.runtime.trail import Trail

if TYPE_CHECKING:
    from tungsten.modules.context.context import Context


class Outlet:
    def __init__(self, link: Link, cause: Cause, keep: int) -> None:
        self.link = cause.link = link
        self.cause = cause
        self.keep = keep  # the lanes of the mask that it sends
        self.enable = -1
        self.foreseen = -1  # what `enable` will be once the ops' firing has committed, if known
        self.next: Outlet | None = None

    def connect(self, file: RegisterFile, slot: int, mask: int, is_innermost: bool) -> None:
        """Tells it the slots of the value and of the mask that it sends."""
        self.value = file.column(slot) if is_innermost else file.fixed(slot)
        self.mask = file.column(mask)
        # A mask that never changes is written once, unless initial tokens lie in the ring.
        has_tokens = max([sink.initial for sink in self.link.sinks]) > 0
        self.copies_mask = has_tokens or not file.plan.is_constant_mask(mask)
        if not self.copies_mask:
            native.fill(self.link.masks, 0, self.mask.words[0] & self.keep, self.link.wrap + 1)
        self.copies_words = file.moved.get(slot) is not self.link
        self.spreads = slot not in file.plan.vectors  # a scalar goes into every lane

    def find_room(self, context: "Context") -> bool:
        """Waits until every enabled output has room. False if it must sleep for that."""
        if self.link.room > context.time:
            enable = self.enable if context.has_turned else self.foreseen
            wanted = enable < 0 or context.registers[enable]
            if wanted and not context.wait(self.cause, self.link.room):
                return False
        return self.next is None or self.next.find_room(context)

    def have_room(self, now: int) -> bool:
        return self.link.room <= now and (self.next is None or self.next.have_room(now))

    def send(self, context: "Context", now: int, delay: int, trail: Trail) -> None:
        if self.enable < 0 or context.registers[self.enable]:
            self.write(self.link.sent, 1)
            self.link.send_run(now, 1, delay, 0, trail)
        if self.next is not None:
            self.next.send(context, now, delay, trail)

    def write(self, first: int, count: int) -> None:
        """Fills the rings from element `first` on."""
        place = first & self.link.wrap
        if self.copies_mask:
            for row in range(count):
                self.link.masks[place + row] = native.row(self.mask, first + row)[0] & self.keep
        if self.copies_words:
            words, lanes = self.link.words, self.link.lanes
            for row in range(count):
                value = native.row(self.value, first + row)
                if self.spreads:
                    native.fill(words, (place + row) * lanes, value[0], lanes)
                else:
                    native.copy(words, (place + row) * lanes, value, 0, lanes)

    # The rest are for outputs that every firing of the ops sends.

    def await_next(self, context: "Context", most: int) -> int:
        """Waits for room. Gives for how many elements all will have some, or 0 to sleep."""
        if self.link.room > context.time and not context.wait(self.cause, self.link.room):
            return 0
        most = min(most, self.link.true_limit() - self.link.sent)
        return most if self.next is None else self.next.await_next(context, most)

    def run_from(self, now: int, most: int) -> int:
        most = self.link.run_from(now, most)
        return most if self.next is None else self.next.run_from(now, most)

    def store(self, firing: int, count: int) -> None:
        self.write(firing, count)
        if self.next is not None:
            self.next.store(firing, count)

    def send_run(self, now: int, count: int, delay: int, lost: int, trail: Trail) -> None:
        self.link.send_run(now, count, delay, lost, trail)
        if self.next is not None:
            self.next.send_run(now, count, delay, lost, trail)
