"""Memories that are chosen at run time, as by `cur, nxt = nxt, cur` or `buffers[t % 2]`.

The choice is a number, which variables carry like any other. Each access becomes a branch over the
memories that the number may stand for.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from pir.graph.program.build import constant
from pir.graph.program.nodes import Joined
from pir.lang.frontend.stager import Stager
from pir.lang.frontend.switchboard import either, number_of, options_of
from pir.lang.frontend.values import Either, Scalar
from tungsten.number_types import BOOLEAN, I32


def pick(s: Stager, position: Any, memories: Sequence[Any]) -> Either:
    """`memories[position]`, for a run-time position that is in range."""
    which = s.word(number_of(memories[0]), I32)
    for place, memory in enumerate(memories[1:], 1):
        here = s.operate("eq", position, place)
        which = s.op("select", here.word, s.word(number_of(memory), I32), which)
    options = {number: view for memory in memories for number, view in options_of(memory).items()}
    return either(Scalar(which, I32), options)


def dispatch(s: Stager, memory: Any, access: Callable[[Any], Scalar | None]) -> Scalar | None:
    """Stages an access to whichever memory is chosen, and gives what it reads."""
    if not isinstance(memory, Either):
        return access(memory)
    (number, view), *others = memory.options.items()
    if not others:
        return access(view)
    read: list[Scalar | None] = []
    choice = s.branch(
        s.op("ieq", memory.which.word, constant(number), type=BOOLEAN),
        lambda: read.append(access(view)),
        lambda: read.append(dispatch(s, Either(memory.which, dict(others)), access)),
    )
    then, otherwise = read
    if then is None or otherwise is None:
        return None
    joined = Joined(type=then.type, loc=s.loc, then=then.word, otherwise=otherwise.word)
    choice.joins.append(joined)
    return Scalar(joined, then.type)
