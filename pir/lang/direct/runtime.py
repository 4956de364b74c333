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
from pir.lang import library, numbers, text
from pir.lang.composed import Operator
from pir.lang.direct import operators
from pir.lang.direct.arrays import Array
from pir.lang.direct.rewrite import NOTES, rewritten
from pir.lang.direct.scheduler import Queue, current_task
from pir.lang.direct.state import CallState
from pir.lang.frontend.walk.calls import unwrap, written_in_python
from pir.lang.limits import MAX_IDLE_ROUNDS
from pir.lang.marks import is_func
from pir.lang.notes import BAD_BOUND, BAD_POSITION, ZERO_STEP, Notes, snapshot
from tungsten.number_types import F32, I32, U32

globals().update({f"op_{name}": function for name, function in operators.BY_NAME.items()})
Chained, contains, format_field = operators.Chained, operators.contains, text.format_field
child, iterator, slice_of = Notes.child, iter, slice


def _call() -> CallState:
    call: CallState = current_task().scheduler.owner
    return call


def widen(value: Any, notes: Notes, site: int) -> Any:
    for convert in notes.conversions.get(site, ()):
        value = convert(value)
    return value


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
    return ((notes.child(site, number), item) for number, item in enumerate(list(items)))


def load(owner: Any, index: Any, notes: Notes, site: int) -> Any:
    if type(owner) is not Array:
        if site in notes.results:
            owner = notes.results[site].value
        elif site in notes.chosen:
            return _chosen(owner, numbers.cast(index, I32))
        elif type(owner) is not library.Table:
            return owner[index]
        owner = _call().table(owner)
    if owner.is_element(index):
        return owner.load(index)
    index = owner.checked(index, notes.from_end.get(site, ()))
    return owner.load(index) if owner.is_element(index) else owner.view(index)


def _chosen(memories: Sequence[Array], position: int) -> Array:
    if not 0 <= position < len(memories):
        raise RunError(BAD_POSITION.format(position, len(memories)))
    return memories[position]


def store(value: Any, owner: Any, index: Any, notes: Notes, site: int) -> None:
    if type(owner) is not Array:
        owner[index] = value
        return
    if not owner.is_element(index):
        index = owner.checked(index, notes.from_end.get(site, ()))
        if not owner.is_element(index):
            owner.view(index).fill(value, notes.stretched.get(site, ()))
            return
    owner.store(index, value)


class Target:
    """Stands for a subscripted memory among several targets."""

    def __init__(self, owner: Any, notes: Notes, site: int) -> None:
        self.owner, self.notes, self.site = owner, notes, site

    def __setitem__(self, index: Any, value: Any) -> None:
        store(value, self.owner, index, self.notes, self.site)


def callee(function: Any, notes: Notes, site: int) -> Any:
    """What to call in place of `function`. The kernel's own frame calls it, for `breakpoint`."""
    last = notes.callees.get(site)
    if last is None or last[0] != function:
        last = notes.callees[site] = function, _stand_in(function, notes, site)
    return last[1]


def _stand_in(function: Any, notes: Notes, site: int) -> Any:
    if site in notes.results:
        return lambda *_, **__: snapshot(notes.results[site].value)
    plain, args, keywords = unwrap(function, (), {})
    if plain is not function:
        return partial(_stand_in(plain, notes, site), *args, **keywords)
    function = notes.functions.get(site, function)
    if isinstance(function, Operator):
        return operators.as_function(function.name, notes, site)
    if site in notes.inlined or is_func(function) or _is_rewritten(function):
        return _inlined(function, notes.child(site))
    if isinstance(function, Hashable) and function in _LIBRARY:
        return partial(_LIBRARY[function], notes, site)
    return function


def _is_rewritten(function: Any) -> bool:
    return isinstance(function, FunctionType) and NOTES in (function.__kwdefaults__ or ())


def _inlined(function: Any, notes: Notes) -> Callable[..., Any]:
    function, first = written_in_python(function) or (function, [])
    if not _is_rewritten(function):
        twins = _call().twins
        if function not in twins:
            twins[function] = rewritten(function, sys.modules[__name__])
        function = twins[function]
    return partial(function, *first, **{NOTES: notes})


def _range(_: Notes, __: int, *bounds: Any, **___: Any) -> range:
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
    dst.fill(src, notes.stretched.get(site, ()))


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
    range: _range,
    reversed: _reversed,
    print: _print,
    library.range: _range,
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
