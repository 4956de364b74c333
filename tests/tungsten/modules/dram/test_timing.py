"""How long DRAM takes, against figures worked out from its data sheet."""

import itertools
import random
import subprocess
import sys
from typing import NamedTuple

import numpy as np
import pytest
from msgspec.structs import replace

from tests.conftest import ROOT
from tests.tungsten.modules.dram.bench import REFERENCE, Request, Script, run, stream
from tungsten.arch_file import load_arch
from tungsten.module import Module
from tungsten.modules.dram.address_map import AddressMap
from tungsten.modules.dram.burst import Burst
from tungsten.modules.dram.controller import Controller

BENCHMARK = ROOT / "benchmarks" / "dram.py"
TIMING = REFERENCE.dram.device.timing


def zeros(words):
    return np.zeros(words, np.uint32)


def located(address_map, block, write=False):
    burst = Burst(Module("port"), 0, write)
    burst.block = block
    address_map.locate(burst)
    return burst


class Command(NamedTuple):
    clock: int
    kind: str
    bank: int


def commands_for(dram, blocks_and_writes):
    """The commands that a controller issues, as seen in the rows of its banks."""
    controller, address_map = Controller(dram.device), AddressMap(dram)
    for block, write in blocks_and_writes:
        controller.submit(located(address_map, block, write), 0)
    commands, banks = [], controller.banks.banks
    while controller.reads.size or controller.writes.size or controller.busy_count:
        clock, rows = controller.due, [bank.row for bank in banks]
        served = controller.tick()
        if served is not None:
            assert rows[served.bank] == served.row
            commands.append(Command(clock, "write" if served.write else "read", served.bank))
        for number, (bank, row) in enumerate(zip(banks, rows, strict=True)):
            if bank.row != row:
                assert min(bank.row, row) < 0
                commands.append(Command(clock, "close" if bank.row < 0 else "open", number))
    return commands


def least_gap(device, first, second):
    """JEDEC's rules, between two commands."""
    t, burst = device.timing, device.burst_clocks
    bank = first.bank == second.bank
    group = first.bank // device.banks_per_group == second.bank // device.banks_per_group
    banks = device.banks_per_group * device.bank_groups
    rank = first.bank // banks == second.bank // banks
    column = max(burst, t.tccd_l if group else t.tccd_s)
    gaps = {
        ("open", "open"): rank * (t.trrd_l if group else t.trrd_s),
        ("open", "read"): bank * t.trcd,
        ("open", "write"): bank * t.trcd,
        ("open", "close"): bank * t.tras,
        ("close", "open"): bank * t.trp,
        ("read", "close"): bank * t.trtp,
        ("write", "close"): bank * (t.cwl + burst + t.twr),
        ("read", "read"): column if rank else burst + t.trtrs,
        ("write", "write"): column if rank else burst,
        ("read", "write"): t.cl + burst - t.cwl + t.trtrs,
        ("write", "read"): t.cwl
        + burst
        + ((t.twtr_l if group else t.twtr_s) if rank else t.trtrs - t.cl),
    }
    on_two_buses = device.dual_command and len({first.kind, second.kind} & {"open", "close"}) == 1
    return max(gaps.get((first.kind, second.kind), 0), 0 if on_two_buses else 1)


@pytest.mark.parametrize(
    ("tech", "ranks"), [("DDR3", 2), ("DDR4", 1), ("DDR4-3200", 2), ("HBM2", 1)]
)
def test_no_command_breaks_a_timing_rule(tech, ranks):
    dram = load_arch(mem_tech=tech, mem_channels=1).dram
    device = replace(dram.device, ranks=ranks, timing=replace(dram.device.timing, trefi=0))
    rng = random.Random(tech)
    work = [(block, rng.random() < 0.3) for block in rng.sample(range(20_000), 600)]
    commands = commands_for(replace(dram, device=device), work)
    assert sum(command.kind in ("read", "write") for command in commands) == len(work)
    for position, first in enumerate(commands):
        for second in commands[position + 1 : position + 40]:
            assert second.clock - first.clock >= least_gap(device, first, second), (first, second)
    banks = device.banks_per_group * device.bank_groups
    for rank in range(ranks):
        opens = [c.clock for c in commands if c.kind == "open" and c.bank // banks == rank]
        assert min(b - a for a, b in zip(opens, opens[4:], strict=False)) >= device.timing.tfaw


@pytest.mark.parametrize("channels", [1, 3, 8])
def test_the_hashed_map_fills_every_row_exactly(channels):
    address_map = AddressMap(load_arch(mem_tech="HBM2", mem_channels=channels).dram)
    rows = 3 * 16 * channels
    bursts = [located(address_map, block) for block in range(rows * 32)]
    places = sorted((burst.channel, burst.bank, burst.row) for burst in bursts)
    assert [len(list(same)) for _, same in itertools.groupby(places)] == [32] * rows


@pytest.mark.parametrize("stride", [2**power for power in range(0, 19, 3)])
def test_no_stride_keeps_to_a_few_channels_or_groups(stride):
    address_map = AddressMap(REFERENCE.dram)
    bursts = [located(address_map, n * stride) for n in range(512)]
    assert len({(burst.channel, burst.bank // 4) for burst in bursts}) == 8 * 4


def test_unloaded_latency():
    """Into a closed row, and then into the same one. The rest is the crossbar and the queues."""
    arch = load_arch(mem_channels=1)
    address_map = AddressMap(arch.dram)
    bank = located(address_map, 0).bank
    neighbour = next(n for n in range(1, 9) if located(address_map, n).bank == bank)
    miss = run([Script([Request([0])])], zeros(256), arch).modules["mc0"]["latency"]
    assert miss == TIMING.trcd + TIMING.cl + 4 + arch.dram.latency + 2
    requests = [Request([0]), Request([16 * neighbour], after=((0, 1),))]
    mean = run([Script(requests)], zeros(256), arch).modules["mc0"]["latency"]
    assert 2 * mean - miss == miss - TIMING.trcd


@pytest.mark.parametrize("rounds", [1, 10**6])
def test_a_read_after_a_long_sleep_waits_for_the_refresh_in_progress(rounds):
    controller = Controller(REFERENCE.dram.device)
    refresh = rounds * TIMING.trefi
    controller.submit(located(AddressMap(REFERENCE.dram), 0), refresh + 100)
    while controller.tick() is None:
        pass
    assert controller.data_end == refresh + TIMING.trfc + TIMING.trcd + TIMING.cl + 4
    assert controller.banks.refreshes == rounds


def test_writes_do_not_starve_reads():
    flood = [stream(n << 16, 1500, write=True) for n in (1, 2, 3)]
    result = run([stream(0, 300), *flood], zeros(1 << 18), load_arch(mem_channels=1))
    assert result.modules["mc0"]["dram_wait"] < result.cycles / 4


@pytest.mark.compiled
@pytest.mark.parametrize(
    ("chip", "ports", "write"),
    [("reference", 2, False), ("reference", 8, False), ("reference", 4, True), ("tiny", 1, False)],
)
def test_streams_reach_nine_tenths_of_peak(chip, ports, write):
    scripts = [stream(port << 18, 24_000 // ports, write=write) for port in range(ports)]
    dram = run(scripts, zeros(1 << 21), load_arch(chip)).dram
    assert 0.9 < dram["gbps"] / dram["peak_gbps"] < 1 - TIMING.trfc / TIMING.trefi / 2


def test_a_short_write_cannot_beat_the_peak():
    dram = run([stream(port << 10, 16, write=True) for port in range(16)], zeros(1 << 14)).dram
    assert dram["write_bytes"] == 16 * 16 * 64
    assert dram["gbps"] < dram["peak_gbps"]


def test_the_chips_clock_changes_cycles_but_not_bandwidth():
    arch = load_arch("tiny")
    slow, fast = (
        run([stream(0, 1000)], zeros(16_000), replace(arch, clock_hz=hz)) for hz in (7e8, 2.1e9)
    )
    assert fast.cycles == pytest.approx(3 * slow.cycles, rel=0.01)
    assert fast.dram["gbps"] == pytest.approx(slow.dram["gbps"], rel=0.01)


def benchmark(tmp_path, lines):
    (tmp_path / "rows.csv").write_text("\n".join(lines))
    command = [sys.executable, BENCHMARK, tmp_path / "rows.csv"]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.mark.compiled
def test_agreement_with_dramsim3(tmp_path, shared):
    header, *rows = (shared / "reference" / "dram.csv").read_text().splitlines()
    result = benchmark(tmp_path, [header, *rows[2::4]])  # each pattern once, on some technology
    assert result.returncode == 0, result.stdout


def test_the_benchmark_fails_on_a_miss_and_refuses_a_bad_row(tmp_path):
    header = "tech,pattern,requests,gbps"
    assert benchmark(tmp_path, [header, "HBM2,stride_128,500,5.0"]).returncode == 1
    refused = benchmark(tmp_path, [header, "HBM2,seq_raed,500,5.0"])
    assert refused.returncode == 2
    assert "line 2" in refused.stderr and "Did you mean seq_read" in refused.stderr
