"""The counters of a run by windows of time."""

import numpy as np
import pytest

import pir
from pir.flow.harness.registry import find_app
from tungsten.turn_states import MOST_WINDOWS, states_by_section
from tungsten.windows import LINK_COUNTERS


def state_after(name, **options):
    case = find_app(name).case()
    try:
        return pir.simulate(
            case.kernel, *case.args, config=pir.Config(**options), **case.params
        ).state
    except (pir.Deadlock, pir.RunError) as stopped:
        return stopped.run.state


def check_sums(state, first_link=0):
    windows, dram = state["windows"], state["dram"]
    widths = np.diff([0, *windows["ends"]])
    assert windows["ends"][-1] == state["cycle"] and min(widths) > 0
    assert sum(windows["dram_bytes"]) == dram["read_bytes"] + dram["write_bytes"]
    for counter in LINK_COUNTERS if first_link is not None else ():
        assert len(widths) <= MOST_WINDOWS
        for link, counts in enumerate(windows[counter], first_link):
            assert sum(counts) == state["modules"][f"go{link}"][counter]
            assert min(counts) >= 0 and (counts <= widths).all()


@pytest.mark.parametrize("name", ["TeachDeadlock_0", "TeachRetiming_0", "TeachDram_1"])
def test_windows_add_up_and_are_the_same_on_both_engines(name):
    fast, slow = (state_after(name, engine=engine) for engine in ("fast", "simpy"))
    check_sums(fast)
    assert fast["windows"] == slow["windows"]


def test_the_first_windows_are_a_run_that_was_stopped_there():
    windows = state_after("TeachRetiming_0")["windows"]
    stopped = state_after("TeachRetiming_0", max_cycles=windows["ends"][4])
    check_sums(stopped)
    for counter in LINK_COUNTERS:
        assert [*map(sum, stopped["windows"][counter])] == [sum(x[:5]) for x in windows[counter]]


@pytest.mark.compiled
def test_windows_stay_few_over_many_turns():
    @pir.kernel
    def steps(x, n):
        for _ in range(n):
            for shift in (1, 2, 3, 4):
                x[:] = np.tanh(x @ x + shift)

    config = pir.Config(arch="tiny", net="p2p")
    state = pir.simulate(steps, np.eye(8, dtype=np.float32), 12, config=config).state
    assert len(state["sections"]) > 24 and len(state["windows"]["ends"]) <= 512
    check_sums(state, None)
    for section, own in states_by_section(state).items():
        check_sums(own, section * 100_000)
