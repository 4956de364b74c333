"""What the pages of a run work out from its counters, beyond those of single links."""

from collections import defaultdict
from typing import Any, NamedTuple

from pir.cost.activity import peak_operations
from pir.graph.units.context_text import link_text
from pir.views.diagrams.link_graph import module_names
from pir.views.origins import SourceLine, places_of_context
from pir.views.source import Sources
from pir.views.subject import Subject
from tungsten.netlist import Unit

_MOST_RANKED = 8
_MOST_SPANS = 400


class Ranked(NamedTuple):
    number: int
    unit: Unit
    share: float


def busy_share(subject: Subject, unit: Unit) -> float:
    return max(map(subject.share, module_names(unit)), default=0.0)


def busiest_units(subject: Subject) -> list[Ranked]:
    units = enumerate(subject.blueprint.netlist.units)
    ranked = [Ranked(n, unit, busy_share(subject, unit)) for n, unit in units if not unit.host]
    return sorted(ranked, key=lambda each: -each.share)[:_MOST_RANKED]


def busy_by_line(subject: Subject) -> dict[SourceLine, float]:
    """For the busiest context of each line: the share of the run in which it fired."""
    shares: dict[SourceLine, float] = defaultdict(float)
    for context in (each for unit in subject.blueprint.netlist.units for each in unit.contexts):
        for place in places_of_context(context, subject.blueprint):
            shares[place] = max(shares[place], subject.share(context.name))
    return shares


def first_to_stop(subject: Subject) -> list[tuple[int, int]]:
    """The links that had begun and not finished, with the cycle of their last element."""
    assert subject.state
    stops = [
        (subject.state["cycle"] - 1 - counters["cont_inactive"], link.id)
        for link in subject.blueprint.netlist.links
        if (counters := subject.counters(link_text(link.id)))["active"]
        and link.id not in subject.finished_links
    ]
    return [(link, cycle) for cycle, link in sorted(stops)[:_MOST_RANKED]]


def time_strip(subject: Subject) -> dict[str, Any]:
    """The data for `strip.js`."""
    state, netlist = subject.state, subject.blueprint.netlist
    assert state
    spans = _turns(subject) if subject.blueprint.later else _loops(subject)
    return {
        "windows": state["windows"],
        "spans": spans[:_MOST_SPANS],
        "firstLink": netlist.first_link,
        "ghz": netlist.arch.clock_ghz,
        "peak": netlist.arch.peak_gbps,
    }


def _turns(subject: Subject) -> list[dict[str, Any]]:
    assert subject.state
    return [
        {"title": str(x["section"]), "start": x["start"], "end": x["start"] + x["cycles"]}
        for x in subject.state["sections"]
    ]


def _loops(subject: Subject) -> list[dict[str, Any]]:
    """When the contexts of each top-level line first fired, and last."""
    blueprint, times = subject.blueprint, defaultdict(list)
    for context in (each for unit in blueprint.netlist.units for each in unit.contexts):
        loop = next((each.loop for each in context.counters if each.loop is not None), None)
        if loop is not None and (counters := subject.counters(context.name)).get("firings"):
            place = blueprint.loops[loop].file, blueprint.loops[loop].line
            is_early = context.role in ("request", "response", "retime")  # these wait for nothing
            times[place].append((is_early, counters["first"], counters["last"] + 1))
    name = Sources(blueprint).name
    spans = [
        {"title": name(*place), "start": min(fired)[1], "end": max(last for *_, last in fired)}
        for place, fired in times.items()
    ]
    return sorted(spans, key=lambda span: span["start"])


def roofline(subject: Subject) -> dict[str, float] | None:
    """In operations and bytes for each cycle."""
    assert subject.state
    state, arch = subject.state, subject.blueprint.netlist.arch
    moved = state["dram"]["read_bytes"] + state["dram"]["write_bytes"]
    if not (moved and (operations := state["cost"]["operations"])):
        return None
    return {
        "peak": peak_operations(arch),
        "bandwidth": arch.peak_gbps / arch.clock_ghz,
        "intensity": operations / moved,
        "rate": operations / state["cycle"],
    }
