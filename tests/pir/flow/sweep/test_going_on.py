"""A saved row stands exactly as long as its point compiles and runs the same."""

import shutil
import sys
from pathlib import Path

import pytest

import pir
from pir.cost.bill import TOTALS
from pir.flow.harness.table import read_csv
from tests.pir.flow.test_stored_formats import STORED

APP = """
import os
from pathlib import Path

import numpy as np

import pir
import sizes_of_mine

@pir.kernel
def total(a):
    s = 0
    for i in range(len(a)):
        s += a[i]
    return s

@pir.app(dict(data="a.txt"))
def Total(data):
    import late_of_mine

    n = sum(int(Path(name).read_text()) for name in (data, "opened.txt"))
    a = np.arange(n + sizes_of_mine.N + late_of_mine.N, dtype=np.int32)
    return pir.Case(total, (a,), expect={"return": a.sum() + 0})
"""
FILES = {
    "app.py": APP,
    "lib/sizes_of_mine.py": "N = 1",
    "lib/late_of_mine.py": "N = 1",
    "a.txt": "4",
    "b.txt": "8",
    "opened.txt": "1",
    "base.yaml": "extends: tiny\ndram: {tech: memory.yaml}",
    "memory.yaml": "extends: ideal\nlatency: 10",
    "chip.yaml": "extends: base.yaml",
}
GRID = {"data": ["a.txt", "b.txt"], "arch": ["chip.yaml", "tiny"]}
P2P = pir.Config(net="p2p")


@pytest.fixture
def sweep(desk, scheduler, monkeypatch):
    """Gives each point's figures, and the numbers of the points that it ran."""
    Path("lib").mkdir()
    for name, text in FILES.items():
        desk.write(name, text)
    monkeypatch.setattr(sys, "path", [str(desk.path / "lib"), *sys.path])

    def run(out="s.csv", grid=GRID, **options):
        said = []
        rows = pir.sweep(
            "app.py", grid, out, config=P2P, scheduler=scheduler, say=said.append, **options
        )
        labels = [" ".join(f"{key}={row[key]}" for key in grid) for row in rows]
        ran = [n for n, label in enumerate(labels) if f"] {label}:" in "".join(said)]
        return [(row["status"], row["cycles"]) for row in rows], ran

    yield run
    for name in ("sizes_of_mine", "late_of_mine"):
        sys.modules.pop(name, None)


@pytest.mark.parametrize(
    ("file", "old", "new", "reached"),
    [
        ("chip.yaml", "base.yaml", "base.yaml\ndram: {latency: 300}", [0, 2]),
        ("base.yaml", "memory.yaml", "DDR3", [0, 2]),
        ("memory.yaml", "10", "300", [0, 2]),
        ("b.txt", "8", "80", [2, 3]),
        ("opened.txt", "1", "50", [0, 1, 2, 3]),
        ("lib/sizes_of_mine.py", "1", "50", [0, 1, 2, 3]),
        ("lib/late_of_mine.py", "1", "50", [0, 1, 2, 3]),
        ("app.py", "+ 0}", "+ (data == 'a.txt')}", [0, 1]),
        ("app.py", "+ 0})", "+ 0})  # a remark", []),
    ],
)
def test_an_edit_reruns_the_points_that_it_reaches(sweep, file, old, new, reached):
    before, _ = sweep()
    assert {status for status, _ in before} == {"passed"}
    Path(file).write_text(FILES[file].replace(old, new))
    after, ran = sweep()
    assert ran == reached == [n for n in range(4) if after[n] != before[n]]
    assert after == sweep("fresh.csv")[0]


def test_a_point_that_could_not_be_made_is_tried_again(sweep):
    Path("b.txt").rename("away")
    assert [status for status, _ in sweep()[0]] == ["passed", "passed", "failed", "failed"]
    Path("away").rename("b.txt")
    assert sweep()[1] == [2, 3]


def test_a_search_leaves_no_stale_row_behind(sweep):
    grid = {"max-cycles": range(1000, 1009), "arch": ["chip.yaml"]}
    sweep(grid=grid)
    Path("a.txt").write_text("40")
    figures, ran = sweep(grid=grid, tune=True)
    assert len(ran) == 8
    assert [int(row["cycles"]) for row in read_csv(Path("s.csv")).rows.values()] == [
        cycles for _, cycles in figures
    ]


def test_rows_stand_when_their_folder_moves(sweep, desk, tmp_path_factory, monkeypatch):
    before, _ = sweep()
    monkeypatch.chdir(shutil.copytree(desk.path, tmp_path_factory.mktemp("moved") / "desk"))
    assert sweep() == (before, [])


def test_a_table_of_version_1_goes_on(desk, scheduler):
    shutil.copy(STORED / "sweep_v1.csv", "s.csv")
    old = list(read_csv(Path("s.csv")).rows.values())
    options = dict(params={"N": 64}, config=P2P, scheduler=scheduler)
    rows = pir.sweep("DotProduct_0", {"ip": [4, 8]}, "s.csv", **options)
    assert [row["status"] for row in rows] == ["passed", "passed"]
    assert rows[0]["study"] != old[0]["study"]
    assert list(read_csv(Path("s.csv")).rows.values())[2] == old[1] | dict.fromkeys(
        TOTALS, ""
    )  # it is off this grid
