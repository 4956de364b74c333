"""The memory system and architecture files, as a compiled kernel meets them."""

import numpy as np
import pytest

import pir


@pir.kernel
def tiled_sum(a, n, *, copies):
    total = pir.i32(0)
    for i in pir.range(0, n, 512, par=copies):
        tile = pir.sram(pir.i32, 512)
        tile[:] = a[i : i + 512]
        for j in pir.range(512, par=16):
            total += tile[j]
    return total


@pir.kernel
def read_then_flood(a):
    first = a[0]
    for i in range(200):
        a[0] = i
    return first, a[0]


def summed(words, copies, **options):
    a = np.arange(words, dtype=np.int32) % 1000
    run = pir.simulate(tiled_sum, a, words, copies=copies, config=pir.Config(net="p2p", **options))
    assert run.value == a.sum()
    return run


@pytest.mark.compiled
@pytest.mark.parametrize(
    ("options", "copies"),
    [
        ({"arch": "reference"}, 4),
        ({"arch": "plasticine"}, 2),
        ({"arch": "tiny"}, 1),
        ({"mem_tech": "DDR3"}, 4),
        ({"mem_tech": "HBM2"}, 8),
    ],
)
def test_a_wide_streaming_read_reaches_nine_tenths_of_peak(options, copies):
    dram = summed(1 << 19, copies, **options).state["dram"]
    assert dram["read_bytes"] == 4 << 19
    assert 0.9 < dram["gbps"] / dram["peak_gbps"] < 1


def test_a_long_latency_is_no_deadlock(tmp_path):
    (tmp_path / "far.yaml").write_text("extends: tiny\ndram:\n  latency: 2e5\n")
    assert 200_000 < summed(1024, 1, arch=str(tmp_path / "far.yaml")).cycles < 201_000


@pytest.mark.parametrize("tech", ["DDR4", "ideal"])
def test_a_flood_of_writes_stays_between_two_reads(tech):
    a = np.full(16, -7, np.int32)
    config = pir.Config(net="p2p", mem_tech=tech, jitter=1)
    assert pir.simulate(read_then_flood, a, config=config).value == (-7, 199)


def test_a_mistake_in_a_chip_is_a_config_error_at_its_line(tmp_path):
    (tmp_path / "typo.yaml").write_text("extends: tiny\ncolls: 6\n")
    with pytest.raises(pir.ConfigError, match=r"typo.yaml:2: .*Did you mean cols"):
        summed(512, 1, arch=str(tmp_path / "typo.yaml"))
