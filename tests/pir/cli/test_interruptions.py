import itertools
import os
import resource
import signal
import subprocess
import sys
import time

import pytest

from pir.flow import files, locks
from tests.conftest import ROOT
from tests.pir.conftest import LONG

TEST = ("test", "-a", "scale.py", "--gendir", "g", "--net", "p2p", "--fast")
SCRIPT = "# mine\nlogon go0\nlog2files\nrun\n"


def counters(desk):
    state = desk.json("g/tungsten/logs/state.json")
    return state["cycle"], state["modules"]


@pytest.mark.compiled
@pytest.mark.thorough
def test_a_kill_before_any_write_leaves_nothing_that_is_wrongly_trusted(desk):
    """Changes the kernel's parameters, and dies at the first write, then the fourth, and so on."""
    desk.pir(*TEST)
    wanted = counters(desk)
    (desk.path / "g/tungsten/script").write_text(SCRIPT)
    for survived in itertools.count(0, 3):
        child = os.fork()
        if child == 0:
            replace, calls = files.Path.replace, itertools.count()

            def dying(*paths, replace=replace, calls=calls, survived=survived):
                return os._exit(9) if next(calls) == survived else replace(*paths)

            files.Path.replace = dying
            os._exit(desk.pir(*TEST, "--param", "ip=1", "--param", "n=20").status)
        died = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert desk.pir("sim", "g").status in (0, 2)
        assert desk.pir(*TEST).status == 0
        assert counters(desk) == wanted
        assert (desk.path / "g/tungsten/script").read_text() == SCRIPT
        assert not list(desk.path.rglob(f"*{files.PARTIAL}"))
        if not died:
            break
    assert survived > 10


def test_a_full_disk_is_reported_and_recovered_from(desk):
    def small_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000))

    process = desk.start(*TEST, preexec_fn=small_files)
    text = process.communicate()[0]
    assert process.returncode == 1
    assert "File too large" in text
    assert "Traceback" not in text
    assert desk.pir(*TEST).status == 0


def test_two_runs_on_one_folder_take_turns(desk):
    with locks.locked(desk.path / "g/.pir-lock"):
        process = desk.start(*TEST)
        assert any("waiting for another run" in line for line in process.stdout)
        assert not (desk.path / "g/log").exists()
    process.communicate()
    assert process.returncode == 0


@pytest.mark.parametrize("apps", ["long.py:Long_0", "long.py"])
def test_ctrl_c_still_writes_the_state_and_a_report(desk, apps):
    desk.write("long.py", LONG)
    root = desk.path / "gen/Tst_pirTest/Long_0"
    process = desk.start("test", "-a", apps, "--fast", start_new_session=True)
    try:
        log = root / "log/runp2p.log"
        while not (log.exists() and "GB/s" in log.read_text()):  # the first progress line
            assert process.poll() is None, process.stdout.read()
            time.sleep(0.05)
        os.killpg(process.pid, signal.SIGINT)
        text = process.communicate(timeout=60)[0]
    finally:
        process.kill()
    assert process.returncode == 1
    assert "Long_0 interrupted" in text
    assert "deadlock" not in text
    assert desk.json(root / "tungsten/logs/state.json")["status"] == "limit"
    assert desk.json(root / "tungsten/logs/report.json")["verdict"] != "deadlock"
    assert not (root.parent / "Long_1").exists()


PRESS_CTRL_C = """
import os, signal, sys

def press(event, details):
    if event == "import" and details[0] == {module!r}:
        os.kill(os.getpid(), signal.SIGINT)

sys.addaudithook(press)
"""


@pytest.mark.compiled  # or else the launchers would build it
@pytest.mark.parametrize(
    ("words", "module"),
    [
        ([ROOT / "bin/test", "--list"], "configparser"),
        ([ROOT / "bin/sim"], "numpy"),
        ([ROOT / "bin/sweep"], "pir.flow.sweep.driver"),
        ([ROOT / "bin/selftest", "--version"], "pytest"),
        (["-m", "pir", "log"], "numpy"),
        (["-m", "pir", "annotate"], "datetime"),  # NumPy's C code makes an ImportError of that
    ],
)
def test_ctrl_c_during_start_up_gives_no_traceback(desk, words, module):
    desk.write("sitecustomize.py", PRESS_CTRL_C.format(module=module))
    environment = os.environ | {"PYTHONPATH": f"{desk.path}{os.pathsep}{ROOT}"}
    ran = subprocess.run([sys.executable, *words], env=environment, capture_output=True, text=True)
    assert (ran.returncode, ran.stdout) == (1, "")
    assert ran.stderr.endswith("interrupted\n") and "Traceback" not in ran.stderr
