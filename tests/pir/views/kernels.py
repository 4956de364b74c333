"""Kernels to draw."""

import inspect

import pir


@pir.kernel
def dot(a, b, n, *, ts=64, op=2, ip=16):
    total = pir.f32(0)
    for i in pir.range(0, n, ts, par=op):
        m = min(ts, n - i)
        ta = pir.sram(pir.f32, ts)
        tb = pir.sram(pir.f32, ts)
        ta[:m] = a[i : i + m]
        tb[:m] = b[i : i + m]
        for j in pir.range(m, par=ip):
            total += ta[j] * tb[j]
    return total


@pir.kernel
def crossed(source, out, n, *, search=False):
    """Deadlocks: the consumer wants `last` first, and `values` cannot hold all the rest."""
    values = pir.fifo(pir.i32, 2)
    last = pir.fifo(pir.i32, 2)

    def produce():
        total = 0
        if search:  # a loop whose length the data decides
            for i in range(source[n - 5]):
                total += source[i]
        for i in range(n):
            values.put(source[i] + total)
        last.put(n)

    def consume():
        scale = last.get()
        for i in range(n):
            out[i] = values.get() * scale

    pir.parallel(produce, consume)


def line_of(kernel, text):
    lines, first = inspect.getsourcelines(kernel.function)
    return first + next(number for number, line in enumerate(lines) if text in line)
