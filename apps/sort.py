"""Two ways to sort: MachSuite's `sort_merge` and `sort_radix`."""

import numpy as np

import pir
from pir_apps._machsuite import read_answers, read_inputs


@pir.kernel
def merge_sort(a):
    n = len(a)
    keys = pir.sram(pir.i32, n)
    keys[:] = a[:]
    run = 1
    while run < n:
        merged = pir.sram(pir.i32, n)
        for low in range(0, n, 2 * run):
            middle, high = min(low + run, n), min(low + 2 * run, n)
            i, j = low, middle
            for k in range(low, high):
                # A run that is used up still gives a key, which is then passed over.
                left, right = keys[min(i, n - 1)], keys[min(j, n - 1)]
                if j == high or (i < middle and left <= right):
                    smaller, i = left, i + 1
                else:
                    smaller, j = right, j + 1
                merged[k] = smaller
        keys[:] = merged[:]
        run *= 2
    a[:] = keys[:]


@pir.kernel
def radix_sort(a):
    """Sorts keys that are not negative, by 2-bit digits, lowest first."""
    n = len(a)
    keys = pir.sram(pir.i32, n)
    keys[:] = a[:]
    for shift in range(0, 32, 2):
        # Each digit's next free place. Four variables update far sooner than a scratchpad would.
        next0, next1, next2, next3 = 0, 0, 0, 0
        for i in pir.range(n, par=16):
            digit = (keys[i] >> shift) & 3
            next1 += digit < 1
            next2 += digit < 2
            next3 += digit < 3
        ordered = pir.sram(pir.i32, n)
        for i in range(n):
            key = keys[i]
            digit = (key >> shift) & 3
            place = next0 if digit == 0 else next1 if digit == 1 else next2 if digit == 2 else next3
            ordered[place] = key
            next0 += digit == 0
            next1 += digit == 1
            next2 += digit == 2
            next3 += digit == 3
        keys[:] = ordered[:]
    a[:] = keys[:]


def sort_case(kernel, N, data):
    if data:
        (keys,) = read_inputs(data, (np.int32, 2048))
        (ordered,) = read_answers(data, (np.int32, 2048))
    else:
        keys = np.random.default_rng(0).integers(0, 2**31, N, dtype=np.int32)
        ordered = np.sort(keys)
    return pir.Case(kernel, args=(keys,), expect={"a": ordered})


@pir.app(dict(N=2048))
def SortMerge(N, data=None):
    return sort_case(merge_sort, N, data)


@pir.app(dict(N=2048))
def SortRadix(N, data=None):
    return sort_case(radix_sort, N, data)
