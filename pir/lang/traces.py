"""Trace buffers, in the form that both the direct call and a run on the chip give."""

from __future__ import annotations

from contextvars import ContextVar
from typing import Any

Key = str | int


class TraceBuffer(list[Any]):
    """A buffer's entries, in program order. `dropped` counts those that found it full."""

    dropped = 0

    def add(self, entry: Any, size: int) -> None:
        if len(self) < size:
            self.append(entry)
        else:
            self.dropped += 1


Traces = dict[tuple[Any, Any, Key], TraceBuffer]  # by (x, y, key)

LAST_TRACES: ContextVar[Traces] = ContextVar("last_traces")


def traces() -> Traces:
    """The trace buffers of the last direct call, as `Run.traces` has those of the chip.

    x and y come from the `at` of the task that traced, and are None if it has none.
    """
    return LAST_TRACES.get({})
