"""Splices the usual cases of `cases` into rewritten code, keeping its order of evaluation."""

from __future__ import annotations

import ast
from collections.abc import Callable, Hashable
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar, cast

import numpy as np

from pir.errors import CompileError, RunError
from pir.lang import numbers
from pir.lang.direct import cases
from pir.lang.direct.cases import RUNTIME
from pir.lang.direct.hints import Hints
from pir.lang.operators import operate
from tungsten.number_types import I32

NOTES = "_pir_notes"  # the keyword parameter that takes the notes
_WIDEST_INLINED = 200  # columns. Inlining deepens the tree, and Python limits its depth.

N = TypeVar("N", bound=ast.AST)


def _key(node: ast.AST, *part: int) -> Hashable:
    return (id(node), *part) if part else id(node)


def name_node(name: str) -> ast.Name:
    return ast.Name(name, ast.Load())


def target_node(name: str) -> ast.Name:
    return ast.Name(name, ast.Store())


def runtime_call(name: str, *args: ast.expr) -> ast.Call:
    return ast.Call(ast.Attribute(name_node(RUNTIME), name, ast.Load()), list(args), [])


def on_first_line(node: N, original: ast.AST) -> N:
    """Puts an added statement on the first line of the one that it serves."""
    ast.copy_location(node, original)
    node.end_lineno, node.end_col_offset = node.lineno, node.col_offset  # type: ignore[attr-defined]
    return node


def _parsed(text: str, place: ast.AST) -> ast.expr:
    tree = ast.parse(text, mode="eval").body
    for node in ast.walk(tree):
        ast.copy_location(node, place)
    return tree


class _Substitution(ast.NodeTransformer):
    def __init__(self, values: dict[str, ast.expr]) -> None:
        self.values = values

    def visit_Name(self, node: ast.Name) -> ast.expr:
        return self.values.get(node.id, node)


def _after(values: dict[str, ast.expr], test: ast.expr) -> ast.expr:
    """A test that first assigns variables, each by `(name := value) is None or True`."""
    steps: list[ast.expr] = []
    for name, value in values.items():
        is_none = ast.Compare(
            ast.NamedExpr(target_node(name), value), [ast.Is()], [ast.Constant(None)]
        )
        steps.append(ast.BoolOp(ast.Or(), [is_none, ast.Constant(True)]))
    return ast.BoolOp(ast.And(), [*steps, test]) if steps else test


def _is_name(node: ast.expr, name: str) -> bool:
    return isinstance(node, ast.Name) and node.id == name


def _literal(node: ast.expr) -> int | float | None:
    match node:
        case ast.Constant(int() | float() as value) if not isinstance(value, bool):
            return value if abs(value) < 2**1000 else None  # so that its `repr` is a literal too
    return None


def _folded(name: str, *operands: ast.expr) -> ast.expr | None:
    """The literal that an operator makes of integer literals, as Python's compiler would find."""
    values = list(map(_literal, operands))
    if name != "matmul" and all(type(value) is int for value in values):
        with suppress(CompileError, RunError), np.errstate(all="ignore"):
            if type(result := operate(numbers, name, *values)) is int:
                return ast.Constant(result)
    return None


def is_one_line(node: Any) -> bool:
    """Only there can code be added or left out, and a debugger not see it."""
    return bool(node.lineno == node.end_lineno)


class Inliner:
    """The part of the rewriter that makes calls of the runtime, or spares them."""

    def __init__(self, hints: Hints) -> None:
        self.operands, self.conversions = dict(hints.operands), dict(hints.conversions)
        self.on_chip, self.on_arrays, self.unrolled = hints.on_chip, hints.on_arrays, hints.unrolled
        self.integers: set[ast.expr] = set()  # the new nodes that surely give an i32 as an `int`
        self.notes = NOTES  # the variable that holds the notes here
        self.may_assign = True  # Python refuses `:=` in the iterable of a comprehension
        self.variables = 0

    def new_variable(self) -> str:
        self.variables += 1
        return f"{RUNTIME}_{self.variables}"

    def site(self, node: ast.AST, *part: int) -> tuple[ast.expr, ast.expr]:
        key: Any = _key(node, *part)
        return name_node(self.notes), ast.Constant(key)

    def may_inline(self, node: Any) -> bool:
        is_short = is_one_line(node) and node.end_col_offset - node.col_offset <= _WIDEST_INLINED
        return self.may_assign and is_short

    def inlined(
        self, call: ast.Call, node: ast.AST, usual: Callable[..., cases.Case | None]
    ) -> ast.expr:
        """Puts a usual case before a call of the runtime, whose arguments end with a site."""
        given = call.args[:-2]
        if not self.may_inline(node):
            return call
        variables = [self.variable_for(x, given[-1]) for x in given]
        pairs = list(zip(variables, given, strict=True))
        case = usual(
            *(cases.Operand(v or cast(float, _literal(x)), x in self.integers) for v, x in pairs)
        )
        if case is None:
            return call
        values = {v: x for v, x in pairs if v and not _is_name(x, v)}
        if case.guards:
            call.args[:-2] = [name_node(v) if v else x for v, x in pairs]
            test = _after(values, _parsed(" and ".join(case.guards), node))
            result: ast.expr = ast.IfExp(test, _parsed(case.result, node), call)
        else:
            result = _Substitution(values).visit(_parsed(case.result, node))
        if case.gives_int:
            self.integers.add(result)
        return result

    def operation(self, name: str, operands: list[ast.expr], node: ast.AST, *part: int) -> ast.expr:
        """An operator on rewritten operands."""
        if is_one_line(node) and (folded := _folded(name, *operands)):
            return folded
        helper = f"op_{'i' * isinstance(node, ast.AugAssign)}{name}"
        key = _key(node, *part)
        if key in self.on_arrays:
            names = ast.Constant(name), ast.Constant(helper)
            return runtime_call("on_arrays", *names, *operands, *self.site(node, *part))
        site = cases.Operation(
            name,
            self.operands.get(key, (frozenset([None]),) * len(operands)),
            # A comparison is never `on_chip`: an f32 there may be an integer that is to be rounded.
            exact=None if key in self.on_chip else f"{key} not in {self.notes}.operands",
            spare=self.new_variable(),
        )
        return self.inlined(
            runtime_call(helper, *operands, *self.site(node, *part)), node, site.usual_case
        )

    def variable_for(self, operand: ast.expr, last: ast.expr) -> str | None:
        """A literal needs none. A name serves as its own, unless more is evaluated after it."""
        if isinstance(operand, ast.Name) and isinstance(last, ast.Name | ast.Constant):
            return operand.id
        return self.new_variable() if _literal(operand) is None else None

    def widened(self, value: ast.expr, node: ast.AST, place: ast.AST) -> ast.expr:
        """Converts a value, if the front end found another type for it at `node`."""
        if id(node) not in self.conversions and is_one_line(place):
            return value
        dtype = self.conversions.get(id(node))
        match node, value:
            case ast.IfExp(), ast.IfExp(_, then, otherwise) if dtype is I32 and is_one_line(place):
                if self.integers >= {then, otherwise}:
                    return value
        call = runtime_call("widen", value, *self.site(node))
        return self.inlined(call, place, partial(cases.unconverted, dtype)) if dtype else call
