"""Array expressions get lanes, and no temporary that a simple fusion avoids."""

import numpy as np
import pytest

import pir
from tests.pir.lang.arrays.against_numpy import defined

pytestmark = pytest.mark.compiled

P2P = pir.Config(net="p2p")
SIZE = 1 << 17  # floats: more than a PMU holds


def simulated(body, **data):
    function, _ = defined(body)
    names = function.__code__.co_varnames[: function.__code__.co_argcount]
    return pir.simulate(pir.kernel(function), *(data[name] for name in names), config=P2P)


@pytest.mark.parametrize(
    ("body", "reads", "writes"),
    [
        ("np.sqrt(x * x + 1) - y / 2", 2, 1),
        ("((x - y) ** 2).sum()", 2, 0),
        ("np.where(x > 0, x, 0).astype(int).max()", 1, 0),
        ("x[x > 0].sum()", 1, 0),
        ("\n    z = x * 2\n    z2 = z + y\n    y += z2 * z\n", 2, 1),
        ("m @ m[0]", 2, 0),
        ("(m - m[0]).sum(axis=0)", 2, 0),
    ],
)
def test_each_array_is_read_once_and_a_vector_at_a_time(body, reads, writes):
    x, y = np.ones((2, SIZE), np.float32)
    run = simulated(body, x=x, y=y, m=x.reshape(-1, 512))
    dram = run.state["dram"]
    assert dram["read_bytes"] <= 1.01 * reads * x.nbytes
    assert dram["write_bytes"] <= (writes + 0.01) * x.nbytes
    assert run.cycles < 2.2 * SIZE / 16


def test_a_temporary_may_be_larger_than_the_chip():
    @pir.kernel
    def corners(x):
        grid = np.zeros((4096, 4096), np.float32)
        grid[::4095, -2:] = x
        return grid[::4095, -3:]

    design = pir.compile(corners, np.float32([1, 2]), config=P2P)
    assert design.run(np.float32([3, 4])).value.tolist() == [[0, 3, 4]] * 2


@pytest.mark.parametrize("body", ["x.sum()", "x.reshape(-1, 32).sum(0)[0] * 32", "x @ x * 10"])
def test_a_long_sum_stays_accurate(body):
    x = np.full(1 << 21, 0.1, np.float32)
    assert simulated(body, x=x).value == pytest.approx(0.1 * len(x), rel=1e-4)
