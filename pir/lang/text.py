"""How `print`, f-strings and `assert` show numbers, the same way in both modes."""

from __future__ import annotations

import string
from collections.abc import Callable, Sequence
from typing import Any

from pir.lang import numbers


def show(value: Any, part: Callable[[Any, bool], str] | None = None, inner: bool = False) -> str:
    """`str(value)`, with the numbers in tuples and lists shown plainly.

    `part(item, inner)` gives the text of anything else; `inner` is true inside a sequence.
    """
    if type(value) not in (tuple, list):
        return (part or show_item)(value, inner)
    items = ", ".join(show(item, part, True) for item in value)
    return f"[{items}]" if type(value) is list else f"({items}{',' * (len(value) == 1)})"


def show_item(value: Any, inner: bool) -> str:
    return repr(value) if inner and not numbers.is_number(value) else str(value)


def format_field(value: Any, conversion: int, spec: str) -> str:
    """One field of an f-string. `conversion` is the code of `r`, `s` or `a`, or -1."""
    if conversion != -1:
        value = show(value, inner=conversion != ord("s"))
    return format(value, spec) if spec else show(value)


class _Renderer(string.Formatter):
    def format_field(self, value: Any, format_spec: str) -> str:
        return format_field(value, -1, format_spec)


def render(template: str, values: Sequence[Any]) -> str:
    """Fills the template of a `Message` with numbers from `numbers.from_word`."""
    return _Renderer().vformat(template, values, {})


def idle_daemon(name: str) -> str:
    return (
        f"the daemon `{name}` must `get` from a FIFO in every iteration, but the loop around its "
        "`get` is empty"
    )
