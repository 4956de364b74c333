import itertools
import math

import numpy as np
import pytest

import pir
from pir.lang.composed import type_of
from tests.pir.lang.harness import agreed, floats, ints, refused
from tungsten.number_types import F32, I32, U32

EDGES = {
    np.int32: [0, -1, 7, -7, 31, 33, 2**31 - 1, -(2**31)],
    np.uint32: [0, 3, 32, 2**31, 2**32 - 1],
    np.float32: [0.0, -0.0, 2.5, -7.25, 3e9, 1e-40, math.inf, math.nan],
    np.int8: [-128, 5],
    np.bool_: [False, True],
}


@pir.func
def numeric(x, y):
    return (
        *(x + y, x - y, x * y, x / y, -x, +x, abs(x), min(x, y), max(x, y)),
        *(x // abs(y >> 1 if type_of(y) is I32 else y), x % y if type_of(x) is not U32 else x),
        x ** (y if type_of(x + y) is F32 else y & 63),
        *(x < y, x <= y, x > y, x >= y, x == y, x != y, not x),
    )


@pir.func
def bitwise(x, y):
    return x & y, x | y, x ^ y, x << y, x >> y, ~x


@pytest.mark.parametrize(("left", "right"), [*itertools.product(EDGES, repeat=2)])
def test_operators_agree_on_edge_values(request, left, right):
    if left is not right:
        request.getfixturevalue("off_chip")

    @pir.kernel
    def table(a, b, whole, real, *, integral):
        for i in range(len(a)):
            results = numeric(a[i], b[i]) + (bitwise(a[i], b[i]) if integral else ())
            for k, result in pir.static(enumerate(results)):
                whole[i, k] = result
                real[i, k] = result

    pairs = list(itertools.product(EDGES[left], EDGES[right]))
    a, b = np.array([x for x, _ in pairs], left), np.array([y for _, y in pairs], right)
    outputs = [np.zeros((len(a), 25), dtype) for dtype in (np.int32, np.float32)]
    agreed(table, a, b, *outputs, integral=np.float32 not in (left, right))
    assert outputs[0].any()


@pytest.mark.parametrize(
    ("x", "y"), [(7, -2), (-7, 0), (1, -1), (-5, 31), (-5, 32), (1, 33), (2**31 - 1, 2), (2.5, 0)]
)
@pytest.mark.usefixtures("off_chip")
def test_typed_constants_fold_as_the_chip_computes(x, y):
    @pir.func
    def everything(x, y, integral):
        return numeric(x, y) + (bitwise(x, y) if integral else ())

    integral = isinstance(x, int)
    dtype = pir.i32 if integral else pir.f32
    folded = agreed(pir.kernel(lambda: everything(dtype(x), pir.i32(y), integral)))
    loaded = agreed(pir.kernel(lambda x, y: everything(x, y, integral)), x, y)
    np.testing.assert_equal(folded, loaded)
    assert [type(item) for item in folded] == [type(item) for item in loaded]


def test_integers_wrap_and_floor():
    @pir.kernel
    def rules(big, seven):
        return big + 1, -seven // 2, -seven % 2, seven // 0, seven % 0, seven << 32, -seven >> 40

    assert agreed(rules, 2**31 - 1, 7) == (-(2**31), -4, 1, 0, 0, 0, -1)


def test_conversions_wrap_truncate_and_saturate():
    @pir.kernel
    def convert(x):
        return pir.i32(x), pir.u32(x), pir.i8(x), pir.u8(x), pir.i16(x), pir.u16(x), pir.boolean(x)

    assert agreed(convert, -129) == (-129, 2**32 - 129, 127, 127, -129, 65407, True)
    assert agreed(convert, -200.9) == (-200, 0, -128, 0, -200, 0, True)
    assert agreed(convert, 1e20) == (2**31 - 1, 2**32 - 1, 127, 255, 32767, 65535, True)
    assert agreed(convert, math.nan) == (0, 0, 0, 0, 0, 0, True)


def test_big_literals_are_unsigned():
    @pir.kernel
    def fnv(data):
        h = 2166136261
        for i in range(len(data)):
            h = ((h ^ data[i]) * 16777619) & 0xFFFFFFFF
        return h, -2147483648, h / 4294967296

    value = agreed(fnv, np.frombuffer(b"foobar", np.uint8))
    assert value == (0xBF9CF968, -(2**31), np.float32(0xBF9CF968 / 2**32))

    @pir.kernel
    def too_big(x):
        return x % 4294967297  # here

    refused(too_big, 1, match="does not fit in 32 bits")


@pytest.mark.parametrize("name", ["exp", "log", "sqrt", "tanh", "sin", "cos"])
def test_functions_and_their_namesakes(name):
    @pir.kernel
    def three(x):
        return getattr(pir, name)(x), getattr(math, name)(x), getattr(np, name)(x)

    assert agreed(three, 1.75) == (np.float32(getattr(math, name)(1.75)),) * 3
    for awkward in (-1.0, 0, 1e30):
        assert len({str(item) for item in agreed(three, awkward)}) == 1


def test_built_ins_over_several_values():
    @pir.kernel
    def several(a):
        row = [a[k] for k in range(4)]
        found = any(x < 0 for x in row), all(x < 0 for x in row), a[0] in (1, 3), 9 not in row
        return sum(row), min(row), max(*row, 2.5), *divmod(a[1], 3), pow(a[0], 2), *found

    assert agreed(several, ints(3, -4, 1, 2)) == (2, -4, 3, -2, 2, 9, True, False, True, True)


def test_numpy_scalars_are_compile_time_numbers():
    scale, count, table = np.float64(0.1), np.int64(3), np.arange(4.0)

    @pir.kernel
    def scaled(a):
        total = np.float32(0)
        for i in range(count):
            total += a[i] * scale + table[2]
        return total, a.dtype.type(count), pir.sigmoid(0)

    assert agreed(scaled, floats(10, 20, 30)) == (12, 3, 0.5)


def test_floats_have_no_bits():
    @pir.kernel
    def shift(x):
        return x << 1  # here

    refused(shift, 1.0, match="`<<` takes integers")
