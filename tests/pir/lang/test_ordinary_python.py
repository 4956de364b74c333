"""Methods, decorators, plain helpers and iterators, as Python programs use them."""

import functools
import subprocess
import sys
from pathlib import Path

import jupyter_client.manager
import pytest

import pir
from tests.pir.lang.harness import agreed, fails, ints, refused


def doubled(function):
    @functools.wraps(function)
    def wrapper(*args, **keywords):
        return 2 * function(*args, **keywords)

    return wrapper


class Base:
    def shifted(self, x):
        return x + 100


class Filter(Base):
    size = 7

    def __init__(self, gain):
        self.__gain, self.taps = gain, ints(1, 2, 3)

    def shifted(self, x):
        return super().shifted(x) * self.__gain

    def __call__(self, x):
        return self.taps[x]

    @pir.kernel_config(opt_level=1)
    @pir.kernel
    def apply(self, a, n=1):
        return self.shifted(a[0]) + self(n) + self.sized(n) + self.first(a)

    @classmethod
    @pir.kernel
    def sized(cls, n):
        return cls.size * n

    @staticmethod
    @pir.kernel
    def first(a):
        return a[0]


def test_methods():
    a = ints(1)
    assert [agreed(Filter(gain).apply, a) for gain in (2, 3)] == [212, 313]
    assert Filter.apply(Filter(2), a) == pir.compile(Filter(2).apply, a).run(a).value == 212
    assert Filter.sized(2) == pir.simulate(Filter.sized, 2).value == 14
    assert agreed(Filter(2).first, a) == 1
    assert agreed(pir.kernel(Filter(2).shifted), 1) == 202


def test_a_kernel_that_a_class_only_holds():
    class Holder:
        kernel = pir.kernel(lambda x: x + 1)

    assert Holder().kernel(1) == 2


def test_wrapped_and_plain_helpers():
    def scratch():
        memory = pir.sram(pir.i32, 1)
        memory[0] = 5
        return memory[0]

    def successor(x, step=1):
        return x + step

    helpers = (
        *(successor, doubled(successor), doubled(pir.func(lambda x: x + 1))),
        *(functools.cache(successor), pir.func(functools.cache(lambda x: x + 1))),
        functools.partial(doubled(successor), step=2),
    )
    makes_memory = pir.func(doubled(scratch))
    kernel = pir.kernel(lambda x: (*[helper(x) for helper in helpers], makes_memory()))
    assert agreed(kernel, 3) == (4, 8, 8, 4, 4, 10, 10)


def test_a_wrapped_kernel():
    @pir.kernel
    @doubled
    def scaled(a, x: pir.f32, *, k=3):
        return a[k] * x  # here

    assert agreed(scaled, ints(1, 2), 2**30, k=1) == 2**32
    fails(scaled, ints(1, 2), 1, match="out of range")


def walks(a, grid, start, stop, step):
    total = 0
    for x in reversed(a):
        total = total * 3 + x
    for k, row in enumerate(reversed(grid[:start])):
        for x, y in zip(reversed(row[1:]), a):  # noqa: B905
            total = total * 2 + x * y + k
    for i in reversed(range(start, stop, step)):
        total = total * 2 + i
    for i in reversed(range(stop, start, -2)):
        total = total * 2 + i
    for k, (i, x) in enumerate(zip(range(start, stop, step), a), 1):  # noqa: B905
        total += k * i * x
    for x, y in zip(a, reversed(a), strict=True):
        total += x * y
    return total


@pytest.mark.parametrize("bounds", [(0, 7, 3), (2, 2, 1), (1, -6, -2), (2, 0, 5)])
def test_iterators(bounds):
    args = ints(1, 2, 3), ints(*range(6)).reshape(2, 3), *bounds
    assert agreed(pir.kernel(walks), *args) == walks(*args)


def test_a_strict_zip_of_unequal_lengths():
    @pir.kernel
    def pairs(a, b):
        for _ in zip(a, b, strict=True):  # here
            pass

    refused(pairs, ints(1), ints(1, 2), match="one compile-time length")


TYPED = """\
import pir
@pir.kernel
def k(x):
    return (lambda y: y + 1)(x)

print("got", k(1), pir.simulate(k, 2).value)
"""


@pytest.mark.skipif(sys.version_info < (3, 13), reason="the prompt keeps no source")
def test_a_kernel_typed_at_the_prompt():
    done = subprocess.run([sys.executable, "-i"], input=TYPED, text=True, capture_output=True)
    assert "got 2 3" in done.stdout, done.stderr


def test_cells_of_an_ipython_kernel(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(pir.__file__).parents[1]))
    manager, client = jupyter_client.manager.start_new_kernel(cwd=tmp_path)
    try:
        for magic in ("", "%%time\n", "%%time\n%pwd\n", "%%timeit -n1 -r1\n", "%%prun -q\n"):
            shown = []
            client.execute_interactive(magic + TYPED, timeout=120, output_hook=shown.append)
            assert "got 2 3" in "".join(m["content"].get("text", "") for m in shown), (magic, shown)
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
