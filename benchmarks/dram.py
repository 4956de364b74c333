"""Compares the DRAM model with DRAMsim3: python benchmarks/dram.py FILE

FILE is a CSV with the columns tech, pattern, requests, gbps and avg_read_latency_ns. Each row's
requests go to the address map, controller and banks that a channel of any chip has, with the
timings of `configs/memory/` and DRAMsim3's ranks, mapping and write policy. Exits 1 unless
bandwidth is within 5% on average and 15% on every row, and unloaded latency within 10%.
"""

import argparse
import csv
import re
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from msgspec.structs import replace

from tungsten.arch import BURST_BYTES, DramSpec
from tungsten.arch_file import load_arch
from tungsten.formats import values
from tungsten.formats.files import FileError, read_text
from tungsten.module import Module
from tungsten.modules.dram.address_map import AddressMap
from tungsten.modules.dram.burst import Burst
from tungsten.modules.dram.controller import Controller

MEAN_LIMIT, ROW_LIMIT, LATENCY_LIMIT = 0.05, 0.15, 0.10
MIB = 1 << 20
UNLOADED = "unloaded_latency"
TECHS = {"DDR3-1600": "DDR3", "DDR4-2400": "DDR4-2400", "DDR4-3200": "DDR4-3200", "HBM2": "HBM2"}

Pattern = Callable[[int], tuple[int, bool]]  # request i's byte address, and whether it writes


class Row(NamedTuple):
    tech: str
    pattern: str
    requests: int
    gbps: float
    latency_ns: float | None


class Measured(NamedTuple):
    gbps: float
    latency_ns: float | None
    row_hit_rate: float


def random_address(i: int) -> int:
    """From output i of SplitMix64, seeded with 0."""
    z = (i + 1) * 0x9E3779B97F4A7C15 % 2**64
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    z = (z ^ z >> 27) * 0x94D049BB133111EB % 2**64
    return BURST_BYTES * ((z ^ z >> 31) >> 42)


def tile_address(i: int) -> int:
    tile = i // 256
    return 16384 * (64 * (tile // 64) + i // 4 % 64) + 256 * (tile % 64) + 64 * (i % 4)


PATTERNS: dict[str, Pattern] = {
    "seq_read": lambda i: (64 * i, False),
    "seq_write": lambda i: (64 * i, True),
    "copy": lambda i: (i % 2 * 512 * MIB + 64 * (i // 2), i % 2 == 1),
    "random_read": lambda i: (random_address(i), False),
    "random_2r1w": lambda i: (random_address(i), i % 3 == 2),
    "tile_read": lambda i: (tile_address(i), False),
    UNLOADED: lambda i: (random_address(i), False),
}


def pattern_named(name: str) -> Pattern:
    if match := re.fullmatch(r"(streams|stride)_([1-9]\d*)", name):
        size = int(match[2])
        if match[1] == "streams":
            return lambda i: (i % size * 128 * MIB + 64 * (i // size), False)
        return lambda i: (i * size % (1024 * MIB), False)
    return PATTERNS[values.parse_choice(name, [*PATTERNS, "streams_8", "stride_256"])]


def as_in_dramsim3(tech: str) -> DramSpec:
    """One channel of a shipped technology, set up as the reference runs were."""
    dram = load_arch(mem_tech=TECHS[tech], mem_channels=1).dram
    assert dram.device is not None
    banks = ("bank", "bank_group") if tech == "HBM2" else ("bank_group", "bank")
    device = replace(
        dram.device,
        ranks=1 if tech == "HBM2" else 2,
        mapping=("channel", "column", *banks, "rank", "row"),
        hashed=False,
        read_queue=32,
        write_queue=32,
        bank_queue=8,
        oldest_first=False,
        row_hit_cap=4,
        idle_writes=8,
        write_timeout=10**12,
    )
    if tech == "DDR3-1600":  # DRAMsim3's file misspells tREFI, and so gets the default
        device = replace(device, timing=replace(device.timing, trefi=7800))
    return replace(dram, device=device)


def measure(dram: DramSpec, name: str, requests: int) -> Measured:
    """Offers the requests in order, as many in a clock as the queues accept."""
    device = dram.device
    assert device is not None
    controller, address_map, driver = Controller(device), AddressMap(dram), Module("driver")
    offers: Iterator[tuple[int, bool]] = map(pattern_named(name), range(requests))
    offer = next(offers, None)
    spare: dict[bool, list[Burst]] = {False: [], True: []}
    at_once = 1 if name == UNLOADED else requests
    clock = end = waiting = served = commands = reads = read_clocks = 0
    while True:
        while offer is not None and waiting < at_once and controller.has_room(offer[1]):
            address, write = offer
            burst = spare[write].pop() if spare[write] else Burst(driver, 0, write)
            burst.block = address // BURST_BYTES
            address_map.locate(burst)
            controller.submit(burst, clock)
            waiting += 1
            offer = next(offers, None)
        if controller.due >= device.write_timeout:  # a last few writes may stay in the queue
            break
        clock = controller.due + 1
        done = controller.tick()
        commands += done is not None
        while done is not None:
            waiting -= 1
            served += 1
            end = max(end, clock if done.write else controller.data_end)
            if not done.write:
                reads += 1
                read_clocks += controller.data_end - done.submitted
            if name == UNLOADED:
                clock = controller.data_end + 1
            spare[done.write].append(done)
            done = done.follower
    return Measured(
        served * BURST_BYTES / (max(1, end) * device.tck_ns),
        read_clocks * device.tck_ns / reads if reads else None,
        controller.row_hits / max(1, commands),
    )


def parse_row(cells: dict[str, str]) -> Row:
    for column in ("tech", "pattern", "requests", "gbps"):
        if not cells.get(column):
            raise ValueError(f"no value for {column}")
    pattern, latency = values.fold(cells["pattern"]), cells.get("avg_read_latency_ns")
    pattern_named(pattern)
    row = Row(
        values.parse_choice(cells["tech"], TECHS),
        pattern,
        values.parse_int(cells["requests"]),
        values.parse_float(cells["gbps"]),
        values.parse_float(latency) if latency else None,
    )
    if row.requests < 1 or row.gbps <= 0 or (pattern == UNLOADED and (row.latency_ns or 0) <= 0):
        raise ValueError("requests, gbps and an unloaded latency must be above 0")
    return row


def read_rows(path: Path) -> list[Row]:
    lines = read_text(path).splitlines()
    heading = next((line for line in lines if "gbps" in line.lower()), ",")
    delimiter = csv.Sniffer().sniff(heading, ",;\t").delimiter
    header: list[str] = []
    rows = []
    for line, cells in enumerate(csv.reader(lines, delimiter=delimiter), 1):
        if not header:
            header = list(map(values.fold, cells)) if "tech" in map(values.fold, cells) else []
        elif any(map(str.strip, cells)):
            try:
                rows.append(parse_row(dict(zip(header, map(str.strip, cells), strict=False))))
            except ValueError as error:
                raise ValueError(f"line {line}: a cell {error}") from None
    if not rows:
        raise ValueError("no rows under a header with tech, pattern, requests and gbps")
    return rows


def compare(rows: list[Row]) -> bool:
    print(f"{'':28}{'GB/s':>24}{'read latency, ns':>26}{'row hits':>10}")
    print(f"{'tech':10}{'pattern':18}{'theirs':>8}{'ours':>8}{'error':>8}", end="")
    print(f"{'theirs':>10}{'ours':>8}{'error':>8}{'ours':>10}")
    errors, latency_errors = [], []
    for row in rows:
        ours = measure(as_in_dramsim3(row.tech), row.pattern, row.requests)
        error = ours.gbps / row.gbps - 1
        errors.append(abs(error))
        latency = ""
        if row.latency_ns and ours.latency_ns:
            latency_error = ours.latency_ns / row.latency_ns - 1
            latency = f"{row.latency_ns:10.1f}{ours.latency_ns:8.1f}{latency_error:+8.1%}"
            if row.pattern == UNLOADED:
                latency_errors.append(abs(latency_error))
        print(
            f"{row.tech:10}{row.pattern:18}{row.gbps:8.3f}{ours.gbps:8.3f}{error:+8.1%}"
            f"{latency:26}{ours.row_hit_rate:10.3f}",
            flush=True,
        )
    checks = [
        ("mean bandwidth error", sum(errors) / len(errors), MEAN_LIMIT),
        ("worst bandwidth error", max(errors), ROW_LIMIT),
    ]
    if latency_errors:
        checks.append(("worst unloaded latency error", max(latency_errors), LATENCY_LIMIT))
    for what, error, limit in checks:
        print(f"{what}: {error:.2%} (limit {limit:.0%}) {'ok' if error <= limit else 'MISSED'}")
    return all(error <= limit for _, error, limit in checks)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    path = parser.parse_args().file
    try:
        rows = read_rows(path)
    except FileError as error:
        parser.error(str(error))
    except (ValueError, csv.Error) as error:
        parser.error(f"{path}: {error}")
    return 0 if compare(rows) else 1


if __name__ == "__main__":
    sys.exit(main())
