"""A pass that breaks an invariant of the contexts is caught, and named."""

import numpy as np
import pytest

import pir
from pir.passes import pipeline
from pir.passes.pipeline import Pass


@pir.kernel
def smooth(a, out):
    for r in range(len(a)):
        row = pir.sram(pir.f32, a.shape[1])
        row[:] = a[r, :]
        for j in pir.range(a.shape[1], par=4):
            x = row[j]
            out[r, j] = ((((x * x + 1) * x + 2) * x + 3) * x + 4) * x


def computing(graph):
    return [context for context in graph.contexts if context.role == "compute"]


def playing(graph, role):
    return next(context for context in graph.contexts if context.role == role)


def change_tokens(role, change):
    """`change` gives the fields to replace in a token, or None to drop it."""

    def damage(graph):
        changes = [(t, change(t) if t.role == role else {}) for t in graph.tokens]
        graph.tokens = [token._replace(**new) for token, new in changes if new is not None]

    return damage


def join_the_pieces(graph):
    first, second = computing(graph)
    second.ops[:0] = first.ops
    graph.contexts.remove(first)


def move_out_of_its_loop(context):
    context.place = context.place._replace(loops=context.place.loops[:1])


DAMAGES = {
    "an access has no context": lambda graph: graph.contexts.remove(playing(graph, "read")),
    "an op is in two contexts": lambda g: computing(g)[1].ops.insert(0, computing(g)[0].ops[0]),
    "an op comes before its operand": lambda graph: computing(graph)[0].ops.reverse(),
    "an op is in a context of other loops": lambda g: move_out_of_its_loop(computing(g)[0]),
    "the index of a loop that it lacks": lambda g: move_out_of_its_loop(playing(g, "read")),
    "no context makes a value": lambda graph: computing(graph)[0].ops.pop(0),
    "more stages than a PCU": join_the_pieces,
    "deeper than one of its ends": change_tokens("token", lambda token: {"level": 3}),
    "joins different loops": change_tokens("credit", lambda token: {"level": 2}),
    "more tokens than a buffer holds": change_tokens("credit", lambda token: {"initial": 99}),
    "wait for one another": change_tokens("credit", lambda token: {"initial": 0}),
    "nothing makes this access wait for line 15": change_tokens("token", lambda token: None),
    "nothing makes this access wait for line 17": change_tokens(
        "credit", lambda token: {"initial": token.initial + 1}
    ),
    "the run can end before a context has": change_tokens("done", lambda token: None),
}


@pytest.mark.parametrize("problem", DAMAGES)
def test_a_broken_invariant_names_the_pass(problem, monkeypatch):
    damage = Pass("Damage", lambda state: DAMAGES[problem](state.graph))
    monkeypatch.setattr(pipeline, "CONTEXTS", [*pipeline.CONTEXTS, damage])
    with pytest.raises(pir.Error, match=f"the pass Damage broke an invariant.*{problem}"):
        pir.compile(smooth, *np.zeros((2, 8, 64), np.float32))
