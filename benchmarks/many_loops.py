"""How compile time grows with the loops on one memory: python benchmarks/many_loops.py

Each kernel is compiled for `large` with the ideal network, with 30 loops and with 120. A time is
the least CPU time of three. The exit status is 1 if any ratio of the two is above 6.
"""

import argparse
import sys
import time
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import numpy as np

import pir

LIMIT = 6


@pir.kernel
def scratchpad(a, n, *, loops):
    s = pir.sram(pir.i32, 64)
    s[:] = a
    for j in pir.static(range(loops)):
        for i in pir.range(n, par=16):
            s[i] = s[i] * 3 + j
    a[:] = s


@pir.kernel
def dram_array(a, n, *, loops):
    for j in pir.static(range(loops)):
        for i in pir.range(n, par=16):
            a[i] = a[i] * 3 + j


@pir.kernel
def in_outer_loop(a, n, *, loops):
    s = pir.sram(pir.i32, 64)
    s[:] = a
    for _ in range(n):
        for j in pir.static(range(loops)):
            for i in pir.range(64, par=16):
                s[i] = s[i] * 3 + j
    a[:] = s


@pir.kernel
def fresh_tile(a, n, *, loops):
    for _ in range(n):
        s = pir.sram(pir.i32, 64)
        s[:] = a
        for j in pir.static(range(loops)):
            for i in range(64):
                s[i] = s[i] * 3 + j
        a[:] = s


@pir.kernel
def back_and_forth(a, n, *, loops):
    pads = pir.sram(pir.i32, 64), pir.sram(pir.i32, 64)
    pads[0][:] = a
    for j in pir.static(range(loops)):
        for i in pir.range(n, par=16):
            pads[1 - j % 2][i] = pads[j % 2][63 - i] + j
    a[:] = pads[0]


@pir.kernel
def readers(a, n, *, loops):
    s = pir.sram(pir.i32, 64)
    s[:] = a
    total = 0
    for j in pir.static(range(loops)):
        for i in pir.range(n, par=16):
            total += s[i] ^ j
    return total


@pir.kernel
def scatters(a, n, *, loops):
    s = pir.sram(pir.i32, 64)
    s[:] = 0
    for j in pir.static(range(loops)):
        for i in range(n):
            s[a[i]] += j
    a[:] = s


@pir.kernel
def slices(a, n, *, loops):
    s = pir.sram(pir.i32, loops, 64)
    for j in pir.static(range(loops)):
        for i in pir.range(n, par=16):
            s[j, i] = a[i] + j
    a[:] = s[n, :]


@pir.kernel
def fifo(a, n, *, loops):
    q = pir.fifo(pir.i32, 64)
    for j in pir.static(range(loops // 2)):
        for i in range(n):
            q.put(a[i] + j)
        for i in range(n):
            a[i] = q.get()


KERNELS = [scratchpad, dram_array, in_outer_loop, fresh_tile, back_and_forth, readers, scatters]
KERNELS += [slices, fifo]


def seconds(kernel: Any, loops: int) -> float:
    config, times = pir.Config(arch="large", net="p2p"), []
    for _ in range(3):
        started = time.process_time()
        pir.compile(kernel, np.zeros(64, np.int32), 64, loops=loops, config=config)
        times.append(time.process_time() - started)
    return min(times)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--loops", type=int, default=30, help="the smaller number of loops")
    few = parser.parse_args().loops
    print(f"{'kernel':16}{few:>8}{4 * few:>8}   ratio")
    ratios = []
    for kernel in KERNELS:
        short, long = seconds(kernel, few), seconds(kernel, 4 * few)
        ratios.append(long / short)
        print(f"{kernel.__name__:16}{short:8.2f}{long:8.2f}{ratios[-1]:8.1f}", flush=True)
    return int(max(ratios) > LIMIT)


if __name__ == "__main__":
    sys.exit(main())
