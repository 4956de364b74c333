import numpy as np

import pir
from tests.pir.lang.harness import agreed, fails, floats, ints, refused


def test_print_and_f_strings(capsys):
    @pir.kernel
    def report(a, n, *, title="{sum}"):
        x = 0.1
        for i in range(n):
            label = f"{title} {i:02d}" + ":"
            print(label, x, f"{a[i]:.2f} {a[i]=} {i > 0}", (i, pir.u32(-1), "s"), sep="|")
            x += a[i]
        print()

    agreed(report, floats(0.2, 1e10), 2)
    assert capsys.readouterr().out == (
        "{sum} 00:|0.1|0.20 a[i]=0.2 False|(0, 4294967295, 's')\n"
        f"{{sum}} 01:|0.3|10000000000.00 a[i]={np.float32(1e10)!s} True|(1, 4294967295, 's')\n\n"
    )


def test_an_assertion_evaluates_its_message_only_on_failure():
    @pir.kernel
    def checked(a, i):
        assert i != 1, f"a[{i}] is {a[i]}"  # here
        return i

    @pir.kernel
    def bare(x):
        assert x > 0  # here

    assert agreed(checked, ints(5, 6), 9) == 9
    fails(checked, ints(5, 6), 1, match=r"assertion failed: a\[1\] is 6")
    fails(bare, 0, match="assertion failed: x > 0")


def test_traces_of_a_direct_call():
    @pir.kernel
    def traced(n):
        def work():
            t = pir.trace("sums", buffer_size=4)
            t.trace_string(f"n={n}")
            t.trace_u32(-1)
            t.trace_f32(v=n / 2)
            for i in range(n):
                t.trace_i32(i - 7)

        pir.parallel(pir.task(work, at=(1, 0)))
        for _ in range(2):
            pir.trace(5).trace_timestamp()

    agreed(traced, 3)
    traces = pir.traces()
    assert traces == {(1, 0, "sums"): ["n=3", 2**32 - 1, 1.5, -7], (None, None, 5): [0, 1]}
    assert traces[1, 0, "sums"].dropped == 2


def test_strings_are_built_only_with_f_strings():
    @pir.kernel
    def percent(x):
        print("%d" % x)  # here  # noqa: UP031

    @pir.kernel
    def bad_format(x):
        print(f"{x / 2:d}")  # here

    refused(percent, 1, match="write an f-string")
    refused(bad_format, 1, match="Unknown format code")
