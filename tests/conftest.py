"""Fixtures and markers for all tests."""

import gc
import os
import re
import signal
from pathlib import Path

import pytest

import tungsten
from tungsten.runtime import loader

ROOT = Path(__file__).resolve().parents[1]


def pytest_addoption(parser):
    parser.addoption("--update-golden", action="store_true", help="rewrite the golden files")
    parser.addoption("--thorough", action="store_true", help="run the slowest tests too")


def pytest_configure(config):
    # A shell's background job ignores Ctrl-C, and so would the commands that tests interrupt.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # in each command, idle threads would spin
    config.addinivalue_line("markers", "compiled: too slow without the compiled simulator")
    config.addinivalue_line("markers", "thorough: slow, and so run only with --thorough")
    config.addinivalue_line("filterwarnings", "ignore:the simulator will be slow")


def pytest_collection_finish():
    """Keeps the cycle collector from walking all the tests again and again."""
    gc.freeze()
    gc.set_threshold(50_000)


def pytest_terminal_summary(terminalreporter):
    if loader.PROBLEM:
        reason = loader.PROBLEM
        terminalreporter.line(f"The simulator is slow, because {reason}: heavy tests are skipped.")


def pytest_collection_modifyitems(config, items):
    for item in items:
        if item.get_closest_marker("thorough") and not config.getoption("--thorough"):
            item.add_marker(pytest.mark.skip(reason="it runs only with --thorough"))
        if item.get_closest_marker("compiled") and not tungsten.COMPILED:
            item.add_marker(pytest.mark.skip(reason="the simulator is not compiled"))


@pytest.fixture(autouse=True, scope="session")
def empty_home(tmp_path_factory):
    """Keeps the developer's own `.pirconf` out of the tests."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOME", str(tmp_path_factory.mktemp("home")))
        yield


@pytest.fixture
def golden(request):
    """`golden(text)` compares with `golden/<test name>.txt` beside the test's file."""

    def check(text, suffix=".txt"):
        name = re.sub(r"[^\w.-]+", "_", request.node.name.removeprefix("test_")).strip("_")
        path = request.path.parent / "golden" / f"{name}{suffix}"
        if request.config.getoption("--update-golden"):
            path.parent.mkdir(exist_ok=True)
            path.write_text(text, encoding="utf-8")
        assert path.exists(), f"{path} is missing: run pytest --update-golden, and read it"
        assert text == path.read_text(encoding="utf-8")

    return check


@pytest.fixture(scope="session")
def shared():
    """The folder of outside reference data, beside the checkout."""
    folder = ROOT.parent / "shared"
    if not folder.is_dir():
        pytest.skip("no reference data beside the checkout")
    return folder
