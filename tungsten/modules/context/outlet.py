"""The outputs of one level of a context, as a chain."""

from typing import TYPE_CHECKING

from tungsten.link import Link
from tungsten.modules.worker import Cause
from tungsten.runtime import native

if TYPE_CHECKING:
    from tungsten.modules.context.context import Context


class Outlet:
    def __init__(self, link: Link, cause: Cause, slot: int, mask: int, keep: int) -> None:
        self.link = cause.link = link
        self.cause = cause
        self.slot = slot
        self.scalar = -1  # a slot to broadcast into `slot` first
        self.mask = mask  # it sends masks[mask] & keep
        self.keep = keep
        self.enable = -1
        self.foreseen = -1  # what `enable` will be once the ops' firing has committed, if known
        self.next: Outlet | None = None

    def find_room(self, context: "Context", now: int) -> int:
        """Gives `now` if every enabled output has room, else when to retry."""
        if self.link.room > now:
            enable = self.foreseen if context.runs_ops else self.enable
            if enable < 0 or context.registers[enable]:
                return self.block(context)
        return now if self.next is None else self.next.find_room(context, now)

    def have_room(self, now: int) -> bool:
        return self.link.room <= now and (self.next is None or self.next.have_room(now))

    def send(self, context: "Context", now: int, delay: int) -> None:
        registers = context.registers
        if self.enable < 0 or registers[self.enable]:
            if self.scalar >= 0:
                native.fill(registers, self.slot, registers[self.scalar], native.VECTOR)
            self.put(context, now, delay)
        if self.next is not None:
            self.next.send(context, now, delay)

    def push(self, context: "Context", now: int) -> None:
        """`send`, for outputs that have no enable and nothing to broadcast."""
        self.put(context, now, context.delay)
        if self.next is not None:
            self.next.push(context, now)

    def put(self, context: "Context", now: int, delay: int) -> None:
        if self.link.marked is not context.trail:  # `Link.mark`, with no argument to count
            self.link.end_mark()
            self.link.marked = context.trail
        mask = context.masks[self.mask] & self.keep
        self.link.put(now, delay, context.registers, self.slot, mask)

    def block(self, context: "Context") -> int:
        context.blocker = self.cause
        return self.link.vacancy()
