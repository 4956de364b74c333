"""Stages ranges, and `reversed`, `zip` and `enumerate` over them and over memories."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from pir.errors import CompileError
from pir.lang.frontend import memories
from pir.lang.frontend.stager import Stager
from pir.lang.frontend.values import LoopRange, Scalar, Walk, run_time_part, type_of
from pir.lang.notes import BAD_BOUND, ZERO_STEP
from pir.lang.numbers import GREATEST, enumerate_in_i32, is_number
from tungsten.number_types import F32, I32, U32


def loop_range(s: Stager, bounds: Sequence[Any]) -> LoopRange:
    if not 1 <= len(bounds) <= 3:
        raise CompileError("a range takes (stop), (start, stop) or (start, stop, step)")
    given = [_bound(s, bound) for bound in bounds]
    start, stop, step = [0, *given, 1] if len(given) == 1 else [*given, 1][:3]
    moves = s.operate("ne", step, 0)
    if moves is False:
        raise CompileError(ZERO_STEP)
    s.require(moves, ZERO_STEP)
    return LoopRange(start, stop, step)


def _bound(s: Stager, bound: Any) -> Any:
    """A compile-time one may be of any size, until the range becomes a loop of the chip."""
    if is_number(bound) and type_of(bound) is not F32:
        return int(bound)
    word = s.integer(bound, "a bound of a range")
    if type_of(bound) is U32:
        s.require(s.operate("le", bound, GREATEST), BAD_BOUND)
    return Scalar(word, I32) if isinstance(bound, Scalar) else int(bound)


def plain_range(s: Stager, _: ast.Call, *bounds: Any) -> Any:
    span = loop_range(s, bounds)
    return span if run_time_part(bounds) is not None else range(span.start, span.stop, span.step)


def _direction(s: Stager, span: LoopRange | range) -> Any:
    return s.operate("max", s.operate("min", span.step, 1), -1)


def _steps(s: Stager, span: LoopRange | range) -> Any:
    """From the first item to the last: below 0 if there is none."""
    last = s.operate("sub", span.stop, _direction(s, span))
    return s.operate("floordiv", s.operate("sub", last, span.start), span.step)


def _item(s: Stager, span: LoopRange | range, position: Any) -> Any:
    return s.operate("add", span.start, s.operate("mul", position, span.step))


def backwards(s: Stager, _: ast.Call, *args: Any) -> Any:
    match args:
        case [range() as span]:
            return span[::-1]
        case [LoopRange() as loop]:
            direction = _direction(s, loop)
            if not isinstance(loop.step, Scalar) and loop.step == direction:
                last = s.operate("sub", loop.stop, direction)
            else:
                last = _item(s, loop, _steps(s, loop))
            before = s.operate("sub", loop.start, direction)
            return replace(loop, start=last, stop=before, step=s.operate("neg", loop.step))
        case [memory] if (walk := memories.walk_of(s, memory)) is not None:
            last = s.operate("sub", walk.count, 1)
            return Walk(walk.count, lambda position: walk.item(s.operate("sub", last, position)))
    return NotImplemented


def _walk(s: Stager, items: Any) -> Walk | None:
    if not isinstance(items, LoopRange | range):
        return items if isinstance(items, Walk) else memories.walk_of(s, items)
    count = s.operate("max", s.operate("add", _steps(s, items), 1), 0)
    walk = Walk(count, lambda position: _item(s, items, position))
    if isinstance(items, LoopRange):
        walk.par, walk.sequential = items.par, items.sequential
    return walk


def zipped(s: Stager, _: ast.Call, *given: Any, strict: bool = False) -> Any:
    if all(isinstance(items, range) for items in given):
        return NotImplemented
    walks = [walk for items in given if (walk := _walk(s, items)) is not None]
    if len(walks) < len(given):
        return NotImplemented
    counts = [walk.count for walk in walks]
    if strict and (run_time_part(counts) is not None or len(set(counts)) > 1):
        raise CompileError("a strict `zip` takes items of one compile-time length")
    return Walk(
        s.operate("min", *counts),
        lambda position: tuple(walk.item(position) for walk in walks),
        next((walk.par for walk in walks if walk.par != 1), 1),
        any(walk.sequential for walk in walks),
    )


def numbered(s: Stager, node: ast.Call, iterable: Any = None, start: Any = 0) -> Any:
    walk = None if isinstance(iterable, range) else _walk(s, iterable)
    if walk is None:
        return NotImplemented
    if not (is_number(start) and start in (0, 1)):
        s.notes.functions[id(node)] = enumerate_in_i32
    first, item = s.integer(start, "the start of `enumerate`"), walk.item
    return replace(walk, item=lambda at: (Scalar(s.offset(first, s.word(at, I32)), I32), item(at)))
