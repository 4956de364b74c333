import pytest

import pir
from tests.pir.passes.chip import agree, ints, zeros

CONFIGS = [{}, {"opt_level": 0}, {"fifo_depth": 1}, {"jitter": 2}]


@pir.kernel
def many_places(a, out, *, depth):
    q = pir.fifo(pir.i32, depth)

    def producer():
        for i in range(0, len(a), 4):
            for k in pir.static(range(4)):
                q.put(a[i + k])

    def pairs():
        for i in range(len(a) // 4):
            out[0, i] = q.peek() * 2 - q.get() + q.get() * q.get()
            if i >= 0:
                out[1, i] = q.get()

    def total():
        for i in range(len(a)):
            out[2, i // 4] += q.get()

    pir.parallel(producer, pairs, total)


@pytest.mark.parametrize("config", CONFIGS)
@pytest.mark.parametrize("depth", [1, 100])
def test_a_fifo_used_in_many_places_keeps_its_order(depth, config):
    agree(many_places, ints(24), zeros(3, 6), depth=depth, config=config)


@pir.kernel
def served(a, out):
    questions, answers = pir.fifo(pir.i32, 2), pir.fifo(pir.i32, 2)

    def server():
        history = pir.sram(pir.i32, len(a))
        count = 0
        while True:
            question = questions.get()
            assert count < len(a)
            history[count] = question
            answers.put(history[count // 2] + count)
            count += 1

    def client():
        last = 0
        for i in range(len(a)):
            questions.put(a[i] + last)
            last = out[i] = answers.get()

    pir.parallel(pir.task(server, daemon=True), client)


@pytest.mark.parametrize("config", CONFIGS)
def test_a_daemon_does_not_run_ahead_of_its_input(config):
    agree(served, ints(7), zeros(7), config=config)


@pir.kernel
def crossed():
    there, back = pir.fifo(pir.i32, 4), pir.fifo(pir.i32, 4)

    def left():
        back.get()
        there.put(1)

    def right():
        there.get()
        back.put(2)

    pir.parallel(left, right)


def test_a_put_waits_for_the_get_before_it():
    with pytest.raises(pir.Deadlock):
        pir.simulate(crossed)


@pir.kernel
def starved(a):
    there, back = pir.fifo(pir.i32, 4), pir.fifo(pir.i32, 4)

    def scribbler():
        notes = pir.sram(pir.i32, 4)
        count = 0
        while True:
            notes[count & 3] = count
            count += 1
            back.put(there.get())

    def client():
        there.put(1)
        a[0] = back.get() + back.get()

    pir.parallel(pir.task(scribbler, daemon=True), client)


def test_a_daemon_comes_to_rest_so_that_a_deadlock_is_found():
    with pytest.raises(pir.Deadlock):
        pir.simulate(starved, zeros(1), config=pir.Config(max_cycles=10_000))


@pir.kernel
def delay_line(x, y):
    samples, delayed = pir.fifo(pir.i32, 16), pir.fifo(pir.i32, 16)

    def source():
        for i in range(len(x)):
            samples.put(x[i])

    def delay():
        held = 0
        for _ in range(len(x)):
            delayed.put(held + 1)
            held = samples.get()

    def sink():
        for i in range(len(y)):
            y[i] = delayed.get()

    pir.parallel(source, delay, sink)


def test_a_task_that_puts_and_then_gets_streams_at_full_rate():
    run = agree(delay_line, ints(400), zeros(400), config={"fifo_depth": 32})
    assert run.cycles < 400 + 200
