"""The rows of number types and operations, against NumPy and the lanes' arithmetic."""

import itertools

import numpy as np
import pytest

from tungsten.number_types import BOOLEAN, F32, I32, U32, NumberType, widest
from tungsten.ops import OPS, operation_for
from tungsten.runtime.lanes import evaluate

WORDS = np.float32([0.0, -0.0, 1e-45, 1.0, -2.5, 3e38, np.inf, -np.inf]).view(np.uint32)


@pytest.mark.parametrize("type", NumberType)
def test_a_type_agrees_with_its_numpy_dtype(type):
    assert type.kind.name[0].replace("S", "I").lower() == type.numpy.kind
    assert type.itemsize == -(-type.bits // 8)
    if type.numpy.kind in "iu":
        assert type.limits == (np.iinfo(type.numpy).min, np.iinfo(type.numpy).max)
    assert np.can_cast(type.numpy, type.word.numpy)
    assert type.word in (BOOLEAN, I32, U32, F32)


def test_the_later_kind_wins():
    for narrower, wider in itertools.combinations([BOOLEAN, I32, U32, F32], 2):
        assert widest(narrower, wider) is widest(wider, narrower) is wider


@pytest.mark.parametrize("name", [name for name, op in OPS.items() if op.identity is not None])
def test_an_identity_changes_no_word(name):
    assert evaluate(name, WORDS, OPS[name].identity).tolist() == WORDS.tolist()


@pytest.mark.parametrize("name", OPS)
def test_a_function_and_a_type_name_one_operation(name):
    op = OPS[name]
    assert all(operation_for(op.function, type) is op for type in op.operands[0])


@pytest.mark.parametrize("name", [name for name, op in OPS.items() if op.result is BOOLEAN])
def test_a_comparison_reads_words_as_its_row_says(name):
    op, (a, b) = OPS[name], np.array([*itertools.product(WORDS, WORDS)]).T.copy()
    for type in op.operands[0]:
        wanted = getattr(a.view(type.numpy), f"__{op.function}__")(b.view(type.numpy))
        assert evaluate(name, a, b).tolist() == wanted.tolist()


@pytest.mark.parametrize(
    ("name", "given", "result"),
    [
        ("iadd", [BOOLEAN, BOOLEAN], I32),
        ("and", [BOOLEAN, BOOLEAN], BOOLEAN),
        ("and", [BOOLEAN, U32], U32),
        ("select", [I32, F32, F32], F32),
        ("reduce_last", [BOOLEAN, I32], BOOLEAN),
        ("f2u", [F32], U32),
    ],
)
def test_the_type_of_a_result(name, given, result):
    assert OPS[name].result_type(given) is result
