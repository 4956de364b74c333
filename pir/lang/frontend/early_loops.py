"""Finds the loops that work on compile-time values alone, such as `while n < len(a): n *= 2`.

They run on the chip like any other, unless the kernel compiles only with their results in hand.
"""

from __future__ import annotations

import ast
from typing import Any

from pir.lang import library
from pir.lang.frontend.stager import Stager
from pir.lang.frontend.values import run_time_part
from pir.lang.frontend.variables import UNBOUND, Assigned
from pir.lang.functions import is_numeric_function
from pir.lang.limits import MAX_EARLY_ITERATIONS

_UNKNOWN = object()


class TooLongError(Exception):
    """The loops are too long to run at compile time."""


def runs_early(s: Stager, loop: ast.For | ast.While) -> bool:
    if not _is_compile_time(s, loop):
        return False
    s.has_early_loops = True
    return s.runs_loops_early


def count_iterations(s: Stager, count: int) -> None:
    s.early_iterations += count
    if s.early_iterations > MAX_EARLY_ITERATIONS:
        raise TooLongError


def _is_compile_time(s: Stager, node: ast.AST) -> bool:
    match node:
        case ast.Call(ast.Name("len"), [ast.Name()]) | ast.Attribute(ast.Name(), "shape" | "size"):
            return True
        case ast.Call(function):
            called = _peek(s, function)
            if not (is_numeric_function(called) or called is range or called is library.range):
                return False
        case ast.Name(_, ast.Load()):
            value = _peek(s, node)
            return value is not _UNKNOWN and run_time_part(value) is None
        case ast.AugAssign(ast.Name(name), _, value):
            return _is_compile_time(s, ast.Name(name, ast.Load())) and _is_compile_time(s, value)
        case ast.AnnAssign(target, _, value):
            return all(_is_compile_time(s, part) for part in (target, value) if part)
        case ast.Subscript(_, _, ast.Store()) | ast.Return() | ast.FunctionDef() | ast.Lambda():
            return False
    return all(_is_compile_time(s, child) for child in ast.iter_child_nodes(node))


def _peek(s: Stager, node: ast.expr) -> Any:
    """The value of a name or a dotted name, without staging anything."""
    if isinstance(node, ast.Attribute):
        return getattr(_peek(s, node.value), node.attr, _UNKNOWN)
    if not isinstance(node, ast.Name):
        return _UNKNOWN
    variable = s.frame.scope.lookup(node.id)
    if variable is None:
        return s.outer_names().get(node.id, _UNKNOWN)
    if variable.binding is UNBOUND:
        return None
    known = isinstance(variable.binding, Assigned) and variable.key not in s.switchboard.held
    return s.value_of(variable.binding) if known else _UNKNOWN
