"""What the scheduler makes of products and plain loops: python benchmarks/scheduled.py [NAME ...]

Each kernel is placed, routed and checked. docs/scheduling.md gives the method.
"""

import argparse
import sys
import time
from itertools import permutations
from pathlib import Path
from statistics import geometric_mean

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import pir
from benchmarks.roofline import roofline
from pir.flow.harness.check import check_case
from pir.flow.harness.registry import find_app


def data(*shape):
    return np.random.default_rng(sum(shape)).random(shape, np.float32)


@pir.kernel
def product_loops(a, b, out, *, order):
    sizes = {"i": len(a), "j": b.shape[1], "k": len(b)}
    for x in range(sizes[order[0]]):
        for y in range(sizes[order[1]]):
            for z in range(sizes[order[2]]):
                i, j, k = ((x, y, z)[order.index(name)] for name in "ijk")
                out[i, j] += a[i, k] * b[k, j]


@pir.kernel
def filter_2d(image, taps, out):
    for i in range(out.shape[0]):
        for j in range(out.shape[1]):
            total = 0.0
            for u in range(len(taps)):
                for v in range(len(taps)):
                    total += image[i + u, j + v] * taps[u, v]
            out[i, j] = total


@pir.kernel
def convolution_layer(x, w, out):
    for f in range(len(w)):
        for i in range(out.shape[1]):
            for j in range(out.shape[2]):
                for c in range(len(x)):
                    for u in range(3):
                        for v in range(3):
                            out[f, i, j] += x[c, i + u, j + v] * w[f, c, u, v]


@pir.kernel
def seven_points(a, out):
    for i in range(1, len(a) - 1):
        for j in range(1, len(a) - 1):
            for k in range(1, len(a) - 1):
                sides = a[i - 1, j, k] + a[i + 1, j, k] + a[i, j - 1, k] + a[i, j + 1, k]
                out[i - 1, j - 1, k - 1] = sides + a[i, j, k - 1] + a[i, j, k + 1] + a[i, j, k]


@pir.kernel
def transpose(a, out):
    for i in range(a.shape[0]):
        for j in range(a.shape[1]):
            out[j, i] = a[i, j]


@pir.kernel
def column_sums(a, out):
    for j in range(a.shape[1]):
        for i in range(a.shape[0]):
            out[j] += a[i, j]


@pir.kernel
def row_maxima(a, out):
    for i in range(a.shape[0]):
        best = a[i, 0]
        for j in range(1, a.shape[1]):
            if a[i, j] > best:
                best = a[i, j]
        out[i] = best


def loops(kernel, reference, *shapes, **params):
    def case():
        inputs = [data(*shape) for shape in shapes]
        out = reference(*(each.astype(np.float64) for each in inputs))
        args = *inputs, np.zeros(out.shape, np.float32)
        return pir.Case(kernel, args, params, expect={"out": out})

    return case


def _filtered(image, taps):
    return np.einsum("ijuv,uv", sliding_window_view(image, taps.shape), taps)


def _convolved(x, w):
    return np.einsum("cijuv,fcuv->fij", sliding_window_view(x, (3, 3), (1, 2)), w, optimize=True)


def _neighbours(a):
    return (a + sum(np.roll(a, by, axis) for axis in range(3) for by in (1, -1)))[1:-1, 1:-1, 1:-1]


SQUARE, WIDE = (1024, 1024), (1000, 1500)
CASES = {
    "a @ b": lambda: find_app("MatMul_0").case(M=1024, K=1024, N=1024),
    "ragged": lambda: find_app("MatMul_0").case(M=1000, K=1100, N=1200),
    "GPT2Block_0": lambda: find_app("GPT2Block_0").case(),
    **{
        "".join(order): loops(product_loops, np.matmul, SQUARE, SQUARE, order=order)
        for order in permutations("ijk")
    },
    "filter": loops(filter_2d, _filtered, SQUARE, (5, 5)),
    "layer": loops(convolution_layer, _convolved, (64, 58, 58), (64, 64, 3, 3)),
    "stencil": loops(seven_points, _neighbours, (100, 100, 100)),
    "transpose": loops(transpose, np.transpose, WIDE),
    "columns": loops(column_sums, lambda a: a.sum(0), WIDE),
    "rows": loops(row_maxima, lambda a: a.max(1), WIDE),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(CASES))
    parser.add_argument("--arch", default="reference")
    parser.add_argument("--lanes", type=int)
    options = parser.parse_args()
    keys = options.lanes and {"lanes": options.lanes}
    config, ratios = pir.Config(arch=options.arch, set=keys, auto=True), []
    print(f"{'':12}{'cycles':>12}{'roofline':>11}  ratio  PCUs  PMUs  sections  CPU s")
    for name in options.names:
        case, start = CASES[name](), time.process_time()
        run = check_case(case, config)
        least = roofline(case.kernel, case.args, config.chip(), case.params)
        ratios.append(run.cycles / least)
        units = "{pcu:6}{pmu:6}".format(**run.design.resources)
        rest = f"{len(run.blueprint.sections):10}{time.process_time() - start:7.0f}"
        print(f"{name:12}{run.cycles:12,}{least:11,.0f}{ratios[-1]:7.2f}{units}{rest}", flush=True)
    print(f"The geometric mean is {geometric_mean(ratios):.2f} times the roofline.")


if __name__ == "__main__":
    main()
