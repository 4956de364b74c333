"""Scratchpads, banks, queues, requests and merges."""

import pytest

from tests.tungsten.rig import Rig, loop, op, send, take
from tungsten import netlist as nl


def table_rig():
    rig = Rig()
    rig.unit.tables.append(nl.Table(base=0, words=[1000 + n for n in range(512)]))
    return rig


def reader(rig, name, stride, count, **access):
    out = rig.collect(lanes=16)
    rig.context(
        name,
        counters=[loop(count), loop(16, "i", lanes=16)],
        ops=[op("imul", "a", "i", stride)],
        access=nl.Access(kind="read", address="a", data="x", lanes=16, size=512, **access),
        outputs=[send(out, 2, "x")],
    )
    return out


@pytest.mark.parametrize(("stride", "cycles"), [(1, 1), (0, 1), (17, 1), (2, 2), (8, 8), (16, 16)])
def test_lanes_that_want_different_words_of_a_bank_take_turns(stride, cycles):
    rig = table_rig()
    out = reader(rig, "read", stride, 3)
    rig.run()
    rig[out].check([[1000 + stride * lane for lane in range(16)]] * 3)
    assert rig[out].cycles == [9 + cycles * n for n in (1, 2, 3)]
    assert rig.modules["read"]["waits"]["bank"] == 2 * (cycles - 1)


@pytest.mark.parametrize("dense", [False, True])
def test_two_readers_share_the_banks_fairly(dense):
    rig = table_rig()
    first, second = (reader(rig, name, 1, 20, dense=dense) for name in ("first", "second"))
    rig.run()
    assert sorted(rig[first].cycles + rig[second].cycles) == list(range(10, 50))
    assert abs(rig[first].cycles[-1] - rig[second].cycles[-1]) <= 2


def test_a_read_and_a_write_do_not_conflict():
    rig = table_rig()
    reader(rig, "read", 1, 20)
    write = nl.Access(kind="write", data=5, lanes=16, dense=True, base=600, size=16)
    rig.context("write", counters=[loop(20)], access=write)
    rig.run()
    assert rig.modules["read"]["last"] == rig.modules["write"]["last"] == 19


@pytest.mark.parametrize("dense", [False, True])
def test_lanes_outside_the_memory_read_zero(dense):
    rig = table_rig()
    out = rig.collect(lanes=4)
    access = nl.Access(kind="read", address="i", data="x", lanes=4, dense=dense, base=9, size=4)
    counter = loop(6, "i", lanes=4, start=2**32 - 2)
    rig.context(counters=[counter], access=access, outputs=[send(out, 1, "x")])
    rig.run()
    rig[out].check([[0, 0, 1009, 1010], [1011, 1012, 0, 0]])


def test_the_highest_enabled_lane_wins_a_write():
    rig = Rig()
    token, out = rig.link(), rig.collect()
    rig.context(
        "write",
        counters=[loop(8, "i", lanes=8)],
        ops=[op("and", "a", "i", 1), op("ilt", "low", "i", 5)],
        access=nl.Access(kind="write", address="a", data="i", enable="low", lanes=8, size=2),
        outputs=[send(token, 0)],
    )
    read = nl.Access(kind="read", address="i", data="x", size=2)
    inputs, outputs = [take(token, 0)], [send(out, 1, "x")]
    rig.context("read", counters=[loop(2, "i")], inputs=inputs, access=read, outputs=outputs)
    rig.run()
    rig[out].check([4, 3])


def test_buffers_rotate_even_when_an_iteration_accesses_nothing():
    rig = table_rig()
    out = rig.collect()
    rig.context(
        counters=[loop(5), loop("n")],
        inputs=[take(rig.source([1, 0, 2, 1, 1]), 1, "n")],
        access=nl.Access(kind="read", data="x", size=10, buffers=3, buffer_level=1),
        outputs=[send(out, 2, "x")],
    )
    rig.run()
    rig[out].check([1000, 1020, 1020, 1000, 1010])


def test_a_queue_holds_exactly_its_depth():
    rig = Rig()
    rig.unit.queues.append(nl.Queue(name="q", base=0, depth=3))
    rig.context("put", counters=[loop(9, "i")], access=nl.Access(kind="push", data="i", queue=0))
    assert rig.run().status == "deadlock"
    assert rig.modules["put"]["firings"] == rig.modules["q"]["peak"] == 3
    assert rig.modules["put"]["blocked"] == {"kind": "full", "on": "q"}
    rig.run(depth_factor=3)
    assert rig.modules["put"]["finished"]


def test_peek_and_pop_wait_for_elements_unless_disabled():
    rig = Rig()
    rig.unit.queues.append(nl.Queue(name="q", base=0, depth=1))
    peeked, popped, token, credit = rig.collect(), rig.collect(), rig.link(), rig.link(initial=1)
    rig.context(
        "put",
        counters=[loop(2)],
        inputs=[take(rig.source([5, 6], interval=50), 1, "x")],
        access=nl.Access(kind="push", data="x", queue=0),
    )
    rig.context(
        "peek",
        counters=[loop(3)],
        inputs=[take(credit, 1)],
        access=nl.Access(kind="peek", data="x", queue=0),
        outputs=[send(peeked, 1, "x"), send(token, 1)],
    )
    rig.context(
        "pop",
        counters=[loop(3, "i")],
        inputs=[take(token, 1)],
        access=nl.Access(kind="pop", data="x", enable="i", queue=0),
        outputs=[send(popped, 1, "x"), send(credit, 1)],
    )
    rig.run()
    rig[peeked].check([5, 5, 6])
    rig[popped].check([0, 5, 6])
    assert rig.modules["peek"]["waits"]["empty"]["q"] > 30


def test_a_dense_request_keeps_its_mask_through_a_retiming_context():
    rig = Rig()
    first, out = rig.link(), rig.collect()
    request = nl.Access(
        kind="request", address="f", lanes=8, dense=True, base=70, size=19, link=first
    )
    rig.context("ask", counters=[loop(32, lanes=8, first="f")], access=request)
    rig.context(counters=[loop(None)], inputs=[take(first, 1, "a")], outputs=[send(out, 1, "a")])
    rig.run()
    rig[out].check([70, 78, 86, 94])
    assert rig[out].masks == [0xFF, 0xFF, 0b111, 0]


def merged_readers(rig, intervals, count):
    """Client n reads word 100 * n + i through one port; client 0 is scalar."""
    clients, replies = [], []
    for number, interval in enumerate(intervals):
        lanes = 4 if number else 1
        link, reply = rig.link(lanes=lanes), rig.collect(lanes, interval)
        access = nl.Access(
            kind="request", address="i", lanes=lanes, base=100 * number, size=99, link=link
        )
        rig.context(f"ask{number}", counters=[loop(count * lanes, "i", lanes)], access=access)
        clients.append(nl.Client(request=nl.Port(link=link), reply=reply))
        replies.append(reply)
    request, reply = rig.link(lanes=4), rig.link(lanes=4)
    merge = nl.Merge(name="merge", clients=clients, request=request, reply=nl.Port(link=reply))
    rig.unit.merges.append(merge)
    rig.context(
        "port",
        counters=[loop(None)],
        inputs=[take(request, 1, "a")],
        access=nl.Access(kind="read", address="a", data="x", lanes=4, masked=True, size=512),
        outputs=[send(reply, 1, "x")],
    )
    return replies


@pytest.mark.parametrize("jitter", [None, 1])
def test_a_merge_returns_each_reply_to_its_client(jitter):
    rig = table_rig()
    replies = merged_readers(rig, [1, 1, 1], 10)
    rig.run(jitter=jitter)
    rig[replies[0]].check([1000 + i for i in range(10)])
    for number in (1, 2):
        start = 1000 + 100 * number
        rig[replies[number]].check([list(range(i, i + 4)) for i in range(start, start + 40, 4)])
    if jitter is None:
        assert [rig[reply].cycles[0] for reply in replies] == [13, 14, 15]
        assert rig.modules["port"]["last"] - rig.modules["port"]["first"] == 29


def test_a_client_that_takes_no_replies_does_not_hold_up_the_others():
    rig = table_rig()
    stuck, free = merged_readers(rig, [5000, 1], 24)
    rig.run()
    assert len(rig[stuck].elements) == len(rig[free].elements) == 24
    assert rig[free].cycles[-1] < 100
