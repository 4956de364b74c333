"""The operators that work element by element."""

import math
from typing import Any

import numpy as np

from pir.lang.arrays.primitives import each, is_known, refuse
from pir.lang.arrays.registry import Fixed, Function
from pir.lang.library import sigmoid
from pir.lang.marks import func
from pir.onnx.operators.registry import operator

_UFUNCS = """
    Abs:absolute Acos:arccos Acosh:arccosh Add:add And:logical_and Asin:arcsin Asinh:arcsinh
    Atan:arctan Atanh:arctanh BitwiseAnd:bitwise_and BitwiseNot:invert BitwiseOr:bitwise_or
    BitwiseXor:bitwise_xor Ceil:ceil Cos:cos Cosh:cosh Equal:equal Exp:exp Expm1:expm1
    Floor:floor Greater:greater GreaterOrEqual:greater_equal IsNaN:isnan Less:less
    LessOrEqual:less_equal Log:log Log1p:log1p Mul:multiply Neg:negative Not:logical_not
    Or:logical_or Round:rint Sign:sign Sin:sin Sinh:sinh Sqrt:sqrt Sub:subtract Tan:tan Tanh:tanh
    Where:where Xor:logical_xor
"""
_MOST_FACTORS = 4  # of a power that is worked out by multiplying


def _define(name: str, function: Function) -> None:
    operator(name, elementwise=True)(function)


def _as_in_numpy(name: str, ufunc: Any) -> None:
    _define(name, lambda *operands: ufunc(*operands))


for _pair in _UFUNCS.split():
    _as_in_numpy(_pair.split(":")[0], getattr(np, _pair.split(":")[1]))


@func
def _joined(ufunc: Any, operands: Any) -> Any:
    total = operands[0]
    for operand in operands[1:]:
        total = ufunc(total, operand)
    return total


@func
def _erf(x: Any) -> Any:
    return each(math.erf, np.float32, x)


@func
def _hard_sigmoid(x: Any, alpha: float = 0.2, beta: float = 0.5) -> Any:
    return np.clip(alpha * x + beta, 0, 1)


@func
def _elu(x: Any, alpha: float = 1.0) -> Any:
    return np.where(x < 0, alpha * np.expm1(x), x)


@func
def _softplus(x: Any) -> Any:
    return np.maximum(x, 0) + np.log1p(np.exp(-np.absolute(x)))


_define("Identity", lambda x: x)
_define("Sum", lambda *operands: _joined(np.add, operands))
_define("Mean", lambda *operands: _joined(np.add, operands) / len(operands))
_define("Max", lambda *operands: _joined(np.maximum, operands))
_define("Min", lambda *operands: _joined(np.minimum, operands))
_define("Reciprocal", lambda x: 1 / x)
_define("Mod", lambda a, b, fmod=0: np.fmod(a, b) if fmod else np.remainder(a, b))
_define("Clip", lambda x, min=None, max=None: np.clip(x, min, max))
_define("BitShift", lambda x, y, direction: x << y if direction == "LEFT" else x >> y)
_define("Cast", lambda x, **_: x)  # every result is converted to the type that ONNX infers
operator("CastLike")(lambda x, like, **_: x)

_define("Erf", _erf)
_define("Sigmoid", lambda x: sigmoid(x))
_define("Relu", lambda x: np.maximum(x, 0))
_define("LeakyRelu", lambda x, alpha=0.01: np.where(x < 0, alpha * x, x))
_define("PRelu", lambda x, slope: np.where(x < 0, slope * x, x))
_define("ThresholdedRelu", lambda x, alpha=1.0: np.where(x > alpha, x, 0))
_define("Elu", _elu)
_define("Celu", lambda x, alpha=1.0: alpha * _elu(x / alpha))
_define("Selu", lambda x, alpha=1.6732632, gamma=1.050701: gamma * _elu(x, alpha))
_define("HardSigmoid", _hard_sigmoid)
_define("HardSwish", lambda x: x * _hard_sigmoid(x, 1 / 6))
_define("Swish", lambda x, alpha=1.0: x * sigmoid(alpha * x))
_define("Softplus", _softplus)
_define("Softsign", lambda x: x / (1 + np.absolute(x)))
_define("Mish", lambda x: x * np.tanh(_softplus(x)))


@operator("Gelu", elementwise=True)
def _gelu(x: Any, approximate: str = "none") -> Any:
    if approximate == "tanh":
        return 0.5 * x * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x * x * x)))
    return 0.5 * x * (1 + _erf(x * math.sqrt(0.5)))


@operator("Shrink", elementwise=True)
def _shrink(x: Any, bias: float = 0.0, lambd: float = 0.5) -> Any:
    return np.where(x < -lambd, x + bias, np.where(x > lambd, x - bias, 0))


@operator("Div", elementwise=True)
def _divide(a: Any, b: Any) -> Any:
    """Integers round toward zero."""
    return a / b if np.result_type(a).kind == "f" else (a - np.fmod(a, b)) // b


@operator("Pow", elementwise=True)
def _power(x: Any, y: Any) -> Any:
    """The chip's power takes a whole tile."""
    if is_known(y) and not np.ndim(y) and float(y) in range(1, _MOST_FACTORS + 1):
        return _joined(np.multiply, [x] * int(y))
    return x**y


@operator("IsInf", elementwise=True)
def _is_infinite(x: Any, detect_negative: int = 1, detect_positive: int = 1) -> Any:
    return np.isneginf(x) & bool(detect_negative) | np.isposinf(x) & bool(detect_positive)


@operator("Dropout")
def _dropout(x: Any, ratio: Fixed = 0.5, training_mode: Fixed = False, seed: int = 0) -> Any:
    if training_mode and ratio:
        refuse("it is random in training; export the model for inference")
    return [x, np.ones(np.shape(x), bool)]


@func
def _along(x: Any, factor: Any, axis: int, block_size: int) -> Any:
    """A scale or a zero point, which holds for all of `x`, for each place on an axis, or blocks."""
    if block_size:
        return np.take(factor, np.arange(x.shape[axis]) // block_size, axis)
    if np.size(factor) == 1:
        return np.reshape(factor, ())
    return np.reshape(factor, (-1, *[1] * (x.ndim - 1 - axis % x.ndim)))


@operator("QuantizeLinear")
def _quantize(
    x: Any,
    scale: Any,
    zero: Any = None,
    *,
    results: Any,
    axis: int = 1,
    block_size: int = 0,
    **_: Any,
) -> Any:
    steps, limits = np.rint(x / _along(x, scale, axis, block_size)), np.iinfo(results[0].dtype)
    moved = steps if zero is None else steps + _along(x, zero, axis, block_size)
    return np.clip(moved, limits.min, limits.max)


@operator("DequantizeLinear")
def _dequantize(
    x: Any, scale: Any, zero: Any = None, *, axis: int = 1, block_size: int = 0, **_: Any
) -> Any:
    steps = np.asarray(x, np.float32)
    moved = steps if zero is None else steps - _along(x, zero, axis, block_size)
    return moved * _along(x, scale, axis, block_size)
