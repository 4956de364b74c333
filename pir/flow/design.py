"""A compiled kernel."""

import os
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from pir.errors import CompileError, ConfigError
from pir.flow.config import Config, layered
from pir.flow.design_file import encode_design, read_design
from pir.flow.files import describe_os_error, write_whole
from pir.flow.options import CHIP, LOWERING, ROUTING, SIMULATION
from pir.graph.blueprint import Blueprint, Line, listing_text
from tungsten.formats import values

if TYPE_CHECKING:
    from pir.flow.run import Run

STAGES = ("program", "contexts", "units", "device")
UNITS = ("pcu", "pmu", "dag", "mc")


class Origin(NamedTuple):
    """What a design was compiled from. A loaded design has none."""

    kernel: Any
    params: Mapping[str, Any]


class Design:
    """A kernel compiled for one chip, and for arguments of certain shapes and types."""

    def __init__(self, blueprint: Blueprint, config: Config, origin: Origin | None = None) -> None:
        self.blueprint = blueprint
        self.origin = origin
        self.config = config

    @cached_property
    def resources(self) -> dict[str, int]:
        """The number of units of each kind."""
        kinds: list[str] = [unit.kind for unit in self.blueprint.netlist.units]
        return {kind: kinds.count(kind) for kind in UNITS}

    def run(self, /, *args: Any, config: Config | None = None, **named: Any) -> "Run":
        """Simulates a call, updating arrays in place. `config` sets options of the simulation."""
        from pir.flow.api import run_design

        return run_design(self.with_config(config), self._bound(args, named))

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
        defaults = (self.origin and self.origin.kernel.function.__defaults__) or ()
        known = dict(zip(reversed(names), reversed(defaults), strict=False)) | named
        if missing := [name for name in rest if name not in known]:
            raise CompileError(f"`{missing[0]}` is not given", blueprint.file, blueprint.line)
        return (*args, *map(known.get, rest))

    def with_config(self, config: Config | None) -> "Design":
        """This design with other options, none of which may call for compiling again."""
        if config is None:
            return self
        merged = layered(config, home=self.config)
        for name in (*CHIP, *LOWERING, *ROUTING):
            if getattr(merged, name) != getattr(self.config, name):
                raise ConfigError(f"{name} cannot change once a design is compiled")
        return Design(self.blueprint, merged, self.origin)

    def ir_string(self, stage: str = "program") -> str:
        return listing_text(listing(self.blueprint, stage_named(stage)))

    def encode(self) -> bytes:
        """What `save` writes. Options that name files or ask for output are left out."""
        kept = (*LOWERING, *ROUTING, *SIMULATION)
        given = self.config.given
        return encode_design(self.blueprint, {name: given[name] for name in kept if name in given})

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes every stage to one file, which `pir.load` can run without the kernel's source."""
        try:
            write_whole(Path(path), self.encode())
        except OSError as error:
            raise ConfigError(f"cannot save the design: {describe_os_error(error)}") from error

    def __repr__(self) -> str:
        netlist = self.blueprint.netlist
        units = ", ".join(f"{count} {kind}" for kind, count in self.resources.items())
        return f"<Design {self.blueprint.kernel} on {netlist.arch.name} ({netlist.net}): {units}>"

    def _repr_html_(self) -> str:
        from pir.views.notebook import notebook_html

        return notebook_html(self.blueprint)


def load(path: str | os.PathLike[str]) -> Design:
    """The design that `Design.save` wrote."""
    return Design(*read_design(Path(path)))


def stage_named(name: str) -> str:
    try:
        return values.parse_choice(str(name), STAGES)
    except ValueError as error:
        raise ConfigError(f"stage {error}") from None


def listing(blueprint: Blueprint, stage: str) -> list[Line]:
    from pir.graph.units.text import device_listing, units_listing

    if stage in ("program", "contexts"):
        return blueprint.program if stage == "program" else blueprint.contexts
    return (units_listing if stage == "units" else device_listing)(blueprint.netlist)
