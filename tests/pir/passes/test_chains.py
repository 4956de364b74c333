"""Long chains of loops on one memory: the order is kept, with work that grows as the loops do."""

import random

import pytest

import pir
from benchmarks.many_loops import KERNELS
from pir.passes.memory import chains
from tests.pir.passes.chip import agree, ints
from tests.random_kernels.generate import generate
from tests.random_kernels.modes import Subject


@pytest.mark.parametrize("kernel", KERNELS, ids=lambda kernel: kernel.__name__)
@pytest.mark.thorough
def test_orderings_and_units_grow_as_the_loops_do(kernel):
    def sizes(loops):
        config = pir.Config(arch="large", net="p2p", opt_level=1)
        design = pir.compile(kernel, ints(64), 0, loops=loops, config=config)
        ordered = next(each for each in design.blueprint.passes if each.name == "OrderAccesses")
        return int(ordered.decisions[-1].split()[0]), sum(design.resources.values())

    for few, many in zip(sizes(30), sizes(90), strict=True):
        assert many < 4.5 * few


@pir.kernel
def mixed(a, trips, *, steps, space):
    """Loops that may be empty, and that go through the memory in different ways."""
    for turn in range(3):
        s = a
        if space == "sram":
            s = pir.sram(pir.i32, len(a))
            s[:] = a
        for j, (kind, n) in pir.static(enumerate(steps)):
            for i in range(40 if n is None else trips[turn, n]):
                if kind == 0:
                    s[i] = s[i] * 3 + j
                elif kind == 1:
                    s[39 - i] = i + j
                else:
                    s[40] += s[i]
        if space == "sram":
            a[:] = s


@pytest.mark.compiled
@pytest.mark.parametrize("seed", range(8))
def test_barriers_keep_the_order_though_loops_are_empty(seed, monkeypatch):
    draw = random.Random(seed)
    monkeypatch.setattr(chains, "_LONGEST_CHAIN", draw.choice([1, 3, 24]))
    steps = tuple((draw.choice([0, 0, 1, 2]), draw.choice([None, 0, 1, 2])) for _ in range(20))
    trips = ints(3, 3, low=0, high=2, seed=seed) * 40
    space, config = ["sram", "dram"][seed % 2], {"jitter": seed + 1}
    agree(mixed, ints(41), trips, steps=steps, space=space, config=config)


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.thorough
def test_random_kernels_are_right_with_barriers_everywhere(seed, monkeypatch):
    monkeypatch.setattr(chains, "_LONGEST_CHAIN", 1)
    assert Subject(generate(seed).source()).first_failure(["optimised", "plain"]) is None
