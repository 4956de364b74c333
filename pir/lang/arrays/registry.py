"""Which function of ours stands for each of NumPy's."""

from collections.abc import Callable
from typing import Annotated, Any, TypeAlias

import numpy as np

from pir.lang.marks import func

Function = Callable[..., Any]

# As annotations, these say how the front end hands an argument over.
Array: TypeAlias = Annotated[Any, "as a run-time array, whatever it was"]
Fixed: TypeAlias = Annotated[Any, "at compile time, with the scalar arguments behind it fixed"]

FUNCTIONS: dict[Any, Function] = {}


def stands_for(*functions: Any) -> Callable[[Function], Function]:
    """A string among `functions` names a method of arrays."""

    def register(ours: Function) -> Function:
        for function in filter(None, functions):
            key = getattr(np.ndarray, function) if isinstance(function, str) else function
            FUNCTIONS[key] = func(ours)
        return ours

    return register


def unbound(function: Any) -> tuple[Any, list[Any]]:
    """A method of an array or of a ufunc as a plain function, and its first argument."""
    owner = getattr(function, "__self__", None)
    for kind in (np.ndarray, np.ufunc):
        if isinstance(owner, kind) and hasattr(kind, function.__name__):
            return getattr(kind, function.__name__), [owner]
    return function, []


def short(ours: Function, *functions: Any) -> None:
    stands_for(*functions)(ours)
