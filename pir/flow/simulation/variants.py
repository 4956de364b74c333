"""Compiles the kernel of a run again, with other parameters, `par`s, depths or options."""

from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict
from functools import cached_property
from typing import Any

from msgspec.structs import replace

from pir.diagnose.depths import Cure, declaration, find_cure
from pir.diagnose.finding import Suggestion
from pir.diagnose.workshop import Setting, Workshop
from pir.errors import Error
from pir.flow import routing
from pir.flow.options.config import Config
from pir.flow.options.settings import LOWERING, ROUTING
from pir.flow.rare_gc import collecting_rarely
from pir.flow.simulation.inputs import Inputs
from pir.flow.simulation.setup import Setup
from pir.graph.blueprint import Blueprint
from pir.graph.program.nodes import Alloc, Const, Loc, Loop, Nest, Program, walk
from pir.lang.frontend.staging import stage
from pir.passes.state import Options
from tungsten.netlist import Netlist

_SMALL_CHIP = 64  # tiles


class Variants(Workshop):
    def __init__(self, setup: Setup, compiles: bool = True) -> None:
        self.setup = setup
        self.options = asdict(setup.config.settings())
        self.words = setup.inputs.words
        is_quick = not (setup.blueprint.later or setup.blueprint.model)
        self.can_compile = compiles and setup.origin is not None and is_quick
        self._lowered: dict[str, Blueprint] = {}

    def cure(self) -> Cure | None:
        origin, blueprint = self.setup.origin, self.setup.blueprint
        if origin is None:
            return None
        args = self.setup.inputs.unpack(blueprint)  # of its own, since the call writes them
        return find_cure(origin.kernel, args, origin.params, blueprint.sources)

    def ideal_cycles(self) -> int | None:
        if self.setup.blueprint.later:  # the diagnosis takes one section at a time
            return None
        outcome = self.setup.rerun(with_ideal_network)
        return outcome.cycle if outcome.status == "done" else None

    def parameters(self, values: set[int]) -> Mapping[str, tuple[int, list[Setting]]]:
        """Each is doubled in turn, to see what changes. So it may reach a loop by any way."""
        found = {}
        for name, value in self.setup.origin.params.items() if self.setup.origin else ():
            if isinstance(value, int) and not isinstance(value, bool) and value in values:
                with suppress(Error):
                    before, after = self._settings, _settings(self._staged({name: 2 * value}))
                    changed = [each for each in before if before[each] != after.get(each)]
                    if any(
                        each.kind in ("par", "depth") and (value, 2 * value) in pairs
                        for each in changed
                        for pairs in [zip(before[each], after.get(each, ()), strict=False)]
                    ):
                        found[name] = value, changed
        return found

    @collecting_rarely()
    def compile(self, suggestions: list[Suggestion], routed: bool) -> Blueprint | None:
        return self._compile(suggestions, routed) if self.can_compile else None

    def _compile(self, suggestions: list[Suggestion], routed: bool) -> Blueprint | None:
        options = {s["name"]: s["value"] for s in suggestions if s["change"] == "option"}
        config = (
            self.setup.config | Config(net=self.setup.blueprint.netlist.net) | Config(**options)
        )
        try:
            design = self._lower(
                [s for s in suggestions if s.get("name") not in ROUTING or "line" in s], config
            )
            return (
                routing.routed(design, config.settings())
                if routed and config.net != "p2p"
                else design
            )
        except Error:
            return None

    def simulate(self, suggestions: list[Suggestion]) -> int | None:
        """The real cycles with these changes; None unless it fits and finishes."""
        if not self.setup.origin or (design := self._compile(suggestions, routed=True)) is None:
            return None
        setup = self.setup._replace(blueprint=design, inputs=Inputs.pack(design, self._args))
        outcome = setup.rerun()
        return outcome.cycle if outcome.status == "done" else None

    def _lower(self, suggestions: list[Suggestion], config: Config) -> Blueprint:
        from pir.passes.lower import lower

        if (key := repr(suggestions)) not in self._lowered:
            program = self._staged(
                {s["parameter"]: s["value"] for s in suggestions if "parameter" in s}
            )
            _edit(program, [s for s in suggestions if "line" in s and "parameter" not in s])
            chip = self.setup.blueprint.netlist.arch
            for each in (each for each in suggestions if each["change"] == "option"):
                if each["name"] == "fifo_depth":
                    chip = replace(chip, fifo_depth=each["value"])
                elif each["name"] == "mem_channels":
                    chip = replace(chip, dram=replace(chip.dram, channels=each["value"]))
            # Fitting a design by giving up its overlap seldom pays, and takes long if it is large.
            frugal = self.setup.blueprint.is_frugal or chip.rows * chip.cols <= _SMALL_CHIP
            options = Options(
                **config.settings().pick(*LOWERING), warns=False, may_be_frugal=frugal
            )
            self._lowered[key] = lower(program, chip, options)
        return self._lowered[key]

    @cached_property
    def _args(self) -> list[Any]:
        return self.setup.inputs.unpack(self.setup.blueprint)

    @cached_property
    def _settings(self) -> dict[Setting, list[object]]:
        return _settings(self._staged({}))

    def _staged(self, changes: Mapping[str, int]) -> Program:
        assert self.setup.origin
        return stage(self.setup.origin.kernel, self._args, {**self.setup.origin.params, **changes})


def _settings(program: Program) -> dict[Setting, list[object]]:
    """A line of a helper has a value for each time that it was inlined."""
    found: dict[Setting, list[object]] = defaultdict(list)
    for node in walk(program.body):
        if isinstance(node, Loop | Nest):
            found[Setting("par", node.loc)].append(node.par)
            bounds = [bound.bits for bound in node.operands() if isinstance(bound, Const)]
            found[Setting("range", node.loc)].append(bounds)
        elif isinstance(node, Alloc) and (memory := node.memory).space == "fifo":
            found[Setting("depth", memory.loc, memory.name)].append(memory.shape[0])
        elif isinstance(node, Alloc) and not memory.temporary:
            found[Setting("size", memory.loc, memory.name)].append(memory.shape)
    return dict(found)


def _edit(program: Program, suggestions: list[Suggestion]) -> None:
    """Does to the program what the user would do to its lines."""
    pars, depths, sources = {}, {}, program.sources
    for each in suggestions:
        loc = Loc(each["file"], each["line"])
        if each["change"] == "par":
            pars[loc] = each["value"]
        else:
            depths[declaration(each["name"], loc, sources)] = (each["value"],)
    for node in walk(program.body):
        if isinstance(node, Loop) or (isinstance(node, Nest) and node.par is not None):
            node.par = pars.get(node.loc, node.par)
        elif isinstance(node, Alloc) and (memory := node.memory).space == "fifo":
            memory.shape = depths.get(declaration(memory.name, memory.loc, sources), memory.shape)


def with_ideal_network(netlist: Netlist) -> Netlist:
    units = [replace(unit, site=None) for unit in netlist.units]
    links = [replace(link, route=None) for link in netlist.links]
    return replace(netlist, net="p2p", units=units, links=links)
