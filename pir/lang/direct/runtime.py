"""What rewritten code calls. A `site` is the `id` of a node of the original syntax tree."""

from __future__ import annotations

import sys
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import partial
from itertools import repeat
from types import FunctionType
from typing import Any, NoReturn

import numpy as np

from pir.errors import RunError
from pir.graph.program.build import signed
from pir.lang import library, numbers, text
from pir.lang.composed import Operator
from pir.lang.direct import casts, functions, numpy_calls, operators
from pir.lang.direct.arrays import Array
from pir.lang.direct.inliner import NOTES
from pir.lang.direct.rewrite import rewritten
from pir.lang.direct.scheduler import Queue, current_task
from pir.lang.direct.state import CallState
from pir.lang.frontend.walk.calls import unwrap, written_in_python
from pir.lang.functions import UFUNC_FOR
from pir.lang.limits import MAX_IDLE_ROUNDS
from pir.lang.marks import is_func
from pir.lang.notes import BAD_BOUND, BAD_POSITION, ZERO_STEP, Notes, snapshot
from tungsten.number_types import F32, I32, U32

globals().update({f"op_{name}": function for name, function in operators.BY_NAME.items()})
Chained, contains, format_field = operators.Chained, operators.contains, text.format_field
child, iterator, slice_of = Notes.child, iter, slice
# For inlined operators, since a kernel may have its own meaning for the names of built-ins.
globals().update(int=int, float=float, bool=bool, f32=casts.f32, u32=casts.u32)

_MOST_ROWS = 1024


def _call() -> CallState:
    call: CallState = current_task().scheduler.owner
    return call


def widen(value: Any, notes: Notes, site: int) -> Any:
    last = notes.stand_ins.get(site)
    if last and last[0] is value:  # as for `total = 0.0` in a loop
        return last[1]
    result = value
    for convert in notes.conversions.get(site, ()):
        result = convert(result)
    if type(value) in (int, float):
        notes.stand_ins[site] = value, result
    return result


def stream() -> None:
    """Begins an iteration of an endless loop, which would hang the call if it never waited."""
    task = current_task()
    task.idle_rounds += 1
    if task.daemon and task.idle_rounds > MAX_IDLE_ROUNDS:
        raise RunError(text.idle_daemon(task.name))


def fail(reason: Any) -> NoReturn:
    raise RunError(f"assertion failed: {text.show(reason)}")


def iterate(items: Iterable[Any], notes: Notes, site: int) -> Iterator[tuple[Notes, Any]]:
    if site not in notes.unrolled:
        return zip(repeat(notes), items)
    if isinstance(items, Array | Iterator):  # the loop may write the elements that are to come
        return ((notes.child(site, k), item) for k, item in enumerate(items))
    listed = list(items)
    children = notes.iterations.get(site, ())
    if len(children) < len(listed):
        children = notes.iterations[site] = [notes.child(site, k) for k in range(len(listed))]
    return zip(children, listed, strict=False)


def load(owner: Any, index: Any, notes: Notes, site: int) -> Any:
    if type(owner) is not Array:
        table = notes.stand_ins.get(site)
        if table is None or table[0] is not owner:
            return _load_in_general(owner, index, notes, site)
        owner = table[1]
    if type(index) is casts.u32:
        index = signed(int(index))
    if type(index) is int and index >= 0 and index < owner.length:
        return owner.elements[index] if owner.defined is None else owner.load(index)
    return _load_in_general(owner, index, notes, site)


def load_tuple(owner: Any, index: tuple[Any, ...], notes: Notes, site: int) -> Any:
    if type(owner) is Array and len(index) == owner.rank:
        for part in index:
            if type(part) is not int or part < 0:
                break
        else:
            try:
                if owner.defined is None or owner.defined[index]:
                    return owner.elements[index]
            except IndexError:
                pass
    return _load_in_general(owner, index, notes, site)


def load_row(owner: Any, index: Any, notes: Notes, site: int) -> Any:
    if type(owner) is not Array or type(index) is not int or index < 0:
        return _load_in_general(owner, index, notes, site)
    row = owner.rows.get(index)
    if row is None:
        if len(owner.rows) >= _MOST_ROWS:
            owner.rows.clear()
        is_row = owner.data.ndim > 1 and index < len(owner.data)
        if not is_row:
            return _load_in_general(owner, index, notes, site)
        row = owner.rows[index] = owner.view((index,))
    return row


def _load_in_general(owner: Any, index: Any, notes: Notes, site: int) -> Any:
    if type(owner) is not Array:
        given = owner
        if site in notes.results:
            owner = notes.results[site].value
        elif site in notes.chosen:
            return _chosen(owner, numbers.cast(index, I32))
        elif type(owner) is not library.Table:
            note = notes.arrays.get(site)
            return numpy_calls.adopt(_call(), note, owner[index]) if note else owner[index]
        owner = _call().table(owner)
        notes.stand_ins[site] = given, owner
    if owner.is_element(index):
        return owner.load(index)
    index = owner.checked(index, notes.from_end.get(site, ()))
    if site in notes.memories:
        return _call().array(notes.memories[site], owner.gather(index))
    return owner.load(index) if owner.is_element(index) else owner.view(index)


def _chosen(memories: Sequence[Array], position: int) -> Array:
    if not 0 <= position < len(memories):
        raise RunError(BAD_POSITION.format(position, len(memories)))
    return memories[position]


def store(value: Any, owner: Any, index: Any, notes: Notes, site: int) -> None:
    if type(owner) is Array:
        if type(index) is casts.u32:
            index = signed(int(index))
        if type(index) is int and index >= 0 and index < owner.length:
            try:
                owner.data[index] = value if type(value) is owner.scalar else owner.cast(value)
                if owner.defined is not None:
                    owner.defined[index] = True
                return
            except OverflowError:
                pass
    _store_in_general(value, owner, index, notes, site)


def store_tuple(value: Any, owner: Any, index: tuple[Any, ...], notes: Notes, site: int) -> None:
    if type(owner) is Array and len(index) == owner.rank:
        for part in index:
            if type(part) is not int or part < 0:
                break
        else:
            try:
                owner.data[index] = value if type(value) is owner.scalar else owner.cast(value)
                if owner.defined is not None:
                    owner.defined[index] = True
                return
            except (IndexError, OverflowError):
                pass
    _store_in_general(value, owner, index, notes, site)


def _store_in_general(value: Any, owner: Any, index: Any, notes: Notes, site: int) -> None:
    if type(owner) is not Array:
        owner[index] = value
        return
    if not owner.is_element(index):
        index = owner.checked(index, notes.from_end.get(site, ()))
    if owner.is_element(index):
        owner.store(index, value)
    elif any(isinstance(part, np.ndarray) for part in index):
        owner.scatter(index, value, notes.open_axes.get(site, ()))
    else:
        owner.view(index).scatter(..., value, notes.open_axes.get(site, ()))


def on_arrays(name: str, helper: str, *operands_and_site: Any) -> Any:
    """An operator that may be on whole arrays. `helper` names the one for anything else."""
    *operands, notes, site = operands_and_site
    note = notes.arrays.get(site)
    if note is None or note.is_promoted:
        result = globals()[helper](*operands_and_site)
        return numpy_calls.adopt(_call(), note, result) if note else result
    if helper != f"op_{name}" and type(operands[0]) is Array and note.out:
        return numpy_calls.call(_call(), note, UFUNC_FOR[name], *operands, out=operands[0])
    return numpy_calls.call(_call(), note._replace(out=None), UFUNC_FOR[name], *operands)


def method(owner: Any, name: str, notes: Notes, site: int) -> Any:
    """`owner.name`, for a call that may be on whole arrays."""
    if site in notes.arrays and (type(owner) in (Array, library.Table) or numbers.is_number(owner)):
        given = (
            np.asarray(numbers.typed(owner, numbers.type_of(owner)))
            if numbers.is_number(owner)
            else owner
        )
        return partial(getattr(np.ndarray, name), given)
    return getattr(owner, name)


class Target:
    """Stands for a subscripted memory among several targets."""

    def __init__(self, owner: Any, notes: Notes, site: int) -> None:
        self.owner, self.notes, self.site = owner, notes, site

    def __setitem__(self, index: Any, value: Any) -> None:
        store(value, self.owner, index, self.notes, self.site)


def callee(function: Any, notes: Notes, site: int) -> Any:
    """What to call in place of `function`. The kernel's own frame calls it, for `breakpoint`."""
    last = notes.stand_ins.get(site)
    if last is None or (last[0] is not function and last[0] != function):
        last = notes.stand_ins[site] = function, _stand_in(function, notes, site)
    return last[1]


def _stand_in(function: Any, notes: Notes, site: int) -> Any:
    note = notes.arrays.get(site)
    if note and note.is_promoted:
        make = _plain_stand_in(function, notes, site)
        return lambda *args, **options: numpy_calls.adopt(_call(), note, make(*args, **options))
    if note:
        plain, args, keywords = unwrap(function, (), {})
        return partial(numpy_calls.call, _call(), note, plain, *args, **keywords)
    return _plain_stand_in(function, notes, site)


def _plain_stand_in(function: Any, notes: Notes, site: int) -> Any:
    if site in notes.results:
        return lambda *_, **__: snapshot(notes.results[site].value)
    plain, args, keywords = unwrap(function, (), {})
    if plain is not function:
        return partial(_plain_stand_in(plain, notes, site), *args, **keywords)
    function = notes.functions.get(site, function)
    if isinstance(function, Operator):
        return functions.as_function(function.name, notes, site)
    if site in notes.functions and plain in functions.ROUNDINGS and notes.child(site).operands:
        return functions.rounding(plain, _inlined(function, notes.child(site)))
    if site in notes.inlined or is_func(function) or _is_rewritten(function):
        return _inlined(function, notes.child(site))
    if function is range or function is library.range:
        return _range
    if isinstance(function, Hashable) and function in _LIBRARY:
        return partial(_LIBRARY[function], notes, site)
    return function


def _is_rewritten(function: Any) -> bool:
    return isinstance(function, FunctionType) and NOTES in (function.__kwdefaults__ or ())


def _inlined(function: Any, notes: Notes) -> Callable[..., Any]:
    function, first = written_in_python(function) or (function, [])
    if not _is_rewritten(function):
        function = rewritten(function, sys.modules[__name__], _call().hints)
    # As a default, the notes cost a call nothing.
    twin = FunctionType(
        function.__code__, function.__globals__, None, function.__defaults__, function.__closure__
    )
    twin.__kwdefaults__ = (function.__kwdefaults__ or {}) | {NOTES: notes}
    return partial(twin, *first) if first else twin


def _range(*bounds: Any, par: Any = 1, sequential: Any = False) -> range:
    for bound in bounds:
        if type(bound) is not int:
            break
    else:
        if len(bounds) < 3 or bounds[2]:
            return range(*bounds)
    whole = [numbers.cast(x, I32) if isinstance(x, np.float32) else int(x) for x in bounds]
    if any(type(x) is np.uint32 and x > numbers.GREATEST for x in bounds):
        raise RunError(BAD_BOUND)
    if whole[2:] == [0]:
        raise RunError(ZERO_STEP)
    return range(*whole)


def _reversed(_: Notes, __: int, items: Sequence[Any]) -> Iterable[Any]:
    return items[::-1] if isinstance(items, range) else reversed(items)


def _print(_: Notes, __: int, *values: Any, **options: Any) -> None:
    if not _call().quiet:
        print(*map(text.show, values), **options)


def _sram(notes: Notes, site: int, *_: Any, **__: Any) -> Array:
    memory = notes.memories[site]
    data = np.zeros(memory.shape, memory.dtype.numpy)
    return _call().array(memory, data, np.zeros(memory.shape, bool))


def _copy(notes: Notes, site: int, dst: Array, src: Any, par: int = 0) -> None:
    dst.scatter(..., src, notes.open_axes.get(site, ()))


def _fifo(notes: Notes, site: int, *_: Any, **__: Any) -> Queue:
    memory, call = notes.memories[site], _call()
    depth = call.depths.get(memory.loc, memory.shape[0])
    return Queue(call.scheduler, memory, depth, len(notes.readers[site]))


def _parallel(notes: Notes, site: int, *given: Any) -> None:
    calls = []
    for number, call in enumerate(map(library.as_task, given)):
        function, args, keywords = unwrap(call.function, call.args, call.keywords)
        body = partial(_inlined(function, notes.child(site, number)), *args, **keywords)
        calls.append((call, body.func.__name__.strip("<>"), body))
    _call().scheduler.parallel(calls)


def _tracing(entry: Callable[..., Any]) -> Callable[..., None]:
    def trace(_: Notes, __: int, tracer: library.Tracer, *args: Any, **keywords: Any) -> None:
        _call().trace(tracer, entry(*args, **keywords))

    return trace


_LIBRARY: dict[Hashable, Callable[..., Any]] = {
    reversed: _reversed,
    print: _print,
    library.sram: _sram,
    library.copy: _copy,
    library.fifo: _fifo,
    library.parallel: _parallel,
    Queue.put: lambda _, __, queue, value: queue.put(value),
    Queue.get: lambda notes, site, queue: queue.take(notes.readers[site], "get"),
    Queue.peek: lambda notes, site, queue: queue.take(notes.readers[site], "peek"),
    library.Tracer.trace_string: _tracing(lambda s: s),
    library.Tracer.trace_u32: _tracing(lambda v: int(numbers.cast(v, U32))),
    library.Tracer.trace_i32: _tracing(lambda v: numbers.cast(v, I32)),
    library.Tracer.trace_f32: _tracing(lambda v: float(numbers.cast(v, F32))),
    library.Tracer.trace_timestamp: _tracing(lambda: next(_call().clock)),
}
