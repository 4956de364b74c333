"""Spreads the sections of a long design over the cores. Forks are given their work, not a copy."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import Any

_FEWEST_ITEMS = 8
_MOST_WORKERS = 2  # each adds to the peak of memory

_work: Callable[[int], Any]  # in a fork


def forked_map(function: Callable[[Any], Any], items: Sequence[Any]) -> Iterator[Any]:
    """`map`, for a function whose only effect is its result."""
    workers = min(os.cpu_count() or 1, _MOST_WORKERS)
    if len(items) < _FEWEST_ITEMS or workers == 1:
        yield from map(function, items)
        return
    context = multiprocessing.get_context("fork")
    pool = ProcessPoolExecutor(workers, context, _begin, (lambda n: function(items[n]),))
    try:
        yield from pool.map(_do, range(len(items)))
    finally:
        pool.shutdown(cancel_futures=True)


def _begin(work: Callable[[int], Any]) -> None:
    global _work
    _work = work
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers it
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _do(number: int) -> Any:
    return _work(number)


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os._exit(1)
