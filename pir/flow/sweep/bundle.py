"""The user's files, carried to workers that share no disk with the sweep."""

import contextlib
import os
import sys
import sysconfig
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from pir.errors import ConfigError
from pir.flow.harness.registry import APPS_FOLDER

MOST_BYTES = 256 << 20


@dataclass(frozen=True)
class Bundle:
    cwd: str
    files: dict[str, bytes]  # by absolute path

    @classmethod
    def gather(cls, app_file: str, parameters: Iterable[object]) -> "Bundle":
        """An app's file, the neighbours that it has imported, and what its parameters name."""
        file = Path(app_file).resolve()
        paths = [] if file.parent == APPS_FOLDER else [file, *_imported_from(file.parent)]
        for value in parameters:
            if isinstance(value, str | Path) and os.path.exists(value):
                named = Path(os.path.abspath(value))
                paths += [path for path in (named, *sorted(named.rglob("*"))) if path.is_file()]
        if sum(path.stat().st_size for path in paths) > MOST_BYTES:
            raise ConfigError(f"the app's files take over {MOST_BYTES >> 20} MiB, too much to send")
        return cls(os.getcwd(), {str(path): path.read_bytes() for path in paths})

    @contextlib.contextmanager
    def unpacked(self) -> Iterator[str]:
        """Gives the prefix under which the files are; it is empty if they are here already."""
        with contextlib.ExitStack() as stack:
            prefix = ""
            if not self._is_here():
                prefix = os.path.realpath(stack.enter_context(tempfile.TemporaryDirectory()))
                for name, content in self.files.items():
                    Path(prefix + name).parent.mkdir(parents=True, exist_ok=True)
                    Path(prefix + name).write_bytes(content)
                os.makedirs(prefix + self.cwd, exist_ok=True)
            stack.enter_context(contextlib.chdir(prefix + self.cwd))
            stack.callback(self._forget, prefix, list(sys.path))
            yield prefix

    def holds(self, path: str) -> bool:
        return any(Path(name).is_relative_to(path) for name in self.files)

    def _is_here(self) -> bool:
        try:
            same = all(Path(name).read_bytes() == content for name, content in self.files.items())
        except OSError:
            return False
        return same and os.path.isdir(self.cwd)

    def _forget(self, prefix: str, search_path: list[str]) -> None:
        """A worker outlives a sweep, and the next one may bring these files edited."""
        sys.path[:] = search_path
        for name, file in _module_files():
            if file.removeprefix(prefix) in self.files and not name.startswith("__"):
                del sys.modules[name]


def _module_files() -> list[tuple[str, str]]:
    files = [
        (name, getattr(module, "__file__", None)) for name, module in list(sys.modules.items())
    ]
    return [(name, file) for name, file in files if isinstance(file, str)]


def _imported_from(folder: Path) -> list[Path]:
    installed = [sysconfig.get_path(kind) for kind in ("stdlib", "purelib", "platlib")]
    found = []
    for name, file in _module_files():
        path = Path(file)
        ours = name.partition(".")[0] in ("pir", "pir_apps", "tungsten")
        # Only what an import finds through the folder itself, and no other script that is in it.
        stem = folder.joinpath(*name.split("."))
        neighbour = path in (stem.with_suffix(".py"), stem / "__init__.py")
        if neighbour and not ours and not any(map(path.is_relative_to, installed)):
            found.append(path)
    return sorted(found)
