"""The softmax of each row of a matrix."""

import numpy as np

import pir


@pir.kernel
def softmax(x):
    weights = np.exp(x - x.max(axis=1, keepdims=True))
    return weights / weights.sum(axis=1, keepdims=True)


@pir.app(dict(rows=256, cols=1000))
def Softmax(rows, cols):
    x = 3 * np.random.default_rng(0).standard_normal((rows, cols), np.float32)
    logs = x - np.logaddexp.reduce(x.astype(np.float64), axis=1, keepdims=True)
    return pir.Case(softmax, args=(x,), expect={"return": np.exp(logs)}, atol=0)
