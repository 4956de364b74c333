"""What the checker finds."""

from typing import NamedTuple

from tungsten.netlist import Context, Link, Unit


class Problem(NamedTuple):
    message: str
    file: str
    line: int

    def __str__(self) -> str:
        return f"{self.message} ({self.file}:{self.line})" if self.file else self.message


def problem(subject: Unit | Context | Link, fault: str) -> Problem:
    """A sentence about `subject`, at its source line."""
    if isinstance(subject, Link):
        name = f"link {subject.id}"
    elif isinstance(subject, Unit):
        name = f"{subject.kind.upper()} {subject.name}"
    else:
        name = f"context {subject.name}"
    return Problem(f"{name} {fault}", subject.file, subject.line)
