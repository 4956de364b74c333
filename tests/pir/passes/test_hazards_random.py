"""Random kernels, each spoilt in one way. The chip raises if and only if the direct call does."""

import contextlib
import io
import random
import re
from dataclasses import replace

import pytest

import pir
from tests.random_kernels.generate import generate
from tests.random_kernels.modes import Subject

pytestmark = [pytest.mark.compiled, pytest.mark.filterwarnings("ignore::pir.ParWarning")]


def partly_filled(seed, _):
    """Leaves the first or the last element of each scratchpad's rows unwritten."""
    part = random.Random(seed).choice(["1:", ":-1"])
    return re.sub(r"(?m)^( +s\d+\[(?::, )*):\] =", rf"\g<1>{part}] =", generate(seed).source())


def shared_by_tasks(seed, patch):
    def sharing_all(scope, count):
        memories = [replace(memory) for memory in scope.memories]
        return [scope.function(memories=list(memories), in_task=True) for _ in range(count)]

    patch.setattr("tests.random_kernels.tasks.task_scopes", sharing_all)
    return generate(seed).source()


def too_far(seed, _):
    rng = random.Random(seed)

    def widened(found):
        return f"% {int(found[1]) + rng.choice([0, 1, 9])}{found[2]}"

    return re.sub(r"% (\d+)([],)])", widened, generate(seed).source())


def raised(call, args):
    try:
        with contextlib.redirect_stdout(io.StringIO()):
            call(*args)
    except pir.RunError as error:
        return error
    return None


class Spoilt(Subject):
    def observe(self, call):
        return None, raised(call, self.arguments())


@pytest.mark.parametrize("spoil", [partly_filled, shared_by_tasks, too_far])
def test_both_raise_or_neither(spoil, monkeypatch):
    left = {True: 3, False: 3}  # the kernels still to try, by whether the direct call raises
    for seed in range(1000):
        try:
            subject = Spoilt(spoil(seed, monkeypatch))
        except pir.CompileError:  # a race that is plain from the indices
            continue
        if left[fails := subject.wanted is not None]:
            left[fails] -= 1
            design = subject.compile(net="p2p", max_cycles=1_000_000)
            assert (raised(design.run, subject.arguments()) is not None) == fails, seed
        if not any(left.values()):
            return
    pytest.fail(f"too few kernels of each kind: {left}")
