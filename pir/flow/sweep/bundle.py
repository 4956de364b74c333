"""The user's files, carried to workers that share no disk with the sweep."""

import contextlib
import importlib
import os
import sys
import tempfile
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pir.errors import ConfigError
from pir.flow.sweep.helpers import helper_files, loaded_helpers

MOST_BYTES = 256 << 20


@dataclass(frozen=True, repr=False)
class Bundle:
    cwd: str
    files: dict[str, bytes]  # by absolute path
    helpers: dict[str, list[str]]  # as `helper_files` gives them
    places: dict[str, str]  # the absolute path for each parameter that starts with / or ~

    @classmethod
    def gather(cls, app_files: Sequence[str], parameters: Iterable[object]) -> "Bundle":
        """The apps' files, the helpers that are loaded, and what their parameters name."""
        texts: dict[str, None] = {}
        _map_paths(list(parameters), texts.setdefault)
        named = {text: os.path.abspath(os.path.expanduser(text)) for text in texts if text}
        named = {text: path for text, path in named.items() if path.strip("/")}
        helpers = helper_files() if app_files else {}
        sources = [os.path.join(folder, name) for folder in helpers for name in helpers[folder]]
        files = _read_all([*app_files, *sources, *named.values()])
        places = {
            text: path + "/" * text.endswith("/")
            for text, path in named.items()
            if text.startswith(("/", "~")) and os.path.exists(path)
        }
        return cls(os.getcwd(), files, helpers, places)

    @contextlib.contextmanager
    def unpacked(self) -> Iterator[str]:
        """Gives the prefix under which the files are; it is empty if they are here already."""
        with contextlib.ExitStack() as stack:
            prefix = ""
            if not (os.path.isdir(self.cwd) and all(self._is_at(n, n) for n in self.files)):
                prefix = os.path.realpath(stack.enter_context(tempfile.TemporaryDirectory()))
                for name, content in self.files.items():
                    Path(prefix + name).parent.mkdir(parents=True, exist_ok=True)
                    Path(prefix + name).write_bytes(content)
                os.makedirs(prefix + self.cwd, exist_ok=True)
            stack.enter_context(contextlib.chdir(prefix + self.cwd))
            self._forget(sys.path, set(sys.modules))
            stack.callback(self._forget, list(sys.path), set(sys.modules))
            sys.path[:0] = [prefix + each for each in self.helpers if not self._is_on_path(each)]
            yield prefix

    def moved(self, value: Any, prefix: str) -> Any:
        """A parameter, with the paths in it leading to the unpacked files."""
        return _map_paths(value, lambda text: self.places.get(text) and prefix + self.places[text])

    def _is_at(self, name: str, path: str) -> bool:
        try:
            return Path(path).read_bytes() == self.files.get(name)
        except OSError:
            return False

    def _is_on_path(self, folder: str) -> bool:
        """The worker's own copy of a folder of helpers is better, since it has their data too."""
        join = os.path.join
        return any(
            all(self._is_at(join(folder, name), join(own, name)) for name in self.helpers[folder])
            for own in sys.path
        )

    def _forget(self, search_path: list[str], earlier: Collection[str]) -> None:
        """A worker outlives a sweep, and the next one may find its helpers edited."""
        sys.path[:] = search_path
        importlib.invalidate_caches()
        for name, file in loaded_helpers().items():
            if name not in earlier or str(file) in self.files:
                del sys.modules[name]
                package, _, child = name.rpartition(".")  # a namespace package stays
                getattr(sys.modules.get(package), "__dict__", {}).pop(child, None)


def _map_paths(value: Any, change: Callable[[str], str | None]) -> Any:
    """Replaces each string or path in a value for which `change` gives another."""
    if isinstance(value, str | Path) and (text := change(str(value))):
        return Path(text) if isinstance(value, Path) else text
    if type(value) in (list, tuple):
        return type(value)(_map_paths(each, change) for each in value)
    if type(value) is dict:
        return {key: _map_paths(each, change) for key, each in value.items()}
    return value


def _read_all(paths: Iterable[str]) -> dict[str, bytes]:
    """The files at or below these paths."""
    sizes, total = dict[str, int](), 0
    for path in paths:
        for file in _files_at(path):
            if file not in sizes and os.path.isfile(file):
                total += sizes.setdefault(file, os.path.getsize(file))
            if total > MOST_BYTES:
                message = f"with this, the app's files take over {MOST_BYTES >> 20} MiB"
                raise ConfigError(f"{message}, too much to send", path)
    return {file: Path(file).read_bytes() for file in sizes}


def _files_at(path: str) -> Iterator[str]:
    yield path
    for folder, _, names in os.walk(path, followlinks=True) if os.path.isdir(path) else ():
        yield from (os.path.join(folder, name) for name in names)
