"""Stages calls of the `pir` library, and of the built-ins that mean something on the chip."""

from __future__ import annotations

import ast
import inspect
import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from pir.errors import CompileError, FitError
from pir.graph.program.build import MASK
from pir.graph.program.nodes import ALL_LANES, Alloc, Load, Memory, Store
from pir.lang import library
from pir.lang.frontend import iterators, memories
from pir.lang.frontend.arrays.copies import COPY_PAR, copy
from pir.lang.frontend.arrays.nests import count
from pir.lang.frontend.python_calls import in_python
from pir.lang.frontend.stager import Stager
from pir.lang.frontend.values import (
    Either,
    LoopRange,
    Queue,
    Scalar,
    View,
    describe,
    run_time_part,
)
from pir.lang.frontend.walk import messages, tasks
from pir.lang.limits import MAX_ELEMENTS, MAX_PAR
from pir.lang.notes import CallResult
from tungsten.number_types import F32, I32, U32

_HOW_TO_FIX_EARLY = (
    "; make it a keyword-only parameter, or compute it from those outside run-time loops"
)


def call(
    s: Stager, function: Any, args: Sequence[Any], keywords: dict[str, Any], node: ast.Call
) -> Any:
    """The result of a call, or `NotImplemented` if it is not one of those staged here."""
    if _is_debugger(function):
        return None
    handler = _HANDLERS.get(function) if isinstance(function, Hashable) else None
    if handler is None:
        return NotImplemented
    if function in (enumerate, zip):
        return in_python(handler, s, node, *args, **keywords)
    if function not in (range, len, reversed):
        signature = _PRINT if function is print else inspect.signature(function)
        try:
            bound = signature.bind(*args, **keywords)
        except TypeError as error:
            raise CompileError(f"{function.__name__}(): {error}") from None
        args, keywords = bound.args, bound.kwargs
    elif keywords:
        raise CompileError(
            f"{function.__name__}() takes no keyword; for `par` or `sequential`, use pir.range"
        )
    return handler(s, node, *args, **keywords)


def _is_debugger(function: Any) -> bool:
    return function is breakpoint or getattr(function, "__name__", "") == "set_trace"


def _count(value: Any, role: str, least: int) -> int:
    if isinstance(value, np.floating) and value.is_integer():
        value = int(value)
    if not isinstance(value, int | np.integer):
        advice = _HOW_TO_FIX_EARLY if isinstance(value, Scalar) else ""
        raise CompileError(f"{role} must be a compile-time integer, not {describe(value)}{advice}")
    if value < least:
        raise CompileError(f"{role} must be at least {least}, not {value}")
    if value > MASK:
        raise CompileError(f"{role} overflows: it does not fit in 32 bits")
    return int(value)


def _par(value: Any) -> int:
    if isinstance(value, str):
        if value != "lanes":
            raise CompileError(f'`par` must be a compile-time integer or "lanes", not {value!r}')
        return ALL_LANES
    par = _count(value, "`par`", 1)
    if par > MAX_PAR:
        raise CompileError(f"`par` may be at most {MAX_PAR:,}, not {par:,}; reduce it")
    return par


def _chip_range(
    s: Stager, _: ast.Call, *bounds: Any, par: Any = 1, sequential: Any = False
) -> LoopRange:
    return replace(iterators.loop_range(s, bounds), par=_par(par), sequential=bool(sequential))


def _len(s: Stager, _: ast.Call, *args: Any) -> Any:
    view = memories.as_view(s, args[0]) if len(args) == 1 else None
    view = view.sample if isinstance(view, Either) else view
    if isinstance(view, View) and view.dims:
        return count(s, view.dims[0])
    if isinstance(view, Queue):
        raise CompileError("a FIFO's length depends on timing; count what is put in a variable")
    if isinstance(view, Scalar | LoopRange):
        raise CompileError(f"{describe(view)} has no length in a kernel")
    return NotImplemented


def _allocate(s: Stager, node: ast.Call, memory: Memory) -> Memory:
    if (size := math.prod(memory.shape)) > MAX_ELEMENTS:
        raise FitError(
            f"this pir.{memory.space} has {size:,} elements, {size - MAX_ELEMENTS:,} over the "
            f"limit of {MAX_ELEMENTS:,} for on-chip memory; reduce its size"
        )
    s.notes.memories[id(node)] = memory
    s.emit(Alloc(memory=memory))
    return memory


def _sram(s: Stager, node: ast.Call, dtype: Any, *shape: Any) -> View:
    if len(shape) == 1 and isinstance(shape[0], tuple | list):
        shape = tuple(shape[0])
    name = library.dtype_named(dtype)
    if not shape:
        raise CompileError("a scratchpad needs a shape, as in pir.sram(pir.f32, 64)")
    sizes = tuple(_count(size, "the size of a scratchpad", 0) for size in shape)
    memory = Memory(name="", space="sram", dtype=name, shape=sizes, loc=s.loc)
    view = memories.whole(_allocate(s, node, memory))
    return s.switchboard.declare(view, (s.notes, id(node)), s.regions)


def _lut(s: Stager, node: ast.Call, array: Any) -> View:
    if (found := run_time_part(array)) is not None:
        raise CompileError(
            f"pir.lut takes compile-time values, not {describe(found)}; copy it to a pir.sram, or "
            "pass the array as a keyword-only parameter"
        )
    table = array if isinstance(array, library.Table) else library.lut(array)
    s.notes.results[id(node)] = CallResult([], table)
    view: View = memories.as_view(s, table)
    return view


def _copy(s: Stager, node: ast.Call, dst: Any, src: Any, par: Any = COPY_PAR) -> None:
    dst = memories.as_view(s, dst)
    if not isinstance(dst, View | Either | np.ndarray):
        raise CompileError(f"pir.copy writes to a memory or a slice of one, not {describe(dst)}")
    sliced = [isinstance(arg, ast.Subscript) for arg in (*node.args, None, None)]
    copy(s, dst, src, _par(par), node, (sliced[0], sliced[1]))


def _fifo(s: Stager, node: ast.Call, dtype: Any, depth: Any) -> Queue:
    shape = (_count(depth, "the depth of a FIFO", 1),)
    memory = Memory(name="", space="fifo", dtype=library.dtype_named(dtype), shape=shape, loc=s.loc)
    s.notes.readers[id(node)] = s.reader_lists[memory] = []
    return Queue(_allocate(s, node, memory))


def _put(s: Stager, _: ast.Call, queue: Queue, value: Any) -> None:
    s.emit(Store(memory=queue.memory, value=s.word(value, queue.memory.dtype)))


def _get(s: Stager, node: ast.Call, queue: Queue, peek: bool = False) -> Scalar:
    load = s.emit(Load(memory=queue.memory, type=queue.memory.dtype.word, peek=peek))
    s.notes.readers[id(node)] = s.reader_lists[load] = []
    return Scalar(load, load.type)


_PRINT = inspect.signature(lambda *values, sep=None, end=None, file=None, flush=False: None)
_HANDLERS: dict[Hashable, Callable[..., Any]] = {
    range: iterators.plain_range,
    reversed: iterators.backwards,
    len: _len,
    zip: iterators.zipped,
    enumerate: iterators.numbered,
    print: lambda s, _, *values, **options: messages.stage_print(s, *values, **options),
    library.range: _chip_range,
    library.sram: _sram,
    library.lut: _lut,
    library.copy: _copy,
    library.fifo: _fifo,
    library.parallel: lambda s, node, *given: tasks.stage_parallel(s, node, given),
    library.Fifo.put: _put,
    library.Fifo.get: _get,
    library.Fifo.peek: partial(_get, peek=True),
    library.Tracer.trace_string: lambda s, _, *args: messages.trace_string(s, *args),
    library.Tracer.trace_u32: lambda s, _, t, value: messages.trace_number(s, t, value, U32),
    library.Tracer.trace_i32: lambda s, _, t, value: messages.trace_number(s, t, value, I32),
    library.Tracer.trace_f32: lambda s, _, t, value: messages.trace_number(s, t, value, F32),
    library.Tracer.trace_timestamp: lambda s, _, tracer: messages.trace_timestamp(s, tracer),
}
