import csv
import json
import re
import subprocess
import sys

import pytest

from tests.pir.conftest import SCALE

TEST = ("test", "-a", "scale.py", "--gendir", "g")
PASSES = ["genpir", "gentst", "runp2p", "runproute", "runhybrid"]

STUCK = """
import pir

@pir.kernel
def stuck(n, *, extra, depth):
    q = pir.fifo(pir.i32, depth)
    r = pir.fifo(pir.i32, depth)
    total = pir.sram(pir.i32, 1)

    def produce():
        for i in range(n):
            q.put(i)
        r.put(1)

    def consume():
        s = r.get()
        for i in range(n + extra):
            s += q.get()
        total[0] = s

    pir.parallel(produce, consume)
    return total[0]

@pir.app(dict(extra=1, depth=8), dict(expect={"return": 4}), dict())
def Stuck(extra=0, depth=2, expect=None):
    return pir.Case(stuck, (3,), dict(extra=extra, depth=depth), expect)
"""


def rerun_passes(desk, *words):
    assert desk.pir(*TEST, *words).status == 0
    passes = desk.json("g/log/status.json")["passes"]
    return [name for name, result in passes.items() if not result.get("reused")]


def test_an_app_leaves_the_generated_folder(desk):
    ran = desk.pir("test", "-a", "scale.py", "-T", "-H", "--debug")
    assert ran.status == 0
    assert re.search(r"\d+ cycles, DRAM [\d.]+ of 128.0 GB/s peak", ran.text)
    root = desk.path / "gen/Tst_pirTest/Scale_0"
    for name in [
        *(f"log/{name}.log" for name in [*PASSES, "0000_Staging"]),
        *(f"info/{name}.html" for name in ["Top", "controller_tree", "stages"]),
        *(f"pir/out/dot/{name}.{kind}" for name in ["global", "gsim"] for kind in ["html", "dot"]),
        *(f"tungsten/{name}" for name in ["script", "logs/state.json", "logs/report.json"]),
    ]:
        assert (root / name).stat().st_size, name
    assert (root / "log/gentst.log").read_text() in ran.text
    assert list(root.glob("log/0001_*.log"))
    assert len(list(root.glob("pir/logs/*.log"))) > 5


def test_a_pass_is_reused_until_what_it_depends_on_changes(desk):
    assert rerun_passes(desk, "--fast") == PASSES
    assert rerun_passes(desk, "--fast") == []
    assert rerun_passes(desk, "--fast", "-r", "runproute") == PASSES[3:]
    assert rerun_passes(desk, "--fast", "--seed", "1") == PASSES[3:]
    assert rerun_passes(desk, "--fast", "--net", "p2p") == ["runp2p"]
    assert not (desk.path / "g/log/runhybrid.log").exists()
    same = ("--fast", "--net", "p2p")
    desk.write("scale.py", SCALE + "\ndef unrelated(): pass\n")
    assert rerun_passes(desk, *same) == []
    assert rerun_passes(desk, *same, "--param", "first=7") == ["runp2p"]
    desk.write("scale.py", SCALE.replace("FACTOR = 3", "FACTOR = 5"))
    assert rerun_passes(desk, *same) == PASSES[:3]
    assert rerun_passes(desk, *same, "--fifo-depth", "8") == PASSES[1:3]
    (desk.path / "g/pir/out/virtual.pir").write_text("{")
    assert rerun_passes(desk, *same, "--fifo-depth", "8") == PASSES[1:3]
    assert rerun_passes(desk, *same, "-r", "all") == PASSES[:3]


def test_the_script_survives_and_logs_what_the_state_counts(desk):
    desk.pir(*TEST, "--fast")
    before = desk.json("g/tungsten/logs/state.json")
    script = desk.path / "g/tungsten/script"
    script.write_text("logon go*\nlog2files\nrun\n")
    (desk.path / "g/tungsten/logs/notes.log").write_text("mine")
    for command in (("sim", "g"), (*TEST, "--fast", "-r", "all")):
        assert desk.pir(*command).status == 0
        state = desk.json("g/tungsten/logs/state.json")
        assert (state["cycle"], state["modules"]) == (before["cycle"], before["modules"])
        for name in filter(re.compile(r"go\d+").fullmatch, state["modules"]):
            lines = (desk.path / f"g/tungsten/logs/{name}.log").read_text().splitlines()
            assert len(lines) == state["modules"][name]["active"]
    assert script.read_text() == "logon go*\nlog2files\nrun\n"
    assert (desk.path / "g/tungsten/logs/notes.log").read_text() == "mine"

    script.write_text("logon go0\nrun\n")
    assert " go0 " in desk.pir("sim", "g/tungsten").text
    script.write_text("logon og0\nrun\n")
    assert "no module matches 'og0'. Did you mean go0" in desk.pir("sim", "g").text
    assert desk.json("g/tungsten/logs/state.json")["cycle"] == before["cycle"]
    script.write_text("logn go*\nrun\n")
    ran = desk.pir("sim", "g")
    assert ran.status == 2
    assert "script:1: there is no command 'logn'. Did you mean logon" in ran.text


def test_the_folders_annotate_works_under_a_python_without_pir(desk):
    desk.pir(*TEST, "--net", "p2p", "--no-dot")
    drawn = {}
    for form in ("cycle", "pct"):
        bare = [sys.executable, "-I", "-S", "bin/annotate.py", f"--format={form}"]
        subprocess.run(bare, cwd="g/tungsten", check=True)
        drawn[form] = (desk.path / "g/pir/out/dot/gsim.dot").read_text()
    assert ("!v" in drawn["cycle"], "!v" in drawn["pct"]) == (False, True)


def test_one_apps_failure_does_not_stop_the_others(desk):
    desk.write("wrong.py", SCALE.replace("Scale", "Wrong").replace("a * FACTOR}", "a * 4}"))
    desk.write("bad.py", SCALE.replace("Scale", "Bad").replace("x * FACTOR", "[x].pop(x)"))
    crash = "import os, pir\n@pir.app()\ndef Crash():\n    os.kill(os.getpid(), 9)\n"
    desk.write("crash.py", crash)
    desk.write("torn.py", "def (")
    names = ("wrong", "torn", "bad", "crash", "scale")
    apps = [word for name in names for word in ("-a", f"{name}.py")]
    ran = desk.pir("test", *apps, "-t", "2", "--gendir", "g", "--net", "p2p", "--fast")
    assert ran.status == 1
    assert "out[1] is 3, expected 4" in ran.text
    assert re.search(r"CompileError: .*bad.py:9: ", ran.text)
    assert "SIGKILL" in ran.text
    assert "torn.py:1: SyntaxError" in ran.text
    rows = {row["app"]: row for row in json.loads(desk.pir("log", "g", "--json").text)}
    statuses = {app: row["status"] for app, row in rows.items()}
    assert statuses == {
        "Bad_0": "failed",
        "Crash_0": "failed",
        "Scale_0": "passed",
        "Wrong_0": "failed",
    }
    assert rows["Scale_0"]["cycles"] == desk.json("g/Scale_0/tungsten/logs/state.json")["cycle"]
    assert rows["Bad_0"]["passes"] == {"genpir": "failed"}
    assert set(PASSES[:3]) <= set(rows["Scale_0"]["seconds"])


def test_sim_finds_the_only_folder_under_gen(desk):
    desk.pir("test", "-a", "scale.py", "--fast", "--net", "p2p")
    assert desk.pir("sim").status == 0
    desk.pir("test", "-a", "scale.py", "--fast", "--net", "p2p", "-p", "other")
    status, text = desk.pir("sim")
    assert status == 2 and "name one, such as gen/Tst_other/Scale_0" in text


def test_a_wrong_result_gets_no_advice_on_speed(desk):
    desk.write("wrong.py", SCALE.replace('"out": a * FACTOR', '"out": a'))
    status, text = desk.pir("test", "-a", "wrong.py", "--fast", "--net", "p2p")
    assert status == 1 and "out[1] is 3" in text and "limits the run" not in text


def test_log_spots_a_regression(desk):
    desk.pir(*TEST, "--net", "p2p", "--fast")
    assert desk.pir("log", "g", "--csv", "before.csv").status == 0
    assert desk.pir("log", "g", "--diff", "before.csv").status == 0
    with open("before.csv") as file:
        [before] = csv.DictReader(file)
    desk.pir(*TEST, "--net", "p2p", "--fast", "--param", "n=400")
    ran = desk.pir("log", "g", "--diff", "before.csv")
    assert ran.status == 1
    assert re.search(rf"Scale_0: cycles {before['cycles']} -> .* REGRESSION", ran.text)


def test_log_spots_an_app_that_is_gone(desk):
    desk.pir(*TEST, "--net", "p2p", "--fast")
    desk.write("before.csv", "app,status\nScale_0,passed\nOther_0,passed\n")
    for flags in ([], ["--json"]):
        status, text = desk.pir("log", "g", "--diff", "before.csv", *flags)
        assert status == 1 and "Other_0: status passed -> absent  REGRESSION" in text


def test_sim_checks_the_result(desk):
    quick = ("--net", "p2p", "--fast")
    desk.pir(*TEST, *quick, "--max-cycles", "5")
    status, text = desk.pir("sim", "g", "--max-cycles", "1e6")
    assert status == 0 and "checked against expect: out" in text

    desk.write("scale.py", SCALE.replace('"out": a * FACTOR', '"out": a'))
    assert desk.pir(*TEST, *quick).status == 1
    status, text = desk.pir("sim", "g")
    assert status == 1 and "expected.npz: wrong result: out[1] is 3, expected 1" in text

    desk.write("scale.py", SCALE.replace(', expect={"out": a * FACTOR}', ""))
    desk.pir(*TEST, *quick, "--max-cycles", "5")  # too short to have called the kernel directly
    status, text = desk.pir("sim", "g", "--max-cycles", "1e6")
    assert status == 0 and "not checked: the folder holds no expected results" in text
    desk.pir(*TEST, *quick)
    assert "checked against the direct call: a, out" in desk.pir("sim", "g").text

    desk.write("g/tungsten/expected.npz", "torn")
    status, text = desk.pir("sim", "g")
    assert status == 2 and "expected.npz: is damaged" in text
    assert rerun_passes(desk, *quick) == ["runp2p"]


def test_a_change_to_any_expected_value_is_checked_again(desk):
    listed = SCALE.replace("a * FACTOR}", "Listed(a * FACTOR + (a == first))}")
    listed += "class Listed(list):\n    __repr__ = lambda self: '[...]'\n"
    desk.write("scale.py", listed.replace("== first", "< 0"))
    assert desk.pir(*TEST, "--net", "p2p", "--fast").status == 0
    desk.write("scale.py", listed)
    assert desk.pir(*TEST, "--net", "p2p", "--fast").status == 1


def test_a_deadlock_fails_with_a_graph(desk):
    desk.write("stuck.py", STUCK)
    ran = desk.pir("test", "-a", "stuck.py:Stuck_0", "--gendir", "g", "--what-if")
    assert re.search(r"deep buffers +\d+ cycles  deadlock", ran.text)
    assert ran.status == 1
    assert "Stuck_0 deadlock" in ran.text
    assert desk.json("g/tungsten/logs/report.json")["verdict"] == "deadlock"
    assert (desk.path / "g/pir/out/dot/gsim.html").exists()
    assert desk.pir("sim", "g").status == 1


@pytest.mark.parametrize("app", ["Stuck_1", "Stuck_2"])
def test_it_warns_when_only_the_chip_finishes(desk, app):
    desk.write("stuck.py", STUCK)
    ran = desk.pir("test", "-a", f"stuck.py:{app}", "--net", "p2p", "--fast")
    assert ran.status == 0
    assert "warning: the chip finishes, but the direct call deadlocks" in ran.text


def test_the_cycle_limit_is_no_deadlock(desk):
    ran = desk.pir(*TEST, "--max-cycles", "20", "--fast")
    assert ran.status == 1
    assert desk.json("g/tungsten/logs/state.json")["status"] == "limit"
    assert "deadlock" not in ran.text + desk.json("g/tungsten/logs/report.json")["verdict"]


def test_what_if_lifts_each_limit(desk):
    text = desk.pir(*TEST, "--what-if", "--fast").text
    cycles = desk.json("g/tungsten/logs/state.json")["cycle"]
    assert int(re.search(r"ideal DRAM +(\d+)", text)[1]) < cycles
    ideal = re.search(r"runp2p .* (\d+) cycles", text)[1]
    assert re.search(rf"the ideal network +{ideal} cycles", text)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["tset"], "Did you mean test"),
        (["test"], "name an app"),
        (["test", "-a", "GEM_0"], "Did you mean GEMM_0"),
        (["test", "-a", "scael.py"], "Did you mean scale.py"),
        ([*TEST, "--max-cycle=3"], "Did you mean --max-cycles"),
        ([*TEST, "--net", "hybird"], "Did you mean hybrid"),
        ([*TEST, "--arch", "plasticin"], "Did you mean plasticine"),
        ([*TEST, "--param", "frist=1"], "Did you mean first"),
        ([*TEST, "--param", "n"], "takes KEY=VALUE"),
        ([*TEST, "-r", "gentest"], "Did you mean gentst"),
        ([*TEST, "-t", "0"], "1 or more"),
        (["log", "nowhere"], "no such folder"),
        (["sim"], "nothing has been simulated here"),
        (["annotate", "--format=ptc"], "Did you mean pct"),
        (["sweep", "-a", "scale.py", "--grid", "nett=p2p", "--out", "s.csv"], "Did you mean net"),
        (["sweep", "-a", "scale.py", "--grid", "row=4,0", "--out", "s.csv"], "at least 1"),
        (["sweep", "-a", "scale.py", "--grid", "ip=1", "--out", "scale.py"], "not a table"),
    ],
)
def test_wrong_usage_gets_a_message_and_writes_nothing(desk, words, message):
    ran = desk.pir(*words)
    assert ran.status == 2
    assert message in ran.text
    assert {path.name for path in desk.path.iterdir()} == {"scale.py"}
