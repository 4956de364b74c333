"""One task multicasts to others along a row of the chip, and each traces what it receives.

The sender is at (0, 0) and the receivers at (1, 0), (2, 0), ... After a run,
`run.read_trace(2, 0, "sums")` and `run.read_trace(2, 0, "times")` give the second one's traces.
"""

import numpy as np

import pir


@pir.kernel
def broadcast(totals, *, count):
    channel = pir.fifo(pir.i32, 8)

    def send():
        for value in range(count):
            channel.put(value)

    def receive(k):
        sums, times = pir.trace("sums"), pir.trace("times")
        total = 0
        for _ in range(count):
            total += 2 * channel.get()
            sums.trace_string("sum")
            sums.trace_i32(total)
            times.trace_timestamp()
        totals[k] = total

    receivers = [pir.task(receive, k, at=(k + 1, 0)) for k in range(len(totals))]
    pir.parallel(pir.task(send, at=(0, 0)), *receivers)


@pir.app(dict(receivers=3, count=5))
def Broadcast(receivers, count):
    return pir.Case(
        broadcast,
        args=(np.zeros(receivers, np.int32),),
        params=dict(count=count),
        expect={"totals": np.full(receivers, 2 * np.arange(count).sum())},
    )
