"""Array expressions fill the chip that they are given, at any size."""

import numpy as np
import pytest

import pir
from tests.pir.passes.chip import chip_file, ints

pytestmark = pytest.mark.compiled


@pir.kernel
def product(a, b):
    return a @ b


def multiply_adds_a_cycle(m, k, n, **options):
    a, b = ints(m, k), ints(k, n, seed=1)
    run = pir.simulate(product, a, b, config=pir.Config(**options))
    np.testing.assert_array_equal(run.value, a @ b)
    return m * k * n / run.cycles


def test_a_ragged_product_spreads_over_the_chip():
    assert multiply_adds_a_cycle(250, 190, 301, net="p2p") > 1000


@pytest.mark.parametrize("arch", ["tiny", "plasticine", "hbm", "lanes: 8"])
@pytest.mark.thorough
def test_it_fits_and_routes_on_other_chips(arch, tmp_path):
    arch = chip_file(tmp_path, arch) if ":" in arch else arch
    assert multiply_adds_a_cycle(70, 90, 110, arch=arch) > 32


def test_two_shallow_products_in_one_expression_each_get_a_schedule():
    @pir.kernel
    def both(a, b, w):
        return a @ w + b @ w

    args = ints(256, 8), ints(256, 8, seed=1), ints(8, 32, seed=2)
    run = pir.simulate(both, *args, config=pir.Config(net="p2p"))
    np.testing.assert_array_equal(run.value, both(*args))
    assert 2 * 256 * 8 * 32 / run.cycles > 50


def test_a_stencil_reads_its_array_about_once():
    @pir.kernel
    def cross(a):
        return a[1:-1, 2:] + a[1:-1, :-2] + a[2:, 1:-1] + a[:-2, 1:-1] - 4 * a[1:-1, 1:-1]

    a = ints(400, 500)
    run = pir.simulate(cross, a, config=pir.Config(net="p2p"))
    np.testing.assert_array_equal(run.value, cross(a))
    assert run.state["dram"]["read_bytes"] < 1.5 * a.nbytes


@pytest.mark.thorough
def test_one_seed_gives_one_design(desk):
    app = """
        import numpy as np
        import pir

        @pir.app(dict())
        def Chain():
            return pir.Case(pir.kernel(chain), tuple(np.ones((2, 48, 48), np.float32)))

        def chain(a, b):
            return np.tanh(a @ b).T @ a + b.sum(axis=0)
    """
    desk.write("chain.py", app)
    words = "test", "-a", "chain.py", "--fast", "--gendir"
    for run in [desk.start(*words, name, "--serialize", f"{name}.pir") for name in "ab"]:
        assert "passed" in run.communicate()[0].lower()
    assert (desk.path / "a.pir").read_bytes() == (desk.path / "b.pir").read_bytes()
