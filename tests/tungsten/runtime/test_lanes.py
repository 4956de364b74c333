"""Lane arithmetic: NumPy against plain Python, and a context's pipeline against NumPy."""

import itertools
import math

import numpy as np
import pytest

from tests.tungsten.rig import Rig, loop, op, send, take, words
from tungsten import netlist as nl
from tungsten.ops import OPS
from tungsten.runtime.lanes import NAN, evaluate

INTEGERS = [0, 1, 2, 3, 7, 31, 32, 33, 128, 40000, 2**31 - 1, -(2**31), -1, -2, -7, -33]
FLOATS = [-0.0, 0.5, 1, -1, 2, -2.5, 3, 0.1, 88.8, -104, 1e-40, 2**31, -(2**31), 2**32, 3e38]
SPECIAL = words(INTEGERS, np.int32) + words([*FLOATS, math.inf, -math.inf]) + [NAN, 0xFF800001]


def power(a, b):
    return pow(a, b, 2**32) if b >= 0 else (a ** (-b % 2) if abs(a) == 1 else 0)


@pytest.mark.parametrize(
    ("opcode", "meaning"),
    {
        "idiv": lambda a, b: a // b if b else 0,
        "imod": lambda a, b: a % b if b else 0,
        "udiv": lambda a, b: (a % 2**32) // (b % 2**32) if b else 0,
        "imul": lambda a, b: a * b,
        "ipow": power,
        "upow": lambda a, b: pow(a, b % 2**32, 2**32),
        "shl": lambda a, b: a << b if 0 <= b < 32 else 0,
        "sshr": lambda a, b: a >> (b if 0 <= b < 32 else 31),
        "ushr": lambda a, b: (a % 2**32) >> b if 0 <= b < 32 else 0,
        "ilt": lambda a, b: a < b,
        "ule": lambda a, b: a % 2**32 <= b % 2**32,
        "imax": max,
    }.items(),
)
def test_integer_ops_mean_what_they_do_in_python(opcode, meaning):
    a, b = zip(*itertools.product(INTEGERS, repeat=2), strict=True)
    result = evaluate(opcode, words(a, np.int32), words(b, np.int32))
    assert result.tolist() == [meaning(*pair) % 2**32 for pair in zip(a, b, strict=True)]


def test_conversions_saturate_and_arithmetic_makes_one_nan():
    values = words([-1.9, 3e9, -3e9, 5e9, math.nan])
    assert evaluate("f2i", values).view(np.int32).tolist() == [
        -1,
        2**31 - 1,
        -(2**31),
        2**31 - 1,
        0,
    ]
    assert evaluate("f2u", values).tolist() == [0, 3_000_000_000, 0, 2**32 - 1, 0]
    assert evaluate("fsub", words([math.inf]), words([math.inf])).tolist() == [NAN]
    assert evaluate("reduce_fmax", words([math.nan, -3, -2, math.nan])).tolist() == words([-2])
    assert evaluate("reduce_last", [5, 6, 7], [1, 1, 0]).tolist() == [6]


def operands(arity):
    """Every pair of special words, then random bits, then random floats of a usual size."""
    rng = np.random.default_rng(0)
    pairs = np.array(list(itertools.product(SPECIAL, repeat=2)), np.uint32).T
    special = [*pairs, rng.permutation(pairs[0])]
    usual = rng.normal(0, 20, (3, 288)).astype(np.float32).view(np.uint32)
    columns = np.hstack([special, rng.integers(0, 2**32, (3, 256), np.uint32), usual])
    return columns[:arity, : columns.shape[1] // 16 * 16]


def through_a_context(opcode, columns, lanes, counters):
    rig = Rig()
    names = "abc"[: len(columns)]
    sources = [rig.source(column.reshape(-1, lanes).tolist(), lanes) for column in columns]
    out = rig.collect(1 if OPS[opcode].combines else lanes)
    rig.context(
        counters=counters,
        inputs=[take(port, len(counters), name) for port, name in zip(sources, names, strict=True)],
        ops=[op(opcode, "result", *names)],
        outputs=[send(out, len(counters), "result")],
    )
    rig.simulation().run()
    return np.ravel(rig[out].elements).tolist()


@pytest.mark.parametrize("lanes", [16, pytest.param(1, marks=pytest.mark.compiled)])
@pytest.mark.parametrize("opcode", [name for name, info in OPS.items() if not info.combines])
def test_a_context_computes_the_same_bits_as_numpy(opcode, lanes):
    columns = operands(OPS[opcode].arity)
    result = through_a_context(opcode, columns, lanes, [nl.Counter()])
    assert result == evaluate(opcode, *columns).tolist()


@pytest.mark.parametrize(("lanes", "on"), [(16, 16), (16, 11), (4, 3), (1, 1)])
@pytest.mark.parametrize("opcode", [name for name, info in OPS.items() if info.combines])
def test_a_context_reduces_the_lanes_that_are_on_as_numpy_does(opcode, lanes, on):
    columns = operands(2)[::-1][: OPS[opcode].arity]
    columns = np.hstack([columns[:, : 9 * lanes], columns[:, -40 * lanes :]])
    result = through_a_context(opcode, columns, lanes, [nl.Counter(), loop(on, lanes=lanes)])
    vectors = columns.reshape(len(columns), -1, lanes).swapaxes(0, 1)
    assert result == [evaluate(opcode, *vector[:, :on])[0] for vector in vectors]
