"""What the tasks of one direct call share: its scheduler, memories and traces."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from pir.graph.program.nodes import Memory
from pir.lang import library
from pir.lang.direct.arrays import Array, NDArray
from pir.lang.direct.plans import Plan
from pir.lang.direct.races import Marks
from pir.lang.direct.scheduler import Scheduler
from pir.lang.frontend.staging import Staged
from pir.lang.traces import TraceBuffer, Traces


class CallState:
    def __init__(
        self,
        plan: Plan,
        staged: Staged,
        threads: bool,
        depths: Mapping[tuple[str, int], int],
        max_steps: int | None,
        quiet: bool,
        rounding_seed: int | None,
    ) -> None:
        self.staged = staged
        self.depths = depths
        self.quiet = quiet
        self.rounding = None if rounding_seed is None else np.random.default_rng(rounding_seed)
        self.traces: Traces = {}
        # There are no cycles, so timestamps only count.
        self.clock: Iterator[int] = itertools.count()
        self.hints, self._contested = plan.hints, plan.contested
        self.scheduler = Scheduler(self, staged.program.name, threads, plan.has_fifos, max_steps)
        self._tables: dict[library.Table, Array] = {}

    def array(self, memory: Memory, data: NDArray, written: NDArray | None = None) -> Array:
        marks = Marks.fresh(self.scheduler, memory.shape) if memory in self._contested else None
        return Array(memory.name, data, written, marks)

    def table(self, table: library.Table) -> Array:
        if table not in self._tables:
            self._tables[table] = Array(self.staged.table_names.get(table, "lut"), table.array)
        return self._tables[table]

    def trace(self, tracer: library.Tracer, entry: Any) -> None:
        x, y = self.scheduler.current.at or (None, None)
        self.traces.setdefault((x, y, tracer.key), TraceBuffer()).add(entry, tracer.buffer_size)
