"""The work of a run, loop by loop: which stage is the slowest, and what holds it back."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice

from pir.cost.netlist_work import netlist_work
from pir.diagnose.finding import (
    Finding,
    lines_text,
    sentence,
    suggest_option,
)
from pir.diagnose.measured import Actor, Measured, Wait, loc_of
from pir.graph.blueprint import LoopInfo
from pir.graph.program.nodes import Loc
from tungsten.grid import site_counts

_PEER = 0.75  # a stage that is this busy, beside the busiest, would soon limit the run itself
_CONFLICTED = 0.2  # of a stage's time, for bank conflicts to be what to cure
_BUSY = 0.75  # of the run, for a stage to be what limits it
_NEARLY_EMPTY = 0.25  # of the chip's units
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
    def __init__(self, run: Measured, path: Mapping[Wait, int]) -> None:
        self.run = run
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
        self._add_hint(finding, top)
        for stage in (top, *peers):
            self._add_obstacles(finding, stage)
        return finding

    def _balanced(self, stages: list[Stage]) -> Finding:
        # Among equals, a loop says more than the transfer that feeds it.
        most = max(stage.busy for stage in stages)
        equals = [stage for stage in stages if stage.busy >= 0.97 * most]
        first = min(equals, key=lambda stage: self.loop(stage).kind == "copy")
        peers = [stage for stage in stages if stage is not first]
        name, busy = self.name(first), f"in {self.run.percent(first.busy)} of the cycles"
        text = f"no one stage limits the run: {name} is the busiest, working {busy}"
        if first.busy >= _BUSY * self.run.cycles:
            text = f"{name} limits the run: it works {busy}"
        summary = [sentence(text)]
        if peers:
            lines = lines_text(stage.loc for stage in peers)
            summary.append(f"The work at {lines} takes about as long.")
        if first.busy < self.run.cycles / 2:
            summary.append("The stages overlap little: each starts when its data has come.")
        used, sites = self.run.blueprint.resources(), site_counts(self.run.netlist.arch)
        used_tiles, tiles = (sum(each[k] for k in ("pcu", "pmu", "dag")) for each in (used, sites))
        if used_tiles <= _NEARLY_EMPTY * tiles:
            summary.append(
                f"The chip is nearly empty: {used_tiles} of its {tiles} units are in use."
            )
        locs = [stage.loc for stage in (first, *peers)]
        return Finding("balanced", locs, summary, "", self._busiest_links(first))

    def _busiest_links(self, stage: Stage) -> list[int]:
        sent = {n: self.run.counters(n)["sent"] for actor in stage.actors for n in actor.outputs}
        most = max(sent.values(), default=0)
        return [link for link, count in Counter(sent).most_common(4) if count > most / 2]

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

    def _add_hint(self, finding: Finding, stage: Stage) -> None:
        """What more `par` would not cure."""
        name, loop = self.name(stage), self.loop(stage)
        if actor := self._conflict(stage):
            finding.advice = self._on_banks(actor)
            if len(actor.unit.variables) > 1:
                finding.remedies = [[suggest_option("merge", False)]]
        elif loop.kind == "array":
            hint = f"the compiler chose the units of {name}; to choose them, write loops with `par`"
            finding.advice = sentence(hint)
        elif loop.obstacle and loop.lanes * loop.copies >= (loop.most_par or 0):
            finding.advice = sentence(f"{name} can have no more `par`, as {loop.obstacle}")

    def _on_banks(self, actor: Actor) -> str:
        """Padding helps only where the lanes of one access meet in a bank, and need not."""
        assert actor.context and actor.context.access
        access, banks = actor.context.access, self.run.netlist.arch.sram.banks
        least = -(-access.lanes // banks)
        steps = [] if access.dense else netlist_work(self.run.netlist, self.run.words).steps
        alone = max((step.interval for step in steps if step.name == actor.name), default=least)
        rivals = [u.loc for rival in self.run.rivals(actor) for u in self.run.requesters(rival)]
        if alone > least * (1 + _CONFLICTED):
            return (
                f"Spread the addresses at line {actor.loc.line} over the {banks} banks: an odd"
                " stride, such as a row that is one element longer, has no conflicts."
            )
        if least > 1:
            return (
                f"A PMU has {banks} banks, so {access.lanes} lanes take {least} cycles however the"
                " data lies. Only a chip with more `sram.banks` would cure that."
            )
        if rivals:
            return (
                f"The accesses at {lines_text([actor.loc, *rivals])} take turns at the banks of one"
                " PMU, so padding would change nothing."
            )
        return ""


def _peers(stage: Stage, others: list[Stage]) -> list[Stage]:
    return [other for other in others if other.busy >= _PEER * stage.busy]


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
