"""Stages `pir.parallel`, and refuses tasks whose meaning would depend on timing."""

from __future__ import annotations

import ast
from collections.abc import Callable, Sequence
from typing import Any

from pir.errors import CompileError
from pir.graph.program.build import Builder, constant, new_carry, surely_iterates
from pir.graph.program.nodes import (
    Alloc,
    Assert,
    Block,
    If,
    Load,
    Loc,
    Loop,
    Parallel,
    Statement,
    Task,
    walk,
)
from pir.lang import library, text
from pir.lang.frontend.fifos import count_runs
from pir.lang.frontend.sharing import check_sharing, writes
from pir.lang.frontend.stager import Closure, Region, Stager
from pir.lang.frontend.walk import calls
from pir.lang.limits import MAX_IDLE_ROUNDS, MAX_TASKS
from tungsten.number_types import BOOLEAN, I32


def stage_parallel(s: Stager, node: ast.Call, given: Sequence[Any]) -> None:
    s.task_count += len(given)
    if s.task_count > MAX_TASKS:
        raise CompileError(f"a kernel may have at most {MAX_TASKS:,} tasks")
    statement = s.emit(Parallel(tasks=[]))
    regions = []
    for number, call in enumerate(map(library.as_task, given)):
        if call.daemon and any(region.kind == "loop" for region in s.regions):
            raise CompileError(
                "a daemon cannot start inside a run-time loop; start it before the loop"
            )
        function, args, keywords = calls.unwrap(call.function, call.args, call.keywords)
        closure, first = _as_closure(s, function)
        loc = Loc(closure.file, closure.definition.lineno)
        task = Task(name=closure.__name__, body=[], loc=loc, at=call.at, daemon=call.daemon)
        with s.inside(task.body, region := Region("task")):
            s.tasks.append(region)
            calls.inline(s, closure, [*first, *args], keywords, s.notes.child(id(node), number))
            s.tasks.pop()
        if task.daemon:
            _check_daemon(task, region)
        statement.tasks.append(task)
        regions.append(region)
    _publish_variables(s, statement.tasks, regions)
    check_sharing(statement.tasks)


def _as_closure(s: Stager, function: Any) -> tuple[Closure, list[Any]]:
    if isinstance(function, Closure):
        return function, []
    found = calls.written_in_python(function)
    if found is None:
        raise CompileError("a task must be written in Python; wrap this one in a `def` or a lambda")
    return calls.closure_of(s, found[0]), found[1]


def _publish_variables(s: Stager, tasks: list[Task], regions: list[Region]) -> None:
    """What a task assigns with `nonlocal` is seen after the `parallel`, and by no other task."""
    for task, region in zip(tasks, regions, strict=True):
        for variable in region.before:
            for other, seen in zip(tasks, regions, strict=True):
                if other is not task and (variable in seen.reads or variable in seen.before):
                    raise CompileError(
                        f"task `{task.name}` (line {task.loc.line}) assigns `{variable.name}` "
                        f"while task `{other.name}` uses it; send the value through a pir.fifo",
                        *seen.reads.get(variable, other.loc),
                    )
    for task, region in zip(tasks, regions, strict=True):
        for variable, before in region.before.items():
            after, variable.binding = variable.binding, before
            s.bind(variable, after)
        if task.daemon:
            s.frozen |= dict.fromkeys(region.reads, task.name)


def _check_daemon(task: Task, region: Region) -> None:
    def refusal(problem: str, loc: Loc) -> CompileError:
        return CompileError(f"the daemon `{task.name}` {problem}", *loc)

    for variable in region.before:
        raise refusal(f"assigns `{variable.name}`; put the value in a FIFO instead", task.loc)
    own = {statement.memory for statement in walk(task.body) if isinstance(statement, Alloc)}
    for memory, statement in writes(task.body):
        if memory not in own:
            raise refusal(
                f"writes `{memory.name}`, but nothing waits for a daemon; put the values in a "
                "FIFO, and let another task store them",
                statement.loc,
            )
    loops = [loop for loop in task.body if isinstance(loop, Loop) and loop.kind == "while"]
    loops += [loop for loop in walk(task.body) if isinstance(loop, Loop) and _is_endless(loop)]
    for loop in [loop for loop in loops if _is_endless(loop)] or loops[-1:]:
        if not _always_gets(loop.body):
            raise refusal("must `get` from a FIFO in every iteration, or it never rests", loop.loc)
        if _is_endless(loop) and not _always_gets(loop.body, surely_iterates):
            _stop_if_idle(loop, task.name)
    if not loops and not _always_gets(task.body):
        raise refusal("must stream: `get` from a FIFO in a `while True` loop", task.loc)


def _is_endless(loop: Loop) -> bool:
    return loop.stop is None and loop.proceed is None


def _stop_if_idle(loop: Loop, name: str) -> None:
    """Makes the chip fail, as the direct call does, rather than spin for ever."""
    got = count_runs(loop.body, _is_get, constant(0))
    idle, builder = new_carry(loop, constant(0), I32, "idle"), Builder(loop.body, loop.loc)
    idle.next = builder.op("select", got, constant(0), builder.op("iadd", idle, constant(1)))
    patient = builder.op("ile", idle.next, constant(MAX_IDLE_ROUNDS), type=BOOLEAN)
    builder.emit(Assert(condition=patient, template=text.idle_daemon(name)))


def _is_get(statement: Statement) -> bool:
    return isinstance(statement, Load) and statement.memory.space == "fifo" and not statement.peek


def _always_gets(block: Block, iterates: Callable[[Loop], bool] = lambda _: True) -> bool:
    def gets(statement: Statement) -> bool:
        inner = (_always_gets(inner, iterates) for inner in statement.blocks())
        if isinstance(statement, If):
            return all(inner)
        if isinstance(statement, Loop):
            return iterates(statement) and any(inner)
        return _is_get(statement) or any(inner)

    return any(map(gets, block))
