"""A compile-time call in a run-time loop must give what each iteration would get."""

import datetime
import functools
import io
import itertools
import os
import random
import time
import uuid

import numpy as np
import pytest

import pir
from tests.pir.lang.harness import agreed, ints, refused

GENERATOR = np.random.default_rng(0)
NUMBERS = (n for n in itertools.count())


class Source:
    def __init__(self):
        self.random, self.count, self.gain = random.Random(0), 0, 3

    def flip(self):
        return self.random.random() < 0.5

    def __call__(self):
        self.count += 1
        return self.count

    def scale(self):
        return self.gain


def noise():
    return np.random.rand() > 2


EFFECTS = {
    "draws random numbers": [
        *(random.random, np.random.rand, GENERATOR.normal, noise, Source().flip, uuid.uuid4),
        *(functools.partial(os.urandom, 1), np.random.default_rng),
        functools.partial(lambda rng: rng.integers(1), GENERATOR),
    ],
    "reads the clock": [time.time, datetime.datetime.now, lambda: int(time.monotonic())],
    "advances an iterator": [
        *(functools.partial(next, iter([1, 1])), NUMBERS.__next__, lambda: next(NUMBERS)),
        io.StringIO("1\n").readline,
    ],
    "gives another result": [Source(), functools.partial(lambda q: q.pop(), [1, 2, 3] * 9)],
}


@pytest.mark.parametrize(
    ("effect", "call"), [(effect, call) for effect, calls in EFFECTS.items() for call in calls]
)
def test_a_call_with_an_effect(effect, call):
    @pir.kernel
    def fill(a):
        for i in range(len(a)):
            if a[i] == 0:
                a[i] = bool(call())  # here

    refused(fill, ints(0, 0), match=effect)


def test_calls_without_one():
    source, known = Source(), {}

    def cached(n):
        return known.setdefault(n, sum(k for k in range(n)))

    @pir.kernel
    def fill(a):
        first = random.Random(1).randint(5, 5)
        for i in range(len(a)):
            a[i] = first + source.scale() + cached(4) + next(iter([100]))

    agreed(fill, a := ints(0, 0))
    assert a.tolist() == [114, 114]
