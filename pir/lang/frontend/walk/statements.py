"""Stages statements. Jumps become flags, and what they skip goes under an `If`."""

from __future__ import annotations

import ast
import importlib
from collections.abc import Callable
from typing import Any

import numpy as np

from pir.errors import CompileError
from pir.lang.frontend import memories
from pir.lang.frontend.arrays import subscripts, ufuncs
from pir.lang.frontend.arrays.operands import numpy_type
from pir.lang.frontend.compile_time import items_of
from pir.lang.frontend.python_calls import in_python
from pir.lang.frontend.stager import Stager
from pir.lang.frontend.values import (
    Either,
    RunTime,
    Scalar,
    View,
    describe,
    find,
    is_array,
    is_run_time,
)
from pir.lang.frontend.variables import FALSE, TRUE, Variable
from pir.lang.frontend.walk import calls, expressions, loops, messages
from pir.lang.source import OPERATORS

_INSTEAD = {
    "Try": ("try", "test for the case with `if`"),
    "TryStar": ("try", "test for the case with `if`"),
    "Raise": ("raise", "use `assert`"),
    "With": ("with", "open the resource outside the kernel"),
    "Delete": ("del", "leave the variable as it is"),
    "Global": ("global", "return the value, or write it to an array"),
    "ClassDef": ("class", "define the class outside the kernel"),
    "Match": ("match", "use `if` and `elif`"),
    "TypeAlias": ("type", "define the alias outside the kernel, or leave out `type`"),
}


def stage_block(s: Stager, body: list[ast.stmt]) -> None:
    for position, node in enumerate(body):
        if s.frame.skipping.binding is not FALSE:
            unless(s, s.frame.skipping, lambda: stage_block(s, body[position:]))  # noqa: B023
            return
        s.visit(node)
        if not isinstance(node, ast.If):
            _stage(s, node)
        elif _stage_if(s, node, body[position + 1 :]):
            return


def unless(s: Stager, flag: Variable, stage: Callable[[], None]) -> None:
    """Stages code that runs only while a flag is down."""
    raised = s.value_of(flag.binding)
    if isinstance(raised, Scalar):

        def lowered() -> None:
            s.bind(flag, FALSE)
            stage()

        s.branch(raised.word, lambda: s.bind(flag, TRUE), lowered)
    elif not raised:
        stage()


def _stage_if(s: Stager, node: ast.If, rest: list[ast.stmt]) -> bool:
    """If one side always jumps, `rest` is staged as part of the other, and the result is true."""
    condition = expressions.test(s, node.test)
    then, otherwise = node.body, node.orelse
    if not isinstance(condition, Scalar):
        stage_block(s, then if condition else otherwise)
        return False
    jumps = _always_jumps(then), _always_jumps(otherwise)
    if jumps[0]:
        otherwise = otherwise + rest
    elif jumps[1]:
        then = then + rest
    s.branch(condition.word, lambda: stage_block(s, then), lambda: stage_block(s, otherwise))
    return any(jumps)


def _always_jumps(body: list[ast.stmt]) -> bool:
    match body[-1:]:
        case [ast.Break() | ast.Continue() | ast.Return()]:
            return True
        case [ast.If(_, then, otherwise)]:
            return _always_jumps(then) and _always_jumps(otherwise)
    return False


def _stage(s: Stager, node: ast.stmt) -> None:
    match node:
        case ast.Assign(targets, source):
            value = expressions.evaluate(s, source)
            for target in targets:
                assign(s, target, value, len(targets) == 1 and isinstance(source, ast.Subscript))
        case ast.AnnAssign(target, annotation, source):
            if isinstance(target, ast.Name) and (variable := s.frame.scope.lookup(target.id)):
                variable.annotation = annotation
            if source:
                assign(s, target, expressions.evaluate(s, source))
        case ast.AugAssign():
            _update(s, node)
        case ast.Expr(value):
            expressions.evaluate(s, value)
        case ast.For():
            loops.stage_for(s, node)
        case ast.While():
            loops.stage_while(s, node)
        case ast.Continue():
            s.bind(s.frame.skipping, TRUE)
        case ast.Break():
            s.frame.loops[-1].breaks = True
            _leave_loop(s)
        case ast.Return(value):
            stage_return(s, value and expressions.evaluate(s, value), node)
        case ast.Assert():
            messages.stage_assert(s, node)
        case ast.FunctionDef(name):
            assign_name(s, name, calls.define(s, node), node)
        case ast.Import() | ast.ImportFrom():
            _import(s, node)
        case ast.Nonlocal(names):
            for name in names:
                if s.frame.scope.lookup(name) is None:
                    raise CompileError(
                        f"`{name}` belongs to a function outside the kernel, and cannot be "
                        "assigned; return the value, or write it to an array"
                    )
        case ast.With([ast.withitem(ast.Call(function), None)], body) if (
            expressions.evaluate(s, function) is np.errstate
        ):
            stage_block(s, body)  # the chip has no floating-point warnings to set
        case ast.Pass():
            pass
        case _:
            keyword, advice = _INSTEAD.get(type(node).__name__, ("async", "use pir.parallel"))
            raise CompileError(f"`{keyword}` is not part of the kernel language; {advice}")


def _leave_loop(s: Stager) -> None:
    loop = s.frame.loops[-1]
    loop.exit = loop.exit or s.loc
    s.bind(loop.leaving, TRUE)
    s.bind(loop.skipping, TRUE)


def stage_return(s: Stager, value: Any, node: ast.AST) -> None:
    s.assign(s.frame.result, value, node)
    s.bind(s.frame.returned, TRUE)
    if s.frame.loops:
        _leave_loop(s)


def assign_name(s: Stager, name: str, value: Any, node: ast.AST) -> Any:
    variable = s.frame.scope.lookup(name)
    if variable is None:
        raise CompileError(f"`{name}` is outside the kernel, and cannot be assigned")
    return s.assign(variable, value, node)


def assign(s: Stager, target: ast.expr, value: Any, just_sliced: bool = False) -> None:
    """`just_sliced` says that `value` comes from a subscript, and goes nowhere else."""
    match target:
        case ast.Name(name):
            assign_name(s, name, value, target)
        case ast.Subscript(owner, index):
            held = expressions.evaluate(s, owner)
            _store(s, held, expressions.evaluate(s, index), value, target, just_sliced)
        case ast.Tuple(targets) | ast.List(targets):
            for part, item in zip(targets, _unpack(s, targets, value), strict=True):
                assign(s, part.value if isinstance(part, ast.Starred) else part, item)
        case _:
            raise CompileError("a kernel cannot assign to an attribute; use a variable")


def _unpack(s: Stager, targets: list[ast.expr], value: Any) -> list[Any]:
    value = tuple(items_of(s, value)) if is_array(value) else value
    if isinstance(value, RunTime):
        raise CompileError(f"{describe(value)} cannot be unpacked; assign one value at a time")
    items = items_of(s, value)
    for first, target in enumerate(targets):
        last = len(items) - (len(targets) - first - 1)
        if isinstance(target, ast.Starred) and last >= first:
            return [*items[:first], s.made(items[first:last]), *items[last:]]
    if len(items) != len(targets):
        raise CompileError(f"{len(items)} values cannot be unpacked into {len(targets)} targets")
    return items


def _store(s: Stager, owner: Any, index: Any, value: Any, node: ast.AST, just_sliced: bool) -> None:
    owner = memories.as_view(s, owner)
    if isinstance(owner, View | Either):
        subscripts.write(s, owner, index, value, node, just_sliced)
        return
    if isinstance(owner, np.ndarray) and find([index, value], is_run_time) is not None:
        s.check_change(owner, at_run_time=True)
    if isinstance(owner, RunTime) or not hasattr(owner, "__setitem__"):
        raise CompileError(f"{describe(owner)} has no elements to assign")
    expressions.check_compile_time_index(owner, index)
    s.check_change(owner)
    in_python(owner.__setitem__, index, value)


def _update(s: Stager, node: ast.AugAssign) -> None:
    def updated(old: Any, in_place: bool = True) -> Any:
        operand = expressions.evaluate(s, node.value)
        name = OPERATORS[type(node.op)]
        return expressions.operate(s, id(node), name, old, operand, in_place=in_place)

    target = node.target
    if not isinstance(target, ast.Subscript):
        assign(s, target, updated(s.read(target.id)) if isinstance(target, ast.Name) else None)
        return
    owner, index = expressions.evaluate(s, target.value), expressions.evaluate(s, target.slice)
    old = expressions.subscript(s, owner, index, target)
    is_gathered = is_array(old) and subscripts.has_arrays(index)  # a copy, which need not change
    value = updated(old, in_place=not is_gathered)
    if is_gathered:
        ufuncs.check_cast(numpy_type(value), old)
    if value is not old or not is_array(old):
        _store(s, owner, index, value, target, False)


def _import(s: Stager, node: ast.Import | ast.ImportFrom) -> None:
    names = s.frame.scope.function.__globals__
    for alias in node.names:
        if isinstance(node, ast.ImportFrom):
            source = node.module or "", names, None, [alias.name], node.level
            value = in_python(getattr, in_python(__import__, *source), alias.name)
        else:
            load = importlib.import_module if alias.asname else __import__
            value = in_python(load, alias.name)
        assign_name(s, alias.asname or alias.name.partition(".")[0], value, alias)
