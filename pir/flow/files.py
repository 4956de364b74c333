"""Writing files so that a crash, a full disk or a second writer leaves none half-written."""

import contextlib
import hashlib
import os
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

PARTIAL = ".pir-partial"

Content = str | bytes | list[bytes]  # a large file is given in pieces


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only once it is complete.

    It keeps the old file's mode and, where that is allowed, its owners. A link stays a link.
    """
    if path.exists() and not path.is_file():  # a pipe or a device cannot be replaced
        with path.open("wb") as file:
            yield file
        return
    target = Path(os.path.realpath(path))
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f".{target.name[:100]}.{os.getpid()}{PARTIAL}")
    try:
        with partial.open("wb") as file:
            with contextlib.suppress(FileNotFoundError):
                _copy_access(target.stat(), partial)
            yield file
        partial.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        partial.unlink(missing_ok=True)


@contextlib.contextmanager
def keeping_access(paths: Iterable[Path]) -> Iterator[None]:
    """A file that the block removes, and then makes again, gets its mode and owners back."""
    before = {path: path.stat() for path in paths if path.is_file()}
    try:
        yield
    finally:
        for path, old in before.items():
            _copy_access(old, path)


def _copy_access(old: os.stat_result, path: Path) -> None:
    """Only root may give a file away, and some file systems have no modes."""
    for owners in ((-1, old.st_gid), (old.st_uid, -1)):
        with contextlib.suppress(OSError):
            os.chown(path, *owners)
    with contextlib.suppress(OSError):
        path.chmod(stat.S_IMODE(old.st_mode))


def write_whole(path: Path, content: Content) -> None:
    pieces = content.encode(errors="replace") if isinstance(content, str) else content
    with replacing(path) as file:
        file.writelines([pieces] if isinstance(pieces, bytes) else pieces)


def file_digest(path: Path) -> str | None:
    """None if the file cannot be read."""
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return None


def describe_os_error(error: OSError) -> str:
    reason = error.strerror or str(error)
    return f"{error.filename}: {reason}" if error.filename else reason
