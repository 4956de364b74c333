"""Stages what a kernel returns."""

from __future__ import annotations

from typing import Any

import numpy as np

from pir.errors import CompileError
from pir.graph.program.nodes import Load, Program
from pir.lang.frontend.arrays.nests import copy_of, for_each
from pir.lang.frontend.arrays.operands import as_operand
from pir.lang.frontend.arrays.views import shape_of
from pir.lang.frontend.memories import load
from pir.lang.frontend.stager import Stager
from pir.lang.frontend.values import View, describe, is_array, is_scalar, type_of


def add_result(s: Stager, program: Program, item: Any) -> None:
    if not (is_scalar(item) or is_array(item) or isinstance(item, np.ndarray)):
        raise CompileError(
            "a kernel returns nothing, a number, an array or a tuple of those, "
            f"not {describe(item)}"
        )
    item = as_operand(s, item)
    if isinstance(item, View) and item.dims:
        shape_of(s, item)
        is_ready = item.is_whole and item.memory.space == "dram"
        memory = (item if is_ready else copy_of(s, item)).memory
        if memory.temporary and not memory.filled:  # returning it reads it
            type = memory.dtype.word
            for_each(
                s,
                item.dims,
                lambda at: s.emit(Load(memory=memory, indices=at, type=type, probe=True)),
            )
        program.returned.append(memory)
        return
    number = load(s, item) if isinstance(item, View) else item
    s.see(number)
    program.returned.append(None)
    program.results.append(s.word(number, type_of(number)))
    program.result_types.append(type_of(number))
