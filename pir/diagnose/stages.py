"""The work of a run, loop by loop: which stage is the slowest, and how to widen it."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice

from pir.diagnose.finding import (
    Finding,
    Suggestion,
    lines_text,
    listed,
    power_of_two,
    sentence,
    suggest_option,
    suggest_par,
)
from pir.diagnose.loops import Pace
from pir.diagnose.measured import Actor, Measured, Wait, loc_of
from pir.graph.blueprint import LoopInfo
from pir.graph.program.nodes import Loc
from tungsten.grid import site_counts

_PEER = 0.75  # a stage that is this busy, beside the busiest, would soon limit the run itself
_CONFLICTED = 0.2  # of a stage's time, for bank conflicts to be what to cure
_MOST_COPIES = 4  # times as many as a loop has, in one piece of advice
_NOUNS = {"copy": "transfer", "array": "array expression"}


@dataclass(eq=False)
class Stage:
    """The contexts directly inside the loops that are written at one line."""

    loc: Loc
    actors: list[Actor] = field(default_factory=list)
    critical: int = 0  # the cycles of the critical path that it works in

    @cached_property
    def busy(self) -> int:
        return max(actor.busy for actor in self.actors)

    @cached_property
    def nest(self) -> list[int]:
        """Its loop, then those around it."""
        return max((a for a in self.actors if a.loops), key=lambda actor: actor.busy).loops[::-1]


class Stages:
    def __init__(self, run: Measured, path: Mapping[Wait, int], paces: list[Pace]) -> None:
        self.run = run
        self.paces = paces
        self.loops = run.blueprint.loops
        self.by_loc: dict[Loc, Stage] = {}
        for actor in run.actors.values():
            # A port is as busy as all its users together. Merges and streams work both ways.
            if (actor.loops or actor.role == "port") and (loc := self._loc(actor)):
                self.by_loc.setdefault(loc, Stage(loc)).actors.append(actor)
        for wait, cycles in path.items():
            if wait.on is None and (stage := self.of(wait.actor)):
                stage.critical += cycles

    def of(self, actor: Actor) -> Stage | None:
        loc = self._loc(actor)
        return self.by_loc[loc] if loc else None

    def _loc(self, actor: Actor) -> Loc | None:
        while actor.role == "retime":
            actor = self.run.senders[actor.inputs[0].link if actor.inputs else actor.queue or ""][0]
        loops = actor.loops or max(self.run.requesters(actor), key=lambda user: user.busy).loops
        return loc_of(self.loops[loops[-1]]) if loops else None

    def loop(self, stage: Stage) -> LoopInfo:
        return self.loops[stage.nest[0]]

    def name(self, stage: Stage) -> str:
        return f"the {_NOUNS.get(self.loop(stage).kind, 'loop')} at line {stage.loc.line}"

    def explain(self) -> Finding:
        """`imbalanced` or `balanced`, for the stage in which the critical path works most."""
        if not self.by_loc:
            advice = "There is no loop to speed up."
            return Finding("balanced", [self.run.host.loc], ["The kernel has no loop."], advice)
        top = max(self.by_loc.values(), key=lambda stage: (stage.critical, stage.busy))
        others = sorted(self._neighbours(top), key=lambda stage: -stage.busy)
        peers = _peers(top, others)
        rest = others[len(peers) :]
        # A full-width loop that hides its transfers is as it should be.
        at_best = self.loop(top).lanes == self.run.netlist.arch.lanes and not self._conflict(top)
        at_best &= all(self.loop(stage).kind == "copy" for stage in others)
        if peers or not rest or at_best:
            finding = self._balanced([top, *peers])
        else:
            finding = self._imbalanced(top, rest)
        room = top.busy / max(1, rest[0].busy) if rest else float("inf")
        finding.advice, finding.suggestions = self.advise([top, *peers], room)
        for stage in (top, *peers):
            self._add_obstacles(finding, stage)
        return finding

    def peers(self, stage: Stage) -> list[Stage]:
        """The stages that would have to speed up with it."""
        return _peers(stage, self._neighbours(stage))

    def _balanced(self, stages: list[Stage]) -> Finding:
        # Among equals, a loop says more than the transfer that feeds it.
        most = max(stage.busy for stage in stages)
        equals = [stage for stage in stages if stage.busy >= 0.97 * most]
        first = min(equals, key=lambda stage: self.loop(stage).kind == "copy")
        peers = [stage for stage in stages if stage is not first]
        text = f"nothing in particular limits the run: {self.name(first)} is the busiest, working"
        summary = [sentence(f"{text} in {self.run.percent(first.busy)} of the cycles")]
        if peers:
            lines = lines_text(stage.loc for stage in peers)
            summary.append(f"The work at {lines} takes about as long.")
        if first.busy < self.run.cycles / 2:
            summary.append("The stages overlap little: each starts when its data has come.")
        locs = [stage.loc for stage in (first, *peers)]
        return Finding("balanced", locs, summary, "", self._edges(first))

    def _imbalanced(self, top: Stage, rest: list[Stage]) -> Finding:
        percent = self.run.percent
        summary = [
            sentence(
                f"{self.name(top)} works in {percent(top.busy)} of the cycles, and others wait"
            ),
            sentence(f"the next busiest, {self.name(rest[0])}, works in {percent(rest[0].busy)}"),
        ]
        inner = set(rest[0].nest)
        locs = [loc_of(self.loops[loop]) for loop in top.nest if loop not in inner]
        finding = Finding("imbalanced", [top.loc, *locs], summary, "", self._edges(top))
        finding.gain = min(top.critical, top.busy - rest[0].busy)
        return finding

    def _neighbours(self, top: Stage) -> list[Stage]:
        """The other stages that it exchanges anything with, however indirectly; or else all."""
        reached, pending = set(top.actors), list(top.actors)
        while pending:
            for actor in self.run.partners(pending.pop()) - reached:
                if actor.role != "host" and (actor.role != "join" or actor.loops):
                    reached.add(actor)
                    pending.append(actor)
        around = {loc_of(self.loops[loop]) for loop in top.nest}
        others = [stage for stage in self.by_loc.values() if stage.loc not in around]
        return [stage for stage in others if reached.intersection(stage.actors)] or others

    def _edges(self, stage: Stage) -> list[int]:
        """The links on which others wait for a stage most."""
        waited: Counter[int] = Counter()
        inside = set(stage.actors)
        for actor in stage.actors:
            for own in actor.waits:
                for other in self.run.awaited(own):
                    if other not in inside and own.link is not None:
                        kind = "input" if own.for_room else "output"
                        waited[own.link] += other.counters["waits"][kind].get(str(own.link), 0)
        return [link for link, _ in (+waited).most_common(4)]

    def _conflict(self, stage: Stage) -> Actor | None:
        """The access that loses most to bank conflicts, if that matters."""
        worst = max(stage.actors, key=lambda actor: actor.counters["waits"].get("bank", 0))
        lost = worst.counters["waits"].get("bank", 0)
        return worst if lost and lost >= _CONFLICTED * stage.busy else None

    def _add_obstacles(self, finding: Finding, stage: Stage) -> None:
        if actor := self._conflict(stage):
            memory, lost = self.run.memory(actor.memory), actor.counters["waits"]["bank"]
            name = f"`{memory.name}`" if memory else "its scratchpad"
            finding.summary.append(
                f"Bank conflicts in {name} cost the access at line {actor.loc.line}"
                f" {self.run.percent(lost)} of the cycles: it takes"
                f" {actor.busy / actor.counters['active']:.1f} for each vector."
            )
            finding.locs.append(actor.loc)

    def advise(self, stages: list[Stage], room: float) -> tuple[str, list[Suggestion]]:
        """How to speed all these stages up, by `room` times at most."""
        actor = self._conflict(stages[0])
        access = actor.context.access if actor and actor.context else None
        if actor and access and (access.dense or access.lanes == 1):
            if len(actor.unit.variables) > 1:
                advice = "Give each scratchpad a PMU of its own, with `--no-merge`."
                return advice, [suggest_option("merge", False)]
        elif actor:
            banks = self.run.netlist.arch.sram.banks
            return (
                f"Spread the addresses at line {actor.loc.line} over the {banks} banks: an odd"
                " stride, such as a row that is one element longer, has no conflicts."
            ), []
        options = [list(self._widenings(stage, room)) for stage in stages]
        if not all(options):
            stuck = stages[options.index([])]
            reason = self.loop(stuck).obstacle
            if self.loop(stuck).kind == "array":
                advice = f"{self.name(stuck)} has one set of units; for more, write it as loops"
                return sentence(f"{advice} with `par`"), []
            if reason:
                return sentence(f"{self.name(stuck)} can have no more `par`, as {reason}"), []
            return sentence(f"no `par` that fits the chip would speed up {self.name(stuck)}"), []
        chosen = dict(option[0] for option in options)
        # Copies of a loop around them all do for every stage.
        for loc, par in options[0]:
            if len(chosen) > 1 and loc in chosen and all(loc in dict(o) for o in options):
                chosen = {loc: par}
        copies = {loc_of(loop) for loop in self.loops if loop.kind == "copy"}
        changes = listed(
            f"the {'transfer' if loc in copies else 'loop'} at line {loc.line} `par={par}`"
            for loc, par in chosen.items()
        )
        return f"Give {changes}.", [suggest_par(*item) for item in chosen.items()]

    def _widenings(self, stage: Stage, room: float) -> Iterator[tuple[Loc, int]]:
        """Each `par` that the compiler would grant and that would help, the cheapest first."""
        lanes = self.run.netlist.arch.lanes
        for number in stage.nest:
            loop = self.loops[number]
            par = loop.lanes * loop.copies
            most = min(loop.most_par or float("inf"), par * self.paces[number].trips)
            wanted = par * power_of_two(min(room, lanes))
            if loop.innermost and par < lanes and not self._gathers(stage):
                wanted = min(wanted, lanes)
            elif loop.innermost and (loop.lanes < lanes or _writes_scratchpad(stage)):
                continue
            else:
                wanted = min(wanted, par * min(_MOST_COPIES, self._copies_that_fit(number)))
            wanted = int(min(wanted, most))
            # A transfer has a `par` to raise only where the user has lowered it.
            is_open = loop.kind == "for" or (loop.innermost and loop.par_asked < wanted <= lanes)
            if wanted >= 1.5 * par and is_open and not (loop.sequential or loop.kind == "array"):
                yield loc_of(loop), wanted

    def _gathers(self, stage: Stage) -> bool:
        """Whether it takes a DRAM burst in most cycles already, so that lanes would only queue."""
        streams = (a for a in self.run.actors.values() if a.role == "stream")
        return any(a.counters["bursts"] > 0.7 * stage.busy and self.of(a) is stage for a in streams)

    def _copies_that_fit(self, loop: int) -> int:
        """A power of two; 1 if the chip has no room for another."""
        inside = {a.unit.name: a.unit.kind for a in self.run.actors.values() if loop in a.loops}
        own = Counter(inside.values())
        used = Counter(unit.kind for unit in self.run.netlist.units)
        sites = site_counts(self.run.netlist.arch)
        # Streams can share MCs, and a design that fills the chip may not route.
        fits = [1 + (0.8 * sites[k] - used[k]) / own[k] for k in own if k in ("pcu", "pmu", "dag")]
        return max(1, power_of_two(min(fits, default=1) + 1e-9) // 2)


def _peers(stage: Stage, others: list[Stage]) -> list[Stage]:
    return [other for other in others if other.busy >= _PEER * stage.busy]


def _writes_scratchpad(stage: Stage) -> bool:
    """Copies of an innermost loop would then take turns at the same banks."""
    accesses = (actor.context.access for actor in stage.actors if actor.context)
    return any(access and access.kind == "write" for access in accesses)


def refusals(run: Measured) -> list[str]:
    """A sentence for each loop that got less `par` than it asked for."""
    refused = (
        f"The loop at line {loop.line} asked for `par={loop.par_asked}` and got"
        f" {loop.lanes * loop.copies}, as {loop.obstacle}."
        for loop in run.blueprint.loops
        if loop.kind not in _NOUNS and loop.par_asked > (loop.most_par or loop.par_asked)
        if loop.par_asked > loop.lanes * loop.copies
    )
    return list(islice(dict.fromkeys(refused), 3))
