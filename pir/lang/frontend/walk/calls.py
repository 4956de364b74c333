"""Stages calls: inlines the kernel's own functions, and runs the others at compile time."""

from __future__ import annotations

import ast
import inspect
from collections.abc import Iterator, Sequence
from functools import lru_cache, partial
from types import FunctionType, MethodType
from typing import Any

from pir.errors import CompileError
from pir.graph.program.nodes import Block, Loc
from pir.lang import library
from pir.lang.annotations import signature_of
from pir.lang.composed import OVER_SEQUENCES, Operator
from pir.lang.frontend import compile_time
from pir.lang.frontend.python_calls import in_python
from pir.lang.frontend.stager import Closure, Frame, Region, Scope, Stager
from pir.lang.frontend.values import RunTime, describe, find, is_scalar, run_time_part
from pir.lang.frontend.variables import FALSE, RESULT, UNUSED, Assigned, Variable
from pir.lang.frontend.walk import array_calls, expressions, intrinsics, statements
from pir.lang.functions import CONVERSIONS, implementation, is_library, is_numeric_function
from pir.lang.limits import MAX_CALL_DEPTH
from pir.lang.marks import MarkedKernel, func, is_func
from pir.lang.notes import Notes
from pir.lang.numbers import is_exact
from pir.lang.operators import as_exact
from pir.lang.source import Definition, bound_names, own_nodes, parameters_of, source_of


def _call_from_python(
    s: Stager, closure: Closure, args: Sequence[Any], keywords: dict[str, Any]
) -> Any:
    """A call by Python code that runs at compile time, as of the `key` of `sorted`."""
    emitted: Block = []
    notes = s.notes.child(id(closure.definition), len(s.notes.children))  # new ones each time
    with s.inside(emitted, region := Region("branch")):
        result = inline(s, closure, args, keywords, notes)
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
            parameter(
                arg.arg, kind, default=values.get(arg, parameter.empty), annotation=arg.annotation
            )
            for kind, group in groups
            for arg in group
            if arg
        ],
        return_annotation=getattr(node, "returns", None),
    )
    if any(decorator is not func for decorator in decorators):
        raise CompileError("a nested function takes no decorator but @pir.func; remove it")
    scope = Scope(s.frame.scope.function, s.frame.scope)
    for generic in getattr(node, "type_params", ()):
        scope.variables[generic.name] = Variable(generic.name, None, 0, Assigned(None))
    return Closure(partial(_call_from_python, s), node, s.frame.file, scope, signature)


def closure_of(s: Stager, function: FunctionType) -> Closure:
    source = source_of(function)
    if not is_library(source.file):
        s.sources[source.file] = source.text
    signature = signature_of(function)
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
    if isinstance(function, MarkedKernel):
        return function.as_func, [*function.receiver, *args], keywords
    if isinstance(function, MethodType) and (
        is_func(function.__func__)
        or isinstance(function.__func__, MarkedKernel)
        or isinstance(function.__self__, library.Fifo | library.Tracer)
    ):
        return unwrap(function.__func__, [function.__self__, *args], keywords)
    return function, args, keywords


def written_in_python(function: Any) -> tuple[FunctionType, list[Any]] | None:
    """The `def` behind a function, a method or an object of the user's, and its first arguments."""
    if hasattr(function, "cache_info"):
        return written_in_python(function.__wrapped__)
    if isinstance(function, MethodType):
        found = written_in_python(function.__func__)
        return found and (found[0], [*found[1], function.__self__])
    if isinstance(function, FunctionType):
        package = str(function.__module__).partition(".")[0]
        return None if package in ("pir", "numpy") else (function, [])
    call = None if isinstance(function, type) else getattr(function, "__call__", None)  # noqa: B004
    return written_in_python(call) if isinstance(call, MethodType) else None


def _call(
    s: Stager, function: Any, args: Sequence[Any], keywords: dict[str, Any], node: ast.Call
) -> Any:
    if is_func(function):
        function = closure_of(s, function)
    if isinstance(function, Closure):
        return inline(s, function, args, keywords, s.notes.child(id(node)))
    if isinstance(function, RunTime) or not callable(function):
        raise CompileError(f"{describe(function)} cannot be called")
    result = intrinsics.call(s, function, args, keywords, node)
    if result is not NotImplemented:
        return result
    if is_numeric_function(function):
        return _call_numeric(s, function, args, keywords, node)
    if array_calls.takes(function, [*args, *keywords.values()]):
        return array_calls.call(s, function, args, keywords, id(node))
    helper = written_in_python(function)
    if helper and run_time_part([*args, *keywords.values()]) is not None:
        s.notes.inlined.add(id(node))
        closure = closure_of(s, helper[0])
        return inline(s, closure, [*helper[1], *args], keywords, s.notes.child(id(node)))
    return compile_time.call(s, function, args, keywords, node)


def _call_numeric(
    s: Stager, function: Any, args: Sequence[Any], keywords: dict[str, Any], node: ast.Call
) -> Any:
    """Exact numbers get Python's own function, unless that raises where the chip gives a result."""
    if function in OVER_SEQUENCES:
        args = [compile_time.listed(s, x) if isinstance(x, Iterator) else x for x in args]
    chosen = implementation(function, args, keywords, is_scalar)
    given = [*args, *keywords.values()]
    if chosen is None and array_calls.takes(function, given):
        return array_calls.call(s, function, args, keywords, id(node))
    if chosen is None:
        return compile_time.call(s, function, args, keywords, node, once=False)
    exact = find(given, lambda x: is_scalar(x) and not is_exact(x)) is None
    if exact and function not in CONVERSIONS and not isinstance(function, Operator):
        try:
            return as_exact(in_python(function, *args, **keywords))
        except CompileError as error:
            if not isinstance(error.__cause__, ArithmeticError | ValueError):
                raise
    s.notes.functions[id(node)] = chosen
    if isinstance(chosen, Operator):
        return s.operate_at(s.notes, id(node), chosen.name, *args)
    assert isinstance(chosen, FunctionType)
    return inline(s, closure_of(s, chosen), args, keywords, s.notes.child(id(node)))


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
    if len(s.calls) >= MAX_CALL_DEPTH or (identity in s.calls and not is_library(closure.file)):
        raise CompileError(
            f"`{closure.__name__}` calls itself, and recursion cannot be inlined; write a loop, "
            "with a pir.sram as its stack if it needs one"
        )
    s.calls.append(identity)
    caller, loc = getattr(s, "frame", None), s.loc
    s.loc = loc if is_library(closure.file) else Loc(closure.file, definition.lineno)
    scope = Scope(closure.scope.function, closure.scope)
    scope.variables = {
        name: s.new_variable(name, (notes, name)) for name in _local_names(definition)
    }
    returned = s.new_variable("returned", (notes, 0), FALSE)
    outcome = s.new_variable(RESULT, (notes, 1), UNUSED)
    outcome.annotation = closure.signature.return_annotation
    s.frame = Frame(scope, notes, returned, outcome, closure.file)
    for parameter in parameters_of(definition):
        variable = scope.variables[parameter.arg]
        variable.annotation = closure.signature.parameters[parameter.arg].annotation
        s.assign(variable, bound.arguments[parameter.arg], parameter)
        variable.annotation = None  # it converts the argument, and not what is assigned later
    if isinstance(definition, ast.Lambda):
        result = expressions.evaluate(s, definition.body)
    else:
        statements.stage_block(s, definition.body)
        statements.unless(s, returned, lambda: statements.stage_return(s, None, definition.args))
        with s.merging(outcome):
            result = s.value_of(outcome.binding)
    s.calls.pop()
    if caller:
        s.frame, s.loc = caller, loc
    return result
