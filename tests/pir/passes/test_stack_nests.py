"""Products of one input with several constants become one nest, and keep their own results."""

import pytest

from tests.pir.passes.test_stream_rows import checked, data

pytestmark = pytest.mark.compiled

U, V, W = data(3, 24, 20)
BIAS = data(2, 20)


def projections(x):
    q = x @ U + BIAS[0]
    k = x @ V + BIAS[1]
    v = x @ W + BIAS[0]
    return q @ k.T @ v


def other_scale(x):
    q, k = x @ U * 2, x @ V * 3
    return q @ k.T


def other_input(x):
    q, k = x @ U, x[::-1] @ V
    return q @ k.T


def changed_between(x):
    q = x @ U
    x[0] = 1
    k = x @ V
    return q @ k.T


def changed_after(x):
    q, k = x @ U, x @ V
    k[0] = 1
    return q @ k.T


def stacked(run):
    lines = (
        x for each in run.blueprint.passes if each.name == "StackNests" for x in each.decisions
    )
    return [int(line.split()[2]) for line in lines]


def test_three_projections_share_their_input():
    assert stacked(checked(projections, data(8, 24))) == [3]


@pytest.mark.parametrize("function", [other_scale, other_input, changed_between, changed_after])
def test_products_that_differ_in_more_stay_apart(function):
    assert not stacked(checked(function, data(8, 24)))
