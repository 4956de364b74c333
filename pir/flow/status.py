"""`log/status.json`: how each pass of an app ended, and the row that `bin/log` makes of it."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import msgspec

from pir.errors import ConfigError, Deadlock, Error, FitError
from pir.flow.design import UNITS
from pir.flow.files import describe_os_error, is_locked
from pir.flow.folder import LOCK, STATUS, read_json
from pir.flow.registry import natural_order

VERSION = 1
PASSES = ("genpir", "gentst", "runp2p", "runproute", "runhybrid")
_FIGURES = ("cycles", *UNITS, "gbps", "peak_gbps", "verdict")
_DEEPEST_SEARCH = 3


class PassResult(msgspec.Struct, omit_defaults=True):
    status: str  # running, passed, failed, unfit, deadlock, limit or interrupted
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


def collect(folders: Iterable[Path]) -> list[dict[str, Any]]:
    """A row for each generated folder at or below these."""
    roots: dict[Path, Path] = {}
    for folder in folders:
        if not folder.is_dir():
            raise ConfigError("no such folder", str(folder))
        found = sorted(_roots_below(folder, _DEEPEST_SEARCH), key=lambda p: natural_order(str(p)))
        if not found:
            raise ConfigError("no app has been run in this folder", str(folder))
        roots |= {root.resolve(): root for root in found}
    return [_settled(root).row() | {"gendir": str(root)} for root in roots.values()]


def _roots_below(folder: Path, depth: int) -> list[Path]:
    if (folder / STATUS).is_file() or (folder / LOCK).is_file():
        return [folder]
    below = [child for child in folder.iterdir() if child.is_dir()] if depth else []
    return [root for child in below for root in _roots_below(child, depth - 1)]


def _settled(root: Path) -> Status:
    """The folder's status, allowing for a run that was killed."""
    status = read_status(root) or Status(VERSION, root.resolve().name)
    if status.status == "running" and not is_locked(root / LOCK):
        status.abandon("interrupted", "the run was killed")
    return status
