"""A worker that cannot see the sweep's disk."""

import shutil
import sys
from pathlib import Path

import pytest

import pir
from pir.flow.harness.registry import find_app
from pir.flow.sweep import bundle
from pir.flow.sweep.point import find_key, run_point
from pir.flow.sweep.study import Study

APP = """
from pathlib import Path

import pir
from neighbour_of_mine import ONE
from package_of_mine import two
from spaces_of_mine import deep

@pir.kernel
def same(n):
    return n

@pir.app(dict(row={row!r}))
def Same(row, swept=Path("."), fixed=None, many=(), default=Path({default!r}), near="near.txt"):
    paths = [row, swept / "n.txt", fixed, *many, default, near]
    n = sum(int(Path(path).expanduser().read_text()) for path in paths)
    return pir.Case(same, (n + ONE + two() + deep.THREE,), expect={{"return": 76}})
"""


def test_helpers_and_every_kind_of_path_reach_the_worker(tmp_path, monkeypatch):
    disk = tmp_path / "disk"
    names = ("row", "folder/n.txt", "fixed", "listed", "home/listed", "default", "work/near.txt")
    files = dict.fromkeys(names, "10") | {
        "work/app.py": APP.format(row=f"{disk}/work/../row", default=f"{disk}/default"),
        "work/neighbour_of_mine.py": "ONE = 1",
        "lib/package_of_mine/__init__.py": "def two():\n from .late import TWO\n return TWO",
        "lib/package_of_mine/late.py": "TWO = 2",
        "lib/spaces_of_mine/deep.py": "THREE = 3",
    }
    for name, text in files.items():
        (disk / name).parent.mkdir(parents=True, exist_ok=True)
        (disk / name).write_text(text)
    monkeypatch.chdir(disk / "work")
    monkeypatch.setenv("HOME", str(disk / "home"))
    monkeypatch.setattr(sys, "path", [str(disk / "lib"), *sys.path])
    monkeypatch.setattr(bundle, "loaded_helpers", without_tests(bundle.loaded_helpers))
    params = dict(fixed=disk / "fixed", many=[f"{disk}/listed", "~/listed"])
    study = Study([find_app("app.py")], {"swept": [disk / "folder"]}, params, pir.Config(net="p2p"))
    [assignment] = study.assignments([(*study.apps, *study.grid.points)]).values()
    key_on_a_shared_disk = find_key(study.bundle, assignment)
    monkeypatch.chdir(tmp_path)
    shutil.rmtree(disk)
    row, key, _ = run_point(study.bundle, assignment)
    assert (row["error"], row["status"], key) == ("", "passed", key_on_a_shared_disk)
    assert not hasattr(sys.modules.pop("spaces_of_mine"), "deep")
    assert not [name for name in sys.modules if "of_mine" in name]


def without_tests(loaded_helpers):
    """This process is no worker, and must not forget its tests."""
    return lambda: {k: v for k, v in loaded_helpers().items() if not k.startswith("tests")}


def test_too_much_to_send_is_named(desk, monkeypatch):
    monkeypatch.setattr(bundle, "MOST_BYTES", 100)
    assert bundle.Bundle.gather([], ["/", "", "no such file", "\0", 3]).files == {}
    with pytest.raises(pir.ConfigError, match=r"scale.py: with this.*too much to send"):
        bundle.Bundle.gather([], [Path("scale.py")])
