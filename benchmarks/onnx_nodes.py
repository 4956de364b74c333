"""Runs ONNX's own node tests on the chip: python benchmarks/onnx_nodes.py [PATTERN ...]

The cases come with the `onnx` package. docs/models.md gives the method.
"""

import argparse
import re
import sys
import warnings
from collections import Counter, defaultdict
from functools import cache
from pathlib import Path

import numpy as np
from onnx import helper
from onnx.backend.test.case.node import collect_testcases

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import pir
from pir.onnx.plan import TYPES


@cache
def cases():
    """By name: those of one node. The others spell a function out."""
    with warnings.catch_warnings(action="ignore"):
        every = collect_testcases(None)
    return {case.name: case for case in every if len(case.model.graph.node) == 1}


def has_our_types(case):
    graph = case.model.graph
    types = [each.type.tensor_type.elem_type for each in (*graph.input, *graph.output)]
    return all(kind and helper.tensor_dtype_to_np_dtype(kind).name in TYPES for kind in types)


def as_array(value):
    from onnx import TensorProto, numpy_helper

    return numpy_helper.to_array(value) if isinstance(value, TensorProto) else value


def outcome(case, run):
    """`passed`, `refused` or `wrong`, and why."""
    inputs, wanted = ([as_array(each) for each in side] for side in case.data_sets[0])
    try:
        found = run(pir.from_onnx(case.model), *inputs)
    except (pir.CompileError, pir.ConfigError, pir.RunError) as error:
        return "refused", error.message
    for got, want in zip(found if isinstance(found, tuple) else [found], wanted, strict=True):
        want = np.asarray(want)
        if (got.dtype, got.shape) != (want.dtype, want.shape):
            return "wrong", f"{got.dtype} {got.shape}, not {want.dtype} {want.shape}"
        is_real = want.dtype.kind == "f"
        if not (
            np.isclose(got, want, case.rtol, case.atol, True) if is_real else got == want
        ).all():
            return "wrong", f"{got.ravel()[:6]}, not {want.ravel()[:6]}"
    return "passed", ""


def on_chip(kernel, *inputs):
    return pir.simulate(kernel, *inputs).value


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="*", default=[""], metavar="PATTERN")
    parser.add_argument("--direct", action="store_true", help="in NumPy, and not on the chip")
    options = parser.parse_args()
    run = (lambda kernel, *inputs: kernel(*inputs)) if options.direct else on_chip
    counts, by_operator = Counter(), defaultdict(list)
    for name, case in cases().items():
        if any(re.search(pattern, name) for pattern in options.patterns):
            result, why = outcome(case, run)
            counts[result] += 1
            if has_our_types(case):
                by_operator[case.model.graph.node[0].op_type].append(result)
            if result == "wrong" or (result == "refused" and has_our_types(case)):
                print(f"{name}: {result}: {' '.join(why.split())[:200]}", flush=True)
    whole = [name for name, results in by_operator.items() if set(results) == {"passed"}]
    print(", ".join(f"{counts[each]} {each}" for each in ("passed", "refused", "wrong")))
    print(f"{len(whole)} operators pass every case whose types the chip has: {' '.join(whole)}")
    return bool(counts["wrong"])


if __name__ == "__main__":
    sys.exit(main())
