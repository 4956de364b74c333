import numpy as np

import pir
from tests.pir.passes.chip import agree, ints


@pir.kernel
def products(a, b):
    total = 0.0
    for i in pir.range(a.shape[1], par=16):
        terms = [a[n, i] * b[n, i] for n in range(len(a))]
        total += sum(terms)
    return total


def test_a_long_sum_is_cut_into_a_chain_whatever_the_order_of_its_terms():
    run = agree(products, *ints(2, 9, 64).astype(np.float32))
    contexts = [each for unit in run.design.blueprint.netlist.units for each in unit.contexts]
    pieces = [each for each in contexts if each.role == "compute"]
    assert [len(each.outputs) for each in pieces] == [1] * 4
