"""Files that earlier releases wrote. Never write them again: add one for each new version."""

import shutil
from pathlib import Path

import numpy as np

import pir

STORED = Path(__file__).with_name("stored")


def test_a_design_of_version_1_opens_whole():
    design = pir.load(STORED / "design_v1.pir")
    a, out = np.arange(20, dtype=np.int16), np.zeros(20, np.float32)
    run = design.run(a, out, 4)
    assert run.value == 14
    assert run.read_trace(1, 0, "seen") == [0, 1, 5, 14]
    assert out.tolist() == (a / 2).tolist()
    assert "squares[" in design.ir_string("program")
    assert all(design.ir_string(stage) for stage in ("contexts", "units", "device"))


def test_a_generated_folder_and_a_table_of_version_1_open_whole(desk):
    shutil.copytree(STORED / "folder_v1", "folder")
    stored = desk.json("folder/tungsten/logs/state.json")
    compared = desk.pir("log", "folder", "--diff", STORED / "rows_v1.csv")
    assert compared.status == 0 and compared.text.startswith("no differences")
    assert desk.pir("annotate", "folder").status == 0
    assert "dram-bound" in Path("folder/pir/out/dot/gsim.html").read_text(encoding="utf-8")
    status, text = desk.pir("sim", "folder")
    assert status == 0 and "returned 190" in text and "not checked" in text
    assert (
        desk.json("folder/tungsten/logs/state.json")["modules"].keys() == stored["modules"].keys()
    )


def test_a_design_of_version_1_that_overfills_a_tile_at_todays_prices_still_runs(tmp_path):
    """It took 57 cycles, of which 6 in a PCU that now uses 14 stages, and 3 in the next."""
    pir.load(STORED / "design_v1_cheap.pir").save(tmp_path / "again.pir")
    for path in (STORED / "design_v1_cheap.pir", tmp_path / "again.pir"):
        design = pir.load(path)
        prices = design.blueprint.netlist.arch.op_stages
        assert (prices["iadd"], prices["ipow"]) == (2, 6)
        run = design.run(np.arange(32, dtype=np.int32), 3)
        assert run.value == sum(n**3 for n in range(32))
        assert run.cycles >= 57 + (18 - 6) + (6 - 3)
