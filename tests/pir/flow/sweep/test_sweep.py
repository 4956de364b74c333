import csv
import math
import os
import signal
import time

import pytest

import pir
from pir.flow.harness.registry import find_app
from pir.flow.sweep.bundle import Bundle
from pir.flow.sweep.grid import Grid
from pir.flow.sweep.tune import Tuner
from tests.conftest import ROOT
from tests.pir.conftest import SCALE

distributed = pytest.importorskip("distributed")

GRID = ("--grid", "ip=1,2,4,16", "--grid", "n=100,200,300", "--grid", "mem-tech=DDR3,ideal")


def read_rows(path):
    if not os.path.exists(path):
        return []
    with open(path) as file:
        return list(csv.DictReader(file))


def wait_for_rows(process, count):
    while len(read_rows("s.csv")) < count:
        assert process.poll() is None, process.stdout.read()
        time.sleep(0.01)


@pytest.mark.compiled
@pytest.mark.thorough
def test_a_sweep_survives_a_dead_worker_and_an_interruption(desk, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    # Each point takes long enough for the kill and the interruption to come midway.
    desk.write(
        "scale.py", SCALE.replace("    a = np", "    __import__('time').sleep(0.1)\n    a = np")
    )
    options = dict(host="127.0.0.1", dashboard_address="127.0.0.1:0", silence_logs=50)
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        distributed.Client(cluster) as client,
    ):
        sweep = ("sweep", "-a", "scale.py", *GRID, "--net", "p2p", "--out", "s.csv")
        sweep += ("--scheduler", cluster.scheduler_address)
        victim = min(client.run(os.getpid).values())
        process = desk.start(*sweep)
        wait_for_rows(process, 2)
        os.rename("scale.py", "elsewhere")  # from here on, the workers cannot see the app's file
        os.kill(victim, signal.SIGKILL)
        wait_for_rows(process, 8)
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.communicate()[0]
        assert process.returncode == 1
        os.rename("elsewhere", "scale.py")
        early = read_rows("s.csv")
        assert len(early) < 24
        assert desk.pir(*sweep).status == 0

    rows = read_rows("s.csv")
    # The file may vanish under the one point that each worker has begun. That point is run again.
    again = [row["status"] for row in early if row not in rows]
    assert again in ([], ["failed"], ["failed"] * 2)
    assert len({(row["ip"], row["n"], row["mem-tech"]) for row in rows}) == len(rows) == 24
    for row in rows:
        case = find_app("scale.py").case(ip=int(row["ip"]), n=int(row["n"]))
        config = pir.Config(net="p2p", mem_tech=row["mem-tech"])
        run = pir.simulate(case.kernel, *case.args, config=config, **case.params)
        serial = run.design.resources | {"cycles": run.cycles, "verdict": run.report["verdict"]}
        assert {name: row[name] for name in serial} == {k: str(v) for k, v in serial.items()}
    assert (desk.path / "s.html").read_text().count("<tr data-point") == 24


def test_points_that_do_not_fit_are_rows_and_a_rerun_does_nothing(desk, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    arguments = ("DotProduct_0", {"op": [1, 64]}, "dot.csv")
    rows = pir.sweep(*arguments, config=pir.Config(arch="tiny"), workers=1)
    assert [(row["op"], row["status"]) for row in rows] == [(1, "passed"), (64, "unfit")]
    assert "FitError" in rows[1]["error"]
    assert pir.sweep(*arguments, config=pir.Config(arch="tiny"), workers=1) == rows
    with pytest.raises(pir.ConfigError, match="holds a sweep over op"):
        pir.sweep("DotProduct_0", {"ip": [1]}, "dot.csv")


def test_only_the_point_that_kills_its_worker_fails(desk):
    killer = "    import os\n    if n == 2 and os.path.exists('armed'):\n        os._exit(9)\n"
    desk.write("scale.py", SCALE.replace("    a = np", killer + "    a = np"))
    desk.write("armed", "")
    sweep = ("sweep", "-a", "scale.py", "--grid", "n=1,2,3,4", "--net", "p2p", "--out", "s.csv")
    assert desk.pir(*sweep, "-t", "1").status == 1
    assert [row["status"] for row in read_rows("s.csv")] == ["passed", "failed", "passed", "passed"]
    os.remove("armed")
    status, text = desk.pir(*sweep, "-t", "1")
    assert status == 0 and "3 points are already in" in text


def test_the_files_are_sent_once(desk, scheduler, monkeypatch):
    sent = []
    monkeypatch.setattr(Bundle, "__getstate__", lambda self: sent.append(1) or vars(self))

    def times_sent(points):
        sent.clear()
        grid = {"n": range(1, points + 1), "net": ["p2p"]}
        assert len(pir.sweep("scale.py", grid, f"{points}.csv", scheduler=scheduler)) == points
        return len(sent)

    assert 0 < times_sent(1) == times_sent(6)


@pytest.mark.parametrize("room", [64, 256, 4096])
def test_tuning_finds_the_best_point_that_fits(room):
    axes = dict(a=[1, 2, 4, 8, 16], b=[1, 2, 4, 8], c=[1, 2, 4], tile=[8, 16, 32, 64])
    grid = Grid(axes, dict.fromkeys(axes, 1))

    def row(point):
        a, b, c, tile = grid.parameters(point).values()
        stages = {"a": 9e4 / (a * c), "b": 4e4 / (b * c), "": 500}
        cycles = max(stages.values()) + 40 * abs(math.log2(tile / 32)) + 8 * c
        status = "passed" if (a + 2 * b) * c * 2 <= room else "unfit"
        return dict(status=status, cycles=cycles, limited_by=max(stages, key=stages.get))

    def fewest(rows):
        return min(each["cycles"] for each in rows if each["status"] == "passed")

    tuner, rows = Tuner(grid), {}
    while points := tuner.propose(rows):
        rows |= {point: row(point) for point in points}
    assert len(rows) <= len(grid.points) / 5
    assert fewest(rows.values()) <= 1.05 * fewest(map(row, grid.points))
