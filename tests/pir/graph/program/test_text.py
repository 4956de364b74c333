import numpy as np
import pytest

import pir
from pir.graph.blueprint import listing_text
from pir.graph.program import nodes as ir
from pir.graph.program.invalid import InvalidGraphError
from pir.graph.program.text import program_listing
from pir.graph.program.verify import verify_program
from pir.lang.frontend.staging import stage

WEIGHTS = pir.lut([0.5, 1.5])


@pir.kernel
def sample(a, out, n):
    q = pir.fifo(pir.f32, 2)
    tile = pir.sram(pir.f32, 4)
    tile[:n] = a[1, :n]

    def produce():
        for i in pir.range(n, par=2):
            q.put(-(tile[i] - 1) * WEIGHTS[i % 2])

    def consume():
        best = 0
        for _ in range(n):
            x = q.get()
            if x > best:
                best = x
            if not x:
                break
        out[0] = best
        print(f"best {best:.1f}")

    pir.parallel(produce, pir.task(consume, at=(1, 0)))
    while n > 1:
        n //= 2
    return n


@pytest.fixture
def program():
    return stage(sample, (np.zeros((2, 4), np.float32), np.zeros(1, np.int8), 3), {})


def test_the_text_reads_like_the_kernel(program, golden):
    golden(listing_text(program_listing(program)))


def test_every_name_is_defined_before_it_is_used(program):
    defined = set()
    for line in program_listing(program):
        assert set(line.uses) <= defined | set(line.defines), line
        assert line.file == __file__
        defined.update(line.defines)


def test_the_verifier_finds_a_value_out_of_scope(program):
    verify_program(program)
    loop = next(s for s in program.body if isinstance(s, ir.Loop))
    program.results = [loop.carries[0]]
    with pytest.raises(InvalidGraphError, match="`n` is used where it is not defined"):
        verify_program(program)


def test_the_verifier_finds_a_missing_allocation(program):
    program.body = [s for s in program.body if not isinstance(s, ir.Alloc)]
    with pytest.raises(InvalidGraphError, match="`tile` is used where it is not defined"):
        verify_program(program)
