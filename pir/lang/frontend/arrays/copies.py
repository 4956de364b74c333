"""Stages the assignment of an array or a number to a view."""

from __future__ import annotations

import ast
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np

from pir.errors import CompileError
from pir.graph.program.build import known
from pir.lang import library
from pir.lang.frontend import memories
from pir.lang.frontend.arrays.nests import element, for_each, temporary
from pir.lang.frontend.arrays.operands import as_array, as_operand, check_written
from pir.lang.frontend.shapes import fit
from pir.lang.frontend.stager import Stager
from pir.lang.frontend.switching import dispatch
from pir.lang.frontend.values import Either, View, describe, is_array, is_scalar, run_time_part

COPY_PAR = 16


def copy(
    s: Stager,
    target: Any,
    source: Any,
    par: int | None = None,
    node: ast.AST | None = None,
    just_sliced: tuple[bool, bool] = (False, False),
) -> None:
    """`just_sliced` says, for each side, that the view was made for this copy alone."""
    target = memories.as_view(s, target)
    if isinstance(target, np.ndarray):
        s.check_change(target, at_run_time=True)
    if not isinstance(target, View | Either):
        raise CompileError(
            f"only an array or a slice of one can be written, not {describe(target)}"
        )

    def into(view: View) -> None:
        dispatch(s, source, lambda chosen: _copy(s, view, chosen, par, node, just_sliced))

    dispatch(s, target, into)


def open_axes(view: View) -> set[int]:
    return {n for n, dim in enumerate(reversed(view.dims)) if known(dim.length) is None}


def source_for(s: Stager, source: Any, target: View, node: ast.AST | None) -> Any:
    """A number, or a view. Compile-time numbers are converted as stores would convert them."""
    if isinstance(source, list | tuple | range | np.ndarray) and run_time_part(source) is None:
        check_written(s, source)
        if library.is_table(source):
            source = library.converted(source, target.memory.dtype)
            source = library.Table(source) if target.memory.space == "sram" else source
    source = (
        memories.as_view(s, source)
        if is_array(source) or is_scalar(source)
        else as_operand(s, source)
    )
    source = as_array(s, source) if isinstance(source, Either) else source
    if isinstance(source, View):
        s.notes.open_axes.setdefault(id(node), set()).update(open_axes(source))
    return source


def _copy(
    s: Stager,
    target: View,
    source: Any,
    par: int | None,
    node: ast.AST | None,
    just_sliced: tuple[bool, bool],
) -> None:
    memories.check_writable(s, target)
    source = source_for(s, source, target, node)
    sides = [target, source] if isinstance(source, View) else [target]
    if isinstance(source, View):
        fit(s, source.dims, target.dims)
    # A transfer between the user's own memories keeps its order, and is not fused.
    if not any(view.memory.temporary for view in sides):
        par = COPY_PAR if par is None else par
        _leave_checks_to_elements(
            s, target, [v for v, fresh in zip(sides, just_sliced, strict=False) if fresh]
        )
    if isinstance(source, View) and source.memory is target.memory:
        moved = temporary(s, target.dims, target.memory.dtype)  # unless they turn out to lie apart
        moved.memory.name = f"{target.memory.name}_moved"
        _move(s, source, moved, par)
        source = moved
    _move(s, source, target, par)


def _move(s: Stager, source: Any, target: View, par: int | None) -> None:
    def body(point: Any) -> None:
        memories.store(s, element(s, source, point), memories.at(s, target, point))

    for_each(s, target.dims, body, par)


def _leave_checks_to_elements(s: Stager, target: View, views: list[View]) -> None:
    """The ends of a slice need a check of their own only if the copy is empty."""
    checks = [check for view in views for check in view.checks if check in s.block]
    if checks and target.dims and not any(dim.stride for view in views for dim in view.dims):
        shortest = reduce(lambda a, b: s.op("imin", a, b), [dim.length for dim in target.dims])
        for check in checks:
            s.block.remove(check)
            s.block.append(replace(check, extent=shortest))
