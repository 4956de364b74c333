"""The direct call: runs a kernel's own lines in Python, with the chip's number types.

The front end goes first. It refuses what the chip could not run, and finds the few `Facts` that
running cannot show, such as the type of a variable that a later line widens.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from traceback import walk_tb
from types import FunctionType
from typing import Any

import numpy as np

from pir.errors import Error, RunError
from pir.graph.program.nodes import Access, Memory, Param, walk
from pir.lang import library, numbers
from pir.lang.direct import runtime
from pir.lang.direct.arrays import Array, NDArray
from pir.lang.direct.races import Marks
from pir.lang.direct.rewrite import FACTS, RUNTIME, rewritten
from pir.lang.direct.scheduler import Scheduler, Wait
from pir.lang.frontend import stage_call
from pir.lang.frontend.sharing import contested_memories
from pir.lang.kernel import FREE_THREADS, Kernel
from pir.lang.traces import LAST_TRACES, TraceBuffer, Traces


class DirectCall:
    """One direct call. What it leaves can be read after `run`, even if that raised.

    `depths` overrides the depth of the FIFOs that are made at a (file, line). After `max_steps`
    FIFO operations the call raises `BudgetError`. A `quiet` call does not print. In a `rehearsal`
    no FIFO is ever full, and each of the scheduler's tasks keeps its history.
    """

    def __init__(
        self,
        kernel: Kernel,
        args: Sequence[Any],
        params: Mapping[str, Any],
        *,
        threads: bool = False,
        depths: Mapping[tuple[str, int], int] | None = None,
        max_steps: int | None = None,
        quiet: bool = False,
        rehearsal: bool = False,
    ) -> None:
        self.kernel = kernel
        self.staged = stage_call(kernel, args, params)
        self.depths = depths or {}
        self.quiet = quiet
        self.traces: Traces = {}
        # There are no cycles, so timestamps only count.
        self.clock: Iterator[int] = itertools.count()
        self.twins: dict[FunctionType, FunctionType] = {}
        program = self.staged.program
        has_fifos = any(
            isinstance(s, Access) and s.memory.space == "fifo" for s in walk(program.body)
        )
        self.scheduler = Scheduler(self, program.name, threads, has_fifos, max_steps)
        self.scheduler.rehearsal = rehearsal
        self._contested = contested_memories(program.body)
        self._tables: dict[library.Table, Array] = {}

    @property
    def waits(self) -> list[Wait]:
        """After a `Deadlock`, what each task was waiting for."""
        return self.scheduler.waits

    def run(self) -> Any:
        staged, values = self.staged, []
        for parameter, given in zip(staged.program.parameters, staged.arguments, strict=True):
            if isinstance(parameter, Param):
                values.append(numbers.cast(numbers.from_word(given.word, given.dtype), given.dtype))
            elif given.array is not None:
                values.append(self.array(parameter, given.array))
        function = rewritten(self.kernel.function, runtime)
        try:
            with np.errstate(all="ignore"):
                main = partial(function, *values, **staged.params, **{FACTS: staged.facts})
                result = self.scheduler.run(main)
                return self._typed(result)
        except NameError as error:
            name = error.name or str(error).split("'")[1]
            unassigned = RunError(f"`{name}` is read before it is assigned")
            raise _located(unassigned, error) from None
        except Error as error:
            _located(error, error)
            raise

    def _typed(self, result: Any) -> Any:
        program = self.staged.program
        items = zip(
            result if program.returns_tuple else [result], program.result_types, strict=False
        )
        values = tuple(numbers.from_word(numbers.to_word(x, dtype), dtype) for x, dtype in items)
        return values if program.returns_tuple else next(iter(values), None)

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


def _located(error: Error, raised: BaseException) -> Error:
    """Gives an error the innermost line of the kernel that `raised` came through."""
    if error.file is None:
        for frame, line in walk_tb(raised.__traceback__):
            if RUNTIME in frame.f_code.co_freevars:
                error.file, error.line = frame.f_code.co_filename, line
    return error


def call_directly(kernel: Kernel, args: Sequence[Any], params: Mapping[str, Any]) -> Any:
    call = DirectCall(kernel, args, params, threads=FREE_THREADS.get())
    LAST_TRACES.set(call.traces)
    return call.run()
