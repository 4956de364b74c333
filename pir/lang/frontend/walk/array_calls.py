"""Stages the operators, calls and attributes that work on whole arrays."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Hashable, Sequence
from functools import partial, reduce
from typing import Any

import numpy as np

from pir.errors import CompileError
from pir.lang import library
from pir.lang.arrays import primitives
from pir.lang.arrays.dtypes import narrowed
from pir.lang.arrays.registry import FUNCTIONS, Array, Fixed, unbound
from pir.lang.composed import Operator
from pir.lang.frontend import memories, shapes
from pir.lang.frontend.arrays import nests, ufuncs, views
from pir.lang.frontend.arrays.copies import copy, open_axes
from pir.lang.frontend.arrays.operands import as_array, numpy_type, result_type
from pir.lang.frontend.python_calls import in_python, name_of
from pir.lang.frontend.stager import Closure, Stager
from pir.lang.frontend.values import (
    Either,
    Scalar,
    View,
    find,
    flatten,
    is_array,
    is_run_time,
    is_scalar,
    parts_of,
    run_time_part,
    type_of,
)
from pir.lang.frontend.walk import calls
from pir.lang.functions import UFUNC_FOR, implementation, is_numeric_function
from pir.lang.notes import ArrayCall, CallResult, Notes
from tungsten.number_types import I32

_REAL_FUNCTIONS = (
    *(library.exp, library.log, library.sqrt, library.tanh),
    *(library.sigmoid, library.sin, library.cos, library.floor),
)


def takes(function: Any, given: Sequence[Any]) -> bool:
    """Whether a call that is not one on plain numbers belongs here."""
    function, first = unbound(function)
    if not isinstance(function, Hashable):
        return False
    if function in _PRIMITIVES:
        return True
    is_known = function in FUNCTIONS or function in _QUESTIONS or function in _REAL_FUNCTIONS
    is_known |= isinstance(function, np.ufunc) and is_numeric_function(function)
    return is_known and find([*first, *given], is_run_time) is not None


def operate(s: Stager, site: Hashable, name: str, operands: Sequence[Any], in_place: bool) -> Any:
    writes = in_place and (is_array(operands[0]) or isinstance(operands[0], np.ndarray))
    return call(s, UFUNC_FOR[name], operands, {"out": operands[0]} if writes else {}, site)


def call(
    s: Stager, function: Any, args: Sequence[Any], keywords: dict[str, Any], site: Hashable
) -> Any:
    function, first = unbound(function)
    args, notes = [*first, *args], s.notes.child(site)
    s.ledger.has_array_calls = True
    if function in _PRIMITIVES:
        return _PRIMITIVES[function](_Inliner(s, notes), *args, **keywords)
    if function in _QUESTIONS:
        result = in_python(_QUESTIONS[function], s, *args, **keywords)
    elif function in FUNCTIONS:
        result = _inline(s, function, args, keywords, notes)
    else:
        like = function if isinstance(function, np.ufunc) else np.exp
        result = ufuncs.call_ufunc(s, _Inliner(s, notes).apply, function, like, args, keywords)
    _note_order(s, function, [args, keywords], result)
    if not s.frame.is_library:
        _note(s, site, dict([*enumerate(args), *keywords.items()]), result)
    return memories.load(s, result) if isinstance(result, View) and not result.dims else result


def _inline(
    s: Stager, function: Any, args: Sequence[Any], keywords: dict[str, Any], notes: Notes
) -> Any:
    ours: Any = FUNCTIONS[function]
    signature = inspect.signature(ours)
    try:
        bound = signature.bind(*args, **keywords)
    except TypeError as error:
        raise CompileError(f"`{name_of(function)}` in a kernel: {error}") from None
    for name, value in bound.arguments.items():
        if convert := _ANNOTATIONS.get(signature.parameters[name].annotation):
            bound.arguments[name] = convert(s, value)
    return calls.inline(s, calls.closure_of(s, ours), bound.args, bound.kwargs, notes)


def _note_order(s: Stager, function: Any, given: Any, result: Any) -> None:
    """NumPy lays out most new arrays as their operands are."""
    operands = [part for part in parts_of(given) if isinstance(part, View)]
    if function not in _ROW_MAJOR and not all(views.is_in_order(s, view) for view in operands):
        made = {x.memory for x in parts_of(result) if isinstance(x, View) and len(x.dims) > 1}
        s.ledger.disordered |= made - {view.memory for view in operands}


def _note(s: Stager, site: Hashable, given: dict[int | str, Any], result: Any) -> None:
    """Tells the direct call how to make the same call of NumPy."""
    if result is not None and run_time_part(result) is None:
        s.notes.results[site] = CallResult([], result)
        return
    items = result if isinstance(result, tuple | list) else [] if result is None else [result]
    types = {key: numpy_type(x) for key, x in given.items() if isinstance(x, Scalar)}
    outs = (
        key for key, x in reversed(given.items()) if key and any(y is result for y in flatten(x))
    )
    s.notes.arrays[site] = ArrayCall(
        gives=[x.memory if isinstance(x, View) else narrowed(result_type(s, x)) for x in items],
        out=next(outs, None) if is_array(result) else None,
        integers={
            k: narrowed(t) for k, t in types.items() if isinstance(t, np.dtype) and t.kind in "iu"
        },
        open_axes={key: open_axes(x) for key, x in given.items() if isinstance(x, View)},
    )


def attribute(s: Stager, owner: Any, name: str) -> Any:
    view = owner.sample if isinstance(owner, Either) else owner
    if name in ("dtype", "itemsize", "ndim"):
        dtype = view.memory.dtype.numpy
        return len(view.dims) if name == "ndim" else dtype if name == "dtype" else dtype.itemsize
    if name in ("shape", "size"):
        shape = tuple(nests.count(s, dim) for dim in view.dims)
        return shape if name == "shape" else reduce(partial(s.operate, "mul"), shape, 1)
    if name == "T" or (name == "mT" and len(view.dims) > 1):
        axes = list(range(len(view.dims)))
        moved = len(axes) if name == "T" else 2
        return _on_views(views.permute)(
            _Inliner(s, s.notes), owner, axes[: len(axes) - moved] + axes[::-1][:moved]
        )
    if (method := method_named(name)) is not None:
        return partial(method, owner)
    raise CompileError(
        f"`{name}` of an array is not supported; the manual's page on arrays lists what is"
    )


def method_named(name: str) -> Any:
    method = getattr(np.ndarray, name, None)
    return method if method in FUNCTIONS else None


class _Inliner:
    """Gives the primitives their meaning, for one call."""

    def __init__(self, s: Stager, notes: Notes) -> None:
        self.s, self.notes = s, notes

    def apply(self, function: Any, args: Sequence[Any]) -> Any:
        """A function on numbers: one of the language's, or a closure of the library's."""
        s = self.s
        chosen = (
            function
            if isinstance(function, Closure)
            else implementation(function, args, {}, is_scalar)
        )
        if isinstance(chosen, Operator):
            return s.operate(chosen.name, *args)
        closure = chosen if isinstance(chosen, Closure) else calls.closure_of(s, chosen)  # type: ignore[arg-type]
        return calls.inline(s, closure, args, {}, self.notes)

    def empty(self, shape: Any, dtype: Any, filled: bool = False) -> View:
        return nests.temporary(self.s, shapes.dims_of(self.s, shape), narrowed(dtype), filled)

    def tabulate(self, shape: Any, dtype: Any, function: Closure) -> Any:
        def item(point: nests.Point) -> Any:
            return self.apply(function, [Scalar(index, I32) for index in point])

        return nests.tabulate(self.s, shapes.dims_of(self.s, shape), narrowed(dtype), item)

    def element(self, a: View, indices: Sequence[Any]) -> Any:
        return nests.element(self.s, a, [self.s.word(index, I32) for index in indices])

    def each(self, function: Any, dtype: Any, *operands: Any) -> Any:
        return ufuncs.each(
            self.s, lambda *items: self.apply(function, items), narrowed(dtype), operands
        )

    def fold(self, name: str, factors: Any, axes: Any, dtype: Any, keep: Any) -> Any:
        arrays = [as_array(self.s, factor) for factor in factors]
        return nests.fold(self.s, name, arrays, axes, narrowed(dtype), bool(keep))

    def count(self, a: View, axes: Sequence[int]) -> Any:
        lengths = [nests.count(self.s, a.dims[axis]) for axis in axes]
        return self.s.operate("mul", *lengths) if lengths else 1

    def match(self, a: View, axis: int, b: View, other: int, stretches: bool = False) -> None:
        pair = a.dims[axis], b.dims[other]
        if not (stretches and any(map(shapes.is_unit, pair))):
            shapes.unify(self.s, *pair, (a.dims, b.dims))

    def assign(self, target: Any, value: Any, casts: bool = True) -> Any:
        if not casts:
            ufuncs.check_cast(result_type(self.s, value, *[target] * is_scalar(value)), target)
        copy(self.s, target, value)
        return target


def _on_views(function: Callable[..., View]) -> Callable[..., Any]:
    def primitive(inliner: _Inliner, a: Any, *args: Any) -> Any:
        if isinstance(a, Either):
            return Either(
                a.which, {n: function(inliner.s, view, *args) for n, view in a.options.items()}
            )
        return function(inliner.s, as_array(inliner.s, a), *args)

    return primitive


def _is_instance(_: Stager, value: Any, kinds: Any) -> bool:
    if isinstance(value, Scalar):
        dtype = numpy_type(value)
        value = dtype.type(0) if value.stored else type_of(value).numpy.type(0).item()
    return isinstance(np.empty(0) if is_array(value) else value, kinds)


_PRIMITIVES: dict[Hashable, Callable[..., Any]] = {
    **{
        getattr(primitives, name): getattr(_Inliner, name)
        for name in ("empty", "tabulate", "element", "each")
    },
    **{
        getattr(primitives, name): getattr(_Inliner, name)
        for name in ("fold", "count", "match", "assign")
    },
    **{
        getattr(primitives, name): _on_views(getattr(views, name))
        for name in ("permute", "reshape", "dense", "stretch", "slide", "diagonal")
    },
    primitives.fixed: lambda inliner, value: shapes.fixed(inliner.s, value),
    primitives.is_known: lambda _, value: run_time_part(value) is None,
    primitives.array: lambda inliner, value: as_array(inliner.s, value),
}
# These give compile-time values.
_QUESTIONS: dict[Hashable, Callable[..., Any]] = {
    np.result_type: result_type,
    isinstance: _is_instance,
    np.isscalar: lambda _, value: is_scalar(value),
}
_ANNOTATIONS: dict[Any, Callable[[Stager, Any], Any]] = {Array: as_array, Fixed: shapes.fixed}
_ROW_MAJOR = (np.ndarray.copy, np.ascontiguousarray)
