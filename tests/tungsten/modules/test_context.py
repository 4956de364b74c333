"""Counters, inputs, ops, carries, outputs and taps of one context."""

import pytest

from tests.tungsten.rig import Rig, loop, op, send, signed, take, words
from tungsten import netlist as nl


def carry(register, level, init, next):
    return nl.Carry(register=register, level=level, init=init, next=next)


@pytest.mark.parametrize(
    ("opcodes", "results", "stages"),
    [
        ([], [4, 9, 16], 1),
        (["fneg"], [-4, -9, -16], 6),
        (["sqrt"], [2, 3, 4], 6),
        (["sqrt", "fneg"], [-2, -3, -4], 12),
    ],
)
def test_outputs_leave_after_all_the_stages_and_cross_in_two_cycles(opcodes, results, stages):
    rig = Rig()
    out = rig.collect()
    ops = [op(opcode, f"x{n + 1}", f"x{n}") for n, opcode in enumerate(opcodes)]
    inputs = [take(rig.source(words([4, 9, 16])), 1, "x0")]
    rig.context(counters=[loop(3)], inputs=inputs, ops=ops, outputs=[send(out, 1, f"x{len(ops)}")])
    rig.run()
    rig[out].check(words(results))
    assert rig[out].cycles == [2 + stages + 2 + n for n in range(3)]


@pytest.mark.parametrize(
    "bounds",
    [(0, 5, 1), (3, 3, 1), (5, 0, 1), (7, -4, -3), (-5, 6, 4), (-(2**31), 2**31 - 1, 2**30)],
)
def test_a_counter_is_pythons_range(bounds):
    rig = Rig()
    out, end = rig.collect(), rig.collect()
    inputs = [take(rig.source([value]), 0, name) for name, value in zip("abc", bounds, strict=True)]
    counter = loop("b", "i", start="a", step="c")
    rig.context(counters=[counter], inputs=inputs, outputs=[send(out, 1, "i"), send(end, 0)])
    rig.run()
    assert signed(rig[out].elements) == list(range(*bounds))
    rig[end].check([1])
    assert rig.modules["context"]["firings"] == max(1, len(range(*bounds)))


@pytest.mark.parametrize("fields", [{"step": 0}, {"enable": 0}, {"skip": 4}])
def test_other_ways_for_a_loop_to_be_empty(fields):
    rig = Rig()
    out, end = rig.collect(), rig.collect()
    rig.context(counters=[loop(4, **fields)], outputs=[send(out, 1), send(end, 0)])
    rig.run()
    assert (rig[out].elements, rig[end].elements) == ([], [1])


def test_skip_and_stride_deal_out_vectors_and_the_tail_is_masked():
    rig = Rig()
    out, first = rig.collect(lanes=4), rig.collect()
    counter = loop(30, "i", lanes=4, step=2, skip=4, stride=8, first="f")
    rig.context(counters=[counter], outputs=[send(out, 1, "i"), send(first, 1, "f")])
    rig.run()
    rig[out].check([[8, 10, 12, 14], [24, 26, 28, 30]])
    assert rig[out].masks == [0b1111, 0b0111]
    rig[first].check([8, 24])


def test_an_empty_loop_gives_its_initial_value_and_no_lane_stays_masked():
    rig = Rig()
    out = rig.collect()
    rig.context(
        counters=[loop(4, "t"), loop("n", "i", lanes=4)],
        inputs=[take(rig.source([3, 0, 9, 4]), 1, "n")],
        ops=[op("iadd", "x", "i", "t"), op("reduce_iadd", "r", "x"), op("iadd", "m", "s", "r")],
        carries=[carry("s", 2, 100, "m")],
        outputs=[send(out, 1, "s")],
    )
    rig.run()
    rig[out].check([100 + sum(i + t for i in range(n)) for t, n in enumerate([3, 0, 9, 4])])
    assert rig.modules["context"]["loops"][1] == {"entries": 4, "iterations": 5}


def test_ops_on_outer_values_are_redone_when_those_change():
    rig = Rig()
    out = rig.collect(lanes=2)
    ops = [op("imul", "a", "i", 100), op("imad", "b", "j", 10, "a"), op("iadd", "c", "b", "k")]
    counters = [loop(3, "i"), loop("i", "j"), loop(4, "k", lanes=2)]
    rig.context(counters=counters, ops=ops, outputs=[send(out, 3, "c")])
    rig.run()
    starts = [100 * i + 10 * j + k for i in range(3) for j in range(i) for k in (0, 2)]
    rig[out].check([[start, start + 1] for start in starts])


def test_carries_change_at_once():
    rig = Rig()
    out = rig.collect()
    carries = [carry("b", 1, 1, "sum"), carry("a", 1, 0, "b")]
    ops = [op("iadd", "sum", "a", "b")]
    rig.context(counters=[loop(7)], ops=ops, carries=carries, outputs=[send(out, 1, "a")])
    rig.run()
    rig[out].check([0, 1, 1, 2, 3, 5, 8])


def test_a_carry_paces_the_loop_from_its_first_use():
    rig = Rig()
    ops = [op("mov", "x", "i"), op("imul", "y", "s", 3), op("mov", "z", "y")]
    ops += [op("iadd", "m", "z", "x"), op("mov", "later", "m")]
    outputs = [send(rig.finish(), 0, "s")]
    rig.context(counters=[loop(4, "i")], ops=ops, carries=[carry("s", 1, 1, "m")], outputs=outputs)
    assert rig.run().results == [((3 * 3 + 1) * 3 + 2) * 3 + 3]
    state = rig.modules["context"]
    assert (state["first"], state["last"], state["waits"]["carry"]) == (0, 9, 6)


def test_a_while_loop_ends_in_an_extra_firing():
    rig = Rig()
    rig.context(
        counters=[loop(None, proceed="go")],
        ops=[op("imul", "m", "x", 2), op("ilt", "again", "m", 100)],
        carries=[carry("x", 1, 1, "m"), carry("go", 1, 1, "again")],
        outputs=[send(rig.finish(), 0, "x")],
    )
    assert rig.run().results == [128]
    assert (rig.modules["context"]["firings"], rig.modules["context"]["last"]) == (8, 14)


def test_a_carried_input_is_taken_after_each_iteration():
    rig = Rig()
    back, out = rig.link(), rig.collect()
    rig.context(
        counters=[loop(3), loop("n")],
        inputs=[take(rig.source([2, 0, 3]), 1, "n"), take(back, 2, "x", init="n")],
        ops=[op("imul", "y", "x", 10)],
        outputs=[send(back, 2, "y"), send(out, 1, "x")],
    )
    rig.run()
    rig[out].check([200, 0, 3000])
    assert rig.modules[f"go{back}"]["nelem"] == 0


def test_disabled_inputs_and_outputs_neither_move_nor_wait():
    rig = Rig()
    out, never = rig.collect(), rig.collect(depth=1, interval=1000)
    inputs = [take(rig.source([7, 8]), 1, "x", enable="c")]
    inputs.append(take(rig.source([0, 1, 0, 0, 0, 1]), 1, "c"))
    outputs = [send(out, 1, "x"), send(never, 1, "x", enable="c")]
    rig.context(counters=[loop(6)], inputs=inputs, outputs=outputs)
    rig.run()
    rig[out].check([0, 7, 0, 0, 0, 8])
    rig[never].check([7, 8])
    assert rig.modules["context"]["last"] == 7


def test_an_outer_output_enabled_by_a_carry_waits_for_room():
    rig = Rig()
    out = rig.collect(depth=1, interval=20)
    rig.context(
        counters=[loop(9, "t"), loop(1)],
        carries=[carry("ran", 2, 0, 1)],
        outputs=[send(out, 1, "t", enable="ran")],
    )
    rig.run()
    rig[out].check(list(range(9)))


def test_a_scalar_is_broadcast_to_a_vector_link():
    rig = Rig()
    inner, outer = rig.collect(lanes=4), rig.collect(lanes=4)
    outputs = [send(inner, 2, "t"), send(outer, 1, 9)]
    rig.context(counters=[loop(2, "t"), loop(3, lanes=4)], outputs=outputs)
    rig.run()
    rig[inner].check([[0] * 4, [1] * 4])
    rig[outer].check([[9] * 4] * 2)
    assert (rig[inner].masks, rig[outer].masks) == ([7, 7], [15, 15])


def test_a_wait_is_charged_to_what_came_last():
    rig = Rig()
    quick, slow = rig.source(range(5), interval=3), rig.source(range(5), interval=10)
    rig.context(counters=[loop(5)], inputs=[take(slow, 1), take(quick, 1)])
    rig.run()
    state = rig.modules["context"]
    assert state["waits"]["input"] == {str(slow.link): 2 + 4 * 9, str(quick.link): 0}
    assert state["finished"] and state["blocked"] is None


def test_records_are_in_program_order_and_count_what_they_drop():
    rig = Rig()
    taps = [
        nl.Tap(kind="record", site=0, level=1, values=["t"], order=[0, 0]),
        nl.Tap(
            kind="record",
            site=1,
            level=2,
            values=["t", "i"],
            enable="odd",
            order=[0, 1, 0],
            limit=3,
        ),
    ]
    counters = [loop(2, "t"), loop(6, "i", lanes=4)]
    rig.context(counters=counters, ops=[op("and", "odd", "i", 1)], taps=taps)
    outcome = rig.run()
    assert [entry.words for entry in outcome.taps] == [(0,), (0, 1), (0, 3), (0, 5), (1,)]
    assert [entry.cycle for entry in outcome.taps] == [1, 0, 0, 1, 3]
    assert outcome.taps[3].order == (0, 0, 1, 5, 0)
    assert outcome.dropped == {(1, 1, 0): 3}


@pytest.mark.parametrize(
    ("tap", "seen"),
    [
        ({"kind": "bounds", "values": ["i"], "limit": 6}, (6,)),
        ({"kind": "bounds", "values": ["f"], "limit": 6, "dense": True}, (6,)),
        ({"kind": "bounds", "values": ["down"], "limit": 9}, (2**32 - 1,)),
        ({"kind": "assert", "values": ["down", "i"]}, (0, 5)),
    ],
)
def test_a_failed_check_stops_the_run_at_its_first_lane(tap, seen):
    rig = Rig()
    counter = loop(100, "i", lanes=4, first="f")
    taps = [nl.Tap(site=3, level=1, **tap)]
    rig.context(counters=[counter], ops=[op("isub", "down", 5, "i")], taps=taps)
    outcome = rig.run()
    assert (outcome.status, outcome.cycle) == ("error", 2)
    assert (outcome.failure.site, outcome.failure.cycle, outcome.failure.words) == (3, 1, seen)


def test_of_two_failures_in_a_cycle_the_earlier_statement_is_chosen():
    rig = Rig()
    for site in (1, 0):
        tap = nl.Tap(kind="assert", site=site, level=0, values=[0], order=[site])
        rig.context(f"check{site}", taps=[tap])
    assert rig.run().failure.site == 0


def test_lanes_that_are_off_are_not_checked():
    rig = Rig()
    tap = nl.Tap(kind="bounds", site=0, level=1, values=["i"], limit=6)
    rig.context(counters=[loop(6, "i", lanes=4)], taps=[tap], outputs=[send(rig.finish(), 0)])
    assert rig.run().status == "done"
