"""Generated folders, and a real browser with the network off to open them in."""

import shutil
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

import pir
from pir.flow.harness.registry import find_app
from tests.pir.views.kernels import crossed, dot


class Generated(NamedTuple):
    run: pir.Run
    folder: Path

    @property
    def netlist(self):
        return self.run.design.blueprint.netlist

    def graph(self, name):
        return self.folder / "pir/out/dot" / name

    def info(self, name):
        return self.folder / "info" / name


@pytest.fixture(scope="package")
def small(tmp_path_factory):
    folder = tmp_path_factory.mktemp("small")
    a = np.ones(1000, np.float32)
    config = pir.Config(gendir=folder, dot=True, vdot=True)
    return Generated(pir.simulate(dot, a, a, 1000, config=config), folder)


@pytest.fixture(scope="package")
def stuck(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stuck")
    source = np.arange(2000, dtype=np.int32)
    with pytest.raises(pir.Deadlock) as caught:
        pir.simulate(crossed, source, source * 0, 2000, config=pir.Config(gendir=folder, dot=True))
    return Generated(caught.value.run, folder)


@pytest.fixture(scope="package")
def full_chip(tmp_path_factory):
    folder = tmp_path_factory.mktemp("full_chip")
    case = find_app("FullChip_0").case(tiles=2, ts=32)
    config = pir.Config(gendir=folder, dot=True, fast=True)
    return Generated(pir.simulate(case.kernel, *case.args, config=config, **case.params), folder)


@pytest.fixture(scope="package")
def tab():
    """A page, and a list of all that it has logged or loaded."""
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser"))), None)
    if program is None:
        pytest.skip("no Chromium on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=["--disable-gpu"])
        page = browser.new_page(offline=True, viewport={"width": 1400, "height": 800})
        faults = []
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("request", lambda it: it.is_navigation_request() or faults.append(it.url))
        yield page, faults


@pytest.fixture
def visit(tab):
    """`visit(path)` opens a page. The test fails if the page logs anything, or loads anything."""
    page, faults = tab
    faults.clear()

    def open_page(path):
        page.goto(path.as_uri())
        return page

    yield open_page
    assert faults == []
