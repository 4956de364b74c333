import os

import pytest

import pir
from pir.flow import forks
from pir.flow.harness.registry import find_app


@pytest.fixture(autouse=True)
def two_cores(monkeypatch):
    monkeypatch.setattr(os, "cpu_count", lambda: 2)


def test_results_come_in_order_from_other_processes():
    results = list(forks.forked_map(lambda item: (item(), os.getpid()), [int] + [str] * 8))
    assert [value for value, _ in results] == [0] + [""] * 8
    assert os.getpid() not in {pid for _, pid in results}


def test_an_error_comes_in_its_turn_with_its_line():
    def check(number):
        if number == 2:
            raise pir.FitError("out of PCUs", "mine.py", 7)
        return number

    results = forks.forked_map(check, range(9))
    assert [next(results), next(results)] == [0, 1]
    with pytest.raises(pir.FitError, match=r"mine\.py:7: out of PCUs"):
        next(results)


def test_the_command_gives_the_design_that_one_process_gives(desk):
    app = """
        import numpy as np
        import pir

        def layers(x, w):
            for shift in pir.static(range(16)):
                x = np.tanh(x @ w + shift)
            return x

        @pir.app(dict())
        def Layers():
            return pir.Case(pir.kernel(layers), tuple(np.ones((2, 16, 16), np.float32)))
    """
    desk.write("layers.py", app)
    words = "--arch", "tiny", "--fast", "--serialize", "forked.pir"
    assert "passed" in desk.start("test", "-a", "layers.py", *words).communicate()[0].lower()
    forked = pir.load(desk.path / "forked.pir").blueprint
    case = find_app(str(desk.path / "layers.py")).case()
    alone = pir.compile(case.kernel, *case.args, config=pir.Config(arch="tiny", fast=True))
    assert len(forked.sections) >= 8
    for ours, theirs in zip(forked.sections, alone.blueprint.sections, strict=True):
        assert [unit.site for unit in ours.netlist.units] == [u.site for u in theirs.netlist.units]
        assert ours.counts == theirs.counts
