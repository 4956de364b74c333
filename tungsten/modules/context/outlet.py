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
        self.copies = file.moved.get(slot) is not self.link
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
            self.write(self.link.sent, 1, now + delay, 0)
            self.link.send_run(now, 1, trail)
        if self.next is not None:
            self.next.send(context, now, delay, trail)

    def write(self, first: int, count: int, leaves: int, lost: int) -> None:
        """Fills the ring from element `first` on. The last leaves `lost` cycles late."""
        stamps, place = self.link.stamps, first & self.link.wrap
        masks, stride, keep = native.row(self.mask, first), self.mask.stride, self.keep
        for row in range(count):
            stamps[place + row] = (leaves + row) << 16 | masks[row * stride] & keep
        stamps[place + count - 1] += lost << 16
        if self.copies:
            words, lanes = self.link.words, self.link.lanes
            for row in range(count):
                value = native.row(self.value, first + row)
                if self.spreads:
                    native.fill(words, (place + row) * lanes, value[0], lanes)
                else:
                    native.copy(words, (place + row) * lanes, value, 0, lanes)

    # The rest are for outputs that every firing of the ops sends.

    def await_next(self, context: "Context") -> bool:
        """Waits for room. False if it must sleep for that."""
        if self.link.room > context.time and not context.wait(self.cause, self.link.room):
            return False
        return self.next is None or self.next.await_next(context)

    def run_from(self, now: int, most: int) -> int:
        most = self.link.run_from(now, most)
        return most if self.next is None else self.next.run_from(now, most)

    def store(self, firing: int, count: int, leaves: int, lost: int) -> None:
        self.write(firing, count, leaves, lost)
        if self.next is not None:
            self.next.store(firing, count, leaves, lost)

    def send_run(self, now: int, count: int, trail: Trail) -> None:
        self.link.send_run(now, count, trail)
        if self.next is not None:
            self.next.send_run(now, count, trail)
