"""Compiled forms are used only when they are all there and current."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.conftest import ROOT

REPORT = """
import json, tungsten.link
from tests.tungsten.rig import tiled_sum, without_times
for _ in range(2):
    state = tiled_sum()[0].simulation(jitter=1).run().state
print(tungsten.link.__file__.endswith(".py"), json.dumps(without_times(state)))
"""


@pytest.fixture
def checkout(tmp_path):
    for folder in ("tungsten", "configs", "tests/tungsten", "pir", "apps"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    for name in ("setup.py", "setup.cfg", "README.md"):
        shutil.copy(ROOT / name, tmp_path)
    return tmp_path


def python(folder, *args, **variables):
    environment = os.environ | {"TUNGSTEN_PURE": "", "PYTHONPATH": str(folder)} | variables
    command = [sys.executable, "-W", "always", *args]
    return subprocess.run(
        command, cwd=folder, env=environment, capture_output=True, text=True, check=True
    )


def load(folder, **variables):
    """Whether the sources ran, how often a warning said so, and the state."""
    result = python(folder, "-c", REPORT, **variables)
    from_sources, state = result.stdout.split(maxsplit=1)
    return from_sources == "True", result.stderr.count("will be slow"), state


@pytest.mark.compiled
def test_sources_run_when_asked_for_or_newer_and_give_the_same_state(checkout):
    from_sources, warnings, state = load(checkout)
    assert (from_sources, warnings) == (False, 0)
    assert load(checkout, TUNGSTEN_PURE="1") == (True, 0, state)
    with (checkout / "tungsten/modules/merge.py").open("a") as file:
        file.write("# edited\n")
    assert load(checkout) == (True, 1, state)


def test_with_no_c_compiler_the_build_passes_and_the_sources_run(checkout):
    pytest.importorskip("setuptools")
    for extension in checkout.rglob("*.so"):
        extension.unlink()
    built = python(checkout, "setup.py", "-q", "build_ext", "--inplace", CC="/no/such/compiler")
    assert "No working C compiler" in built.stderr
    assert load(checkout)[:2] == (True, 1)


@pytest.mark.compiled
def test_an_extension_left_by_an_older_build_is_not_loaded(checkout):
    core = next(checkout.glob("tungsten/_core.*"))
    core.with_name(core.name.replace("_core", "link")).write_text("not a library")
    assert load(checkout)[:2] == (False, 0)
