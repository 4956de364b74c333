"""A sample of ONNX's own tests of single nodes: one case of each operator that we write."""

import random

import pytest

pytest.importorskip("onnx")

from benchmarks.onnx_nodes import cases, has_our_types, on_chip, outcome
from pir.onnx.operators import OPERATORS


@pytest.mark.compiled
def test_a_case_of_each_operator_passes_on_the_chip():
    by_operator = {}
    for case in filter(has_our_types, cases().values()):
        by_operator.setdefault(case.model.graph.node[0].op_type, []).append(case)
    draw = random.Random(0)
    sample = [draw.choice(own) for name, own in sorted(by_operator.items()) if name in OPERATORS]
    results = {case.name: outcome(case, on_chip) for case in sample}
    assert {name: why for name, (result, why) in results.items() if result == "wrong"} == {}
    assert sum(result == "passed" for result, _ in results.values()) >= len(sample) - 3 >= 70
