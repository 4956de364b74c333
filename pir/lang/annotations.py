"""Finds the number type that an annotation names."""

from __future__ import annotations

import ast
import builtins
import inspect
import sys
import typing
from collections import ChainMap
from collections.abc import Mapping
from contextlib import suppress
from types import CodeType, FunctionType, ModuleType, NoneType, UnionType
from typing import Any

import numpy as np

from pir.errors import CompileError
from pir.lang.library import ScalarType, dtype_named

Declared = ScalarType | type[int] | type[float] | type[bool]

_MOST_ALIASES = 32
_PYTHON_TYPES: dict[Any, Declared] = {
    **{int: int, np.int64: int, float: float, np.float64: float, np.float16: float, bool: bool}
}
# From Python 3.14, annotations are evaluated when they are asked for, unless this says otherwise.
_LAZILY: dict[str, Any] = {}
if sys.version_info >= (3, 14):
    from annotationlib import Format

    _LAZILY["annotation_format"] = Format.FORWARDREF


def signature_of(function: Any) -> inspect.Signature:
    """Its own, and not that of a function that it wraps."""
    return inspect.signature(function, follow_wrapped=False, **_LAZILY)


def remember_scope(function: FunctionType) -> None:
    """Keeps the types among the variables around a function, which a quoted annotation may name."""
    found: dict[str, Any] = {}
    frame: Any = sys._getframe()
    while frame and frame.f_locals is not frame.f_globals:
        if _defines(frame.f_code, function.__code__):
            found = {name: x for name, x in frame.f_locals.items() if _is_typelike(x)} | found
        frame = frame.f_back
    function.__dict__["_pir_types"] = found


def _defines(outer: CodeType, code: CodeType) -> bool:
    inner = (item for item in outer.co_consts if isinstance(item, CodeType))
    return any(item is code or _defines(item, code) for item in inner)


def _is_typelike(value: Any) -> bool:
    kinds = type | ScalarType | np.dtype | ModuleType | UnionType
    return isinstance(value, kinds) or type(value).__module__ == "typing"


def names_around(function: FunctionType) -> Mapping[str, Any]:
    """What the names in a function's annotations may mean."""
    parameters = {each.__name__: each for each in getattr(function, "__type_params__", ())}
    remembered = function.__dict__.get("_pir_types", {})
    return ChainMap(parameters, remembered, function.__globals__, vars(builtins))


def declared_by(annotation: Any, names: Mapping[str, Any]) -> Declared | None:
    """The number type that an annotation names: an object, its text, or its syntax tree."""
    for _ in range(_MOST_ALIASES):
        if isinstance(annotation, typing.ForwardRef):
            annotation = annotation.__forward_arg__
        elif isinstance(annotation, ast.expr):
            annotation = ast.unparse(annotation)
        elif isinstance(annotation, str):
            annotation = _evaluated(annotation, names)
        elif (meant := _behind(annotation)) is not None:
            annotation = meant
        else:
            break
    if isinstance(annotation, np.dtype):
        annotation = annotation.type
    if not isinstance(annotation, type | ScalarType):
        return None
    if annotation in _PYTHON_TYPES:
        return _PYTHON_TYPES[annotation]
    if isinstance(annotation, ScalarType) or issubclass(annotation, np.generic):
        with suppress(CompileError, TypeError):
            return ScalarType(dtype_named(annotation))
    return None


def _evaluated(text: str, names: Mapping[str, Any]) -> Any:
    try:
        return eval(text, {}, names)
    except SyntaxError:
        return None  # a remark, which names nothing
    except Exception as error:
        raise CompileError(
            f"the annotation `{text}` may name a number type, but cannot be resolved ({error}); "
            "import what it names outside `if TYPE_CHECKING`, or remove it"
        ) from None


def _behind(annotation: Any) -> Any:
    """What an alias, or a form such as `Final[x]` or `x | None`, stands for."""
    origin = typing.get_origin(annotation)
    parts = [part for part in typing.get_args(annotation) if part is not NoneType]
    if origin in (typing.Annotated, typing.Final):
        return parts[0]
    if origin in (typing.Union, UnionType):
        return parts[0] if len(parts) == 1 else None
    if type(annotation).__name__ == "TypeAliasType":
        return _evaluated("alias.__value__", {"alias": annotation})
    return annotation.__supertype__ if isinstance(annotation, typing.NewType) else None
