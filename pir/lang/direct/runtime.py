"""What rewritten code calls. A `site` is the `id` of a node of the original syntax tree."""

from __future__ import annotations

import sys
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import partial
from itertools import repeat
from types import FunctionType, MethodType
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from pir.errors import RunError
from pir.lang import facts as found
from pir.lang import library, numbers, text
from pir.lang.direct import operators
from pir.lang.direct.arrays import Array
from pir.lang.direct.rewrite import FACTS, rewritten
from pir.lang.direct.scheduler import Queue, current_task
from pir.lang.facts import Facts
from pir.lang.frontend.calls import unwrap
from pir.lang.functions import is_numeric_function
from pir.lang.kernel import Kernel, is_func
from pir.lang.limits import MAX_IDLE_ROUNDS
from tungsten.number_types import F32, I32, U32

if TYPE_CHECKING:
    from pir.lang.direct import DirectCall

globals().update({f"op_{name}": function for name, function in operators.BY_NAME.items()})
Chained, contains, format_field = operators.Chained, operators.contains, text.format_field
child, iterator, slice_of = Facts.child, iter, slice


def _call() -> DirectCall:
    call: DirectCall = current_task().scheduler.owner
    return call


def widen(value: Any, facts: Facts, site: int) -> Any:
    kind = facts.kinds.get(site)
    return value if kind is None else found.widen(value, kind, numbers.cast)


def stream() -> None:
    """Begins an iteration of an endless loop, which would hang the call if it never waited."""
    task = current_task()
    task.idle_rounds += 1
    if task.daemon and task.idle_rounds > MAX_IDLE_ROUNDS:
        raise RunError(text.idle_daemon(task.name))


def fail(reason: Any) -> NoReturn:
    raise RunError(f"assertion failed: {text.show(reason)}")


def iterate(items: Iterable[Any], facts: Facts, site: int) -> Iterator[tuple[Facts, Any]]:
    if site not in facts.unrolled:
        return zip(repeat(facts), items)
    return ((facts.child(site, number), item) for number, item in enumerate(list(items)))


def load(owner: Any, index: Any, facts: Facts, site: int) -> Any:
    if type(owner) is not Array:
        if site in facts.results:
            owner = facts.results[site].value
        elif site in facts.chosen:
            return _chosen(owner, numbers.cast(index, I32))
        elif type(owner) is not library.Table:
            return owner[index]
        owner = _call().table(owner)
    if owner.is_element(index):
        return owner.load(index)
    index = owner.checked(index, facts.from_end.get(site, ()))
    return owner.load(index) if owner.is_element(index) else owner.view(index)


def _chosen(memories: Sequence[Array], position: int) -> Array:
    if not 0 <= position < len(memories):
        raise RunError(found.BAD_POSITION.format(position, len(memories)))
    return memories[position]


def store(value: Any, owner: Any, index: Any, facts: Facts, site: int) -> None:
    if type(owner) is not Array:
        owner[index] = value
        return
    if not owner.is_element(index):
        index = owner.checked(index, facts.from_end.get(site, ()))
        if not owner.is_element(index):
            owner.view(index).fill(value, facts.stretched.get(site, ()))
            return
    owner.store(index, value)


class Target:
    """Stands for a subscripted memory among several targets."""

    def __init__(self, owner: Any, facts: Facts, site: int) -> None:
        self.owner, self.facts, self.site = owner, facts, site

    def __setitem__(self, index: Any, value: Any) -> None:
        store(value, self.owner, index, self.facts, self.site)


def callee(function: Any, facts: Facts, site: int) -> Any:
    """What to call in place of `function`. The kernel's own frame calls it, for `breakpoint`."""
    last = facts.callees.get(site)
    if last is None or last[0] != function:
        last = facts.callees[site] = function, _stand_in(function, facts, site)
    return last[1]


def _stand_in(function: Any, facts: Facts, site: int) -> Any:
    if site in facts.results:
        return lambda *_, **__: found.snapshot(facts.results[site].value)
    if isinstance(function, partial | MethodType):
        plain, args, keywords = unwrap(function, (), {})
        if plain is not function:
            return partial(_stand_in(plain, facts, site), *args, **keywords)
    elif not isinstance(function, Hashable):
        return function
    elif function in _LIBRARY:
        return partial(_LIBRARY[function], facts, site)
    elif is_numeric_function(function):
        return operators.numeric_function(function)
    elif isinstance(function, Kernel) or is_func(function) or _is_rewritten(function):
        return _inlined(function, facts.child(site))
    return function


def _is_rewritten(function: Any) -> bool:
    return isinstance(function, FunctionType) and FACTS in (function.__kwdefaults__ or ())


def _inlined(function: Any, facts: Facts) -> Callable[..., Any]:
    function = function.function if isinstance(function, Kernel) else function
    if not _is_rewritten(function):
        twins = _call().twins
        if function not in twins:
            twins[function] = rewritten(function, sys.modules[__name__])
        function = twins[function]
    return partial(function, **{FACTS: facts})


def _range(_: Facts, __: int, *bounds: Any, **___: Any) -> range:
    whole = [numbers.cast(bound, I32) for bound in bounds]
    if whole[2:] == [0]:
        raise RunError("the step of a range must not be zero")
    return range(*whole)


def _reversed(_: Facts, __: int, items: Sequence[Any]) -> Iterable[Any]:
    return items[::-1] if isinstance(items, range) else reversed(items)


def _print(_: Facts, __: int, *values: Any, **options: Any) -> None:
    if not _call().quiet:
        print(*map(text.show, values), **options)


def _sram(facts: Facts, site: int, *_: Any, **__: Any) -> Array:
    memory = facts.memories[site]
    data = np.zeros(memory.shape, memory.dtype.numpy)
    return _call().array(memory, data, np.zeros(memory.shape, bool))


def _copy(facts: Facts, site: int, dst: Array, src: Any, par: int = 0) -> None:
    dst.fill(src, facts.stretched.get(site, ()))


def _fifo(facts: Facts, site: int, *_: Any, **__: Any) -> Queue:
    memory, call = facts.memories[site], _call()
    depth = call.depths.get(memory.loc, memory.shape[0])
    return Queue(call.scheduler, memory, depth, len(facts.readers[site]))


def _parallel(facts: Facts, site: int, *given: Any) -> None:
    calls = []
    for number, call in enumerate(map(library.as_task, given)):
        function, args, keywords = unwrap(call.function, call.args, call.keywords)
        if isinstance(function, MethodType):
            args = [function.__self__, *args]
            function = function.__func__
        body = partial(_inlined(function, facts.child(site, number)), *args, **keywords)
        calls.append((call, function.__name__.strip("<>"), body))
    _call().scheduler.parallel(calls)


def _tracing(entry: Callable[..., Any]) -> Callable[..., None]:
    def trace(_: Facts, __: int, tracer: library.Tracer, *args: Any, **keywords: Any) -> None:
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
    Queue.get: lambda facts, site, queue: queue.take(facts.readers[site], "get"),
    Queue.peek: lambda facts, site, queue: queue.take(facts.readers[site], "peek"),
    library.Tracer.trace_string: _tracing(lambda s: s),
    library.Tracer.trace_u32: _tracing(lambda v: int(numbers.cast(v, U32))),
    library.Tracer.trace_i32: _tracing(lambda v: numbers.cast(v, I32)),
    library.Tracer.trace_f32: _tracing(lambda v: float(numbers.cast(v, F32))),
    library.Tracer.trace_timestamp: _tracing(lambda: next(_call().clock)),
}
