"""How a verifier says that a graph is broken."""

from pir.graph.program.nodes import Loc


class InvalidGraphError(AssertionError):
    """A graph breaks an invariant: a fault of the compiler, not of the kernel."""


def require(holds: bool, problem: str, loc: Loc) -> None:
    if not holds:
        raise InvalidGraphError(f"{loc.file}:{loc.line}: {problem}")
