"""A repeated direct call reuses its staging, but only if that would come out the same.

A direct call reads most values as it runs, which would hide a stale staging. So most kernels here
return the length of a scratchpad, which only the front end works out.
"""

import collections
import dataclasses
import enum
import functools
import gc
import math
import random
import sys
import time
import types
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import pir
from pir.lang import source
from pir.lang.direct import fingerprint, plans
from tests.pir.lang.harness import floats, from_cell, ints


@pytest.fixture(autouse=True)
def stagings(monkeypatch):
    """The kernels that direct calls have staged."""
    staged, stage_call = [], plans.stage_call

    def counted(kernel, args, params):
        staged.append(kernel.__name__)
        return stage_call(kernel, args, params)

    monkeypatch.setattr(plans, "stage_call", counted)
    monkeypatch.setattr(plans, "_recent", [])
    return staged


def sized(expression, setup="", **names):
    """A kernel that returns a compile-time value, and its globals."""
    k = from_cell(
        f"{setup}\n@pir.kernel\ndef k():\n    return len(pir.sram(pir.i32, {expression}))\n"
    )
    modules = collections, dataclasses, enum, functools, math, random, sys, time, types
    k.function.__globals__.update({m.__name__: m for m in modules}, np=np, **names)
    return k, k.function.__globals__


IMPORTS = "import collections, dataclasses, enum, functools, types, numpy as np\n"
HOLDER = "class C:\n    n = 2\n{}\nc = C()"
DATACLASS = "@dataclasses.dataclass{}\nclass C:\n    n: int = 2\nc = C()"
# What is read, what defines it as 2, and what then makes it 3.
CHANGES = {
    "a global": ("N", "N = 2", "N = 3"),
    "a built-in that is hidden": ("abs(2)", "", "abs = lambda x: 3"),
    "a global that is deleted": ("abs(3)", "abs = lambda x: 2", "del abs"),
    "a type, but not the value": ("2 + isinstance(N, float)", "N = 1", "N = 1.0"),
    "the sign of zero": ("2 + (math.copysign(1, Z) < 0)", "Z = 0.0", "Z = -0.0"),
    "a NumPy scalar": ("N", "N = np.int32(2)", "N = np.int32(3)"),
    "the end of an empty range": ("R.stop", "R = range(5, 2)", "R = range(5, 3)"),
    "a module": ("m.n", "m = types.ModuleType('m'); m.n = 2", "m.n = 3"),
    "a namespace": (
        "m.a.n",
        "m = types.SimpleNamespace(a=types.SimpleNamespace(n=2))",
        "m.a.n = 3",
    ),
    "a list": ("L[0][1]", "L = [[1, 2]]", "L[0][1] = 3"),
    "the length of a list": ("len(L)", "L = [0, 0]", "L.append(0)"),
    "the nesting of lists": ("len(L)", "L = [[0], 0]", "L = [[], 0, 0]"),
    "a dict": ("D['n']", "D = {'n': 2}", "D['n'] = 3"),
    "the order of a dict": ("list(D)[0]", "D = {2: 0, 3: 0}", "D[2] = D.pop(2)"),
    "a set": ("max(S)", "S = {2}", "S.add(3)"),
    "an array": ("int(A[1, 1])", "A = np.full((2, 2), 2)", "A[1, 1] = 3"),
    "the shape of an array": ("len(A)", "A = np.zeros((2, 3))", "A = A.reshape(3, 2)"),
    "a table": ("len(T)", "T = pir.lut([0, 0])", "T = pir.lut([0, 0, 0])"),
    "a union": ("2 + isinstance(1, U)", "U = str | bytes", "U = str | int"),
    "an identity": ("2 + (A is B)", "A, B = [], []", "B = A"),
    "an attribute": ("c.n", HOLDER.format(""), "c.n = 3"),
    "an attribute of a class": ("c.n", HOLDER.format(""), "C.n = 3"),
    "a class": ("C.n", HOLDER.format(""), "C.n = 3"),
    "a base class": ("D.n", HOLDER.format("class D(C): pass"), "C.n = 3"),
    "a property": ("c.m", HOLDER.format("    m = property(lambda self: self.n)"), "c.n = 3"),
    "a method": ("c.m()", HOLDER.format("    def m(self): return self.n"), "c.n = 3"),
    "an operator": ("c[0]", HOLDER.format("    def __getitem__(s, i): return s.n"), "c.n = 3"),
    "a constructor": ("C().m", HOLDER.format("    def __init__(s): s.m = s.n"), "C.n = 3"),
    "a slot": ("c.n", "class C:\n    __slots__ = ('n',)\nc = C(); c.n = 2", "c.n = 3"),
    "a dataclass": ("c.n", DATACLASS.format("(frozen=True)"), "c = C(3)"),
    "a field that only == reads": ("2 + (c != C())", DATACLASS.format(""), "c.n = 3"),
    "a named tuple": ("p.n", "P = collections.namedtuple('P', 'n'); p = P(2)", "p = P(3)"),
    "an enum": ("e.value", "class E(enum.Enum):\n    A, B = 2, 3\ne = E.A", "e = E.B"),
    "a helper": ("f()", "f = lambda: 2\ng = lambda: 3", "f = g"),
    "the code of a helper": ("f()", "f = lambda: 2\ng = lambda: 3", "f.__code__ = g.__code__"),
    "a helper's default": ("f()", "f = lambda n=2: n", "f.__defaults__ = (3,)"),
    "a helper's keyword": ("f()", "f = lambda *, n=2: n", "f.__kwdefaults__['n'] = 3"),
    "a helper's global": ("f()", "N = 2\ng = lambda: N\nf = lambda: g()", "N = 3"),
    "a helper's attribute": ("f.n", "f = lambda: 0\nf.n = 2", "f.n = 3"),
    "what only a helper reads": ("f(c)", HOLDER.format("f = lambda x: x.n"), "c.n = 3"),
    "a partial": ("f()", "L = [2]; f = functools.partial(max, L)", "L[0] = 3"),
    "an inlined function": ("f()", "N = 2\n@pir.func\ndef f(): return N", "N = 3"),
}
# These are not followed, so every call stages.
HIDDEN_CHANGES = {
    "getattr": ("getattr(c, 'n')", HOLDER.format(""), "c.n = 3"),
    "__dict__": ("C.__dict__['n']", HOLDER.format(""), "C.n = 3"),
    "format": ("int('{0.n}'.format(c))", HOLDER.format(""), "c.n = 3"),
    "globals": ("f()", "N = 2\nf = lambda: globals()['N']", "N = 3"),
    "a deque": ("Q[0]", "Q = collections.deque([2])", "Q[0] = 3"),
    "a bound built-in": ("get(0)", "D = {0: 2}; get = D.get", "D[0] = 3"),
    "a class method": ("c.m()", HOLDER.format("    m = classmethod(lambda c: c.n)"), "C.n = 3"),
    "a lazy module": (
        "m.n",
        "m = types.ModuleType('m'); N = 2; m.__getattr__ = lambda _: N",
        "N = 3",
    ),
    "a base array": ("int(V.base[0])", "A = np.full(2, 2); V = A[1:]", "A[0] = 3"),
    "an array of objects": ("A[0]['n']", "A = np.array([{'n': 2}])", "A[0]['n'] = 3"),
    "a large array": ("int(A[-1])", "A = np.full(10**6, 2)", "A[-1] = 3"),
    "a long list": ("L[-1]", "L = [2] * 10**5", "L[-1] = 3"),
    "a ufunc of the user's": ("u(0)", "N = 2; u = np.frompyfunc(lambda _: N, 1, 1)", "N = 3"),
    "no source": ("f()", "N = 2; f = eval('lambda: N')", "N = 3"),
}


@pytest.mark.parametrize("name", CHANGES | HIDDEN_CHANGES)
def test_a_change_between_calls(name, stagings):
    expression, setup, change = (CHANGES | HIDDEN_CHANGES)[name]
    k, names = sized(expression, IMPORTS + setup)
    assert (k(), k()) == (2, 2)
    assert len(stagings) == (1 if name in CHANGES else 2)
    exec(change, names)
    assert k() == 3


def test_a_closure_variable(stagings):
    n = 2
    k = pir.kernel(lambda: len(pir.sram(pir.i32, n)))
    assert (k(), k(), len(stagings)) == (2, 2, 1)
    n = 3
    assert k() == 3


def test_the_object_of_a_method(stagings):
    class Sized:
        def __init__(self, n):
            self.n, self.unread = n, sys.stdout

        @pir.kernel
        def k(self):
            return len(pir.sram(pir.i32, self.n))

    first, second = Sized(2), Sized(3)
    assert (first.k(), second.k(), first.k(), len(stagings)) == (2, 3, 2, 2)
    first.n = 4
    assert first.k() == 4


def test_keyword_only_parameters(stagings):
    @pir.kernel
    def k(i, *, table=(1, 2)):
        return table[i]

    table = [3, 4]
    assert (k(0), k(1), k(0, table=table), k(1, table=table), len(stagings)) == (1, 2, 3, 4, 2)
    table[0] = 0.5
    assert k(0, table=table) == 0.5


def test_the_types_and_shapes_of_arguments(stagings):
    @pir.kernel
    def k(a, x):
        return len(pir.sram(pir.i32, len(a))) + a[0] * x

    assert (k(ints(1), 2), k(ints(2), 3), len(stagings)) == (3, 7, 1)
    assert (k(ints(1, 1), 2), k(floats(0.5), 1), k(ints(1), 0.5)) == (4, 1.5, 1.5)


@pytest.mark.parametrize(
    "lines",
    [
        "def k(x):\n    y: T = x\n    return y",
        "def k(x):\n    y: 'm.T' = x\n    return y",
        "def k(x):\n    y: ALIAS = x\n    return y",
        "def k(x) -> 'T':\n    return x",
    ],
)
def test_what_an_annotation_names(lines):
    k = from_cell(
        f"{IMPORTS}T = pir.i32; ALIAS = 'T'; m = types.SimpleNamespace(T=T)\n@pir.kernel\n{lines}"
    )
    assert k(257) == k(257) == 257
    exec("T = m.T = pir.u8", k.function.__globals__)
    assert k(257) == 1


def test_a_module_that_the_kernel_imports(monkeypatch):
    @pir.kernel
    def k():
        from math import tau

        return len(pir.sram(pir.i32, int(tau)))

    assert k() == 6
    monkeypatch.setattr(math, "tau", 3)
    assert k() == 3


@pytest.mark.parametrize(
    "setup",
    [
        "N = 0\ndef f():\n    global N\n    N += 1\n    return N",
        "L = []\ndef f():\n    L.append(0)\n    return len(L)",
        "def f():\n    f.n += 1\n    return f.n\nf.n = 0",
        "def f(seen=[]):\n    seen += [0]\n    return len(seen)",
        "import itertools\nC = itertools.count(1)\nf = lambda: next(C)",
    ],
)
def test_a_counter(setup):
    k, _ = sized("f()", setup)
    assert [k(), k(), k()] == [1, 2, 3]


def test_an_effect_that_is_undone_between_calls():
    k, names = sized("f()", "L = []\ndef f():\n    L.append(0)\n    return 1")
    for _ in range(3):
        k()
        assert names["L"].pop() == 0


@pytest.mark.parametrize(
    "expression",
    [
        *("random.randrange(9)", "np.random.randint(9)", "R.integers(9)", "P.randrange(9)"),
        *("np.random.default_rng().integers(9)", "int(time.time()) % 9", "np.getbufsize()"),
    ],
)
def test_random_numbers_clocks_and_settings(expression, stagings):
    k, _ = sized(expression, R=np.random.default_rng(0), P=random.Random(0))
    k(), k()
    assert len(stagings) == 2


@pytest.mark.parametrize("expression", ["int(P.read_text())", "int(np.loadtxt(str(P)))", "f()"])
def test_a_file(expression, tmp_path):
    path = tmp_path / "n"
    setup = "def f():\n    with open(P) as file:\n        return int(file.read())"
    k, _ = sized(expression, setup, P=path if "read_text" in expression else str(path))
    for n in (2, 3):
        path.write_text(str(n))
        assert k() == n


@pytest.mark.parametrize("call", ["f()", "g(print)"])
def test_a_helper_that_prints_at_compile_time(call, capsys):
    k, _ = sized(call, "f = lambda: print('x') or 1\ng = lambda show: show('x') or 1")
    k(), k()
    assert capsys.readouterr().out == "x\nx\n"


def test_each_call_has_its_own_tasks_memories_and_traces(stagings, capsys):
    @pir.kernel
    def k(a):
        q, s, t = pir.fifo(pir.i32, 1), pir.sram(pir.i32, 1), pir.trace("t")
        sizes = sorted([2, 1])
        sizes.append(3)

        def take():
            s[0] = q.get() + len(sizes)

        pir.parallel(lambda: q.put(a[0]), take)
        t.trace_i32(s[0])
        print(s[0])

    for x in (1, 2):
        k(ints(x))
        assert pir.traces()[None, None, "t"] == [x + 3]
    assert (capsys.readouterr().out, len(stagings)) == ("4\n5\n", 1)


def test_an_object_that_a_compile_time_call_returns():
    k = from_cell(
        f"{HOLDER.format('f = lambda: (c,)')}\n@pir.kernel\ndef k():\n    return f()[0].n"
    )
    assert k() == 2
    exec("old, c = c, C(); old.n = 3", k.function.__globals__)
    assert k() == 2


def test_arguments_are_checked_on_every_call(stagings):
    @pir.kernel
    def k(a, b, x: pir.u8):
        a[0] = b[0] + x

    a, frozen = ints(1), ints(1)
    frozen.flags.writeable = False
    k(a, frozen, 1)
    for args, match in [
        ((frozen, a, 1), "read-only"),
        ((a, a, 1), "overlaps"),
        ((a, frozen, 256), "256"),
    ]:
        with pytest.raises(pir.CompileError, match=match):
            k(*args)
    assert len(stagings) == 1


def test_a_plan_outlives_the_parsed_files(stagings):
    @pir.kernel
    def k(x):
        return math.gcd(x * x, 12)

    assert k(2**16) == 12
    source._find.cache_clear()
    source._definitions.cache_clear()
    assert (k(2**16), len(stagings)) == (12, 1)


def test_no_array_is_kept_alive(stagings):
    def called():
        arrays = a, outer, given, held = [ints(1, 2) for _ in range(4)]

        class Holder:
            table = held

            @pir.kernel
            def k(self, a, *, given):
                def at(i):
                    return a[i] + outer[i] + self.table[i]

                return at(a[0]) + int(np.sum(given)) + given.tolist()[0]

        assert Holder().k(a, given=given) == Holder().k(a, given=given) == 10
        return list(map(weakref.ref, arrays))

    references = called()
    gc.collect()
    assert ([reference() for reference in references], len(stagings)) == ([None] * 4, 1)


def test_only_the_latest_plans_are_kept(stagings, monkeypatch):
    monkeypatch.setattr(plans, "MOST_PLANS", 2)
    k = pir.kernel(lambda *, n: n)
    assert [k(n=n) for n in (1, 2, 1, 3, 1, 2)] == [1, 2, 1, 3, 1, 2]
    assert (len(stagings), len(plans._recent)) == (4, 2)


def test_threads_share_a_plan():
    @pir.kernel
    def k(a, *, n):
        def at(i):
            return a[i % n]

        total = 0
        for i in range(3000):
            total += at(i)
        return total

    with ThreadPoolExecutor(4) as pool:
        totals = pool.map(lambda x: k(ints(x, x), n=1 + x % 2), range(40))
        assert list(totals) == [3000 * x for x in range(40)]


def test_a_list_that_holds_itself():
    loop = []
    loop.append(loop)
    assert fingerprint.fingerprint(pir.kernel(lambda *, x: 0), {"x": loop})


def test_an_argument_that_a_shape_needs_is_part_of_the_staging(stagings):
    @pir.kernel
    def k(a, n, scale):
        return np.tile(a, n) * scale + np.zeros(2 * n)

    for n, scale in [(2, 1), (2, 5), (3, 5), (2, 7)]:
        assert k(ints(1, 2), n, scale).tolist() == [scale, 2 * scale] * n
    assert len(stagings) == 2


def test_an_array_that_a_kernel_makes_and_changes_is_new_in_each_call():
    @pir.kernel
    def k(a):
        totals = np.arange(2)
        totals += a
        return totals

    assert [k(ints(5, 5)).tolist() for _ in range(3)] == [[5, 6]] * 3
