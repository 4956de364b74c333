"""Modules' logs: a line for each event, streamed in constant memory with one file open at most."""

import re
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, TextIO

import numpy as np

from tungsten.module import Component
from tungsten.modules.context.context import Context
from tungsten.runtime.native import NEVER, signed_word
from tungsten.runtime.probe import Probe

BUFFER_CHARACTERS = 1 << 21  # over all logs together
MANIFEST = ".written"  # lists the files of the last run, which the next one may remove


class Window(NamedTuple):
    """The cycles `start` to `stop`, both included."""

    start: int = 0
    stop: int = NEVER

    def holds(self, cycle: int) -> bool:
        return self.start <= cycle <= self.stop

    def since(self, origin: int) -> "Window":
        """The same cycles, for a turn of a section that counts from `origin`."""
        return Window(max(0, self.start - origin), self.stop - origin)


def _as_float(word: int) -> str:
    return str(np.uint32(word).view(np.float32))


def _as_likeliest(word: int) -> str:
    """Words have no type. One that would be a float of a usual size probably is one."""
    return _as_float(word) if 0x2B800000 <= word & 0x7FFFFFFF < 0x53800000 else _as_signed(word)


def _as_signed(word: int) -> str:
    return str(signed_word(word))


WORD_FORMATS: dict[str, Callable[[int], str]] = {
    "auto": _as_likeliest,
    "i32": _as_signed,
    "u32": str,
    "f32": _as_float,
    "hex": "0x{:08x}".format,
}


def file_name(module: str) -> str:
    """A log's file name. A name that could leave the folder, or is too long, is made safe."""
    safe = re.sub(r"[^\w.\[\]=+,@-]", "_", module).lstrip(".")[:50]
    if safe != module:
        safe += f"-{zlib.crc32(module.encode(errors='replace')):08x}"
    return f"{safe}.log"


class LogFolder:
    """The folder of a run's logs and timelines. It clears away those of the run before."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.manifest = path / MANIFEST
        if self.manifest.is_file():
            for name in self.manifest.read_text(encoding="utf-8", errors="replace").splitlines():
                if name == Path(name).name and (path / name).is_file():
                    (path / name).unlink()
            self.manifest.unlink()

    def create(self, name: str) -> Path:
        self.path.mkdir(parents=True, exist_ok=True)
        with self.manifest.open("a", encoding="utf-8") as manifest:
            manifest.write(f"{name}\n")
        (self.path / name).write_bytes(b"")
        return self.path / name


class FileLogs:
    """Writes `<module>.log` files."""

    def __init__(self, folder: LogFolder, modules: list[str]) -> None:
        self.paths = {module: folder.create(file_name(module)) for module in modules}
        self.waiting: dict[str, list[str]] = {}
        self.size = 0

    def write(self, module: str, cycle: int, text: str) -> None:
        line = f"{cycle} {text}\n"
        self.waiting.setdefault(module, []).append(line)
        self.size += len(line)
        if self.size > BUFFER_CHARACTERS:
            self.flush()

    def flush(self) -> None:
        waiting, self.waiting, self.size = self.waiting, {}, 0
        for module, lines in waiting.items():
            with self.paths[module].open("a", encoding="utf-8") as file:
                file.writelines(lines)


class StreamLogs:
    """Writes all logs to one stream, with the module's name on each line."""

    def __init__(self, stream: TextIO) -> None:
        self.stream = stream

    def write(self, module: str, cycle: int, text: str) -> None:
        self.stream.write(f"{cycle} {module} {text}\n")

    def flush(self) -> None:
        self.stream.flush()


class Logger(Probe):
    """Logs one component: a link's elements, a context's registers, or any module's notes."""

    def __init__(
        self,
        component: Component,
        logs: FileLogs | StreamLogs,
        windows: list[Window],
        style: str,
        origin: int = 0,
    ) -> None:
        self.component, self.logs, self.origin = component, logs, origin
        self.windows = [window.since(origin) for window in windows]
        self.start = min(window.start for window in self.windows)
        self.show = WORD_FORMATS[style]

    def wants(self, now: int) -> bool:
        return any(window.holds(now) for window in self.windows)

    def noted(self, now: int, text: str) -> None:
        if self.wants(now):
            self.logs.write(self.component.name, self.origin + now, text)

    def sent(self, now: int, words: list[int], mask: int) -> None:
        if not self.wants(now):
            return
        if len(words) > 1:
            text = " ".join(self.show(w) if mask >> n & 1 else "-" for n, w in enumerate(words))
        else:
            text = self.show(words[0]) + ("" if mask == 1 else f" mask={mask:#x}")
        self.noted(now, text)

    def fired(self, now: int) -> None:
        if not (isinstance(self.component, Context) and self.wants(now)):
            return
        if not self.component.runs_ops:
            self.noted(now, "turn back")
            return
        fields = ["fire"]
        for name, words in self.component.snapshot().items():
            text = " ".join(map(self.show, words))
            fields.append(f"{name}=[{text}]" if len(words) > 1 else f"{name}={text}")
        self.noted(now, " ".join(fields))
