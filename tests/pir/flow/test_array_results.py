"""NumPy programs in the daily loop: apps, their checks, saved designs and logs."""

import io
import pdb
import sys

import numpy as np
import pytest

import pir
from pir.flow.harness.check import Mismatch, check_case

P2P = pir.Config(net="p2p")
APP = """
import numpy as np
import pir

@pir.kernel
def spread(x, n):
    ramp = np.linspace(0, 1, n)
    scaled = x.reshape(n, -1) * ramp[:, None]
    return scaled.std(axis=1), x.argmax(), x @ x[::-1]

@pir.app(dict(off=0.0))
def Spread(off):
    x = np.sin(np.arange(60, dtype=np.float32))
    deviations, place, product = spread.__wrapped__(x, 3)
    return pir.Case(spread, (x, 3), expect={"return": (deviations + off, place, product)})
"""


def test_an_app_returns_arrays_and_all_its_files_name_its_own_lines(desk):
    desk.write("spread.py", APP)
    assert desk.pir("test", "-a", "spread.py", "--gendir", "out", "--debug").status == 0
    desk.write("out/tungsten/script", "logon\nlog2files\nrun\n")
    status, text = desk.pir("sim", "out")
    assert status == 0 and "checked" in text and "not checked" not in text
    modules = desk.json("out/tungsten/logs/state.json")["modules"].values()
    assert {m["file"] for m in modules if m.get("file")} == {str(desk.path / "spread.py")}
    files = [path for path in (desk.path / "out").rglob("*") if path.is_file()]
    assert [path for path in files if b"lang/arrays" in path.read_bytes()] == []

    status, text = desk.pir("test", "-a", "spread.py", "--param", "off=0.01")
    assert status == 1 and "return[0][0]" in text


@pir.kernel
def weighted(x, n, scale):
    return np.tile(x, n) * np.arange(2 * n) * scale, x.sum()


def test_a_saved_design_keeps_its_constants_and_its_fixed_argument(tmp_path):
    pir.compile(weighted, np.int32([0, 0]), 2, 0, config=P2P).save(tmp_path / "design")
    design = pir.load(tmp_path / "design")
    tiled, total = design.run(np.int32([1, 2]), 2, 10).value
    assert (tiled.tolist(), total) == ([0, 20, 20, 60], 3)
    with pytest.raises(pir.CompileError, match="only for n=2, not 3"):
        design.run(np.int32([1, 2]), 3, 10)


def test_the_order_of_a_sum_fails_no_check_but_a_wrong_sum_does():
    @pir.kernel
    def cancelling(x):
        return x.sum(axis=1)

    half = np.random.default_rng(0).normal(0, 1000, (4, 300)).astype(np.float32)
    x = np.hstack([half, -half[:, ::-1]])
    assert check_case(pir.Case(cancelling, (x,)), P2P).value.any(), "nothing was rounded"
    with pytest.raises(Mismatch):
        check_case(pir.Case(cancelling, (x,), expect={"return": np.full(4, 100.0)}), P2P)


def test_pdb_steps_through_array_expressions(monkeypatch):
    @pir.kernel
    def stepped(x):
        doubled = x * 2
        breakpoint()
        doubled += 1
        return doubled[::-1].cumsum()

    typed, out = io.StringIO("next\np (doubled > 3) * x\nnext\ncontinue\n"), io.StringIO()
    debugger = pdb.Pdb(stdin=typed, stdout=out, nosigint=True)
    monkeypatch.setattr(sys, "breakpointhook", lambda: debugger.set_trace(sys._getframe(1)))
    assert stepped(np.int32([1, 2])).tolist() == [5, 8]
    assert "-> return doubled[::-1].cumsum()" in out.getvalue()
    assert "array([0, 2]" in out.getvalue()
