"""`--auto` schedules the plain loops that it can, and says why it leaves the others."""

from itertools import permutations

import pytest

import pir
from tests.pir.passes.chip import agree, ints, zeros

pytestmark = pytest.mark.compiled

AUTO = {"auto": True}


def decisions(design):
    return [text for each in design.blueprint.passes for text in each.decisions]


@pir.kernel
def product(a, b, out, *, order):
    sizes = {"i": len(a), "j": b.shape[1], "k": len(b)}
    for x in range(sizes[order[0]]):
        for y in range(sizes[order[1]]):
            for z in range(sizes[order[2]]):
                i, j, k = ((x, y, z)[order.index(name)] for name in "ijk")
                out[i, j] += a[i, k] * b[k, j]


@pytest.mark.parametrize("order", list(permutations("ijk")), ids="".join)
def test_a_product_gets_lanes_and_copies_in_any_order(order):
    run = agree(product, ints(50, 70), ints(70, 60), ints(50, 60), order=order, config=AUTO)
    assert run.cycles < 50 * 60 * 70 / 32


@pir.kernel
def window(a, taps, out):
    for i in range(out.shape[0]):
        for j in range(out.shape[1]):
            out[i, j] = 0
            for u in range(3):
                for v in range(3):
                    out[i, j] += a[i + u, j + v] * taps[u, v]


@pir.kernel
def backwards(a, taps, out):
    for j in range(out.shape[1] - 1, -1, -1):
        for i in range(out.shape[0]):
            if a[i, j] > taps[0, 0]:
                out[i, j] = a[i + 2, j] - a[i, j + 2]


@pir.kernel
def centred(a, taps, out):
    for i in range(out.shape[0]):
        least = 1000
        for j in range(out.shape[1]):
            least = min(least, a[i, j])
        for j in range(out.shape[1]):
            out[i, j] = a[i, j] - least


@pytest.mark.parametrize("kernel", [window, backwards, centred])
def test_plain_nests_beat_a_point_a_cycle(kernel):
    run = agree(kernel, ints(102, 132), ints(3, 3), ints(100, 130), config=AUTO)
    assert run.cycles < 100 * 130 / 3


@pytest.mark.parametrize("rows", [0, 1, 37, 90])
def test_bounds_may_come_at_run_time(rows):
    @pir.kernel
    def column_sums(a, out, rows):
        for j in range(len(out)):
            for i in range(rows):
                out[j] += a[i, j]

    assert agree(column_sums, ints(90, 200), ints(200), rows, config=AUTO).cycles < 3000


@pir.kernel
def running(a):
    for i in range(1, len(a)):
        a[i] += a[i - 1]


@pir.kernel
def horner(a):
    x = 0
    for i in range(len(a)):
        x = (x * 3 + a[i]) % 1001
    return x


@pytest.mark.parametrize(
    ("kernel", "reason"),
    [
        (running, "two iterations may reach one element of `a`"),
        (horner, "each iteration needs the `x` of the one before"),
    ],
)
def test_the_log_names_the_dependence(kernel, reason):
    run = agree(kernel, ints(100), config=AUTO)
    assert any(f"the loop is not scheduled: {reason}" in text for text in decisions(run.design))


def test_the_advice_mentions_it_only_where_it_helps():
    args = ints(40, 40), ints(40, 40), zeros(40, 40)
    plain, auto = (agree(product, *args, order="ikj", config={"auto": x}) for x in (False, True))
    assert "`--auto`" in plain.report["advice"] and plain.cycles > 10 * auto.cycles
    assert "--auto" not in auto.report["advice"]
    assert "--auto" not in agree(horner, ints(3000)).report["advice"]
