"""Needleman-Wunsch alignment of two strings: MachSuite's `nw_nw`."""

import numpy as np

import pir
from pir_apps._machsuite import read_answers, read_inputs

LEFT, UP, DIAGONAL = 0, 1, 2
GAP, PADDING = b"-_"


@pir.kernel
def needleman_wunsch(seq_a, seq_b, out_a, out_b):
    """Writes the aligned strings last character first."""
    cols, rows = len(seq_a), len(seq_b)
    text_a = pir.sram(pir.u8, cols)
    text_a[:] = seq_a[:]
    # Row b and column a are for the prefixes that end at seq_b[b] and seq_a[a].
    moves = pir.sram(pir.u8, rows, cols)
    scores = pir.sram(pir.i32, cols)  # of the row above
    for a in pir.range(cols, par=16):
        scores[a] = -a - 1
    for b in range(rows):
        letter = seq_b[b]
        # The scores beside a cell stay in variables, where the next cell has them soonest.
        corner, beside = -b, -b - 1
        for a in range(cols):
            above = scores[a]
            left, up = beside - 1, above - 1
            diagonal = corner + (1 if text_a[a] == letter else -1)
            best = max(left, max(up, diagonal))
            moves[b, a] = LEFT if best == left else UP if best == up else DIAGONAL
            scores[a] = best
            corner, beside = above, best

    out_a[:] = PADDING
    out_b[:] = PADDING
    a, b, length = cols - 1, rows - 1, 0
    while a >= 0 or b >= 0:
        move = UP if a < 0 else LEFT if b < 0 else moves[b, a]
        out_a[length] = GAP if move == UP else text_a[a]
        out_b[length] = GAP if move == LEFT else seq_b[b]
        a -= move != UP
        b -= move != LEFT
        length += 1


def align(seq_a, seq_b):
    score = -np.add.outer(np.arange(len(seq_b) + 1), np.arange(len(seq_a) + 1))
    for b, a in np.ndindex(len(seq_b), len(seq_a)):
        match = 1 if seq_a[a] == seq_b[b] else -1
        score[b + 1, a + 1] = max(score[b + 1, a] - 1, score[b, a + 1] - 1, score[b, a] + match)
    a, b, pairs = len(seq_a), len(seq_b), []
    while a or b:
        left = a > 0 and score[b, a] == score[b, a - 1] - 1
        up = not left and score[b, a] == score[b - 1, a] - 1
        pairs.append((GAP if up else seq_a[a - 1], GAP if left else seq_b[b - 1]))
        a, b = a - (not up), b - (not left)
    pairs += [(PADDING, PADDING)] * (len(seq_a) + len(seq_b) - len(pairs))
    return np.transpose(pairs)


@pir.app(dict(N=128))
def NW(N, data=None):
    if data:
        seq_a, seq_b = read_inputs(data, (str, 128), (str, 128))
        out_a, out_b = read_answers(data, (str, 256), (str, 256))
    else:
        seq_a, seq_b = np.random.default_rng(0).choice(np.frombuffer(b"acgt", np.uint8), (2, N))
        out_a, out_b = align(seq_a, seq_b)
    return pir.Case(
        needleman_wunsch,
        args=(seq_a, seq_b, *np.zeros((2, 2 * len(seq_a)), np.uint8)),
        expect={"out_a": out_a, "out_b": out_b},
    )
