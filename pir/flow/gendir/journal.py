"""Keeps the log and the status of each pass, and says when an earlier result still stands."""

import contextlib
import io
import time
import traceback
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple, TextIO

from pir.flow.files import Content, file_digest
from pir.flow.gendir.folder import STATUS, Folder, json_text, pass_log
from pir.flow.gendir.status import VERSION, PassResult, Status, ending, is_our_fault, read_status
from pir.flow.progress import Bar


class Event(NamedTuple):
    """News of a running app. `output` is the kernel's or the script's, and `note` is ours."""

    kind: Literal["began", "progress", "output", "ended", "note"]
    step: str = ""
    text: str = ""
    result: PassResult | None = None
    log: Path | None = None


Listener = Callable[[Event], None]


@dataclass
class Step:
    """A pass in progress."""

    name: str
    log: TextIO
    result: PassResult

    def say(self, text: str) -> None:
        print(text, file=self.log, flush=True)

    def warn(self, text: str) -> None:
        self.result.warnings.append(text)
        self.say(f"warning: {text}")


class Journal:
    """The passes of one app. Without a folder it writes nothing."""

    def __init__(self, app: str, folder: Folder | None, listener: Listener | None = None) -> None:
        self.folder = folder
        self.listener = listener
        self.map: Callable[..., Iterator[Any]] = map  # over the sections of a design
        self.status = Status(VERSION, app)
        self.earlier = (read_status(folder.root) if folder else None) or Status(VERSION, app)

    @classmethod
    @contextlib.contextmanager
    def opened(
        cls, app: str, root: str | Path | None, listener: Listener | None = None
    ) -> Iterator["Journal"]:
        """The journal of a folder, which stays locked during the block."""
        if root is None:
            with cls(app, None, listener).concluding() as journal:
                yield journal
            return

        def on_wait() -> None:
            if listener:
                listener(Event("note", text=f"waiting for another run in {root}"))

        with (
            Folder.opened(Path(root), on_wait) as folder,
            cls(app, folder, listener).concluding() as journal,
        ):
            yield journal

    @contextlib.contextmanager
    def concluding(self) -> Iterator["Journal"]:
        """Records how the block ends."""
        try:
            yield self
        except BaseException as error:
            self.status.status, self.status.error = ending(error)
            with contextlib.suppress(OSError):  # on a full disk, the first error is the one to tell
                self.save()
            raise
        self.status.status = "passed"
        self.save()

    def tell(self, event: Event) -> None:
        if self.listener:
            self.listener(event)

    def bar(self, step: str) -> Callable[[int, int], None]:
        """What a pass calls as it begins one of so many sections."""
        bar = Bar()
        return lambda *where: self.tell(Event("progress", step, bar.text(*where)))

    def save(self) -> None:
        if self.folder:
            self.folder.write({STATUS: json_text(self.status)})

    def stands(self, result: PassResult | None, key: str, *ignored: str) -> bool:
        """Whether a result passed under this key, and its files are as it left them."""
        if not (self.folder and result and result.status == "passed" and result.key == key):
            return False
        kept = {name: known for name, known in result.outputs.items() if name not in ignored}
        return all(file_digest(self.folder / name) == known for name, known in kept.items())

    def reuse(self, name: str, key: str, *ignored: str) -> bool:
        """Takes over the earlier result of a pass, if it stands."""
        if not self.stands(self.earlier.passes.get(name), key, *ignored):
            return False
        self.status.passes[name] = self.earlier.passes[name]
        self.status.passes[name].reused = True
        self._tell_end(name)
        return True

    def seal(self, result: PassResult, *names: str) -> None:
        """Notes the files without which a result cannot be reused."""
        if self.folder:
            result.outputs |= {name: file_digest(self.folder / name) for name in names}

    def leave(self, step: Step, files: Mapping[str, Content]) -> None:
        """Writes a pass's files."""
        if self.folder:
            self.folder.write(files)
            self.seal(step.result, *files)

    @contextlib.contextmanager
    def step(self, name: str, key: str = "", seconds: float = 0.0) -> Iterator[Step]:
        """Runs a pass, on which `seconds` were spent beforehand."""
        result = self.status.passes[name] = PassResult("running", key)
        self.save()
        self.tell(Event("began", name))
        start = time.perf_counter() - seconds
        try:
            with self._open_log(name) as log:
                step = Step(name, log, result)
                try:
                    yield step
                except BaseException as error:
                    if is_our_fault(error):
                        traceback.print_exception(error, file=log)
                    step.say(ending(error)[1])
                    raise
                step.say(f"{name} passed in {time.perf_counter() - start:.3f} s")
            self.seal(result, pass_log(name))
            result.status = "passed"
        except BaseException as error:
            result.status, result.error = ending(error)
            raise
        finally:
            result.seconds = time.perf_counter() - start
            self._tell_end(name)

    def _open_log(self, name: str) -> TextIO:
        if not self.folder:
            return io.StringIO()
        self.folder.claim([pass_log(name)])
        return (self.folder / pass_log(name)).open("w", encoding="utf-8", errors="replace")

    def _tell_end(self, name: str) -> None:
        log = self.folder / pass_log(name) if self.folder else None
        self.tell(Event("ended", name, result=self.status.passes[name], log=log))
