import numpy as np
import pytest

import pir
from pir.flow.harness.check import Mismatch, compare
from pir.flow.harness.registry import builtin_apps, find_app, find_apps

USER = """
import pir

made = []

@pir.kernel
def scaled(x, *, k=2):
    return x * k

@pir.app({0: dict(n=1), 7: dict(n=2)})
def Mine(n, dims=(4, 8), rate=0.5, data=None):
    made.append(n)
    return pir.Case(scaled, args=(n,))
"""


@pytest.fixture
def user_file(tmp_path):
    (tmp_path / "my apps.py").write_text(USER)
    return str(tmp_path / "my apps.py")


def test_apps_are_found_by_name_family_and_wildcard():
    family = [app.name for app in find_apps(["DotProduct"])]
    assert family == [name for name in builtin_apps() if name.startswith("DotProduct_")]
    assert [app.name for app in find_apps(["DotProduct_1", "DotProduct_[01]"])] == family[1::-1]
    with pytest.raises(pir.ConfigError, match="Did you mean GEMM_0"):
        find_apps(["gem_0"])


def test_looking_up_makes_no_data(user_file):
    apps = find_apps([user_file])
    assert [app.name for app in apps] == ["Mine_0", "Mine_7"]
    assert apps[0].function.__globals__["made"] == []


def test_overrides_are_read_like_the_values_that_they_replace(user_file):
    app = find_app(f"{user_file}:Mine_7")
    given = dict(n="1e3", dims="2:3:4", rate="1", data="some/folder", k="5", other="1")
    read = app.read_overrides(given)
    assert read == dict(n=1000, dims=(2, 3, 4), rate=1.0, data="some/folder", k=5)
    case = app.case(**read)
    assert (case.args, case.params) == ((1000,), {"k": 5})
    with pytest.raises(pir.ConfigError, match="parameter n must be a whole number"):
        app.read_overrides(dict(n="many"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x = 1\ny = (", r"bad.py:2: SyntaxError"),
        ("x = 1\ny = x / 0", r"bad.py:2: ZeroDivisionError"),
        ("x = 1", "no function here is decorated"),
        ("import pir\n@pir.app(3)\ndef A(): pass", r"bad.py:2: pir.app takes dicts"),
    ],
)
def test_a_broken_file_is_named(tmp_path, text, message):
    (tmp_path / "bad.py").write_text(text)
    with pytest.raises(pir.Error, match=message):
        find_apps([str(tmp_path / "bad.py")])


def test_a_mismatch_shows_the_first_differing_element():
    got = np.arange(6, dtype=np.int32).reshape(2, 3)
    wanted = np.array([[0, 1, 2], [3, 9, 9]])
    with pytest.raises(Mismatch, match=r"out\[1, 1\] is 4, expected 9; 2 of 6 elements differ"):
        compare({"out": got}, {"out": wanted}, rtol=1, atol=100)


def test_floats_match_within_tolerance_and_nan_matches_only_nan():
    got = {"return": (np.float32(1.00001), np.float32("nan"))}
    compare(got, {"return": (1.0, float("nan"))}, rtol=1e-4, atol=0)
    with pytest.raises(Mismatch, match=r"return\[1\] is nan"):
        compare(got, {"return": (1.0, 0.0)}, rtol=1e-4, atol=0)
    with pytest.raises(Mismatch, match=r"return\[0\]"):
        compare(got, {"return": (1.001, float("nan"))}, rtol=1e-4, atol=0)


def test_an_expectation_must_name_something():
    with pytest.raises(pir.ConfigError, match="Did you mean out"):
        compare({"out": np.zeros(2)}, {"outt": np.zeros(2)}, rtol=0, atol=0)
