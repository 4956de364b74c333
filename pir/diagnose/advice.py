"""Picks the change to suggest. It is compiled first, to see that it fits and what it would gain."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from pir.cost.design_time import predicted_cycles
from pir.cost.netlist_work import Observed, netlist_work
from pir.cost.time import Timing
from pir.cost.work import DRAM
from pir.diagnose import dram
from pir.diagnose.finding import Finding, Suggestion, suggest_option, suggest_par
from pir.diagnose.loops import Pace
from pir.diagnose.measured import Measured, loc_of
from pir.diagnose.par_search import Knob, ParSearch, Turns, knobs
from pir.diagnose.wording import changes_text
from pir.diagnose.workshop import Setting, Workshop
from pir.graph.blueprint import Blueprint
from pir.graph.program.nodes import Loc

_LEAST_GAIN = 1.125  # a tenth, and a little for the model's error
_MOST_COMPILES = 5  # in one search for `par`
_AS_HOPED = 1.3  # times a plan's cycles, within which no other is tried
_SURELY_FITS = 0.8  # of the chip, for a design that cannot be compiled to see
_ROW_MISSES = 1.25  # how much longer than on the bus a burst may fairly take
_CHIP_OPTIONS = ("mem_channels", "fifo_depth")


class Advice(NamedTuple):
    text: str
    suggestions: list[Suggestion]
    expected_cycles: int | None


class _Checked(NamedTuple):
    suggestions: list[Suggestion]
    cycles: float


class Adviser:
    def __init__(self, run: Measured, paces: list[Pace], workshop: Workshop) -> None:
        self.run = run
        self.workshop = workshop
        self.is_done = run.state["status"] == "done"
        self.observed = _observed(run, paces) if self.is_done else Observed()
        self.work = netlist_work(run.netlist, workshop.words, self.observed)
        modelled = sum(step.loads.get(DRAM, 0) * step.firings for step in self.work.steps)
        if self.is_done and modelled > (most := _ROW_MISSES * dram.load(run) * run.cycles):
            self.observed = self.observed._replace(burst_share=most / modelled)
            self.work = netlist_work(run.netlist, workshop.words, self.observed)

    def on_deadlock(self, finding: Finding) -> Advice:
        """The depths are given whether or not they fit, since no less would do."""
        if not finding.remedies:
            return Advice(finding.advice, [], None)
        suggestions = self._with_parameters(finding.remedies[0])
        by_parameter = [each for each in suggestions if "parameter" in each]
        sentences = [finding.advice, self._text(by_parameter)]
        design = self.workshop.compile(suggestions, routed=True)
        work = design and netlist_work(design.netlist, self.workshop.words)
        cycles = round(Timing(work).cycles) if work and not work.is_guessed else None
        if cycles:
            sentences.append(f"It should then take about {cycles:,} cycles.")
        elif design is None and self.workshop.can_compile:
            sentences.append("With those depths it does not fit this chip.")
        return Advice(" ".join(filter(None, sentences)), suggestions, cycles)

    def on_speed(self, finding: Finding) -> Advice:
        """A change to the chip comes last: it is seldom the user's to make."""
        remedies = [each for each in finding.remedies if not self._is_in_force(each)]
        of_chip = [each for each in remedies if each[0].get("name") in _CHIP_OPTIONS]
        # The model does not see links share a router, so it is wrong only on the run that was.
        scale = 1 if finding.verdict == "network" and self.is_done else self._scale
        auto = self._with_auto()
        found = (
            self._first([each for each in remedies if each not in of_chip], scale)
            or self._best_par()
            or auto
            or self._first(of_chip, scale)
        )
        if found is None:
            tried = "`par` that fits the chip" + ", and no option," * self.workshop.can_compile
            nothing = f"No {tried} is predicted to gain a tenth."
            return Advice(f"{finding.advice} {nothing}".strip(), [], None)
        cycles = round(found.cycles)
        fits = "fits the chip, and should" if self.workshop.can_compile else "should fit, and"
        promise = (
            f"That {fits} take about {cycles:,} cycles:"
            f" {self._cycles / found.cycles:.1f} times as fast."
        )
        text = f"{finding.advice} {self._text(found.suggestions)} {promise}"
        if auto and auto is not found:
            text += f" Or leave the loops to `--auto`, for about {round(auto.cycles):,} cycles."
        return Advice(text.strip(), found.suggestions, cycles)

    @cached_property
    def _estimate(self) -> float:
        return Timing(self.work).cycles

    @property
    def _cycles(self) -> float:
        """Of the whole run, even if it was cut short."""
        return self.run.cycles if self.is_done else max(self.run.cycles, self._estimate)

    @property
    def _scale(self) -> float:
        """What the model missed in this run is taken to stay; what it imagined, to go."""
        return max(1, self._cycles / self._estimate)

    def _gains(self, cycles: float) -> bool:
        return cycles * _LEAST_GAIN <= self._cycles

    def _predict(self, design: Blueprint | None, scale: float) -> float:
        if design is None:
            return float("inf")
        observed = None if design.later else self.observed  # sections number their own loops
        return scale * predicted_cycles(design, self.workshop.words, observed)

    def _is_in_force(self, remedy: list[Suggestion]) -> bool:
        options = self.workshop.options
        return all(s["change"] == "option" and options.get(s["name"]) == s["value"] for s in remedy)

    def _first(self, remedies: list[list[Suggestion]], scale: float) -> _Checked | None:
        for suggestions in map(self._with_parameters, remedies):
            cycles = self._predict(self.workshop.compile(suggestions, routed=True), scale)
            if self._gains(cycles):
                return _Checked(suggestions, cycles)
        return None

    def _with_auto(self) -> _Checked | None:
        """It is for kernels that nobody has tuned, and the others are spared a compile."""
        loops = [loop for loop in self.run.blueprint.loops if loop.kind == "for"]
        if self.workshop.options.get("auto") or {loop.par_asked for loop in loops} != {1}:
            return None
        suggestions = [suggest_option("auto", True)]
        design = self.workshop.compile(suggestions, routed=False)
        cycles = predicted_cycles(design, self.workshop.words) if design else float("inf")
        return _Checked(suggestions, cycles) if self._gains(cycles) else None

    def _best_par(self) -> _Checked | None:
        search = ParSearch(self.run.blueprint, self.work)
        is_frugal = self.run.blueprint.is_frugal and self.workshop.can_compile
        if not is_frugal and not self._gains(self._scale * search.least_cycles()):
            return None
        every = knobs(self.run.blueprint, self._parameters)
        if is_frugal and (found := self._first([*self._narrowings(every)], self._scale)):
            return found
        # What needs no edit comes first.
        parameters = [knob for knob in every if knob.parameter]
        found = self._best_among(search, parameters)
        return found or (None if parameters == every else self._best_among(search, every))

    def _narrowings(self, among: list[Knob]) -> Iterator[list[Suggestion]]:
        """A design that barely fits has given up its overlap, and half as many copies may not."""
        loops = self.run.blueprint.loops
        copies = {knob: max(loops[n].copies for n in knob.loops) for knob in among}
        copied = sorted((knob for knob in among if copies[knob] > 1), key=lambda k: -copies[k])
        for chosen in dict.fromkeys(map(tuple, (copied[:1], copied[1:2], copied))):
            if chosen:
                yield self._suggested({knob: knob.value // 2 for knob in chosen})

    def _best_among(self, search: ParSearch, among: list[Knob]) -> _Checked | None:
        if not self.workshop.can_compile:
            plan = next(search.plans(among, _SURELY_FITS), None)
            if plan is None or not self._gains(cycles := self._scale * plan.cycles):
                return None
            return _Checked(self._suggested(plan.turns), cycles)
        tried: list[list[Suggestion]] = []
        found: list[tuple[bool, _Checked]] = []
        best = self._cycles
        for plan in search.plans(among):
            suggestions, hope = self._suggested(plan.turns), self._scale * plan.cycles
            if not suggestions or suggestions in tried or hope * _LEAST_GAIN > best:
                continue
            tried.append(suggestions)
            design = self.workshop.compile(suggestions, routed=False)
            if design and self._gains(cycles := self._predict(design, self._scale)):
                # One that barely fits leaves no way on, so it comes after all others.
                found.append((design.is_frugal, _Checked(suggestions, cycles)))
                best = best if design.is_frugal else min(best, cycles)
            if len(tried) == _MOST_COMPILES or (found and best < _AS_HOPED * hope):
                break
        found.sort(key=lambda each: (each[0], each[1].cycles))
        return self._first([checked.suggestions for _, checked in found[:2]], self._scale)

    @cached_property
    def _parameters(self) -> dict[str, tuple[int, list[Setting]]]:
        blueprint = self.run.blueprint
        depths = {memory.shape[0] for memory in blueprint.memories if memory.space == "fifo"}
        return dict(self.workshop.parameters(depths | {loop.par_asked for loop in blueprint.loops}))

    def _suggested(self, turns: Turns) -> list[Suggestion]:
        suggestions = []
        for knob, value in turns.items():
            locs = dict.fromkeys(loc_of(self.run.blueprint.loops[n]) for n in knob.loops)
            named = {"parameter": knob.parameter} if knob.parameter else {}
            suggestions += [suggest_par(loc, value) | named for loc in locs]
        return sorted(suggestions, key=lambda each: (each["file"], each["line"]))

    def _with_parameters(self, suggestions: list[Suggestion]) -> list[Suggestion]:
        """A parameter that sets several depths gets the greatest."""
        named = [dict(each) for each in suggestions]
        depths = {
            Setting("depth", Loc(each["file"], each["line"]), each["name"]): each
            for each in named
            if each["change"] == "depth"
        }
        for name, (_, settings) in self._parameters.items() if depths else ():
            own = [each for setting, each in depths.items() if setting in settings]
            most = max((each["value"] for each in own), default=0)
            for each in own:
                each.update(parameter=name, value=most)
        return named

    def _text(self, suggestions: list[Suggestion]) -> str:
        needs_parameters = any("parameter" in each for each in suggestions)
        return changes_text(
            suggestions, self._parameters if needs_parameters else {}, self.run.blueprint
        )


def _observed(run: Measured, paces: list[Pace]) -> Observed:
    iterations = {
        number: min(1, pace.trips) + max(0, pace.trips - 1) * loop.lanes * loop.copies
        for number, (loop, pace) in enumerate(zip(run.blueprint.loops, paces, strict=True))
        if pace.entries
    }
    turns: dict[tuple[int | None, int], float] = {}
    for actor in run.actors.values():
        access = actor.context.access if actor.context else None
        if access and access.kind != "request" and not access.dense and actor.counters["active"]:
            # Rivals that are as busy take as many of the turns.
            fired = sum(each.counters["active"] for each in (actor, *run.rivals(actor)))
            key, each = (access.memory, access.lanes), max(1, actor.busy / fired)
            turns[key] = max(each, turns.get(key, each))
    return Observed(iterations, turns)
