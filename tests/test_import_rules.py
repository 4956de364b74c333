"""The import rules of `pyproject.toml` refuse what they are meant to, also inside a function."""

import shutil
import subprocess
import sys

import pytest

from tests.conftest import ROOT

LINT = "from importlinter.cli import lint_imports_command as lint; lint(['--no-cache'])"


@pytest.mark.parametrize(
    ("file", "imported", "rule"),
    [
        ("tungsten/grid.py", "pir.errors", "never sees the compiler"),
        ("pir/placement/checker/routes.py", "pir.placement.router", "checker shares no code"),
        ("pir/placement/checker/sites.py", "pir.placement.placer", "checker shares no code"),
        ("pir/placement/checker/tiles.py", "pir.graph.units.demand", "checker shares no code"),
        ("pir/placement/router.py", "pir.placement.checker.routes", "checker's parts"),
        ("pir/flow/steps.py", "pir.flow.design", "folders of pir.flow"),
        ("pir/flow/gendir/status.py", "pir.flow.gendir.journal", "in a circle"),
        ("pir/lang/arguments.py", "pir.lang.kernel", "in a circle"),
        ("tungsten/modules/host.py", "tungsten.assemble.links", "folders of tungsten"),
    ],
)
def test_a_wrong_import_breaks_its_rule(file, imported, rule, tmp_path):
    pytest.importorskip("importlinter")
    for package in ("pir", "tungsten"):
        ignored = shutil.ignore_patterns("*.so", "__pycache__")
        shutil.copytree(ROOT / package, tmp_path / package, ignore=ignored)
    shutil.copy(ROOT / "pyproject.toml", tmp_path)
    with (tmp_path / file).open("a") as source:
        source.write(f"\n\ndef late():\n    import {imported}\n")
    ran = subprocess.run(
        [sys.executable, "-c", LINT],
        cwd=tmp_path,
        env={"COLUMNS": "200"},
        capture_output=True,
        text=True,
    )
    assert any(rule in line and "BROKEN" in line for line in ran.stdout.splitlines()), ran.stdout
