"""`Design.estimate` against the simulator, for each thing that can limit a run."""

import numpy as np
import pytest

import pir
from tests.pir.diagnose import slow_runs
from tests.pir.diagnose.planted import PLANTED
from tests.random_kernels.generate import generate
from tests.random_kernels.modes import Subject

P2P = pir.Config(net="p2p")
LIMITED_BY = {
    "dram bandwidth": "tiles_through_one_channel",
    "wasted bursts": "column_beside_a_stream",
    "dram latency": "small_tiles_in_sequence",
    "one stage": "slow_middle_stage",
    "a carry in one context": "random_numbers",
    "a carry through several": "chain_across_tiles",
    "a dependence distance": "distance_four",
    "a short path": "long_function_of_a_tile",
    "a shallow fifo": "shallow_bypass_fifo",
    "too few buffers": "stages_share_one_buffer",
    "a ring of fifos": "ring_with_one_element",
    "routes to a daemon": "requests_to_a_far_server",
}


@pytest.mark.compiled
@pytest.mark.parametrize("limit", LIMITED_BY)
def test_the_estimate_is_within_a_tenth(limit):
    planted = PLANTED[LIMITED_BY[limit]]
    run = planted.run()
    assert run.design.estimate(*planted.args) == pytest.approx(run.cycles, rel=0.1)


@pir.kernel
def triangle(n, step=1):
    total = 0
    for i in range(n):
        for j in range(0, i, step):
            total += i ^ j
    return total


def test_bounds_follow_the_arguments_and_the_outer_indices(tmp_path):
    pir.compile(triangle, 1, config=P2P).save(tmp_path / "design")
    design = pir.load(tmp_path / "design")
    assert design.estimate(10**4, 1) == pytest.approx(10**8 / 2, rel=0.01)
    assert design.estimate(10**4, step=10) == pytest.approx(10**7 / 2, rel=0.01)
    assert design.estimate(-5, 1) == pytest.approx(design.run(-5, 1).cycles, abs=2)


def test_the_arguments_are_checked_as_for_a_run():
    design = pir.compile(slow_runs.one_loop, 1, config=P2P)
    with pytest.raises(pir.CompileError, match="compile it again"):
        design.estimate(np.zeros(3, np.int32))


@pytest.mark.compiled
def test_too_few_banks_take_their_turns(tmp_path):
    planted, chip = PLANTED["full_width_reuse_of_a_tile"], tmp_path / "chip.yaml"
    chip.write_text("extends: reference\nsram: {banks: 4}\n")
    run = planted.run(arch=str(chip))
    assert run.cycles > 4 * 64 * 64
    assert run.design.estimate(*planted.args) == pytest.approx(run.cycles, rel=0.05)


@pytest.mark.parametrize("seed", range(4))
def test_any_kernel_gets_an_estimate(seed):
    subject = Subject(generate(seed).source())
    assert subject.compile(net="p2p").estimate(*subject.arguments()) > 0
