"""Watches a context's registers for traces, prints, assertions and bounds."""

from collections.abc import Callable

from tungsten import netlist as nl
from tungsten.modules.context.register_file import RegisterFile
from tungsten.runtime import native

# Is given the cycle, the lane, and the words watched there.
Listener = Callable[[int, int, list[int]], None]


class Tap:
    def __init__(self, spec: nl.Tap, registers: RegisterFile, listener: Listener) -> None:
        plan = registers.plan
        self.file = registers
        self.registers = self.file.words
        self.listener = listener
        self.records = spec.kind == "record"
        self.asserts = spec.kind == "assert"
        self.dense = spec.dense and spec.kind == "bounds"
        self.limit = native.NEVER if spec.limit is None else spec.limit
        self.values = [plan.find(value) for value in spec.values]
        self.value = plan.slot(spec.values[0]) if spec.values else -1
        self.vector_value = bool(spec.values) and plan.is_vector(spec.values[0])
        self.enable = plan.slot(spec.enable)
        self.vector_enable = plan.is_vector(spec.enable)
        has_lanes = self.dense or any(map(plan.is_vector, [spec.enable, *spec.values]))
        has_lanes = has_lanes or (
            plan.depth > 0 and plan.context.counters[plan.depth - 1].lanes > 1
        )
        self.per_lane = spec.level == plan.depth and has_lanes
        self.seen = 0  # of a record: its entries, those past the limit included
        self.next: Tap | None = None

    def fire_all(self, now: int, on: int) -> None:
        """Fires this tap and those chained after it."""
        lanes = self.lanes_to_report(on if self.per_lane else 1)
        while lanes:
            self.report(now, native.lowest_bit(lanes))
            lanes &= lanes - 1
        if self.next is not None:
            self.next.fire_all(now, on)

    def lanes_to_report(self, on: int) -> int:
        registers = self.registers
        if self.vector_enable:
            on &= native.true_lanes(registers, self.enable)
        elif not registers[self.enable]:
            return 0
        if self.records:
            return on
        word = registers[self.value]
        if self.dense:
            return on & ~native.ramp_below(native.signed_word(word), self.limit)
        if self.asserts:
            if self.vector_value:
                return on & ~native.true_lanes(registers, self.value)
            return 0 if word else on
        if self.vector_value:
            return on & ~native.lanes_below(registers, self.value, self.limit)
        return 0 if word < self.limit else on

    def report(self, now: int, lane: int) -> None:
        self.seen += 1
        if not self.records or self.seen <= self.limit:
            words = []
            for value in self.values:
                words.append(self.registers[value.slot + (lane if value.vector else 0)])
            if self.dense:
                words[0] = native.wrap(self.registers[self.value] + lane)
            self.listener(now, lane, words)

    def dropped(self) -> int:
        return max(0, self.seen - self.limit) if self.records else 0
