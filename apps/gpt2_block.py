"""One transformer block of GPT-2 small, with seeded weights."""

import numpy as np

import pir


def layer_norm(x, gain, shift):
    centred = x - x.mean(axis=-1, keepdims=True)
    return centred / np.sqrt((centred**2).mean(axis=-1, keepdims=True) + 1e-5) * gain + shift


def gelu(x):
    return 0.5 * x * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x * x * x)))


def causal_attention(qkv, heads):
    tokens = len(qkv)
    q, k, v = qkv.reshape(tokens, 3, heads, -1).transpose(1, 2, 0, 3)
    scores = q @ k.mT / np.sqrt(q.shape[-1])
    scores = np.where(np.tri(tokens, dtype=bool), scores, -np.inf)
    weights = np.exp(scores - scores.max(axis=-1, keepdims=True))
    mixed = weights @ v / weights.sum(axis=-1, keepdims=True)
    return mixed.transpose(1, 0, 2).reshape(tokens, -1)


@pir.kernel
def block(x, norm1, w_qkv, b_qkv, w_out, b_out, norm2, w_up, b_up, w_down, b_down, *, heads):
    qkv = layer_norm(x, *norm1) @ w_qkv + b_qkv
    x = x + (causal_attention(qkv, heads) @ w_out + b_out)
    hidden = gelu(layer_norm(x, *norm2) @ w_up + b_up)
    return x + (hidden @ w_down + b_down)


@pir.app(dict(tokens=64, width=768, heads=12))
def GPT2Block(tokens, width, heads):
    if width % heads:
        raise pir.ConfigError(
            f"width must be a multiple of heads, but they are {width} and {heads}"
        )
    rng = np.random.default_rng(0)

    def norm():
        return rng.normal([[1], [0]], 0.1, (2, width))

    def dense(inputs, outputs):
        return rng.normal(0, inputs**-0.5, (inputs, outputs)), rng.normal(0, 0.1, outputs)

    attention = norm(), *dense(width, 3 * width), *dense(width, width)
    perceptron = norm(), *dense(width, 4 * width), *dense(4 * width, width)
    args = [
        a.astype(np.float32) for a in (rng.normal(size=(tokens, width)), *attention, *perceptron)
    ]
    # The same lines, run by NumPy alone and in double precision.
    wanted = block.__wrapped__(*(a.astype(np.float64) for a in args), heads=heads)
    return pir.Case(block, args, dict(heads=heads), expect={"return": wanted}, atol=1e-4)
