"""Reductions, and products of matrices."""

from typing import Any

import numpy as np

from pir.lang.arrays.primitives import array
from pir.lang.arrays.rearranging import along
from pir.lang.arrays.registry import Fixed
from pir.lang.marks import func
from pir.onnx.operators.registry import operator


def _reduction(name: str, function: Any) -> None:
    inlined = func(function)

    @operator(f"Reduce{name}")
    def reduce(x: Any, axes: Fixed = None, keepdims: int = 1, noop_with_empty_axes: int = 0) -> Any:
        chosen = tuple(axes or ([] if noop_with_empty_axes else range(np.ndim(x))))
        return inlined(x, axis=chosen, keepdims=bool(keepdims))


@func
def _log_sum_exp(x: Any, axis: Any, keepdims: bool) -> Any:
    largest = np.nan_to_num(np.max(x, axis, keepdims=True), posinf=0, neginf=0)
    total = np.log(np.sum(np.exp(x - largest), axis, keepdims=True)) + largest
    return total if keepdims else np.squeeze(total, axis)


_reduction("Sum", lambda x, **how: np.sum(x, **how))
_reduction("Prod", lambda x, **how: np.prod(x, **how))
_reduction("Mean", lambda x, **how: np.mean(x, **how))
_reduction("Max", lambda x, **how: np.max(x, **how))
_reduction("Min", lambda x, **how: np.min(x, **how))
_reduction("L1", lambda x, **how: np.sum(np.absolute(x), **how))
_reduction("L2", lambda x, **how: np.sqrt(np.sum(x * x, **how)))
_reduction("SumSquare", lambda x, **how: np.sum(x * x, **how))
_reduction("LogSum", lambda x, **how: np.log(np.sum(x, **how)))
_reduction("LogSumExp", _log_sum_exp)


def _place(name: str, find: Any) -> None:
    @operator(name)
    def place(x: Any, axis: int = 0, keepdims: int = 1, select_last_index: int = 0) -> Any:
        if select_last_index:
            return x.shape[axis] - 1 - find(np.flip(x, axis), axis, keepdims=bool(keepdims))
        return find(x, axis, keepdims=bool(keepdims))


_place("ArgMax", np.argmax)
_place("ArgMin", np.argmin)


@func
def _places(x: Any, axis: int) -> Any:
    return np.indices(x.shape, sparse=True)[axis]


operator("Hardmax")(lambda x, axis=-1: np.argmax(x, axis, keepdims=True) == _places(x, axis))


@operator("TopK")
def _top(x: Any, k: Fixed, axis: int = -1, largest: int = 1, sorted: int = 1) -> Any:
    """An element's rank is the number that beat it, so the work grows with the square."""
    row = np.moveaxis(x, axis, -1)
    own, other, places = row[..., None], row[..., None, :], np.arange(row.shape[-1])
    beats = other > own if largest else other < own
    ranks = np.sum(beats | (other == own) & (places < places[:, None]), -1)
    chosen = np.sum(np.where(ranks[..., None, :] == np.arange(k[0])[:, None], places, 0), -1)
    return [np.moveaxis(a, -1, axis) for a in (np.take_along_axis(row, chosen, -1), chosen)]


def _running(name: str, accumulate: Any, start: int) -> None:
    @operator(name)
    def running(x: Any, axis: Fixed, exclusive: int = 0, reverse: int = 0) -> Any:
        axis = int(np.ravel(axis)[0]) % x.ndim
        terms = np.flip(x, axis) if reverse else x
        if exclusive:
            widths = [(k == axis, 0) for k in range(x.ndim)]
            terms = np.pad(terms, widths, constant_values=start)[along(axis, slice(-1))]
        return np.flip(accumulate(terms, axis), axis if reverse else ())


_running("CumSum", np.cumsum, 0)
_running("CumProd", np.cumprod, 1)

operator("MatMul")(lambda a, b: a @ b)
operator("Einsum")(lambda *operands, equation: np.einsum(equation, *operands))


@operator("Gemm")
def _gemm(
    a: Any,
    b: Any,
    c: Any = None,
    alpha: float = 1.0,
    beta: float = 1.0,
    transA: int = 0,
    transB: int = 0,
) -> Any:
    product = (a.mT if transA else a) @ (array(b).mT if transB else b)
    scaled = product if alpha == 1 else alpha * product
    return scaled if c is None else scaled + (c if beta == 1 else beta * c)


@operator("MatMulInteger")
def _integer_product(a: Any, b: Any, a_zero: Any = None, b_zero: Any = None) -> Any:
    left, right = np.asarray(a, np.int32), np.asarray(array(b), np.int32)
    if a_zero is not None:
        left = left - (a_zero[:, None] if np.ndim(a_zero) == 1 else a_zero)
    return left @ (right if b_zero is None else right - b_zero)
