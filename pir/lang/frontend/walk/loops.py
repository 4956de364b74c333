"""Stages `for` and `while` loops, and unrolls those over compile-time values."""

from __future__ import annotations

import ast
from collections.abc import Callable
from functools import partial
from typing import Any

from pir.errors import CompileError
from pir.graph.program.build import constant, known, new_carry, surely_iterates
from pir.graph.program.nodes import Index, Loop, Value
from pir.lang import library
from pir.lang.frontend import early_loops, memories
from pir.lang.frontend.arrays.rebinding import LoopHomes
from pir.lang.frontend.compile_time import items_of
from pir.lang.frontend.rotation import stage_rotated
from pir.lang.frontend.shapes import fix_arguments
from pir.lang.frontend.stager import LoopFlags, Region, RestageError, Stager
from pir.lang.frontend.values import LoopRange, Scalar, Walk, run_time_part
from pir.lang.frontend.variables import FALSE, TRUE, Assigned, open_header
from pir.lang.frontend.walk import expressions, statements
from pir.lang.limits import MAX_IMPLICIT_UNROLL, MAX_UNROLL
from pir.lang.source import bound_names, own_nodes
from tungsten.number_types import BOOLEAN, I32


def stage_for(s: Stager, node: ast.For) -> None:
    iterable = expressions.evaluate(s, node.iter)
    if isinstance(iterable, range):
        iterable = LoopRange(iterable.start, iterable.stop, iterable.step)
    walk = iterable if isinstance(iterable, Walk) else memories.walk_of(s, iterable)
    if isinstance(iterable, Walk) and not isinstance(node.iter, ast.Call):
        raise CompileError("an iterator over a memory belongs in the `for` line itself")
    span = iterable if walk is None else LoopRange(0, walk.count, 1, walk.par, walk.sequential)
    if not isinstance(span, LoopRange):
        _unroll(s, node, iterable)
    elif walk is None and early_loops.runs_early(s, node):
        indices = range(span.start, span.stop, span.step)
        early_loops.count_iterations(s, len(indices))
        _unroll(s, node, library.Static(indices))
    elif node in s.findings.unrolled and _is_short(span):
        _unroll(s, node, span, walk)
    else:
        try:
            _stage_counted(s, node, span, walk)
        except CompileError:
            _try_unrolled(s, node, span)
            raise


def _is_short(span: LoopRange) -> bool:
    bounds = span.start, span.stop, span.step
    return run_time_part(bounds) is None and len(range(*bounds)) <= MAX_IMPLICIT_UNROLL


def _try_unrolled(s: Stager, node: ast.For, span: LoopRange) -> None:
    """NumPy programs append to lists in loops, and change shapes. That needs each iteration."""
    is_plain = span.par == 1 and not span.sequential and not s.frame.is_library
    if is_plain and s.ledger.has_array_calls and not s.merger.stale:
        fix_arguments(s, (span.start, span.stop, span.step))
        if _is_short(span):
            s.findings.unrolled.add(node)
            raise RestageError


def _new_flags(s: Stager, node: ast.stmt) -> LoopFlags:
    leaving, skipping = (
        s.new_variable(name, (s.notes, id(node), name), FALSE) for name in ("leaving", "skipping")
    )
    return LoopFlags(leaving, skipping)


def _unroll(s: Stager, node: ast.For, iterable: Any, walk: Walk | None = None) -> None:
    limit = MAX_UNROLL if isinstance(iterable, library.Static) else MAX_IMPLICIT_UNROLL
    items = items_of(s, iterable, limit)
    s.notes.unrolled.add(id(node))
    flags, returned, loc = _new_flags(s, node), s.frame.returned.binding, s.loc

    def iterate(number: int) -> None:
        s.bind(flags.skipping, FALSE)
        with s.using(s.notes.child(id(node), number)):
            statements.assign(s, node.target, items[number] if walk is None else walk.item(number))
            statements.stage_block(s, node.body)

    s.frame.loops.append(flags)
    for number in range(len(items)):
        s.loc = loc
        statements.unless(s, flags.leaving, partial(iterate, number))
    s.frame.loops.pop()
    if s.frame.returned.binding is not returned:
        if flags.leaving.binding is TRUE and not flags.breaks:
            s.bind(s.frame.returned, TRUE)
        _pass_return_on(s, flags)
    _stage_else(s, node, flags)


def _stage_counted(s: Stager, node: ast.For, span: LoopRange, walk: Walk | None = None) -> None:
    if walk is None and not isinstance(node.target, ast.Name):
        raise CompileError("a loop over a range has one index, which must be a name")
    bounds = span.start, span.stop, span.step
    start, stop, step = (s.integer(bound, "a bound of a range") for bound in bounds)
    name = node.target.id if isinstance(node.target, ast.Name) and walk is None else "position"
    index = Index(type=I32, name=name, loc=s.loc)
    loop = Loop(index=index, start=start, stop=stop, step=step, body=[], loc=s.loc)
    loop.par, loop.sequential = span.par, span.sequential
    loop.kind = "array" if s.frame.is_library else "for"
    entered = surely_iterates(loop)

    def proceed(flags: LoopFlags) -> Any:
        if flags.leaving.binding is FALSE:
            return None
        loop.stop, loop.exit = None, flags.exit
        staying = s.negate(s.value_of(flags.leaving.binding))
        more = _has_next(s, index, stop, step)
        return Scalar(s.op("and", s.word(staying, BOOLEAN), more, type=BOOLEAN), BOOLEAN)

    def begin() -> None:
        position = Scalar(index, I32)
        statements.assign(s, node.target, position if walk is None else walk.item(position))

    def enter() -> Value:
        return constant(1, BOOLEAN) if entered else _has_any(s, start, stop, step)

    _stage_loop(s, node, loop, entered, begin, proceed, enter)


def _by_direction(
    s: Stager, step: Value, up: Callable[[], Value], down: Callable[[], Value]
) -> Value:
    stride = known(step)
    if stride is not None:
        return up() if stride > 0 else down()
    rising = s.op("ilt", constant(0), step, type=BOOLEAN)
    return s.op("select", rising, up(), down(), type=BOOLEAN)


def _has_any(s: Stager, start: Value, stop: Value, step: Value) -> Value:
    less = partial(s.op, "ilt", type=BOOLEAN)
    return _by_direction(s, step, lambda: less(start, stop), lambda: less(stop, start))


def _has_next(s: Stager, index: Value, stop: Value, step: Value) -> Value:
    """Compares the distance left with the step, since `index + step` may overflow."""
    if known(step) in (1, -1):
        return _has_any(s, s.op("iadd", index, step), stop, step)
    less = partial(s.op, "ult", type=BOOLEAN)
    return _by_direction(
        s,
        step,
        lambda: less(step, s.op("isub", stop, index)),
        lambda: less(s.offset(constant(0), step, -1), s.op("isub", index, stop)),
    )


def _run_while(s: Stager, node: ast.While) -> None:
    """Runs a loop that works on compile-time values alone."""
    flags = _new_flags(s, node)
    s.frame.loops.append(flags)
    while flags.leaving.binding is FALSE and expressions.test(s, node.test):
        early_loops.count_iterations(s, 1)
        s.bind(flags.skipping, FALSE)
        statements.stage_block(s, node.body)
    s.frame.loops.pop()
    _stage_else(s, node, flags)


def stage_while(s: Stager, node: ast.While) -> None:
    """The condition is staged twice: before the loop, and at the end of its body."""
    if early_loops.runs_early(s, node):
        _run_while(s, node)
        return

    def condition(number: int) -> Any:
        with s.using(s.notes.child(id(node), number)):
            return expressions.test(s, node.test)

    first = condition(0)
    if first is False:
        statements.stage_block(s, node.orelse)
        return
    index = Index(type=I32, loc=s.loc)
    loop = Loop(index=index, start=constant(0), stop=None, step=constant(1), body=[], loc=s.loc)
    loop.kind = "while"
    always = False

    def proceed(flags: LoopFlags) -> Any:
        again = s.new_variable("proceed", (s.notes, id(node), "proceed"), FALSE)

        def retest() -> None:
            nonlocal always
            holds = condition(1)
            always = first is True and holds is True
            s.bind(again, Assigned(holds))

        statements.unless(s, flags.leaving, retest)
        if always and not flags.breaks:
            flags.endless = True
        return None if always and flags.exit is None else s.value_of(again.binding)

    _stage_loop(s, node, loop, first is True, lambda: None, proceed, lambda: s.word(first, BOOLEAN))


def _stage_loop(
    s: Stager,
    node: ast.For | ast.While,
    loop: Loop,
    entered: bool,
    begin: Callable[[], None],
    proceed: Callable[[LoopFlags], Any],
    enter: Callable[[], Value],
) -> None:
    """Stages a run-time loop. `entered` says that it surely has an iteration.

    `proceed` ends the body, and gives whether there is another iteration, or None if the loop
    needs no such carry. `enter` then gives whether there is a first.
    """
    frame, site, returned = s.frame, id(node), s.frame.returned.binding
    parts = [node.target if isinstance(node, ast.For) else node.test, *node.body]
    region = Region("loop", carried=s.notes.carried.setdefault(site, []))
    changed = [frame.scope.lookup(name) for name in bound_names(parts)]
    changed += [s.variables[key] for key in region.carried if key in s.variables]
    if any(isinstance(part, ast.Return) for part in own_nodes(node.body)):
        changed += [frame.returned, frame.result]
    variables = dict.fromkeys(filter(None, changed))
    homes, headers = LoopHomes(s, (s.notes, site), variables), {}
    s.facts.enter(loop)
    for variable in variables:
        region.before[variable] = variable.binding
        hint = s.notes, (site, variable.key)
        variable.binding = headers[variable] = open_header(
            variable.name, loop, variable.binding, hint
        )

    with s.inside(loop.body, region):
        flags = _new_flags(s, node)
        frame.loops.append(flags)
        begin()
        entries = {variable: region.before[variable] for variable in headers}
        stage_rotated(s, site, entries, lambda: statements.stage_block(s, node.body))
        s.loc = loop.loc
        again = proceed(flags)
        homes.close()
        frame.loops.pop()
    if again is not None:
        loop.proceed = new_carry(loop, enter(), BOOLEAN, "proceed")
        loop.proceed.next = s.word(again, BOOLEAN)
    s.emit(loop)

    if node.orelse:
        left = open_header("left", loop, FALSE)
        flags.leaving.binding = s.merger.close_header(left, flags.leaving.binding, entered)
        flags.leaving.depth = len(s.regions)
    for variable, header in headers.items():
        end, variable.binding = variable.binding, region.before[variable]
        with s.merging(variable):
            after = s.merger.close_header(header, end, entered)
        if header.words is not None:
            with s.switching(variable):
                s.switchboard.check_carried(variable, region)
        if end is not header:
            s.bind(variable, after)
    if flags.endless:
        s.bind(frame.returned, TRUE)
    if frame.returned.binding is not returned:
        _pass_return_on(s, flags)
    _stage_else(s, node, flags)


def _pass_return_on(s: Stager, inner: LoopFlags) -> None:
    """A `return` that left one loop leaves the loop around it too."""
    if s.frame.loops:
        outer = s.frame.loops[-1]
        outer.exit = outer.exit or inner.exit
        s.bind(outer.leaving, s.frame.returned.binding)
        s.bind(outer.skipping, s.frame.returned.binding)


def _stage_else(s: Stager, node: ast.For | ast.While, flags: LoopFlags) -> None:
    if node.orelse and flags.breaks:
        statements.unless(s, flags.leaving, lambda: statements.stage_block(s, node.orelse))
    else:
        statements.stage_block(s, node.orelse)
