"""Files that earlier releases wrote. Never write them again: add one for each new version."""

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
