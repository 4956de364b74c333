"""Random nests of jumps and mixed types, which stress the flags and the widening of variables."""

import random

import pytest

from tests.pir.lang.harness import agreed, from_cell

pytestmark = pytest.mark.usefixtures("off_chip")

NAMES = "xyz"


class Writer:
    def __init__(self, seed, mixed):
        self.random = random.Random(seed)
        self.literals = ["0", "3", "-2", "True"] + ["0.1", "pir.u32(7)"] * mixed
        self.serial = 0

    def atom(self):
        return self.random.choice([*NAMES, *NAMES, "n", self.random.choice(self.literals)])

    def test(self):
        a, b, c = self.atom(), self.atom(), self.atom()
        forms = [f"{a} < {b}", f"({a} + n) % 3 == 0", f"{a} > 4 or {b} == {c}", f"{a} < {b} <= {c}"]
        return self.random.choice(forms)

    def value(self):
        a, b = self.atom(), self.atom()
        forms = [a, f"({a} * 3 + {b} + 1) % 11", f"{a} if {self.test()} else {b}", f"{a} and {b}"]
        return self.random.choice(forms)

    def block(self, depth, in_loop):
        lines = []
        for _ in range(self.random.randint(1, 3)):
            lines += self.statement(depth, in_loop)
        return [f"    {line}" for line in lines]

    def statement(self, depth, in_loop):
        pick = self.random.choice
        kinds = (
            ["assign"] * 3 + ["jump"] + ["if", "if", "for", "static", "while", "call"] * (depth > 0)
        )
        kind, self.serial = pick(kinds), self.serial + 1
        name = f"v{self.serial}"
        if kind == "assign":
            return [f"{pick(NAMES)} = {self.value()}"]
        if kind == "jump":
            jump = pick(
                ["break", "continue"] * 2 * in_loop + [f"return {self.atom()}, {self.atom()}"]
            )
            return pick([[jump], *[[f"if {self.test()}:", f"    {jump}"]] * 5])
        if kind == "call":
            body = ["    nonlocal x, y, z", *self.block(depth - 1, False), "    return z, x"]
            return [f"def {name}():", *body, f"{pick(NAMES)} = {name}()[{pick('01')}]"]
        if kind == "if":
            head = [f"if {self.test()}:"]
        elif kind == "while":
            condition = pick([f"{name} < 3", f"{name} < n and ({self.test()})", "True"])
            guard = [f"    if {name} > 3:", f"        {pick(['break', 'return y, z'])}"]
            head = [f"{name} = 0", f"while {condition}:", f"    {name} += 1", *guard]
        else:
            span = pick(["range(n)", "range(2)"]) if kind == "for" else "pir.static(range(2))"
            head = [f"for {pick([name, name, 'x'])} in {span}:"]
        lines = head + self.block(depth - 1, in_loop or kind != "if")
        return lines + (["else:", *self.block(depth - 1, in_loop)] if pick([0, 0, 1]) else [])

    def source(self):
        body = ["    x, y, z = 1, n, 2", *self.block(3, False), *self.block(2, False)]
        return "\n".join(["@pir.kernel", "def k(n):", *body, "    return x + y, z", ""])


@pytest.mark.parametrize("seed", range(60))
def test_jumps_mean_what_they_do_in_python(seed):
    kernel = from_cell(Writer(seed, mixed=False).source())
    for n in (0, 3):
        assert agreed(kernel, n) == kernel.function(n)


@pytest.mark.parametrize("seed", range(60, 100))
def test_variables_widen_alike(seed):
    kernel = from_cell(Writer(seed, mixed=True).source())
    types = {tuple(map(type, agreed(kernel, n))) for n in (0, 3)}
    assert len(types) == 1
