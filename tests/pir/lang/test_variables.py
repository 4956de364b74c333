from collections import namedtuple

import numpy as np

import pir
from tests.pir.lang.harness import agreed, fails, floats, ints, refused


def test_a_literal_takes_the_widest_type_assigned():
    @pir.kernel
    def widened(a, n):
        total = 16777217
        before = total % 2
        for i in range(n):
            total += a[i]
        return total, before

    total, before = agreed(widened, floats(1), 0)
    assert (type(total), total, before) == (np.float32, 16777216, 0)


def test_types_spread_backward_around_a_loop():
    @pir.kernel
    def chain(n):
        a = b = c = 1
        for _ in range(n):
            a, b, c = b * 65536 * 65536, c, 0.5
        return a

    assert agreed(chain, 1) == 2.0**32


def test_branches_and_returns_widen():
    @pir.func
    def half_or_one(x):
        if x > 3:
            return x / 2
        return 1

    @pir.kernel
    def mixed(x):
        y = 1
        if x > 3:
            y = pir.u32(x)
        return y, half_or_one(x), (x if x < 3 else 0.5), (x and 2.5), (x or False), x > 0 and x < 9

    assert [type(v).__name__ for v in agreed(mixed, 0)] == [
        *("uint32", "float32", "float32", "float32", "int32", "bool")
    ]
    assert agreed(mixed, 5) == (5, 2.5, 0.5, 2.5, 5, True)


def test_a_reused_name_ties_no_types():
    @pir.kernel
    def reuse(a, index, n):
        total = 0
        for i in range(n):
            t = a[i]
            total += t
        for i in range(n):
            t = index[i]
            total += a[t]
        t = pir.sram(pir.f32, 1)
        t[0] = total
        return t[0]

    assert agreed(reuse, floats(1, 2), ints(1, 1), 2) == 7


def test_each_call_and_unrolled_iteration_has_its_own_types():
    @pir.func
    def total(a):
        s = 0
        for i in range(len(a)):
            s += a[i]
        return s

    @pir.kernel
    def both(a, b):
        sums = []
        for array in pir.static((a, b)):
            s = 0
            for i in range(2):
                s += array[i]
            sums.append(s)
        return total(a), total(b), *sums, *[total(x) for x in (a, b)]

    assert agreed(both, ints(2**31 - 1, 1), floats(0.5, 1)) == (-(2**31), 1.5) * 3


def test_the_index_after_its_loop_and_reassigned():
    @pir.kernel
    def last(n):
        i, total = -1, 0
        for i in range(n):
            i = i * 10
            total += i
        return i, total

    assert agreed(last, 0) == (-1, 0)
    assert agreed(last, 4) == (30, 60)


def test_a_variable_that_may_be_unassigned():
    @pir.kernel
    def previous(a, n):
        for i in range(n):
            if i > 0:
                a[i] += before  # noqa: F821
            before = a[i] * 0.5
        return before  # here

    assert agreed(previous, floats(4, 2), 2) == 2
    fails(previous, floats(4), 0, match="`before` is read before it is assigned")

    @pir.kernel
    def never():
        x += 1  # here  # noqa: F821, F841

    refused(never, match="`x` is read before")


def test_tuples_change_at_run_time():
    Best = namedtuple("Best", "value index")

    @pir.kernel
    def argmax(a):
        best, sums = Best(-1, -1), (0, 0)
        for i in range(len(a)):
            if a[i] > best.value:
                best = Best(a[i], i)
            sums = tuple(s + a[i] * k for k, s in enumerate(sums))
        first, *rest = sums if a[0] else (9, 9)
        return best.index, best[0], first, rest[0]

    assert agreed(argmax, floats(1, 5, 2)) == (1, 5, 0, 8)


def test_nonlocal_variables_are_carried():
    @pir.kernel
    def counter(n):
        count = 0

        def bump(by=1):
            nonlocal count
            count += by
            return count

        for i in range(n):
            for _ in range(i):
                if i % 2 and bump(0.5) > 1:
                    bump()
        return count

    assert agreed(counter, 4) == 4


def test_walrus_and_annotations():
    @pir.kernel
    def annotated(a: np.ndarray, scale: pir.f32, mask: "pir.u32" = 2**32 - 1) -> float:
        """A docstring."""
        i: int = 0
        unused: float  # noqa: F842
        while i < len(a) and (x := a[i]) > 0:
            i += 1
        return i, x, scale, mask

    assert agreed(annotated, ints(3, 2, -7), 2) == (2, -7, 2.0, 2**32 - 1)


def test_only_numbers_change_at_run_time():
    @pir.kernel
    def swap(n):
        old, new = pir.fifo(pir.i32, 4), pir.fifo(pir.i32, 4)
        for _ in range(n):
            new.put(1)
            old, new = new, old  # here

    refused(swap, 2, match="`old` holds .* use pir.static")

    @pir.kernel
    def escape(n):
        for _ in range(n):
            s = pir.sram(pir.i32, 4)
        s[0] = 1  # here

    refused(escape, 2, match="does not outlive")

    @pir.kernel
    def none_at_first(n):
        best = None
        for i in range(n):
            if best is None:  # here
                best = i

    refused(none_at_first, 2, match="`best` holds None or")


def test_lists_change_only_at_compile_time():
    @pir.kernel
    def append(n):
        items = []
        for i in range(n):
            items.append(i)  # here

    @pir.kernel
    def assign(n):
        items = [0]
        if n:
            items[0] += 1  # here

    def push(items):
        items.append(1)

    @pir.kernel
    def through_helper(n):
        items = []
        for _ in range(n):
            push(items)  # here

    @pir.kernel
    def advance(n):
        items = iter([1, 2])
        for _ in range(n):
            next(items)  # here

    outer = []

    @pir.kernel
    def leak(n):
        outer.append(n)  # here

    for kernel in (append, assign, through_helper, advance, leak):
        refused(kernel, 2, match="compile-time value, and .* cannot change")
    assert outer == []
