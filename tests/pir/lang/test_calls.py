import bdb
import functools
import io
import itertools
import linecache
import pdb
import subprocess
import sys
from dataclasses import dataclass

import numpy as np
import pytest

import pir
from pir.graph.program.nodes import walk
from pir.lang.frontend.staging import stage
from tests.pir.lang.harness import agreed, floats, from_cell, ints, refused


@pir.func
def clamp(x, low=0, *, high=9):
    if x < low:
        return low, True
    if x > high:
        return high, True
    return x, False


def test_functions_take_defaults_keywords_and_functions():
    @pir.func
    def twice(f, x):
        return f(f(x))

    @pir.kernel
    def calls(x):
        def total(*items, **named):
            return sum(items) + named["last"]

        bounded = functools.partial(clamp, high=4)
        four_times = twice(lambda y: twice(lambda z, step=x: z + step, y), 0)
        return *clamp(x, low=-1), bounded(x)[0], four_times, total(1, x, **{"last": 3})

    assert agreed(calls, 7) == (7, False, 4, 28, 11)
    assert agreed(calls, -5) == (-1, True, 0, -20, -1)


def test_kernels_and_marked_methods_are_inlined():
    @dataclass
    class Gain:
        factor: int

        @pir.func
        def apply(self, x):
            return x * self.factor

    gain = Gain(3)

    @pir.kernel
    def inner(x, *, add=1):
        return gain.apply(x) + add

    assert agreed(pir.kernel(lambda x: inner(x, add=2)), 5) == 17


def test_other_calls_run_at_compile_time():
    def taps(count):
        return [2**k for k in range(count)]

    @pir.kernel
    def filtered(a):
        import math as m
        from math import comb

        weights = taps(3)
        weights.append(comb(4, 2))
        order = sorted(range(4), key=lambda k: -weights[k])
        named = {f"w{k}": w for k, w in enumerate(weights) if w > 1}
        total = m.ceil(len(named) / 2)
        for i, j in pir.static(itertools.product(order[:2], [0, 1])):
            total += a[j] * weights[i]
        return total

    assert agreed(filtered, ints(1, 10)) == 112


def test_a_compile_time_call_runs_once_though_types_widen():
    calls = []

    def half():
        calls.append(1)
        return 0.5

    @pir.kernel
    def widening(n):
        total = 0
        for _ in range(n):
            total += half()
        return total

    assert (widening(3), calls) == (1.5, [1])


def test_an_object_made_in_the_kernel_has_one_history():
    @pir.kernel
    def drawn(a):
        rng = np.random.default_rng(0)
        order = [0, 1, 2, 3]
        rng.shuffle(order)
        a[:] = order
        return rng.choice([10, 20, 30, 40, 50]), rng.random()

    @pir.kernel
    def drawn_again(a):
        rng = np.random.default_rng(0)
        for i in range(4):
            a[i] = rng.integers(9)  # here

    agreed(drawn, a := ints(0, 0, 0, 0))
    assert a.tolist() == np.random.default_rng(0).permutation(4).tolist()
    refused(drawn_again, a, match="`integers` draws random numbers")


def test_other_calls_take_no_run_time_value():
    def helper(x):
        return x + 1

    @pir.kernel
    def spells(x):
        return bin(x)  # here

    @pir.kernel
    def broken(x):
        return helper("one")  # here

    @pir.kernel
    def wrong_arguments(x):
        return clamp(x, 1, 2)  # here

    refused(spells, 1, match="`bin` runs at compile time.*run-time value `x`")
    refused(broken, 1, match="TypeError at compile time")
    refused(wrong_arguments, 1, match="too many positional")


def test_recursion_is_refused():
    @pir.func
    def fibonacci(n):
        return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)  # here

    refused(pir.kernel(lambda n: fibonacci(n)), 5, match="calls itself")


def test_lambdas_on_one_line_are_told_apart():
    first, second, nested = (lambda x: x + 1), (lambda x: x * 2), (lambda: lambda x: x - 3)()
    assert [agreed(pir.kernel(f), 5) for f in (first, second, nested)] == [6, 10, 2]


def test_a_kernel_outlives_the_text_of_its_cell():
    old = from_cell("@pir.kernel\ndef k(x):\n    return x + 1\n")
    new = from_cell("@pir.kernel\ndef k(x):\n    return x + 2\n")
    assert (agreed(old, 1), agreed(new, 1)) == (2, 3)


def test_a_long_expression():
    assert (
        agreed(from_cell(f"@pir.kernel\ndef k(x):\n    return {' + '.join(['x'] * 900)}"), 2)
        == 1800
    )


def test_nesting_is_bounded():
    exits = "".join(f"    if x == {k}: return {k}\n" for k in range(300))
    with pytest.raises(pir.CompileError, match="nested more than 256 deep"):
        from_cell(f"@pir.kernel\ndef k(x):\n{exits}    return -1")(1)


def test_a_kernel_without_source():
    names = {"pir": pir}
    exec(compile("@pir.kernel\ndef k(): pass", "<nowhere>", "exec"), names)
    with pytest.raises(pir.CompileError, match="source of `k` cannot be read"):
        names["k"]()


def test_a_kernel_on_the_command_line(request):
    text = "import pir\n@pir.kernel\ndef k(x): return x * 2\nprint(k(21))"
    root = request.config.rootpath
    assert subprocess.check_output([sys.executable, "-c", text], cwd=root, text=True) == "42\n"


def test_breakpoint_stops_at_its_line_with_real_values(monkeypatch):
    @pir.kernel
    def stops(a):
        q = pir.fifo(pir.f32, 1)

        def send():
            total = 0
            for i in range(2):
                total += a[i]
                breakpoint()
                q.put(total)

        pir.parallel(send, lambda: q.get() + q.get())

    seen = []

    def hook():
        frame = sys._getframe(1)
        text = linecache.getline(frame.f_code.co_filename, frame.f_lineno).strip()
        names = frame.f_locals
        seen.append((text, names["i"], names["total"], names["a"][1]))

    monkeypatch.setattr(sys, "breakpointhook", hook)
    agreed(stops, floats(1.5, 2))
    assert seen == [("breakpoint()", 0, 1.5, 2), ("breakpoint()", 1, 3.5, 2)]


def test_pdb_steps_through_the_lines_of_a_kernel(monkeypatch):
    @pir.kernel
    def steps(a):
        s = pir.sram(pir.i32, 2)
        breakpoint()
        s[0] = a[0] + 1
        x = s[0] * 2
        return x

    output = io.StringIO()
    debugger = pdb.Pdb(stdin=io.StringIO("n\np s\nn\np x\nq\n"), stdout=output, nosigint=True)
    monkeypatch.setattr(sys, "breakpointhook", lambda: debugger.set_trace(sys._getframe(1)))
    tracer = sys.gettrace()
    with pytest.raises(bdb.BdbQuit):
        steps(ints(20))
    sys.settrace(tracer)
    if sys.version_info < (3, 13):  # later versions stop on the `breakpoint()` itself
        assert "s: i32[2] = [21 --]" in output.getvalue()
        assert "(Pdb) 42" in output.getvalue()
    assert "-> x = s[0] * 2" in output.getvalue()


class TestArguments:
    @staticmethod
    @pir.kernel
    def scale(source, target, factor=2, *, count=2):
        for i in range(count):
            target[i] = source[i] * factor

    def test_views_and_fortran_order_are_updated_in_place(self):
        grid = np.asfortranarray(np.arange(12, dtype=np.int32).reshape(3, 4))
        self.scale(grid[0, ::2], grid[0, ::-2], factor=np.int64(10))
        assert grid[0].tolist() == [0, 20, 2, 0]

    @pytest.mark.parametrize(
        ("args", "params", "message"),
        [
            ((np.zeros(2), floats(0, 0)), {}, r"source.astype\(np.float32\)"),
            ((ints(0, 0), np.arange(2)), {}, r"target.astype\(np.int32\)"),
            (([1, 2], ints(0, 0)), {}, "`source` is a list"),
            ((ints(0, 0), np.broadcast_to(ints(0), 2)), {}, "read-only"),
            ((ints(0), ints(0), 2**40), {}, "does not fit"),
            ((ints(0),), {}, "missing a required argument"),
            ((ints(0), ints(0)), {"cont": 1}, "did you mean `count`"),
        ],
    )
    def test_bad_arguments(self, args, params, message):
        with pytest.raises(pir.CompileError, match=message):
            self.scale(*args, **params)

    def test_a_written_array_may_not_overlap(self):
        a = ints(1, 2, 3)
        with pytest.raises(pir.CompileError, match="`target`, which overlaps `source`"):
            self.scale(a[1:], a)
        with pytest.raises(pir.CompileError, match="whose elements overlap"):
            self.scale(ints(1, 2), np.lib.stride_tricks.as_strided(a, (2,), (0,)))
        assert agreed(pir.kernel(lambda x, y: x[0] + y[1]), a, a) == 3


def test_a_function_inside_one_of_the_librarys_has_the_line_of_its_caller():
    @pir.kernel
    def padded(a, out):
        out[:] = np.pad(a, 1)

    program = stage(padded, [np.zeros(4, np.int32), np.zeros(6, np.int32)], {})
    assert {each.loc.line for each in walk(program.body)} == {padded.location.line + 2}
