"""One run of a design whose sections take the chip in turn."""

import contextlib
import gc
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tungsten.formats.validate import InvalidNetlist, validated
from tungsten.netlist import Host, Netlist
from tungsten.simulation import Outcome, Progress, Simulation
from tungsten.turn_states import MOST_WINDOWS, Json, followed, joined, whole_state

_WINDOWS_IN_ALL = 512

Expected = Callable[[int, Sequence[int]], Mapping[int, int]]  # is given a section and its arguments
Watch = Callable[[Simulation, int], contextlib.AbstractContextManager[Any]]  # and the first cycle


class Turns:
    """Runs `sections[0]`, and then each that a host names. Only DRAM and the arguments last.

    The other options are those of `Simulation`.
    """

    def __init__(
        self,
        sections: Sequence[Netlist],
        image: NDArray[np.uint8],
        arguments: Sequence[int] = (),
        *,
        max_cycles: int | None = None,
        expected: Expected = lambda *_: {},
        progress: Progress | None = None,
        **options: Any,
    ) -> None:
        self.sections, self.image, self.options = sections, image, options
        self.max_cycles, self.expected, self.progress = max_cycles, expected, progress
        self.hosts = [next(u.host for u in validated(each).units if u.host) for each in sections]
        slots = [slot for host in self.hosts for slot in _slots(host)]
        goals = [goal for host in self.hosts for goal in (host.following, host.otherwise)]
        if min(slots, default=0) < 0 or not set(goals) <= {None, *range(len(sections))}:
            raise InvalidNetlist("invalid netlist: a host names no argument, or no section")
        self.words = [*arguments, *[0] * (max(slots, default=0) + 1 - len(arguments))]
        self.cycle = 0
        self._traffic = [sum(link.traffic for link in each.links) for each in sections]
        self._running: Simulation | None = None

    def simulation(self, section: int, **options: Any) -> Simulation:
        return Simulation(self.sections[section], self.image, self.words, **self.options, **options)

    def where(self) -> tuple[int, int, float]:
        """The section that runs, how many there are, and the share of all traffic that is sent."""
        assert self._running
        section = self._running.netlist.section
        sent = sum(link.sent for link in self._running.chip.wiring.links)
        done = sum(self._traffic[:section]) + min(sent, self._traffic[section])
        return section, len(self.sections), done / max(1, sum(self._traffic))

    def run(self, watch: Watch = lambda *_: contextlib.nullcontext()) -> Outcome:
        states: dict[int, Json] = {}  # of each section, over all its turns
        turns: list[Json] = []
        watched: list[tuple[int, Outcome]] = []
        section: int | None = 0
        windows: Json = {"ends": [], "dram_bytes": [], "busy": []}
        while section is not None:
            load = self.sections[section].load_cycles()
            start = self.cycle + load * bool(turns)
            start = start if self.max_cycles is None else min(start, self.max_cycles)
            outcome = self._turn(section, start, watch)
            loading = {"ends": [start - self.cycle], "dram_bytes": [0], "busy": [0]}
            for part in [loading] * (start > self.cycle) + [outcome.state["windows"]]:
                windows = followed(windows, part, _WINDOWS_IN_ALL)
            self.cycle = start + outcome.cycle
            turns.append(
                {"section": section, "start": start, "cycles": outcome.cycle, "load_cycles": load}
            )
            states[section] = joined(states.get(section), outcome.state)
            watched += [(section, replace(outcome, state={}))] * bool(
                outcome.taps or outcome.failure
            )
            self._running = None
            gc.collect(0)  # a chip is large, and its modules refer to each other
            section = self._following(self.hosts[section], outcome)
        state = whole_state(states, turns, windows, self.sections[0].arch.clock_ghz)
        return replace(outcome, cycle=self.cycle, state=state, taps=[], dropped={}, turns=watched)

    def _turn(self, section: int, start: int, watch: Watch) -> Outcome:
        progress = self.progress
        simulation = self._running = self.simulation(
            section,
            max_cycles=None if self.max_cycles is None else self.max_cycles - start,
            expected=self.expected(section, self.words),
            windows=min(MOST_WINDOWS, max(8, _WINDOWS_IN_ALL // len(self.sections))),
            progress=progress and (lambda cycle, dram: progress(start + cycle, dram)),
        )
        with watch(simulation, start):
            outcome = simulation.run()
        taps = [entry._replace(cycle=start + entry.cycle) for entry in outcome.taps]
        failure = outcome.failure and outcome.failure._replace(cycle=start + outcome.failure.cycle)
        return replace(outcome, taps=taps, failure=failure)

    def _following(self, host: Host, outcome: Outcome) -> int | None:
        if outcome.status != "done":
            return None
        for slot, word in zip(host.keeps, outcome.results, strict=False):
            self.words[slot] = word or 0
        return host.following if host.test is None or self.words[host.test] else host.otherwise


def _slots(host: Host) -> list[int]:
    return [*host.keeps, *(item.index for item in host.arguments), host.test or 0]
