import gc

import pytest

import pir
from pir.flow.rare_gc import collecting_rarely


@pir.kernel
def refused(n):
    return open(n)


def test_collections_are_rare_only_inside_the_block():
    before = gc.get_threshold()
    with collecting_rarely():
        with collecting_rarely():
            pass
        assert gc.get_threshold()[0] > before[0]
    assert gc.get_threshold() == before


def test_a_failed_compilation_leaves_the_collector_as_it_was():
    before = gc.get_threshold()
    with pytest.raises(pir.CompileError):
        pir.compile(refused, 1)
    assert gc.get_threshold() == before
