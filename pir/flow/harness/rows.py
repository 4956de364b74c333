"""Finds the generated folders below a folder, and gives each its row."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from pir.errors import ConfigError
from pir.flow.gendir.folder import LOCK, STATUS
from pir.flow.gendir.status import VERSION, Status, read_status
from pir.flow.harness.registry import natural_order
from pir.flow.locks import is_locked

_DEEPEST_SEARCH = 3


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
