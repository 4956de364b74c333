"""Random networks of tasks: the depths that are found, against the direct call itself."""

import contextlib
import random

import pytest

import pir
from pir.diagnose import depths
from pir.diagnose.depths import find_cure
from pir.lang.direct.call import DirectCall

FIFOS = 4


@pir.kernel
def network(*, scripts):
    a = pir.fifo(pir.i32, 1)
    b = pir.fifo(pir.i32, 2)
    c = pir.fifo(pir.i32, 3)
    d = pir.fifo(pir.i32, 20)
    fifos = [a, b, c, d]

    def follow(script):
        total = 0
        for puts, number, count in pir.static(script):
            for i in range(count):
                if puts:
                    fifos[number].put(i)
                else:
                    total += fifos[number].get()
        assert total >= 0

    pir.parallel(*[pir.task(follow, script) for script in scripts])


def random_scripts(seed):
    """Each FIFO has one or two readers. They get what is put, in pieces, in a shuffled order."""
    rng = random.Random(seed)
    scripts = [[] for _ in range(3)]
    for number in range(FIFOS):
        writer, *readers = rng.sample(range(3), rng.choice([2, 2, 3]))
        total = rng.randint(2, 90)
        for task in (writer, *readers):
            cut = rng.randint(1, total - 1)
            scripts[task] += [(task == writer, number, count) for count in (cut, total - cut)]
    for script in scripts:
        script.sort(key=lambda step: rng.random() - 0.5 * step[0])
    return tuple(map(tuple, scripts))


def finishes(scripts, sizes):
    with contextlib.suppress(pir.Deadlock):
        DirectCall(network, (), {"scripts": scripts}, depths=sizes).run()
        return True
    return False


@pytest.mark.parametrize("seed", range(40))
def test_the_depths_are_enough_and_none_is_too_much(seed):
    scripts = random_scripts(seed)
    cure = find_cure(network, (), {"scripts": scripts})
    sizes = {tuple(each.loc): each.needed for each in cure.deepenings}
    assert cure.complete
    if cure.remaining:
        first = network.function.__code__.co_firstlineno
        assert not finishes(scripts, {(__file__, first + 2 + n): 10**6 for n in range(FIFOS)})
        return
    assert finishes(scripts, sizes)
    for loc, size in sizes.items():
        assert not finishes(scripts, sizes | {loc: size - 1})


@pytest.mark.parametrize("seed", range(12))
def test_a_deadlock_on_the_chip_leads_with_a_fifo_or_a_get(seed):
    scripts = random_scripts(seed)
    cure = find_cure(network, (), {"scripts": scripts})
    try:
        pir.simulate(network, scripts=scripts, config=pir.Config(net="p2p"))
    except pir.Deadlock as deadlock:
        text = deadlock.run.design.blueprint.sources[__file__].splitlines()[deadlock.line - 1]
        assert (".get()" if cure.remaining else "pir.fifo(") in text
    else:
        assert not cure.remaining


def test_a_call_that_is_too_long_gives_lower_bounds(monkeypatch):
    monkeypatch.setattr(depths, "MOST_STEPS", 6000)
    scripts = (((True, 0, 50), (True, 1, 9000)), ((False, 1, 1), (False, 0, 50), (False, 1, 8999)))
    cure = find_cure(network, (), {"scripts": scripts})
    assert not cure.complete
    assert cure.changes.startswith("`a` at line") and cure.changes.endswith("at least 50")
