"""Sweeps of several apps over the keys of a chip."""

import csv
import math

import pytest

import pir
from tests.conftest import ROOT

pytestmark = pytest.mark.compiled


def read(name):
    with open(name) as file:
        return list(csv.DictReader(file))


def test_several_apps_are_compared_with_a_baseline(desk, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    sweep = ("sweep", "-a", "scale.py", "-a", "DotProduct_0", "--net", "p2p", "--out", "s.csv")
    sweep += ("--grid", "lanes=4,16", "sram.banks=16,12", "--param", "N=512", "-t", "1")
    assert desk.pir(*sweep, "--baseline", "lanes=16").status == 0
    rows = read("s.csv")
    assert len(rows) == 8
    for row in rows:
        assert (row["status"] == "unfit") == ("power of two" in row["error"])
        assert (row["status"] == "passed") == (row["sram.banks"] == "16") == bool(row["joules"])
    narrow, wide = (
        math.prod(int(x["cycles"]) for x in rows if x["lanes"] == lanes and x["cycles"])
        for lanes in ("4", "16")
    )
    means = read("s.means.csv")
    assert [float(row["cycles_ratio"]) for row in means] == pytest.approx(
        [math.sqrt(narrow / wide), 1], abs=1e-4
    )
    assert "values that the grid has" in desk.pir(*sweep, "--baseline", "lanes=8").text
    assert "Scale_0 has no parameter ts" in desk.pir(*sweep, "--grid", "ts=16,32").text
    assert "Did you mean stages" in desk.pir(*sweep, "--grid", "pcu.stage=4").text


def test_tuning_for_energy_keeps_within_an_area(desk, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    grid, said = {"rows": [2, 4, 20], "lanes": [8, 16]}, []
    options = {"config": pir.Config(net="p2p"), "workers": 1, "tune": "energy", "say": said.append}
    rows = pir.sweep("scale.py", grid, "t.csv", max_area=150, **options)
    assert [row["rows"] for row in rows] == [2, 2, 4, 4]
    assert all(row["chip_mm2"] <= 150 for row in rows)
    best = min(rows, key=lambda row: row["joules"])
    assert said[-1].startswith(f"best: rows={best['rows']} lanes={best['lanes']} ")
    with pytest.raises(pir.ConfigError, match="no chip is within 1 mm2"):
        pir.sweep("scale.py", grid, "t.csv", max_area=1, **options)
