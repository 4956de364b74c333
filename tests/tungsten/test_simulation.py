"""Whole runs: how they end, what they count, and what cannot change them."""

import random
import signal

import msgspec
import numpy as np
import pytest

from tests.tungsten.modules.test_memory_unit import merged_readers, table_rig
from tests.tungsten.rig import HOST, UNIT, Rig, loop, op, send, take, tiled_sum, without_times
from tungsten import InvalidNetlist, Simulation, simulation
from tungsten import netlist as nl
from tungsten.engines import ENGINES


def test_arguments_go_out_in_cycle_0_and_the_run_ends_with_the_last_result():
    rig = Rig()
    argument = rig.link(HOST)
    rig.host.arguments.append(nl.Argument(link=argument, index=1))
    outputs = [send(rig.finish(), 0, "y")]
    rig.context(inputs=[take(argument, 0, "x")], ops=[op("iadd", "y", "x", 1)], outputs=outputs)
    outcome = rig.run(arguments=[0, -3], expected={argument: 1})
    assert (outcome.status, outcome.results, outcome.cycle) == ("done", [2**32 - 2], 11)
    assert rig.modules["go0"]["expected"] == rig.modules["go0"]["active"] == 1
    assert rig.modules["go0"]["cont_inactive"] == 10


@pytest.mark.parametrize("max_cycles", [0, 1, 17, 30, None])
def test_every_cycle_is_accounted_for(max_cycles):
    rig, total = tiled_sum()
    outcome = rig.run(max_cycles=max_cycles)
    if max_cycles is None:
        assert (outcome.status, outcome.results) == ("done", [total])
    else:
        assert (outcome.status, outcome.cycle, outcome.results) == ("limit", max_cycles, [None])
    for state in rig.modules.values():
        for pair in [("active", "inactive"), ("valid", "starve"), ("ready", "stall")]:
            if pair[0] in state:
                assert min(map(state.get, pair)) >= 0 and sum(map(state.get, pair)) == outcome.cycle
        if "waits" in state:
            waits = [sum(n.values()) if isinstance(n, dict) else n for n in state["waits"].values()]
            life = state["last"] + 1 if state["finished"] else outcome.cycle
            assert state["firings"] + sum(waits) == life
    assert (rig.modules["square"]["file"], rig.modules["square"]["line"]) == ("kernel.py", 3)


def test_jitter_changes_cycles_but_no_result():
    rig, total = tiled_sum()
    outcomes = [rig.run(jitter=seed) for seed in (None, 0, 1, 2)]
    assert [outcome.results for outcome in outcomes] == [[total]] * 4
    assert len({outcome.cycle for outcome in outcomes}) > 2


def shared_port():
    rig = table_rig()
    merged_readers(rig, [1, 7, 2], 30)
    return rig


@pytest.mark.parametrize("rig", [tiled_sum()[0], shared_port()])
@pytest.mark.parametrize("max_cycles", [23, None])
def test_the_order_of_modules_does_not_matter(rig, max_cycles):
    states = []
    for seed in range(6):
        run = rig.simulation(jitter=3, max_cycles=max_cycles)
        accessors = [context.name for context in rig.unit.contexts if context.access]
        in_order = iter([run.modules[name] for name in accessors])
        random.Random(seed).shuffle(modules := run.chip.modules)
        # A PMU's contexts keep their priority for its banks.
        modules[:] = [next(in_order) if m.name in accessors else m for m in modules]
        states.append(without_times(run.run().state))
    assert all(state == states[0] for state in states)


def test_a_deadlock_is_found_as_soon_as_nothing_can_move():
    rig = Rig()
    short, long = rig.link(depth=2), rig.link()
    rig.context("fork", counters=[loop(2), loop(9)], outputs=[send(short, 2), send(long, 1)])
    inputs, outputs = [take(long, 1), take(short, 2)], [send(rig.finish(), 0)]
    rig.context("join", counters=[loop(2), loop(9)], inputs=inputs, outputs=outputs)
    outcome = rig.run(max_cycles=10**9)
    assert (outcome.status, outcome.cycle) == ("deadlock", 5)
    assert rig.modules["fork"]["blocked"] == {"kind": "output", "on": short}
    assert rig.modules["join"]["blocked"] == {"kind": "input", "on": long}
    assert rig.modules[f"go{short}"]["sinks"] == [
        {"taken": 0, "held": 3, "full": True, "capacity": 3}
    ]
    assert rig.run(depth_factor=3).status == "done"


def test_a_multicast_can_reach_every_tile_of_a_large_chip():
    rig = Rig()
    link = rig.link(sinks=[UNIT] * 1200)
    rig.context("sender", outputs=[send(link, 0)])
    for sink in range(1200):
        rig.context(f"receiver{sink}", inputs=[take(nl.Port(link=link, sink=sink), 0)])
    state = rig.simulation().run().state["modules"][f"go{link}"]
    assert [sink["taken"] for sink in state["sinks"]] == [1] * 1200


def endless():
    rig = Rig()
    rig.context(counters=[loop(None)])
    return rig


@pytest.mark.parametrize("engine", ENGINES)
def test_ctrl_c_ends_an_endless_run_between_cycles(engine, monkeypatch):
    monkeypatch.setattr(simulation, "PROGRESS_SECONDS", 0)
    reports = []

    def progress(cycle, dram):
        reports.append((cycle, dram["gbps"]))
        signal.raise_signal(signal.SIGINT)

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    outcome = endless().simulation(engine=engine, progress=progress).run()
    assert signal.signal(signal.SIGINT, before) is signal.default_int_handler
    assert (outcome.status, outcome.interrupted) == ("limit", True)
    assert reports == [(outcome.cycle, 0)]
    assert outcome.state["modules"]["context"]["active"] == outcome.cycle


@pytest.mark.parametrize("engine", ENGINES)
def test_a_simpy_process_watches_without_changing_or_prolonging_the_run(engine):
    rig, seen = tiled_sum()[0], []
    run = rig.simulation(engine=engine)

    def watch():
        while True:
            yield run.env.timeout(7.5)
            seen.append(run.state())

    run.env.process(watch())
    outcome = run.run()
    assert without_times(outcome.state) == without_times(rig.simulation().run().state)
    assert len(seen) == (outcome.cycle - 1) // 7.5
    for state in seen[:3]:
        assert state["modules"] == rig.simulation(max_cycles=state["cycle"]).run().state["modules"]


def test_wrong_options_and_data_are_refused():
    rig = Rig()
    rig.host.arguments.append(nl.Argument(link=rig.link(HOST, [UNIT]), index=0))
    rig.context(inputs=[take(0, 0)])
    netlist = msgspec.structs.replace(rig.netlist(), dram_bytes=64)
    with pytest.raises(ValueError, match="Did you mean simpy"):
        Simulation(netlist, engine="simply")
    with pytest.raises(InvalidNetlist, match="needs 1 arguments"):
        Simulation(netlist)
    with pytest.raises(InvalidNetlist, match="needs 64 bytes"):
        Simulation(netlist, np.zeros(8, np.uint8), [1])
    with pytest.raises(InvalidNetlist, match="contiguous"):
        Simulation(netlist, np.zeros(128, np.uint8)[::2], [1])
    with pytest.raises(ValueError, match="Did you mean context"):
        Simulation(netlist, arguments=[1]).replace("contexts", None)
