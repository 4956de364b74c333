"""All that one simulation starts from."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from pir.errors import ConfigError
from pir.flow.options.config import Config
from pir.flow.options.settings import SIMULATION
from pir.flow.simulation.inputs import Image, Inputs
from pir.graph.blueprint import Blueprint
from pir.lang.kernel import Kernel
from tungsten.formats.validate import InvalidNetlist
from tungsten.netlist import Netlist

if TYPE_CHECKING:
    from tungsten.simulation import Outcome, Simulation


class Origin(NamedTuple):
    """What a design was compiled from. A loaded design has none."""

    kernel: Kernel
    params: Mapping[str, Any]


class Setup(NamedTuple):
    blueprint: Blueprint
    config: Config
    inputs: Inputs
    origin: Origin | None = None
    checks_advice: bool = True  # by compiling it, which is not worth it if nobody will read it

    def simulation(self, netlist: Netlist, image: Image, **options: Any) -> "Simulation":
        """Of the design's netlist or a variant of it, on the inputs' image or a copy of that."""
        from tungsten.simulation import Simulation

        options |= self.config.settings().pick(*SIMULATION)
        try:
            return Simulation(netlist, image, self.inputs.words, **options)
        except InvalidNetlist as error:
            message = f"the design of {self.blueprint.kernel} is not valid: {error}"
            raise ConfigError(message) from error

    def rerun(self, netlist: Netlist, depth_factor: int = 1) -> "Outcome":
        """Leaves the inputs as they are."""
        outcome = self.simulation(
            netlist, self.inputs.image.copy(), depth_factor=depth_factor
        ).run()
        if outcome.interrupted:
            raise KeyboardInterrupt
        return outcome
