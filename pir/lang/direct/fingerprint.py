"""Records all that staging a kernel could read, so that a later call can tell if it has changed.

The walk follows the names in each function that it meets, to globals, closure variables and
attributes. It gives up at anything that it does not know to be free of effects and hidden state.
The record has copies of data, and holds the user's functions and classes only weakly.
"""

from __future__ import annotations

import builtins
import dataclasses
import inspect
import re
import struct
import sys
from abc import ABC, ABCMeta
from collections.abc import Iterable, Mapping
from contextlib import suppress
from enum import Enum, EnumType, IntEnum, ReprEnum, StrEnum
from functools import cache, partial, reduce
from types import (
    BuiltinFunctionType,
    FunctionType,
    GenericAlias,
    MemberDescriptorType,
    MethodType,
    ModuleType,
    NoneType,
    SimpleNamespace,
    UnionType,
)
from typing import Any, Generic
from weakref import ref

import numpy as np

from pir.lang import library
from pir.lang.annotations import declared_by, names_around
from pir.lang.direct.reads import reads_of
from pir.lang.functions import is_numeric_function
from pir.lang.marks import MarkedKernel, func, is_func
from pir.lang.source import source_of

Fingerprint = list[Any]

# Past these, staging again may well be as quick.
MOST_VALUES, MOST_BYTES = 10_000, 1 << 18

_ABSENT = dataclasses.MISSING
_ATOMS = {int, bool, str, bytes, range, NoneType, type(...), type(_ABSENT)}
_PURE_BUILT_INS = """abs all any bin bool bytes callable chr dict divmod enumerate filter float
frozenset hex int isinstance iter len list map max min next ord pow range reversed round set slice
sorted str sum tuple zip ValueError TypeError"""
_PURE = {func, partial, reduce, *(getattr(builtins, name) for name in _PURE_BUILT_INS.split())}
_PURE_MODULES = ("math", "itertools", "numpy", "numpy.linalg", library.__name__)
# Of NumPy's functions, those that use files or settings.
_IMPURE = re.compile(r"load|save|file|txt|regex|memmap|^[sg]et|print|show|info|err|test|repr|_?str")
_PLAIN_BASES = {object, tuple, int, str, ABC, Generic, SimpleNamespace}
_PLAIN_BASES |= {Enum, ReprEnum, IntEnum, StrEnum}
_IMMUTABLE_TYPE = 1 << 8  # a flag of the classes that are written in C
_CONSTRUCTORS = ("__new__", "__init__", "__post_init__")


class _UnknownError(Exception):
    """The walk cannot tell what staging would find."""


def fingerprint(kernel: MarkedKernel, params: Mapping[str, Any]) -> Fingerprint | None:
    """If two are equal, staging does the same after each. None if that cannot be told."""
    with suppress(Exception):  # an odd object must not fail the call
        return _Walk(kernel).over(kernel.function, kernel.declaration, kernel.receiver, {**params})
    return None


class _Walk:
    def __init__(self, kernel: MarkedKernel) -> None:
        self.kernel = kernel
        self.record: Fingerprint = []
        self.values: list[Any] = []  # all that are found, which keeps their `id`s apart
        self.places: dict[int, int] = {}
        self.bytes = 0
        self.owners: list[Any] = []  # the values that have attributes
        self.attributes: dict[str, None] = {}  # those that any function reads, of any owner
        self.in_annotations: set[str] = set()

    def over(self, *roots: Any) -> Fingerprint:
        self.add(roots)
        done, asked = 0, dict[int, int]()
        while done < len(self.values):
            while done < len(self.values):
                self.record.append(self.entry(self.values[done], done))
                done += 1
            names = list(self.attributes)
            for number, owner in enumerate(self.owners):
                for name in names[asked.get(number, 0) :]:
                    self.add_named((number, name), name, _attributes(owner, name))
                asked[number] = len(names)
        return self.record

    def add(self, values: Iterable[Any]) -> int:
        before = len(self.values)
        for value in values:
            self.values.append(value)
            if len(self.values) > MOST_VALUES:
                raise _UnknownError
        return len(self.values) - before

    def add_named(self, key: Any, name: str, values: list[Any]) -> None:
        if values:
            if name in self.in_annotations and str in map(type, values):
                raise _UnknownError  # it may be an alias, and name anything
            self.record.append((key, self.add(values)))

    def entry(self, value: Any, place: int) -> Any:
        """What is recorded of one value. Its parts get entries of their own."""
        kind = type(value)
        if kind in _ATOMS:
            return kind, (value.start, value.stop, value.step) if kind is range else value
        if kind is float:
            return kind, struct.pack("d", value)
        if issubclass(kind, np.number | np.bool_) and kind.__module__ == "numpy":
            return kind, value.dtype, value.tobytes()
        if (first := self.places.setdefault(id(value), place)) != place:
            return "again", first
        if kind in (tuple, list, set, frozenset):
            return kind, self.add(value)
        if kind is dict:
            return kind, self.add(value), self.add(value.values())
        if kind is np.ndarray:
            self.bytes += value.nbytes
            if value.dtype.hasobject or self.bytes > MOST_BYTES:
                raise _UnknownError
            layout = value.dtype, value.shape, value.strides, value.flags.writeable
            return kind, layout, value.tobytes()
        if issubclass(kind, np.dtype | library.ScalarType) or _is_pure(value):
            return kind, value
        if kind is FunctionType:
            return kind, *self.function(value)
        if kind is ModuleType or kind is library.Table:  # a direct call reads a table as it runs
            self.owners.append(value)
            return kind, ref(value), getattr(value, "shape", 0) if kind is library.Table else None
        if kind in (UnionType, GenericAlias) or kind.__module__ == "typing":
            return "type", repr(value), repr(declared_by(value, {}))
        if (parts := _parts(value)) is not None:
            return kind, self.add(parts)
        return "object", *self.object(value)

    def function(self, function: FunctionType) -> tuple[Any, ...]:
        source, code = source_of(function), function.__code__
        reads = reads_of(source, code)
        if reads is None:
            raise _UnknownError
        self.owners.append(function)
        self.attributes.update(dict.fromkeys(reads.attributes))
        self.in_annotations |= reads.in_annotations
        # Only the kernel's own lines are sure not to run at compile time, where `print` would act.
        is_staged = function in (self.kernel.function, self.kernel.declaration)
        for name in reads.outer:
            value = function.__globals__.get(name, vars(builtins).get(name, _ABSENT))
            if (value is print or value is breakpoint) and is_staged and name in reads.only_called:
                value = value.__name__, "is called"
            self.add_named(name, name, [value])
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            with suppress(ValueError):
                self.add_named(name, name, [cell.cell_contents])
        around = names_around(function)
        self.add(around.get(name) for name in sorted(reads.in_annotations))
        self.add((function.__defaults__, function.__kwdefaults__))
        declared = [
            (name, given if isinstance(given, str) else repr(declared_by(given, around)))
            for name, given in function.__annotations__.items()
        ]
        # The notes name the nodes of this very `Source`.
        return ref(function), source, code, is_func(function), declared, len(self.values)

    def object(self, value: Any) -> tuple[Any, ...]:
        """An instance of a class written in Python, or such a class."""
        is_class = isinstance(value, type)
        cls = value if is_class else type(value)
        is_built_in = any(base.__flags__ & _IMMUTABLE_TYPE for base in _own_bases(cls))
        if is_built_in or type(cls) not in (type, ABCMeta, EnumType):
            raise _UnknownError
        self.owners.append(value)
        implicit = [
            member
            for base in _own_bases(cls)
            for name, member in vars(base).items()
            if name[:2] == "__" == name[-2:]
            and (callable(member) or isinstance(member, classmethod | property))
            and ((is_class and not issubclass(cls, Enum)) or name not in _CONSTRUCTORS)
            and not (_is_generated(member) or name.startswith("__annotate"))
        ]
        return ref(cls), is_class, self.add(implicit), self.add(_fields(value))


def _is_pure(value: Any) -> bool:
    """Whether it is a function or a class of a library, whose result depends only on arguments."""
    if type(value) is np.ufunc:
        return getattr(np, value.__name__, None) is value
    if type(value) not in (type, FunctionType, BuiltinFunctionType, type(np.sum)):
        return value is Any or value is np.dtype
    home, name = value.__module__, value.__name__
    if home in _PURE_MODULES and getattr(sys.modules[home], name, None) is value:
        return not (home == "numpy" and _IMPURE.search(name))
    return value in _PURE or is_numeric_function(value) or home == library.__name__


def _parts(value: Any) -> tuple[Any, ...] | None:
    """All that is in a wrapper, if the value is one."""
    kind = type(value)
    if isinstance(value, MarkedKernel):
        return value.function, value.declaration, value.receiver
    if kind is partial:
        return value.func, value.args, value.keywords
    if kind is MethodType:
        return value.__func__, value.__self__
    if kind is slice:
        return value.start, value.stop, value.step
    if kind is property:
        return value.fget, value.fset
    return (value.__func__,) if kind is staticmethod else None


def _own_bases(cls: type) -> list[type]:
    return [base for base in cls.__mro__ if base not in _PLAIN_BASES]


def _is_generated(method: Any) -> bool:
    """Whether `dataclass` or `namedtuple` wrote it. Then it uses only the `_fields`."""
    function = inspect.unwrap(method)
    return isinstance(function, FunctionType) and (
        function.__code__.co_qualname.startswith(("__create_fn__.", "namedtuple."))
        or function.__globals__ is vars(dataclasses)
        or function.__globals__.get("__name__", "").startswith("namedtuple_")
    )


def _fields(value: Any) -> list[Any]:
    """What Python may read of an object or a class, though no function names it."""
    if isinstance(value, EnumType):
        return [{**value.__members__}]
    bases: tuple[Any, ...] = tuple, int, str
    found = [base.__getnewargs__(value) for base in bases if isinstance(value, base)]
    if isinstance(value, Enum):
        found += [value._name_, value._value_]
    if isinstance(value, SimpleNamespace):
        found.append(vars(value))
    for field in dataclasses.fields(value) if dataclasses.is_dataclass(value) else ():
        is_class = isinstance(value, type)
        found += (
            [field.default, field.default_factory] if is_class else _attributes(value, field.name)
        )
    return found


def _attributes(owner: Any, name: str) -> list[Any]:
    """All that `owner.name` may stand for, found without running the user's code."""
    own = getattr(owner, "__dict__", {})
    if type(owner) is ModuleType:
        if name not in own and "__getattr__" in own:
            if owner.__name__ not in ("numpy", "pir"):
                raise _UnknownError
            if name in _exported(owner):
                return [getattr(owner, name)]
        return [own[name]] if name in own else []
    is_class = isinstance(owner, type)
    found = [own[name]] if name in own and not is_class else []
    if type(owner) in (FunctionType, library.Table):
        return found
    for base in _own_bases(owner if is_class else type(owner)):
        member = vars(base).get(name, _ABSENT)
        if type(member) is MemberDescriptorType and not is_class:
            found.append(getattr(owner, name, _ABSENT))
        elif member is not _ABSENT and name not in vars(base).get("_fields", ()):
            found.append(member)
    return found


@cache
def _exported(module: ModuleType) -> frozenset[str]:
    return frozenset(dir(module))
