"""Area and energy: their sums, their trends, and the figures that they were fitted to."""

import msgspec
import numpy as np
import pytest

import pir
from benchmarks.area_and_energy import area_row, busy_chip, dram_pj_per_bit
from pir.cost.area import chip_area
from pir.cost.bill import DYNAMIC
from tungsten import load_arch


@pir.kernel
def smooth(a, out, n):
    for start in range(0, n, 256):
        tile = pir.sram(pir.f32, 256)
        tile[:] = a[start : start + 256]
        for i in pir.range(250, par=16):
            out[start + i] = tile[i] * 0.5 + 1.0


def cost(n=4096, **options):
    a = np.ones(16384, np.float32)
    return pir.simulate(smooth, a, a.copy(), n, config=pir.Config(**options)).state["cost"]


def dynamic(bill):
    return sum(bill["energy"][part] for part in DYNAMIC)


def test_the_parts_add_up():
    bill = cost()
    assert sum(bill["area"].values()) == pytest.approx(bill["chip_mm2"])
    assert sum(bill["energy"].values()) == pytest.approx(bill["joules"])
    assert sum(line["joules"] for line in bill["lines"]) == pytest.approx(dynamic(bill))
    assert 0 < bill["used_mm2"] < bill["chip_mm2"] / 20
    assert all(joules > 0 for part, joules in bill["energy"].items() if part != "loads")


def test_only_the_lanes_that_are_on_count():
    a = np.ones(250, np.float32)

    @pir.kernel
    def scale(a):
        for i in pir.range(250, par=16):
            a[i] = a[i] * 0.5 + 1.0

    run = pir.simulate(scale, a)
    bill = run.state["cost"]
    assert bill["operations"] == 2 * 250
    assert bill["utilisation"] == 500 / (16 * 6 * 200 * run.cycles)
    assert bill["watts"] == pytest.approx(bill["joules"] / (run.cycles * 1e-9))


def test_each_word_of_a_scratchpad_is_charged_once():
    words = 16 * (256 * 2.567 + 250 * 3.439)
    assert cost()["energy"]["scratchpads"] == pytest.approx(words * 1e-12)


def test_twice_the_work_takes_twice_the_dynamic_energy():
    assert dynamic(cost(16384)) / dynamic(cost(8192)) == pytest.approx(2, rel=0.03)


def test_both_engines_agree():
    assert cost(engine="simpy") == cost(engine="fast")


def test_loading_sections_takes_energy():
    @pir.kernel
    def layers(x):
        for shift in (1, 2, 3, 4, 5, 6):
            x = np.tanh(x @ x + shift)
        return x

    state = pir.simulate(layers, np.eye(16, dtype=np.float32), config=pir.Config(arch="tiny")).state
    assert len(state["sections"]) > 1
    assert state["cost"]["energy"]["loads"] > 0
    assert state["cost"]["operations"] >= 6 * 2 * 16**3


def resources(tree, prefix=""):
    for name, value in tree.items():
        if isinstance(value, dict):
            yield from resources(value, f"{prefix}{name}.")
        elif isinstance(value, int) and "latency" not in name and name != "router_stages":
            yield prefix + name, value


def test_more_of_any_resource_takes_more_area():
    base = load_arch(set={"lanes": 8})
    tree, area = msgspec.to_builtins(base), sum(chip_area(base, "hybrid").values())
    for name in ("host", "op_stages", "load", "dram", "cost"):
        del tree[name]
    keys = dict(resources(tree)) | {"dram.channels": 8}
    del keys["mc.registers"]  # which are for each stage, and it has none
    assert len(keys) > 50
    for key, value in keys.items():
        larger = load_arch(base, set={key: 2 * value or 1})
        assert sum(chip_area(larger, "hybrid").values()) > area, key


@pytest.mark.parametrize(
    ("unit", "published"),
    [
        ("pcu", 0.849),
        ("pmu", 0.532),
        ("interconnect", 18.8),
        ("memory_controller", 5.616),
        ("chip", 112.8),
    ],
)
def test_the_area_is_that_of_the_paper(unit, published):
    assert area_row(unit, "total") == pytest.approx(published, rel=0.05)


@pytest.mark.compiled
def test_a_busy_chip_draws_about_the_power_of_the_paper():
    assert busy_chip()["watts"] == pytest.approx(49, rel=0.25)


@pytest.mark.compiled
def test_dram_energy_is_that_of_its_currents():
    assert 12.73 * 0.95 < dram_pj_per_bit("DDR4-2400", "seq_read") < 14.18 * 1.05


def test_a_technology_file_extends_another(tmp_path):
    (tmp_path / "cool.yaml").write_text("extends: 28nm\nstatic_mw_per_mm2: 0\npj: {fmul: 3.78}\n")
    base, own = cost(), cost(set={"cost.tech": tmp_path / "cool.yaml"})
    assert own["energy"]["static"] == 0
    more = own["energy"]["operations"] - base["energy"]["operations"]
    assert more == pytest.approx(16 * 250 * 1.89e-12)
    (tmp_path / "bare.yaml").write_text("static_mw_per_mm2: 0\n")
    with pytest.raises(pir.ConfigError, match="extends: 28nm"):
        cost(set={"cost.tech": tmp_path / "bare.yaml"})
