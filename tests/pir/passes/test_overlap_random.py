"""Random chains of loops over the rows of a tile, with every overlap that is allowed taken."""

import random
from math import inf

import pytest

from pir.passes.contexts import overlap_loops
from tests.pir.passes.chip import agree
from tests.random_kernels.modes import Subject

TILES = ("s0", "s1", "s2")
ROWS = ["r"] * 12 + ["r + 1", "max(r - 1, 0)", "23 - r", "0"]
OUTER_LOOPS = ("1", "t", "t, sequential=True", "t, sequential=True", "3, par=2")
CONFIGS = ({}, {"jitter": 1}, {"fifo_depth": 1}, {"fifo_depth": 2, "jitter": 2})


def indented(lines):
    return ["    " + line for line in lines]


def step(pick, bounds):
    if pick(range(6)) == 0:
        return [pick([f"{pick(TILES)}[:m, :] = a[:m, :]", f"out[:m, :] = {pick(TILES)}[:m, :]"])]
    value = f"{pick(TILES)}[{pick(ROWS)}, {pick(['j', '7 - j'])}] + {pick('jr1')}"
    target = pick([f"{pick(TILES)}[{pick(ROWS)}, j] ="] * 4 + ["acc +=", "sums[j] +="])
    lines = [f"for j in pir.range(8, par={pick([1, 4, 8])}):", f"    {target} {value}"]
    lines = [f"for r in pir.range({bounds}, par={pick([1, 2, 2, 3, 4])}):", *indented(lines)]
    around = pick([None] * 8 + ["for _ in range(2):", "if n > 3:"])
    return [around, *indented(lines)] if around else lines


def source(seed):
    pick = random.Random(seed).choice
    bounds = pick(["m", "m", "m", "1, m", "0, m, 2", "1, m, 3"])
    body = [f"m = {pick(['24', 'min(n, 24)', 'min(n + o, 24)'])}"]
    for tile in TILES:
        body += [f"{tile} = pir.sram(pir.i32, 25, 8)", f"{tile}[:, :] = {pick(['a[:, :]', '1'])}"]
    for _ in range(pick([2, 3, 4])):
        body += step(pick, bounds)
    kernel = [
        "acc, sums = 0, pir.sram(pir.i32, 8)",
        "sums[:] = 0",
        f"for o in pir.range({pick(OUTER_LOOPS)}):",
        *indented([*body, f"last[o, :m, :] = {pick(TILES)}[:m, :]"]),
        "out[24, :] = sums[:]",
        "return acc",
    ]
    sizes = f"{pick([0, 1, 5, 23, 24, 24])}, {pick([0, 1, 3, 3])}"
    lines = [
        "import pir",
        "from tests.pir.passes.chip import ints, zeros",
        "@pir.kernel",
        "def kernel(a, out, last, n, t):",
        *indented(kernel),
        "def arguments():",
        f"    return ints(25, 8), zeros(25, 8), zeros(3, 25, 8), {sizes}",
    ]
    return "\n".join(lines) + "\n"


@pytest.fixture
def eager(monkeypatch):
    length = overlap_loops._Timeline._length

    def the_more_the_shorter(timeline, pairs):
        return inf if length(timeline, pairs) == inf else -len(pairs)

    monkeypatch.setattr(overlap_loops._Timeline, "_length", the_more_the_shorter)
    monkeypatch.setattr(overlap_loops, "through_pipelines", lambda arch: 0)
    for threshold in ("_GAIN_IN_STEP", "_GAIN_LOOSELY"):
        monkeypatch.setattr(overlap_loops, threshold, 0)


@pytest.mark.compiled
@pytest.mark.filterwarnings("ignore::pir.ParWarning")
@pytest.mark.parametrize("seed", range(32))
def test_overlaps_change_no_result_and_add_no_deadlock(eager, seed):
    subject = Subject(source(seed))
    agree(subject.kernel, *subject.arguments(), config=CONFIGS[seed % len(CONFIGS)])
