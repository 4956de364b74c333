import ast
import configparser
import fnmatch
import importlib
import subprocess
import sys

import pir
from tests.conftest import ROOT


def test_setup_cfg_ships_every_file_of_the_packages():
    metadata = configparser.ConfigParser()
    metadata.read(ROOT / "setup.cfg")
    data = {name: text.split(", ") for name, text in metadata["options.package_data"].items()}
    for path in (*(ROOT / "pir").rglob("*.*"), *(ROOT / "tungsten").rglob("*.*")):
        if path.suffix not in (".pyc", ".so"):
            home = next(folder for folder in path.parents if (folder / "__init__.py").exists())
            package = ".".join(home.relative_to(ROOT).parts)
            patterns = ["*.py", *data["*"], *data.get(package, [])]
            assert any(fnmatch.fnmatch(path.relative_to(home), p) for p in patterns), path


def test_importing_pir_loads_no_heavy_library():
    program = "import sys; from pir import simulate, Case; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], cwd=ROOT, text=True).split()
    heavy = {"networkx", "simpy", "yaml", "jinja2", "pygments", "pygraphviz", "rich", "dask", "vcd"}
    assert heavy.isdisjoint(loaded)


def test_every_public_name_is_the_one_that_type_checkers_see():
    imports = ast.walk(ast.parse((ROOT / "pir/__init__.py").read_text()))
    declared = {
        alias.name: getattr(importlib.import_module(node.module), alias.name)
        for node in imports
        if isinstance(node, ast.ImportFrom) and node.module.startswith("pir.")
        for alias in node.names
    }
    assert {name: getattr(pir, name) for name in pir.__all__} == declared
    assert set(pir.__all__) <= set(dir(pir))
