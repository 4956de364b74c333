"""The verdict and first line for each planted cause, and whether the advice works."""

import functools
import importlib.util
import inspect
import json
import re
from collections import Counter

import numpy as np
import pytest

import pir
from tests.pir.diagnose import deadlocks, slow_runs
from tests.pir.diagnose.planted import PLANTED

pytestmark = pytest.mark.filterwarnings("ignore::pir.ParWarning")

VERDICTS = {"deadlock", "dram-bound", "retiming", "imbalanced", "recurrence", "network", "balanced"}
NAMES = [
    name if name in vars(deadlocks) else pytest.param(name, marks=pytest.mark.compiled)
    for name in PLANTED
]


@functools.cache
def run_of(name):
    return PLANTED[name].run()


def test_every_verdict_is_planted_several_times():
    counts = Counter(each.verdict for each in PLANTED.values())
    assert set(counts) == VERDICTS and min(counts.values()) >= 3
    assert sum(name in vars(slow_runs) for name in PLANTED) >= 30


@pytest.mark.parametrize("name", NAMES)
def test_the_report_names_the_planted_cause(name):
    planted, run = PLANTED[name], run_of(name)
    report = json.loads(json.dumps(run.report))
    first = report["lines"][0]
    assert report["verdict"] == planted.verdict
    assert first["file"] == inspect.getsourcefile(planted.kernel.function)
    assert first["line"] in planted.first_lines
    assert report["summary"] and report["advice"] and "decoy" not in report["advice"]
    assert all(f"go{edge}" in run.state["modules"] for edge in report["edges"])
    assert 0.5 <= sum(line["share"] for line in report["lines"]) <= 1.01


def advised(planted, suggestions, folder):
    """The kernel with the suggested edits made to its source, and the suggested options."""
    function, options = planted.kernel.function, {}
    lines = inspect.getsource(inspect.getmodule(function)).splitlines()
    for suggestion in suggestions:
        value, at = suggestion["value"], suggestion.get("line", 1) - 1
        if suggestion["change"] == "option":
            options[suggestion["name"]] = value
        elif suggestion["change"] == "depth":
            lines[at] = re.sub(r"(pir\.fifo\([\w.]+), \d+\)", rf"\1, {value})", lines[at])
        else:
            pattern = r"(?:pir\.)?range\((.*?)(?:, par=\d+)?\):"
            lines[at] = re.sub(pattern, rf"pir.range(\1, par={value}):", lines[at])
    source = re.sub(r"(?m)^@planted.*$", "@pir.kernel", "\n".join(lines))
    path = folder / f"advised_{len(list(folder.iterdir()))}.py"
    path.write_text(source)
    spec = importlib.util.spec_from_file_location(path.stem, path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return getattr(module, function.__name__), options


def call_directly(kernel, planted):
    kernel(*(arg.copy() if isinstance(arg, np.ndarray) else arg for arg in planted.args))


CURABLE = [
    "two_phases",
    "window_behind_an_innocent_full_fifo",
    "multicast_with_a_late_reader",
    "send_all_then_receive",
    "reader_stops_early",
    "one_task_fills_its_own_fifo",
    "two_fifos_too_small",
    "fresh_fifos_in_a_loop",
    "one_lazy_reader_of_two",
    "a_list_of_fifos",
]


@pytest.mark.parametrize("name", CURABLE)
def test_the_suggested_depths_cure_a_deadlock_and_no_smaller_one_does(name, tmp_path):
    planted, suggestions = PLANTED[name], run_of(name).report["suggestions"]
    kernel, _ = advised(planted, suggestions, tmp_path)
    call_directly(kernel, planted)
    for net in ("p2p", "dynamic"):
        assert planted.run(kernel, net=net).status == "done"
    for short in suggestions:
        fewer = [each | {"value": each["value"] - (each is short)} for each in suggestions]
        with pytest.raises(pir.Deadlock):
            call_directly(advised(planted, fewer, tmp_path)[0], planted)


@pytest.mark.parametrize("name", [n for n in PLANTED if n in vars(deadlocks) and n not in CURABLE])
def test_no_depth_is_suggested_where_none_cures(name):
    report = run_of(name).report
    assert report["suggestions"] == [] and "No depth cures this" in report["advice"]


SPEEDED_UP = [
    name for name, each in PLANTED.items() if each.verdict in ("retiming", "imbalanced", "balanced")
]


@pytest.mark.compiled
@pytest.mark.filterwarnings("error::pir.ParWarning")
@pytest.mark.parametrize(
    "name", [*SPEEDED_UP, "tiles_through_one_channel", "one_stream_fills_its_mc"]
)
def test_following_the_advice_makes_the_run_faster(name, tmp_path):
    planted, before = PLANTED[name], run_of(name)
    kernel, options = advised(planted, before.report["suggestions"], tmp_path)
    after = planted.run(kernel, **options)
    # Where a decoy is nearly as slow, it is all that is left.
    least = 1.05 if "decoy()" in inspect.getsource(planted.kernel.function) else 1.3
    assert before.cycles / after.cycles >= least
    assert before.report["expected_cycles"] == pytest.approx(after.cycles, rel=0.25)
