"""Refuses a compile-time call in a run-time loop if each iteration would get another result."""

from __future__ import annotations

import inspect
import os
import pickle
import random
import sys
import sysconfig
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from types import BuiltinMethodType, CodeType, FunctionType, MethodType, MethodWrapperType
from typing import Any

from pir.errors import CompileError
from pir.lang.frontend.values import RunTime

_LIBRARIES = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))
_RANDOM_MODULES = ("random.", "_random.", "numpy.random.", "secrets.", "uuid.")
_DRAWS = "draws random numbers"
_MOST_ITEMS = 1000  # of one container, that are looked at
_MISSING = object()


def call_for_all_iterations(call: partial[Any], is_local: Callable[[Any], bool]) -> Any:
    """Makes the call, once. An object that `is_local` is made afresh in each iteration."""

    def refusal(effect: str) -> CompileError:
        name = getattr(call.func, "__name__", type(call.func).__name__)
        return CompileError(
            f"`{name}` {effect}, but it runs once, at compile time, and not in each iteration; "
            "call it before the loop, or pass its results in an array"
        )

    reached = list(_reach(call, is_local))
    for effect in filter(None, map(_effect_of, reached)):
        raise refusal(effect)
    generators = _global_generators()
    result = call()
    if generators != _global_generators():
        raise refusal(_DRAWS)
    # A log or a cache only grows. What else has changed may be a counter, or only a tally of calls.
    lost = _data(reached) - _data(_reach(call, is_local))
    if lost and result is not None and repr(call()) != repr(result):
        raise refusal("gives another result each time")
    return result


def _effect_of(value: Any) -> str | None:
    owner = value if inspect.isroutine(value) or isinstance(value, type) else type(value)
    module, name = getattr(owner, "__module__", None), getattr(owner, "__name__", "")
    if f"{module}.".startswith(_RANDOM_MODULES) or value is os.urandom:
        return _DRAWS
    is_date = isinstance(value, BuiltinMethodType) and name in ("now", "utcnow", "today")
    if is_date or (module == "time" and name != "sleep") or value is os.times:
        return "reads the clock"
    is_output = value is sys.stdout or value is sys.stderr
    return "advances an iterator" if isinstance(value, Iterator) and not is_output else None


def _global_generators() -> Any:
    """The states of those that a library may draw from."""
    numpy = sys.modules.get("numpy.random")
    return random.getstate(), numpy and pickle.dumps(numpy.get_state(legacy=False))


def _data(values: Iterable[Any]) -> Counter[Any]:
    return Counter(value for value in values if isinstance(value, int | float | str))


def _reach(call: Any, is_local: Callable[[Any], bool]) -> Iterator[Any]:
    """What a call may use, as far as the names in the user's own functions show."""
    pending: list[tuple[Any, frozenset[str]]] = [(call, frozenset())]
    seen: dict[tuple[int, frozenset[str]], Any] = {}
    while pending:
        value, names = pending.pop()
        if type(value) in (int, float, str):
            yield value
            continue
        if (id(value), names) in seen or isinstance(value, RunTime):
            continue
        seen[id(value), names] = value
        if not is_local(value):
            yield value
        parts, names = _parts(value, names)
        pending += [(part, names) for part in parts]


def _parts(value: Any, names: frozenset[str]) -> tuple[list[Any], frozenset[str]]:
    """What a value holds, given the attributes that are read, and the attributes read of those."""
    if isinstance(value, partial):
        used = _parts(getattr(value.func, "__func__", value.func), names)[1]
        return [value.func, *value.args, *value.keywords.values()], used
    if isinstance(value, MethodType):
        return [value.__func__, value.__self__], _parts(value.__func__, names)[1]
    if isinstance(value, FunctionType):
        is_ours = f"{value.__module__}.".startswith("pir.")
        if is_ours or value.__code__.co_filename.startswith(_LIBRARIES):
            return [], frozenset()
        used = _names_in(value.__code__)
        parts = [value.__globals__.get(name) for name in sorted(used)]
        for cell in value.__closure__ or ():
            with suppress(ValueError):
                parts.append(cell.cell_contents)
        return [*parts, *(value.__defaults__ or ()), *(value.__kwdefaults__ or {}).values()], used
    if isinstance(value, list | tuple | set | dict):
        items = value.values() if isinstance(value, dict) else value
        return list(islice(items, _MOST_ITEMS)), names
    if isinstance(value, BuiltinMethodType | MethodWrapperType) or inspect.ismethod(value):
        return [value.__self__], frozenset()
    known = [name for name in sorted({*names, "__call__"}) if _is_data(value, name)]
    return [getattr(value, name) for name in known], names


def _is_data(value: Any, name: str) -> bool:
    """Whether an attribute exists, and reading it runs none of the user's code."""
    found = inspect.getattr_static(value, name, _MISSING)
    return found is not _MISSING and not inspect.isdatadescriptor(found)


def _names_in(code: CodeType) -> frozenset[str]:
    inner = [_names_in(item) for item in code.co_consts if isinstance(item, CodeType)]
    return frozenset(code.co_names).union(*inner)
