"""Any key of the architecture file, as an option."""

import pytest

import pir
from pir.flow.options.layers import layered
from tungsten import load_arch


def test_keys_are_read_as_in_a_file():
    keys = {"pcu.stages": 8, "SRAM.Bytes": "64KiB", "pattern": "[[pcu, pmu, pmu]]", "rows": "6"}
    chip = pir.Config(set=keys | {"dram.device.ranks": 2, "dram.tech": "hbm2"}).chip()
    assert (chip.pcu.stages, chip.sram.bytes, chip.rows, chip.mcs) == (8, 65536, 6, 12)
    assert chip.pattern == (("pcu", "pmu", "pmu"),)
    assert (chip.dram.tech, chip.dram.device.ranks, chip.dram.device.bus_bits) == ("HBM2", 2, 128)


def test_a_chip_may_be_a_dict_or_a_loaded_one():
    wanted = load_arch("hbm", set={"pcu.stages": 8, "name": "custom"})
    assert pir.Config(arch={"extends": "hbm", "pcu": {"stages": 8}}).chip() == wanted
    assert pir.Config(arch=wanted).chip() == wanted
    assert pir.Config(arch=wanted, mem_tech="DDR3", set={"lanes": 4}).chip().dram.tech == "DDR3"


def test_a_stronger_source_wins_key_by_key(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / ".pirconf").write_text("pcu.stages = 4  # short\nlanes: 8\nrow=4\nset=mcs=6\n")
    chip = layered(pir.Config(set={"lanes": 4, "rows": 6})).chip()
    assert (chip.pcu.stages, chip.lanes, chip.rows, chip.mcs) == (4, 4, 6, 6)
    (tmp_path / ".pirconf").write_text("lanes=8\npcu.stage=4\n")
    with pytest.raises(pir.ConfigError, match=r"pirconf:2: unknown key 'stage' in pcu.*stages"):
        layered(None)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"set": {"lanes": 3}}, "lanes must be one of"),
        ({"set": {"sram.banks": 12}}, "power of two"),
        ({"set": {"pcu": 3}}, "pcu is a section"),
        ({"set": {"pattern": "[[pcu"}}, "pattern cannot be"),
        ({"set": "lanes=8"}, "must be a dict"),
        ({"row": 4, "set": {"rows": 8}}, "row is given twice"),
        ({"lanes": 8}, "set={'lanes'"),
        ({"arch": {"lanes": 8}}, "extends: reference"),
    ],
)
def test_a_mistake_is_named(options, message):
    with pytest.raises(pir.ConfigError) as caught:
        pir.Config(**options).chip()
    assert message in str(caught.value)


def test_the_flag_repeats_and_is_a_reason_to_compile_again(desk):
    command = ("test", "-a", "scale.py", "--net", "p2p", "--gendir", "out", "--set", "lanes=8")
    areas = []
    for stages in (4, 8):
        assert desk.pir(*command, "--set", f"pcu.stages={stages}").status == 0
        areas.append(desk.json("out/tungsten/logs/state.json")["cost"]["area"]["pcu_units"])
    assert areas[1] == pytest.approx(2 * areas[0])
