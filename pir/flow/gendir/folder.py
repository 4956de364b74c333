"""The generated folder: where its files are, and which of them are ours to remove."""

import contextlib
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import TypeVar

import msgspec

from pir.flow.files import PARTIAL, Content, keeping_access, write_whole
from pir.flow.locks import locked

STATUS = "log/status.json"
WHAT_IF = "log/what_if.log"
VIRTUAL_DESIGN = "pir/out/virtual.pir"
ROUTED_DESIGN = "pir/out/routed.pir"
SCRIPT = "tungsten/script"
ANNOTATE = "tungsten/bin/annotate.py"
SIMULATED_DESIGN = "tungsten/design.pir"
INPUTS = "tungsten/inputs.npz"
EXPECTED = "tungsten/expected.npz"
LAYOUTS = "tungsten/layout"  # how those of all sections begin
LAYOUT = f"{LAYOUTS}.json"
LOGS = "tungsten/logs"
STATE = "tungsten/logs/state.json"
REPORT = "tungsten/logs/report.json"
GSIM = "pir/out/dot/gsim.html"
LOCK = ".pir-lock"
_LEDGER = ".pir-files.json"

T = TypeVar("T")


class _Ledger(msgspec.Struct):
    version: int
    files: list[str]


def pass_log(name: str) -> str:
    return f"log/{name}.log"


def read_json(path: Path, kind: type[T]) -> T | None:
    """None unless the file is there and whole."""
    try:
        return msgspec.json.decode(path.read_bytes(), type=kind)
    except (OSError, msgspec.DecodeError, UnicodeError):
        return None


def json_text(value: object) -> bytes:
    return msgspec.json.format(msgspec.json.encode(value), indent=1) + b"\n"


class Folder:
    """A generated folder, locked for one writer.

    A file's name enters the ledger before the file is made, and only files in the ledger are ever
    removed.
    """

    def __init__(self, root: Path) -> None:
        self.root = root
        ledger = read_json(root / _LEDGER, _Ledger)
        names = ledger.files if ledger else []
        self._ours = {n for n in names if not os.path.isabs(n) and ".." not in Path(n).parts}

    @classmethod
    @contextlib.contextmanager
    def opened(cls, root: Path, on_wait: Callable[[], None] = lambda: None) -> Iterator["Folder"]:
        with locked(root / LOCK, on_wait):
            folder = cls(root)
            folder._remove_partials()
            with keeping_access([*map(root.joinpath, folder._ours), *(root / LOGS).glob("*")]):
                yield folder

    def __truediv__(self, name: str) -> Path:
        return self.root / name

    def claim(self, names: Iterable[str]) -> None:
        """Enters files that are about to be written."""
        if new := set(names) - self._ours:
            self._ours |= new
            self._save_ledger()

    def write(self, files: Mapping[str, Content]) -> None:
        self.claim(files)
        for name, content in files.items():
            write_whole(self / name, content)

    def write_once(self, name: str, content: str) -> None:
        """Makes a file that is the user's from then on: it is never replaced or removed."""
        if not os.path.lexists(self / name):
            write_whole(self / name, content)

    def clear(self, *prefixes: str, sparing: str = "") -> None:
        """Removes our files whose names begin with each prefix, in turn."""
        before = len(self._ours)
        for prefix in prefixes:
            for name in sorted(name for name in self._ours - {sparing} if name.startswith(prefix)):
                (self / name).unlink(missing_ok=True)
                self._ours.remove(name)
        if len(self._ours) < before:
            self._save_ledger()

    def _save_ledger(self) -> None:
        write_whole(self / _LEDGER, json_text(_Ledger(1, sorted(self._ours))))

    def _remove_partials(self) -> None:
        """Removes what a killed writer left."""
        for parent in {(self / name).parent for name in [*self._ours, _LEDGER, SCRIPT]}:
            for path in parent.glob(f".*{PARTIAL}"):
                path.unlink(missing_ok=True)
