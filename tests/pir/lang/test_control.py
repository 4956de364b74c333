import itertools

import pytest

import pir
from tests.pir.lang.harness import agreed, fails, ints, refused

DATA = ints(3, -1, 4, 0, 5, -9, 2, 6)


def same_as_python(function, *cases):
    """For kernels on small integers, plain Python is an independent answer."""
    kernel = pir.kernel(function)
    for args in cases:
        assert agreed(kernel, DATA, *args) == function(DATA.tolist(), *args)


def test_ranges_of_every_direction():
    def walk(a, start, stop, step):
        total = stopped = 0
        for i in range(start, stop, step):
            total = total * 3 + i
        for i in range(start, stop, step):
            if i == 4:
                break
            stopped = stopped * 3 + i
        for i in reversed(range(start, stop)):
            total += a[i] * i
        return total, stopped

    same_as_python(walk, *itertools.product((0, 7), (1, 7), (1, 3, -2)))


def test_a_breaking_loop_ends_at_the_largest_integer():
    @pir.kernel
    def count(start):
        trips = 0
        for _ in range(start, 2**31 - 1, 5):
            trips += 1
            if trips > 9:
                break
        return trips

    assert agreed(count, 2**31 - 8) == 2


def test_jumps_in_nested_loops():
    def search(a, goal):
        seen = 0
        for i in range(8):
            if a[i] < 0:
                continue
            j = 0
            while j < 8:
                j += 1
                if j == i:
                    if a[i] > 3:
                        continue
                    seen += 100
                elif a[j - 1] == 0 and i == 2:
                    break
                seen += 1
                if a[i] + a[j - 1] == goal:
                    return i, j, seen
            else:
                seen += 1000
                if seen > 4000 and goal == 50:
                    break
            seen += 10
        else:
            return -2, -2, seen
        return -1, -1, seen

    same_as_python(search, (2,), (11,), (12,), (50,), (99,))


def test_endless_loops_with_returns():
    def collatz(a, n):
        steps = 0
        while True:
            while True:
                if n == 1:
                    return steps
                if n % 2:
                    break
                n, steps = n // 2, steps + 1
            n, steps = 3 * n + 1, steps + 1

    same_as_python(collatz, (1,), (6,), (7,))


def test_jumps_in_unrolled_loops():
    def find(a, goal):
        weight = 0
        for _ in range(2):
            for k in pir.static(range(6)):
                if k == 1 or a[k] == 0:
                    continue
                if a[k] == goal:
                    return k + weight
                if a[k] < goal - 20:
                    break
                weight += 10
            else:
                weight += 1
        for k in (1, 2, 3):
            if k == goal:
                return -k
            if k == 3:
                return weight

    same_as_python(find, (4,), (15,), (1,), (9,))


def test_guards_keep_accesses_from_happening():
    def guarded(a, i):
        inside = 0 <= i < 8 and a[i] > 0
        either = i >= 8 or i < 0 or a[i]
        return inside, int(either), (a[i] if 0 <= i < len(a) else -1), 0 <= i < 7 > a[i + 1] >= 0

    same_as_python(guarded, (-1,), (1,), (4,), (8,))


def test_a_while_condition_is_not_tested_after_a_break():
    def scan(a, limit):
        i = 0
        while a[i] < limit:
            i += 1
            if i == 8:
                break
        return i

    same_as_python(scan, (0,), (5,), (99,))


def test_compile_time_conditions_drop_code():
    @pir.kernel
    def staged(x, *, mode="fast", table=None):
        if table is not None:
            raise ValueError(table[x])
        while table:
            del x
        return {"fast": 1, "slow": 2}[mode] if mode in ("fast", "slow") else x

    assert agreed(staged, 5, mode="slow") == 2


def test_a_zero_step():
    @pir.kernel
    def stuck(step):
        for _ in range(0, 4, step):  # here
            pass

    fails(stuck, 0, match="step")


def test_every_path_returns_alike():
    @pir.kernel
    def sometimes(x):
        if x:
            return 1  # here

    refused(sometimes, 1, match="every path must return")


def test_unsupported_statements_say_what_to_write():
    @pir.kernel
    def catches(a):
        try:  # here
            a[0] = 1
        except IndexError:
            return

    @pir.kernel
    def generates(a):
        yield a[0]  # here

    @pir.kernel
    def iterates(a):
        return max(x + 1 for x in a[: a[0]])  # here

    @pir.kernel
    def assigns_global(a):
        global DATA  # here
        DATA = a

    @pir.kernel
    def method(a):
        return a.tobytes()  # here

    @pir.kernel
    def whole_array(a):
        a[0] = a + 1  # here

    @pir.kernel
    def misspelt(array):
        return aray[0]  # here  # noqa: F821

    for kernel, advice in (
        (catches, "`try` is not part"),
        (generates, "cannot `yield`"),
        (iterates, r"range\(len\(a\)\)"),
        (assigns_global, "`global` is not part"),
        (method, "`tobytes` of an array is not supported"),
        (whole_array, "index every axis"),
        (misspelt, "did you mean `array`"),
    ):
        refused(kernel, DATA, match=advice)


@pytest.mark.parametrize("size", [10**7, 10**9])
def test_absurd_sizes_are_refused(size):
    @pir.kernel
    def unrolled(a):
        for _ in pir.static(range(size)):  # here
            a[0] += 1

    @pir.kernel
    def wide(a):
        for i in pir.range(8, par=size):  # here
            a[i] = 0

    @pir.kernel
    def wrapped(a):
        pir.sram(pir.f32, size * 2**12)  # here

    @pir.kernel
    def huge(a):
        pir.sram(pir.f32, size, size)  # here

    refused(unrolled, DATA, match="more than 65,536")
    refused(wide, DATA, match="`par` may be at most")
    refused(wrapped, DATA, match="overflows")
    fails(huge, DATA, error=pir.FitError, match="reduce its size")
