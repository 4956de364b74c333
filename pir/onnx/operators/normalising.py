"""Softmax and the normalisations."""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pir.lang.marks import func
from pir.onnx.operators.registry import operator


@operator("Softmax")
def _softmax(x: Any, axis: int = -1) -> Any:
    weights = np.exp(x - np.max(x, axis, keepdims=True))
    return weights / np.sum(weights, axis, keepdims=True)


@operator("LogSoftmax")
def _log_softmax(x: Any, axis: int = -1) -> Any:
    lowered = x - np.max(x, axis, keepdims=True)
    # The sum less 1, so that the likeliest keeps its small logarithm.
    others = np.sum(np.where(lowered == 0, 0, np.exp(lowered)), axis, keepdims=True)
    ties = np.sum(lowered == 0, axis, np.float32, keepdims=True) - 1
    return lowered - np.log1p(others + ties)


@func
def _standardised(x: Any, first_axis: int, epsilon: float) -> Any:
    """With the mean, and the reciprocal of the deviation, over the axes from one on."""
    axes = tuple(range(first_axis % x.ndim, x.ndim))
    mean = np.mean(x, axes, keepdims=True)
    centred = x - mean
    factor = 1 / np.sqrt(np.mean(centred * centred, axes, keepdims=True) + epsilon)
    return centred * factor, mean, factor


@func
def _by_channel(a: Any, x: Any) -> Any:
    return np.reshape(a, (-1, *[1] * (x.ndim - 2)))


@operator("LayerNormalization")
def _layer(
    x: Any, scale: Any, bias: Any = None, axis: int = -1, epsilon: float = 1e-5, **_: Any
) -> Any:
    standard, mean, factor = _standardised(x, axis, epsilon)
    return [standard * scale if bias is None else standard * scale + bias, mean, factor]


@operator("InstanceNormalization")
def _instance(x: Any, scale: Any, bias: Any, epsilon: float = 1e-5) -> Any:
    return _standardised(x, 2, epsilon)[0] * _by_channel(scale, x) + _by_channel(bias, x)


@operator("BatchNormalization", channels_last=True)
def _batch(
    x: Any,
    scale: Any,
    bias: Any,
    mean: Any,
    variance: Any,
    epsilon: float = 1e-5,
    momentum: float = 0.9,
    training_mode: int = 0,
) -> Any:
    last, running = np.moveaxis(x, 1, -1), []
    if training_mode:
        axes = tuple(range(x.ndim - 1))
        pairs = (mean, np.mean(last, axes)), (variance, np.var(last, axes))
        running = [old * momentum + new * (1 - momentum) for old, new in pairs]
        mean, variance = pairs[0][1], pairs[1][1]
    factor = scale / np.sqrt(variance + epsilon)
    return [np.moveaxis(last * factor + (bias - mean * factor), -1, 1), *running]


@operator("LpNormalization")
def _unit_length(x: Any, axis: int = -1, p: int = 2) -> Any:
    length = np.linalg.norm(x, p, axis, True)
    return np.where(length == 0, 0, x / length)


@operator("LRN")
def _local(x: Any, size: int, alpha: float = 1e-4, beta: float = 0.75, bias: float = 1.0) -> Any:
    widths = [((size - 1) // 2, size // 2) if axis == 1 else (0, 0) for axis in range(x.ndim)]
    near = np.sum(sliding_window_view(np.pad(x * x, widths), size, 1), -1)
    return x / (bias + alpha / size * near) ** beta
