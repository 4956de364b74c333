"""Kernels with one planted cause each. The labels are model-labelled.

The comment `# first` marks the line that the report must lead with; where several are marked, any
of them is right. Functions named `decoy` are there to mislead.
"""

import inspect
from typing import NamedTuple

import numpy as np

import pir


class Planted(NamedTuple):
    verdict: str
    kernel: object
    args: tuple
    options: dict

    @property
    def first_lines(self):
        lines, start = inspect.getsourcelines(self.kernel.function)
        return [number for number, text in enumerate(lines, start) if "# first" in text]

    def run(self, kernel=None, **options):
        """The run, even if it deadlocks."""
        args = [arg.copy() if isinstance(arg, np.ndarray) else arg for arg in self.args]
        config = pir.Config(**self.options | options)
        try:
            return pir.simulate(kernel or self.kernel, *args, config=config)
        except pir.Deadlock as deadlock:
            return deadlock.run


PLANTED = {}


def planted(verdict, *args, **options):
    def register(function):
        kernel = pir.kernel(function)
        PLANTED[function.__name__] = Planted(verdict, kernel, args, options)
        return kernel

    return register


def ints(*shape, below=100):
    return np.random.default_rng(0).integers(0, below, shape, dtype=np.int32)


def floats(*shape):
    return np.random.default_rng(0).random(shape, dtype=np.float32)
