"""Reads a YAML file against a schema of msgspec types, keeping the line of every value.

The file is only parsed into nodes. Their text is converted as the schema says, never as a YAML
tag says, so no file can construct an object or run code.
"""

import contextlib
import json
import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import yaml
from msgspec import inspect as schema

from tungsten.formats import values
from tungsten.formats.files import NOT_UTF8, FileError, read_bytes

Key = tuple[str, ...]

_PLAIN_TAGS = {
    f"tag:yaml.org,2002:{name}"
    for name in "str int float bool null map seq merge timestamp value".split()  # noqa: SIM905
}
_LONGEST_LIST = 256
_DEEPEST = 32
_SPACE_AFTER_COLON = "put a space after each colon"


class ArchError(FileError):
    """An architecture file, or an option that overrides one, is wrong."""


class Setting(NamedTuple):
    value: Any
    file: str | None = None
    line: int | None = None

    def error(self, message: str) -> ArchError:
        return ArchError(message, self.file, self.line)


def read_settings(path: Path, root: dict[str, schema.Type]) -> dict[Key, Setting]:
    """The values in a file, by dotted key. `root` gives the types of the top-level keys."""
    return dict(_Reader(str(path), root).section(_parse(path), root, ()))


def settings_of(tree: Mapping[str, Any], root: dict[str, schema.Type]) -> dict[Key, Setting]:
    """Those of nested dicts. A key may be dotted, and a value may be text, as in a file."""
    settings: dict[Key, Setting] = {}
    for name, value in tree.items():
        try:
            if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
                value = yaml.safe_load(value)
            nested = json.loads(json.dumps(value, default=str))
        except (yaml.YAMLError, ValueError, TypeError, RecursionError):
            raise ArchError(f"{name} cannot be {value!r}") from None
        for part in reversed(str(name).split(".")):
            nested = {part: nested}
        node = yaml.representer.SafeRepresenter().represent_data(nested)
        settings |= _Reader(None, root).section(node, root, ())
    return settings


def fields_of(kind: schema.Type) -> dict[str, schema.Type] | None:
    """The keys of a section, with their types, or None if this is the type of a value."""
    if isinstance(kind, schema.UnionType):  # an optional section
        return fields_of(kind.types[0])
    if isinstance(kind, schema.StructType):
        return {field.name: field.type for field in kind.fields}
    return None


def parse_value(text: str, kind: schema.Type) -> Any:
    """Converts text to a type of the schema. A ValueError names the nearest valid value."""
    unit = ""
    if isinstance(kind, schema.Metadata):
        extra, kind = kind.extra or {}, kind.type
        unit = extra.get("unit", "")
        if extra.get("auto") and values.fold(text) == "auto":
            return "auto"
    if isinstance(kind, schema.BoolType):
        return values.parse_bool(text)
    if isinstance(kind, schema.IntType):
        return _within(values.parse_int(text, unit), kind)
    if isinstance(kind, schema.FloatType):
        return _within(values.parse_float(text, unit), kind)
    if isinstance(kind, schema.LiteralType):
        numbers = [choice for choice in kind.values if isinstance(choice, int)]
        if numbers:
            return _among(values.parse_int(text), numbers)
        return values.parse_choice(text, map(str, kind.values))
    return text.strip()


def _within(number: float, kind: schema.IntType | schema.FloatType) -> float:
    assert kind.ge is not None and kind.le is not None
    closest = min(max(number, kind.ge), kind.le)
    if closest != number:
        raise ValueError(
            f"must be from {kind.ge:.10g} to {kind.le:.10g}, not {number:.10g};"
            f" the nearest valid value is {closest:.10g}"
        )
    return number


def _among(number: int, choices: list[int]) -> int:
    closest = min(choices, key=lambda choice: (abs(choice - number), -choice))
    if closest != number:
        raise ValueError(
            f"must be one of {', '.join(map(str, choices))}, not {number};"
            f" the nearest valid value is {closest}"
        )
    return number


class _Loader(yaml.SafeLoader):
    """Takes tabs and no-break spaces, which YAML has no use for, as spaces. Quoted text is kept."""

    def __init__(self, data: bytes) -> None:
        super().__init__(data)
        self.depth = 0
        width = min(map(len, re.findall(r"(?m)^ +(?=\w)", self.buffer)), default=2)
        self.buffer = re.sub(
            r"(?m)^[ \t]+", lambda indent: indent[0].expandtabs(width), self.buffer
        )

    def peek(self, index: int = 0) -> str:
        character: str = super().peek(index)
        return " " if character in "\t\N{NO-BREAK SPACE}" else character

    def compose_node(self, parent: yaml.Node | None, index: yaml.Node | int | None) -> yaml.Node:
        if self.depth == _DEEPEST:
            assert parent
            raise ArchError("brackets or sections are nested too deeply", None, _line(parent))
        self.depth += 1
        node = super().compose_node(parent, index)
        self.depth -= 1
        return node

    def fetch_more_tokens(self) -> None:
        """PyYAML hands the digits of an escape or a version to `chr` and `int` unchecked."""
        try:
            super().fetch_more_tokens()
        except (ValueError, OverflowError):
            raise self._refusal(self.get_mark()) from None

    def scan_flow_scalar(self, style: str) -> yaml.ScalarToken:
        """An escape may stand only for a character that the file could hold."""
        token: yaml.ScalarToken = super().scan_flow_scalar(style)
        with contextlib.suppress(UnicodeError):  # JSON writes some characters as two halves
            token.value = token.value.encode("utf-16", "surrogatepass").decode("utf-16")
        if self.NON_PRINTABLE.search(token.value):
            raise self._refusal(token.start_mark)
        return token

    def _refusal(self, mark: yaml.Mark) -> ArchError:
        message = "an escape or a number here stands for no printable character"
        return ArchError(f"{message}; in single quotes, a \\ is itself", None, mark.line + 1)


@lru_cache(maxsize=32)
def _composed(data: bytes) -> yaml.Node | None:
    """Parsing a chip's files takes as long as compiling a small kernel."""
    node: yaml.Node | None = yaml.compose(data, _Loader)
    return node


def _parse(path: Path) -> yaml.Node:
    file = str(path)
    try:
        data = read_bytes(path)
        node = _composed(data)
    except FileError as error:
        raise ArchError(error.message, file, error.line) from None
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(error, file) from None
    except yaml.reader.ReaderError as error:
        message = "this is not text: it holds a control character"
        line = data.count(b"\n", 0, error.position) + 1
        raise ArchError(message if error.encoding == "unicode" else NOT_UTF8, file, line) from None
    if node is None:
        raise ArchError("the file is empty; begin with `extends: reference`", file, 1)
    return node


def _syntax_error(error: yaml.MarkedYAMLError, file: str) -> ArchError:
    # An unfinished key, quote or bracket is noticed later than where it is.
    unfinished = re.search("scanning|flow", error.context or "")
    mark = (error.context_mark if unfinished else None) or error.problem_mark
    detail = ", ".join(part for part in (error.context, error.problem) if part)
    message = f"not valid YAML ({detail}); {_SPACE_AFTER_COLON}, and indent a section's keys alike"
    return ArchError(message, file, mark.line + 1 if mark else None)


def _all_keys(fields: dict[str, schema.Type], prefix: Key = ()) -> Iterator[Key]:
    for name, kind in fields.items():
        yield (*prefix, name)
        yield from _all_keys(fields_of(kind) or {}, (*prefix, name))


def _line(node: yaml.Node) -> int | None:
    return node.start_mark.line + 1 if node.start_mark else None


def _is_blank(node: yaml.Node) -> bool:
    return isinstance(node, yaml.ScalarNode) and not node.value.strip()


class _Reader:
    """Walks the nodes of one file. The schema bounds the walk, whatever aliases the file has."""

    def __init__(self, file: str | None, root: dict[str, schema.Type]) -> None:
        self.file = file
        self.root = root
        self.merged: set[tuple[int, Key]] = set()

    def error(self, node: yaml.Node, message: str) -> ArchError:
        return ArchError(message, self.file, _line(node))

    def refuse_tag(self, node: yaml.Node) -> None:
        if node.tag not in _PLAIN_TAGS:
            raise self.error(node, f"the tag {node.tag!r} is not allowed; write a plain value")

    def refuse_unspaced(self, node: yaml.Node) -> None:
        """Where a key is due, YAML reads `rows:20` as one word."""
        if isinstance(node, yaml.ScalarNode) and ":" in node.value:
            raise self.error(node, f"{node.value[:40]!r} is no `key: value`; {_SPACE_AFTER_COLON}")

    def entries(self, node: yaml.Node, key: Key) -> Iterator[tuple[str, yaml.Node, yaml.Node]]:
        """A mapping's names, key nodes and value nodes, after those that `<<` merges into it."""
        self.refuse_tag(node)
        if _is_blank(node):
            return
        if not isinstance(node, yaml.MappingNode):
            self.refuse_unspaced(node)
            raise self.error(node, f"{'.'.join(key) or 'the file'} must hold `key: value` lines")
        own: dict[str, tuple[yaml.Node, yaml.Node]] = {}
        for label, value in node.value:
            self.refuse_tag(label)
            if not isinstance(label, yaml.ScalarNode):
                raise self.error(label, "a key must be a plain name")
            self.refuse_unspaced(label)
            name = values.fold(label.value)
            if name in own:
                first = _line(own[name][0])
                raise self.error(
                    label,
                    f"duplicate key {'.'.join((*key, name))}: it is also on line {first}; keep one",
                )
            own[name] = label, value
        if "<<" in own:
            bases = own.pop("<<")[1]
            for base in reversed(bases.value if isinstance(bases, yaml.SequenceNode) else [bases]):
                if (id(base), key) not in self.merged:
                    self.merged.add((id(base), key))
                    yield from self.entries(base, key)
        for name, (label, value) in own.items():
            yield name, label, value

    def section(
        self, node: yaml.Node, fields: dict[str, schema.Type], prefix: Key
    ) -> Iterator[tuple[Key, Setting]]:
        if prefix and isinstance(node, yaml.ScalarNode) and not _is_blank(node):
            self.refuse_tag(node)
            self.refuse_unspaced(node)
            keys = ", ".join(fields)
            raise self.error(node, f"{'.'.join(prefix)} is a section, with the keys {keys}")
        for name, label, value in self.entries(node, prefix):
            if name not in fields:
                raise self.error(label, self.unknown(label.value, fields, prefix))
            key, kind = (*prefix, name), fields[name]
            if inner := fields_of(kind):
                yield from self.section(value, inner, key)
            elif isinstance(kind, schema.DictType):
                for item, item_label, cell in self.entries(value, key):
                    yield self.setting((*key, item), item_label, cell, kind.value_type)
            else:
                yield self.setting(key, label, value, kind)

    def unknown(self, name: str, fields: dict[str, schema.Type], prefix: Key) -> str:
        where = f" in {'.'.join(prefix)}" if prefix else ""
        hint = values.suggest(name, fields)
        last = values.fold(name).rpartition(".")[2].removeprefix("mem_")
        homes = [key[:-1] for key in _all_keys(self.root) if key[-1] == last and key[:-1] != prefix]
        if homes:
            places = " or ".join(".".join(home) or "no section" for home in homes[:4])
            hint = f"{hint if values.nearest(name, fields) else ''} {last} goes under {places}."
        return f"unknown key {name!r}{where}.{hint}"

    def setting(
        self, key: Key, label: yaml.Node, node: yaml.Node, kind: schema.Type
    ) -> tuple[Key, Setting]:
        name = ".".join(key)
        if _is_blank(node):
            self.refuse_tag(node)
            raise self.error(label, f"{name} has no value")
        return key, Setting(self.value(name, node, kind), self.file, _line(label))

    def value(self, name: str, node: yaml.Node, kind: schema.Type) -> Any:
        self.refuse_tag(node)
        try:
            if isinstance(kind, schema.VarTupleType):
                return tuple(self.value(name, item, kind.item_type) for item in _items(node))
            if not isinstance(node, yaml.ScalarNode):
                raise ValueError("takes a single value here, not a list or a section")
            return parse_value(node.value, kind)
        except ArchError:
            raise
        except ValueError as error:
            raise self.error(node, f"{name} {error}") from None


def _items(node: yaml.Node) -> list[yaml.Node]:
    """The items of a list, which may also be written as words on one line."""
    if isinstance(node, yaml.MappingNode):
        raise ValueError("must be a list, such as [a, b]")
    items: list[yaml.Node] = node.value
    if isinstance(node, yaml.ScalarNode):
        words = re.findall(r"[^\s,]+", node.value)
        items = [yaml.ScalarNode(node.tag, word, node.start_mark, node.end_mark) for word in words]
    if not 1 <= len(items) <= _LONGEST_LIST:
        raise ValueError(f"must have from 1 to {_LONGEST_LIST} items, not {len(items)}")
    return items
