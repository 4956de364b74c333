"""Each optional pass changes the design of a kernel made for it, and not that kernel's result."""

import numpy as np
import pytest

import pir
from pir.flow.harness.check import Reference
from pir.passes.pipeline import OPTIONAL_PASSES
from tests.apps.sizes import small_case
from tests.pir.passes.chip import ints
from tests.pir.passes.test_stack_nests import projections
from tests.pir.passes.test_stream_rows import data
from tests.random_kernels.modes import compile_without


@pir.kernel
def column_sums(a, out):
    for r in range(len(a)):
        for j in pir.range(len(out), par=4):
            out[j] += a[r, j]


@pir.kernel
def reverse_rows(a, out):
    row = pir.sram(pir.i32, a.shape[1])
    for r in range(len(a)):
        row[:] = a[r, :]
        out[r, :] = row[::-1]


@pir.kernel
def row_sums(a, out):
    tile = pir.sram(pir.i32, *a.shape)
    tile[:, :] = a[:, :]
    for r in range(len(a)):
        total = 0
        for j in pir.range(a.shape[1], par=16):
            total += tile[r, j]
        out[r] = total


@pir.kernel
def add_gathered(a, where, out):
    for i in range(len(out)):
        out[i] = a[where[i]] + where[i]


@pir.kernel
def summary(a, out):
    where, ordered = 0, 1
    for i in pir.range(1, len(a), par=16):
        ordered = ordered and a[i - 1] <= a[i]
        if a[i] > a[where]:
            where = i
    out[0], out[1] = where, ordered


@pir.kernel
def centred(a, out):
    doubled = a * 2
    out[:] = doubled - a.max(axis=0)


def cases():
    """Each with a result that NumPy has worked out."""
    a, flat, where = ints(24, 48), ints(100), ints(100, low=0, high=100)

    def case(kernel, *inputs, out):
        return pir.Case(kernel, (*inputs, np.zeros_like(out, np.int32)), expect={"out": out})

    return {
        **dict.fromkeys(
            ["FuseStatements", "PlaceTemporaries"], case(centred, a, out=a * 2 - a.max(0))
        ),
        "StackNests": pir.Case(
            pir.kernel(projections),
            (x := data(8, 24),),
            expect={"return": projections(x)},
            atol=0.1,
        ),
        "StreamRows": small_case("Softmax_0", rows=64, cols=100),
        "BlockNests": small_case("MatMul_0", M=40, K=50, N=60),
        "Simplify": small_case("Kmeans_7"),
        "Promote": small_case("Stencil2D_0"),
        **dict.fromkeys(
            ["CarryElements", "ReadAhead", "FoldFlags"],
            case(summary, flat, out=np.array([flat.argmax(), 0])),
        ),
        "KeepOnChip": case(column_sums, a, out=a.sum(0)),
        "SinkAllocs": case(reverse_rows, a, out=a[:, ::-1]),
        "Accumulate": small_case("BFS_0"),
        "SplitMemories": small_case("GDA_4"),
        "FuseOps": small_case("AES_0"),
        "OverlapLoops": case(row_sums, a, out=a.sum(1)),
        "ReduceTokens": small_case("Kmeans_7"),
        "Retime": case(add_gathered, flat, where, out=flat[where] + where),
    }


@pytest.mark.filterwarnings("ignore::pir.ParWarning")
@pytest.mark.parametrize("name", OPTIONAL_PASSES)
def test_no_optional_pass_changes_a_result(name):
    case = cases()[name]
    whole = pir.compile(case.kernel, *case.args, config=pir.Config(net="p2p"), **case.params)
    without = compile_without(name, case.kernel, case.args, case.params)
    assert whole.blueprint.netlist != without.blueprint.netlist, "the pass had nothing to do"
    for design in (whole, without):
        args = [arg.copy() if isinstance(arg, np.ndarray) else arg for arg in case.args]
        Reference(case).check(design.run(*args))
