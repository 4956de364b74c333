"""What every part of a simulated chip is, and what it asks of an engine."""

from typing import Any

from tungsten.runtime import native
from tungsten.runtime.probe import Probe


class Component:
    """Anything with a name, counters and a log."""

    def __init__(self, name: str, file: str = "", line: int = 0) -> None:
        self.name = name
        self.file = file
        self.line = line
        self.active = 0
        self.last_active = -1
        self.probes: list[Probe] = []
        self.watched = False
        self.owned: list[object] = []  # keeps its `native` buffers alive

    def worked(self, now: int) -> None:
        """Counts this cycle as active, once."""
        if now != self.last_active:
            self.last_active = now
            self.active += 1

    def watch(self, probe: Probe) -> None:
        self.probes.append(probe)
        self.watched = True

    def note(self, now: int, text: str) -> None:
        """Writes a line of its log. Test `watched` first, to save making the text."""
        for probe in self.probes:
            probe.noted(now, text)

    def report(self, cycle: int) -> dict[str, Any]:
        """Its entry in `state.json`, once cycles 0..cycle-1 have run. It changes nothing."""
        entry: dict[str, Any] = {
            "active": self.active,
            "inactive": cycle - self.active,
            "cont_inactive": cycle - 1 - self.last_active,
        }
        if self.file:
            entry["file"] = self.file
            entry["line"] = self.line
        return entry


class Module(Component):
    """A component that acts. It is stepped in cycle 0, and after that only when it is due."""

    def __init__(self, name: str, file: str = "", line: int = 0) -> None:
        Component.__init__(self, name, file, line)
        self.clock = _STOPPED
        self.rank = 0  # the modules due in one cycle are stepped in this order
        self.due = native.NEVER
        self.time = 0  # of one that has a clock of its own: it does nothing before this cycle
        self.is_behind = False  # whether it has put off firings that nothing is waiting for
        self.is_swept = False  # whether the fast engine may step it before it is due

    def step(self, now: int) -> int:
        """Does what it can, and returns the later cycle at which to step it again, or `NEVER`.

        Only the earliest wake is kept, so a step must look at everything that it waits for.
        """
        raise NotImplementedError(f"{type(self).__name__} has no step(now)")

    def wake(self, cycle: int) -> None:
        """Makes it due at a later cycle than the present one, unless it is due sooner."""
        if cycle < self.due:
            self.clock.enter(self, cycle)

    def acts_from(self, level: int, hops: int) -> int:
        """A cycle before which it surely neither sends nor takes at this level of its loops.

        It may ask the modules that it waits for, so many deep.
        """
        return self.clock.now


class Clock:
    """The side of an engine that modules see."""

    def __init__(self) -> None:
        self.now = -1  # the last cycle that has begun
        self.stop_at = native.NEVER  # the first cycle that will not run
        self.ahead_until = 0  # from this cycle on, all modules keep step
        self.horizon = 0  # modules that are stepped now may run ahead, up to this cycle
        self.behind = 0  # how many modules have fallen behind
        self.allows_delay = False  # whether the module that is being stepped may
        self.sweeper = -1  # the rank of the module that is being stepped, if it leads a sweep
        self.pending = 0  # how many modules are due

    def enter(self, module: Module, cycle: int) -> None:
        """Moves `module.due` forward to `cycle`. Only compiled code can override this."""
        self.schedule(module, cycle)

    def schedule(self, module: Module, cycle: int) -> None:
        """`enter`, for a clock in Python to override."""
        raise RuntimeError(f"{module.name} is in no running simulation")

    def frontier(self) -> int:
        """The first cycle that no module has begun."""
        return min(self.stop_at, max(self.now + 1, self.horizon))

    def halt(self) -> None:
        """Ends the run once the present cycle is over."""
        self.stop_at = min(self.stop_at, self.now + 1)


_STOPPED = Clock()
