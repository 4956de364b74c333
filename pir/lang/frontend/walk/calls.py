"""Stages calls: inlines the kernel's own functions, and runs the others at compile time."""

from __future__ import annotations

import ast
import inspect
from collections.abc import Sequence
from functools import lru_cache, partial
from types import FunctionType, MethodType
from typing import Any

from pir.errors import CompileError
from pir.graph.program.nodes import Block, Loc
from pir.lang import library
from pir.lang.frontend import compile_time
from pir.lang.frontend.compile_time import in_python
from pir.lang.frontend.stager import Closure, Frame, Region, Scope, Stager
from pir.lang.frontend.values import RunTime, describe, run_time_part
from pir.lang.frontend.variables import FALSE, RESULT, UNUSED
from pir.lang.frontend.walk import expressions, intrinsics, statements
from pir.lang.functions import call_numeric, is_numeric_function
from pir.lang.limits import MAX_CALL_DEPTH
from pir.lang.marks import MarkedKernel, func, is_func
from pir.lang.notes import Notes
from pir.lang.source import Definition, bound_names, own_nodes, parameters_of, source_of


def _call_from_python(
    s: Stager, closure: Closure, args: Sequence[Any], keywords: dict[str, Any]
) -> Any:
    """A call by Python code that runs at compile time, as of the `key` of `sorted`."""
    emitted: Block = []
    with s.inside(emitted, region := Region("branch")):
        result = inline(s, closure, args, keywords, Notes())
    if emitted or region.before or run_time_part(result) is not None:
        raise CompileError(
            f"`{closure.__name__}` works on run-time values, so a function that runs at compile "
            "time cannot call it; call it from the kernel, or mark its caller @pir.func"
        )
    return result


def define(s: Stager, node: Definition) -> Any:
    """Evaluates a nested `def` or a `lambda`."""
    decorators = [expressions.evaluate(s, d) for d in getattr(node, "decorator_list", [])]
    spec, parameter = node.args, inspect.Parameter
    positional = [*spec.posonlyargs, *spec.args]
    defaults = dict(
        zip(positional[len(positional) - len(spec.defaults) :], spec.defaults, strict=True)
    )
    defaults |= {arg: d for arg, d in zip(spec.kwonlyargs, spec.kw_defaults, strict=True) if d}
    groups = (
        (parameter.POSITIONAL_ONLY, spec.posonlyargs),
        (parameter.POSITIONAL_OR_KEYWORD, spec.args),
        (parameter.VAR_POSITIONAL, [spec.vararg]),
        (parameter.KEYWORD_ONLY, spec.kwonlyargs),
        (parameter.VAR_KEYWORD, [spec.kwarg]),
    )
    values = {arg: expressions.evaluate(s, default) for arg, default in defaults.items()}
    signature = inspect.Signature(
        [
            parameter(arg.arg, kind, default=values.get(arg, parameter.empty))
            for kind, group in groups
            for arg in group
            if arg
        ]
    )
    if any(decorator is not func for decorator in decorators):
        raise CompileError("a nested function takes no decorator but @pir.func; remove it")
    return Closure(partial(_call_from_python, s), node, s.loc.file, s.frame.scope, signature)


def closure_of(s: Stager, function: FunctionType) -> Closure:
    source = source_of(function)
    s.sources[source.file] = source.text
    signature = inspect.signature(function, follow_wrapped=False)
    return Closure(
        partial(_call_from_python, s), source.definition, source.file, Scope(function), signature
    )


def evaluate_call(s: Stager, node: ast.Call) -> Any:
    function = expressions.evaluate(s, node.func)
    args = expressions.evaluate_items(s, node.args)
    keywords: dict[str, Any] = {}
    for keyword in node.keywords:
        value = expressions.evaluate(s, keyword.value)
        more = {keyword.arg: value} if keyword.arg else in_python(dict, value)
        if repeated := more.keys() & keywords.keys():
            raise CompileError(f"the argument `{min(repeated)}` is given twice")
        keywords |= more
    return _call(s, *unwrap(function, args, keywords), node)


def unwrap(
    function: Any, args: Sequence[Any], keywords: dict[str, Any]
) -> tuple[Any, Sequence[Any], dict[str, Any]]:
    """The plain function behind partial applications, kernels and methods, and its arguments."""
    if isinstance(function, partial):
        return unwrap(function.func, [*function.args, *args], function.keywords | keywords)
    if isinstance(function, MethodType) and (
        is_func(function.__func__) or isinstance(function.__self__, library.Fifo | library.Tracer)
    ):
        return function.__func__, [function.__self__, *args], keywords
    return function, args, keywords


def _call(
    s: Stager, function: Any, args: Sequence[Any], keywords: dict[str, Any], node: ast.Call
) -> Any:
    if isinstance(function, MarkedKernel):
        function = closure_of(s, function.function)
    elif is_func(function):
        function = closure_of(s, function)
    if isinstance(function, Closure):
        return inline(s, function, args, keywords, s.notes.child(id(node)))
    if isinstance(function, RunTime) or not callable(function):
        raise CompileError(f"{describe(function)} cannot be called")
    result = intrinsics.call(s, function, args, keywords, node)
    if result is not NotImplemented:
        return result
    if not keywords and is_numeric_function(function):
        return call_numeric(
            s, function, args, lambda a: compile_time.call(s, function, a, {}, None)
        )
    return compile_time.call(s, function, args, keywords, node)


@lru_cache(maxsize=1024)
def _local_names(definition: Definition) -> list[str]:
    body = definition.body if isinstance(definition.body, list) else [definition.body]
    outer = set()
    for node in own_nodes(body):
        if isinstance(node, ast.Nonlocal | ast.Global):
            outer.update(node.names)
        elif isinstance(node, ast.Yield | ast.YieldFrom):
            raise CompileError(
                "a kernel cannot `yield`; write results to an array, or put them in a pir.fifo",
                line=node.lineno,
            )
    names = [parameter.arg for parameter in parameters_of(definition)] + bound_names(body)
    return [name for name in names if name not in outer]


def inline(
    s: Stager, closure: Closure, args: Sequence[Any], keywords: dict[str, Any], notes: Notes
) -> Any:
    definition = closure.definition
    try:
        bound = closure.signature.bind(*args, **keywords)
    except TypeError as error:
        raise CompileError(f"{closure.__name__}(): {error}") from None
    bound.apply_defaults()
    # A function may be re-entered with other functions as arguments, as `twice(twice(f))` does.
    identity = (
        definition,
        closure.scope if closure.scope.parent else closure.scope.function,
        *filter(callable, args),
    )
    if len(s.calls) >= MAX_CALL_DEPTH or identity in s.calls:
        raise CompileError(
            f"`{closure.__name__}` calls itself, and recursion cannot be inlined; write a loop, "
            "with a pir.sram as its stack if it needs one"
        )
    s.calls.append(identity)
    caller, loc = getattr(s, "frame", None), s.loc
    s.loc = Loc(closure.file, definition.lineno)
    scope = Scope(closure.scope.function, closure.scope)
    scope.variables = {
        name: s.new_variable(name, (notes, name)) for name in _local_names(definition)
    }
    returned = s.new_variable("returned", (notes, 0), FALSE)
    s.frame = frame = Frame(scope, notes, returned, s.new_variable(RESULT, (notes, 1), UNUSED))
    for parameter in parameters_of(definition):
        s.assign(scope.variables[parameter.arg], bound.arguments[parameter.arg], parameter)
    if isinstance(definition, ast.Lambda):
        result = expressions.evaluate(s, definition.body)
    else:
        statements.stage_block(s, definition.body)
        statements.unless(s, returned, lambda: statements.stage_return(s, None, definition.args))
        result = s.value_of(frame.result.binding)
    s.calls.pop()
    if caller:
        s.frame, s.loc = caller, loc
    return result
