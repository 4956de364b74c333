"""What requests do to memory, and what they get back."""

import random

import numpy as np
import pytest
from msgspec.structs import replace

from tests.tungsten.modules.dram.bench import REFERENCE, Request, Script, run, stream
from tungsten.arch_file import load_arch

IDEAL = load_arch(mem_tech="ideal")
CRAMPED = replace(load_arch(mem_tech="DDR3", mem_channels=3), mc_buffer=16, clock_hz=7e8)
ARCHES = [REFERENCE, IDEAL, CRAMPED, load_arch(mem_tech="HBM2", mem_channels=1)]


def numbered(words):
    return np.arange(words, dtype=np.uint32)


def random_scripts(rng, image):
    """Ports that take turns in rounds, and the replies and final image that this order implies."""
    dtype, expected = image.dtype, image.copy()
    scripts = [
        Script([], write, rng.choice([1, 4, 16]), dense, dtype.itemsize, dtype.kind == "i")
        for write in (False, True)
        for dense in (False, True)
    ]
    replies = [[] for _ in scripts]
    for _ in range(30):
        number = rng.randrange(len(scripts))
        script = scripts[number]
        after = tuple(
            (n, len(other.requests))
            for n, other in enumerate(scripts)
            if n != number and other.requests and (other.write or script.write)
        )
        for _ in range(rng.randint(1, 6)):
            first = rng.randrange(-8, image.size + 8)
            addresses = [
                first + lane if script.dense or rng.random() < 0.5 else rng.randrange(image.size)
                for lane in range(script.lanes)
            ]
            mask = rng.choice([0, 0xFFFF, 0xFFFF, rng.getrandbits(16)])
            data = [rng.getrandbits(32) for _ in addresses]
            reply = [0] * script.lanes
            for lane, address in enumerate(addresses):
                if mask >> lane & 1 and 0 <= address < image.size:
                    reply[lane] = int(expected[address]) % 2**32
                    if script.write:
                        expected[address] = np.uint32(data[lane]).astype(dtype)
            sent = addresses[:1] if script.dense else addresses
            script.requests.append(Request(sent, mask, data, after))
            replies[number].append([1] if script.write else reply)
    return scripts, replies, expected


@pytest.mark.parametrize("seed", range(40))
def test_random_requests_act_in_the_order_that_replies_give_them(seed):
    rng = random.Random(seed)
    dtype = ["i1", "u1", "i2", "u2", "u4"][seed % 5]
    image = np.random.default_rng(seed).integers(0, 2**32, rng.choice([37, 150, 999])).astype(dtype)
    scripts, replies, expected = random_scripts(rng, image)
    arch, start = ARCHES[seed % len(ARCHES)], image.copy()
    result = run(scripts, image, arch)
    assert result.replies == replies
    assert (image == expected).all()
    assert run(scripts, start.copy(), arch, "simpy", backward=True) == result
    assert run(scripts, start, arch, jitter=seed).replies == replies


@pytest.mark.parametrize("offset", [0, 1, 15])
@pytest.mark.parametrize("length", [1, 15, 17])
def test_an_unaligned_write_leaves_its_neighbours(offset, length):
    image = np.full(64, 0xDEAD, np.uint32)
    mask = (1 << length) - 1
    requests = [Request([offset + at], mask >> at & 0xFFFF, [7] * 16) for at in (0, 16)]
    run([Script(requests, write=True)], image)
    assert image.tolist() == [0xDEAD] * offset + [7] * length + [0xDEAD] * (64 - offset - length)


def test_the_highest_lane_wins_a_scatter():
    image = np.zeros(64, np.uint32)
    run([Script([Request([3, 40, 3, 40], data=[1, 2, 3, 4])], True, 4, dense=False)], image)
    assert (image[3], image[40]) == (3, 4)


def test_two_ports_read_one_burst_a_hundred_times():
    script = Script([Request([16])] * 100)
    result = run([script, script], numbered(64))
    assert result.replies == [[list(range(16, 32))] * 100] * 2
    assert result.dram["read_bytes"] == 64


@pytest.mark.parametrize("arch", ARCHES)
def test_a_flood_of_writes_does_not_pass_an_earlier_read(arch):
    flood = [Request([0], data=[value] * 16) for value in range(100, 400)]
    image = numbered(16)
    result = run([Script([Request([0])]), Script(flood, write=True)], image, arch)
    assert result.replies[0] == [list(range(16))]
    assert image.tolist() == [399] * 16


@pytest.mark.parametrize("arch", ARCHES[:2])
def test_a_read_does_not_join_one_that_missed_a_write(arch):
    """The port still holds the old burst when it is asked again."""
    early, late = [Request([0])] * 3, [Request([0], after=((1, 1),))]
    write = Request([0], data=[9], after=((0, 3),))
    scripts = [Script(early + late, lanes=1, pause=50), Script([write], True, lanes=1)]
    assert run(scripts, numbered(16), arch).replies[0] == [[0]] * 3 + [[9]]


@pytest.mark.parametrize("write", [False, True])
@pytest.mark.parametrize(("lanes", "start", "bursts"), [(1, 0, 50), (1, 5, 51), (16, 3, 801)])
def test_sequential_requests_share_bursts_at_a_request_a_cycle(write, lanes, start, bursts):
    result = run([stream(start, 800, lanes, write)], numbered(13000))
    assert result.dram["read_bytes"] + result.dram["write_bytes"] == 64 * bursts
    assert result.dram["useful_bytes"] == 800 * lanes * 4
    assert result.cycles < 800 + 100


def test_a_slow_reader_still_fetches_each_burst_once():
    result = run([stream(0, 160, lanes=1, pause=20)], numbered(160), CRAMPED)
    assert result.dram["read_bytes"] == 640


def test_a_gather_takes_a_cycle_for_each_burst():
    requests = [Request([256 * n + 16 * lane for lane in range(16)]) for n in range(20)]
    result = run([Script(requests, dense=False)], numbered(5120), IDEAL)
    assert 320 < result.cycles < 330


@pytest.mark.parametrize("write", [False, True])
def test_an_empty_request_is_answered_without_dram(write):
    result = run([Script([Request([0], mask=0)], write)], numbered(16))
    assert result.cycles == 6  # two links, and a cycle in the MC
    assert result.dram["read_bytes"] == result.dram["write_bytes"] == 0


def test_a_partly_filled_write_goes_out_by_itself():
    requests = [Request([n], data=[5], after=((0, n),) if n else ()) for n in range(10)]
    image = numbered(16)
    result = run([Script(requests, write=True, lanes=1)], image)
    assert image.tolist() == [5] * 10 + list(range(10, 16))
    assert result.cycles < 10 * 35


def test_a_latency_of_200000_cycles_is_only_slow():
    arch = replace(REFERENCE, dram=replace(REFERENCE.dram, latency=200_000))
    result = run([Script([Request([0]), Request([16], after=((0, 1),))])], numbered(32), arch)
    assert result.replies[0][1] == list(range(16, 32))
    assert 400_000 < result.modules["mc0"]["dram_wait"] < result.cycles < 401_000
    assert sum(module["active"] for module in result.modules.values()) == 6


def test_every_cycle_of_a_port_is_work_or_a_wait_with_a_cause():
    """One port waits for a slow reader, one for its first request, and one for DRAM."""
    late = Script([Request([0], after=((0, 100),))])
    chase = Script([Request([4096 + 16 * n], after=((2, n),) if n else ()) for n in range(50)])
    result = run([stream(0, 100, pause=19), late, chase], numbered(5000))
    for name, cause in [("mc0", "output"), ("mc1", "input"), ("mc2", "dram")]:
        port = result.modules[name]
        waits = {k: v if k == "dram" else sum(v.values()) for k, v in port["waits"].items()}
        assert sum(waits.values()) == port["inactive"]
        assert max(waits, key=waits.get) == cause
