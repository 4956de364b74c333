"""The table of operators, and how one is called.

An operator takes a node's inputs in order, and its attributes by name. So it need not know in
which opset an attribute became an input. It is also given `results`, if it has such a parameter:
the shapes and types that ONNX has inferred, with None for an output that is not wanted.

An elementwise operator works on its inputs as they lie in memory, and so keeps their order. So does
one with the parameter `turn`, which says where each of ONNX's axes then is.
"""

import inspect
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from pir.lang.arrays.dtypes import narrowed
from pir.lang.arrays.primitives import refuse
from pir.lang.arrays.registry import Fixed, Function
from pir.lang.marks import func

Order = tuple[int, ...] | None  # the axes of a tensor, as they lie in memory


class Kind(NamedTuple):
    shape: tuple[int, ...]
    dtype: np.dtype[Any]


class Operator(NamedTuple):
    function: Function
    fixed: list[int]  # the inputs that it takes at compile time, as lists or numbers
    needs_results: bool
    needs_turn: bool
    keeps_order: bool
    gives_channels_last: bool


OPERATORS: dict[str, Operator] = {}


def operator(
    *names: str, elementwise: bool = False, channels_last: bool = False
) -> Callable[[Function], Function]:
    def register(function: Function) -> Function:
        parameters = inspect.signature(function).parameters
        fixed = [n for n, each in enumerate(parameters.values()) if each.annotation is Fixed]
        results, turn = "results" in parameters, "turn" in parameters
        made = Operator(func(function), fixed, results, turn, elementwise or turn, channels_last)
        OPERATORS.update(dict.fromkeys(names, made))
        return function

    return register


def range_check(checked: Operator) -> Operator:
    """One that does the same in floats, and only asserts that the results fit an `int32`."""
    function, fixed = checked.function, checked.fixed

    def check(*operands: Any, **attributes: Any) -> Any:
        reals = [x if n in fixed else np.asarray(x, np.float32) for n, x in enumerate(operands)]
        is_small = np.all(np.absolute(function(*reals, **attributes)) < 2.0**31)
        assert is_small, "an int64 result needs more than the chip's 32 bits"
        return []

    return checked._replace(function=func(check))


@func
def apply(function: Any, operands: Any, attributes: Any, order: Any, kinds: Any) -> Any:
    """Gives the results that `kinds` asks for, working with the axes in `order` if there is one."""
    found = function(*[_turned(x, order) for x in operands], **attributes)
    results = found if isinstance(found, list) else [found]
    if order:
        results = [np.transpose(each, np.argsort(order).tolist()) for each in results]
    return [_as_inferred(results, position, kind) for position, kind in kinds.items()]


@func
def _turned(x: Any, order: Any) -> Any:
    if not order or isinstance(x, list) or not np.ndim(x):
        return x
    return x[(None,) * (len(order) - x.ndim)].transpose(order)


@func
def _as_inferred(results: Any, position: int, kind: Kind) -> Any:
    if position >= len(results):
        refuse(f"only {len(results)} of its outputs can be worked out")
    if np.shape(results[position]) != kind.shape:
        refuse(f"it gives the shape {np.shape(results[position])}, where ONNX has {kind.shape}")
    return np.asarray(results[position], narrowed(kind.dtype).numpy)
