"""Random networks of tasks. Whatever finishes in the direct call must finish alike with lanes."""

import random

import pytest

import pir
from tests.pir.lang.harness import from_cell
from tests.pir.passes.chip import agree, zeros

COUNT = 18  # the elements that pass through each FIFO


def loop(rng, task, ends):
    """A loop that moves `COUNT` elements through each of these ends of FIFOs."""
    trips = rng.choice([COUNT] * 5 + [COUNT // 2, 2 * COUNT])
    steps = [end for end in ends for _ in range(max(1, COUNT // trips))]
    rng.shuffle(steps)
    if rng.random() < 0.7:
        steps.sort(key=lambda end: end[1])
    yield f"for i in pir.range({trips}, par={rng.choice([1, 4, 16, 16])}):"
    yield "    x = i"
    for fifo, operation in steps:
        guard = f"if i % 2 == {rng.randrange(2)}: " if trips > COUNT else ""
        step = f"q{fifo}.put(x)" if operation == "put" else f"x = 3 * x + q{fifo}.get()"
        yield f"    {guard}{step}"
    yield f"    out[{task}, i] += x"


def network(rng):
    ends = [[] for _ in range(rng.randint(2, 4))]
    lines = ["@pir.kernel", "def k(out):"]
    for fifo in range(rng.randint(len(ends) - 1, len(ends) + 1)):
        users = rng.sample(range(len(ends)), min(len(ends), rng.choice([2, 2, 3])))
        putter, *getters = sorted(users) if rng.random() < 0.8 else users
        ends[putter].append((fifo, "put"))
        for getter in getters:
            ends[getter].append((fifo, "get"))
        lines.append(f"    q{fifo} = pir.fifo(pir.i32, {rng.choice([1, 2, 5, 20])})")
    for task, own in enumerate(ends):
        cut = rng.randrange(len(own) + 1) if rng.random() < 0.2 else 0
        lines.append(f"    def task{task}():")
        for part in [own[:cut], own[cut:]] if cut else [own]:
            lines += [f"        {line}" for line in loop(rng, task, part)]
    tasks = ", ".join(f"task{task}" for task in range(len(ends)))
    return "\n".join([*lines, f"    pir.parallel({tasks})", ""])


def finishing_network(seed):
    rng = random.Random(seed)
    while True:
        kernel = from_cell(network(rng), f"<network {seed} {rng.random()}>")
        try:
            kernel(zeros(4, 2 * COUNT))
        except pir.Deadlock:
            continue
        return kernel


@pytest.mark.filterwarnings("ignore::pir.ParWarning")
@pytest.mark.parametrize("seed", range(20))
def test_lanes_add_no_deadlock(seed):
    kernel = finishing_network(seed)
    config = [{}, {"fifo_depth": 1}, {"opt_level": 0}, {"jitter": seed}][seed % 4]
    fast, simpy = (
        agree(kernel, zeros(4, 2 * COUNT), config=config | {"engine": engine})
        for engine in ("fast", "simpy")
    )
    assert fast.state["modules"] == simpy.state["modules"]
