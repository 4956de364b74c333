"""Random subscripts, many of them out of range: all meanings fail alike, or agree with NumPy."""

import random

import numpy as np
import pytest

import pir
from tests.pir.lang import harness


def subscript(rng, kinds):
    def place():
        return rng.choice(["i", "j", "i", "j", "i + 1", "j + 2", "0", "1", "2", "-1", "-2"])

    def part(kind):
        if kind == "index":
            return place()
        ends = [rng.choice([place(), ""]) for _ in range(2)]
        return ":".join(ends + rng.choice([[], [], [], ["2"], ["-1"], ["-2"]]))

    return f"[{', '.join(map(part, kinds))}]"


def statement(rng):
    kinds = [rng.choice(["index", "slice"]) for _ in range(2)]
    place = subscript(rng, kinds)
    inner = subscript(rng, [rng.choice(["index", "slice"])]) if "slice" in kinds else ""
    return rng.choice(
        [
            f"a{place} = 99",
            f"a{place}{inner} = 99",
            f"a{place} = b{place}",
            f"a{place}{inner} = b{place}{inner}",
            f"a{place} = a{subscript(rng, kinds)}",
        ]
    )


@pytest.mark.parametrize("seed", range(60))
@pytest.mark.usefixtures("off_chip")
def test_subscripts_fail_alike_or_agree_with_numpy(seed):
    rng = random.Random(seed)
    kernel = harness.from_cell(f"@pir.kernel\ndef k(a, b, i, j):\n    {statement(rng)}\n")
    for _ in range(6):
        i, j = rng.randint(-1, 4), rng.randint(0, 5)
        outcomes = []
        for meaning in harness.MEANINGS:
            a, b = np.arange(40, dtype=np.int32).reshape(2, 4, 5)
            try:
                meaning(kernel, (a, b, i, j), {})
                outcomes.append(a.tolist())
            except (pir.RunError, pir.CompileError) as error:
                outcomes.append(type(error))
        assert all(outcome == outcomes[0] for outcome in outcomes), (i, j)
        if isinstance(outcomes[0], list):
            a, b = np.arange(40, dtype=np.int32).reshape(2, 4, 5)
            kernel.function(a, b, i, j)
            assert a.tolist() == outcomes[0], (i, j)
