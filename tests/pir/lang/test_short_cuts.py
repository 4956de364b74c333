"""The direct call's short cuts give what its general paths give, at the edges of each."""

import itertools
import math
import sys
from random import Random

import numpy as np
import pytest

import pir
from benchmarks.direct import LOOPS
from pir.errors import Error
from pir.lang import numbers
from pir.lang.direct import functions, inliner, operators, rewrite
from pir.lang.direct.casts import CASTS
from pir.lang.notes import Notes
from tests.pir.lang.harness import agreed, as_program, fails, floats, from_cell, ints
from tungsten.number_types import BOOLEAN, F32, I32, U32, NumberType

pytestmark = pytest.mark.usefixtures("off_chip")

REALS = [0.0, -0.0, 0.1, -2.5, 2.0, 1e-45, 2.0**24, 2.0**31, -(2.0**31), 3e38, math.inf, math.nan]
RUN_TIME = {
    I32: [0, 1, -1, 2, 31, 32, -7, 2**24 + 1, 2**30, 2**31 - 1, -(2**31)],
    U32: [np.uint32(x) for x in (0, 1, 31, 32, 2**24 + 1, 2**31, 2**32 - 1)],
    F32: [np.float32(x) for x in REALS],
    BOOLEAN: [False, True],
}
LITERALS = [0, 2, -1, 31, 32, 2**24 + 1, 2**31 - 1, -(2**31), 2**31, 2**32 - 1, 2**32, 0.1, 1e300]
COMPILE_TIME = [
    *(*LITERALS, True, -(2**31) - 1, 2**60, math.nan, np.float64(0.1), np.int64(3)),
    *(np.int32(-3), np.uint8(200), np.uint32(7), np.float32(0.1), np.float16(0.1)),
]
# With the type that the front end reads each as. It may read an integer with the other sign.
OPERANDS = [(x, dtype) for dtype, values in RUN_TIME.items() for x in values]
OPERANDS += [(x, None) for x in COMPILE_TIME]
SYMBOLS = ["+", "-", "*", "/", "//", "%", "**", "&", "|", "^", "<<", ">>", "<", ">=", "==", "!="]


def outcome(function, *args):
    try:
        with np.errstate(all="ignore"):
            return repr(function(*args))
    except Error as error:
        return str(error)


def noted(*types):
    return Notes(operands={0: types} if any(types) else {})


def check(name, short_cut, *pairs):
    """What the general path refuses, the front end has refused before any short cut runs."""
    operands, types = zip(*pairs, strict=True)
    notes = noted(*types)
    try:
        with np.errstate(all="ignore"):
            operators.in_general(name, None, notes, 0, *operands)
    except pir.CompileError:
        return
    except pir.RunError:
        pass
    expected = outcome(operators.in_general, name, None, notes, 0, *operands)
    assert outcome(short_cut, notes, *operands) == expected, pairs


def as_function(name):
    return lambda notes, *operands: functions.as_function(name, notes, 0)(*operands)


@pytest.mark.parametrize(
    "name",
    [
        *("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "and", "or", "xor", "lshift"),
        *("rshift", "lt", "ge", "eq", "min", "max", "minimum", "hypot"),
    ],
)
def test_two_operands(name):
    operator = operators.binary(name)
    for pairs in itertools.product(OPERANDS, repeat=2):
        if name in ("pow", "lshift") and not pairs[0][1] and not pairs[1][1]:
            pairs = pairs[0], (min(pairs[1][0], 40), None)
        check(name, lambda notes, a, b: operator(a, b, notes, 0), *pairs)
        check(name, as_function(name), *pairs)


@pytest.mark.parametrize("name", ["sub", "mul", "lshift", "rshift", "floordiv", "truediv", "lt"])
def test_integers_that_are_read_with_the_other_sign(name):
    operator = operators.binary(name)
    if name in ("sub", "mul", "lshift"):
        misread = [(x, I32) for x in RUN_TIME[U32]]
        others = misread + OPERANDS[: len(RUN_TIME[I32])] + [(-1, None), (2**31, None)]
    else:
        misread = [(x, U32) for x in RUN_TIME[I32]]
        others = [(x, U32) for x in RUN_TIME[U32]] + [(2**31, None)]
    for pairs in itertools.product(misread, others):
        for ordered in (pairs, pairs[::-1]):
            check(name, lambda notes, a, b: operator(a, b, notes, 0), *ordered)


@pytest.mark.parametrize("name", ["neg", "pos", "invert"])
def test_one_operand(name):
    for pair in [*OPERANDS, (np.uint32(5), I32)]:
        check(name, lambda notes, x: operators.BY_NAME[name](x, notes, 0), pair)


@pytest.mark.parametrize(
    "name", [*NumberType, "int", "abs", "type_of", "sqrt", "exp", "log", "sigmoid", "floor", "erf"]
)
def test_functions_of_one_number(name):
    for pair in OPERANDS:
        check(name, as_function(name), pair)


@pytest.mark.parametrize("name", ["add", "mul", "and", "or", "min", "maximum", "hypot"])
def test_functions_of_several_numbers(name):
    some = [*OPERANDS[1::5], (2**31 - 1, None), (2**31 - 1, I32), (True, BOOLEAN), (True, None)]
    for pairs in itertools.product(some, repeat=3):
        check(name, as_function(name), *pairs)


@pytest.mark.parametrize("dtype", NumberType)
def test_casts(dtype):
    for x in [x for x, _ in OPERANDS] + [np.float32(x) for x in (-0.5, 127.5, 255.5, -128.5)]:
        assert outcome(CASTS[dtype], x) == outcome(numbers.cast, x, dtype), x


@pytest.mark.parametrize("symbol", SYMBOLS)
@pytest.mark.parametrize("dtype", [I32, U32, F32])
def test_inlined_operators_give_what_the_calls_give(symbol, dtype, monkeypatch):
    """Each operand is a variable, a literal, a compile-time variable or another operator."""
    a = np.array(RUN_TIME[dtype], dtype.numpy)
    others = ["i[k]", "u[k % 7]", "f[k]", "(k - 3)", "(k > 3)", "c", *(f"({x})" for x in LITERALS)]
    args = a, ints(*RUN_TIME[I32]), np.array(RUN_TIME[U32]), floats(*REALS)
    pairs = list(itertools.product(others, (1, -1)))
    for other, order in Random(f"{symbol} {dtype}").sample(pairs, len(pairs) // 3):
        expression = f" {symbol} ".join(["x", other][::order])
        text = f"""@pir.kernel
def k(a, i, u, f, out, *, c):
    for j in range(len(a)):
        for k in range({11 if "k" in other else 1}):
            x = a[j]
            out[j, k, 0], out[j, k, 1] = {expression}, ({expression}) * 3 % 1000
"""
        for c in (3, 2**31, 0.1, np.int32(3)) if other == "c" else [0]:
            results = []
            for width in (0, 200):
                monkeypatch.setattr(inliner, "_WIDEST_INLINED", width)
                rewrite._compile.cache_clear()
                out = np.zeros((len(a), 11, 2), np.float32)
                call = lambda: from_cell(text)(*args, out, c=c)  # noqa: B023, E731
                results.append((outcome(call), repr(out.tolist())))
            assert results[0] == results[1], (expression, c)


@pytest.mark.parametrize("name", LOOPS)
def test_the_benchmark_loops_agree_with_their_programs(name, monkeypatch):
    function, args = LOOPS[name]
    monkeypatch.setitem(function.__globals__, "SIDE", 6)
    small = [
        x[:6, :6].copy() if np.ndim(x) > 1 else x[:300].copy() if np.ndim(x) else min(x, 20)
        for x in args
    ]
    agreed(pir.kernel(function), *small)


def test_one_site_works_at_compile_time_at_run_time_and_on_objects():
    @pir.func
    def twice(x, y):
        return x * y + x

    @pir.kernel
    def k(n, x):
        exact = twice(2**30, 2**10) // 2**30 + len(twice([0], 2))
        return exact, twice(n, n), twice(x, x), twice(0.1, 0.1) == 0.1 * 0.1 + 0.1

    assert agreed(k, 2**16, 0.5) == (1028, 2**16, 0.75, True)


def test_a_function_that_python_also_calls_at_compile_time():
    @pir.kernel
    def k(x):
        inverse = lambda y: 1.0 / y  # noqa: E731
        return inverse(x) + max((4.0, 0.0), key=inverse)

    assert agreed(k, 2.0) == 0.5


@pytest.mark.parametrize("start", [np.uint8(200), np.int32(2**30), np.int64(7), np.float16(0.1)])
def test_a_variable_that_starts_as_a_numpy_scalar(start):
    @pir.kernel
    def k(n, *, start):
        x = start
        for _ in range(n):
            x = x * x + x
        return x

    agreed(k, 3, start=start)


def test_a_variable_that_starts_as_an_import():
    @pir.kernel
    def k(n):
        from math import pi

        for _ in range(n):
            pi = pi * pi / 3
        return pi

    agreed(k, 20)


def test_the_count_of_enumerate_wraps():
    @pir.kernel
    def k(a):
        negatives = 0
        for i, _ in enumerate(a, 2**31 - 2):
            negatives += i < 0
        return negatives

    assert agreed(k, ints(0, 0, 0, 0, 0)) == 3


def test_an_operand_is_read_before_the_next_one_assigns_it():
    @pir.kernel
    def k(x):
        def bump():
            nonlocal x
            x += 10
            return 1

        return x + bump(), x - (x := x * 2), 0 < x < (x := 5), x

    assert agreed(k, 1) == (2, -11, False, 5)


def test_a_chain_evaluates_each_operand_once_and_stops_early():
    @pir.kernel
    def k(a, i):
        return 0 <= i < len(a) > a[i], sum([j * i for j in [i + 1, 0 < i < 9][: 1 + 1]])

    assert agreed(k, ints(1), 5) == (False, 35)


def test_a_kernel_may_reuse_the_names_of_built_ins():
    @pir.kernel
    def k(int, type, float):
        return int + type * float

    assert agreed(k, 1, 2, 0.5) == 2


@pytest.mark.parametrize("x", [0.5, -0.5, 1.5, 2.5, -(2.0**31), 2.0**31 - 128])
def test_rounding(x):
    @pir.kernel
    def k(x):
        return math.floor(x), math.ceil(x), math.trunc(x), round(x), round(x, 1)

    assert agreed(k, x)[:4] == (math.floor(x), math.ceil(x), math.trunc(x), round(x))


@pytest.mark.parametrize("x", [2.0**31, math.inf, math.nan])
def test_rounding_what_no_i32_holds(x):
    @pir.kernel
    def k(x):
        return math.floor(x)  # here

    fails(k, x, match="does not fit an i32")


@pytest.mark.parametrize("index", [-1, 3, 2**31 - 1])
@pytest.mark.parametrize(
    "line",
    [
        *("x = a[i]", "a[i] = 1", "a[i] += 1", "x = m[i, 0]", "x = m[0, i]", "m[i, 0] = 1"),
        *("m[0, i] = 1", "x = m[i][0]", "x = m[0][i]", "m[i][0] = 1", "x = (1, 2, 3)[i]"),
    ],
)
def test_an_index_out_of_range_after_one_in_range(line, index):
    k = from_cell(f"@pir.kernel\ndef k(a, m, at):\n    for i in at:\n        {line}  # here\n")
    fails(k, ints(1, 2, 3), np.zeros((3, 3), np.float32), ints(2, index), match="out of range")


@pytest.mark.parametrize("line", ["x = a[i]", "a[i] = 1", "x = (1, 2, 3)[i]"])
@pytest.mark.parametrize("index", [3, 2**32 - 1])
def test_a_u32_index_out_of_range(line, index):
    k = from_cell(f"@pir.kernel\ndef k(a, at):\n    for i in at:\n        {line}  # here\n")
    fails(k, ints(1, 2, 3), np.array([2, index], np.uint32), match="out of range")


@pytest.mark.parametrize("element", ["s[1]", "t[1, 0]", "t[1][0]", "t[0][1]"])
def test_an_unwritten_element_beside_a_written_one(element):
    k = from_cell(f"""@pir.kernel
def k():
    s, t = pir.sram(pir.i32, 2), pir.sram(pir.f32, 2, 2)
    s[0] = t[0][0] = 1
    return s[0] + t[0, 0] + {element}
""")
    with pytest.raises(pir.RunError, match="read before it is written") as raised:
        k()
    assert raised.value.line == 5


@pytest.mark.parametrize("dtype", ["i4", ">i4", "u1", "i2", ">u2", "u4", ">f4", "?"])
@pytest.mark.parametrize("offset", [0, 1])
def test_arrays_of_any_layout(dtype, offset):
    @pir.kernel
    def k(a, m):
        for i in range(len(a)):
            m[i, 1] = a[i] * 300 - 1
            a[i] = m[i][1] + m[i, 0] / 2

    def made():
        memory = np.frombuffer(bytearray(range(100)), dtype, 12, offset)  # perhaps unaligned
        return memory[2::-1], memory[6:].reshape(2, 3).T

    actual, expected = made(), made()
    k(*actual)
    as_program(k, expected, {})
    assert [x.tolist() for x in actual] == [x.tolist() for x in expected]


def test_a_store_wraps_a_large_compile_time_integer():
    @pir.kernel
    def k(a, m):
        a[0] = 2**32 - 1
        m[0, 0] = 2**31
        return a[0], m[0, 0]

    assert agreed(k, ints(0), np.zeros((1, 1), np.int32)) == (-1, -(2**31))


def test_more_rows_than_are_kept():
    @pir.kernel
    def k(m):
        for i in range(1, len(m)):
            m[i][0] = m[i - 1][0] + m[0][0]
        return m[-1][-1], m[0] is m[0]

    assert k(np.ones((3000, 1), np.int32)) == (3000, False)


def test_a_debugger_sees_the_lines_that_python_runs():
    def stepped(a, n):
        total = 0
        for i in range(n):
            x = a[i] * 2 if 0 <= i < 2 else -a[i]
            while x > 1 and i:
                x //= 2
            total += x
        return total

    def lines(function):
        seen, before = [], sys.gettrace()

        def trace(frame, event, _):
            if frame.f_code.co_name == "stepped" and event == "line":
                seen.append(frame.f_lineno)
            return trace

        sys.settrace(trace)
        try:
            function(ints(1, 2, 3), 3)
        finally:
            sys.settrace(before)
        return [line for line, _ in itertools.groupby(seen)]

    assert lines(pir.kernel(stepped)) == lines(stepped)
