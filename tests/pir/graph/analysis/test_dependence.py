import random
import warnings
from itertools import product

import pytest

import pir
from pir.graph.analysis.dependence import Dependences
from pir.graph.program.build import constant
from pir.graph.program.form import Form
from pir.graph.program.nodes import NOWHERE, Index, Loop, Memory, Program, Store
from pir.graph.program.rewrite import Emitter
from tests.pir.passes.chip import agree, ints, zeros
from tungsten.number_types import I32


def two_stores(ranges, subscripts):
    """A nest of loops around stores, each at some factors of the indices plus an offset."""
    program = Program(name="nest", loc=NOWHERE, parameters=[], body=[])
    block, indices = program.body, []
    for each in ranges:
        indices.append(Index(type=I32))
        start, stop, step = map(constant, (each.start, each.stop, each.step))
        block.append(Loop(index=indices[-1], start=start, stop=stop, step=step, body=[]))
        block = block[-1].body
    memory, stores = Memory(name="m", space="dram", dtype=I32, shape=(999,)), []
    for *factors, offset in subscripts:
        terms = {index: factor for index, factor in zip(indices, factors, strict=True) if factor}
        place = Emitter(block, NOWHERE).linear(Form(terms, offset))
        stores.append(Store(memory=memory, indices=[place], value=constant(0)))
        block.append(stores[-1])
    return Dependences(program), *stores


def element(subscript, indices):
    return sum(factor * index for factor, index in zip(subscript, (*indices, 1), strict=True))


def test_no_meeting_is_nearer_than_the_distance_found():
    draw, meetings = random.Random(0), 0
    for _ in range(600):
        starts = [draw.randint(-3, 3) for _ in range(3)]
        steps = [draw.choice([-2, -1, 1, 1, 3]) for _ in range(3)]
        ranges = [
            range(a, a + s * draw.randint(1, 5), s) for a, s in zip(starts, steps, strict=True)
        ]
        a, other = ([draw.choice([0, 0, 1, -1, 2, 4, -6, 8]) for _ in range(4)] for _ in range(2))
        b = [draw.choice([mine, mine, theirs]) for mine, theirs in zip(a, other, strict=True)]
        analysis, first, second = two_stores(ranges, [a, b])
        found = analysis.distance(first, analysis.subscripts(first, second), level=2)
        outer, middle, inner = ranges
        for i, j, later, k, k2 in product(outer, middle, middle, inner, inner):
            distance = (later - j) // middle.step
            if distance > 0 and element(a, (i, j, k)) == element(b, (i, later, k2)):
                meetings += 1
                assert found is not None and found <= distance, (ranges, a, b)
    assert meetings > 1000


def test_accesses_said_never_to_meet_share_no_element():
    draw, interleaved = random.Random(0), 0
    for _ in range(600):
        starts, steps = draw.choices(range(4), k=2), draw.choices([-2, 1, 2, 3], k=2)
        ranges = [range(a, a + 6 * step, step) for a, step in zip(starts, steps, strict=True)]
        a, b = ([*draw.choices([0, 1, 2, 4, -6], k=2), draw.randrange(4)] for _ in range(2))
        analysis, first, second = two_stores(ranges, [a, b])
        for n, loop in enumerate(analysis.scopes.loops):  # as a copy of the loop would
            loop.skip, loop.stride = draw.choice([(0, 1), (0, 2), (1, 2), (2, 3)])
            ranges[n] = ranges[n][loop.skip :: loop.stride]
        if analysis.never_meet(first, second):
            interleaved += not analysis.lie_apart(first, second)
            mine, theirs = ({element(each, at) for at in product(*ranges)} for each in (a, b))
            assert not mine & theirs, (ranges, a, b)
    assert interleaved > 100


@pir.kernel
def butterfly(y, half):
    for i in pir.range(half, par=16):
        y[i], y[i + half] = y[i] + y[i + half], y[i] - y[i + half]


@pir.kernel
def evens_from_odds(y, n):
    for i in pir.range(n, par=16):
        y[4 * i] = y[2 * i + 1]


@pir.kernel
def flat_columns(y, rows):
    for j in pir.range(8, par=2):
        for i in range(1, rows):
            y[i * 8 + j] += y[i * 8 - 8 + j]


@pytest.mark.parametrize("kernel", [butterfly, evens_from_odds, flat_columns])
def test_halves_and_interleaved_elements_are_independent(kernel):
    with warnings.catch_warnings():
        warnings.simplefilter("error", pir.ParWarning)
        agree(kernel, ints(160), 20)


@pir.kernel
def wraps_back_in(y, n, *, factor):
    for i in pir.range(n, par=16):
        if i % 32 == 0:
            y[i * factor] += 1


@pytest.mark.parametrize("factor", [2**27, 2**30])
def test_an_index_that_wraps_round_meets_itself(factor):
    with pytest.warns(pir.ParWarning):
        agree(wraps_back_in, zeros(4), 65, factor=factor)


@pir.kernel
def tally(counts, x):
    for k in pir.range(len(x), par=2):
        for j in range(2):
            counts[1, 0, x[k] + j] += 1


def test_a_bounds_error_in_a_private_sum_names_the_users_axis():
    with pytest.raises(pir.RunError, match="axis 2 of counts, which has length 8"):
        pir.simulate(tally, zeros(2, 2, 8), ints(32, low=0, high=10), config=pir.Config(net="p2p"))


@pir.kernel
def sums_into_rows(out, x, n, *, flat):
    sums = pir.sram(pir.i32, 60) if flat else pir.sram(pir.i32, 4, 16)
    for i in pir.range(n, par=2):
        for j in pir.range(12, par=16):
            sums[i * 16 + j if flat else (i, j)] = i
        for k in pir.range(len(x), par=2):
            for j in pir.range(16, par=16):
                if j < 12:  # the last flat row is short
                    sums[i * 16 + j if flat else (i, j)] += x[k] * j
    for i in range(n):
        out[i, :] = sums[i * 16 : i * 16 + 12] if flat else sums[i, :12]


@pytest.mark.parametrize("flat", [False, True])
def test_an_array_sum_leaves_the_loop_around_it_its_par(flat):
    with warnings.catch_warnings():
        warnings.simplefilter("error", pir.ParWarning)
        agree(sums_into_rows, zeros(4, 12), ints(16), 4, flat=flat)
    with pytest.raises(pir.RunError, match="out of range"):
        pir.simulate(
            sums_into_rows, zeros(5, 12), ints(16), 5, config=pir.Config(net="p2p"), flat=flat
        )
