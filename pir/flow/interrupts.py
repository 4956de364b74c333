"""Putting off Ctrl-C while it cannot be answered well."""

import contextlib
import signal
from collections.abc import Iterator


@contextlib.contextmanager
def holding_ctrl_c() -> Iterator[None]:
    """Raises a Ctrl-C as the block ends, also one that a launcher has held back.

    An import that is interrupted may raise something else, or swallow it. The threads and
    processes that the block starts never hear one.
    """
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])
