"""Finds the names through which a function can reach anything outside itself."""

from __future__ import annotations

import ast
import dis
import re
from collections.abc import Iterator
from functools import lru_cache
from types import CodeType
from typing import NamedTuple

from pir.lang.source import Source

# These attributes of strings, arrays and frames touch files, or reach what no name shows.
_OPAQUE = re.compile(r"__\w+__|format(_map)?|tofile|dump|base|ctypes|mro|(f|gi|tb)_(globals|frame)")


class Reads(NamedTuple):
    outer: tuple[str, ...]  # globals and built-ins
    attributes: tuple[str, ...]
    in_annotations: frozenset[str]
    only_called: frozenset[str]


@lru_cache(maxsize=512)
def reads_of(source: Source, code: CodeType) -> Reads | None:
    """None if names do not tell. The front end reads the tree, and Python runs the code."""
    decorators = getattr(source.definition, "decorator_list", ())  # these have run already
    parts = [part for part in ast.iter_child_nodes(source.definition) if part not in decorators]
    nodes = [source.definition, *(node for part in parts for node in ast.walk(part))]
    codes = list(_codes_in(code))
    if any(isinstance(node, ast.Import | ast.ImportFrom | ast.Match) for node in nodes):
        return None
    annotations = (getattr(node, key, None) for node in nodes for key in ("annotation", "returns"))
    in_annotations = {
        word for node in annotations if node for word in re.findall(r"\w+", ast.unparse(node))
    }
    attributes = {node.attr for node in nodes if isinstance(node, ast.Attribute)} | in_annotations
    outer = set(in_annotations)
    for step in (step for each in codes for step in dis.get_instructions(each)):
        if step.opname.endswith(("_GLOBAL", "_NAME")):
            outer.add(step.argval)
        elif step.opname.endswith(("_ATTR", "_METHOD")):
            attributes.add(step.argval)
    if any(map(_OPAQUE.fullmatch, attributes)):
        return None
    names = [node for node in nodes if isinstance(node, ast.Name)]
    local = {name for c in codes for name in (*c.co_varnames, *c.co_cellvars, *c.co_freevars)}
    outer |= {node.id for node in names} - local
    called = {node.func for node in nodes if isinstance(node, ast.Call)}
    only_called = outer - {node.id for node in names if node not in called}
    return Reads(
        tuple(sorted(outer)),
        tuple(sorted(attributes)),
        frozenset(in_annotations),
        frozenset(only_called),
    )


def _codes_in(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes_in(constant)
