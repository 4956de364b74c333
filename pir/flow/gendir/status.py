"""`log/status.json`: how each pass of an app ended, and the row that `bin/log` makes of it."""

from pathlib import Path
from typing import Any

import msgspec

from pir.cost.bill import TOTALS
from pir.errors import ConfigError, Deadlock, Error, FitError
from pir.flow.files import describe_os_error
from pir.flow.gendir.folder import STATUS, read_json
from pir.graph.blueprint import UNITS

VERSION = 1
PASSES = ("genpir", "gentst", "runp2p", "runproute", "runhybrid")
OUTCOMES = ("passed", "failed", "unfit", "deadlock", "limit")
STATUSES = (*OUTCOMES, "interrupted", "running")
_FIGURES = ("cycles", *UNITS, "gbps", "peak_gbps", "verdict", *TOTALS)


class PassResult(msgspec.Struct, omit_defaults=True):
    status: str  # one of STATUSES
    key: str = ""  # a digest of all that it depended on; empty if it cannot be reused
    outputs: dict[str, str | None] = {}  # the digest of each file that it left
    reused: bool = False
    seconds: float = 0.0
    error: str = ""
    warnings: list[str] = []
    figures: dict[str, Any] = {}
    findings: list[str] = []  # the diagnosis, in sentences


class Status(msgspec.Struct):
    version: int
    app: str
    status: str = "running"
    error: str = ""
    passes: dict[str, PassResult] = {}
    pages: PassResult | None = None

    @property
    def misused(self) -> bool:
        """Whether a parameter, an option or the script was wrong, rather than the kernel."""
        return self.error.startswith(f"{ConfigError.__name__}:")

    def abandon(self, status: str, error: str) -> None:
        """Ends a run whose process is gone."""
        self.status, self.error = status, error
        for result in self.passes.values():
            if result.status == "running":
                result.status = status

    def row(self) -> dict[str, Any]:
        """A later pass's figures replace an earlier one's."""
        figures = dict.fromkeys(_FIGURES)
        for result in self.passes.values():
            figures |= result.figures
        timed = self.passes | ({"pages": self.pages} if self.pages else {})
        return {
            "app": self.app,
            "status": self.status,
            **figures,
            "error": self.error,
            "passes": {name: result.status for name, result in self.passes.items()},
            "seconds": {name: round(result.seconds, 4) for name, result in timed.items()},
        }


def is_our_fault(error: BaseException) -> bool:
    return not isinstance(error, Error | OSError | MemoryError | KeyboardInterrupt)


def ending(error: BaseException) -> tuple[str, str]:
    """The status and the message with which an exception ends a pass."""
    if is_our_fault(error):
        return "failed", f"internal error: {type(error).__name__}: {error}"
    if isinstance(error, KeyboardInterrupt):
        return "interrupted", "interrupted"
    if isinstance(error, OSError):
        return "failed", describe_os_error(error)
    if isinstance(error, MemoryError):
        return "failed", "out of memory"
    message = f"{type(error).__name__}: {error}"
    if isinstance(error, FitError | Deadlock):
        return "unfit" if isinstance(error, FitError) else "deadlock", message
    run = getattr(error, "run", None)
    return "limit" if run is not None and run.status == "limit" else "failed", message


def read_status(root: Path) -> Status | None:
    status = read_json(root / STATUS, Status)
    return status if status and status.version == VERSION else None
