"""What operations cost in stages and registers, on chips with other tiles and other prices."""

import numpy as np
import pytest

import pir
from tests.pir.passes.chip import agree, chip_file, ints, zeros
from tests.random_kernels.generate import generate
from tests.random_kernels.modes import Subject
from tungsten.arch_file import load_arch


@pytest.fixture
def on(tmp_path):
    return lambda text, *args: agree(*args, config={"arch": chip_file(tmp_path, text)})


@pir.kernel
def successor(x):
    return x + 1


@pir.kernel
def grow(x):
    return pir.exp(x)


def test_one_operation_passes_through_every_stage(on):
    short, long = (on(f"pcu: {{stages: {n}}}", successor, 1).cycles for n in (2, 12))
    assert long - short == 10


@pytest.mark.parametrize(("stages", "tiles"), [(6, 1), (5, 2), (4, 2), (2, 3), (1, 6)])
def test_an_operation_longer_than_a_tile_spans_several(on, stages, tiles):
    run = on(f"pcu: {{stages: {stages}}}", grow, 1.0)
    assert run.design.resources["pcu"] == tiles
    assert run.cycles == 3 + tiles * (stages + 2)


@pir.kernel
def total(a):
    s = 0.0
    for i in pir.range(len(a), par=16):
        s += a[i]
    return s


def test_a_reduction_pays_its_operation(on):
    a = np.ones(16, np.float32)
    cheap, dear = (on(f"op_stages: {{fadd: {n}}}", total, a) for n in (1, 4))
    # The tree takes 16 stages and the sum 4 more: 4 PCUs, where 4 + 1 stages took one.
    assert (cheap.design.resources["pcu"], dear.design.resources["pcu"]) == (1, 4)
    assert dear.cycles - cheap.cycles == 3 * (6 + 2)
    kinds = [link.kind for link in dear.design.blueprint.netlist.links if link.role == "data"]
    assert kinds.count("vector") == 2


@pir.kernel
def powers(a, b, out):
    for i in pir.range(len(a), par=16):
        out[i] = a[i] ** b[i] + a[i]


def test_an_operation_that_spans_tiles_still_takes_a_vector_a_cycle(on):
    args = ints(16_000), ints(16_000, low=0, high=4), zeros(16_000)
    whole, cut = (on(f"op_stages: {{ipow: {n}}}", powers, *args).cycles for n in (1, 40))
    assert cut < 1.1 * whole


@pytest.mark.parametrize("seed", range(12))
def test_random_kernels_are_right_at_any_price(tmp_path, seed):
    rng = np.random.default_rng(seed)
    prices = {name: int(rng.choice([1, 1, 2, 5])) for name in load_arch().op_stages}
    tile = f"{{stages: {rng.integers(2, 7)}, registers: {rng.integers(2, 5)}}}"
    arch = chip_file(tmp_path, f"rows: 40\npcu: {tile}\nop_stages: {prices}")
    subject = Subject(generate(seed).source())
    subject.check_run(subject.compile(arch=arch, net="p2p"), jitter=seed)
