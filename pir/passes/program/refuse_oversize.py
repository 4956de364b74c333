"""Refuses a program that could never fit, before later passes spend time and memory on it."""

from collections import Counter

from pir.errors import FitError
from pir.graph.program.nodes import Access, Block, Loc, Op, walk
from pir.passes.state import ProgramState
from tungsten.grid import site_counts

_OPS_PER_STAGE = 2  # at best, a multiplication and an addition fuse


def refuse_oversize(state: ProgramState) -> None:
    body = state.program.body
    lines = Counter(each.loc for each in walk(body) if isinstance(each, Op | Access))
    for loc, count in lines.most_common(1):
        advice = f"do less on this line, which makes {count} operations and accesses"
        check_size(state, body, 1, advice, loc)


def check_size(state: ProgramState, block: Block, copies: int, advice: str, loc: Loc) -> None:
    tiles, statements = site_counts(state.arch), list(walk(block))
    ops = copies * sum(isinstance(each, Op) for each in statements)
    accesses = copies * sum(isinstance(each, Access) for each in statements)
    for name, need in (("stages", ops // _OPS_PER_STAGE), ("contexts", accesses)):
        have = sum(tiles[k] * getattr(state.arch.tile(k), name) for k in ("pcu", "pmu", "dag"))
        if need > have:
            raise FitError(
                f"out of {name}: the design needs at least {need}, {need - have} more than the"
                f" {have} of the chip {state.arch.name}; {advice}, or use a larger chip",
                *loc,
            )
