import configparser
import fnmatch
import subprocess
import sys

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
    program = "import sys, pir; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], cwd=ROOT, text=True).split()
    heavy = {"networkx", "simpy", "yaml", "jinja2", "pygments", "pygraphviz", "rich", "dask", "vcd"}
    assert heavy.isdisjoint(loaded)
