"""Which functions of Python, `math` and NumPy a kernel may call on run-time numbers, and how."""

from __future__ import annotations

import inspect
import math
import operator
import os
from collections.abc import Callable, Hashable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from pir.lang import library
from pir.lang.composed import COMPOSED, OVER_SEQUENCES, Operator
from tungsten.number_types import BOOLEAN, F32, NumberType
from tungsten.runtime.real_functions import REAL_FUNCTIONS

# These convert by the chip's rules, even at compile time.
CONVERSIONS: dict[Hashable, NumberType] = {
    **{type.numpy.type: type for type in NumberType},
    **{scalar: scalar.type for scalar in library.SCALAR_TYPES},
}
_OF_TWO = ("atan2", "copysign", "hypot", "ldexp", "nextafter")
_NAMESAKES = [
    (getattr(module, name), name, 1 + (name in _OF_TWO))
    for module in (math, np, library)
    for name in REAL_FUNCTIONS.keys() - {"pow", "mod"}
    if hasattr(module, name) and getattr(module, name) not in COMPOSED
]
_UFUNCS = {
    **{"add": "add", "subtract": "sub", "multiply": "mul", "divide": "truediv", "power": "pow"},
    **{"floor_divide": "floordiv", "remainder": "mod", "minimum": "minimum", "maximum": "maximum"},
    **{"negative": "neg", "positive": "pos", "absolute": "abs", "invert": "invert"},
    **{"bitwise_and": "and", "bitwise_or": "or", "bitwise_xor": "xor"},
    **{"left_shift": "lshift", "right_shift": "rshift", "equal": "eq", "not_equal": "ne"},
    **{"less": "lt", "less_equal": "le", "greater": "gt", "greater_equal": "ge"},
}
UFUNC_FOR = {name: getattr(np, ufunc) for ufunc, name in _UFUNCS.items()} | {"matmul": np.matmul}
_PACKAGE = f"{Path(__file__).parents[1]}{os.sep}"
# The functions that are one operator, by their number of operands.
_OPERATORS: dict[tuple[Hashable, int], str] = {
    **{(function, 1): dtype for function, dtype in CONVERSIONS.items()},
    **{(function, count): name for function, name, count in _NAMESAKES},
    **{(getattr(np, ufunc), getattr(np, ufunc).nin): name for ufunc, name in _UFUNCS.items()},
    **{
        (getattr(operator, f"__{name}__"), getattr(np, ufunc).nin): name
        for ufunc, name in _UFUNCS.items()
        if hasattr(operator, f"__{name}__")
    },
    **{(int, 1): "int", (np.int64, 1): "int", (float, 1): F32, (np.float64, 1): F32},
    **{(bool, 1): BOOLEAN, (abs, 1): "abs", (pow, 2): "pow", (min, 2): "min", (max, 2): "max"},
    **{(math.log, 1): "log", (math.hypot, 2): "hypot"},
    **{(math.fmod, 2): "truncmod", (math.remainder, 2): "nearmod"},
}
_ALL = {*COMPOSED, *(function for function, _ in _OPERATORS)}
_signature = cache(inspect.signature)


def is_library(file: str) -> bool:
    """Whether a file holds our own functions in the kernel language, whose lines no user sees."""
    return file.startswith(_PACKAGE)


def is_numeric_function(function: Any) -> bool:
    return isinstance(function, Operator) or (isinstance(function, Hashable) and function in _ALL)


def implementation(
    function: Any, args: Sequence[Any], keywords: dict[str, Any], is_number: Callable[[Any], bool]
) -> Callable[..., Any] | None:
    """The `Operator` or composed function that makes a call on the chip, if there is one."""
    if isinstance(function, Operator):
        return function
    if all(map(is_number, args)) and not keywords and (function, len(args)) in _OPERATORS:
        return Operator(_OPERATORS[function, len(args)])
    if function not in COMPOSED:
        return None
    given = [value for value in (*args, *keywords.values()) if value is not None]
    if function in OVER_SEQUENCES and not (function in (min, max) and args[1:]):
        if not args or not isinstance(args[0], list | tuple):
            return None
        given = [x for part in given for x in (part if isinstance(part, list | tuple) else [part])]
    try:
        _signature(COMPOSED[function]).bind(*args, **keywords)
    except TypeError:
        return None
    return COMPOSED[function] if given and all(map(is_number, given)) else None
