"""A Perfetto trace of modules' work, stalls and loops, written as the run goes."""

import itertools
import json
from pathlib import Path
from typing import Any

from tungsten import netlist as nl
from tungsten.module import Module
from tungsten.modules.context.context import Context
from tungsten.modules.worker import Worker
from tungsten.record.logs import Window
from tungsten.runtime.probe import Probe

VERSION = 1


class PerfettoTrace:
    """Chrome's JSON trace format. Each module is a process, with a track for each of its loops."""

    def __init__(self, path: Path, clock_hz: float) -> None:
        self.file = path.open("w", encoding="utf-8")
        self.nanoseconds = 1e9 / clock_hz  # in a cycle
        # As in Linux, no two processes or tracks may share a number, and 0 means none.
        self.numbers = itertools.count(1)
        self.tracks: list[_ModuleTracks] = []
        self.processes: dict[str, tuple[int, list[int]]] = {}
        self.separator = ""
        self.file.write(f'{{"version": {VERSION}, "displayTimeUnit": "ns", "traceEvents": [')

    def add(self, module: Module, window: Window, origin: int) -> None:
        self.tracks.append(_ModuleTracks(self, module, window.since(origin), origin))
        module.watch(self.tracks[-1])

    def threads_of(self, title: str, names: list[str]) -> tuple[int, list[int]]:
        """A module keeps its process and its tracks from one turn of its section to the next."""
        if title not in self.processes:
            process, threads = next(self.numbers), {next(self.numbers): name for name in names}
            self.write(ph="M", pid=process, name="process_name", args={"name": title})
            for thread, name in threads.items():
                self.write(ph="M", pid=process, tid=thread, name="thread_name", args={"name": name})
            self.processes[title] = process, list(threads)
        return self.processes[title]

    def times(self, since: int, until: int) -> dict[str, float]:
        """Perfetto rounds start and length to nanoseconds, and drops a slice that then overlaps.

        So both ends are rounded here. The format's unit is the microsecond.
        """
        start, end = round(since * self.nanoseconds), round(until * self.nanoseconds)
        return {"ts": start / 1000, "dur": (end - start) / 1000}

    def write(self, **event: Any) -> None:
        self.file.write(f"{self.separator}\n{json.dumps(event)}")
        self.separator = ","

    def end_turn(self, cycle: int) -> None:
        while self.tracks:
            self.tracks.pop(0).close(cycle)

    def close(self) -> None:
        with self.file:
            self.file.write("\n]}\n")


def _loop_name(counter: nl.Counter, level: int) -> str:
    index = counter.index or counter.first
    return f"loop {level}" + (f" ({index})" if index else "")


class _ModuleTracks(Probe):
    WORK, STALLS = 0, 1  # loop n is track STALLS + n

    def __init__(self, trace: PerfettoTrace, module: Module, window: Window, origin: int) -> None:
        self.trace, self.module, self.origin = trace, module, origin
        self.window, self.start = window, window.start
        self.streak = (0, 0)  # the latest cycles in a row in which it worked
        counters = module.spec.counters if isinstance(module, Context) else []
        self.loops = [_loop_name(counter, level) for level, counter in enumerate(counters, 1)]
        self.entered: list[int] = []  # when each loop that is under way began
        self.activity = "fire" if isinstance(module, Context) else "transfer"
        place = f" ({Path(module.file).name}:{module.line})" if module.file else ""
        names = ["work", "stalls", *self.loops]
        self.process, self.threads = trace.threads_of(module.name + place, names)  # by track

    def span(self, track: int, name: str, since: int, until: int) -> None:
        since, until = max(since, self.window.start), min(until, self.window.stop + 1)
        if since < until:
            since, until = self.origin + since, self.origin + until
            thread, times = self.threads[track], self.trace.times(since, until)
            details = {"cycle": since, "cycles": until - since}
            self.trace.write(ph="X", pid=self.process, tid=thread, name=name, args=details, **times)

    def work(self, now: int) -> None:
        since, until = self.streak
        if now > until:
            self.span(self.WORK, self.activity, since, until)
            since = now
        self.streak = since, now + 1

    def noted(self, now: int, text: str) -> None:
        self.work(now)

    def fired(self, now: int) -> None:
        self.work(now)
        if isinstance(self.module, Context):
            self.entered += [now] * (
                len(self.loops) - len(self.entered) if self.module.runs_ops else 0
            )
            self.leave(self.module.level.number, now + 1)

    def leave(self, level: int, until: int) -> None:
        """Ends the loops that are deeper than `level`."""
        while len(self.entered) > level:
            depth = len(self.entered)
            self.span(self.STALLS + depth, self.loops[depth - 1], self.entered.pop(), until)

    def waited(self, since: int, until: int, cause: str) -> None:
        self.span(self.STALLS, cause, since, until)

    def close(self, cycle: int) -> None:
        self.span(self.WORK, self.activity, *self.streak)
        self.leave(0, cycle)
        if isinstance(self.module, Worker) and (cause := self.module.waits_for(cycle)):
            self.waited(self.module.idle_from, cycle, str(cause))
