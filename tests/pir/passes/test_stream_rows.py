"""Nests that work on each row alone overlap, and others are left as they are."""

from random import Random

import numpy as np
import pytest

import pir

pytestmark = pytest.mark.compiled


def data(*shape):
    return np.random.default_rng(sum(shape)).standard_normal(shape, np.float32)


def softmax(x):
    weights = np.exp(x - x.max(-1, keepdims=True))
    return weights / weights.sum(-1, keepdims=True)


def flattened(x):
    return softmax(x.reshape(-1, x.shape[-1])).reshape(x.shape)


def normalised(x, gain):
    centred = x - x.mean(-1, keepdims=True)
    return centred / np.sqrt((centred * centred).mean(-1, keepdims=True)) * gain


def in_a_loop(x):
    for _ in range(3):
        x[:] = softmax(x) * 40
    return x


def by_columns(x):
    return x - x.max(0)


def mirrored(x):
    return x - x.max(1)[::-1, None]


def with_the_next_row(x):
    doubled = np.exp(x)
    return doubled[1:] - doubled.max(1, keepdims=True)[:-1]


def kept_for_later(x):
    top = x.max(1, keepdims=True)
    return (x - top) @ x.T + top


def overwritten(x):
    x[::-1] = x - x.max(1, keepdims=True)
    return x


def checked(function, *args, **options):
    expected = function(*(arg.copy() for arg in args))
    run = pir.simulate(pir.kernel(function), *args, config=pir.Config(net="p2p", **options))
    np.testing.assert_allclose(run.value, expected, rtol=1e-3, atol=1e-4)
    return run


def streams(run):
    return any(each.name == "StreamRows" and each.decisions for each in run.blueprint.passes)


@pytest.mark.parametrize(
    "function, shapes",
    [
        (softmax, [(256, 250)]),
        (softmax, [(1, 4, 128, 128)]),
        (flattened, [(4, 128, 128)]),
        (normalised, [(1, 128, 384), (384,)]),
    ],
)
def test_the_array_passes_through_dram_once_at_about_a_vector_a_cycle(function, shapes):
    x, *others = (data(*shape) for shape in shapes)
    run = checked(function, x, *others)
    assert streams(run) and run.cycles < 1.6 * x.size / 16
    assert run.state["dram"]["write_bytes"] < 1.1 * x.nbytes
    assert run.state["dram"]["read_bytes"] < 1.6 * x.nbytes


@pytest.mark.parametrize(
    "function", [by_columns, mirrored, with_the_next_row, kept_for_later, overwritten, in_a_loop]
)
def test_rows_that_need_other_rows_are_right(function):
    checked(function, data(96, 96))


def test_it_fits_a_small_chip():
    checked(normalised, data(64, 100), data(100), arch="tiny")


STEPS = [
    "{0} - {1}.max(-1, keepdims=True)",
    "{0} * {1}.mean(-1, keepdims=True)",
    "np.tanh({0}) + {1}",
    "{0}[..., ::-1] + {1}.sum(-1)[..., None]",
    "{0} * gain - {1}.argmax(-1, keepdims=True) / 64",
    "np.where({0} > 0, {1}, {0}.min(-1, keepdims=True))",
    "np.roll({0}, 1, -1) - {1}.std(-1, keepdims=True)",
    "{0} + {1}[::-1].mean(-1, keepdims=True)",
    "{0} - {1}.reshape(-1, len(gain)).min(1).reshape(*x0.shape[:-1], 1)",
]


def random_function(rng, steps, count, parameter, file):
    lines = [
        f"    x{n + 1} = " + rng.choice(steps).format(f"x{n}", f"x{rng.randint(0, n)}")
        for n in range(count)
    ]
    file.write_text("\n".join([f"def chain(x0, {parameter}):", *lines, f"    return x{count}", ""]))
    exec(compile(file.read_text(), str(file), "exec"), names := {"np": np})
    return names["chain"]


def random_rows(seed, folder):
    rng = Random(seed)
    shape = *rng.choice([(64,), (2, 48), (1, 3, 32), (90,)]), rng.choice([64, 70, 129])
    rows = random_function(rng, STEPS, rng.randint(1, 4), "gain", folder / f"rows{seed}.py")
    return checked(rows, data(*shape), data(shape[-1]))


def test_random_work_on_rows_agrees_with_numpy(tmp_path):
    assert sum(streams(random_rows(seed, tmp_path)) for seed in range(10)) >= 4
