"""Puts together the states of the turns of a run, and takes those of its sections out again."""

from collections.abc import Mapping
from typing import Any

import numpy as np

Json = dict[str, Any]

MOST_WINDOWS = 40  # of time, for one section

# The counters that tell how things stand, where the others count what has happened.
_LATEST = {"line", "section", "cont_inactive", "nelem", "held", "capacity", "pending", "blocked"}
_LATEST |= {"interval", "latency", "peak_gbps"}


def whole_state(
    states: dict[int, Json], turns: list[Json], windows: Json, clock_ghz: float
) -> Json:
    cycle = turns[-1]["start"] + turns[-1]["cycles"]
    dram: Json | None = None
    for state in states.values():
        dram = _joined_dram(dram, state["dram"])
    assert dram
    kept = ("section", "cycle", "dram", "critical_path", "windows")
    return states[0] | {
        "status": states[turns[-1]["section"]]["status"],
        "cycle": cycle,
        "seconds": sum(state["seconds"] for state in states.values()),
        "dram": _with_rate(dram, cycle, clock_ghz),
        "critical_path": _merged([x for s in states.values() for x in s["critical_path"]]),
        "sections": turns,
        "windows": windows,
        "by_section": [
            {key: (state | {"section": n})[key] for key in kept}
            | {"dram": _with_rate(state["dram"], state["cycle"], clock_ghz)}
            for n, state in sorted(states.items())
        ],
        "modules": {k: v for state in states.values() for k, v in state["modules"].items()},
    }


def states_by_section(whole: Mapping[str, Any]) -> dict[int, Json]:
    """A run's state for each section that has run, as if that had run alone."""
    if "by_section" not in whole:
        return {0: dict(whole)}
    shared = {key: value for key, value in whole.items() if key != "cost"}
    states = {
        own["section"]: shared | own | {"status": "done", "modules": {}}
        for own in whole["by_section"]
    }
    states[whole["sections"][-1]["section"]]["status"] = whole["status"]
    for name, module in whole["modules"].items():
        states[module["section"]]["modules"][name] = module
    return states


def joined(earlier: Json | None, later: Json) -> Json:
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
        "windows": followed(earlier["windows"], later["windows"], MOST_WINDOWS),
        "modules": modules,
    }


def followed(earlier: Json, later: Json, most: int) -> Json:
    """Two runs of windows, end to end. If there are then too many, neighbours are joined."""
    offset = earlier["ends"][-1] if earlier["ends"] else 0
    ends = np.array([*earlier["ends"], *(offset + end for end in later["ends"])])
    is_last = np.ones(len(ends), bool)  # in its joined window
    if len(ends) > most:
        is_last[:-1] = np.diff(ends // (2 * ends[-1] // most + 1)) > 0
    starts = np.flatnonzero([True, *is_last[:-1]])
    counts = {
        name: np.add.reduceat(np.hstack([own, later[name]]).astype(int), starts, -1).tolist()
        for name, own in earlier.items()
        if name != "ends" and (own or later[name])
    }
    return earlier | counts | {"ends": ends[is_last].tolist()}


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
