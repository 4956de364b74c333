"""Finds the syntax tree of a function, and the names that it binds."""

from __future__ import annotations

import ast
import inspect
import linecache
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from types import CodeType, FunctionType
from typing import Any

from pir.errors import CompileError

Definition = ast.FunctionDef | ast.Lambda
COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
OPERATORS: dict[type[ast.AST], str] = {
    ast.Add: "add",
    ast.Sub: "sub",
    ast.Mult: "mul",
    ast.Div: "truediv",
    ast.FloorDiv: "floordiv",
    ast.Mod: "mod",
    ast.Pow: "pow",
    ast.MatMult: "matmul",
    ast.LShift: "lshift",
    ast.RShift: "rshift",
    ast.BitAnd: "and",
    ast.BitOr: "or",
    ast.BitXor: "xor",
    ast.USub: "neg",
    ast.UAdd: "pos",
    ast.Invert: "invert",
    ast.Lt: "lt",
    ast.LtE: "le",
    ast.Gt: "gt",
    ast.GtE: "ge",
    ast.Eq: "eq",
    ast.NotEq: "ne",
}


@dataclass(frozen=True, eq=False)
class Source:
    file: str
    text: str
    definition: Definition


def remember_source(function: FunctionType) -> tuple[str, str]:
    """The name and text of a function's file. They are kept, as the file may change later."""
    code = function.__code__
    # `functools.wraps` hands a function's attributes on to another, so they say whose they are.
    known: dict[tuple[str, int], tuple[str, str]] = function.__dict__.setdefault("_pir_source", {})
    key, file = (code.co_name, code.co_firstlineno), code.co_filename
    if key not in known:
        text = _text_of(function)
        known[key] = file, text
    return known[key]


def _text_of(function: FunctionType) -> str:
    file = function.__code__.co_filename
    linecache.checkcache(file)
    if text := "".join(linecache.getlines(file, function.__globals__)):
        return text
    with suppress(OSError):  # the prompt of Python 3.13 keeps its lines by code object
        return "".join(inspect.findsource(function)[0])
    if file == "<string>" and sys.argv[:1] == ["-c"]:
        return sys.orig_argv[-len(sys.argv)]
    return _magic_cell(function.__code__)


def _magic_cell(code: CodeType) -> str:
    """The body of a cell such as `%%time`, which IPython keeps only as a string in a call."""
    frame: Any = sys._getframe()
    while frame:
        cell = frame.f_locals.get("cell") if frame.f_code.co_name == "run_cell_magic" else None
        if isinstance(cell, str):
            text: str = frame.f_locals["self"].transform_cell(cell)
            if (code.co_name, code.co_firstlineno) in _definitions(text):
                return text
        frame = frame.f_back
    return ""


def source_of(function: FunctionType) -> Source:
    """Always the same tree for one function, since notes that name its nodes may be kept."""
    code, found = function.__code__, function.__dict__.setdefault("_pir_trees", {})
    source: Source = found.get(code) or found.setdefault(
        code, _find(code, *remember_source(function))
    )
    return source


@lru_cache(maxsize=512)
def _find(code: CodeType, file: str, text: str) -> Source:
    candidates = _definitions(text).get((code.co_name, code.co_firstlineno), [])
    if len(candidates) > 1:
        candidates = [node for node in candidates if _spans(node, code)][-1:]
    if not candidates:
        raise CompileError(
            f"the source of `{code.co_name}` cannot be read; define it with `def` in a file or a "
            "notebook cell, and import it again if the file has changed",
            file,
            code.co_firstlineno,
        )
    return Source(file, text, _Normalise().visit(candidates[0]))


@lru_cache(maxsize=32)
def _definitions(text: str) -> dict[tuple[str, int], list[Definition]]:
    """Every function in a file, outermost first, by its name and first line."""
    found: dict[tuple[str, int], list[Definition]] = {}
    try:
        tree = ast.parse(text)
    except (SyntaxError, ValueError):
        return found
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef):
            first = node.decorator_list[0].lineno if node.decorator_list else node.lineno
            found.setdefault((node.name, first), []).append(node)
        elif isinstance(node, ast.Lambda):
            found.setdefault(("<lambda>", node.lineno), []).append(node)
        elif isinstance(node, ast.ClassDef):
            _spell_out_class(node)
    return found


def _spans(node: Definition, code: CodeType) -> bool:
    """Whether a lambda's body holds all the instructions of `code`."""
    body = node.body if isinstance(node, ast.Lambda) else node
    first, last = (body.lineno, body.col_offset), (body.end_lineno or 0, body.end_col_offset or 0)
    return all(
        first <= (line, column) and (end_line, end_column) <= last
        for line, end_line, column, end_column in code.co_positions()
        if line and end_line and column and end_column
    )


class _Normalise(ast.NodeTransformer):
    """Leaves fewer forms for the front end and the direct call to agree on."""

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.AST:
        if len(node.values) > 2:
            rest = ast.copy_location(ast.BoolOp(node.op, node.values[1:]), node.values[1])
            node.values = [node.values[0], rest]
        return self.generic_visit(node)

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
        match node:
            case ast.UnaryOp(ast.USub(), ast.Constant(int(number) | float(number))):
                return ast.copy_location(ast.Constant(-number), node)
        return self.generic_visit(node)


def _spell_out_class(definition: ast.ClassDef) -> None:
    """Writes what Python adds in a class: private names, and the arguments of `super`."""
    for method in (node for node in definition.body if isinstance(node, ast.FunctionDef)):
        for node in ast.walk(method):
            match node, parameters_of(method):
                case ast.Attribute(_, name), _ if name[:2] == "__" and name[-2:] != "__":
                    node.attr = f"_{definition.name.lstrip('_')}{name}"
                case ast.Call(ast.Name("super"), [] as args), [first, *_]:
                    names = (ast.Name(name, ast.Load()) for name in ("__class__", first.arg))
                    args += [ast.copy_location(name, node) for name in names]


def own_nodes(nodes: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """The nodes under `nodes`, in source order, but for the bodies of nested functions."""
    pending = list(nodes)[::-1]
    while pending:
        node = pending.pop()
        yield node
        if isinstance(node, ast.comprehension):
            pending += [node.iter, *node.ifs]
        elif not isinstance(node, ast.FunctionDef | ast.Lambda | ast.ClassDef):
            pending += list(ast.iter_child_nodes(node))[::-1]


def bound_names(nodes: Iterable[ast.AST]) -> list[str]:
    """The names that `nodes` assign, in source order."""
    names = []
    for node in own_nodes(nodes):
        match node:
            case ast.Name(name, ast.Store()) | ast.FunctionDef(name):
                names.append(name)
            case ast.alias(name, alias):
                names.append(alias or name.partition(".")[0])
    return list(dict.fromkeys(names))


def parameters_of(definition: Definition) -> list[ast.arg]:
    spec = definition.args
    every = [*spec.posonlyargs, *spec.args, spec.vararg, *spec.kwonlyargs, spec.kwarg]
    return [parameter for parameter in every if parameter]
