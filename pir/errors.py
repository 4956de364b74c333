"""The errors and warnings that users see."""

from typing import Any


class Error(Exception):
    """The base of every error that a user's kernel, options or data can cause."""

    def __init__(self, message: str, file: str | None = None, line: int | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.file = file
        self.line = line

    def __reduce__(self) -> tuple[Any, ...]:
        """So that it can leave a worker process. Its `run` holds the kernel, and stays behind."""
        return type(self), (self.message, self.file, self.line)

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (self.file, self.line) if part)
        return f"{place}: {self.message}" if place else self.message


class ConfigError(Error):
    """An option, architecture file or saved file is wrong."""


class CompileError(Error):
    """The kernel, or an argument of it, is outside the language."""


class FitError(Error):
    """The design needs more of something than the chip has."""


class RunError(Error):
    """An index was out of range, an `assert` failed, or the cycle limit was reached."""

    run: Any = None  # on the chip, the `Run` up to the error


class Deadlock(Error):
    """Nothing can move, and the kernel has not finished."""

    run: Any = None  # on the chip, the `Run` up to the deadlock


class ParWarning(UserWarning):
    """A dependence keeps a loop from having the `par` that it asks for."""
