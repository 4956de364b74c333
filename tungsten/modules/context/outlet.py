"""The outputs of one level of a context, as a chain."""

from typing import TYPE_CHECKING

from tungsten.link import Link
from tungsten.modules.worker import Cause
from tungsten.runtime import native
from tungsten.runtime.native import Ints, Words
from tungsten.runtime.trail import Trail

if TYPE_CHECKING:
    from tungsten.modules.context.context import Context


class Outlet:
    def __init__(self, link: Link, cause: Cause, slot: int, mask: int, keep: int) -> None:
        self.link = cause.link = link
        self.cause = cause
        self.slot = slot
        self.spreads = False  # whether a scalar goes into every lane
        self.mask = mask  # it sends masks[mask] & keep
        self.keep = keep
        self.enable = -1
        self.foreseen = -1  # what `enable` will be once the ops' firing has committed, if known
        self.next: Outlet | None = None
        # What a firing needs of the link, so that it does not have to look there.
        self.is_vector = False  # whether it sends all of a vector register
        self.words, self.stamps, self.wrap = self.link.words, self.link.stamps, self.link.wrap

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
            self.write(context, context.registers, self.link.sent, (now + delay) << 16)
            self.link.send_run(now, 1, trail)
        if self.next is not None:
            self.next.send(context, now, delay, trail)

    def write(self, context: "Context", registers: Words, number: int, stamp: int) -> None:
        place = number & self.wrap
        self.stamps[place] = stamp | context.masks[self.mask] & self.keep
        if self.is_vector:
            native.copy_vector(self.words, place * native.VECTOR, registers, self.slot)
        elif self.spreads:
            native.fill(self.words, place * self.link.lanes, registers[self.slot], self.link.lanes)
        else:
            native.copy(self.words, place * self.link.lanes, registers, self.slot, self.link.lanes)

    # The rest are for outputs that every firing of the ops sends.

    def await_next(self, context: "Context") -> int:
        """Waits for room. Gives for how many elements all will have some, or 0 to sleep."""
        if self.link.room > context.time and not context.wait(self.cause, self.link.room):
            return 0
        most = native.NEVER if self.next is None else self.next.await_next(context)
        return min(most, self.link.true_limit() - self.link.sent)

    def foresee(self, keys: Ints, count: int) -> None:
        self.link.foresee(keys, count, self.cause.tag)
        if self.next is not None:
            self.next.foresee(keys, count)

    def store(self, context: "Context", registers: Words, firing: int, stamp: int) -> None:
        self.write(context, registers, firing, stamp)
        if self.next is not None:
            self.next.store(context, registers, firing, stamp)

    def send_run(self, now: int, count: int, trail: Trail) -> None:
        self.link.send_run(now, count, trail)
        if self.next is not None:
            self.next.send_run(now, count, trail)
