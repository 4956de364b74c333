"""One run of a netlist: what users of the simulator hold."""

import contextlib
import math
import signal
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import simpy
from numpy.typing import NDArray

from tungsten import engines
from tungsten.assemble.chip import Chip
from tungsten.formats.validate import InvalidNetlist, validated
from tungsten.formats.values import suggest
from tungsten.link import Link, Sink
from tungsten.module import Clock, Component, Module
from tungsten.modules.context.recorder import Entry
from tungsten.netlist import Netlist
from tungsten.runtime import loader
from tungsten.runtime.native import NEVER
from tungsten.turn_states import MOST_WINDOWS
from tungsten.windows import Windows

STATE_VERSION = 1
PROGRESS_SECONDS = 0.25
MAX_DEPTH_FACTOR = 1024
MOST_LINGERING = 100_000  # cycles; daemons that feed each other may never come to rest

Status = Literal["running", "done", "deadlock", "error", "limit"]
Progress = Callable[[int, dict[str, Any]], None]  # is given the cycle, and the state's "dram"


@dataclass(frozen=True)
class Outcome:
    status: Status
    cycle: int
    results: list[int | None]  # words; None for one that never came
    state: dict[str, Any]  # the contents of `state.json`
    taps: list[Entry]  # in program order
    dropped: dict[tuple[int, int, int], int]  # entries past a limit, by unit, site and piece
    failure: Entry | None  # the check that stopped the run
    interrupted: bool  # whether Ctrl-C, not the cycle limit, made the status `limit`
    # Where sections take turns, taps are here: the section and outcome of each turn that had any.
    turns: Sequence[tuple[int, "Outcome"]] = ()


class Simulation:
    """A chip, configured by `netlist`, with `image` as its DRAM, which it updates in place.

    `jitter` seeds random link delays, `depth_factor` multiplies the capacity of every link and
    queue, and `expected` gives the state each link's expected number of elements, by id.
    """

    def __init__(
        self,
        netlist: Netlist,
        image: NDArray[np.uint8] | None = None,
        arguments: Sequence[int] = (),
        *,
        engine: str = "fast",
        jitter: int | None = None,
        max_cycles: int | None = None,
        expected: Mapping[int, int] | None = None,
        depth_factor: int = 1,
        progress: Progress | None = None,
        windows: int = MOST_WINDOWS,
    ) -> None:
        if engine not in engines.ENGINES:
            raise ValueError(f"there is no engine {engine!r}.{suggest(engine, engines.ENGINES)}")
        if max_cycles is not None and max_cycles < 0:
            raise ValueError(f"max_cycles cannot be {max_cycles}")
        if not 1 <= depth_factor <= MAX_DEPTH_FACTOR:
            raise ValueError(f"depth_factor must be 1 to {MAX_DEPTH_FACTOR}, not {depth_factor}")
        loader.warn_if_slow()
        self.netlist = validated(netlist)
        self.image = np.zeros(max(0, netlist.dram_bytes), np.uint8) if image is None else image
        _check_data(self.netlist, self.image, arguments)
        self.engine = engine
        self.max_cycles = max_cycles
        self.expected = expected or {}
        self.progress = progress
        self._jitter, self._parts, self._most_windows = jitter, (arguments, depth_factor), windows
        self._build()
        self._has_replacements = False
        self.cycle = 0  # the length of the run, once it has ended
        self._clock: Clock | None = None
        self._began = self._reported = 0.0
        self._interrupted = False

    def _build(self) -> None:
        self.env = simpy.Environment()
        self.chip = Chip(self.netlist, self.image, *self._parts)
        self.modules: dict[str, Component] = self.chip.components()
        least_cycles = max(self.expected.values(), default=0)
        self._windows = Windows(self.netlist, self.chip, self._most_windows, least_cycles)
        if self._jitter is not None:
            self.chip.wiring.add_jitter(self._jitter)

    def replace(self, name: str, make: Callable[[str, list[Sink], list[Link]], Module]) -> Module:
        """Puts `make(name, inputs, outputs)` in a module's place. The ends are in order of link."""
        names = [module.name for module in self.chip.modules if module is not self.chip.host]
        if name not in names:
            raise ValueError(f"no module {name!r} can be replaced.{suggest(name, names)}")
        position = [module.name for module in self.chip.modules].index(name)
        old, links = self.chip.modules[position], self.chip.wiring.links
        inputs = [sink for link in links for sink in link.ends if sink.consumer is old]
        outputs = [link for link in links if link.producer is old]
        self.modules[name] = self.chip.modules[position] = new = make(name, inputs, outputs)
        for sink in inputs:
            sink.consumer = new
        for link in outputs:
            link.producer = new
        workers = self._windows.sampler.workers
        workers[:] = [new if each is old else each for each in workers]
        old.due = -1  # so that whatever still knows it cannot wake it
        self._has_replacements = True
        return new

    def run(self) -> Outcome:
        """Runs until the host is done, a check fails, nothing can move, the limit, or Ctrl-C."""
        if self._clock is not None:
            raise RuntimeError("a Simulation runs only once")
        self._began = self._reported = time.perf_counter()
        ahead_until = self._ahead_until()
        clock = self._run(ahead_until)
        if ahead_until and self.chip.reached() >= clock.stop_at:
            # The end came as a surprise to contexts that had run ahead. Now it is known.
            self.chip.memory.image.undo()
            self._build()
            clock = self._run(clock.now)

        recorder = self.chip.recorder
        status: Status = "limit"
        cycle = clock.stop_at
        if recorder.failures:
            status = "error"
        elif self.chip.host.finished:
            status = "done"
        elif not clock.pending and (last := max(clock.now, self.chip.last_event())) < cycle:
            status, cycle = "deadlock", last + 1
        self.cycle = cycle
        state = self._state(status, cycle)
        if any(unit.host and unit.host.lingers_after == status for unit in self.netlist.units):
            self._linger(clock)
            state["status"] = status = "error" if recorder.failures else status
        return Outcome(
            status,
            cycle,
            self.chip.host.results,
            state,
            sorted(recorder.entries),
            recorder.dropped(),
            min(recorder.failures, default=None),
            self._interrupted and status == "limit",
        )

    def _ahead_until(self) -> int:
        """Running ahead may take a second run, so it ends where the user's own code comes in."""
        is_alone = not self._has_replacements and self.env.peek() == math.inf
        starts = [probe.start for part in self.chip.watchable() for probe in part.probes]
        return min(starts, default=NEVER) if is_alone and self.engine == "fast" else 0

    def _run(self, ahead_until: int) -> Clock:
        modules, sampler = self.chip.modules, self._windows.sampler
        clock = engines.start(self.engine, self.env, modules, self._poll, sampler)
        clock.ahead_until = ahead_until
        clock.stop_at = min(NEVER, NEVER if self.max_cycles is None else self.max_cycles)
        self._clock = clock
        with self._halting_on_interrupt(clock):
            engines.run(self.env, clock)
        return clock

    def _linger(self, clock: Clock) -> None:
        """Lets the chip come to rest, in cycles that leave no count, no log and no write."""
        clock.ahead_until = 0
        for part in self.chip.watchable():
            part.probes.clear()
        self.progress, failed = None, self.chip.recorder.failed
        image = self.image.copy() if failed else self.image
        while True:
            while failed:
                failed.pop().time = NEVER
            clock.stop_at = self.cycle + MOST_LINGERING
            engines.run(self.env, clock)
            if not failed:
                break
        self.image[:] = image

    def state(self) -> dict[str, Any]:
        """The counters so far, for a SimPy process that watches the run."""
        return self._state("running", int(np.ceil(self.env.now)))

    def _state(self, status: Status, cycle: int) -> dict[str, Any]:
        seconds = time.perf_counter() - self._began if self._clock else 0.0
        section, load = {"section": self.netlist.section}, self.netlist.load_cycles()
        modules = {name: module.report(cycle) | section for name, module in self.modules.items()}
        for link, count in self.expected.items():
            modules[f"go{link}"]["expected"] = count
        return {
            "version": STATE_VERSION,
            "status": status,
            "engine": self.engine,
            "cycle": cycle,
            "seconds": seconds,
            "dram": self.chip.memory.report(cycle),
            "critical_path": self.chip.critical_path(cycle),
            "sections": [section | {"start": 0, "cycles": cycle, "load_cycles": load}],
            "windows": self._windows.report(cycle),
            "modules": modules,
        }

    def _poll(self) -> None:
        now = time.perf_counter()
        if self.progress and self._clock and now - self._reported >= PROGRESS_SECONDS:
            self._reported = now
            cycle = self._clock.frontier()
            self.progress(cycle, self.chip.memory.report(cycle))

    @contextlib.contextmanager
    def _halting_on_interrupt(self, clock: Clock) -> Iterator[None]:
        """Lets Ctrl-C end the run between two cycles, where the counters are consistent."""

        def halt(*_: object) -> None:
            if self._interrupted:  # a second one gets out of a user's module that never returns
                raise KeyboardInterrupt
            self._interrupted = True
            clock.stop_at = clock.frontier()

        previous = signal.getsignal(signal.SIGINT)
        if threading.current_thread() is not threading.main_thread() or not callable(previous):
            yield
            return
        signal.signal(signal.SIGINT, halt)
        try:
            yield
        finally:
            signal.signal(signal.SIGINT, previous)


def _check_data(netlist: Netlist, image: NDArray[np.uint8], arguments: Sequence[int]) -> None:
    usable = isinstance(image, np.ndarray) and image.dtype == np.uint8 and image.ndim == 1
    if not (usable and image.flags.c_contiguous and image.flags.writeable):
        raise InvalidNetlist("the DRAM image must be a flat, contiguous, writable array of uint8")
    if not 0 <= netlist.dram_bytes <= len(image):
        raise InvalidNetlist(f"the netlist needs {netlist.dram_bytes} bytes, not {len(image)}")
    wanted = [item.index + 1 for unit in netlist.units if unit.host for item in unit.host.arguments]
    if max(wanted, default=0) > len(arguments):
        raise InvalidNetlist(f"the netlist needs {max(wanted)} arguments, not {len(arguments)}")
    if not all(-(2**31) <= argument < 2**32 for argument in arguments):
        raise InvalidNetlist("an argument is no 32-bit word")
