"""Tries the kernel of a seed, and shrinks it if it fails."""

from typing import NamedTuple

from tests.random_kernels.arrays import generate as array_programs
from tests.random_kernels.coverage import features
from tests.random_kernels.generate import generate
from tests.random_kernels.modes import MODES, Failure, Subject, describe, modes_of
from tests.random_kernels.shrink import shrink

GENERATORS = {False: generate, True: array_programs.generate}


class Trial(NamedTuple):
    seed: int
    failure: Failure | None
    features: set[str]
    length: int
    arrays: bool


def check(source, modes, file=None):
    """The first failure, if any, and the loops of the compiled design."""
    try:
        subject = Subject(source, file)
    except Exception as error:
        return describe("direct", error), []
    return subject.first_failure(modes), subject.loops


def attempt(seed, modes=None, arrays=False):
    kernel = GENERATORS[arrays](seed)
    source = kernel.source()
    failure, loops = check(source, modes_of(seed, arrays) if modes is None else modes)
    return Trial(seed, failure, features(kernel, loops), len(source), arrays)


def reduced_source(trial):
    """A small file that fails as the trial did, with the failure in a comment at its end."""
    mode, kind, _ = trial.failure
    modes = [mode] if mode in MODES else []

    def fails(kernel):
        if kernel.is_numpy and not array_programs.is_exact(kernel):
            return False
        failure, _ = check(kernel.source(), modes)
        return failure is not None and failure[:2] == (mode, kind)

    source = shrink(GENERATORS[trial.arrays](trial.seed), fails).source()
    failure = check(source, modes)[0] or trial.failure
    comment = f"In mode {mode}: {failure.detail}".splitlines()
    return source + "\n\n" + "".join(f"# {each}\n" for each in comment)
