"""The fast engine's agenda: a wheel of cycles, each with a bit for every module that is due."""

import heapq
from typing import cast

from tungsten.engines.sampler import Sampler
from tungsten.module import Clock, Module
from tungsten.runtime import native

SPOKES = 512  # a power of two; wakes that are further ahead wait in a heap
BEAT = 64  # cycles; swept modules that are woken on the same beat make one sweep, not several


class WakeList(Clock):
    def __init__(self, modules: list[Module], sampler: Sampler) -> None:
        Clock.__init__(self)
        self.sampler = sampler
        self.modules: list[object] = list(modules)
        self.owned: list[object] = []
        self.spokes = SPOKES
        self.row = len(modules) // 64 + 1  # masks per spoke
        self.wheel = native.new_masks(self.owned, self.spokes * self.row)
        self.counts = native.new_ints(self.owned, self.spokes)
        self.distant: list[tuple[int, int]] = []  # (cycle, rank), some of them out of date
        self.first_distant = native.NEVER

    def enter(self, module: Module, cycle: int) -> None:
        if cycle <= self.now:
            raise RuntimeError(f"{module.name} was woken for cycle {cycle} in cycle {self.now}")
        if module.is_swept and cycle < self.ahead_until:
            cycle = self.hastened(module, cycle)
        if cycle < module.due:
            self.move(module, cycle)

    def move(self, module: Module, cycle: int) -> None:
        if module.due == native.NEVER:
            self.pending += 1
        elif module.due - self.now < self.spokes:
            self.flip(module.rank, module.due, -1)
        module.due = cycle
        if cycle - self.now < self.spokes:
            self.flip(module.rank, cycle, 1)
        else:
            self.enter_distant(module, cycle)

    def hastened(self, module: Module, cycle: int) -> int:
        """When to step a module that is swept, so that each step finds the most to do.

        Those of one window go in sweeps by rank, which mostly follows the flow of the data.
        What keeps step frees one slot at a time, so it wakes no module that is still ahead.
        """
        if module.time != native.NEVER:
            cycle = max(cycle, module.time)
        window = cycle & -native.WINDOW
        if window > self.now:
            return window
        if self.sweeper < 0 or self.sweeper == module.rank:
            return cycle & -BEAT if cycle & -BEAT > self.now else cycle
        return self.now + (module.rank < self.sweeper)

    def enter_distant(self, module: Module, cycle: int) -> None:
        heapq.heappush(self.distant, (cycle, module.rank))
        self.first_distant = min(self.first_distant, cycle)

    def flip(self, rank: int, cycle: int, change: int) -> None:
        spoke = cycle & (self.spokes - 1)
        self.wheel[spoke * self.row + (rank >> 6)] ^= native.bit(rank & 63)
        self.counts[spoke] += change

    def next_cycle(self) -> int:
        """No module is due before this cycle."""
        for cycle in range(self.now + 1, self.now + self.spokes):
            if self.counts[cycle & (self.spokes - 1)]:
                return cycle
        return self.first_distant

    def admit_distant(self) -> None:
        """Puts on the wheel the distant wakes that it now reaches."""
        while self.first_distant - self.now < self.spokes:
            cycle, rank = heapq.heappop(self.distant)
            module = cast(Module, self.modules[rank])
            repeated = bool(self.distant) and self.distant[0] == (cycle, rank)
            if module.due == cycle and not repeated:
                self.flip(rank, cycle, 1)
            self.first_distant = self.distant[0][0] if self.distant else native.NEVER

    def advance(self, until: int, steps: int) -> None:
        """Runs whole cycles before `until`. After so many steps, it stops at the next horizon."""
        while self.pending:
            now = self.next_cycle()
            if self.sampler.due <= min(now, until, self.stop_at - 1):
                if self.behind:
                    self.catch_up()
                else:
                    self.sampler.take()
                continue
            if now >= until or now >= self.stop_at or (steps <= 0 and now >= self.horizon):
                break
            if self.behind and now >= self.ahead_until:
                break
            self.now, self.allows_delay = now, now < self.ahead_until
            window_end = min((now | native.WINDOW - 1) + 1, self.sampler.due)
            self.horizon = min(window_end, until, self.stop_at, self.ahead_until)
            if self.first_distant - now < self.spokes:
                self.admit_distant()
            spoke = now & (self.spokes - 1)
            steps -= self.counts[spoke]
            for group in range(self.row):
                if self.wheel[spoke * self.row + group]:
                    self.run_group(now, group)
            self.counts[spoke] = 0
        if self.behind:
            self.catch_up()

    def catch_up(self) -> None:
        """Steps the modules that have fallen behind, so that all counters are whole."""
        self.horizon, self.allows_delay = min(self.horizon, self.stop_at), False
        for each in self.modules:
            module = cast(Module, each)
            if module.is_behind:
                module.wake(module.step(self.now))

    def run_group(self, now: int, group: int) -> None:
        """Steps those of 64 modules that are due."""
        position = (now & (self.spokes - 1)) * self.row + group
        while due := self.wheel[position]:
            self.wheel[position] = due & (due - 1)
            module = cast(Module, native.item(self.modules, group * 64 + native.lowest_bit(due)))
            module.due = native.NEVER
            self.pending -= 1
            self.sweeper = module.rank if module.is_swept else -1
            again = module.step(now)
            if again < module.due:
                WakeList.enter(self, module, again)
        self.sweeper = -1
