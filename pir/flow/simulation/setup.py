"""All that one simulation starts from."""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from pir.errors import ConfigError
from pir.flow.options.config import Config
from pir.flow.options.settings import SIMULATION
from pir.flow.simulation.inputs import Image, Inputs
from pir.graph.blueprint import Blueprint
from pir.graph.counts import expected_counts
from pir.lang.kernel import Kernel
from tungsten.formats.validate import InvalidNetlist
from tungsten.netlist import Netlist

if TYPE_CHECKING:
    from tungsten.simulation import Outcome, Simulation
    from tungsten.turns import Turns

Runnable: TypeAlias = "Simulation | Turns"
Change = Callable[[Netlist], Netlist]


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

    def simulation(self, image: Image, change: Change | None = None, **options: Any) -> "Runnable":
        """Of the design or a variant of it, on the inputs' image or a copy of that."""
        from tungsten.simulation import Simulation
        from tungsten.turns import Turns

        sections, words = self.blueprint.sections, self.inputs.words
        netlists = [change(each.netlist) if change else each.netlist for each in sections]
        options |= self.config.settings().pick(*SIMULATION)

        def expected(section: int, words: Sequence[int]) -> dict[int, int]:
            return {} if change else expected_counts(sections[section].counts, words)

        try:
            if self.blueprint.later:
                return Turns(netlists, image, words, expected=expected, **options)
            return Simulation(netlists[0], image, words, expected=expected(0, words), **options)
        except InvalidNetlist as error:
            message = f"the design of {self.blueprint.kernel} is not valid: {error}"
            raise ConfigError(message) from error

    def rerun(self, change: Change = lambda netlist: netlist, depth_factor: int = 1) -> "Outcome":
        """Leaves the inputs as they are."""
        outcome = self.simulation(self.inputs.image.copy(), change, depth_factor=depth_factor).run()
        if outcome.interrupted:
            raise KeyboardInterrupt
        return outcome
