"""Keeps two runs from writing to one place. The system frees a lock if its process is killed."""

import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path

from filelock import FileLock, Timeout


@contextlib.contextmanager
def locked(path: Path, on_wait: Callable[[], None] = lambda: None) -> Iterator[None]:
    """Holds the lock file `path`, and leaves none behind."""
    lock = FileLock(path)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        on_wait()
        lock.acquire()
    try:
        yield
    finally:
        path.unlink(missing_ok=True)  # whoever waits for it notices, and makes another
        lock.release()


def is_locked(path: Path) -> bool:
    """A lock that cannot be tried, such as another user's, counts as held."""
    if not path.exists():
        return False
    try:
        with FileLock(path, blocking=False):
            return False
    except OSError:
        return True
