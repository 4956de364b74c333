"""Where the chip's types meet Python's numbers: the right value, or an error at the line."""

import math

import numpy as np
import pytest

import pir
from tests.pir.lang.harness import agreed, fails, floats, from_cell, ints, refused

BIG = 3_000_000_000


def unsigned(*items):
    return np.array(items, np.uint32)


def kernel_of(body):
    lines = "".join(f"    {line}\n" for line in body.split("; "))
    return pir.kernel(from_cell(f"import math\nimport numpy as np\ndef k(s, u, n):\n{lines}"))


def on_samples(check, body, **named):
    return check(kernel_of(body), ints(-5, 7), unsigned(BIG, 9), 2, **named)


@pytest.mark.parametrize(
    ("body", "wanted"),
    [
        ("return 2**32 // 2**30, (1 << 40) >> 38, 10**18 % 7, 2**64 > 0", (4, 4, 1, True)),
        (
            "return n * 10**-1, n / 2**32, int(0.1 * 3 * 10**9)",
            (np.float32(0.2), 2**-31, 3 * 10**8),
        ),
        ("return pir.i32(2**32 + 1), pir.i32(1) << 32, pir.i32(2**30) * 4", (1, 0, 0)),
        ("return 1 // 0, 1 / 0, math.log(0)", (0, math.inf, -math.inf)),
        ("return u[0] & ~0xFF, u[0] & ~0x80000000, s[0] % 2**32", (BIG, BIG - 2**31, 2**32 - 5)),
        ("return s[0] < 2**31, n < 2**32, u[1] > -1, s[0] == 2**32 - 5", (True, True, True, False)),
        ("return s[0] < u[1], -1 < u[0] < 2**40, s[0] in (2**32 - 5, 1)", (True, True, False)),
        ("return min(s[0], u[1]), max(s[0], u[1]), min(n, 10**18)", (-5, 9, 2)),
        ("return s[0] // u[1], s[0] % u[1], s[0] >> u[1], s[0] % 2**31", (-1, 4, -1, 2**31 - 5)),
        ("x = 10**9 - n + 1; return x < 1e9, x < np.float32(1e9), x == 1e9", (True, True, False)),
        ("return int(u[0]), int(u[0]) >> 4, int(u[1]) - 10", (BIG, BIG >> 4, -1)),
        ("return int(u[1]) + s[0] * 2, int(u[0]) + 1 > 5", (-1, True)),
        ("return ~(n > 1), ~(n > 1) | (n > 2), ~((n > 1) & (n > 0))", (False, False, False)),
        ("x = 10**18; for v in s:;     x = min(x, v / 2); return x", -2.5),
        ("x = -1; for v in u:;     x &= v; return x", BIG & 9),
        ("x = s[0]; for i in range(n):;     x = (x * 3) & 0xFFFFFFFF; return x", 2**32 - 45),
        ("return sum(k // 2**39 for k in range(0, 2**41, 2**40))", 2),
    ],
)
def test_pythons_value(body, wanted):
    assert on_samples(agreed, body) == wanted


@pytest.mark.parametrize(
    ("body", "match"),
    [
        ("return n + 2**32  # here", "4294967296 does not fit in 32 bits"),
        ("return max(n, 10**18)  # here", "does not fit"),
        ("s[0] = -(2**31) - 1  # here", "does not fit"),
        ("s[:] = [1, 2**40]  # here", "does not fit"),
        ("s[:] = 10**5000  # here", "of 16,610 bits does not fit"),
        ("return [1, 2**70][n]  # here", "does not fit"),
        ("return [-1, 2**63][n]  # here", "does not fit"),
        ("return s[2**32 - 1]  # here", "an index must fit an i32"),
        ("for i in range(2**31):  # here;     pass", "must fit an i32"),
        ("return 10**10**10  # here", "may have 2,097,152 bits"),
        ("return u[0] // -2  # here", "negative number"),
        ("x = 10**18  # here; for v in s:;     x = min(x, v); return x", "does not fit"),
        ("x = -1  # here; for v in u:;     x = max(x, v); return x", "u32, which cannot hold -1"),
        ("x = -1  # here; for i in range(n):;     x = u[i]; return x", "cannot hold -1"),
        ("return u[0] if n else -1  # here", "cannot hold -1"),
        ("return [-1, 2**31, 0][n] < 0  # here", "this table has type u32"),
    ],
)
def test_a_constant_that_would_change(body, match):
    on_samples(refused, body, match=match)


@pytest.mark.parametrize(
    ("body", "match"),
    [
        ("x = 2**31; for v in s:;     x = min(x, v)  # here; return x", "does not fit the type"),
        ("return u[0] % s[0]  # here", "negative number"),
        ("return 2 ** s[0]  # here", "no negative power"),
        ("for i in range(u[0]):  # here;     s[0] = i", "less than 2"),
        ("return math.floor(u[0] * 1.0)  # here", "does not fit an i32"),
        ("return round(n * math.nan)  # here", "does not fit an i32"),
    ],
)
def test_a_run_time_value_that_would_change(body, match):
    on_samples(fails, body, match=match)


def test_a_word_built_from_bytes_keeps_its_value():
    @pir.kernel
    def parse(data):
        word = 0
        for byte in data:
            word = word << 8 | byte
        return word == 0xDEADBEEF, word % 4294967291, data[0] << 24 > 2**31

    assert agreed(parse, np.uint8([0xDE, 0xAD, 0xBE, 0xEF])) == (True, 0xDEADBEEF, True)


def mix(data, seed):
    state = seed
    for item in data:
        state = (state * 1664525 + 1013904223 + int(item)) % 2**32
        state ^= state << 13 & 0xFFFFFFFF
        state ^= state >> 17
    crc = ~0 & 0xFFFFFFFF
    for item in data:
        word = int(item)
        crc = (crc >> 1) ^ (0xEDB88320 & -((crc ^ word ^ word >> 16) & 1))
    return state, crc, (state * 1103515245 + 12345) % 2**31


@pytest.mark.parametrize("seed", [1, -3])
def test_hashes_written_for_python(seed):
    data = unsigned(BIG, 7, 2**32 - 1)
    assert agreed(pir.kernel(mix), data, seed) == mix(data.tolist(), seed)


def test_any_byte_but_zero_is_true():
    @pir.kernel
    def count(mask, out):
        out[:] = mask
        return mask[0] + mask[1] + mask[2], mask[0] == mask[2], ~mask[0]

    mask, out = np.uint8([255, 0, 2]).view(bool), ints(0, 0, 0)
    assert (agreed(count, mask, out), out.tolist()) == ((2, True, False), [1, 0, 1])


@pytest.mark.parametrize(
    ("annotation", "value", "match"),
    [
        ("", BIG, "i32, cannot hold; annotate it pir.u32"),
        ("", np.int64(-(2**40)), "does not fit in 32 bits"),
        ("", 1e39, "does not fit in 32 bits"),
        (": float", 10**400, "does not fit in 32 bits"),
        (": pir.u32", -1, "u32, cannot hold"),
        (": pir.u8", 256, "u8, cannot hold"),
        (": bool", 2, "boolean, cannot hold"),
        (": int", 2.5, "the float 2.5"),
        ("", np.timedelta64(1), "must be a NumPy array or a number"),
        ("", np.ma.array(floats(1), mask=[True]), "masked array"),
        ("", np.array(["a"], np.dtypes.StringDType()), "the chip does not have"),
    ],
)
def test_an_argument_that_its_type_cannot_hold(annotation, value, match):
    kernel = pir.kernel(from_cell(f"def k(x{annotation}):  # here\n    pass\n"))
    refused(kernel, value, match=match)


@pytest.mark.parametrize(("annotation", "value"), [("", BIG), (": pir.u8", 256), (": bool", 2)])
def test_a_saved_design_refuses_it_too(annotation, value, tmp_path):
    kernel = pir.kernel(from_cell(f"def k(x{annotation}):\n    return x\n"))
    pir.compile(kernel, 1).save(tmp_path / "design")
    design = pir.load(tmp_path / "design")
    assert design.run(1).value == 1
    with pytest.raises(pir.CompileError, match="cannot hold"):
        design.run(value)
