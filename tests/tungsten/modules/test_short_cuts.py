"""Steady firings and links with ample room are quicker ways to the very same state."""

import itertools
import random

import pytest

import pir
from pir.flow.harness.registry import find_app
from tests.random_kernels.generate import generate
from tests.random_kernels.modes import Subject
from tests.tungsten.rig import Rig, loop, op, send, take, tiled_sum, without_times
from tungsten import Simulation
from tungsten.modules.context.context import Context


def the_long_way(simulation):
    for link in simulation.chip.wiring.links + [queue.link for queue in simulation.chip.queues]:
        link.take_no_short_cuts()
    for module in simulation.chip.modules:
        if isinstance(module, Context):
            module.levels[-1].repeats = False
    return simulation


def seen(simulation):
    outcome = simulation.run()
    return without_times(outcome.state), outcome.results, outcome.taps, simulation.image.tobytes()


def assert_same_either_way(run, stops):
    for stop in stops:
        quick, slow = (
            Simulation(
                run.design.blueprint.netlist,
                run.setup.inputs.image.copy(),
                run.setup.inputs.words,
                max_cycles=stop,
            )
            for _ in range(2)
        )
        assert seen(quick) == seen(the_long_way(slow))


def test_a_run_can_stop_in_any_cycle():
    rig, _ = tiled_sum(tiles=3, size=100)
    for stop in range(80):
        quick, slow = (rig.simulation(max_cycles=stop) for _ in range(2))
        assert seen(quick) == seen(the_long_way(slow))


@pytest.mark.parametrize(("sends", "takes"), list(itertools.product([1, 3, 11], repeat=2)))
def test_a_scalar_loop_reduces_whole_vectors_at_any_pace(sends, takes):
    rig = Rig()
    vectors = [list(range(n, n + 16)) for n in range(60)]
    source, out = rig.source(vectors, 16, sends), rig.collect(interval=takes)
    rig.context(
        counters=[loop(60)],
        inputs=[take(source, 1, "x")],
        ops=[op("reduce_iadd", "sum", "x")],
        outputs=[send(out, 1, "sum")],
    )
    assert seen(the_long_way(rig.simulation())) == seen(rig.simulation())
    rig[out].check([sum(vector) for vector in vectors])


@pytest.mark.compiled
@pytest.mark.parametrize("net", ["p2p", "dynamic"])
@pytest.mark.parametrize("name", ["GDA_4", "SGD_3", "FIR_0", "PageRankCSR_1", "SortRadix_0"])
def test_apps(name, net):
    case = find_app(name).case()
    run = pir.simulate(case.kernel, *case.args, config=pir.Config(net=net), **case.params)
    assert_same_either_way(run, [None, run.cycles // 2])


@pytest.mark.compiled
@pytest.mark.parametrize("seed", range(8))
def test_random_kernels(seed, capsys):
    subject = Subject(generate(seed).source())
    run = subject.compile(net="p2p").run(*subject.arguments())
    assert_same_either_way(run, [None, random.Random(seed).randrange(run.cycles)])
