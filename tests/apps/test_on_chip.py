"""Every app on the simulated chip: right, and the same on both engines, compiled or not."""

import functools
import json
import os
import subprocess
import sys

import numpy as np
import pytest

import pir
from pir.flow.harness.check import check_case, compare
from pir.flow.harness.expectation import RETURN
from pir.flow.harness.registry import find_app
from tests.apps.fingerprint import ENGINES, fingerprint
from tests.apps.sizes import MACHSUITE, SMALL, small_case
from tests.conftest import ROOT

pytestmark = pytest.mark.filterwarnings("error::pir.ParWarning")


@functools.cache
def small_run(name):
    """Placed, routed and checked."""
    return check_case(small_case(name), pir.Config(fast=True))


@functools.cache
def small_fingerprint(name, engine):
    return fingerprint(small_run(name).design, small_case(name).args, engine)


@pytest.mark.parametrize("name", SMALL)
def test_jitter_changes_no_result(name):
    case = small_case(name)
    run = small_run(name).design.run(*case.args, config=pir.Config(jitter=1))
    compare(run.arrays | {RETURN: run.value}, case.expect, case.rtol, case.atol)
    assert run.cycles != small_run(name).cycles


@pytest.mark.compiled
@pytest.mark.parametrize("name", SMALL)
def test_the_engines_agree_and_logging_costs_no_cycle(name):
    fast, simpy = (small_fingerprint(name, engine) for engine in ENGINES)
    assert fast == simpy
    assert fast["cycles"] == small_run(name).cycles


@pytest.mark.compiled
def test_the_python_sources_agree_with_their_compiled_forms(tmp_path):
    for name in SMALL:
        small_run(name).design.save(tmp_path / name)
    command = [sys.executable, "-m", "tests.apps.fingerprint", *(tmp_path / name for name in SMALL)]
    output = subprocess.check_output(command, cwd=ROOT, env=os.environ | {"TUNGSTEN_PURE": "1"})
    compiled = {name: [small_fingerprint(name, engine) for engine in ENGINES] for name in SMALL}
    assert json.loads(output) == compiled


@pytest.mark.compiled
@pytest.mark.parametrize("name", MACHSUITE)
def test_machsuite_matches_its_files(name, shared):
    case = find_app(name).case(data=shared / "machsuite" / MACHSUITE[name])
    assert check_case(case, pir.Config(fast=True)).design.blueprint.netlist.net == "hybrid"


def test_a_broadcast_reaches_the_far_receivers_later():
    run = check_case(find_app("Broadcast_0").case())
    for x in 1, 2, 3:
        assert list(run.read_trace(x, 0, "sums")) == [
            entry for total in (0, 2, 6, 12, 20) for entry in ("sum", total)
        ]
    times = np.array([run.read_trace(x, 0, "times") for x in (1, 2, 3)])
    assert times.shape == (3, 5)
    assert (np.diff(times, axis=0) > 0).all()


@pytest.mark.parametrize("name", ["Cast_0", "Cast_1"])
def test_the_cast_writes_nothing_past_its_end(name):
    case = find_app(name).case()
    narrow = case.args[0]
    wide = np.full(len(narrow) + 16, 1000, np.int32)
    pir.simulate(case.kernel, narrow, wide, **case.params)
    assert wide.tolist() == [*narrow.tolist(), *[1000] * 16]


def test_eight_outputs_at_once_take_two_cycles_a_row():
    def cycles(rows):
        return check_case(find_app("MLP_1").case(N=rows), pir.Config(net="p2p")).cycles

    assert cycles(200) - cycles(100) <= 220
