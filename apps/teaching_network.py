"""Two tasks pass a number back and forth, so each round costs the distance between them twice."""

import numpy as np

import pir

ROUNDS = 200


@pir.kernel
def ping_pong(out, *, far):
    ping = pir.fifo(pir.i32, 2)
    pong = pir.fifo(pir.i32, 2)

    def serve():
        ball = 0
        for _ in range(ROUNDS):
            ping.put(ball)
            ball = pong.get()
        out[0] = ball

    def answer():
        for _ in range(ROUNDS):
            pong.put(ping.get() + 1)

    pir.parallel(pir.task(serve, at=(0, 0)), pir.task(answer, at=(9, 19) if far else (0, 1)))


@pir.app(dict(far=True), dict(far=False))
def TeachNetwork(far):
    return pir.Case(
        ping_pong, args=(np.zeros(1, np.int32),), params=dict(far=far), expect={"out": [ROUNDS]}
    )
