"""What a set of pages is about, and where each page lies in the generated folder."""

import posixpath
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from msgspec.structs import replace

from pir.graph.blueprint import Blueprint
from pir.graph.counts import expected_counts
from pir.graph.units.context_text import link_text
from pir.views.layout.arrange import Layout
from pir.views.origins import program_of_section
from tungsten.turn_states import states_by_section

TOP = "info/Top.html"
LOOPS = "info/controller_tree.html"
STAGES = "info/stages.html"
FLOOR_PLAN = "info/floorplan.html"
GLOBAL = "pir/out/dot/global.html"
GSIM = "pir/out/dot/gsim.html"
CONTEXTS = "pir/out/dot/contexts.html"
OPERATIONS = "pir/out/dot/operations.html"


@dataclass(frozen=True)
class Subject:
    blueprint: Blueprint
    layout: Layout | None = None  # of the unit graph; None: leave that graph out
    state: Mapping[str, Any] | None = None
    report: Mapping[str, Any] | None = None
    vdot: bool = False
    # If it is one of several sections: the share of the run of each, or None if it has not run.
    sections: Sequence[float | None] = ()

    def own(self, path: str, section: int | None = None) -> str:
        """Where the file of this section, or of another, lies."""
        section = self.blueprint.netlist.section if section is None else section
        stem, suffix = posixpath.splitext(path)
        is_overview = self.sections and posixpath.basename(stem) == "gsim"
        return f"{stem}_s{section}{suffix}" if section or is_overview else path

    def section_links(self, here: str) -> list[tuple[int, float | None, str, bool]]:
        """For each section: its number and share, its like page, and whether it is this one."""
        name, mine = posixpath.basename(here), self.blueprint.netlist.section
        return [
            (n, share, self.own(name, n), n == mine)
            for n, share in enumerate(self.sections)
            if (share is not None or here != GSIM) and not self.blueprint.later
        ]

    def pages(self) -> dict[str, str]:
        """The title of each page that this subject has, by path."""
        placed = all(unit.site for unit in self.blueprint.netlist.units if unit.kind != "host")
        drawn = self.layout is not None
        offers = [
            (TOP, "Program", True),
            (LOOPS, "Loops", True),
            (STAGES, "Stages", True),
            (OPERATIONS, "Operations", self.vdot),
            (CONTEXTS, "Contexts", self.vdot),
            (GLOBAL, "Units", drawn),
            (GSIM, "Run", drawn and self.state is not None),
            (FLOOR_PLAN, "Floor plan", placed and self.blueprint.netlist.net != "p2p"),
        ]
        return {path: title for path, title, exists in offers if exists}

    def navigation(self, here: str) -> list[tuple[str, str, bool]]:
        """For each page: its title, its address from `here`, and whether it is `here`."""
        folder = posixpath.dirname(here)
        return [
            (title, posixpath.relpath(f"/{self.own(path)}", f"/{folder}"), path == here)
            for path, title in self.pages().items()
        ]

    def counters(self, module: str) -> Mapping[str, Any]:
        """A module's entry in the state, which is empty before a run."""
        found: Mapping[str, Any] = self.state["modules"].get(module, {}) if self.state else {}
        return found

    @cached_property
    def expected(self) -> dict[int, int]:
        """The elements that each link should carry, where a run or the design alone says so."""
        if self.state is None:
            return expected_counts(self.blueprint.counts, arguments=())
        links = {k.id: self.counters(link_text(k.id)) for k in self.blueprint.netlist.links}
        return {link: found["expected"] for link, found in links.items() if "expected" in found}

    @cached_property
    def finished_links(self) -> set[int]:
        """The links whose senders have sent all that they ever will, whatever the count."""
        netlist = self.blueprint.netlist
        if self.state and self.state["status"] == "done":
            return {link.id for link in netlist.links}
        finished: set[int] = set()
        for context in (each for unit in netlist.units for each in unit.contexts):
            if self.counters(context.name).get("finished"):
                finished.update(sent.link for sent in context.outputs)
                if context.access and context.access.link is not None:
                    finished.add(context.access.link)
        # A memory port never finishes, but its replies do once every request has had one.
        clients = [unit.stream.client for unit in netlist.units if unit.stream]
        clients += [c for unit in netlist.units for merge in unit.merges for c in merge.clients]
        for client in clients:
            request, reply = client.request.link, client.reply
            asked, answered = (self.counters(link_text(k)).get("active") for k in (request, reply))
            if request in finished and asked == answered:
                finished.add(reply)
        return finished

    def share(self, module: str, counter: str = "active") -> float:
        """The part of the run that one of a module's counters covers, from 0 to 1."""
        cycles = self.state["cycle"] if self.state else 0
        return self.counters(module).get(counter, 0) / cycles if cycles else 0.0

    def findings(self, key: str) -> list[Any]:
        """One of the report's lists, which is empty without a report."""
        return list((self.report or {}).get(key) or [])

    def blame(self) -> dict[tuple[str, int], float]:
        """Each blamed line's share, likeliest cause first."""
        shares: dict[tuple[str, int], float] = {}
        for entry in self.findings("lines"):
            place = (entry["file"], entry["line"])
            shares[place] = shares.get(place, 0.0) + (entry.get("share") or 0.0)
        return shares


def subjects(
    blueprint: Blueprint, state: Mapping[str, Any] | None, report: Mapping[str, Any] | None
) -> list[Subject]:
    """One for each section."""
    if not blueprint.later:
        return [Subject(blueprint, state=state, report=report)]
    found = states_by_section(state) if state else {}
    states = [found.get(number) for number in range(len(blueprint.sections))]
    shares = [own["cycle"] / max(1, state["cycle"]) if state and own else None for own in states]
    reports = {each["section"]: each for each in (report or {}).get("by_section", [])}
    return [
        Subject(
            replace(section, program=program_of_section(section)),
            state=states[number],
            report=reports.get(number),
            sections=shares,
        )
        for number, section in enumerate(blueprint.sections)
    ]
