"""Stages f-strings, `print`, `assert` and traces."""

from __future__ import annotations

import ast
import sys
from collections.abc import Iterable
from typing import Any, TypeVar

from pir.errors import CompileError
from pir.graph.program.build import constant
from pir.graph.program.nodes import Assert, Message, Print, Trace
from pir.lang import library, numbers, text
from pir.lang.frontend.python_calls import in_python
from pir.lang.frontend.stager import Stager
from pir.lang.frontend.values import RunTime, Scalar, Text, describe
from pir.lang.frontend.walk import expressions
from tungsten.number_types import BOOLEAN, NumberType

M = TypeVar("M", bound=Message)


def concatenate(pieces: Iterable[str | Text]) -> str | Text:
    parts = [part for p in pieces for part in (p.parts if isinstance(p, Text) else [p])]
    literal = [part for part in parts if isinstance(part, str)]
    return "".join(literal) if len(literal) == len(parts) else Text(parts)


def _shown(value: Any) -> str | Text:
    """What `print` shows for a value."""
    items: list[str | Text] = []

    def set_aside(item: Any, inner: bool) -> str:
        if isinstance(item, Scalar):
            items.append(Text([(item, "")]))
        elif isinstance(item, Text) and not inner:
            items.append(item)
        elif isinstance(item, RunTime | library.Table):
            raise CompileError(f"{describe(item)} cannot be shown; show numbers, one by one")
        else:
            items.append(in_python(text.show_item, item, inner))
        return "\0"

    first, *rest = text.show(value, set_aside).split("\0")
    return concatenate(
        [first, *(piece for pair in zip(items, rest, strict=True) for piece in pair)]
    )


def f_string(s: Stager, node: ast.JoinedStr) -> str | Text:
    return concatenate(
        _field(s, part) if isinstance(part, ast.FormattedValue) else expressions.evaluate(s, part)
        for part in node.values
    )


def _field(s: Stager, node: ast.FormattedValue) -> str | Text:
    value = expressions.evaluate(s, node.value)
    spec = expressions.evaluate(s, node.format_spec) if node.format_spec else ""
    if not isinstance(spec, str):
        raise CompileError("the format of an f-string's field must be a compile-time value")
    if isinstance(value, Scalar) and node.conversion == -1:
        in_python(format, numbers.from_word(0, value.type), spec)
        return Text([(value, spec)])
    shown = _shown(value)
    if isinstance(shown, str):
        return str(in_python(text.format_field, value, node.conversion, spec))
    if spec:
        raise CompileError(f"the format `{spec}` applies only to a plain run-time number")
    return shown


def _emit(s: Stager, statement: M, message: str | Text) -> M:
    for part in message.parts if isinstance(message, Text) else [message]:
        if isinstance(part, str):
            statement.template += part.replace("{", "{{").replace("}", "}}")
        else:
            scalar, spec = part
            s.see(scalar)
            statement.template += f"{{{len(statement.values)}{':' * bool(spec)}{spec}}}"
            statement.values.append(scalar.word)
            statement.types.append(scalar.type)
    return s.emit(statement)


def stage_print(
    s: Stager, *values: Any, sep: Any = None, end: Any = None, file: Any = None, flush: Any = False
) -> None:
    if file is not None and file is not sys.stdout:
        raise CompileError("a kernel prints only to standard output; remove `file`")
    if not all(part is None or isinstance(part, str) for part in (sep, end)):
        raise CompileError("`sep` and `end` must be compile-time strings")
    pieces = [piece for value in values for piece in (" " if sep is None else sep, _shown(value))]
    _emit(s, Print(), concatenate([*pieces[1:], "\n" if end is None else end]))


def stage_assert(s: Stager, node: ast.Assert) -> None:
    """The message is evaluated only if the assertion fails, as in Python."""
    holds = expressions.test(s, node.test)
    if holds is True:
        return

    def fail(condition: Any) -> None:
        message = _shown(expressions.evaluate(s, node.msg)) if node.msg else ast.unparse(node.test)
        _emit(s, Assert(condition=condition), concatenate(["assertion failed: ", message]))

    if holds is False:
        fail(constant(0, BOOLEAN))
        return
    assignments = s.assignments
    choice = s.branch(holds.word, lambda: None, lambda: fail(holds.word))
    if len(choice.otherwise) == 1 and assignments == s.assignments:
        s.block[-1:] = choice.otherwise


def trace_string(s: Stager, tracer: library.Tracer, message: Any) -> None:
    if not isinstance(message, str | Text):
        raise CompileError(f"trace_string takes a string, not {describe(message)}")
    _emit(s, Trace(key=tracer.key, buffer_size=tracer.buffer_size, entry="string"), message)


def trace_number(s: Stager, tracer: library.Tracer, value: Any, type: NumberType) -> None:
    entry = Trace(key=tracer.key, buffer_size=tracer.buffer_size, entry="number")
    _emit(s, entry, Text([(Scalar(s.word(value, type), type, "conversion"), "")]))


def trace_timestamp(s: Stager, tracer: library.Tracer) -> None:
    s.emit(Trace(key=tracer.key, buffer_size=tracer.buffer_size, entry="timestamp"))
