import sys
import typing

import numpy as np
import pytest

import pir
from tests.pir.lang.harness import agreed, from_cell, ints, refused

PRELUDE = """\
from typing import *
import numpy as np
Real = pir.f32
Named = NewType("Named", float)
"""
FLOATS = [
    *("pir.f32", "float", "np.float32", "np.float64", "Real", "Named", "'Real'", "'pir.f32'"),
    *("Final[float]", "Annotated[Real, 'metres']", "Optional[float]", "Real | None"),
]


def needs_python(minor):
    return pytest.mark.skipif(sys.version_info < (3, minor), reason=f"needs Python 3.{minor}")


@pytest.mark.usefixtures("off_chip")
@pytest.mark.parametrize("future", ["", "from __future__ import annotations\n"])
@pytest.mark.parametrize("annotation", FLOATS)
def test_an_annotation_sets_the_type(annotation, future):
    function = from_cell(
        f"{future}{PRELUDE}"
        f"@pir.func\ndef times4(x: {annotation}):\n    return x * 4\n"
        f"def k(a, y: {annotation}):\n"
        f"    def result(x) -> {annotation}:\n        return x\n"
        f"    total: {annotation} = 0\n"
        f"    later: {annotation}\n"
        "    for x in a:\n        total += x\n"
        "    later = a[0]\n"
        "    return total, y * 4, later * 4, times4(a[0]), result(a[0]) * 4\n"
    )
    assert agreed(pir.kernel(function), ints(*[2**30] * 4), 2**30) == (2**32,) * 5


def test_names_that_only_an_annotation_uses():
    number = pir.f32

    @pir.kernel
    def scaled(a, y: "number", *, dtype=pir.u8):
        local: "number" = a[0]  # noqa: UP037
        byte: dtype = a[0] + 257
        same: a.dtype = 2.5 * y / y
        return y * 4, local * 4, byte, same

    assert agreed(scaled, ints(2**30), 2**30) == (2**32, 2**32, 1, 2)


def test_other_annotations_do_nothing():
    any_type = typing.TypeVar("any_type")

    @pir.kernel
    def plain(a: "Missing", x: any_type, y: "in metres", z: int | float):  # noqa: F722, F821
        pair: tuple[float, float] = x, y
        return a[0], *pair, z

    assert {type(item) for item in agreed(plain, ints(1), 1, 2, 3)} == {np.int32}


def test_int_keeps_any_integer():
    @pir.kernel
    def keep(u, flag, *, size: int = 2**40, scale: float = 2):
        word: int = u[0]
        count: int = flag
        return word, ~count, size >> 39, scale**-1

    assert agreed(keep, np.uint32([2**32 - 1]), True) == (2**32 - 1, -2, 2, 0.5)


@pytest.mark.parametrize(
    ("line", "match"),
    [
        ("y: 'Missing' = x", "`Missing` may name a number type, but cannot be resolved"),
        ("y: int = x / 2", "annotated `int`, must be an integer"),
        ("y: int = 0.5", "annotated `int`, but is given 0.5"),
        ("y: pir.u8 = 256", "has type u8, which cannot hold 256"),
        ("y: pir.i32 = 0.5", "cannot hold 0.5"),
        ("y: pir.u32 = -1", "cannot hold -1"),
    ],
)
def test_refusals(line, match):
    refused(pir.kernel(from_cell(f"def k(x):\n    {line}  # here\n    return y\n")), 1, match=match)


def test_an_unresolved_parameter():
    function = from_cell("def k(x: 'Real'):  # here\n    return x\n")
    refused(pir.kernel(function), 1, match="cannot be resolved")


@needs_python(12)
def test_type_parameters_and_aliases():
    function = from_cell(
        "type Real = pir.f32\n"
        "def k[T](a: T, x: Real):\n"
        "    def first[U](b: U) -> U:\n        return b[0]\n"
        "    y: T = first(a)\n"
        "    return x * y\n"
    )
    assert agreed(pir.kernel(function), ints(4), 2**30) == 2**32


@needs_python(12)
def test_a_type_statement():
    function = from_cell("def k():\n    type Real = float  # here\n")
    refused(pir.kernel(function), match="`type` is not part of the kernel language")


@needs_python(14)
def test_lazy_annotations():
    function = from_cell(
        "def k(a: NDArray[np.int32], x: pir.f32, *, n: Size = None) -> Out:\n    a[0] = x * 4 / 8\n"
    )
    agreed(pir.kernel(function), a := ints(0), 2**30)
    assert a[0] == 2**29
    function = from_cell("def k(x: Real):  # here\n    return x\n")
    refused(pir.kernel(function), 1, match="cannot be resolved")
    function = from_cell("def k(x):\n    print(t'{x}')  # here\n")
    refused(pir.kernel(function), 1, match="t-string")
