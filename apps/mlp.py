"""Inference through a multi-layer perceptron whose weights are on-chip constants."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

import pir


class Layer(NamedTuple):
    weights: np.ndarray  # a row for each output
    biases: np.ndarray
    relu: bool
    op: int  # outputs at once
    mp: int  # chunks of the input at once
    ip: int  # inputs in a chunk


@pir.func
def dense(inputs, rows, layer, opb):
    fan_out, fan_in = layer.weights.shape
    weights, biases = pir.lut(layer.weights), pir.lut(layer.biases)
    outputs = pir.sram(pir.i32, len(inputs), fan_out)
    for r in pir.range(rows, par=opb):
        for o in pir.range(fan_out, par=layer.op):
            total = 0
            for chunk in pir.range(0, fan_in, layer.ip, par=layer.mp):
                for i in pir.range(chunk, min(chunk + layer.ip, fan_in), par=layer.ip):
                    total += weights[o, i] * inputs[r, i]
            total += biases[o]
            outputs[r, o] = max(total, 0) if layer.relu else total
    return outputs


@pir.kernel
def mlp(x, y, *, layers, batch, opb, ipls):
    n, width = x.shape
    for first in range(0, n, batch):
        rows = min(batch, n - first)
        values = pir.sram(pir.i32, batch, width)
        pir.copy(values[:rows, :], x[first : first + rows, :], par=ipls)
        for layer in pir.static(layers):
            values = dense(values, rows, layer, opb)
        pir.copy(y[first : first + rows, :], values[:rows, :], par=ipls)


def numbers(name, text, count=None):
    """Reads a list such as `4:8:4`. One number stands for `count` of them."""
    parts = str(text).split(":")
    if not all(part.isdecimal() and int(part) > 0 for part in parts):
        raise pir.ConfigError(f"{name}={text} must be positive integers joined by ':'")
    if count and len(parts) not in (1, count):
        raise pir.ConfigError(f"{name}={text} needs one number, or one for each of {count} layers")
    return [int(part) for part in parts] * (count // len(parts) if count else 1)


BASE = dict(N=2046, batch=1, dims="4:4:4:4", opb=1, ops="1:1:1", mps="1:1:1", ips="4:4:4", ipls=16)


@pir.app(BASE, dict(BASE, dims="4:8:4:4", ops="8:4:4", ips="4:8:4"))
def MLP(N, dims, ops, mps, ips, **tuning):
    widths = numbers("dims", dims)
    depth = len(widths) - 1
    factors = [numbers(name, text, depth) for name, text in dict(ops=ops, mps=mps, ips=ips).items()]
    rng = np.random.default_rng(0)
    x = y = rng.integers(-8, 9, (N, widths[0]), dtype=np.int32)
    layers = []
    for k, (fan_in, fan_out) in enumerate(pairwise(widths)):
        weights = rng.integers(-4, 5, (fan_out, fan_in), dtype=np.int32)
        biases = rng.integers(-8, 9, fan_out, dtype=np.int32)
        hidden = k < depth - 1
        layers.append(Layer(weights, biases, hidden, *(factor[k] for factor in factors)))
        y = y @ weights.T + biases
        if hidden:
            y = np.maximum(y, 0)
    return pir.Case(
        mlp, args=(x, np.zeros_like(y)), params=dict(tuning, layers=tuple(layers)), expect={"y": y}
    )
