"""Runs one direct call, from its arguments to its result.

The front end goes first. It refuses what the chip could not run, and leaves `Notes` on what
running cannot show, such as the type of a variable that a later line widens.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from traceback import walk_tb
from typing import Any

import numpy as np

from pir.errors import Error, RunError
from pir.graph.program.nodes import Memory, Param
from pir.lang import composed, numbers
from pir.lang.direct import runtime
from pir.lang.direct.arrays import Array
from pir.lang.direct.inliner import NOTES
from pir.lang.direct.plans import plan_for
from pir.lang.direct.rewrite import is_kernel_code, rewritten
from pir.lang.direct.scheduler import Blocked
from pir.lang.direct.state import CallState
from pir.lang.marks import MarkedKernel
from tungsten.number_types import NumberType


class DirectCall(CallState):
    """One direct call. What it leaves can be read after `run`, even if that raised.

    `depths` overrides the depth of the FIFOs that are made at a (file, line). After `max_steps`
    FIFO operations the call raises `BudgetError`. A `quiet` call does not print. In a `rehearsal`
    no FIFO is ever full, and each of the scheduler's tasks keeps its history. With a
    `rounding_seed`, each sum of an array is off by as much as another order could make it.
    """

    def __init__(
        self,
        kernel: MarkedKernel,
        args: Sequence[Any],
        params: Mapping[str, Any],
        *,
        threads: bool = False,
        depths: Mapping[tuple[str, int], int] | None = None,
        max_steps: int | None = None,
        quiet: bool = False,
        rehearsal: bool = False,
        rounding_seed: int | None = None,
    ) -> None:
        self.kernel = kernel
        plan, staged = plan_for(kernel, args, params)
        super().__init__(plan, staged, threads, depths or {}, max_steps, quiet, rounding_seed)
        self.scheduler.rehearsal = rehearsal

    @property
    def waits(self) -> list[Blocked]:
        """After a `Deadlock`, what each task was waiting for."""
        return self.scheduler.waits

    def run(self) -> Any:
        staged, values = self.staged, list[Any]()
        for parameter, given in zip(staged.program.parameters, staged.arguments, strict=True):
            if isinstance(parameter, Param) and parameter.fixed is not None:
                values.append(parameter.fixed)
            elif isinstance(parameter, Param):
                values.append(numbers.cast(numbers.from_word(given.word, given.dtype), given.dtype))
            elif given.array is not None:
                values.append(self.array(parameter, given.array))
        function = rewritten(self.kernel.function, runtime, self.hints)
        try:
            with np.errstate(all="ignore"):
                main = partial(
                    function,
                    *self.kernel.receiver,
                    *values,
                    **staged.params,
                    **{NOTES: staged.notes},
                )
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
        items, types = result if program.returns_tuple else [result], iter(program.result_types)
        values = tuple(
            _as_array(item, memory) if memory else _as_number(item, next(types))
            for item, memory in zip(items, program.returned, strict=False)
        )
        return values if program.returns_tuple else next(iter(values), None)


def _as_number(item: Any, dtype: NumberType) -> Any:
    number = item.load(()) if isinstance(item, Array) else np.asarray(item)[()]
    return numbers.from_word(numbers.to_word(number, dtype), dtype)


def _as_array(item: Any, memory: Memory) -> Any:
    """A number stands for an array that is full of it, if another path would have given one."""
    result = Array(memory.name, np.empty(memory.shape, memory.dtype.numpy))
    result.scatter(..., item)
    return result.data


def _located(error: Error, raised: BaseException) -> Error:
    """Gives an error the innermost line of the kernel that `raised` came through."""
    if error.file is None:
        for frame, line in walk_tb(raised.__traceback__):
            if is_kernel_code(frame.f_code) and frame.f_code.co_filename != composed.__file__:
                error.file, error.line = frame.f_code.co_filename, line
    return error
