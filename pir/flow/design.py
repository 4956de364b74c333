"""A compiled kernel, and a run of it: what the calls of `pir` give to users."""

import contextlib
import os
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from pir.cost.design_time import predicted_cycles
from pir.errors import CompileError, ConfigError
from pir.flow import steps
from pir.flow.design_file import read_design, save_design
from pir.flow.files import describe_os_error
from pir.flow.gendir import pages
from pir.flow.gendir.journal import Journal
from pir.flow.options.config import Config
from pir.flow.options.layers import after_compiling
from pir.flow.rare_gc import collecting_rarely
from pir.flow.simulation.inputs import Inputs, scalar_words
from pir.flow.simulation.result import Result
from pir.flow.simulation.setup import Origin, Setup
from pir.graph.blueprint import Blueprint, listing_text
from pir.graph.listings import STAGES, listing
from tungsten.formats import values


class Design:
    """A kernel compiled for one chip, and for arguments of certain shapes and types."""

    def __init__(self, blueprint: Blueprint, config: Config, origin: Origin | None = None) -> None:
        self.blueprint = blueprint
        self.origin = origin
        self.config = config

    @cached_property
    def resources(self) -> dict[str, int]:
        """The number of units of each kind; with several sections, the most that any uses."""
        return self.blueprint.resources()

    def run(self, /, *args: Any, config: Config | None = None, **named: Any) -> "Run":
        """Simulates a call, updating arrays in place. `config` sets options of the simulation."""
        design = self
        if config is not None:
            design = Design(self.blueprint, after_compiling(self.config, config), self.origin)
        args = self._bound(args, named)
        inputs = Inputs.pack(self.blueprint, args)
        with opened_journal(self.blueprint.kernel, design.config) as journal:
            if journal.earlier.app == journal.status.app:
                journal.status.passes |= journal.earlier.passes
            return run_design(journal, design, inputs, args)

    @collecting_rarely()
    def estimate(self, /, *args: Any, **named: Any) -> int:
        """The cycles that `run` is predicted to take with these arguments, without simulating."""
        words = scalar_words(self.blueprint, self._bound(args, named))
        return round(predicted_cycles(self.blueprint, words))

    def _bound(self, args: tuple[Any, ...], named: dict[str, Any]) -> tuple[Any, ...]:
        """`args`, then the arguments that are given by name or left to their defaults."""
        blueprint = self.blueprint
        names = [parameter.name for parameter in blueprint.parameters]
        rest = names[len(args) :]
        for name in sorted(named.keys() - rest):
            if name in names:
                problem = "is given twice"
            elif self.origin and name in self.origin.params:
                problem = "was fixed when the design was compiled; compile it again"
            else:
                problem = f"is no run-time parameter.{values.suggest(name, names)}"
            raise CompileError(f"`{name}` {problem}", blueprint.file, blueprint.line)
        declared = self.origin.kernel.signature.parameters.values() if self.origin else ()
        known = {p.name: p.default for p in declared if p.default is not p.empty} | named
        if missing := [name for name in rest if name not in known]:
            raise CompileError(f"`{missing[0]}` is not given", blueprint.file, blueprint.line)
        return (*args, *map(known.get, rest))

    def ir_string(self, stage: str = "program") -> str:
        return listing_text(listing(self.blueprint, stage_named(stage)))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes every stage to one file, which `pir.load` can run without the kernel's source."""
        save_design(Path(path), self.blueprint, self.config)

    def __repr__(self) -> str:
        netlist = self.blueprint.netlist
        units = ", ".join(f"{count} {kind}" for kind, count in self.resources.items())
        return f"<Design {self.blueprint.kernel} on {netlist.arch.name} ({netlist.net}): {units}>"

    def _repr_html_(self) -> str:
        from pir.views.pages.notebook import notebook_html

        return notebook_html(self.blueprint)


class Run(Result):
    """The result of a simulation, beside the design that ran."""

    def __init__(self, design: Design, result: Result) -> None:
        vars(self).update(vars(result))  # with all that it has worked out, such as its report
        self.design = design

    def __repr__(self) -> str:
        return f"<Run {self.blueprint.kernel} {self.summary()}>"

    def _repr_html_(self) -> str:
        from pir.views.pages.notebook import notebook_html

        return notebook_html(self.blueprint, self.state, self.report)


def load(path: str | os.PathLike[str]) -> Design:
    """The design that `Design.save` wrote."""
    return Design(*read_design(Path(path)))


def stage_named(name: str) -> str:
    try:
        return values.parse_choice(str(name), STAGES)
    except ValueError as error:
        raise ConfigError(f"stage {error}") from None


def run_design(journal: Journal, design: Design, inputs: Inputs, args: Sequence[Any]) -> Run:
    """`inputs` are `args`, packed. The pages are drawn however the run ends."""
    blueprint, run = design.blueprint, None
    try:
        with journal.step(steps.simulation_name(blueprint)) as step:
            setup = Setup(blueprint, design.config, inputs, design.origin)
            run = Run(design, steps.simulate(journal, step, setup))
            run.update(args)
            run.check()
    finally:
        if journal.folder:
            state, report = (run.state, run.report) if run else (None, None)
            pages.draw(journal, blueprint, design.config, state, report)
    return run


@contextlib.contextmanager
def opened_journal(name: str, config: Config) -> Iterator[Journal]:
    """That of a call from Python, which has a folder only if `gendir` is set."""
    try:
        with Journal.opened(name, config.gendir) as journal:
            yield journal
    except OSError as error:
        if config.gendir is None:
            raise
        raise ConfigError(f"cannot write to gendir: {describe_os_error(error)}") from error
