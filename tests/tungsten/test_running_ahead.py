"""Contexts that run ahead leave the very state that keeping step does, however the run ends."""

import io
import random

import numpy as np
import pytest

import pir
from pir.flow.harness.registry import find_app
from pir.flow.simulation.inputs import Inputs
from tests.random_kernels.generate import generate
from tests.random_kernels.modes import Subject
from tests.tungsten.rig import without_times
from tungsten import Simulation
from tungsten.record.script import parse_script, run_script

pytestmark = [pytest.mark.compiled, pytest.mark.filterwarnings("ignore::pir.ParWarning")]


def simulation_of(design, args, in_step=False, **options):
    inputs = Inputs.pack(design.blueprint, args)
    simulation = Simulation(design.blueprint.netlist, inputs.image, inputs.words, **options)
    if in_step:
        simulation.env.timeout(0)  # any event of the user's own keeps the modules in step
    return simulation


def seen(simulation):
    outcome = simulation.run()
    state = without_times(outcome.state)
    return state, outcome.results, outcome.taps, outcome.failure, simulation.image.tobytes()


def assert_same_either_way(design, args, seed=0, **options):
    """To the end, and up to a cycle on the way. Gives the status."""
    stop = None
    for _ in range(2):
        ahead, in_step = (
            seen(simulation_of(design, args, keeps_step, max_cycles=stop, **options))
            for keeps_step in (False, True)
        )
        assert ahead == in_step
        if stop is None:
            status, stop = ahead[0]["status"], random.Random(seed).randrange(ahead[0]["cycle"])
    return status


@pytest.mark.parametrize("net", ["p2p", "hybrid", "dynamic"])
@pytest.mark.parametrize("name", ["GDA_4", "SGD_3", "FIR_0", "PageRankCSR_1", "SortRadix_0"])
def test_apps(name, net):
    case = find_app(name).case()
    design = pir.compile(case.kernel, *case.args, config=pir.Config(net=net), **case.params)
    assert assert_same_either_way(design, case.args) == "done"


@pytest.mark.parametrize("seed", range(12))
def test_random_kernels(seed, capsys):
    subject = Subject(generate(seed).source())
    design = subject.compile(net="p2p", fifo_depth=[16, 2][seed % 2])
    assert_same_either_way(design, subject.arguments(), seed, jitter=[None, None, seed][seed % 3])


@pir.kernel
def two_sums(a, index, n, wanted):
    q, first, second = pir.fifo(pir.i32, 4), 0, 0

    def gather():
        nonlocal first
        tile = pir.sram(pir.i32, len(a))
        tile[:] = a
        for i in range(len(index)):
            first += tile[index[i]]
            q.put(i)

    def count():
        nonlocal second
        for i in range(n):
            second = second * 3 + i
        for _ in range(wanted):
            second += q.get()

    pir.parallel(gather, count)
    return first, second


def arguments(bad=False, wanted=300):
    index = np.arange(300, dtype=np.int32) % 50
    index[200] = 50 * bad
    return np.arange(50, dtype=np.int32), index, 10, wanted


@pytest.fixture(scope="module")
def design():
    return pir.compile(two_sums, *arguments())


def test_a_failing_check_ends_the_run_in_its_own_cycle(design):
    assert assert_same_either_way(design, arguments(bad=True)) == "error"


def test_a_deadlock_and_every_limit_near_it(design):
    args = arguments(wanted=301)
    assert assert_same_either_way(design, args) == "deadlock"
    end = simulation_of(design, args).run().cycle
    for stop in range(end - 12, end + 2):
        ahead, in_step = (simulation_of(design, args, each, max_cycles=stop) for each in (0, 1))
        assert seen(ahead) == seen(in_step)


def test_a_run_can_stop_in_any_cycle(design):
    for stop in range(0, 300, 3):
        ahead, in_step = (
            simulation_of(design, arguments(), each, max_cycles=stop) for each in (0, 1)
        )
        assert seen(ahead) == seen(in_step)


@pytest.mark.parametrize("bad", [False, True])
@pytest.mark.parametrize("start", [0, 130, 300, 5000])
def test_a_window_is_recorded_as_if_all_had_kept_step(design, start, bad, tmp_path):
    window = f"from {start} to {start + 40}"
    script = parse_script(f"logon {window}\nperfetto {window}\nvcd {window}\nrun", "script")
    records = []
    for in_step in (False, True):
        folder, text = tmp_path / str(in_step), io.StringIO()
        outcome = run_script(script, simulation_of(design, arguments(bad), in_step), folder, text)
        files = {path.name: path.read_bytes() for path in folder.iterdir()}
        records.append((without_times(outcome.state), text.getvalue(), files))
    assert records[0] == records[1]
