"""Keeps Python's cycle collector from walking a large design again and again as it is worked on."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_OBJECTS_PER_COLLECTION = 200_000  # the default of 700 costs a third of a large compilation


@contextmanager
def collecting_rarely() -> Iterator[None]:
    before = gc.get_threshold()
    if not 0 < before[0] < _OBJECTS_PER_COLLECTION:  # the user's own choice, or another thread's
        yield
        return
    gc.set_threshold(_OBJECTS_PER_COLLECTION, *before[1:])
    try:
        yield
    finally:
        gc.set_threshold(*before)
