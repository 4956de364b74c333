"""The two ways of stepping modules under SimPy's clock.

In each cycle the user's own SimPy events come first, and then the modules that are due, by rank.
"""

import math
from collections.abc import Callable, Generator

import simpy
from simpy.events import NORMAL, EventPriority

from tungsten.engines.sampler import Sampler
from tungsten.engines.wake_list import WakeList
from tungsten.module import Clock, Module
from tungsten.runtime.native import NEVER

Process = Generator[simpy.Event, None, None]

STEPS_PER_POLL = 20_000  # how often Python gets to see signals and report progress


class Alarm(simpy.Event):
    """A timeout that has a place among the events of its cycle."""

    def __init__(self, env: simpy.Environment, cycle: int, rank: int) -> None:
        super().__init__(env)
        self._ok = True
        self._value = None
        env.schedule(self, EventPriority(NORMAL + 1 + rank), cycle - env.now)


class ProcessClock(Clock):
    """Runs each module as a SimPy process."""

    def __init__(self, env: simpy.Environment, modules: list[Module], poll: Callable[[], None]):
        super().__init__()
        self.env = env
        self.poll = poll
        self.steps = 0
        self.sleeps = [env.event() for _ in modules]  # what each process is waiting for
        for module in modules:
            env.process(self.process(module))

    def schedule(self, module: Module, cycle: int) -> None:
        if cycle <= self.now:
            raise RuntimeError(f"{module.name} was woken for cycle {cycle} in cycle {self.now}")
        self.pending += module.due == NEVER
        module.due = cycle
        # Hand the sleeping process over to a new alarm, and leave the old one to ring for nobody.
        old, alarm = self.sleeps[module.rank], Alarm(self.env, cycle, module.rank)
        if old.callbacks:
            alarm.callbacks, old.callbacks = old.callbacks, []
        self.sleeps[module.rank] = alarm

    def process(self, module: Module) -> Process:
        while True:
            yield self.sleeps[module.rank]
            self.now = module.due
            module.due = NEVER
            self.pending -= 1
            module.wake(module.step(self.now))
            if module.due == NEVER:
                self.sleeps[module.rank] = self.env.event()
            self.steps += 1
            if self.steps % STEPS_PER_POLL == 0:
                self.poll()


def _run_ahead(env: simpy.Environment, wakes: WakeList, poll: Callable[[], None]) -> Process:
    """The fast engine's one process. It steps modules up to SimPy's next event."""
    while True:
        horizon = math.ceil(min(env.peek(), NEVER))
        yield Alarm(env, min(wakes.next_cycle(), horizon), 0)
        wakes.advance(math.ceil(min(env.peek(), NEVER)), STEPS_PER_POLL)
        poll()


def _sample(env: simpy.Environment, sampler: Sampler) -> Process:
    while sampler.due < NEVER:
        yield env.timeout(sampler.due - env.now)
        sampler.take()


ENGINES = ("fast", "simpy")


def start(
    engine: str,
    env: simpy.Environment,
    modules: list[Module],
    poll: Callable[[], None] = lambda: None,
    sampler: Sampler | None = None,
) -> Clock:
    """Ranks the modules in the order given, and makes each due in cycle 0."""
    clock: Clock
    sampler = sampler or Sampler([], [], [], NEVER, 0)
    if engine == "fast":
        clock = wakes = WakeList(modules, sampler)
        env.process(_run_ahead(env, wakes, poll))
    else:
        clock = ProcessClock(env, modules, poll)
        env.process(_sample(env, sampler))
    for rank, module in enumerate(modules):
        module.clock = clock
        module.rank = rank
        module.wake(0)
    return clock


def run(env: simpy.Environment, clock: Clock) -> None:
    """Runs until the clock is halted or no module is due."""
    # SimPy raises a process's exception from a further event at the same time.
    while (upcoming := env.peek()) < clock.stop_at and (clock.pending or upcoming == env.now):
        env.step()


def run_modules(modules: list[Module], engine: str = "fast", max_cycles: int = NEVER) -> int:
    """Runs modules that were wired by hand, and gives the number of cycles."""
    env = simpy.Environment()
    clock = start(engine, env, modules)
    clock.stop_at = max_cycles
    run(env, clock)
    return clock.now + 1
