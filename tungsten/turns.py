"""One run of a design whose sections take the chip in turn."""

import contextlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tungsten.formats.validate import InvalidNetlist
from tungsten.netlist import Host, Netlist
from tungsten.simulation import Outcome, Progress, Simulation, Status

Json = dict[str, Any]
Expected = Callable[[int, Sequence[int]], Mapping[int, int]]  # is given a section and its arguments
Watch = Callable[[Simulation, int], contextlib.AbstractContextManager[Any]]  # and the first cycle

# The counters that tell how things stand, where the others count what has happened.
_LATEST = {"line", "section", "cont_inactive", "nelem", "held", "capacity", "pending", "blocked"}
_LATEST |= {"interval", "latency", "peak_gbps"}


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
        self.hosts = [next(u.host for u in each.units if u.host) for each in sections]
        slots = [slot for host in self.hosts for slot in _slots(host)]
        goals = [goal for host in self.hosts for goal in (host.following, host.otherwise)]
        if min(slots, default=0) < 0 or not set(goals) <= {None, *range(len(sections))}:
            raise InvalidNetlist("invalid netlist: a host names no argument, or no section")
        self.words = [*arguments, *[0] * (max(slots, default=0) + 1 - len(arguments))]
        self.cycle = 0

    def simulation(self, section: int, **options: Any) -> Simulation:
        return Simulation(self.sections[section], self.image, self.words, **self.options, **options)

    def run(self, watch: Watch = lambda *_: contextlib.nullcontext()) -> Outcome:
        states: dict[int, Json] = {}  # of each section, over all its turns
        turns: list[Json] = []
        watched: list[tuple[int, Outcome]] = []
        section: int | None = 0
        while section is not None:
            load = self.sections[section].load_cycles()
            start = self.cycle + load * bool(turns)
            start = start if self.max_cycles is None else min(start, self.max_cycles)
            outcome = self._turn(section, start, watch)
            self.cycle = start + outcome.cycle
            turns.append(dict(section=section, start=start, cycles=outcome.cycle, load_cycles=load))
            states[section] = _joined(states.get(section), outcome.state)
            watched += [(section, replace(outcome, state={}))] * bool(
                outcome.taps or outcome.failure
            )
            section = self._following(self.hosts[section], outcome)
        state = self._state(outcome.status, states, turns)
        return replace(outcome, cycle=self.cycle, state=state, taps=[], dropped={}, turns=watched)

    def _turn(self, section: int, start: int, watch: Watch) -> Outcome:
        progress = self.progress
        simulation = self.simulation(
            section,
            max_cycles=None if self.max_cycles is None else self.max_cycles - start,
            expected=self.expected(section, self.words),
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

    def _state(self, status: Status, states: dict[int, Json], turns: list[Json]) -> Json:
        dram: Json | None = None
        for state in states.values():
            dram = _joined_dram(dram, state["dram"])
        assert dram
        kept = ("section", "cycle", "dram", "critical_path")
        return states[0] | {
            "status": status,
            "cycle": self.cycle,
            "seconds": sum(state["seconds"] for state in states.values()),
            "dram": _with_rate(dram, self.cycle, self.sections[0].arch.clock_ghz),
            "critical_path": _merged([x for s in states.values() for x in s["critical_path"]]),
            "sections": turns,
            "by_section": [
                {key: (state | {"section": n})[key] for key in kept}
                | {
                    "dram": _with_rate(
                        state["dram"], state["cycle"], self.sections[0].arch.clock_ghz
                    )
                }
                for n, state in sorted(states.items())
            ],
            "modules": {k: v for state in states.values() for k, v in state["modules"].items()},
        }


def state_of(section: int, whole: Json) -> Json | None:
    """The part of a run's state that is about one section, as if that had run alone."""
    if "by_section" not in whole:
        return whole
    own = next((each for each in whole["by_section"] if each["section"] == section), None)
    modules = {k: v for k, v in whole["modules"].items() if v["section"] == section}
    status = whole["status"] if whole["sections"][-1]["section"] == section else "done"
    return own and whole | own | {"status": status, "modules": modules}


def _slots(host: Host) -> list[int]:
    return [*host.keeps, *(item.index for item in host.arguments), host.test or 0]


def _joined(earlier: Json | None, later: Json) -> Json:
    """A section's state after one more turn. Its own cycles follow one another."""
    if earlier is None:
        return later
    modules = {}
    for name, new in later["modules"].items():
        old = earlier["modules"][name]
        modules[name] = entry = _added(old, new)
        if new.get("first") is not None:
            entry["first"] = (
                earlier["cycle"] + new["first"] if old["first"] is None else old["first"]
            )
            entry["last"] = earlier["cycle"] + new["last"]
        if "peak" in new:
            entry["peak"] = max(old["peak"], new["peak"])
        if "expected" not in old:
            entry.pop("expected", None)
    return later | {
        "cycle": earlier["cycle"] + later["cycle"],
        "seconds": earlier["seconds"] + later["seconds"],
        "dram": _joined_dram(earlier["dram"], later["dram"]),
        "critical_path": _merged(earlier["critical_path"] + later["critical_path"]),
        "modules": modules,
    }


def _added(old: Any, new: Any) -> Any:
    if isinstance(old, dict) and isinstance(new, dict):
        rest = {key: value for key, value in old.items() if key != "expected"}
        return rest | {k: v if k in _LATEST else _added(old.get(k), v) for k, v in new.items()}
    if isinstance(old, list) and isinstance(new, list):
        return [*map(_added, old, new), *old[len(new) :], *new[len(old) :]]
    is_count = type(old) in (int, float) and type(new) in (int, float)
    return old + new if is_count else old if new is None else new


def _joined_dram(old: Json | None, new: Json) -> Json:
    if old is None:
        return new
    moved = [each["read_bytes"] + each["write_bytes"] for each in (old, new)]
    hits = old["row_hit_rate"] * moved[0] + new["row_hit_rate"] * moved[1]
    joined: Json = _added(old, new)
    return joined | {"row_hit_rate": round(hits / max(1, sum(moved)), 4)}


def _with_rate(dram: Json, cycles: int, clock_ghz: float) -> Json:
    moved = dram["read_bytes"] + dram["write_bytes"]
    return dram | {"gbps": round(moved * clock_ghz / max(1, cycles), 6)}


def _merged(path: list[Json]) -> list[Json]:
    waits: dict[tuple[Any, ...], Json] = {}
    for wait in path:
        key = wait["module"], wait["kind"], wait["on"]
        waits[key] = wait | {"cycles": wait["cycles"] + waits.get(key, {}).get("cycles", 0)}
    return sorted(waits.values(), key=lambda wait: -wait["cycles"])
