"""Links and engines, with modules written in Python."""

import random

import pytest

from tungsten import NEVER, Link, Module, Timing
from tungsten.engines import ENGINES, run_modules
from tungsten.modules.bench import Collector, Source


def stream(timings, count, intervals, engine="fast", pace=1):
    link = Link("link", 1, timings)
    collectors = [Collector("end", *pair) for pair in zip(link.sinks, intervals, strict=True)]
    cycles = run_modules([Source("start", link, range(count), pace), *collectors], engine)
    return link, collectors, cycles


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(
    ("capacity", "cycles"), [(5, [3, 4, 5, 6, 7, 8]), (2, [3, 4, 8, 9, 13, 14])]
)
def test_a_link_carries_its_capacity_in_each_round_trip(engine, capacity, cycles):
    _, [end], _ = stream([Timing(3, 2, capacity)], 6, [1], engine)
    end.check(list(range(6)))
    assert end.cycles == cycles


class Sampler(Module):
    """Works out a link's counters from their definitions, by looking in every cycle."""

    def __init__(self, link, cycles):
        super().__init__("sampler")
        self.link, self.cycles, self.valid, self.ready = link, cycles, 0, 0

    def step(self, now):
        self.valid += any(sink.head <= now for sink in self.link.sinks)
        self.ready += self.link.room <= now
        return now + 1


@pytest.mark.parametrize("seed", range(25))
def test_counters_from_stamps_equal_counters_from_sampling(seed):
    pick = random.Random(seed).randint
    timings = [Timing(pick(1, 9), pick(1, 9), pick(2, 6), pick(0, 2)) for _ in range(pick(1, 3))]
    link = Link("link", 1, timings)
    sampler = Sampler(link, cycles := pick(1, 150))
    ends = [Collector("end", sink, pick(1, 7)) for sink in link.sinks]
    run_modules([sampler, Source("start", link, range(20), pick(1, 7)), *ends], "fast", cycles)
    state = link.report(cycles)
    assert (state["valid"], state["ready"]) == (sampler.valid, sampler.ready)
    left = [link.sent + t.initial - len(e.elements) for t, e in zip(timings, ends, strict=True)]
    assert state["nelem"] == max(left)


def test_the_slowest_sink_paces_a_multicast():
    _, (quick, slow), _ = stream([Timing(1, 1, 2)] * 2, 8, [1, 10])
    assert quick.elements == slow.elements == list(range(8))
    assert quick.cycles[-1] == slow.cycles[-3] + 2


@pytest.mark.parametrize("engine", ENGINES)
def test_a_long_latency_is_no_deadlock(engine):
    _, [end], _ = stream([Timing(200_000, 511, 1)], 3, [1], engine)
    assert end.cycles == [200_000, 400_511, 601_022]


class Waker(Module):
    """Wakes its peers at random, near and far."""

    def __init__(self, seed, peers, steps):
        super().__init__(str(seed))
        self.random, self.peers, self.steps = random.Random(seed), peers, steps

    def step(self, now):
        self.steps.append((now, self.name))
        if len(self.steps) > 1500:
            return NEVER
        delays = [1, 2, 300, 511, 512, 513, 1024, 5000]
        self.random.choice(self.peers).wake(now + self.random.choice(delays))
        return now + self.random.choice(delays)


@pytest.mark.parametrize("count", [3, 70])
def test_both_engines_step_the_same_modules_in_the_same_order(count):
    runs = []
    for engine in ENGINES:
        peers, steps = [], []
        peers += [Waker(seed, peers, steps) for seed in range(count)]
        runs.append((run_modules(peers, engine), steps))
    assert runs[0] == runs[1]


@pytest.mark.parametrize("engine", ENGINES)
def test_misuse_by_a_python_module_is_an_error(engine):
    class Restless(Module):
        def step(self, now):
            return now

    with pytest.raises(RuntimeError, match="restless was woken for cycle 0 in cycle 0"):
        run_modules([Restless("restless")], engine)
    link = Link("narrow", 1, [Timing(1, 1, 1)])
    with pytest.raises(RuntimeError, match="nothing has arrived on narrow"):
        link.sinks[0].take(0)
    with pytest.raises(ValueError, match="up to 1 words"):
        link.send(0, [1, 2])
    link.send(0, [1])
    with pytest.raises(RuntimeError, match="no room"):
        link.send(1, [2])


def test_a_collector_names_the_first_difference():
    _, [end], _ = stream([Timing(1, 1, 4)], 3, [1])
    with pytest.raises(AssertionError, match="element 1, in cycle 2, is 1, not 5"):
        end.check([0, 5, 2])
