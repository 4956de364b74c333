"""The kernel's source: quoted a line at a time, or coloured for a pane."""

import ast
import re
import warnings
from collections.abc import Iterable, Mapping
from functools import lru_cache
from pathlib import PurePath
from typing import NamedTuple

from markupsafe import Markup, escape
from pygments.lexers.python import PythonLexer
from pygments.token import Token, is_token_subtype

from pir.graph.blueprint import Blueprint
from pir.views.diagram import Node
from pir.views.origins import insides

# The first that holds a token gives its class in `page.css`.
_TOKEN_CLASSES = (
    (Token.Comment, "comment"),
    (Token.Keyword, "keyword"),
    (Token.Operator.Word, "keyword"),
    (Token.String, "string"),
    (Token.Number, "number"),
    (Token.Name.Function, "callee"),
    (Token.Name.Builtin, "callee"),
    (Token.Name.Decorator, "wire"),
)


_LONGEST_NAME = 28


class SourceRow(NamedTuple):
    number: int
    key: str
    html: Markup
    after_gap: bool
    inside: str  # the keys of the lines that run inside it


class Sources:
    def __init__(self, blueprint: Blueprint) -> None:
        self._texts: Mapping[str, str] = blueprint.sources
        files = dict.fromkeys([blueprint.file, *sorted(blueprint.sources)])
        self._numbers = {file: number for number, file in enumerate(files)}
        self._kernel = (blueprint.file, blueprint.line)
        self._program, self._model = blueprint.program, blueprint.model

    def key(self, file: str, line: int) -> str:
        """What the parts of a page that come from one line have in common."""
        return f"{self._numbers.setdefault(file, len(self._numbers))}:{line}" if line else ""

    def keys(self, node: Node) -> str:
        """Those of all its lines."""
        places = dict.fromkeys([(node.file, node.line), *node.places])
        return " ".join(filter(None, (self.key(*place) for place in places)))

    def name(self, file: str, line: int) -> str:
        """`line 12`, or in a model the name of that line's node."""
        node = self._model and self._model.nodes.get(line)
        return node.name if node else f"line {line}" * bool(line)

    def short_name(self, file: str, line: int) -> str:
        """A node's name ends with what is particular to it."""
        name = self.name(file, line)
        return name if len(name) <= _LONGEST_NAME else f"…{name[1 - _LONGEST_NAME :]}"

    def text(self, file: str, line: int) -> str:
        lines = _lines(self._texts.get(file, ""))
        return lines[line - 1].strip() if 0 < line <= len(lines) else ""

    def coloured(self, file: str, line: int) -> Markup:
        lines = _coloured(self._texts.get(file, ""))
        return lines[line - 1].strip() if 0 < line <= len(lines) else Markup()

    def quote(self, file: str, line: int) -> str:
        """`file:line  its text`, or nothing where there is no line."""
        if self._model:  # whose lines begin with their nodes' names
            return self.text(file, line)
        return f"{place_text(file, line)}  {self.text(file, line)}".rstrip() if line else ""

    def excerpts(self, also: Iterable[tuple[str, int]] = ()) -> dict[str, list[SourceRow]]:
        """By file, the functions that the program comes from."""
        used = {self._kernel, *((line.file, line.line) for line in self._program), *also}
        excerpts = {}
        for file in self._numbers:
            numbers = sorted(line for name, line in used if name == file and line)
            if numbers and file in self._texts:
                excerpts[file] = self._rows(file, numbers)
        return excerpts

    def _rows(self, file: str, used: list[int]) -> list[SourceRow]:
        coloured, functions = (
            _coloured(self._texts[file]),
            [] if self._model else _functions(self._texts[file]),
        )
        inside = insides(self._program)
        shown: set[int] = set()
        for line in used:
            around = [span for span in functions if line in span]
            innermost = min(around, key=len, default=range(line, line + 1))
            shown.update(innermost)
        first = min(shown)
        return [
            SourceRow(
                n,
                self.key(file, n),
                coloured[n - 1],
                n > first and n - 1 not in shown,
                " ".join(sorted(self.key(*place) for place in inside.get((file, n), ()))),
            )
            for n in sorted(shown)
            if n <= len(coloured)
        ]


def place_text(file: str, line: int) -> str:
    return f"{PurePath(file).name}:{line}"


@lru_cache(maxsize=16)
def _lines(text: str) -> list[str]:
    # Python's own line ends: `splitlines` would also break at a form feed.
    return re.split(r"\r\n?|\n", text.rstrip())


@lru_cache(maxsize=16)
def _functions(text: str) -> list[range]:
    """The lines of each function, or of the whole text if it is not plain Python."""
    try:
        with warnings.catch_warnings(action="ignore"):
            nodes = ast.walk(ast.parse(text))
    except (SyntaxError, ValueError):
        return [range(1, len(_lines(text)) + 1)]
    return [
        range(
            min([node.lineno, *(each.lineno for each in node.decorator_list)]),
            (node.end_lineno or 0) + 1,
        )
        for node in nodes
        if isinstance(node, ast.FunctionDef)
    ]


@lru_cache(maxsize=16)
def _coloured(text: str) -> list[Markup]:
    lines = [""]
    for _, token, piece in PythonLexer().get_tokens_unprocessed("\n".join(_lines(text))):
        name = next(
            (name for family, name in _TOKEN_CLASSES if is_token_subtype(token, family)), ""
        )
        for number, part in enumerate(piece.split("\n")):
            if number:
                lines.append("")
            safe = str(escape(part))
            lines[-1] += f'<span class="{name}">{safe}</span>' if name and part else safe
    return [Markup(line) for line in lines]
