"""Statements that can pass tiles on overlap, and others are left to take turns."""

from random import Random

import numpy as np
import pytest

import pir
from tests.pir.passes.test_stream_rows import checked, data, random_function, softmax
from tests.random_kernels.schedules import random_schedules

pytestmark = pytest.mark.compiled


def two_layers(x, w, v):
    return np.tanh(x @ w) @ v + x


def attention(x, wq, wk, wv, wo):
    q, k, v = ((x @ w).reshape(64, 8, 16).transpose(1, 0, 2) for w in (wq, wk, wv))
    weights = softmax(q @ k.transpose(0, 2, 1))
    return (weights @ v).transpose(1, 0, 2).reshape(64, 128) @ wo


def overlapping(run):
    """The statements in each pipeline."""
    passes = (each for section in run.blueprint.sections for each in section.passes)
    lines = [line for each in passes if each.name == "BlockNests" for line in each.decisions]
    return [int(line.split()[2]) for line in lines if "statements overlap" in line]


def test_the_hidden_layer_never_reaches_dram():
    x, w, v = data(96, 32), data(32, 3072) / 4, data(3072, 32) / 32
    run = checked(two_layers, x, w, v)
    assert overlapping(run) == [2]
    assert run.state["dram"]["write_bytes"] == x.nbytes
    assert run.cycles < 1.4 * len(x) * len(v) / 16


@pytest.mark.thorough
def test_attention_goes_head_by_head():
    run = checked(attention, data(64, 128), *data(4, 128, 128) / 8)
    assert max(overlapping(run)) >= 4


def used_again(x, w):
    hidden = x @ w
    return np.tanh(hidden) @ w, hidden.sum(0)


def overwritten(x, w):
    x[::-1] = np.tanh(x @ w) @ w
    return x


def mirrored(x, w):
    return np.tanh(x @ w)[::-1, ::-1] @ w


def shifted(x, w):
    hidden = x @ w
    return (hidden[1:] - hidden[:-1]) @ w


def squared(x, w):
    hidden = x @ w
    return hidden @ hidden


@pytest.mark.parametrize("function", [used_again, overwritten, mirrored, shifted, squared])
def test_statements_that_need_other_tiles_are_right(function):
    for seed in range(2):
        args = data(36, 36) / 4, data(2, 36, 36)[1] / 4
        expected = function(*(arg.copy() for arg in args))
        with random_schedules(seed):
            run = pir.simulate(pir.kernel(function), *args, config=pir.Config(net="p2p"))
        for got, wanted in zip(run.value, expected, strict=True):
            np.testing.assert_allclose(got, wanted, rtol=1e-3, atol=1e-4)


STEPS = [
    "np.tanh({0} @ w)",
    "np.tanh(w @ {0}.T).T + {1}",
    "np.tanh({0} @ {1}.T) @ {0} / 8",
    "np.tanh({0}[:, ::-1] @ w + w[0])",
    "np.tanh({0}.reshape(-1, 3, 12) @ w[:12, :12]).reshape(x0.shape)",
    "np.einsum('ihd,jhd->ih', {0}.reshape(-1, 4, 9), {1}.reshape(-1, 4, 9)) @ w[:4]",
    "{0} - ({1} @ w).max(1, keepdims=True)",
]


def random_products(seed, folder):
    rng = Random(seed)
    products = random_function(rng, STEPS, rng.randint(2, 3), "w", folder / f"products{seed}.py")
    with random_schedules(seed):
        return checked(products, data(rng.choice([6, 20, 35]), 36) / 4, data(36, 36) / 4)


def test_random_pipelines_agree_with_numpy(tmp_path):
    assert sum(bool(overlapping(random_products(seed, tmp_path))) for seed in range(6)) >= 3
