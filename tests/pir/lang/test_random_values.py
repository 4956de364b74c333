"""Random programs give what plain Python and NumPy give, while their values stay in 32 bits."""

import random

import numpy as np
import pytest

import pir
from tests.pir.lang.harness import agreed, from_cell

SIGNED = [0, 1, -1, 2, 3, -7, 31, 255, -1000, 2**24 + 1, 2**31 - 1, -(2**31)]
UNSIGNED = [0, 1, 5, 256, 2**24 + 1, 2**31 - 1, 2**31, 3_000_000_000, 2**32 - 1]
FAR = ["2**31", "2**32", "-(2**31) - 1", "10**18", "2.5", "-1e9", "2**24 + 0.5", "1e300"]
WRAPPING = ["({} + {})", "({} - {})", "({} * {})", "({} & {})", "({} | {})", "({} ^ {})"]
WRAPPING += ["({} << ({} & 3))", "(-{})", "(~{})"]
BY_VALUE = ["min({}, {})", "max({}, {})", "({} // ({} | 1))", "({} % ({} | 1))", "abs({})"]
BY_VALUE += ["({} >> ({} & 31))", "int({})"]
LENGTH = 3


class OutOfRangeError(Exception):
    pass


def inside(value, least=-(2**31), greatest=2**31 - 1):
    if not least <= value <= greatest:
        raise OutOfRangeError
    return value


class Writer:
    """Writes each expression twice: plainly, and with a check on every value in it."""

    def __init__(self, seed):
        self.random = random.Random(seed)

    def leaf(self):
        text = self.random.choice(["s[i]", "u[i]", "n", "i", "total", None, None])
        text = text or f"({self.random.choice(SIGNED + UNSIGNED[-3:])})"
        return text, text, text == "u[i]" or text.strip("()") in map(str, UNSIGNED[-3:])

    def integer(self, depth):
        """The two texts, and whether it may be a u32."""
        if not depth:
            return self.leaf()
        if self.random.random() < 0.15:
            return (*(f"int({text})" for text in self.boolean(depth - 1)), False)
        template = self.random.choice(WRAPPING + BY_VALUE)
        plain, checked, unsigned = zip(*(self.integer(depth - 1) for _ in range(2)), strict=True)
        is_unsigned = any(unsigned[: template.count("{}")])
        if template in WRAPPING:
            limits = ", 0" * is_unsigned
        else:
            limits = ", -(2**31), 2**32 - 1" * (is_unsigned and template != "abs({})")
        return template.format(*plain), f"inside({template.format(*checked)}{limits})", is_unsigned

    def boolean(self, depth):
        form = self.random.choice(["flag", "far", "float", "compare", "compare", "logic"])
        if form == "flag":
            return "f[i]", "f[i]"
        if form == "logic" and depth:
            template = self.random.choice(["(~{})", "({} & {})", "({} | {})", "({} ^ {})"])
            sides = zip(self.boolean(depth - 1), self.boolean(depth - 1), strict=True)
            return tuple(template.format(*side) for side in sides)
        other = {"far": self.random.choice(FAR), "float": "x[i]"}.get(form)
        sides = [self.integer(depth), (other, other) if other else self.integer(depth)]
        self.random.shuffle(sides)
        symbol = self.random.choice(["<", "<=", ">", ">=", "==", "!="])
        plain, checked = (f"({sides[0][k]} {symbol} {sides[1][k]})" for k in range(2))
        return plain, f"np.bool_{checked}"

    def programs(self):
        (tests, values), (step, *_) = (self.boolean(2), self.integer(2)[:2]), self.integer(0)
        return [
            "def k(s, u, f, x, n, out):\n"
            "    total = 1\n"
            f"    for i in range({LENGTH}):\n"
            f"        out[i, 0] = {test}\n"
            f"        out[i, 1] = {value} < 0\n"
            f"        out[i, 2] = {value} & 0x7FFFFFFF\n"
            f"        total += int({step} > 0)\n"
            "    return total\n"
            for test, value in zip(tests, values, strict=True)
        ]

    def arguments(self):
        pools = SIGNED, UNSIGNED, [False, True], [0.5, -7, 2**24, 2**31, 2**32, np.nan]
        columns = [self.random.choices(pool, k=LENGTH) for pool in pools]
        dtypes = np.int32, np.uint32, np.bool_, np.float32
        return [*map(np.array, columns, dtypes), self.random.choice(SIGNED)]


def in_python(source, s, u, f, x, n):
    names, out = {"inside": inside, "np": np}, np.zeros((LENGTH, 3), np.int32)
    exec(source, names)
    return names["k"](s.tolist(), u.tolist(), f, x.tolist(), n, out), out.tolist()


@pytest.mark.parametrize("batch", range(4))
def test_random_programs_give_pythons_values(batch, request):
    if batch:
        request.getfixturevalue("off_chip")
    compared = refused = 0
    for seed in range(batch * 200, batch * 200 + (200 if batch else 60)):
        writer = Writer(seed)
        (source, checked), args = writer.programs(), writer.arguments()
        try:
            wanted = in_python(checked, *args)
        except OutOfRangeError:
            continue
        out = np.zeros((LENGTH, 3), np.int32)
        try:
            value = agreed(pir.kernel(from_cell(source, f"<values {seed}>")), *args, out)
        except pir.Error as error:
            assert "negative" in error.message, source  # a u32 over a negative divisor
            refused += 1
            continue
        assert (value, out.tolist()) == wanted, source
        compared += 1
    assert compared > 3 * refused
