"""What the diagnosis may ask of whoever ran the design. Each answer costs a call or a compile."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

from pir.diagnose.depths import Cure
from pir.diagnose.finding import Suggestion
from pir.graph.blueprint import Blueprint
from pir.graph.program.nodes import Loc


class Setting(NamedTuple):
    """A number in the kernel that a parameter may set."""

    kind: Literal["par", "depth", "size", "range"]
    loc: Loc
    name: str = ""  # of a memory


class Workshop:
    """This one has no kernel and no simulator at hand."""

    options: Mapping[str, Any] = {}  # those in force
    words: Sequence[int] | None = None  # of the scalar arguments
    can_compile = False

    def cure(self) -> Cure | None:
        """The FIFO depths that the direct call needs."""
        return None

    def ideal_cycles(self) -> int | None:
        """On the ideal network; None if it does not finish there."""
        return None

    def parameters(self, values: set[int]) -> Mapping[str, tuple[int, list[Setting]]]:
        """Of the keyword-only parameters with one of these values, each that is a `par` or a
        depth: its value, and all that it sets."""
        return {}

    def compile(self, suggestions: list[Suggestion], routed: bool) -> Blueprint | None:
        """The design with these changes; None if it does not fit the chip."""
        return None
