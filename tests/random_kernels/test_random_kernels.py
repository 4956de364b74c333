"""A quick sample of the random kernels, and checks of the machinery that judges them."""

import pytest

from tests.random_kernels import coverage
from tests.random_kernels.campaign import attempt, check
from tests.random_kernels.generate import generate
from tests.random_kernels.modes import Disagreement, Subject
from tests.random_kernels.sabotage import deletions
from tests.random_kernels.shrink import shrink

SEEDS = [0, 1, *(pytest.param(seed, marks=pytest.mark.compiled) for seed in range(2, 7))]
COPY_WHAT_THEY_SWAP = 10199, 10383
PAD_A_SLIDING_AXIS = 20553, 21393


@pytest.mark.parametrize("seed", SEEDS)
def test_every_mode_agrees_with_the_direct_call(seed):
    assert attempt(seed).failure is None


@pytest.mark.compiled
@pytest.mark.parametrize("seed", [*range(6), *COPY_WHAT_THEY_SWAP, *PAD_A_SLIDING_AXIS])
def test_every_mode_agrees_with_numpy(seed):
    assert attempt(seed, arrays=True).failure is None


@pytest.mark.compiled
@pytest.mark.parametrize("role", ["token", "credit"])
@pytest.mark.thorough
def test_deleting_one_link_is_noticed(role):
    # A credit matters only in a loop that is longer than its scratchpad has buffers.
    seeds = (seed for seed in range(500) if "range(40)" in generate(seed).source())
    assert any(deletions(seeds, role))


def test_a_wrong_answer_is_noticed():
    source = generate(0).source()
    subject, other = Subject(source), Subject(source.replace("return (", "return (1 ^ "))
    with pytest.raises(Disagreement, match="wrong answer: result"):
        subject.check_run(other.compile(net="p2p"))


def test_a_failure_shrinks_to_a_small_valid_kernel():
    def fails(kernel):
        source = kernel.source()
        return "continue" in source and check(source, modes=[])[0] is None

    kernel = next(each for each in map(generate, range(100)) if "continue" in each.source())
    small = shrink(kernel, fails)
    assert fails(small)
    assert len(list(coverage.walk(small.body))) <= 8 < len(list(coverage.walk(kernel.body)))


def test_a_quarter_of_the_kernels_nest_three_loops():
    assert sum(coverage.nesting(generate(seed).body) >= 3 for seed in range(400)) >= 100
